//! The handle that a server scenario is given.

use std::any::{Any, TypeId};
use std::rc::Rc;

use protocol::Revision;
use protocol::judge::{Reqs, Rules, Stop, Verdict, skip};

use super::ServerRun;
use super::attempt::Attempt;
use super::lane::State;
use crate::Unreachable;
use crate::peer::Peer;
use crate::process::Command;

/// A connection to the server under test. See [`Peer`] for how to send and wait.
pub struct Server {
    peer: Peer,
    attempt: Rc<Attempt>,
}

protocol::deref!(Server => Peer: peer);

impl Server {
    pub(super) fn new(peer: Peer, attempt: Rc<Attempt>) -> Self {
        Self { peer, attempt }
    }

    /// The options, the call gate, and what detection found.
    pub fn run(&self) -> &Rc<ServerRun> {
        &self.attempt.lane.run
    }

    /// Records a verdict on a requirement that the scenario names with `also`. Only a loss stops the scenario.
    pub fn record(&self, requirement: impl Reqs, verdict: Verdict) -> Verdict {
        let Some(requirement) = requirement.pick(self.run().setting) else {
            return verdict.or_else(|stop| if let Stop::Lost(_) = stop { Err(stop) } else { Ok(()) });
        };
        let mut findings = self.attempt.findings.borrow_mut();
        match verdict {
            Ok(()) => findings.pass(requirement, || self.evidence(true)),
            Err(Stop::Skip(reason)) => findings.skip(requirement, reason),
            Err(Stop::Violation(violation)) => findings.breach(requirement, *violation, |violation| {
                violation.scenario.clone_from(&self.attempt.scenario);
                if violation.evidence.is_empty() {
                    violation.evidence = self.evidence(false);
                }
            }),
            Err(lost) => return Err(lost.blaming(requirement)),
        }
        Ok(())
    }

    /// An open connection on which no scenario has run. On stdio it is a process that takes the place of the last
    /// one, so only a scenario that does not share may ask for it.
    pub async fn another(&self) -> Verdict<Self> {
        Ok(self.beside(self.attempt.own(State::Fresh).await?))
    }

    /// As [`Self::another`], but nothing has been said on it. It may speak another revision, unscored.
    pub async fn unopened(&self, revision: Revision) -> Verdict<Self> {
        Ok(self.beside(self.attempt.connect(revision).await?))
    }

    /// Stops the running copy of a stdio server, and does `work` on one that `command` starts. Nothing has been said
    /// on it, and no rule judges it.
    pub async fn started_by<T>(
        &self,
        command: &Command,
        work: impl AsyncFnOnce(&mut Peer) -> T,
    ) -> Result<T, Unreachable> {
        let run = self.run();
        self.attempt.lane.close().await;
        let connection = run.launcher.connect_to(command, &Rules::default(), run.setting.revision).await?;
        let mut peer = Peer::new(connection, self.timing, Rc::default());
        peer.offer((run.rulebook.client_side.capabilities)(run.setting.revision));
        peer.connection.respond_with((run.rulebook.client_side.responder)(&peer));
        let outcome = work(&mut peer).await;
        run.launcher.close(&peer.connection).await;
        run.sent.update(|sent| sent + peer.connection.sent());
        Ok(outcome)
    }

    fn beside(&self, mut other: Peer) -> Self {
        other.pool_evidence_with(&self.peer);
        Self::new(other, self.attempt.clone())
    }

    /// Opens the conversation where that is only a preliminary: a failure is not the scenario's to report.
    pub async fn open_as_before(&self) -> Verdict {
        self.attempt.open_as_before(self).await
    }

    /// Ends its connection now, so that no later scenario is given it.
    pub async fn close(&self) {
        let lane = &self.attempt.lane;
        match lane.peer().is_some_and(|held| Rc::ptr_eq(&held.connection, &self.connection)) {
            true => lane.close().await,
            false => self.run().close(&self.connection).await,
        }
    }

    /// Says that the server may no longer be as the scenarios that share it expect.
    pub fn disturb(&self) {
        self.attempt.lane.wear(State::Disturbed);
    }

    /// The run's one value of type `T`, such as what the server lists. The first scenario to ask works it out,
    /// on the shared connection, while the others wait.
    pub async fn once<T: Any>(&self, work_out: impl AsyncFnOnce(&Self) -> Verdict<T>) -> Verdict<Rc<T>> {
        let run = self.run();
        let cell = run.once.borrow_mut().entry(TypeId::of::<T>()).or_default().clone();
        let work_out = async || {
            let attempt =
                Attempt::new(&self.attempt.lane, self.attempt.scenario.clone(), self.timing.confirming)
                    .outside_the_jobs();
            let value = async { work_out(&Self::new(attempt.shared().await?, attempt.clone())).await }.await;
            attempt.close().await;
            if self.throttle().has_stopped(&attempt.scenario) {
                run.stopped.borrow_mut().push(TypeId::of::<T>());
            }
            if !matches!(value, Err(Stop::Lost(_))) {
                run.findings.borrow_mut().merge(attempt.findings.take());
            }
            value.map(|value| Rc::new(value) as Rc<dyn Any>).map_err(|stop| match stop {
                // It would be reported once for every scenario that asks, each time under the wrong id.
                Stop::Violation(violation) => Stop::Skip(violation.message.into()),
                stop => stop.blaming(run.rulebook.basics.answers),
            })
        };
        let value = cell.get_or_init(|| Box::pin(work_out())).await.clone();
        if run.stopped.borrow().contains(&TypeId::of::<T>()) {
            self.stopped_by_limit(None);
        }
        value?.downcast().or_else(|_| skip("a shared value has an unexpected type"))
    }
}
