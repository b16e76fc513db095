//! `report`: rendering, merging and comparing saved reports.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use mcp_caliper::plan::Error;
use protocol::report::Report;
use reports::{Changes, SCHEMA, merge, read_json, rehearse_folder, terminal, write_folder};

use crate::output::print;

#[derive(Args)]
pub struct ReportArgs {
    /// Write the reports, side by side, as JSON, JUnit, Markdown, HTML and badges
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print what changed from the first report to the second, and exit with 1 on a new failure
    #[arg(long)]
    compare: bool,
    /// Show warnings in full, and list passes and skips
    #[arg(long, short)]
    verbose: bool,
    /// Print the JSON Schema of a report
    #[arg(long, exclusive = true)]
    schema: bool,
    /// What --json or --out saved
    #[arg(value_name = "REPORT.json", required_unless_present = "schema")]
    reports: Vec<PathBuf>,
}

impl ReportArgs {
    pub fn run(&self) -> Result<ExitCode, Error> {
        if self.schema {
            print(SCHEMA);
            return Ok(ExitCode::SUCCESS);
        }
        let reports = self.reports.iter().map(|path| read_json(path)).collect::<Result<Vec<_>, _>>()?;
        let changes = match reports.as_slice() {
            [old, new] if self.compare || are_of_one_subject(old, new) => Some(Changes::between(old, new)),
            _ if self.compare => return Err("--compare takes two reports: the old one, then the new".into()),
            _ => None,
        };
        let merged = merge(self.names().into_iter().zip(reports).collect());
        if let Some(folder) = &self.out {
            rehearse_folder(&merged, folder)?;
            write_folder(&merged, folder)?;
        }
        if !self.compare {
            print(&terminal::render(&merged, &terminal::Options { verbose: self.verbose }));
        }
        if let Some(changes) = &changes {
            print(&format!(
                "{}{}",
                if self.compare { "" } else { "\n" },
                terminal::render_changes(changes, true)
            ));
        }
        Ok(u8::from(self.compare && changes.is_some_and(|changes| changes.has_new_failure())).into())
    }

    /// The files' stems, or their paths where those are not all different.
    fn names(&self) -> Vec<String> {
        let stems =
            self.reports.iter().map(|path| path.file_stem().unwrap_or_default().display().to_string());
        if stems.clone().collect::<HashSet<_>>().len() == self.reports.len() {
            return stems.collect();
        }
        self.reports.iter().map(|path| path.display().to_string()).collect()
    }
}

/// Whether the two reports repeat a run, so that their difference is of interest.
fn are_of_one_subject(old: &Report, new: &Report) -> bool {
    let runs = |report: &Report| -> HashSet<_> {
        report.runs.iter().map(|run| (run.subject.name.clone(), run.revision, run.transport)).collect()
    };
    !runs(old).is_disjoint(&runs(new))
}
