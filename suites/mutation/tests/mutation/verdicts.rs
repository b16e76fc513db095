//! Reading a report, and saying what is wrong with it.

use engine::runner::OWN_FAULT;
use libtest_mimic::Failed;
use protocol::report::{Check, Report, Status};

pub fn passes(report: Report) -> Result<(), Failed> {
    complain(report.checks().filter(|check| is_red(check)).map(describe).chain(own_faults(&report)))
}

/// What the run says that we ourselves did wrong.
pub fn own_faults(report: &Report) -> impl Iterator<Item = String> {
    report.runs.iter().flat_map(|run| &run.notes).filter(|note| note.starts_with(OWN_FAULT)).cloned()
}

pub fn is_red(check: &Check) -> bool {
    matches!(check.status, Status::Fail | Status::Warn)
}

pub fn describe(check: &Check) -> String {
    let scenario = check.scenario.as_deref().unwrap_or("no scenario");
    format!("{:?} {} ({scenario}): {}", check.status, check.id, check.message)
}

pub fn complain(problems: impl IntoIterator<Item = String>) -> Result<(), Failed> {
    let problems: Vec<_> = problems.into_iter().collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}
