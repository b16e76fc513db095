//! `watch`: judging both sides of a real host's traffic.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use clap::Args;
use engine::proxy::transcript::Recorder;
use engine::proxy::{Passing, Upstream, Witness, relay_http, relay_stdio};
use engine::subject::http::HttpTarget;
use engine::subject::{Command, interruption};
use protocol::secrets::Secrets;
use tokio::net::TcpListener;

use crate::Failure;
use crate::args::RunArgs;
use crate::output::print_aside;
use crate::target::TargetArgs;

#[derive(Args, Clone)]
pub struct WatchArgs {
    /// With --url, where the host is to connect: a port, or an address and port [default: a free port of 127.0.0.1]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Add every message to this file, which `replay` accepts. It may hold private data
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':');
    let on_loopback = || port.parse().map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    text.parse().or_else(|_| on_loopback()).map_err(|_| "write it like 8080 or 127.0.0.1:8080")
}

pub async fn watch(watch: &WatchArgs, args: &RunArgs, target: &TargetArgs) -> Result<ExitCode, Failure> {
    let interrupt = interruption()?;
    let mut options = args.options("watch")?;
    let target = target.resolved(&mut options)?;
    let server = match target.http_target(&mut options)? {
        Some(http) => Server::Http(http.into()),
        None if watch.listen.is_some() => {
            return Err("--listen is for a server that is named with --url".into());
        }
        None if args.output.prints_json() => {
            return Err("`--json -` needs stdout, which is the host's".into());
        }
        None => Server::Stdio(target.command(&mut options)?),
    };
    let recorder = Rc::new(watch.recorder(&options.secrets)?);
    let onlooker = {
        let recorder = recorder.clone();
        move |passing: Passing| recorder.iter().for_each(|recorder| recorder.record(&passing))
    };
    let witness = Witness::new(Rc::new(checks::suite()), options, onlooker);
    let ended = match server {
        Server::Stdio(command) => relay_stdio(&witness, &command, interrupt).await.map_err(Failure::from),
        Server::Http(http) => {
            let ended = tokio::select! {
                ended = watch.relay(&witness, &http) => ended,
                () = interrupt => Ok(()),
            };
            http.stop().await;
            ended
        }
    };
    let unrecorded = recorder
        .iter()
        .find_map(Recorder::fault)
        .map(|cause| format!("the transcript is incomplete: {cause}"));
    args.output
        .deliver_with(print_aside, witness.report(ended.err().map(|cause| cause.to_string()).or(unrecorded)))
}

enum Server {
    Stdio(Command),
    Http(Box<HttpTarget>),
}

impl WatchArgs {
    fn recorder(&self, secrets: &Secrets) -> Result<Option<Recorder>, Failure> {
        let Some(path) = &self.transcript else { return Ok(None) };
        let (name, opened) = (path.display(), Recorder::open(path, secrets.clone()));
        let recorder = opened.map_err(|cause| format!("cannot write {name}: {cause}"))?;
        print_aside(&format!(
            "warning: {name} will hold all that host and server say, which may be private\n"
        ));
        Ok(Some(recorder))
    }

    /// Returns only with what went wrong.
    async fn relay(&self, witness: &Rc<Witness>, target: &HttpTarget) -> Result<(), Failure> {
        let address = self.listen.unwrap_or(([127, 0, 0, 1], 0).into());
        let listener = TcpListener::bind(address)
            .await
            .map_err(|cause| format!("cannot listen on {address}: {cause}"))?;
        let (url, web, process) = target.start().await?;
        let connector = web(&url)?;
        process.iter().for_each(|process| process.pass_on_stderr());
        let mut address = format!("http://{}{}", listener.local_addr()?, url.path());
        target.access.secrets.redact_sentence(&mut address);
        print_aside(&format!("point the host at {address}\n"));
        let upstream = Upstream { url, connector, credentials: target.credentials.clone() };
        let exit = async {
            match &process {
                Some(process) => process.exited().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            Err(cause) = relay_http(witness, listener, &upstream) => Err(format!("cannot accept a connection: {cause}").into()),
            Some(exit) = exit => Err(format!("the server {exit}").into()),
        }
    }
}
