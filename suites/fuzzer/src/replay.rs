//! Playing given cases: saved ones, and those that proptest or libFuzzer choose.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use engine::runner::{Launcher, Options, RevisionChoice, Run, Suite, detect};
use engine::subject::{Subject, Unreachable};
use engine::venue::Driver;
use protocol::model::Choices;
use protocol::report::{self, Check, Report, Status as Verdict};
use protocol::secrets::MASK;
use protocol::text::counted;
use protocol::{Level, Role, Transport};

use crate::arena::{Arena, Manner, Symptom};
use crate::case::Case;
use crate::client::ClientArena;
use crate::drive::{drive, drive_client, with_findings};
use crate::fairness::fair_to;
use crate::finding::Finding;
use crate::search::Harvest;
use crate::server::ServerArena;
use crate::step::Step;

/// The longest stream that is made from a property test's or libFuzzer's bytes.
const MAX_STREAM_STEPS: usize = 64;

/// Plays each case on a fresh server, in its own revision.
pub async fn replay_server(
    subject: Rc<dyn Subject>,
    suite: Rc<Suite>,
    options: Options,
    cases: &[(PathBuf, Case)],
    show: &dyn Fn(&Path),
    interrupt: impl Future<Output = ()>,
) -> Report {
    let Some((replay, options)) = Replay::of(Role::Server, cases, options, show) else {
        return none_applies();
    };
    let play = async |run: Rc<Run>, harvest: &Harvest| {
        let arena = ServerArena::open(run.clone(), false).await?;
        let steps =
            cases.iter().filter(|(_, case)| case.is_for(run.setting)).flat_map(|(_, case)| &case.steps);
        if steps.filter_map(Step::message).any(|send| send.text.contains(MASK)) {
            run.note(format!("a message has {MASK} in place of a secret, and was sent so"));
        }
        replay.all(arena, harvest).await
    };
    replay.conclude(drive(subject, suite, &options, play, interrupt).await)
}

/// Plays each case to a fresh launch of a client, on each of the transports that it speaks.
pub async fn replay_client(
    client: (Rc<dyn Driver>, &[Transport]),
    suite: Rc<Suite>,
    options: Options,
    cases: &[(PathBuf, Case)],
    show: &dyn Fn(&Path),
    interrupt: impl Future<Output = ()>,
) -> Report {
    let Some((replay, options)) = Replay::of(Role::Client, cases, options, show) else {
        return none_applies();
    };
    let play = async |run, _, harvest: &Harvest| replay.all(ClientArena::open(run).await?, harvest).await;
    replay.conclude(drive_client(client, suite, &options, play, interrupt).await)
}

struct Replay<'a> {
    cases: &'a [(PathBuf, Case)],
    options: Rc<Options>,
    show: &'a dyn Fn(&Path),
    played: RefCell<BTreeSet<&'a Path>>,
    /// For each case that showed nothing and was not played in full, why not.
    unproven: RefCell<Vec<String>>,
}

impl<'a> Replay<'a> {
    /// Also narrows the options to the revisions of the cases, unless that leaves none.
    fn of(
        role: Role,
        cases: &'a [(PathBuf, Case)],
        options: Options,
        show: &'a dyn Fn(&Path),
    ) -> Option<(Self, Rc<Options>)> {
        let mut wanted: Vec<_> =
            cases.iter().filter(|(_, case)| case.subject == role).map(|(_, case)| case.revision).collect();
        if let RevisionChoice::These(chosen) = &options.revisions {
            wanted.retain(|revision| chosen.contains(revision));
        }
        wanted.first()?;
        let options = Rc::new(Options { revisions: RevisionChoice::These(wanted), ..options });
        Some((
            Self {
                cases,
                options: options.clone(),
                show,
                played: RefCell::default(),
                unproven: RefCell::default(),
            },
            options,
        ))
    }

    async fn all(&self, mut arena: impl Arena, harvest: &Harvest) -> Result<(), Unreachable> {
        let setting = arena.setting();
        for (path, case) in self.cases.iter().filter(|(_, case)| case.is_for(setting)) {
            (self.show)(path);
            let (found, withheld) = replay(&mut arena, case, &self.options).await?;
            if let Some(reason) =
                withheld.filter(|_| !found.iter().any(|it| it.check(&[]).status == Verdict::Fail))
            {
                self.unproven
                    .borrow_mut()
                    .push(format!("{}: a message was left out: {reason}", path.display()));
            }
            let found = found.into_iter().map(|finding| Finding { path: Some(path.clone()), ..finding });
            harvest.findings.borrow_mut().extend(found);
            self.played.borrow_mut().insert(path);
        }
        Ok(())
    }

