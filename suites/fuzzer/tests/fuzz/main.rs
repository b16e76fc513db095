//! Fuzzing and replay, against the reference server in this process.

#![allow(clippy::unwrap_used)]

mod cases;
mod extensions;
mod lawful;
mod rare;
mod support;
mod tasks;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use engine::runner::Options;
use mcp_caliper_fuzzer::{Case, Fuzz};
use protocol::report::{Check, Status};
use protocol::{Method, Revision, Transport};
use reference::intercept::*;

use support::{HANDSHAKE, findings, found, fuzz, messages, options, plan, subject};

fn found_rare(name: &str) -> (Check, Case) {
    let fault = rare::named(name);
    let (check, case) = found(Transport::Stdio, fault.make);
    assert_eq!(check.id, fault.breaks, "{}", check.message);
    (check, case)
}

#[test]
fn a_correct_server_yields_nothing() {
    use Revision::*;
    let settings = [
        (Transport::Stdio, V2025_03_26),
        (Transport::Stdio, V2026_07_28),
        (Transport::Http, V2025_11_25),
        (Transport::Http, V2026_07_28),
        (Transport::Sse, V2024_11_05),
    ];
    for (transport, revision) in settings {
        let report =
            fuzz(subject(transport, || ()), reference::open_up(options(revision)), &plan(1200, None));
        assert_eq!(messages(&report), [""; 0], "{transport} {revision}");
        assert!(report.runs[0].count(Status::Pass) > 10 && report.runs[0].sent > 1000);
    }
}

#[test]
fn no_method_is_over_a_quarter_and_no_writing_tool_is_called() {
    let seen = Rc::new(RefCell::new(Vec::new()));
    let log = seen.clone();
    let spy = move || {
        let log = log.clone();
        on_incoming(move |message, _| {
            log.borrow_mut().push((message["method"].clone(), message["params"]["name"].clone()))
        })
    };
    // In one short search, the share of `tools/call` is anywhere from 20% to 29%.
    for seed in 0..8 {
        fuzz(
            subject(Transport::Stdio, spy.clone()),
            Options { seed, ..options(HANDSHAKE) },
            &plan(4000, None),
        );
    }
    let seen = seen.take();
    let count = |method: Method| seen.iter().filter(|(name, _)| name == method.as_str()).count();
    for method in Method::ALL {
        assert!(count(*method) * 4 <= seen.len(), "{method:?} is {} of {}", count(*method), seen.len());
    }
    let called = |tool: &str| seen.iter().any(|(method, name)| method == "tools/call" && name == tool);
    assert!(called("echo") && !called("increment") && !called("toggle_tool"));
}

#[test]
fn a_crash_is_shrunk_to_its_message_and_put_into_words() {
    let fatal = || on_frame(|frame, wire| std::str::from_utf8(frame).is_err().then(|| wire.exit()));
    for transport in [Transport::Stdio, Transport::Http] {
        let (check, case) = found(transport, fatal);
        assert!(
            check.message.starts_with(r"after a message with invalid UTF-8 (\xff), the server "),
            "{check:?}"
        );
        assert_eq!((check.status, case.messages()), (Status::Fail, 1));
    }
}

#[test]
fn a_shrunk_case_is_described_by_what_is_left_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let fatal = || exit_on(|message| message["params"]["uri"] == "seeded://only");
    let text = r#"{"id":1,"jsonrpc":"2.0","method":"resources/read","params":{"uri":"seeded://only","_meta":{"a":"@@"}}}"#;
    for oddity in ["fill = { letters = 70000 }", "fill = { raw = '-0' }", "headers = { Last-Event-ID = '0' }"]
    {
        let seed =
            format!("format = 1\nrevision = '{HANDSHAKE}'\n[[step]]\ndo = 'send'\ntext = '{text}'\n{oddity}");
        let plan = Fuzz { seeds: vec![Case::parse(&seed).unwrap()], ..plan(500, Some(folder.path())) };
        let found = messages(&fuzz(subject(Transport::Http, fatal), options(HANDSHAKE), &plan));
        assert!(found[0].starts_with("robustness.stays-up: after resources/read, the server "), "{found:?}");
    }
}

#[test]
fn a_hang_that_needs_two_messages_keeps_both() {
    let (check, case) = found_rare("read_right_after_unsubscribing");
    assert!(
        check.message.contains("resources/unsubscribe, then resources/read, the server stopped answering")
    );
    assert_eq!(case.messages(), 2);
}

#[test]
fn a_breach_of_a_rule_is_traced_to_its_request() {
    assert_eq!(found_rare("zero_width_space_in_an_id").1.messages(), 1);
}

#[test]
fn a_breach_that_rests_on_a_list_needs_no_shrinking() {
    let folder = tempfile::tempdir().unwrap();
    let mut plan = plan(20_000, Some(folder.path()));
    plan.bounds.shrink_time = Duration::ZERO;
    let unfit = || {
        on_result(Method::CallTool, |result| {
            if result["structuredContent"]["sum"].as_f64().is_some_and(|sum| sum < -1000.0) {
                result["structuredContent"]["sum"] = "low".into();
                result["content"][0]["text"] = result["structuredContent"].to_string().into();
            }
        })
    };
    let report = fuzz(subject(Transport::Stdio, unfit), options(HANDSHAKE), &plan);
    let [check] = findings(&report)[..] else { panic!("{:#?}", messages(&report)) };
    let case = Case::load(check.reproducer.as_ref().unwrap()).unwrap();
    assert_eq!(check.id, "tools.output-conforms");
    assert!(case.messages() <= 7, "{case}");
}

#[test]
fn a_dropped_request_is_found() {
    let dropped =
        || on_request(Method::Complete, |request, _| Flow::drop_if(request["params"]["context"].is_object()));
    let (check, case) = found(Transport::Stdio, dropped);
    assert_eq!((check.id.as_str(), case.messages()), ("jsonrpc.request-answered", 1));
}

#[test]
fn an_answer_that_depends_on_the_cuts_is_found() {
    found_rare("arguments_lost_across_reads");
}

#[test]
fn a_fault_that_shows_only_sometimes_is_kept_with_its_rate() {
    let starts = Rc::new(std::cell::Cell::new(0));
    let flaky = move || {
        starts.update(|starts| starts + 1);
        let is_fragile = starts.get() % 2 == 0;
        exit_on(move |message| is_fragile && message["method"] == "resources/templates/list")
    };
    let (check, case) = found(Transport::Stdio, flaky);
    let noted = case.finding.unwrap();
    assert!(0 < noted.reproduced && noted.reproduced < noted.tried);
    assert!(check.message.ends_with("fresh starts)"), "{}", check.message);
}

#[test]
fn a_known_crash_does_not_keep_the_search_from_the_next() {
    let two = || {
        exit_on(|message| {
            message["method"] == "caliper/no-such-method" || message["params"]["level"] == "alert"
        })
    };
    let mut plan = plan(3000, None);
    plan.bounds.findings = 50;
    let report = fuzz(subject(Transport::Stdio, two), options(HANDSHAKE), &plan);
    let keys: Vec<_> = findings(&report).iter().filter_map(|check| check.key.as_deref()).collect();
    assert!(keys.contains(&"unknown-method") && keys.contains(&"valid logging/setLevel"), "{keys:?}");
}
