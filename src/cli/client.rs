//! The command that runs the suite against a client.

use std::process::ExitCode;
use std::rc::Rc;

use clap::{Args, ValueEnum};
use engine::runner::check_client;
use engine::subject::interruption;
use protocol::Transport;

use crate::Failure;
use crate::args::RunArgs;
use crate::progress::ProgressLine;
use crate::target::TargetArgs;

#[derive(Args, Clone)]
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
    pub fn is_given(&self) -> bool {
        !self.transport.is_empty()
    }

    pub fn chosen(&self) -> Vec<Transport> {
        let all =
            [(Named::Stdio, Transport::Stdio), (Named::Http, Transport::Http), (Named::Sse, Transport::Sse)];
        let chosen =
            if self.transport.is_empty() { &[Named::Stdio, Named::Http] } else { &self.transport[..] };
        all.into_iter().filter(|(named, _)| chosen.contains(named)).map(|(_, transport)| transport).collect()
    }
}

pub async fn check(
    args: &RunArgs,
    transports: &TransportArgs,
    target: &TargetArgs,
) -> Result<ExitCode, Failure> {
    let mut options = args.options("client")?;
    let driver = Rc::new(target.driver(&mut options)?);
    let (suite, line) = (Rc::new(checks::suite()), ProgressLine::start());
    let show = |progress: engine::runner::Progress| line.show(progress);
    let report = check_client(driver, &transports.chosen(), suite, options, &show, interruption()?).await;
    drop(line);
    args.output.deliver(report)
}
