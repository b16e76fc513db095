//! One try at one scenario: the connections that it gets, and whether its verdicts count.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::join_all;
use protocol::judge::{Findings, Loss, LossKind, Reqs, Stop, Verdict, Violation};
use protocol::{Level, Req, Revision};
use tokio::sync::{OnceCell, OwnedSemaphorePermit};

use super::lane::{Lane, State};
use super::{Leaves, Needs, Run, Scenario, Server};
use crate::connection::{Connection, Hindrance};
use crate::peer::{LIMITED, Patience, Peer};

/// Why a scenario has to be run again before its verdicts count.
pub(super) enum Doubt {
    Lost(Box<Loss>),
    /// A breach rests on silence or timing, or may be the doing of an earlier scenario.
    Unproven,
    /// It ran into a rate limit or a cap, to which the scenarios around it contributed.
    Hindered,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Round {
    First,
    /// By itself, after a rest.
    Unhurried,
    /// One at a time on one connection, to find which scenario broke it.
    InTurn,
    /// Alone, on a new connection, with full patience. The outcome is final.
    Confirming,
}

pub(super) struct Attempt {
    pub lane: Rc<Lane>,
    pub scenario: Option<Rc<str>>,
    pub patience: Patience,
    pub findings: RefCell<Findings>,
    /// The HTTP sessions that end with it. A process stays with the lane.
    sessions: RefCell<Vec<Rc<Connection>>>,
    /// Its place among the `--jobs`, taken with its first session.
    job: OnceCell<Option<OwnedSemaphorePermit>>,
    /// Whether it runs on a process that an earlier scenario has disturbed.
    is_disturbed: Cell<bool>,
}

impl Attempt {
    pub fn new(lane: &Rc<Lane>, scenario: Option<Rc<str>>, confirming: bool) -> Rc<Self> {
        Rc::new(Self {
            lane: lane.clone(),
            scenario,
            patience: Patience { timeout: lane.run.options.timeout, confirming },
            findings: RefCell::default(),
            sessions: RefCell::default(),
            job: OnceCell::new(),
            is_disturbed: Cell::new(lane.state() == State::Disturbed),
        })
    }

    fn run(&self) -> &Run {
        &self.lane.run
    }

    fn is_stdio(&self) -> bool {
        self.run().launcher.is_stdio()
    }

    /// Lets it connect without waiting for a place, because those who hold the places are waiting for it.
    pub fn outside_the_jobs(self: Rc<Self>) -> Rc<Self> {
        let _ = self.job.set(None);
        self
    }

    pub fn borrow(self: &Rc<Self>, peer: &Peer) -> Server {
        Server::new(peer.lend(self.scenario.clone(), self.patience), self.clone())
    }

    /// A connection on which nothing has been said. On stdio, the lane's process is stopped first.
    pub async fn connect(self: &Rc<Self>, revision: Revision) -> Verdict<Server> {
        if self.is_stdio() {
            self.lane.close().await;
            self.is_disturbed.set(false);
        } else {
            self.job.get_or_init(async || self.run().jobs.clone().acquire_owned().await.ok()).await;
        }
        let peer = self.run().connect(revision, self.patience).await;
        Ok(self
            .adopt(&peer.map_err(|cause| self.unopened(LossKind::Gone, Violation::new(cause.to_string())))?))
    }

    pub fn adopt(self: &Rc<Self>, peer: &Peer) -> Server {
        match self.is_stdio() {
            true => self.lane.hold(peer),
            false => self.sessions.borrow_mut().push(peer.connection.clone()),
        }
        self.take_over(peer)
    }

    /// Makes a connection the scenario's own, whoever had it before.
    fn take_over(self: &Rc<Self>, peer: &Peer) -> Server {
        peer.connection.monitor().attribute_to(self.scenario.clone());
        let server = self.borrow(peer);
        peer.connection.respond_with((self.run().suite.client_side.responder)(&server));
        server
    }

    /// An open connection to itself. The lane's process will do if it is no more worn than `worst`.
    pub async fn own(self: &Rc<Self>, worst: State) -> Verdict<Server> {
        let server = match self.lane.peer().filter(|_| self.is_stdio() && self.lane.state() <= worst) {
            Some(peer) => self.take_over(&peer),
            None => {
                let server = self.connect(self.run().setting.revision).await?;
                server.open_as_before().await?;
                if self.is_stdio() {
                    self.lane.mark_open();
                }
                server
            }
        };
        if self.is_stdio() {
            self.lane.wear(State::Used);
        }
        Ok(server)
    }

    /// The lane's connection, opened if need be.
    pub async fn shared(self: &Rc<Self>) -> Verdict<Server> {
        let server = match self.lane.open_peer() {
            Some(peer) => self.borrow(&peer),
            None => self.own(State::Fresh).await.inspect(|server| self.share(server))?,
        };
        self.lane.wear(State::Used);
        Ok(server)
    }

    /// Makes its connection the lane's, which outlives it.
    pub fn share(&self, server: &Server) {
        self.sessions.borrow_mut().retain(|own| !Rc::ptr_eq(own, &server.connection));
        server.connection.monitor().attribute_to(None);
        self.lane.hold(server);
        self.lane.mark_open();
    }

    pub async fn close(&self) {
        let sessions = self.sessions.take();
        join_all(sessions.iter().map(|connection| self.run().close(connection))).await;
    }

    pub fn unopened(&self, kind: LossKind, violation: Violation) -> Stop {
        let message = format!("a further connection could not be opened: {}", violation.message);
        let violation = Violation { message, ..violation }.key("a further connection");
        let blame = Some(self.run().suite.basics.stays_up);
        Stop::Lost(Box::new(Loss { kind, violation, request: None, blame }))
    }

