//! Running the suite in-process, on a paused clock, so that time-outs cost nothing.

use std::rc::Rc;

use engine::process::Command;
use engine::runner::{self, Options, RevisionChoice, Selection, Subject, block_on};
use engine::transport::ServerSubject;
use libtest_mimic::Failed;
use protocol::report::Report;
use protocol::{Revision, Transport};
use reference::client::{self, ClientInterceptor};
use reference::http::{self, HttpServer};
use reference::{self, Config, Server};

use crate::mutant::Mutant;
use crate::protection::Protection;

pub fn correct(config: Config, revision: Revision) -> Result<Report, Failed> {
    check(Rc::new(reference::stdio_subject(config, || ())), options_for(revision))
}

pub fn correct_over(
    transport: Transport,
    config: Config,
    options: http::Options,
    revision: Revision,
) -> Result<Report, Failed> {
    let start = move || HttpServer::new(Server::new(config), ()).options(options);
    check(over_http(transport, start), options_for(revision))
}

fn over_http(transport: Transport, start: impl Fn() -> HttpServer + 'static) -> Rc<dyn ServerSubject> {
    Rc::new(http::subject(transport, Options::default().timeout, start))
}

pub fn mutant(mutant: &Mutant, selection: Selection) -> Result<Report, Failed> {
    if let Some(intercept) = mutant.intercept.clone() {
        let settings = mutant.settings.unwrap_or_default().parse()?;
        let options = Options { selection, settings, ..Options::default() };
        return check_client(move || intercept(), mutant.transport, mutant.revision, options);
    }
    if let Some(protection) = &mutant.protection {
        let report = protected(protection, mutant.revision, selection)?;
        // A fault may lock us out, as long as the report names it.
        let is_named =
            report.checks().any(|check| check.id == mutant.target.id && crate::verdicts::is_red(check));
        return if is_named { Ok(report) } else { error_free(report) };
    }
    let (subject, options) = (server_of(mutant), Options { selection, ..options_of(mutant)? });
    if mutant.script.is_none() {
        return check(subject, options);
    }
    Ok(block_on(checking(Subject::Server(subject), options))?)
}

/// For a mutant of the server that is not behind OAuth.
pub fn server_of(mutant: &Mutant) -> Rc<dyn ServerSubject> {
    let (config, interceptor, change) = (mutant.config, mutant.interceptor.clone(), mutant.http.clone());
    match (mutant.script, mutant.transport) {
        (Some(script), _) => Rc::new(Command {
            program: "sh".into(),
            args: vec!["-c".into(), script.into()],
            ..Command::default()
        }),
        (None, Transport::Stdio) => Rc::new(reference::stdio_subject(config, move || interceptor())),
        (None, http) => over_http(http, move || change(HttpServer::new(Server::new(config), interceptor()))),
    }
}

pub fn options_of(mutant: &Mutant) -> Result<Options, Failed> {
    let mut options = options_for(mutant.revision);
    options.calls.allow = mutant.calls.iter().map(ToString::to_string).collect();
    if let Some(toml) = mutant.settings {
        options.settings = toml.parse()?;
    }
    Ok(options)
}

pub fn options_for(revision: Revision) -> Options {
    reference::open_up(Options { revisions: RevisionChoice::These(vec![revision]), ..Options::default() })
}

pub fn check(subject: Rc<dyn ServerSubject>, options: Options) -> Result<Report, Failed> {
    error_free(check_with(subject, options)?)
}

pub fn check_with(subject: Rc<dyn ServerSubject>, options: Options) -> Result<Report, Failed> {
    on_a_paused_clock(checking(Subject::Server(subject), options))
}

pub async fn checking(subject: Subject, options: Options) -> Report {
    let suite = checks::suite();
    runner::check(subject, &suite, suite.context(options), Box::pin(std::future::pending())).await
}

pub fn on_a_paused_clock(run: impl Future<Output = Report>) -> Result<Report, Failed> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build()?;
    Ok(tokio::task::LocalSet::new().block_on(&runtime, run))
}

pub fn error_free(report: Report) -> Result<Report, Failed> {
    report.error.clone().map_or(Ok(report), |error| Err(error.into()))
}

pub fn check_client(
    intercept: impl Fn() -> ClientInterceptor + 'static,
    transport: Transport,
    revision: Revision,
    options: Options,
) -> Result<Report, Failed> {
    let mut options = Options { revisions: RevisionChoice::These(vec![revision]), ..options };
    options.settings.auth.client_document =
        Some(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mutation/client-document.json").into());
    let subject = Subject::Client(Rc::new(client::driver(intercept)), vec![transport]);
    error_free(on_a_paused_clock(checking(subject, options))?)
}

pub fn protected(
    protection: &Protection,
    revision: Revision,
    selection: Selection,
) -> Result<Report, Failed> {
    let (subject, options) = protection.subject(revision, selection)?;
    check_with(subject, options)
}