    fn conclude(&self, (mut report, runs): (Report, Vec<(report::Run, Harvest)>)) -> Report {
        let (played, total) = (self.played.borrow().len(), self.cases.len());
        let run =
            |(run, harvest): (_, Harvest)| with_findings(run, each(&harvest.findings.take()), &self.options);
        report.runs.extend(runs.into_iter().map(run));
        if played == 0 {
            report = Report { error: report.error.or(none_applies().error), runs: Vec::new(), ..report };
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
        self.options.secrets.redact_report(&mut report);
        report
    }
}

fn none_applies() -> Report {
    let error = "no case applies to this subject's role, revisions and transport";
    Report { error: Some(error.into()), ..Report::begin() }
}

/// Every case that stops the subject is listed, but a breach of a rule only with the first case that shows it.
fn each(findings: &[Finding]) -> Vec<Check> {
    let is_first = |(index, finding): &(usize, &Finding)| {
        finding.symptom.fatal
            || !findings[..*index].iter().any(|earlier| earlier.symptom.is_like(&finding.symptom))
    };
    findings.iter().enumerate().filter(is_first).map(|(_, finding)| finding.check(&[])).collect()
}

/// What a case shows, and why it was not played in full if it was not. One that is known to show only now and then
/// gets several tries.
async fn replay(
    arena: &mut impl Arena,
    case: &Case,
    options: &Options,
) -> Result<(Vec<Finding>, Option<String>), Unreachable> {
    let noted = case.finding.as_ref();
    let is_a_race = case.repeat > 1 || noted.is_some_and(|noted| noted.reproduced < noted.tried);
    let (mut findings, mut withheld) = (Vec::<Finding>::new(), None);
    for _ in 0..if is_a_race { 5 } else { 1 } {
        let trial = arena.trial(case, Manner::Thorough).await?;
        withheld = trial.withheld;
        for symptom in trial.symptoms {
            let is_new = findings.iter().all(|known| !known.symptom.is_like(&symptom));
            if is_new
                && symptom.requirement.level != Level::Advice
                && options.selection.includes(symptom.requirement)
                && is_the_subjects_doing(arena, case, &symptom).await?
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
    arena: &mut impl Arena,
    case: &Case,
    symptom: &Symptom,
) -> Result<bool, Unreachable> {
    let fair = fair_to(symptom, case.clone());
    Ok(fair.steps.len() == case.steps.len()
        || arena.trial(&fair, Manner::Thorough).await?.symptoms.iter().any(|again| again.is_like(symptom)))
}

/// A server that is kept ready for streams whose choices come from proptest or libFuzzer.
pub struct Session {
    arenas: Vec<ServerArena>,
    options: Rc<Options>,
}

impl Session {
    pub async fn open(
        subject: Rc<dyn Subject>,
        suite: Rc<Suite>,
        options: Options,
    ) -> Result<Self, Unreachable> {
        let options = Rc::new(options);
        let launcher = Launcher::new(subject, suite, options.clone());
        let (profile, mut arenas) = (Rc::new(detect(&launcher).await?), Vec::new());
        for revision in &profile.to_check {
            arenas.push(ServerArena::open(Run::new(&launcher, profile.clone(), *revision), true).await?);
        }
        Ok(Self { arenas, options })
    }

    /// The stream that `choices` make for the first revision, without playing it.
    pub fn generate(&mut self, choices: &mut Choices<'_>) -> Case {
        self.arenas[0].stream(choices, MAX_STREAM_STEPS)
    }

    /// Plays the stream that `choices` make on a fresh server, and returns it with the checks that it fails.
    pub async fn play(&mut self, choices: &[u8]) -> Result<(Case, Vec<Check>), Unreachable> {
        let mut choices = Choices::Bytes(choices);
        let index = choices.below(self.arenas.len());
        let arena = &mut self.arenas[index];
        let case = arena.stream(&mut choices, MAX_STREAM_STEPS);
        let mut checks = each(&replay(arena, &case, &self.options).await?.0);
        checks.retain(|check| check.status == Verdict::Fail);
        checks.iter_mut().for_each(|check| self.options.secrets.redact_check(check));
        Ok((case.redacted(&self.options.secrets), checks))
    }
}
