//! `fuzz`, from start to report.

use std::path::PathBuf;
use std::rc::Rc;

use engine::Unreachable;
use engine::runner::{Context, Job, Options, Subject, SubjectRun, run_loop};
use protocol::report::{self, Report};

use crate::case::{Case, CaseError};
use crate::client::ClientTarget;
use crate::finding::{self, Finding};
use crate::report::with_findings;
use crate::search::{Bounds, Results, Search};
use crate::server::ServerTarget;

/// A corpus that is carried from run to run stops growing here.
const MAX_SAVED_INPUTS: usize = 4000;

/// What to do in a search, and where to keep what comes of it.
#[derive(Clone, Debug)]
pub struct Fuzz {
    /// For all revisions together.
    pub bounds: Bounds,
    /// What to start from.
    pub seeds: Vec<Case>,
    /// The folder for inputs that drew a new kind of answer.
    pub inputs: Option<PathBuf>,
    /// The folder for the cases of findings.
    pub findings: Option<PathBuf>,
}

/// When `interrupt` completes, the report and the folders hold what was found so far.
pub async fn fuzz(
    subject: Subject,
    context: Context,
    plan: &Fuzz,
    interrupt: impl Future<Output = ()>,
) -> Report {
    let context = Rc::new(context);
    run_loop(subject, &context, &Fuzzing { context: &context, plan, results: Results::default() }, interrupt)
        .await
}

struct Fuzzing<'a> {
    context: &'a Context,
    plan: &'a Fuzz,
    /// Those of the current run.
    results: Results,
}

impl Job for Fuzzing<'_> {
    async fn work(&self, run: &SubjectRun, runs: usize) -> Result<(), Unreachable> {
        let (Self { context, plan, results }, bounds) = (self, self.plan.bounds.shared_among(runs));
        match run.clone() {
            SubjectRun::Server(run) => {
                Search::new(ServerTarget::open(run, true).await?, bounds, context, results)
                    .run(&plan.seeds)
                    .await
            }
            SubjectRun::Client(run) => {
                Search::new(ClientTarget::open(run).await?, bounds, context, results).run(&plan.seeds).await
            }
        }
    }

    /// Also saves what the search came up with.
    fn conclude(&self, mut run: report::Run, report: &mut Report) {
        let (results, options) = (&self.results, &self.context.options);
        let mut findings = results.findings.take();
        findings.extend(results.unfinished.take().filter(|finding| !finding.symptom.violation.unconfirmed));
        let inputs =
            results.inputs.take().into_iter().map(|steps| Case::new(run.subject.role, run.revision, steps));
        if let Err(error) = save(&mut findings, inputs, options, self.plan) {
            report.error = Some(format!("cannot save {error}"));
        }
        let (time, sent) = results.searched.take();
        let (time, rate, seed) =
            (time.as_secs_f64(), sent as f64 / time.as_secs_f64().max(0.001), options.seed);
        run.notes
            .push(format!("searched with {sent} messages in {time:.1} s ({rate:.0} a second), seed {seed}"));
        run.notes.extend(results.notes.take());
        report.runs.push(with_findings(run, finding::checks(&findings), options));
    }
}

fn save(
    findings: &mut [Finding],
    inputs: impl Iterator<Item = Case>,
    options: &Options,
    plan: &Fuzz,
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
