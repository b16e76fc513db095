//! A test for each revision and area, for a test target with `harness = false`.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use engine::runner::RevisionChoice;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use protocol::change::Kind;
use protocol::report::{Report, Status};
use protocol::{Revision, Role, Setting, Transport};
use reports::{Outcome, changes, terminal};

use crate::Server;
use crate::in_process::NO_PANIC;
use crate::plan::{Plan, Target};

/// The ids that each test covers, by revision and area.
type Parts = BTreeMap<(Revision, &'static str), Vec<&'static str>>;

const COMPARISON: &str = "breaking_changes";

impl Server {
    /// The `main` of a test target with `harness = false`: a test named like `2025-11-25::tools` for each revision
    /// and area. Unless some are chosen, every revision is checked, and one that the server does not speak is
    /// ignored. The tests of one process share one run, and `--list` starts nothing.
    /// With [`compare`](Self::compare), there is also a test named `breaking_changes`.
    pub fn test_main(self) -> ExitCode {
        let (arguments, mut plan) = (Arguments::from_args(), self.plan);
        if plan.options.revisions == RevisionChoice::NewestOfEachEra {
            plan.options.revisions = RevisionChoice::All;
        }
        let name = |(revision, area): &(Revision, &str)| format!("{revision}::{area}");
        let all = parts(&plan);
        let mut wanted = all.clone();
        wanted.retain(|part, _| !arguments.is_filtered_out(&Trial::test(name(part), || Ok(()))));
        if all.is_empty() {
            // The run says why, such as a glob that matches nothing.
            return libtest_mimic::run(
                &arguments,
                vec![Trial::test("options", move || Err(text(plan.run())))],
            )
            .exit_code();
        }
        // The comparison needs the whole run.
        let compares = plan.output.compare.is_some();
        let needs_all = compares && !arguments.is_filtered_out(&Trial::test(COMPARISON, || Ok(())));
        let narrowed = (wanted != all && !needs_all).then_some(wanted);
        plan.output.compare.take_if(|_| !needs_all);
        let report = Arc::new(LazyLock::new(move || run(plan, narrowed)));
        let trials = all.into_iter().map(|(part, ids)| {
            let report = report.clone();
            Trial::ignorable_test(name(&part), move || verdict(&report, part.0, &ids))
        });
        let whole = report.clone();
        let comparison = compares.then(|| Trial::test(COMPARISON, move || comparison(&whole)));
        libtest_mimic::run(&arguments, trials.chain(comparison).collect()).exit_code()
    }
}

fn parts(plan: &Plan) -> Parts {
    let (context, selection) = (plan.suite().context(plan.options.clone()), &plan.options.selection);
    let revisions = match &plan.options.revisions {
        RevisionChoice::These(chosen) => chosen.as_slice(),
        _ => Revision::ALL,
    };
    let transports: &[_] = match plan.target {
        Target::Command | Target::Stdio(_) => &[Transport::Stdio],
        Target::Config(_) => &[Transport::Stdio, Transport::Http, Transport::Sse],
        _ => &[Transport::Http, Transport::Sse],
    };
    let no_panic = (plan.is_in_process() && selection.includes(&NO_PANIC)).then_some(&NO_PANIC);
    let mut parts = Parts::new();
    for &revision in revisions {
        let settings =
            transports.iter().map(|&transport| Setting { role: Role::Server, revision, transport });
        for requirement in settings.flat_map(|setting| context.selected(setting)).chain(no_panic) {
            parts.entry((revision, requirement.area())).or_default().push(requirement.id);
        }
    }
    parts
}

/// Runs no more than the wanted tests need, as nextest starts a process for each.
fn run(mut plan: Plan, wanted: Option<Parts>) -> Report {
    let Some(wanted) = wanted else { return plan.run() };
    // A panic can come of any scenario.
    if !wanted.values().flatten().any(|id| *id == NO_PANIC.id) {
        plan.options.selection.only = wanted.values().flatten().map(|id| (*id).into()).collect();
        // A test must see the traffic that it would in a whole run.
        plan.options.selection.scenarios = vec!["*".into()];
    }
    // Part of a run must not replace the files of a whole one.
    plan.output.out = None;
    // Whether an entry of the baseline is stale depends on every revision.
    if plan.output.baseline.is_none() {
        let mut fewer = plan.clone();
        fewer.options.revisions =
            RevisionChoice::These(wanted.keys().map(|(revision, _)| *revision).collect());
        let report = fewer.run();
        if !report.runs.is_empty() {
            return report;
        }
    }
    // This also tells a server that speaks other revisions from one that does not start.
    plan.run()
}

fn verdict(whole: &Report, revision: Revision, ids: &[&str]) -> Result<Completion, Failed> {
    let mut report = Report { changes: None, ..whole.clone() };
    report.runs.retain(|run| run.revision == revision);
    report.runs.iter_mut().for_each(|run| run.checks.retain(|check| ids.contains(&check.id.as_str())));
    report.stale.retain(|entry| ids.contains(&entry.id.as_str()));
    if report.error.is_none() && report.checks().all(|check| check.status == Status::Skip) {
        return Ok(Completion::ignored_with(match report.checks().next() {
            Some(check) => reports::loggable(&check.message),
            None if report.runs.is_empty() => format!("the server does not speak {revision}"),
            None => "it is for another transport".into(),
        }));
    }
    if Outcome::of(&report, false) == Outcome::Passed { Ok(Completion::Completed) } else { Err(text(report)) }
}

fn comparison(report: &Report) -> Result<(), Failed> {
    match &report.changes {
        Some(all) if changes::has(all, Kind::Breaking) => Err(terminal::render_changes(all, false).into()),
        _ if Outcome::of(report, false) == Outcome::NoVerdict => Err(text(report.clone())),
        _ => Ok(()),
    }
}

fn text(report: Report) -> Failed {
    crate::Report::new(report).into()
}
