//! The handle that a client scenario is given.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use protocol::judge::{Findings, Reqs, Stop, Verdict, blocked_by, skip};
use protocol::{Era, Revision, Transport};

use super::ClientRun;
use super::shared::Seat;
use crate::Timing;
use crate::launch::{LaunchRecord, TestServer};

/// One try at one scenario against the client under test.
pub struct Client {
    run: Rc<ClientRun>,
    scenario: Option<Rc<str>>,
    pub timing: Timing,
    /// Its place in the shared launch, until it takes it.
    pub(super) seat: Cell<Option<Seat>>,
    pub(super) findings: RefCell<Findings>,
    /// The evidence of a verdict that brings none.
    pub(super) latest: RefCell<Rc<LaunchRecord>>,
}

impl Client {
    pub(super) fn new(run: &Rc<ClientRun>, scenario: Option<Rc<str>>, confirming: bool) -> Self {
        Self {
            run: run.clone(),
            scenario,
            timing: Timing { timeout: run.options.timeout, confirming },
            seat: Cell::default(),
            findings: RefCell::default(),
            latest: RefCell::new(run.plain.clone()),
        }
    }

    /// The options, and what detection found.
    pub fn run(&self) -> &Rc<ClientRun> {
        &self.run
    }

    pub fn revision(&self) -> Revision {
        self.run.setting.revision
    }

    pub fn transport(&self) -> Transport {
        self.run.setting.transport
    }

    /// What the client does with an ordinary server.
    pub fn plain(&self) -> &LaunchRecord {
        &self.run.plain
    }

    pub fn speaks(&self, era: Era) -> bool {
        self.run.speaks.iter().any(|revision| revision.era() == era)
    }

    /// Whether the client has declared the capability at a dotted path, such as `sampling.tools`.
    pub fn declares(&self, path: &str) -> bool {
        let declared = self.plain().capabilities().path(path);
        declared.is_object() || declared.is_true()
    }

    /// Launches the client against `server`, and returns when it has exited or has nothing more to do.
    pub async fn launch(&self, server: impl TestServer) -> Verdict<Rc<LaunchRecord>> {
        if !self.plain().was_opened() {
            return blocked_by(self.run.rulebook.basics.exchanges);
        }
        self.launch_anyway(server).await
    }

    /// As [`Self::launch`], even for a client that does not get past the opening of its plain run.
    pub async fn launch_anyway(&self, server: impl TestServer) -> Verdict<Rc<LaunchRecord>> {
        let record = match self.seat.take() {
            Some(seat) => seat.take(Box::new(server)).await?,
            None => {
                let launched = self.run.launch(Box::new(server), self.scenario.clone(), self.timing).await;
                let record = launched.map_err(|cause| Stop::Skip(cause.to_string().into()))?;
                self.run.findings.borrow_mut().merge(self.run.judge(&record, self.scenario.as_ref()));
                Rc::new(record)
            }
        };
        self.latest.replace(record.clone());
        if !record.was_reached() && record.exchanges.is_empty() {
            return skip(format!("this time the client {} before its first request", record.end));
        }
        Ok(record)
    }

    /// Records a verdict on a requirement that the scenario names with `also`.
    pub fn record(&self, requirement: impl Reqs, verdict: Verdict) {
        let Some(requirement) = requirement.pick(self.run.setting) else { return };
        let (mut findings, record) = (self.findings.borrow_mut(), self.latest.borrow());
        let violation = match verdict {
            Ok(()) => {
                return findings
                    .pass(requirement, || record.by_client().rev().take(1).map(|s| s.brief()).collect());
            }
            Err(Stop::Skip(reason)) => return findings.skip(requirement, reason),
            Err(Stop::Violation(violation)) => *violation,
            Err(Stop::Lost(loss)) => loss.violation.unconfirmed(),
        };
        findings.breach(requirement, violation, |violation| {
            violation.scenario.clone_from(&self.scenario);
            if violation.evidence.is_empty() {
                violation.evidence = record.tail(4);
            }
        });
    }

    /// The run's one value of type `T`. The first scenario to ask works it out, while the others wait.
    pub async fn once<T: Any>(&self, work_out: impl AsyncFnOnce(&Self) -> Verdict<T>) -> Verdict<Rc<T>> {
        // The shared launch must not wait for a scenario that waits for another.
        self.seat.take();
        let cell = self.run.once.borrow_mut().entry(TypeId::of::<T>()).or_default().clone();
        let work_out = async || work_out(self).await.map(|value| Rc::new(value) as Rc<dyn Any>);
        let value = cell.get_or_init(|| Box::pin(work_out())).await.clone()?;
        value.downcast().or_else(|_| skip("a shared value has an unexpected type"))
    }
}
