//! Fuzzing a reference server on a paused clock.

use std::future::pending;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use checks::suite;
use engine::runner::{Options, RevisionChoice, Subject};
use engine::transport::ServerSubject;
use mcp_caliper_fuzzer::{Bounds, Case, Fuzz};
use protocol::report::{Check, Report, Status};
use protocol::{Revision, Transport};
use reference::http::{self, HttpServer};
use reference::intercept::*;
use reference::{self, Config, Server};

pub const HANDSHAKE: Revision = Revision::V2025_11_25;

/// On a paused clock, time-outs cost nothing and the load of the machine does not matter.
pub fn run<T>(paused: bool, work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(paused).build();
    tokio::task::LocalSet::new().block_on(&runtime.unwrap(), work)
}

pub fn subject<I: Interceptor>(
    transport: Transport,
    fault: impl Fn() -> I + 'static,
) -> Rc<dyn ServerSubject> {
    match transport {
        Transport::Stdio => Rc::new(reference::stdio_subject(Config::default(), fault)),
        http => Rc::new(http::subject(http, Options::default().timeout, move || {
            HttpServer::new(Server::default(), fault())
        })),
    }
}

pub fn options(revision: Revision) -> Options {
    Options { revisions: RevisionChoice::These(vec![revision]), seed: 1, ..Options::default() }
}

pub fn plan(messages: u64, findings: Option<&Path>) -> Fuzz {
    let hour = Duration::from_secs(3600);
    let bounds = Bounds { time: hour, messages, shrink_time: hour, findings: 1 };
    Fuzz { bounds, seeds: Vec::new(), inputs: None, findings: findings.map(Into::into) }
}

pub fn fuzz(subject: Rc<dyn ServerSubject>, options: Options, plan: &Fuzz) -> Report {
    let report = run(
        true,
        mcp_caliper_fuzzer::fuzz(
            Subject::Server(subject),
            suite().context(options),
            plan,
            Box::pin(pending()),
        ),
    );
    assert_eq!(report.error, None);
    report
}

pub fn replay(subject: Rc<dyn ServerSubject>, path: &Path) -> Report {
    replay_with(Options::default(), subject, path)
}

pub fn replay_with(options: Options, subject: Rc<dyn ServerSubject>, path: &Path) -> Report {
    let cases = Case::load_all(path).unwrap();
    run(
        true,
        mcp_caliper_fuzzer::replay(
            Subject::Server(subject),
            suite().context(options),
            &cases,
            Box::pin(pending()),
        ),
    )
}

pub fn findings(report: &Report) -> Vec<&Check> {
    report.checks().filter(|check| matches!(check.status, Status::Fail | Status::Warn)).collect()
}

pub fn messages(report: &Report) -> Vec<String> {
    findings(report).iter().map(|check| format!("{}: {}", check.id, check.message)).collect()
}

/// Fuzzes a faulty server, and sees that the case shows the fault on it and on no other.
pub fn found<I: Interceptor>(transport: Transport, fault: impl Fn() -> I + Clone + 'static) -> (Check, Case) {
    let folder = tempfile::tempdir().unwrap();
    let report =
        fuzz(subject(transport, fault.clone()), options(HANDSHAKE), &plan(20_000, Some(folder.path())));
    let [check] = findings(&report)[..] else { panic!("{:#?}", messages(&report)) };
    let path = check.reproducer.as_ref().unwrap();
    let replayed = replay(subject(transport, fault), path);
    assert!(findings(&replayed).iter().any(|again| again.id == check.id), "{:?}", messages(&replayed));
    let mended = replay(subject(transport, || ()), path);
    assert!(findings(&mended).is_empty(), "{:#?}\n{}", findings(&mended), Case::load(path).unwrap());
    (check.clone(), Case::load(path).unwrap())
}
