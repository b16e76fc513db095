//! Behaviour that looks like a fault and is none, each beside its nearest real fault.

use std::rc::Rc;
use std::time::Duration;

use engine::runner::Options;
use engine::transport::ServerSubject;
use futures_util::stream;
use mcp_caliper_fuzzer::Case;
use protocol::http::{StatusCode, header};
use protocol::report::Status;
use protocol::{Method, Revision, Transport};
use reference::Server;
use reference::http::layer::{self, instead};
use reference::http::{self, HttpServer, Response};
use reference::intercept::*;
use serde_json::json;
use tokio::time::Instant;

use crate::support::{HANDSHAKE, replay, subject};

const UNANSWERED: [&str; 1] = ["jsonrpc.request-answered"];
const NONE: [&str; 0] = [];

/// The checks that fail on a case of these steps, each given as the members of an inline table.
fn failures(subject: Rc<dyn ServerSubject>, steps: &[&str]) -> Vec<String> {
    checks_with(Status::Fail, subject, steps)
}

fn checks_with(status: Status, subject: Rc<dyn ServerSubject>, steps: &[&str]) -> Vec<String> {
    checks_in(HANDSHAKE, status, subject, steps)
}

fn checks_in(
    revision: Revision,
    status: Status,
    subject: Rc<dyn ServerSubject>,
    steps: &[&str],
) -> Vec<String> {
    let text = format!("format = 1\nrevision = '{revision}'\nstep = [{{{}}}]", steps.join("}, {"));
    let folder = tempfile::tempdir().unwrap();
    let report = replay(subject, &Case::parse(&text).unwrap().save(folder.path(), "a").unwrap());
    assert_eq!(report.error, None);
    report.checks().filter(|check| check.status == status).map(|check| check.id.clone()).collect()
}

