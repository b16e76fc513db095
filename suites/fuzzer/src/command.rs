//! `fuzz`, from start to report.

use std::path::PathBuf;
use std::rc::Rc;

use engine::runner::{Options, Run, Suite};
use engine::subject::Subject;
use engine::venue::Driver;
use protocol::Transport;
use protocol::report::{self, Report};

use crate::case::{Case, CaseError};
use crate::client::ClientArena;
use crate::drive::{drive, drive_client, with_findings};
use crate::finding::{self, Finding};
use crate::search::{Bounds, Harvest, Search, Status};
use crate::server::ServerArena;

/// A corpus that is carried from run to run stops growing here.
const MAX_SAVED_INPUTS: usize = 4000;

/// What to do in a search, and where to keep what comes of it.
#[derive(Clone, Debug)]
pub struct Plan {
    /// For all revisions together.
    pub bounds: Bounds,
    /// What to start from.
    pub seeds: Vec<Case>,
    /// The folder for inputs that drew a new kind of answer.
    pub inputs: Option<PathBuf>,
    /// The folder for the cases of findings.
    pub findings: Option<PathBuf>,
}

/// Fuzzes a server. When `interrupt` completes, the report and the folders hold what was found so far.
pub async fn fuzz_server(
    subject: Rc<dyn Subject>,
    suite: Rc<Suite>,
    options: Options,
    plan: &Plan,
    show: &dyn Fn(Status),
    interrupt: impl Future<Output = ()>,
) -> Report {
    let options = Rc::new(options);
    let search = async |run: Rc<Run>, harvest: &Harvest| {
        let bounds = plan.bounds.shared_among(run.profile.to_check.len());
        let arena = ServerArena::open(run, true).await?;
        Search::new(arena, (bounds, options.seed), &options.selection, harvest, show).run(&plan.seeds).await
    };
    conclude_all(drive(subject, suite, &options, search, interrupt).await, &options, plan)
}

/// Fuzzes a client, on each of `transports` that it speaks.
pub async fn fuzz_client(
    client: (Rc<dyn Driver>, &[Transport]),
    suite: Rc<Suite>,
    options: Options,
    plan: &Plan,
    show: &dyn Fn(Status),
    interrupt: impl Future<Output = ()>,
) -> Report {
    let options = Rc::new(options);
    let search = async |run, runs, harvest: &Harvest| {
        let (arena, bounds) = (ClientArena::open(run).await?, plan.bounds.shared_among(runs));
        Search::new(arena, (bounds, options.seed), &options.selection, harvest, show).run(&plan.seeds).await
    };
    conclude_all(drive_client(client, suite, &options, search, interrupt).await, &options, plan)
}

fn conclude_all(
    (mut report, runs): (Report, Vec<(report::Run, Harvest)>),
    options: &Options,
    plan: &Plan,
) -> Report {
    runs.into_iter().for_each(|(run, harvest)| conclude(&mut report, run, &harvest, options, plan));
    options.secrets.redact_report(&mut report);
    report
}

/// Saves what a search came up with, and adds it to the report as `run`.
fn conclude(report: &mut Report, mut run: report::Run, harvest: &Harvest, options: &Options, plan: &Plan) {
    let mut findings = harvest.findings.take();
    findings.extend(harvest.unfinished.take().filter(|finding| !finding.symptom.violation.tentative));
    let inputs =
        harvest.inputs.take().into_iter().map(|steps| Case::new(run.subject.role, run.revision, steps));
    if let Err(error) = save(&mut findings, inputs, options, plan) {
        report.error = Some(format!("cannot save {error}"));
    }
    let (time, sent) = harvest.searched.get();
    let rate = sent as f64 / time.as_secs_f64().max(0.001);
    run.notes.push(format!(
        "searched with {sent} messages in {:.1} s ({rate:.0} a second), seed {}",
        time.as_secs_f64(),
        options.seed
    ));
    run.notes.extend(harvest.notes.take());
    report.runs.push(with_findings(run, finding::checks(&findings), options));
}

fn save(
    findings: &mut [Finding],
    inputs: impl Iterator<Item = Case>,
    options: &Options,
    plan: &Plan,
) -> Result<(), CaseError> {
    for (finding, folder) in
        findings.iter_mut().zip(std::iter::repeat(&plan.findings).map_while(Option::as_ref))
    {
        let case = finding.noted().redacted(&options.secrets);
        finding.path = Some(case.save(folder, finding.symptom.requirement.id)?);
    }
    let Some(folder) = &plan.inputs else { return Ok(()) };
    let room = MAX_SAVED_INPUTS.saturating_sub(plan.seeds.len());
    let mut inputs = inputs.take(room).map(|case| case.redacted(&options.secrets));
    inputs.try_for_each(|case| case.save(folder, case.revision.as_str()).map(drop))
}
