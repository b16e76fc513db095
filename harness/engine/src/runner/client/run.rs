//! The state of one run: one client, on one revision and transport.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use protocol::judge::{Checks, Findings};
use protocol::report::{self, Identity};
use protocol::text::clip;
use protocol::wire::Stamp;
use protocol::{Level, Revision, Role, Setting};
use rustc_hash::FxHashMap;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::peer::Patience;
use crate::runner::run::Once;
use crate::runner::{OWN_FAULT, Options, Suite, Tally};
use crate::subject::Unreachable;
use crate::venue::{Driver, End, Host, Launch, Visit};

/// How long we wait for more from a client that does not exit even when all goes well.
const RESIDENT_QUIET: Duration = Duration::from_millis(1500);

pub struct ClientRun {
    pub driver: Rc<dyn Driver>,
    pub suite: Rc<Suite>,
    pub options: Rc<Options>,
    pub setting: Setting,
    /// What the client does with a server that is not bent in any way.
    pub plain: Rc<Visit>,
    /// The revisions that it was seen to speak on this transport. Older ones may not have been tried.
    pub speaks: Vec<Revision>,
    pub findings: RefCell<Findings>,
    pub(super) once: RefCell<FxHashMap<TypeId, Once>>,
    jobs: Arc<Semaphore>,
    notes: RefCell<Vec<String>>,
    sent: Cell<u64>,
    started: Cell<Instant>,
}

impl ClientRun {
    pub(super) fn new(
        driver: Rc<dyn Driver>,
        suite: Rc<Suite>,
        options: Rc<Options>,
        plain: Visit,
        speaks: Vec<Revision>,
    ) -> Rc<Self> {
        let run = Self {
            setting: plain.setting,
            jobs: Arc::new(Semaphore::new(options.sessions())),
            driver,
            suite,
            options,
            plain: Rc::new(plain),
            speaks,
            findings: RefCell::default(),
            once: RefCell::default(),
            notes: RefCell::default(),
            sent: Cell::default(),
            started: Cell::new(Instant::now()),
        };
        run.findings.replace(run.judge(&run.plain, None));
        Rc::new(run)
    }

    /// The run's time is measured from here.
    pub fn restart_clock(&self) {
        self.started.set(Instant::now());
    }

    /// Launches the client once. What the rules find is left to [`Self::judge`].
    pub async fn launch(
        &self,
        host: Box<dyn Host>,
        scenario: Option<Rc<str>>,
        patience: Patience,
    ) -> Result<Visit, Unreachable> {
        let is_resident = self.plain.end == End::Quiet && !patience.confirming;
        let launch = Launch {
            driver: &*self.driver,
            rules: &self.suite.rules,
            setting: self.setting,
            patience,
            quiet: if is_resident { RESIDENT_QUIET.min(patience.timeout) } else { patience.timeout },
            scenario,
            job: self.jobs.clone().acquire_owned().await.ok(),
        };
        launch.run(host).await
    }

    /// What the rules and reviews make of a visit.
    pub fn judge(&self, visit: &Visit, scenario: Option<&Rc<str>>) -> Findings {
        self.sent.update(|sent| sent + visit.by_server().count() as u64);
        for (requirement, violation) in
            visit.own_findings.violations().filter(|(r, _)| r.level == Level::Must)
        {
            let scenario = scenario.map_or("the plain run", |name| name);
            self.note(format!("{OWN_FAULT} {} in {scenario}: {}", requirement.id, violation.message));
        }
        let mut findings = visit.findings.clone();
        let stamp = Stamp::new(Role::Client, visit.ended);
        let evidence = |brief| {
            if brief { visit.by_client().take(1).map(|s| s.brief()).collect() } else { visit.tail(4) }
        };
        let mut out = Checks::new(&mut findings, self.setting, &stamp, scenario, &evidence);
        self.suite.reviews.iter().for_each(|review| (review.script)(visit, &mut out));
        let is_within = !matches!(visit.end, End::Limit(_));
        out.check(self.suite.basics.within_limits, is_within, || format!("the client {}", visit.end));
        findings
    }

    /// Adds a line to the summary, once.
    pub fn note(&self, note: impl Into<String>) {
        let (mut notes, note) = (self.notes.borrow_mut(), note.into());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn identity(&self) -> Identity {
        let text = |key| self.plain.client_info().get(key).as_str().map(|text| clip(text, 100).into());
        let name = text("name").unwrap_or_else(|| self.options.label.clone());
        Identity { role: Role::Client, name, version: text("version").unwrap_or_default() }
    }

    pub fn report(&self, interrupted: bool) -> report::Run {
        let mut options = Options::clone(&self.options);
        options.rerun.command += &format!(" --transport {}", self.setting.transport);
        let abandoned = interrupted.then(|| "the run was interrupted".into());
        let tally = Tally { suite: &self.suite, options: &options, setting: self.setting, abandoned };
        let mut run = tally.run(self.identity(), &self.findings.borrow());
        run.seconds = (self.started.get().elapsed() + self.plain.ended).as_millis() as f64 / 1000.0;
        run.sent = self.sent.get();
        run.partial |= interrupted;
        run.notes = self.notes.take();
        run
    }
}
