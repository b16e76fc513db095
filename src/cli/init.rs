//! `init`: writing a first `caliper.toml`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use mcp_caliper::plan::{Error, Init, Plan, SettingsFile};
use protocol::gate::Policy;
use reports::terminal;

use crate::output::print;
use crate::progress::{ProgressLine, interruption};
use crate::run_args::parse_duration;
use crate::target_args::TargetArgs;

#[derive(Args)]
pub struct InitArgs {
    /// The file to write, which must not exist [default: caliper.toml]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Also try these tools, although they are not marked read-only
    #[arg(long, value_name = "GLOB")]
    call: Vec<String>,
    /// Only read the server's lists
    #[arg(long)]
    no_calls: bool,
    /// The limit for start-up and for each answer [default: 60s and 10s]
    #[arg(long, value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Print the JSON Schema of the file, for editors
    #[arg(long)]
    schema: bool,
}

impl InitArgs {
    pub async fn run(self, target: TargetArgs) -> Result<ExitCode, Error> {
        let Self { settings, call, no_calls, timeout, schema } = self;
        if schema {
            print(protocol::settings::SCHEMA);
            return Ok(ExitCode::SUCCESS);
        }
        let mut plan =
            Plan { settings: SettingsFile::at(settings), is_command_line: true, ..Plan::default() };
        // What the file holds is sent in later runs too, whose data may not be disposable.
        plan.options.calls = Policy { allow: call, no_calls, disposable: false };
        timeout.inspect(|timeout| plan.options.limit_waits(*timeout));
        let line = ProgressLine::start(true);
        let outcome = target.add_to(plan)?.init(line.events(), Box::pin(interruption(true)?)).await?;
        drop(line);
        let (text, status) = match outcome {
            Init::Written(text) => (text, 0),
            Init::NoVerdict(report) => (terminal::render(&report, &terminal::Options { verbose: false }), 2),
        };
        print(&text);
        Ok(status.into())
    }
}
