//! All that a proxy has seen, as a report on both sides.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Instant;

use protocol::judge::Findings;
use protocol::report::{Identity, Report, Run};
use protocol::wire::Message;
use protocol::{Revision, Role, Setting, Transport};

use crate::runner::{Options, RevisionChoice, Suite, Tally};

/// A message on its way through.
pub struct Passing<'a> {
    /// Tells one connection or session from another.
    pub dialogue: u64,
    pub revision: Option<Revision>,
    pub message: &'a Message,
}

pub struct Witness {
    pub(super) suite: Rc<Suite>,
    pub(super) options: Options,
    pub(super) onlooker: Box<dyn Fn(Passing)>,
    begun: (Instant, Report),
    dialogues: Cell<u64>,
    /// Of the dialogues in which the server gave a result.
    agreed: RefCell<Hearing>,
    /// Of the others, such as a host's try at the wrong transport. They count only if there is nothing else.
    attempted: RefCell<Hearing>,
    notes: RefCell<BTreeSet<&'static str>>,
}

type Hearing = BTreeMap<(Role, Revision, Transport), Testimony>;

/// What is known of one side.
#[derive(Default)]
pub(super) struct Testimony {
    pub findings: Findings,
    pub identity: Option<Identity>,
    pub tools: BTreeSet<String>,
    pub received: u64,
}

impl Witness {
    pub fn new(suite: Rc<Suite>, options: Options, onlooker: impl Fn(Passing) + 'static) -> Rc<Self> {
        Rc::new(Self {
            suite,
            options,
            onlooker: Box::new(onlooker),
            begun: (Instant::now(), Report::begin()),
            dialogues: Cell::default(),
            agreed: RefCell::default(),
            attempted: RefCell::default(),
            notes: RefCell::default(),
        })
    }

    /// A run for each side, revision and transport of the dialogues that have ended.
    pub fn report(&self, error: Option<String>) -> Report {
        let hearing =
            if self.agreed.borrow().is_empty() { self.attempted.take() } else { self.agreed.take() };
        let is_chosen = |run: &Run| match &self.options.revisions {
            RevisionChoice::These(chosen) => chosen.contains(&run.revision),
            _ => true,
        };
        let runs = hearing.into_iter().map(|((role, revision, transport), heard)| {
            self.run(Setting { role, revision, transport }, heard)
        });
        let notes = self.notes.take().into_iter().map(String::from).collect();
        let mut report =
            Report { runs: runs.filter(is_chosen).collect(), error, notes, ..self.begun.1.clone() };
        self.options.secrets.redact_report(&mut report);
        report
    }

    fn run(&self, setting: Setting, heard: Testimony) -> Run {
        let role = setting.role;
        let name = if role == Role::Server { self.options.label.clone() } else { "host".into() };
        let identity = heard.identity.unwrap_or(Identity { role, name, version: String::new() });
        let tally = Tally { suite: &self.suite, options: &self.options, setting, abandoned: None };
        let passive = self.suite.requirements.iter().copied().filter(|requirement| {
            requirement.applies(setting)
                && self.suite.is_passive(requirement)
                && self.options.selection.includes(requirement)
        });
        let mut run = tally.run(identity, &Findings::default());
        run.checks =
            passive.map(|requirement| tally.check(requirement, heard.findings.get(requirement))).collect();
        // No command repeats what a host did.
        run.checks.iter_mut().for_each(|check| check.rerun.clear());
        run.label = Some(format!("{} ({role})", run.subject.name));
        run.tools = heard.tools.into_iter().collect();
        run.seconds = self.begun.0.elapsed().as_millis() as f64 / 1000.0;
        run.sent = heard.received;
        // No scenario ran, so a badge must not pass this off as the suite.
        run.partial = true;
        run
    }

    pub(super) fn hear(
        &self,
        role: Role,
        revision: Revision,
        transport: Transport,
        agreed: bool,
        new: Testimony,
    ) {
        let mut hearing = if agreed { self.agreed.borrow_mut() } else { self.attempted.borrow_mut() };
        let known = hearing.entry((role, revision, transport)).or_default();
        known.findings.merge(new.findings);
        known.identity = known.identity.take().or(new.identity);
        known.received += new.received;
        if !new.tools.is_empty() {
            known.tools = new.tools;
        }
    }

    pub(super) fn note(&self, note: &'static str) {
        self.notes.borrow_mut().insert(note);
    }

    pub(super) fn next_number(&self) -> u64 {
        self.dialogues.replace(self.dialogues.get() + 1)
    }
}
