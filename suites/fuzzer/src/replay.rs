//! Playing given cases: saved ones, and those that proptest or libFuzzer choose.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use engine::Unreachable;
use engine::runner::{
    Context, Event, Interrupt, Job, Options, RevisionChoice, Subject, SubjectRun, run_loop,
};
use futures_util::future::LocalBoxFuture;
use protocol::report::{self, Check, Report, Status as Verdict};
use protocol::secrets::MASK;
use protocol::text::counted;
use protocol::{Level, Role};

use crate::case::Case;
use crate::client::ClientTarget;
use crate::fairness::fair_to;
use crate::finding::Finding;
use crate::report::with_findings;
use crate::server::ServerTarget;
use crate::step::Step;
use crate::target::{FuzzTarget, Mode, Symptom};

const NONE_APPLIES: &str = "no case applies to this subject's role, revisions and transport";

/// Plays each case on a fresh subject, in its own revision.
pub fn replay<'a>(
    subject: Subject,
    mut context: Context,
    cases: &'a [(PathBuf, Case)],
    interrupt: Interrupt<'a>,
) -> LocalBoxFuture<'a, Report> {
    Box::pin(async move {
        let role = if matches!(subject, Subject::Server(_)) { Role::Server } else { Role::Client };
        let mut wanted: Vec<_> =
            cases.iter().filter(|(_, case)| case.subject == role).map(|(_, case)| case.revision).collect();
        if let RevisionChoice::These(chosen) = &context.options.revisions {
            wanted.retain(|revision| chosen.contains(revision));
        }
        if wanted.is_empty() {
            return Report { error: Some(NONE_APPLIES.into()), ..Report::begin() };
        }
        context.options.revisions = RevisionChoice::These(wanted);
        let (context, (findings, played, unproven)) = (Rc::new(context), Default::default());
        let job = Replay { cases, context: &context, findings, played, unproven };
        let mut report = run_loop(subject, &context, &job, interrupt).await;
        job.sum_up(&mut report);
        context.options.secrets.redact_report(&mut report);
        report
    })
}

struct Replay<'a> {
    cases: &'a [(PathBuf, Case)],
    context: &'a Context,
    /// Those of the current run.
    findings: RefCell<Vec<Finding>>,
    played: RefCell<BTreeSet<&'a Path>>,
    /// For each case that showed nothing and was not played in full, why not.
    unproven: RefCell<Vec<String>>,
}

impl Job for Replay<'_> {
    async fn work(&self, run: &SubjectRun, _: usize) -> Result<(), Unreachable> {
        let run = match run.clone() {
            SubjectRun::Client(run) => return self.play_all(ClientTarget::open(run).await?).await,
            SubjectRun::Server(run) => run,
        };
        let steps =
            self.cases.iter().filter(|(_, case)| case.is_for(run.setting)).flat_map(|(_, case)| &case.steps);
        if steps.filter_map(Step::message).any(|send| send.text.contains(MASK)) {
            run.note(format!("a message has {MASK} in place of a secret, and was sent so"));
        }
        let played = self.play_all(ServerTarget::open(run.clone(), false).await?).await;
        // A case does not set out to reach every tool, so there is no table of them.
        run.calls.take();
        played
    }

    fn conclude(&self, run: report::Run, report: &mut Report) {
        // A few cases are neither the suite nor a search.
        let run = report::Run { partial: true, ..run };
        report.runs.push(with_findings(run, each(&self.findings.take()), &self.context.options));
    }
}

impl Replay<'_> {
    async fn play_all(&self, mut target: impl FuzzTarget) -> Result<(), Unreachable> {
        let setting = target.setting();
        for (path, case) in self.cases.iter().filter(|(_, case)| case.is_for(setting)) {
            self.context.emit(Event::Replaying(path));
            let (found, withheld) =
                play_case(&mut target, case, &self.context.options, Mode::Thorough).await?;
            if let Some(reason) =
                withheld.filter(|_| !found.iter().any(|it| it.check(&[]).status == Verdict::Fail))
            {
                self.unproven
                    .borrow_mut()
                    .push(format!("{}: a message was left out: {reason}", path.display()));
            }
            let found = found.into_iter().map(|finding| Finding { path: Some(path.clone()), ..finding });
            self.findings.borrow_mut().extend(found);
            self.played.borrow_mut().insert(path);
        }
        Ok(())
    }

    fn sum_up(&self, report: &mut Report) {
        let (played, total) = (self.played.borrow().len(), self.cases.len());
        if played == 0 {
            report.error.get_or_insert(NONE_APPLIES.into());
            report.runs.clear();
        } else if let Some(run) = report.runs.last_mut() {
            let others =
                if played < total && report.error.is_none() { "; the others do not apply" } else { "" };
            run.notes.push(format!("played {played} of {}{others}", counted(total, "case")));
        }
        if let [first, others @ ..] = &self.unproven.take()[..] {
            let others = match others.len() {
                0 => String::new(),
                count => format!(" ({} not played in full either)", counted(count, "other case")),
            };
            report.error.get_or_insert(format!("{first}{others}"));
        }
    }
}

/// Every case that stops the subject is listed, but a breach of a rule only with the first case that shows it.
pub fn each(findings: &[Finding]) -> Vec<Check> {
    let is_first = |(index, finding): &(usize, &Finding)| {
        finding.symptom.fatal
            || !findings[..*index].iter().any(|earlier| earlier.symptom.is_like(&finding.symptom))
    };
    findings.iter().enumerate().filter(is_first).map(|(_, finding)| finding.check(&[])).collect()
}

/// What a case shows, and why it was not played in full if it was not. One that is known to show only now and then
/// gets several tries.
pub async fn play_case(
    target: &mut impl FuzzTarget,
    case: &Case,
    options: &Options,
    mode: Mode,
) -> Result<(Vec<Finding>, Option<String>), Unreachable> {
    let noted = case.finding.as_ref();
    let is_a_race = case.repeat > 1
        || case.sequence.iter().any(|step| step.overlap)
        || noted.is_some_and(|noted| noted.reproduced < noted.tried);
    let (mut findings, mut withheld) = (Vec::<Finding>::new(), None);
    for _ in 0..if is_a_race { 5 } else { 1 } {
        let trial = target.trial(case, mode).await?;
        withheld = trial.withheld;
        for symptom in trial.symptoms {
            let is_new = findings.iter().all(|known| !known.symptom.is_like(&symptom));
            if is_new
                && symptom.requirement.level != Level::Advice
                && options.selection.includes(symptom.requirement)
                && is_the_subjects_doing(target, case, &symptom, mode).await?
            {
                findings.push(Finding::new(symptom, case.clone()));
            }
        }
        if findings.iter().any(|finding| noted.is_none_or(|noted| noted.id == finding.symptom.requirement.id))
        {
            break;
        }
    }
    Ok((findings, withheld))
}

async fn is_the_subjects_doing(
    target: &mut impl FuzzTarget,
    case: &Case,
    symptom: &Symptom,
    mode: Mode,
) -> Result<bool, Unreachable> {
    let fair = fair_to(symptom, case.clone());
    Ok(fair.steps.len() == case.steps.len()
        || target.trial(&fair, mode).await?.symptoms.iter().any(|again| again.is_like(symptom)))
}
