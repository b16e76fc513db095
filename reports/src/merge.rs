//! Several reports as one.

use std::collections::{HashMap, HashSet};

use protocol::report::{Report, Run, Unjudged};
use protocol::{Revision, Transport};

use crate::finding::{report_title, subject_title};
use crate::text::distinct;

/// Joins reports, each given with a name such as its file's. Runs of one subject on different revisions or
/// transports stay one subject, and so do shards. Where two reports hold the same whole run, their names tell them
/// apart.
pub fn merge(mut reports: Vec<(String, Report)>) -> Report {
    if reports.len() == 1 {
        return reports.remove(0).1;
    }
    let repeated = repeated_subjects(&reports);
    let mut merged = Report {
        caliper: distinct(reports.iter().map(|(_, report)| report.caliper.as_str())).join(", "),
        started: reports.iter().map(|(_, report)| report.started.clone()).max().unwrap_or_default(),
        strict: reports.iter().any(|(_, report)| report.strict),
        ..Report::default()
    };
    for (name, mut report) in reports {
        for run in &mut report.runs {
            let title = subject_title(run);
            if repeated.contains(&title) {
                run.label = Some(format!("{title} ({name})"));
            }
        }
        if let Some(error) = report.error.take() {
            let label = if report.runs.is_empty() { name } else { report_title(&report) };
            merged.unjudged.push(Unjudged { label, error });
        }
        merged.runs.extend(report.runs);
        merged.stale.extend(report.stale);
        merged.unjudged.extend(report.unjudged);
        merged.notes.extend(report.notes);
        report.changes.into_iter().for_each(|changes| merged.changes.get_or_insert_default().extend(changes));
    }
    merged.changes.iter_mut().for_each(|changes| changes.sort_by_key(|change| change.kind));
    merged
}

/// The runs that another report could repeat, each with what that would share. A shard repeats nothing: it is a search,
/// or has a part of the checks or a seed of its own.
pub fn whole_runs(report: &Report) -> impl Iterator<Item = (&Run, (Revision, Transport, u64))> {
    let whole = report.runs.iter().filter(|run| !run.partial && run.fuzzed_seconds.is_none());
    whole.map(|run| (run, (run.revision, run.transport, run.seed)))
}

fn repeated_subjects(reports: &[(String, Report)]) -> HashSet<String> {
    let mut first_in = HashMap::new();
    let mut repeated = HashSet::new();
    for (index, (_, report)) in reports.iter().enumerate() {
        for (run, sameness) in whole_runs(report) {
            if *first_in.entry((subject_title(run), sameness)).or_insert(index) != index {
                repeated.insert(subject_title(run));
            }
        }
    }
    repeated
}
