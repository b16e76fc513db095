//! What any run gathers, whichever role its subject has, and how that becomes the checks of a report.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use protocol::judge::{Finding, Findings, Reqs, Skip, Verdict, Violation};
use protocol::report::{self, Breach, Check, Identity, Status};
use protocol::{Level, Req, Role, Setting};
use rustc_hash::FxHashMap;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::{Context, Scenario};

/// How a note about our own traffic begins.
pub const OWN_FAULT: &str = "mcp-caliper's own fault, please report it: it broke";

/// A value that is worked out once, for all the scenarios that need it.
pub(super) type Once = Rc<OnceCell<Verdict<Rc<dyn Any>>>>;

/// One subject, on one revision and transport.
pub struct Run {
    pub context: Rc<Context>,
    pub setting: Setting,
    pub findings: RefCell<Findings>,
    /// A fuzzer breaks the protocol on purpose, so its breaches are not noted.
    pub is_fuzzed: Cell<bool>,
    pub(crate) identity: RefCell<Option<Identity>>,
    pub(super) once: RefCell<FxHashMap<TypeId, Once>>,
    pub(super) jobs: Arc<Semaphore>,
    /// Why whatever has no verdict has none, if the run was cut short.
    pub(super) abandoned: RefCell<Option<Skip>>,
    pub(super) sent: Cell<u64>,
    pub(super) started: Cell<Instant>,
    notes: RefCell<Vec<String>>,
}

protocol::deref!(Run => Context: context);

impl Run {
    pub fn new(context: &Rc<Context>, setting: Setting) -> Self {
        let (findings, is_fuzzed, identity, once, abandoned, sent, notes) = Default::default();
        let (jobs, started) = (Arc::new(Semaphore::new(context.options.sessions())), Instant::now().into());
        let context = context.clone();
        Self { context, setting, findings, is_fuzzed, identity, once, jobs, abandoned, sent, started, notes }
    }

    /// Adds a line to the summary, once.
    pub fn note(&self, note: impl Into<String>) {
        let (mut notes, note) = (self.notes.borrow_mut(), note.into());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// The value that the scenarios have shared, if one of them has worked it out.
    pub fn worked_out<T: Any>(&self) -> Option<Rc<T>> {
        self.once.borrow().get(&TypeId::of::<T>())?.get()?.clone().ok()?.downcast().ok()
    }

    /// `occasion` names the traffic that belongs to no scenario.
    pub(super) fn note_own_faults(&self, ours: &Findings, occasion: &str) {
        for (requirement, violation) in
            ours.violations().filter(|(it, _)| it.level == Level::Must && !self.is_fuzzed.get())
        {
            let (id, scenario) = (requirement.id, violation.scenario.as_deref().unwrap_or(occasion));
            self.note(format!("{OWN_FAULT} {id} in {scenario}: {}", violation.message));
        }
    }

    /// Whether a rule judges anything that is selected, so that all traffic is of use.
    pub(super) fn feeds_rules(&self) -> bool {
        self.selected(self.setting)
            .any(|it| self.options.selection.asks_for(it) && self.rulebook.is_passive(it))
    }

    /// Takes the verdicts of a scenario. What it did not reach is skipped for the same reason as its main requirement.
    pub(super) fn keep<H>(&self, scenario: &Scenario<H>, findings: Findings) {
        let skipped = scenario.judges.pick(self.setting).and_then(|main| findings.get(main)?.skipped.clone());
        self.findings.borrow_mut().merge(findings);
        skipped.inspect(|reason| self.skip_all(scenario, reason));
    }

    pub(super) fn skip_all<H>(&self, scenario: &Scenario<H>, reason: &Skip) {
        scenario
            .requirements()
            .for_each(|requirement| self.findings.borrow_mut().skip(requirement, reason.clone()));
    }

    /// A check for each selected requirement.
    pub(super) fn report(&self) -> report::Run {
        self.report_on(self.selected(self.setting))
    }

    pub(crate) fn report_on(&self, requirements: impl Iterator<Item = Req>) -> report::Run {
        let Setting { role, revision, transport } = self.setting;
        let unnamed = || Identity { role, name: self.options.label.clone(), version: String::new() };
        report::Run {
            subject: self.identity.take().unwrap_or_else(unnamed),
            label: None,
            tools: Vec::new(),
            calls: Vec::new(),
            hosts: Vec::new(),
            tokens: Vec::new(),
            inventory: None,
            habits: Default::default(),
            revision,
            transport,
            seconds: self.started.get().elapsed().as_millis() as f64 / 1000.0,
            sent: self.sent.get(),
            seed: self.options.seed,
            partial: self.options.selection.is_partial()
                || (role == Role::Server && self.options.calls.no_calls),
            fuzzed_seconds: None,
            notes: self.notes.take(),
            loads: Vec::new(),
            start_up_ms: None,
            memory_bytes: None,
            checks: requirements.map(|requirement| self.check(requirement)).collect(),
        }
    }

    fn check(&self, requirement: Req) -> Check {
        let (mut check, findings) = (Check::new(requirement, self.setting.revision), self.findings.borrow());
        match findings.get(requirement) {
            Some(Finding { violations, breaches, .. }) if !violations.is_empty() => {
                let (first, others) = (violations[0].clone(), &violations[1..]);
                let breach = |other: &Violation| Breach {
                    key: other.key.clone().unwrap_or_default(),
                    message: other.message.clone(),
                };
                check.status =
                    if check.level == Level::Must && !first.warn_only { Status::Fail } else { Status::Warn };
                check.others = others.iter().map(breach).collect();
                check.scenario = first.scenario.as_deref().map(String::from);
                (check.message, check.key, check.evidence) = (first.message, first.key, first.evidence);
                (check.remedy, check.stderr, check.count) = (first.remedy, first.stderr, *breaches);
            }
            Some(finding) if finding.passes > 0 => {
                (check.status, check.message) = (Status::Pass, requirement.text.into());
                (check.evidence, check.count) = (finding.proof.clone(), finding.passes);
            }
            finding => {
                let reason =
                    finding.and_then(|it| it.skipped.clone()).or_else(|| self.abandoned.borrow().clone());
                check.message =
                    match (reason, self.rulebook.rules.judging(requirement).find_map(|rule| rule.needs)) {
                        (Some(reason), _) => reason.to_string(),
                        (None, Some(needs)) => format!("not exercised: it needs {needs}"),
                        (None, None) => format!(
                            "not exercised: the {} sent nothing that it applies to",
                            self.setting.role
                        ),
                    };
            }
        }
        check
    }
}