fn send(members: &str) -> String {
    format!("do = 'send', text = {}", json!(format!(r#"{{"jsonrpc":"2.0",{members}}}"#)))
}

fn when_dropped(params: &str) -> Vec<String> {
    let drops = || on_request(Method::ListPrompts, |request, _| Flow::drop_if(request["id"] == 1));
    let request = send(&format!(r#""id":1,"method":"prompts/list","params":{params}"#));
    failures(subject(Transport::Stdio, drops), &[&request])
}

#[test]
fn a_request_whose_progress_token_is_not_portable_may_be_dropped() {
    assert_eq!(when_dropped(r#"{"_meta":{"progressToken":9007199254740991}}"#), UNANSWERED);
    assert_eq!(when_dropped(r#"{"_meta":{"progressToken":9007199254740992}}"#), NONE);
    assert_eq!(when_dropped(r#"{"_meta":{"progressToken":-1e308}}"#), NONE);
}

#[test]
fn a_request_with_a_bare_cr_may_be_dropped() {
    assert_eq!(when_dropped("{\t}"), UNANSWERED);
    assert_eq!(when_dropped("{\r}"), NONE);
}

#[test]
fn a_request_that_follows_its_cancellation_may_be_dropped_but_not_answered_twice() {
    let cancel = send(r#""method":"notifications/cancelled","params":{"requestId":1}"#);
    let steps = [cancel.as_str(), &send(r#""id":1,"method":"prompts/list""#), "do = 'wait'"];
    let drops = || on_request(Method::ListPrompts, |request, _| Flow::drop_if(request["id"] == 1));
    assert_eq!(failures(subject(Transport::Stdio, drops), &steps), NONE);
    let refuses_too = || {
        on_request(Method::ListPrompts, |request, wire| {
            if request["id"] == 1 {
                wire.reply_error(-32800, "Cancelled");
            }
        })
    };
    assert_eq!(failures(subject(Transport::Stdio, refuses_too), &steps), ["jsonrpc.response-solicited"]);
}

#[test]
fn a_breach_counts_only_if_it_shows_without_what_spoils_our_record() {
    let call = |id: u8, tool: &str| {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/logLevel": "debug",
        });
        send(&format!(r#""id":{id},"method":"tools/call","params":{{"name":"{tool}","_meta":{meta}}}"#))
    };
    let logs_late = |is_faulty: bool, steps: &[&str]| {
        let fault = move || {
            on_sent(Method::Log, move |_, _| is_faulty.then_some(Flow::Delay(Duration::from_millis(5))))
        };
        checks_in(Revision::V2026_07_28, Status::Warn, subject(Transport::Stdio, fault), steps)
    };
    let (logs, wait, pause) = (call(2, "log"), "do = 'wait'", "do = 'pause', ms = 2000");
    let steps = [&call(1, "log"), wait, pause, &logs, &logs, wait, pause];
    assert_eq!(logs_late(false, &steps), NONE);
    assert_eq!(logs_late(true, &steps), ["logging.request-stream-only"]);
}

#[test]
fn a_refusal_that_passes_or_is_about_load_is_no_outage() {
    let refusing = |why: &'static str, lasts: Duration| {
        let server = move || {
            let mut until = None;
            on_incoming(move |request, wire| {
                if request["id"] == 1 {
                    until = Some(Instant::now() + lasts);
                }
                until.is_some_and(|until| Instant::now() < until).then(|| wire.reply_error(-32000, why))
            })
        };
        failures(subject(Transport::Stdio, server), &[&send(r#""id":1,"method":"prompts/list""#)])
    };
    let (second, hour) = (Duration::from_secs(1), Duration::from_secs(3600));
    assert_eq!(refusing("No", hour), ["robustness.stays-up"]);
    assert_eq!(refusing("No", second), NONE);
    assert_eq!(refusing("Rate limit exceeded", hour), NONE);
}

#[test]
fn an_answer_that_changes_by_itself_is_not_blamed_on_the_writes() {
    let compare = r#"do = 'compare', cuts = [40], text = '{"id":1,"jsonrpc":"2.0","method":"prompts/list"}'"#;
    for period in 2..=5 {
        let varies = move || {
            let mut answers = 0;
            on_result(Method::ListPrompts, move |result| {
                answers += 1;
                result["_meta"] = json!({"invalid.caliper/heads": answers % period == 0 && answers % 7 > 2});
            })
        };
        assert_eq!(failures(subject(Transport::Stdio, varies), &[compare; 20]), NONE);
    }
    let call = r#"{"id":1,"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo","arguments":{"text":"日本"}}}"#;
    let compare = format!("do = 'compare', cuts = [40], text = '{call}'");
    let loses = crate::rare::named("arguments_lost_across_reads").make;
    assert_eq!(failures(subject(Transport::Stdio, loses), &[&compare]), ["robustness.same-however-written"]);
}

#[test]
fn an_invalid_uri_may_come_back_normalised() {
    let reading = |uri: &str| {
        let normalises = || {
            on_request(Method::ReadResource, |request, wire| {
                let result = json!({"contents": [{"uri": "notes://a/%%7D", "text": ""}]});
                wire.send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
                Flow::Drop
            })
        };
        let request = send(&format!(r#""id":1,"method":"resources/read","params":{{"uri":"{uri}"}}"#));
        let found = |status| checks_with(status, subject(Transport::Stdio, normalises), &[&request]);
        [Status::Fail, Status::Warn].map(found).concat()
    };
    assert_eq!(reading("notes://a/%25%7D"), ["resources.uri-syntax"]);
    assert_eq!(reading("notes://a/%}"), NONE);
}

#[test]
fn an_error_may_quote_the_lines_that_it_was_sent() {
    let asking_for = |name: &str| {
        let rambles =
            || on_error(Method::ReadResource, |error, _| error["message"] = "a\n".repeat(50).into());
        let request =
            send(&format!(r#""id":1,"method":"resources/read","params":{{"uri":{}}}"#, json!(name)));
        checks_with(Status::Warn, subject(Transport::Stdio, rambles), &[&request])
    };
    assert_eq!(asking_for("a"), ["jsonrpc.error-message-concise"]);
    assert_eq!(asking_for(&"a\n".repeat(50)), NONE);
}

#[test]
fn a_server_without_tasks_may_stream_its_refusal_of_a_poll() {
    let declaring = |has_tasks: bool| {
        let server = move || {
            let declares = on_capabilities(move |capabilities| {
                *capabilities = if has_tasks { json!({"tasks": {}}) } else { json!({}) };
            });
            HttpServer::new(Server::default(), declares).layer(layer::before(|request| {
                if request.is(Method::GetTask) {
                    request.message["method"] = "disguised".into();
                }
            }))
        };
        let subject = http::subject(Transport::Http, Options::default().timeout, server);
        let poll = send(r#""id":1,"method":"tasks/get","params":{"taskId":"a"}"#);
        checks_with(Status::Warn, Rc::new(subject), &[&poll])
    };
    assert_eq!(declaring(true), ["tasks.get-avoids-sse"]);
    assert_eq!(declaring(false), NONE);
}

#[test]
fn a_client_that_says_its_roots_changed_may_be_asked_for_them() {
    let after = |method: Method| {
        let asks = move || {
            on_request(method, |_, wire| {
                wire.send(json!({"jsonrpc": "2.0", "id": "r", "method": "roots/list"}))
            })
        };
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
        let steps = [
            "do = 'reconnect', handshake = false",
            &send(&format!(r#""id":1,"method":"initialize","params":{params}"#)),
            "do = 'wait'",
            &send(r#""method":"notifications/initialized""#),
            "do = 'wait'",
            &send(r#""method":"notifications/roots/list_changed""#),
        ];
        failures(subject(Transport::Stdio, asks), &steps)
    };
    assert_eq!(after(Method::Initialized), ["capability.negotiated-only"]);
    assert_eq!(after(Method::RootsChanged), NONE);
}

#[test]
fn a_session_that_ends_owes_no_response() {
    let with_an_empty_stream = |ends_session: bool| {
        let server = move || {
            let mut ended = None;
            HttpServer::new(Server::default(), ()).layer(instead(move |request| {
                let session = request.header(header::SESSION_ID).map(String::from);
                if request.message["id"] == 1 {
                    ended = session.filter(|_| ends_session);
                    return Some(Response::stream(stream::empty()));
                }
                (ended.is_some() && ended == session).then(|| Response::empty(StatusCode::NOT_FOUND))
            }))
        };
        let subject = http::subject(Transport::Http, Options::default().timeout, server);
        failures(Rc::new(subject), &[&send(r#""id":1,"method":"prompts/list""#)])
    };
    assert_eq!(with_an_empty_stream(false), UNANSWERED);
    assert_eq!(with_an_empty_stream(true), NONE);
}
