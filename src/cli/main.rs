//! The `mcp-caliper` command.

mod args;
mod bench;
mod catalogue;
mod check;
mod client;
mod fuzz;
mod hosts;
mod login;
mod output;
mod progress;
mod saved;
mod target;
mod url;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use engine::runner::block_on;

use args::{Cli, Verb};

/// Why a command could not do its job. It ends with exit status 2.
type Failure = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let outcome = block_on(dispatch(Cli::parse().verb)).unwrap_or_else(|error| Err(error.into()));
    outcome.unwrap_or_else(|failure| {
        output::complain(&failure);
        ExitCode::from(2)
    })
}

async fn dispatch(verb: Verb) -> Result<ExitCode, Failure> {
    match verb {
        Verb::Demo(run) => check::demo(&run).await,
        Verb::Server { run, target } if target.hosts.is_given() => hosts::check_each(&run, &target).await,
        Verb::Server { run, target } => check::server(&run, &target).await,
        Verb::Client { run, transports, target } => client::check(&run, &transports, &target).await,
        Verb::Watch { watch, run, target } => watch::watch(&watch, &run, &target).await,
        Verb::Bench(args) => args.run().await,
        Verb::Fuzz { search, side, run, target } => fuzz::fuzz(&search, &side, &run, &target).await,
        Verb::Replay { cases, side, run, target } => fuzz::replay(&cases, &side, &run, &target).await,
        Verb::List(format) => catalogue::list(&format),
        Verb::Explain { id } => catalogue::explain(&id),
        Verb::Report(args) => args.run(),
        Verb::Completions { shell } => completions(shell),
        Verb::Reference { port } => check::serve_reference(port).await,
    }
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    output::print(&String::from_utf8(script)?);
    Ok(ExitCode::SUCCESS)
}
