//! The options of every command that runs a subject.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use engine::runner::{RevisionChoice, Selection};
use mcp_caliper::plan::{Plan, SettingsFile};
use protocol::UnknownRevision;
use protocol::gate::Policy;

use crate::output::OutputArgs;

#[derive(Args, Clone)]
pub struct RunArgs {
    /// A revision to check, or `all` [default: the newest of each era that the subject speaks]
    #[arg(long, value_name = "R|all", value_parser = parse_revision)]
    revision: Vec<String>,
    /// Check only the requirements whose id matches
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the requirements whose id matches
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// Run only the scenarios whose name matches
    #[arg(long, value_name = "GLOB")]
    scenario: Vec<String>,
    /// Allow calls to these tools, although they are not marked read-only
    #[arg(long, value_name = "GLOB")]
    call: Vec<String>,
    /// Run no tool, prompt, resource or completion
    #[arg(long)]
    no_calls: bool,
    /// The subject's data may be lost: give the allowed tools any values, and kill it to save time
    #[arg(long)]
    disposable: bool,
    /// The limit for start-up and for each answer [default: 60s and 10s]
    #[arg(long, value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// How many copies of a stdio server may run at once [default: 1]; or HTTP sessions, or launches of a client
    /// [default: two for each core, at most 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// The seed of all generated values
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Arguments and hints for tools, and your own scenarios [default: caliper.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputArgs,
}

fn parse_revision(text: &str) -> Result<String, UnknownRevision> {
    RevisionChoice::All.add(text).map(|()| text.into())
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration.is_zero() => Err("it must be above zero".into()),
        Ok(duration) if duration > Duration::from_secs(365 * 86_400) => Err("it must be under a year".into()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

impl RunArgs {
    pub fn plan(&self) -> Result<Plan, UnknownRevision> {
        let Self { revision, only, skip, scenario, call, settings, output, .. } = self.clone();
        let Self { no_calls, disposable, timeout, jobs, seed, .. } = *self;
        let settings = SettingsFile::at(settings);
        let mut plan = Plan { settings, output: output.files(), is_command_line: true, ..Plan::default() };
        let options = &mut plan.options;
        revision.iter().try_for_each(|revision| options.revisions.add(revision))?;
        options.selection = Selection { only, skip, scenarios: scenario, watching: Vec::new() };
        options.calls = Policy { allow: call, no_calls, disposable };
        timeout.inspect(|timeout| options.limit_waits(*timeout));
        options.seed = seed.unwrap_or(options.seed);
        options.jobs = jobs.map(usize::from);
        Ok(plan)
    }
}
