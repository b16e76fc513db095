//! What GitHub Actions shows: annotations and the job summary.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use protocol::report::Report;

use crate::file_error::{FileError, Result};
use crate::finding::{errors, findings, stale_message, subject_title};
use crate::tally::Standing;
use crate::text::{lines, loggable};
use crate::{changes, markdown};

/// GitHub drops a step's annotations after this many of one kind.
const ANNOTATIONS: usize = 10;
/// GitHub refuses a step's summary above 1 MiB.
const SUMMARY_BYTES: usize = 1_000_000;

/// Workflow commands that annotate the job with the report's failures and warnings.
pub fn annotations(report: &Report) -> String {
    let findings = findings(report);
    let of = |standing| {
        findings.iter().filter(move |finding| finding.standing == standing).map(|finding| {
            let (check, subject) = (finding.check, subject_title(finding.run));
            let title = format!("{} ({subject} · {})", check.id, finding.setting());
            let lines = [
                vec![finding.message()],
                finding.inheritance(),
                vec![check.spec.clone(), check.rerun.clone()],
            ];
            (title, lines.concat().join("\n"))
        })
    };
    let unjudged = errors(report).into_iter().map(|error| ("mcp-caliper: no verdict".into(), error));
    let stale = report.stale.iter().map(|entry| ("Stale baseline entry".into(), stale_message(entry)));
    let breaking = changes::breaking(report)
        .map(|change| ("Breaking change".into(), format!("{}: {}", change.name, change.message)));
    commands("error", unjudged.chain(breaking).chain(of(Standing::Failed)).chain(stale))
        + &commands("warning", of(Standing::Warned))
}

fn commands(kind: &str, annotations: impl Iterator<Item = (String, String)>) -> String {
    let data = |text: &str| {
        lines(text).map(|line| loggable(&line).replace('%', "%25")).collect::<Vec<_>>().join("%0A")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let shown = annotations.take(ANNOTATIONS);
    shown.map(|(title, text)| format!("::{kind} title={}::{}\n", property(&title), data(&text))).collect()
}

/// Adds the report to the job summary at `path`, leaving out what would take it past GitHub's limit.
pub fn append_summary(report: &Report, path: &Path) -> Result<()> {
    let append = || {
        let mut file = File::options().append(true).create(true).open(path)?;
        let used = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        file.write_all(summary(report, SUMMARY_BYTES.saturating_sub(used)).as_bytes())
    };
    append().map_err(|cause| FileError::Write { path: path.into(), cause })
}

fn summary(report: &Report, room: usize) -> String {
    let mut summary = String::new();
    for block in markdown::blocks(report) {
        if summary.len() + block.len() > room {
            return summary + "The rest is too long for a job summary; `--out` writes all of it.\n\n";
        }
        summary += &(block + "\n");
    }
    summary
}
