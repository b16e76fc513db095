//! Running a scenario once, and whether its verdicts count.

use std::rc::Rc;

use futures_util::future::join_all;
use protocol::judge::{Loss, LossKind, Skip, Stop, Verdict, Violation};
use protocol::{Level, Req};

use super::Server;
use super::attempt::Attempt;
use super::lane::{Lane, State};
use crate::connection::Hindrance;
use crate::peer::Peer;
use crate::runner::{Event, Leaves, Needs, Scenario};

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

/// Runs a scenario once. Its verdicts count unless they are in doubt.
pub(super) async fn attempt(lane: &Rc<Lane>, scenario: &Scenario<Server>, round: Round) -> Option<Doubt> {
    let run = &lane.run;
    if round != Round::First {
        run.emit(Event::Confirming(&scenario.name));
        run.forget_losses();
    }
    let attempt = Attempt::new(lane, Some(scenario.name.clone()), round == Round::Confirming);
    let throttle = &run.launcher.safeguards.throttle;
    throttle.begin(attempt.scenario.clone());
    let outcome = async {
        let server = Server::new(attempt.start(scenario.needs).await?, attempt.clone());
        server.record(scenario.judges.clone(), (scenario.script)(&server).await)?;
        attempt.look_into_refusals().await;
        if matches!(round, Round::First | Round::Unhurried) || !scenario.fits_any_process() {
            return Ok(());
        }
        let after = format!("the scenario {}", scenario.name);
        match server.settle().await.map_err(|stop| stop.after(&after).blaming(run.rulebook.basics.stays_up)) {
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
    let Hindrance { was_delayed, was_stopped, .. } = throttle.end(&attempt.scenario);
    let give_up = |reason: &Skip| {
        run.skip_all(scenario, reason);
        None
    };
    let doubt = match outcome {
        _ if round == Round::First && (is_misled || was_stopped || (blames && was_delayed)) => {
            Some(Doubt::Hindered)
        }
        _ if is_misled => return give_up(&Skip::RateLimited),
        Err(Stop::Lost(loss)) => Some(Doubt::Lost(loss)),
        Err(Stop::Skip(reason)) => return give_up(&reason),
        _ if round != Round::Confirming && findings.violations().any(is_unproven) => Some(Doubt::Unproven),
        _ => None,
    };
    if doubt.is_none() || round == Round::Confirming {
        run.keep(scenario, findings);
    }
    doubt
}

/// Runs scenarios at the same time.
pub(super) async fn together<'a>(
    lane: &Rc<Lane>,
    scenarios: &[&'a Scenario<Server>],
) -> Vec<(&'a Scenario<Server>, Option<Doubt>)> {
    lane.run.subject.forget_outage();
    let first_look = async |scenario| {
        let doubt = attempt(lane, scenario, Round::First).await;
        lane.run.emit(Event::Ran(&scenario.name));
        (scenario, doubt)
    };
    join_all(scenarios.iter().copied().map(first_look)).await
}

impl Attempt {
    async fn start(&self, needs: Needs) -> Verdict<Peer> {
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
        let fails = requirement.level_in(self.run().setting.revision) == Level::Must && !violation.warn_only;
        let may_be_inherited =
            self.is_disturbed.get() || (leaves == Leaves::AsItWas && self.lane.state() == State::Disturbed);
        self.run().options.selection.includes(requirement)
            && (violation.unconfirmed || (may_be_inherited && (fails || leaves == Leaves::Closed)))
    }
}
