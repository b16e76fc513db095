//! `report`: rendering, merging and comparing saved reports.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use mcp_caliper::plan::Error;
use protocol::report::Report;
use reports::{
    Outcome, SCHEMA, changes, inherited, merge, read_json, rehearse_folder, terminal, whole_runs,
    write_folder,
};

use crate::output::print;

#[derive(Args)]
pub struct ReportArgs {
    /// Write the reports, side by side, as JSON, JUnit, Markdown, HTML and badges
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print what changed from the first report to the second, and exit with 1 on a breaking change or a new
    /// failure
    #[arg(long)]
    compare: bool,
    /// Do not fail on findings that are inherited from the SDK
    #[arg(long)]
    allow_inherited: bool,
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
        let mut reports = self.reports.iter().map(|path| read_json(path)).collect::<Result<Vec<_>, _>>()?;
        if self.allow_inherited {
            reports.iter_mut().for_each(inherited::allow);
        }
        let changes = match reports.as_slice() {
            [old, new] if self.compare || are_of_one_subject(old, new) => Some(changes::between(old, new)),
            _ if self.compare => return Err("--compare takes two reports: the old one, then the new".into()),
            _ => None,
        };
        let mut outcomes = self.reports.iter().zip(reports.iter().map(|report| Outcome::of(report, false)));
        let unjudged = outcomes.find(|(_, outcome)| *outcome == Outcome::NoVerdict).map(|(path, _)| path);
        let mut merged = merge(self.names().into_iter().zip(reports).collect());
        merged.changes = changes.or(merged.changes);
        if let Some(folder) = &self.out {
            rehearse_folder(&merged, folder)?;
            write_folder(&merged, folder)?;
        }
        let Some(changes) = merged.changes.as_ref().filter(|_| self.compare) else {
            print(&terminal::render(&merged, &terminal::Options { verbose: self.verbose }));
            return Ok(ExitCode::SUCCESS);
        };
        print(&terminal::render_changes(changes, true));
        match unjudged.filter(|_| !changes::fail(changes)) {
            Some(path) => {
                Err(format!("{} has no verdict, so there may be more changes", path.display()).into())
            }
            None => Ok(u8::from(changes::fail(changes)).into()),
        }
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

/// Whether the two reports repeat a whole run, so that their difference is of interest. Shards do not.
fn are_of_one_subject(old: &Report, new: &Report) -> bool {
    let runs = |report: &Report| -> HashSet<_> {
        whole_runs(report).map(|(run, sameness)| (run.subject.name.clone(), sameness)).collect()
    };
    !runs(old).is_disjoint(&runs(new))
}

/// Prints what some programs have in common, for `reports/sdks/`. Each is given by its reports, with commas between.
pub fn print_profiles(programs: &[String]) -> Result<ExitCode, Error> {
    let runs = |paths: &String| {
        let runs = paths.split(',').map(|path| Ok(read_json(path.as_ref())?.runs));
        Ok(runs.collect::<Result<Vec<_>, Error>>()?.concat())
    };
    let programs = programs.iter().map(runs).collect::<Result<Vec<_>, Error>>()?;
    print(&serde_json::to_string(&inherited::Profile::common_to(&programs))?);
    Ok(ExitCode::SUCCESS)
}
