//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use engine::runner::{Options, Rerun, RevisionChoice, Selection};
use protocol::gate::Policy;
use protocol::secrets::{Secrets, quote};
use protocol::settings::Settings;
use protocol::{Revision, UnknownRevision};

use crate::client::TransportArgs;
use crate::fuzz::{FuzzArgs, SideArgs};
use crate::output::OutputArgs;
use crate::saved::ReportArgs;
use crate::target::TargetArgs;
use crate::watch::WatchArgs;
use crate::{Failure, catalogue};

/// Check an MCP server or client against the specification.
#[derive(Parser)]
#[command(name = "mcp-caliper", version, after_help = EXIT_STATUSES)]
pub struct Cli {
    #[command(subcommand)]
    pub verb: Verb,
}

const EXIT_STATUSES: &str = "Exit status: 0 nothing failed, 1 something failed, 2 no verdict.";

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one value, made once")]
pub enum Verb {
    /// Run the suite against the built-in reference server
    Demo(RunArgs),
    /// Check a server
    Server {
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Check a client, by playing its server
    Client {
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        transports: TransportArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Search for inputs that break a server or client, and shrink them
    Fuzz {
        #[command(flatten)]
        search: FuzzArgs,
        #[command(flatten)]
        side: SideArgs,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Play saved cases, each on a fresh subject
    Replay {
        /// A case that `fuzz` saved, a folder of them, or a transcript of `watch`
        #[arg(value_name = "FILE|DIR")]
        cases: PathBuf,
        #[command(flatten)]
        side: SideArgs,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Stand between a real host and a server, and judge both
    Watch {
        #[command(flatten)]
        watch: WatchArgs,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Measure a server's rate, latency, start-up time and memory
    Bench(crate::bench::BenchArgs),
    /// List the requirements, and say which are checked
    List(catalogue::ListArgs),
    /// Say what a requirement asks and how it is checked
    Explain {
        /// Such as jsonrpc.response-id-echo
        id: String,
    },
    /// Render, merge or compare saved reports
    Report(ReportArgs),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Be the reference server, on stdio
    Reference {
        /// Serve HTTP on this port of 127.0.0.1 instead, at /mcp and /sse
        #[arg(long)]
        port: Option<u16>,
    },
}

/// The options of every command that runs a subject.
#[derive(Args, Clone)]
pub struct RunArgs {
    /// A revision to check, or `all` [default: the newest of each era that the subject speaks]
    #[arg(long, value_name = "R|all", value_parser = parse_revision)]
    revision: Vec<Wanted>,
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
    /// The limit for start-up and for each answer [default: 10s]
    #[arg(long, value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// How many copies of a stdio server may run at once [default: 1]; or HTTP sessions, or launches of a client
    /// [default: two for each core, at most 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// The seed of all generated values
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Arguments and hints for tools [default: caliper.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Copy)]
enum Wanted {
    All,
    One(Revision),
}

fn parse_revision(text: &str) -> Result<Wanted, UnknownRevision> {
    if text == "all" { Ok(Wanted::All) } else { text.parse().map(Wanted::One) }
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration.is_zero() => Err("it must be above zero".into()),
        Ok(duration) if duration > Duration::from_secs(365 * 86_400) => Err("it must be under a year".into()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

impl RunArgs {
    /// `verb` is the part of a rerun line that goes before these options.
    pub fn options(&self, verb: &str) -> Result<Options, Failure> {
        let selection =
            Selection { only: self.only.clone(), skip: self.skip.clone(), scenarios: self.scenario.clone() };
        selection.ensure_matches(&catalogue::ids())?;
        self.output.rehearse()?;
        let defaults = Options::default();
        let chosen =
            self.revision.iter().map(|wanted| if let Wanted::One(one) = wanted { Some(*one) } else { None });
        Ok(Options {
            revisions: match chosen.collect::<Option<Vec<_>>>() {
                None => RevisionChoice::All,
                Some(chosen) if chosen.is_empty() => RevisionChoice::NewestOfEachEra,
                Some(chosen) => RevisionChoice::These(chosen),
            },
            selection,
            timeout: self.timeout.unwrap_or(defaults.timeout),
            jobs: self.jobs.map(usize::from),
            seed: self.seed.unwrap_or(defaults.seed),
            calls: Policy { allow: self.call.clone(), no_calls: self.no_calls, disposable: self.disposable },
            settings: Settings::load(self.settings.as_deref())?,
            rerun: Rerun { command: format!("mcp-caliper {verb}"), target: self.repeated() },
            secrets: Secrets::of_environment(),
            ..defaults
        })
    }

    /// The options that a rerun needs in order to meet the same behaviour, each followed by a space.
    fn repeated(&self) -> String {
        let mut flags: Vec<_> = self.call.iter().map(|glob| format!("--call {} ", quote(glob))).collect();
        flags.extend(self.no_calls.then(|| "--no-calls ".into()));
        flags.extend(self.disposable.then(|| "--disposable ".into()));
        flags.extend(self.timeout.map(|timeout| format!("--timeout {}ms ", timeout.as_millis())));
        flags.extend(self.seed.map(|seed| format!("--seed {seed} ")));
        flags.extend(self.settings.as_ref().map(|path| format!("--settings {} ", quote(path))));
        flags.concat()
    }
}
