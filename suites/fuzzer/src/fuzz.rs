//! `fuzz`, from start to report.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;

use checks::app;
use engine::runner::{Context, Interrupt, Job, Options, ServerRun, Subject, SubjectRun, run_loop};
use engine::{Timing, Unreachable};
use futures_util::future::LocalBoxFuture;
use protocol::report::{self, Report};

use crate::case::Case;
use crate::case_format::CaseError;
use crate::client::ClientTarget;
use crate::finding::{self, Finding};
use crate::report::with_findings;
use crate::results::{Bounds, Results};
use crate::search::Search;
use crate::sequences::{Sequences, leave_idle};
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
pub fn fuzz<'a>(
    subject: Subject,
    context: Context,
    plan: &'a Fuzz,
    interrupt: Interrupt<'a>,
) -> LocalBoxFuture<'a, Report> {
    Box::pin(async move {
        let context = Rc::new(context);
        run_loop(
            subject,
            &context,
            &Fuzzing { context: &context, plan, results: Results::default() },
            interrupt,
        )
        .await
    })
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
            SubjectRun::Server(run) => self.search_a_server(run, bounds).await,
            SubjectRun::Client(run) => {
                Search::new(&mut ClientTarget::open(run).await?, bounds, context, results)
                    .run(&plan.seeds)
                    .await
            }
        }
    }

    /// Also saves what the search came up with.
    fn conclude(&self, mut run: report::Run, report: &mut Report) {
        let (results, options) = (&self.results, &self.context.options);
        let mut findings = results.findings.take();
        findings.extend(results.unfinished.take().filter(|finding| !finding.symptom.violation.unconfirmed));
        let inputs = results
            .inputs
            .take()
            .into_iter()
            .map(|steps| Case::new(run.subject.role, run.revision, steps.to_vec()));
        if let Err(error) = save(&mut findings, inputs, options, self.plan) {
            report.error = Some(format!("cannot save {error}"));
        }
        let ((time, sent), ..) = (results.searched.take(), results.examined.take(), results.ended.take());
        let (time, rate, seed) =
            (time.as_secs_f64(), sent as f64 / time.as_secs_f64().max(0.001), options.seed);
        run.notes
            .push(format!("searched with {sent} messages in {time:.1} s ({rate:.0} a second), seed {seed}"));
        run.notes.extend(results.notes.take());
        run.fuzzed_seconds = Some((time * 1000.0).round() / 1000.0);
        report.runs.push(with_findings(run, finding::checks(&findings), options));
    }
}

impl Fuzzing<'_> {
    async fn search_a_server(&self, run: Rc<ServerRun>, bounds: Bounds) -> Result<(), Unreachable> {
        let Self { context, plan, results } = self;
        let mut target = ServerTarget::open(run, true).await?;
        // Only now are the last revision's connections gone, with all the requests that they remembered.
        engine::release_free_memory();
        let Some(app) = target.application() else {
            return Search::new(&mut target, bounds, context, results).run(&plan.seeds).await;
        };
        let is_lost_when_idle = Cell::new(false);
        let idle = async {
            if app::SESSION_KEPT.applies(app.run.setting) && bounds.time > Timing::IDLE {
                leave_idle(&app, &is_lost_when_idle).await;
            }
            std::future::pending().await
        };
        let search = async {
            Sequences::new(&mut target, &app, bounds, context, results).run(&plan.seeds).await?;
            Search::new(&mut target, bounds, context, results)
                .after(app.costly_tools())
                .run(&plan.seeds)
                .await
        };
        tokio::select! {
            outcome = search => outcome?,
            () = idle => {}
        }
        if is_lost_when_idle.get() {
            Sequences::new(&mut target, &app, bounds, context, results).confirm_idle().await?;
        }
        Ok(())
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
