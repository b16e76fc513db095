//! These run on the real clock, and assert only what holds however slow the machine is.

use std::rc::Rc;

use engine::runner::{OWN_FAULT, Options, RevisionChoice, Subject, block_on, check};
use protocol::gate::Policy;
use protocol::report::{Check, Run};
use reference::intercept::{exit_on, on_request, on_result};
use reference::{Config, Flow, Interceptor, stdio_subject};

use super::*;
use crate::prelude::*;
use protocol::report::Status;

const OLD: Revision = Revision::V2025_11_25;

fn plan(loads: &[&str]) -> Bench {
    let choice = Choice { in_flight: 8, loads: loads.iter().map(ToString::to_string).collect() };
    Bench { time: Duration::from_millis(60), choice, ..Bench::default() }
}

fn measured<I: Interceptor>(revision: Revision, plan: Bench, fault: impl Fn() -> I + 'static) -> Run {
    measured_with(Options::default(), revision, plan, fault)
}

fn measured_with<I: Interceptor>(
    options: Options,
    revision: Revision,
    plan: Bench,
    fault: impl Fn() -> I + 'static,
) -> Run {
    let options = Options { revisions: RevisionChoice::These(vec![revision]), ..options };
    let subject = Rc::new(stdio_subject(Config::default(), fault));
    let mut suite = crate::suite();
    suite.server_scenarios.clear();
    register(&mut suite, plan);
    let run =
        check(Subject::Server(subject), &suite, suite.context(options), Box::pin(std::future::pending()));
    let mut report = block_on(run).unwrap();
    assert_eq!(report.error, None);
    tidy(&mut report);
    report.runs.remove(0)
}

fn verdict(run: &Run, requirement: Req) -> &Check {
    run.checks.iter().find(|check| check.id == requirement.id).unwrap()
}

fn load_names(run: &Run) -> Vec<&str> {
    let mut names: Vec<_> = run.loads.iter().map(|load| &*load.name).collect();
    names.dedup();
    names
}

#[test]
fn a_correct_server_serves_every_load_within_generous_limits() {
    for (revision, first) in [(OLD, "ping"), (Revision::V2026_07_28, "server/discover")] {
        let plan = Bench { min_rate: Some(0.1), max_p99: Some(Duration::from_secs(60)), ..plan(&[]) };
        let run = measured(revision, plan, || ());
        assert_eq!(
            load_names(&run),
            [first, "tools/list", "tools/call", "1 kB frame", "32 kB frame", "1 MB frame"]
        );
        assert_eq!([run.loads[0].in_flight, run.loads[1].in_flight], [8, 1]);
        for load in &run.loads {
            assert!(load.per_second > 0.0 && load.p50_ms <= load.p99_ms && load.discounted == 0, "{load:?}");
        }
        assert_eq!(run.checks.iter().find(|check| check.status != Status::Pass), None);
        assert!(!run.notes.iter().any(|note| note.starts_with(OWN_FAULT)), "{:?}", run.notes);
    }
}

#[test]
fn a_slow_server_fails_both_limits() {
    let plan = Bench { min_rate: Some(1000.0), max_p99: Some(Duration::from_millis(10)), ..plan(&["ping"]) };
    let run = measured(OLD, plan, || on_result(Method::Ping, |_| Flow::Delay(Duration::from_millis(20))));
    assert!(run.loads[0].p50_ms >= 20.0 && run.loads[0].per_second <= 8.0 / 0.02, "{:?}", run.loads);
    assert_eq!(verdict(&run, MIN_RATE).status, Status::Fail);
    assert_eq!(verdict(&run, MAX_P99).status, Status::Fail);
}

#[test]
fn a_fast_wrong_answer_does_not_count() {
    let plan = Bench { min_rate: Some(1.0), max_p99: Some(Duration::from_secs(60)), ..plan(&["ping"]) };
    let wrong =
        measured(OLD, plan.clone(), || on_result(Method::Ping, |result| result["pong"] = true.into()));
    let refused =
        measured(OLD, plan, || on_request(Method::Ping, |_, wire| wire.reply_error(-32000, "Busy")));
    assert_eq!(verdict(&wrong, ping::EMPTY_RESULT).status, Status::Fail);
    assert_eq!(verdict(&refused, SERVED_UNDER_LOAD).status, Status::Warn);
    for run in [wrong, refused] {
        assert!(run.loads[0].per_second == 0.0 && run.loads[0].discounted >= 8, "{:?}", run.loads);
        assert_eq!(verdict(&run, MIN_RATE).status, Status::Fail);
        assert_eq!(verdict(&run, MAX_P99).status, Status::Fail);
    }
}

#[test]
fn a_crash_under_load_fails() {
    let run = measured(OLD, plan(&["ping"]), || exit_on(|message| message["id"] == 1012));
    assert_eq!(verdict(&run, jsonrpc::REQUEST_ANSWERED).status, Status::Fail);
}

#[test]
fn a_frame_that_is_too_large_for_the_server_is_only_noted() {
    let run = measured(OLD, plan(&["*frame"]), || exit_on(|message| message.to_string().len() > 10_000));
    assert_eq!(load_names(&run), ["1 kB frame"]);
    assert!(run.notes.iter().any(|note| note.starts_with("32 kB frame was not measured")), "{:?}", run.notes);
    assert_eq!(run.count(Status::Fail) + run.count(Status::Warn), 0);
}

#[test]
fn no_tool_is_called_without_leave() {
    let options = Options { calls: Policy { no_calls: true, ..Policy::default() }, ..Options::default() };
    let run = measured_with(options, OLD, plan(&["tools/*"]), || ());
    assert_eq!(load_names(&run), ["tools/list"]);
}