    async fn start(self: &Rc<Self>, needs: Needs) -> Verdict<Server> {
        let first = self.run().first.borrow().clone().filter(|_| self.is_stdio());
        match (needs, first) {
            // No process is started for a scenario that may find that it has nothing to do.
            (Needs::Fresh | Needs::OwnOpening, Some(first)) => Ok(self.borrow(&first)),
            (Needs::Shared | Needs::Fresh | Needs::OwnOpening, _) => self.shared().await,
            (Needs::Alone, _) => self.own(State::Disturbed).await,
            (Needs::Unopened, _) => self.connect(self.run().setting.revision).await,
        }
    }

    /// A breach may rest on a refusal for load that does not say so. A barrier would then get the same.
    async fn look_into_refusals(&self) {
        let throttle = &self.run().launcher.safeguards.throttle;
        let blames = self.findings.borrow().violations().next().is_some();
        if blames
            && throttle.has_refused(&self.scenario, |refusal| !throttle.knows(refusal))
            && let Some(peer) = self.lane.open_peer().filter(|peer| peer.is_open())
            && let Some(lasting) = peer.barrier().await.ok().and_then(|reply| reply.refusal())
        {
            self.is_disturbed
                .update(|is| is || throttle.has_refused(&self.scenario, |refusal| *refusal == lasting));
        }
    }

    /// Whether a breach that it has found needs a second look.
    fn is_unproven(&self, requirement: Req, violation: &Violation, leaves: Leaves) -> bool {
        let fails = requirement.level_in(self.run().setting.revision) == Level::Must && !violation.mild;
        let may_be_inherited =
            self.is_disturbed.get() || (leaves == Leaves::AsItWas && self.lane.state() == State::Disturbed);
        self.run().options.selection.includes(requirement)
            && (violation.tentative || (may_be_inherited && (fails || leaves == Leaves::Closed)))
    }
}

/// Runs a scenario once. Its verdicts count unless they are in doubt.
pub(super) async fn attempt(lane: &Rc<Lane>, scenario: &Scenario<Server>, round: Round) -> Option<Doubt> {
    let run = &lane.run;
    if round != Round::First {
        run.forget_losses();
    }
    let attempt = Attempt::new(lane, Some(scenario.name.clone()), round == Round::Confirming);
    let throttle = &run.launcher.safeguards.throttle;
    throttle.take(&attempt.scenario);
    let outcome = async {
        let server = attempt.start(scenario.needs).await?;
        server.record(scenario.judges.clone(), (scenario.script)(&server).await)?;
        attempt.look_into_refusals().await;
        if matches!(round, Round::First | Round::Unhurried) || !scenario.fits_any_process() {
            return Ok(());
        }
        let after = format!("the scenario {}", scenario.name);
        match server.settle().await.map_err(|stop| stop.after(&after).blaming(run.suite.basics.stays_up)) {
            Err(lost) if scenario.needs == Needs::Shared => Err(lost),
            // One that runs alone may leave a tool at work, or close the connection itself.
            Err(Stop::Lost(loss))
                if loss.kind == LossKind::Gone && attempt.is_stdio() && lane.peer().is_some() =>
            {
                Err(Stop::Lost(loss))
            }
            _ => Ok(()),
        }
    };
    let outcome = outcome.await;
    attempt.close().await;
    let findings = attempt.findings.take();
    let is_unproven = |(requirement, violation)| attempt.is_unproven(requirement, violation, scenario.leaves);
    let blames = matches!(outcome, Err(Stop::Lost(_))) || findings.violations().next().is_some();
    let is_misled = blames && throttle.has_refused(&attempt.scenario, |refusal| throttle.knows(refusal));
    let Hindrance { was_delayed, was_stopped, .. } = throttle.take(&attempt.scenario);
    let doubt = match outcome {
        _ if round == Round::First && (is_misled || was_stopped || (blames && was_delayed)) => {
            Some(Doubt::Hindered)
        }
        _ if is_misled => return skip_all(run, scenario, LIMITED),
        Err(Stop::Lost(loss)) => Some(Doubt::Lost(loss)),
        Err(Stop::Skip(reason)) => return skip_all(run, scenario, &reason),
        _ if round != Round::Confirming && findings.violations().any(is_unproven) => Some(Doubt::Unproven),
        _ => None,
    };
    if doubt.is_none() || round == Round::Confirming {
        // What the scenario did not reach is skipped for the same reason as its main requirement.
        let main = scenario.judges.pick(run.setting).and_then(|main| findings.get(main));
        let skipped = main.and_then(|finding| finding.skipped.clone());
        run.findings.borrow_mut().merge(findings);
        skipped.and_then(|reason| skip_all(run, scenario, &reason));
    }
    doubt
}

/// Runs scenarios at the same time.
pub(super) async fn together<'a>(
    lane: &Rc<Lane>,
    scenarios: &[&'a Scenario<Server>],
    ended: &dyn Fn(&Scenario<Server>),
) -> Vec<(&'a Scenario<Server>, Option<Doubt>)> {
    if let Some(subject) = lane.run.subject.http() {
        subject.forget_outage();
    }
    let first_look = async |scenario| {
        let doubt = attempt(lane, scenario, Round::First).await;
        ended(scenario);
        (scenario, doubt)
    };
    join_all(scenarios.iter().copied().map(first_look)).await
}

pub(super) fn skip_all(run: &Run, scenario: &Scenario<Server>, reason: &str) -> Option<Doubt> {
    scenario.requirements().for_each(|requirement| run.findings.borrow_mut().skip(requirement, reason));
    None
}

pub(super) fn blocked_by(requirement: Req) -> String {
    format!("blocked by {}", requirement.id)
}
