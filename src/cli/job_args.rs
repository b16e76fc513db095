//! The options of single commands.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use checks::bench::{self, Bench, Choice};
use clap::{Args, ValueEnum};
use fuzzer::Bounds;
use mcp_caliper::plan::{ClientSource, Error, Fuzz, Job, Plan, Target};
use protocol::Transport;

use crate::run_args::parse_duration;

#[derive(Args)]
pub struct TransportArgs {
    /// For a client, the transport to check it on [default: stdio and http]
    #[arg(long)]
    transport: Vec<Named>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Named {
    /// Its last argument is an executable to start
    Stdio,
    /// Its last argument is a Streamable HTTP URL
    Http,
    /// Its last argument is an HTTP+SSE URL
    Sse,
}

impl TransportArgs {
    /// Makes the plan's command a client.
    pub fn add_to(self, plan: Plan) -> Result<Plan, Error> {
        if !matches!(plan.target, Target::Command) || !plan.has_program() {
            return Err(
                "name the client by a command after `--`; it is given its URL as one more argument".into()
            );
        }
        let transports = self.transport.iter().map(|named| match named {
            Named::Stdio => Transport::Stdio,
            Named::Http => Transport::Http,
            Named::Sse => Transport::Sse,
        });
        Ok(Plan { target: Target::Client(ClientSource::Command), transports: transports.collect(), ..plan })
    }
}

/// Which side the subject is on.
#[derive(Args)]
pub struct SideArgs {
    /// The subject is a client, as for the command `client`
    #[arg(long)]
    client: bool,
    #[command(flatten)]
    transports: TransportArgs,
}

impl SideArgs {
    pub fn add_to(self, plan: Plan, implies_client: bool) -> Result<Plan, Error> {
        match self.client || implies_client {
            true => self.transports.add_to(plan),
            false if self.transports.transport.is_empty() => Ok(plan),
            false => Err("--transport is for a client: add --client".into()),
        }
    }
}

#[derive(Args)]
pub struct FuzzArgs {
    /// How long to search, over all revisions and transports
    #[arg(long, default_value = "30s", value_parser = parse_duration)]
    time: Duration,
    /// How long to spend on confirming and shrinking in each revision, on top of --time
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    shrink_time: Duration,
    /// Stop after about this many messages
    #[arg(long, value_name = "N")]
    messages: Option<u64>,
    /// Stop a revision's search after this many findings
    #[arg(long, value_name = "N", default_value_t = 50)]
    max_findings: usize,
    /// Start from the cases in this folder, and add the inputs that get a new kind of answer
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Where the case of each finding goes [default: `findings` in the corpus, or else caliper-findings]
    #[arg(long, value_name = "DIR")]
    findings: Option<PathBuf>,
}

impl FuzzArgs {
    pub fn add_to(self, plan: Plan) -> Plan {
        let Self { time, shrink_time, messages, max_findings, corpus, findings } = self;
        let bounds =
            Bounds { time, messages: messages.unwrap_or(u64::MAX), shrink_time, findings: max_findings };
        Plan { job: Job::Fuzz, fuzz: Fuzz { bounds, corpus, findings }, ..plan }
    }
}

#[derive(Args)]
pub struct BenchArgs {
    /// How long to measure in all, warm-up included
    #[arg(long, default_value = "10s", value_parser = parse_duration)]
    time: Duration,
    /// How many requests to keep in flight; each load is also measured with one
    #[arg(long, value_name = "N", default_value = "64", value_parser = clap::value_parser!(u16).range(1..=4096))]
    in_flight: u16,
    /// Measure only the loads whose name matches, such as ping, tools/call or '*frame'
    #[arg(long, value_name = "GLOB", value_parser = parse_load)]
    load: Vec<String>,
    /// Fail unless the first load is served this many times a second
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    min_rate: Option<f64>,
    /// Fail unless 99% of the first load's answers come within this time
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_p99: Option<Duration>,
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|rate: &f64| rate.is_finite() && *rate >= 0.0)
        .ok_or("it must be a number, zero or more")
}

fn parse_load(glob: &str) -> Result<String, String> {
    let choice = Choice { loads: vec![glob.into()], ..Choice::default() };
    match bench::names().any(|name| choice.wants(name)) {
        true => Ok(glob.into()),
        false => Err(format!("the loads are {}", bench::names().collect::<Vec<_>>().join(", "))),
    }
}

impl BenchArgs {
    pub fn add_to(self, plan: Plan) -> Plan {
        let Self { time, in_flight, load, min_rate, max_p99 } = self;
        let choice = Choice { in_flight: in_flight.into(), loads: load };
        Plan { job: Job::Bench, bench: Bench { time, choice, min_rate, max_p99 }, ..plan }
    }
}

#[derive(Args)]
pub struct WatchArgs {
    /// With --url, where the host is to connect: a port, or an address and port [default: a free port of 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub listen: Option<SocketAddr>,
    /// Add every message to this file, which `replay` accepts. It may hold private data
    #[arg(long, value_name = "FILE")]
    pub transcript: Option<PathBuf>,
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':');
    let on_loopback = || port.parse().map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    text.parse().or_else(|_| on_loopback()).map_err(|_| "write it like 8080 or 127.0.0.1:8080")
}
