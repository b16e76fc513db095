//! The commands that run the suite against a server.

use std::process::ExitCode;
use std::rc::Rc;

use engine::runner::{Options, check_server};
use engine::subject::Subject;
use reference;

use crate::Failure;
use crate::args::RunArgs;
use crate::progress::{ProgressLine, interruption};
use crate::target::TargetArgs;

pub async fn demo(args: &RunArgs) -> Result<ExitCode, Failure> {
    let subject = reference::stdio_subject(reference::Config::default(), || ());
    run(Rc::new(subject), reference::open_up(args.options("demo")?), args).await
}

pub async fn server(args: &RunArgs, target: &TargetArgs) -> Result<ExitCode, Failure> {
    let mut options = args.options("server")?;
    run(target.subject(&mut options)?, options, args).await
}

pub async fn serve_reference(port: Option<u16>) -> Result<ExitCode, Failure> {
    let server = reference::Server::new(reference::Config::default());
    if let Some(port) = port {
        let listener = tokio::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, port)).await?;
        Rc::new(reference::http::HttpServer::new(server, ())).listen(listener).await?;
    } else {
        reference::serve_stdio(server, (), tokio::io::stdin(), tokio::io::stdout()).await?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn run(subject: Rc<dyn Subject>, options: Options, args: &RunArgs) -> Result<ExitCode, Failure> {
    let (suite, line) = (Rc::new(checks::suite()), ProgressLine::start());
    let report =
        check_server(subject, suite, options, &|progress| line.show(progress), interruption()?).await;
    drop(line);
    args.output.deliver(report)
}
