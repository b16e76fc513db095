//! The `mcp-caliper` command. It parses its arguments into a plan, and prints what comes of that.

mod args;
mod catalogue;
mod explain;
mod host_rules;
mod init;
mod job_args;
#[cfg(test)]
mod manual;
mod output;
mod progress;
mod run_args;
mod saved;
mod target_args;

use std::process::ExitCode;
use std::rc::Rc;

use clap::{CommandFactory, Parser};
use engine::runner::block_on;
use fuzzer::Case;
use mcp_caliper::plan::{Error, Job, Plan, Target};
use protocol::Role;

use args::{Cli, Verb};
use progress::{ProgressLine, interruption};

fn main() -> ExitCode {
    let outcome = block_on(dispatch(Cli::parse().verb)).unwrap_or_else(|error| Err(error.into()));
    outcome.unwrap_or_else(|failure| {
        output::print_aside(&format!("error: {failure}\n"));
        ExitCode::from(2)
    })
}

async fn dispatch(verb: Verb) -> Result<ExitCode, Error> {
    let (plan, run) = match verb {
        Verb::Demo(run) => (Plan { target: Target::Reference, ..run.plan()? }, run),
        Verb::Server { host, run, target } => {
            let mut plan = target.add_to(run.plan()?)?;
            host.iter().try_for_each(|name| plan.hosts.choose(name))?;
            (plan, run)
        }
        Verb::Client { run, transports, target } => (transports.add_to(target.add_to(run.plan()?)?)?, run),
        Verb::Bench { bench, run, target } => (bench.add_to(target.add_to(run.plan()?)?), run),
        Verb::Fuzz { search, side, mut run, target } => {
            run.seed.get_or_insert_with(|| fastrand::u32(..).into());
            (search.add_to(side.add_to(target.add_to(run.plan()?)?, false)?), run)
        }
        Verb::Replay { cases, side, run, target } => {
            let roles: Vec<_> = Case::load_all(&cases)?.into_iter().map(|(_, case)| case.subject).collect();
            let plan = Plan { job: Job::Replay(cases), ..target.add_to(run.plan()?)? };
            (side.add_to(plan, !roles.is_empty() && !roles.contains(&Role::Server))?, run)
        }
        Verb::Watch { watch, run, target } => {
            let job = Job::Watch { listen: watch.listen, transcript: watch.transcript };
            (Plan { job, ..target.add_to(run.plan()?)? }, run)
        }
        Verb::Init { init, target } => return init.run(target).await,
        Verb::List(format) => return catalogue::list(&format),
        Verb::Explain { id } => return explain::explain(&id),
        Verb::Report(args) => return args.run(),
        Verb::Profile { programs } => return saved::print_profiles(&programs),
        Verb::Completions { shell } => return completions(shell),
        Verb::Reference { port } => return serve_reference(port).await,
    };
    // Under `watch`, stdout may be the host's, and the terminal is the server's.
    let is_watching = matches!(plan.job, Job::Watch { .. });
    if is_watching && run.output.prints_json() && !matches!(plan.target, Target::Url(_)) {
        return Err("`--json -` needs stdout, which is the host's".into());
    }
    let (suite, line) = (plan.suite(), ProgressLine::start(!is_watching));
    let mut report = plan.carry_out(&suite, line.events(), Box::pin(interruption(!is_watching)?)).await?;
    drop(line);
    // The files come first, since showing can block on a full pipe.
    let saved = plan.save(&suite, &mut report);
    let status = run.output.show(&report, is_watching)?;
    saved.map(|()| status)
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    output::print(&String::from_utf8(script)?);
    Ok(ExitCode::SUCCESS)
}

async fn serve_reference(port: Option<u16>) -> Result<ExitCode, Error> {
    let server = reference::Server::new(reference::Config::with_extensions());
    if let Some(port) = port {
        let listener = tokio::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, port)).await?;
        Rc::new(reference::http::HttpServer::new(server, ())).listen(listener).await?;
    } else {
        reference::serve_stdio(server, (), tokio::io::stdin(), tokio::io::stdout()).await?;
    }
    Ok(ExitCode::SUCCESS)
}
