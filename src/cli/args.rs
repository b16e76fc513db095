//! The commands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::catalogue;
use crate::init::InitArgs;
use crate::job_args::{BenchArgs, FuzzArgs, SideArgs, TransportArgs, WatchArgs};
use crate::run_args::RunArgs;
use crate::saved::ReportArgs;
use crate::target_args::TargetArgs;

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
        /// Start the server as this host would, and fail if it would lose the server, a tool or a call. `list --hosts`
        /// has the names; a .toml file adds a host
        #[arg(long, value_name = "NAME|all")]
        host: Vec<String>,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Write a first caliper.toml, with a scenario for each call that works
    Init {
        #[command(flatten)]
        init: InitArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Check a client, by acting as its server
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
    /// Send saved cases again, each to a newly started server or client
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
    /// Act as a proxy between a real host and a server, and check both
    Watch {
        #[command(flatten)]
        watch: WatchArgs,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// Measure a server's rate, latency, start-up time and memory
    Bench {
        #[command(flatten)]
        bench: BenchArgs,
        #[command(flatten)]
        run: RunArgs,
        #[command(flatten)]
        target: TargetArgs,
    },
    /// List the requirements, and say which are checked
    List(catalogue::ListArgs),
    /// Say what a requirement asks, what a user sees and what to change
    Explain {
        /// Such as jsonrpc.response-id-echo, host.array-items or start.missing-module
        id: String,
    },
    /// Render, merge or compare saved reports
    Report(ReportArgs),
    /// For maintainers: print what the SDK does in these reports
    #[command(hide = true)]
    Profile { programs: Vec<String> },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Be the reference server, on stdio
    Reference {
        /// Serve HTTP on this port of 127.0.0.1 instead, at /mcp and /sse
        #[arg(long)]
        port: Option<u16>,
    },
}
