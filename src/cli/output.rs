//! Where a report goes, and the exit status that it leads to.

use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use mcp_caliper::plan::Error;
use protocol::report::Report;
use reports::{Outcome, Output, github, loggable, render_json, terminal};

#[derive(Args, Clone)]
pub struct OutputArgs {
    /// Fail on warnings too, except advice
    #[arg(long)]
    strict: bool,
    /// Do not fail on findings that are inherited from the SDK
    #[arg(long)]
    allow_inherited: bool,
    /// Do not fail on the known failures in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Make the baseline match this run, keeping its comments
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Show what changed since this saved report, and fail on a change that breaks a caller
    #[arg(long, value_name = "REPORT.json")]
    compare: Option<PathBuf>,
    /// Write the report as JSON. With `-` it goes to stdout, and the summary to stderr
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as JSON, JUnit, Markdown, HTML and badges
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show warnings in full, and list passes and skips
    #[arg(long, short)]
    verbose: bool,
}

impl OutputArgs {
    /// With `aside`, the summary goes to stderr.
    pub fn show(&self, report: &Report, aside: bool) -> Result<ExitCode, Error> {
        let show = if aside || self.prints_json() { print_aside } else { print };
        if self.prints_json() {
            // Not through `print`, which strips what looks like a colour.
            let _ = std::io::stdout().write_all(render_json(report)?.as_bytes());
        }
        for (stand_in, value) in report.stand_ins.iter().filter(|_| self.verbose) {
            show(&format!("{stand_in} is {}\n", loggable(value)));
        }
        show(&terminal::render(report, &terminal::Options { verbose: self.verbose }));
        tell_github(report);

        Ok(Outcome::of(report, self.strict).exit_status().into())
    }

    pub fn prints_json(&self) -> bool {
        self.json.as_deref() == Some("-".as_ref())
    }

    pub fn files(&self) -> Output {
        let Self { strict, allow_inherited, baseline, update_baseline, compare, json, out, .. } =
            self.clone();
        let json = json.filter(|_| !self.prints_json());
        Output {
            strict,
            allow_inherited,
            baseline,
            update_baseline,
            compare,
            update_compared: false,
            json,
            out,
        }
    }
}

/// Nobody asked for these, so a failure here changes no verdict.
fn tell_github(report: &Report) {
    if env::var_os("GITHUB_ACTIONS").is_some() {
        print_aside(&github::annotations(report));
    }
    if let Some(summary) = env::var_os("GITHUB_STEP_SUMMARY")
        && let Err(error) = github::append_summary(report, summary.as_ref())
    {
        print_aside(&format!("warning: {error}\n"));
    }
}

/// Prints to stderr.
pub fn print_aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// A closed stdout changes neither the verdict nor the files.
pub fn print(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}
