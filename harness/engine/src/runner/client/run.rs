//! The state of one run: one client, on one revision and transport.

use std::rc::Rc;

use protocol::habits::{Habit, layout, meta_order};
use protocol::judge::{Findings, Violation};
use protocol::report::{self, Identity};
use protocol::text::clip;
use protocol::wire::Message;
use protocol::{Method, Revision, Role};

use crate::launch::{Driver, End, LaunchRecord, Setup, TestServer};
use crate::runner::{Context, Run};
use crate::{Timing, Unreachable};

pub struct ClientRun {
    run: Run,
    driver: Rc<dyn Driver>,
    /// What the client does with a server that is not changed in any way.
    pub plain: Rc<LaunchRecord>,
    /// The revisions that it was seen to speak on this transport. Older ones may not have been tried.
    pub speaks: Vec<Revision>,
}

protocol::deref!(ClientRun => Run: run);

impl ClientRun {
    pub(super) fn new(
        driver: Rc<dyn Driver>,
        context: &Rc<Context>,
        plain: LaunchRecord,
        speaks: Vec<Revision>,
    ) -> Rc<Self> {
        let run = Self { run: Run::new(context, plain.setting), driver, plain: Rc::new(plain), speaks };
        run.findings.replace(run.judge(&run.plain, None));
        let text = |key| run.plain.client_info().get(key).as_str().map(|text| clip(text, 100).into());
        let name = text("name").unwrap_or_else(|| run.options.label.clone());
        run.identity.replace(Some(Identity {
            role: Role::Client,
            name,
            version: text("version").unwrap_or_default(),
        }));
        Rc::new(run)
    }

    /// Launches the client once. What the rules find is left to [`Self::judge`].
    pub async fn launch(
        &self,
        server: Box<dyn TestServer>,
        scenario: Option<Rc<str>>,
        timing: Timing,
    ) -> Result<LaunchRecord, Unreachable> {
        let is_resident = self.plain.end == End::Quiet && !timing.confirming;
        let setup = Setup {
            driver: &*self.driver,
            rules: &self.rulebook.rules,
            setting: self.setting,
            timing,
            quiet: if is_resident { Timing::RESIDENT_QUIET.min(timing.timeout) } else { timing.timeout },
            scenario,
            job: self.jobs.clone().acquire_owned().await.ok(),
        };
        setup.run(server).await
    }

    /// What the rules have made of a launch, and whether it stayed within our limits.
    pub fn judge(&self, record: &LaunchRecord, scenario: Option<&Rc<str>>) -> Findings {
        self.sent.update(|sent| sent + record.by_server().count() as u64);
        self.note_own_faults(&record.own_findings, "the plain run");
        let (mut findings, within_limits) = (record.findings.clone(), self.rulebook.basics.within_limits);
        if let End::Limit(what) = &record.end {
            let violation = Violation::new(format!("the client {what}")).showing(record.tail(4));
            findings.breach(within_limits, Violation { scenario: scenario.cloned(), ..violation }, |_| ());
        } else {
            findings.pass(within_limits, || record.by_client().take(1).map(|entry| entry.brief()).collect());
        }
        findings
    }

    pub(in crate::runner) fn report(&self) -> report::Run {
        let run = self.run.report();
        let first =
            |is_it: fn(&Message) -> bool| self.plain.by_client().find(|it| is_it(it)).map(|it| layout(it));
        let habits = [
            (Habit::Opening, first(Message::is_request)),
            (Habit::Notification, first(|message| message.is(Method::Initialized))),
            (Habit::Meta, self.plain.by_client().find_map(|it| meta_order(it))),
        ];
        report::Run {
            habits: habits.into_iter().filter_map(|(habit, layout)| Some((habit, layout?))).collect(),
            seconds: (run.seconds * 1000.0 + self.plain.ended.as_millis() as f64).round() / 1000.0,
            ..run
        }
    }
}
