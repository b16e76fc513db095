//! Faults of the reference server that no scenario triggers, as each needs a rare value or a sequence.

use std::collections::HashSet;
use std::future::pending;
use std::time::Duration;

use checks::suite;
use engine::runner::{Options, Subject, check};
use protocol::{Method, Transport};
use reference::intercept::*;
use serde_json::Value;

use crate::support::{HANDSHAKE, findings, messages, options, plan, run, subject};

pub struct RareFault {
    name: &'static str,
    /// The id of the finding that it should lead to.
    pub breaks: &'static str,
    pub make: fn() -> Box<dyn Interceptor>,
}

macro_rules! faults {
    ($($name:ident breaks $id:literal: $interceptor:expr;)+) => {
        const FAULTS: &[RareFault] =
            &[$(RareFault { name: stringify!($name), breaks: $id, make: || Box::new($interceptor) }),+];
        $(
            #[test]
            #[ignore = "a nightly trial, of up to 20 s for each of ten seeds: run it with --release"]
            fn $name() {
                crate::rare::nightly_trial(stringify!($name));
            }
        )+
    };
}

pub fn named(name: &str) -> &'static RareFault {
    FAULTS.iter().find(|fault| fault.name == name).unwrap()
}

fn text<'a>(message: &'a Value, pointer: &str) -> &'a str {
    message.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn is(message: &Value, method: Method) -> bool {
    message["method"] == method.as_str()
}

/// Holds for a message that directly follows one with which it satisfies `pair`.
fn after(pair: fn(&Value, &Value) -> bool) -> impl FnMut(&Value) -> bool {
    let mut previous = Value::Null;
    move |message| pair(&std::mem::replace(&mut previous, message.clone()), message)
}

faults! {
    direction_override_in_an_argument breaks "robustness.stays-up":
        exit_on(|message| text(message, "/params/arguments/text").contains('\u{202e}'));
    long_cursor_outside_ascii breaks "robustness.stays-up": exit_on(|message| {
        let cursor = text(message, "/params/cursor");
        cursor.len() > 100 && !cursor.is_ascii()
    });
    negative_progress_token_of_16_bits breaks "robustness.stays-up":
        exit_on(|message| message["params"]["_meta"]["progressToken"].as_i64().is_some_and(|token| (-70_000..-30_000).contains(&token)));
    negative_total_of_progress breaks "robustness.stays-up":
        stall_on(|message| is(message, Method::Progress) && message["params"]["total"].as_f64().is_some_and(f64::is_sign_negative));
    escape_sequence_in_a_completion breaks "jsonrpc.request-answered":
        on_request(Method::Complete, |request, _| Flow::drop_if(text(request, "/params/argument/value").contains('\u{1b}')));
    percent_in_a_prompt_argument breaks "prompts.shape": on_response(Method::GetPrompt, |response, wire| {
        let has_a_format = wire.params()["arguments"].to_string().contains("%s");
        response.get_mut("result").filter(|_| has_a_format).into_iter().for_each(|result| remove(result, "messages"));
    });
    zero_width_space_in_an_id breaks "jsonrpc.response-id-echo": on_outgoing(|message, _| {
        if let Some(Value::String(id)) = message.get_mut("id") {
            id.retain(|character| character != '\u{200b}');
        }
    });
    cancelled_twice_with_an_empty_reason breaks "robustness.stays-up":
        exit_on(after(|first, second| is(first, Method::Cancelled) && first == second && first["params"]["reason"] == ""));
    read_right_after_unsubscribing breaks "robustness.stays-up": stall_on(after(|first, second| {
        is(first, Method::Unsubscribe) && is(second, Method::ReadResource) && first["params"]["uri"] == second["params"]["uri"]
    }));
    cancelled_before_it_is_asked breaks "jsonrpc.response-solicited": {
        let mut cancelled = HashSet::new();
        on_incoming(move |message, wire| match message.get("id") {
            Some(id) if is(message, Method::GetPrompt) && cancelled.contains(id) => _ = wire.reply_error(-32800, "Cancelled"),
            _ => cancelled.extend(message.pointer("/params/requestId").cloned()),
        })
    };
    leak_on_each_failed_read breaks "robustness.stays-up": {
        let mut failures = 0;
        on_error(Method::ReadResource, move |_, wire| {
            failures += 1;
            (failures == 40).then(|| wire.exit())
        })
    };
    null_in_answer_to_its_own_request breaks "robustness.stays-up":
        exit_on(|message| message.get("result") == Some(&Value::Null) && message["id"].as_u64().is_none_or(|id| id < 7_000_000) && !message["id"].is_null());
    timer_after_an_emergency_level breaks "robustness.stays-up": {
        let mut follows = after(|first, second| first["params"]["level"] == "emergency" && is(second, Method::ListPrompts));
        on_incoming(move |message, wire| {
            if follows(message) {
                wire.after(Duration::from_millis(300), |wire| _ = wire.exit());
            }
        })
    };
    arguments_lost_across_reads breaks "robustness.same-however-written": {
        let was_split = std::rc::Rc::new(std::cell::Cell::new(false));
        let split = was_split.clone();
        on_chunk(move |chunk, _| split.set(split.get() || chunk.len() < 4096 && !chunk.ends_with(b"\n"))).and(on_incoming(move |message, _| {
            if let (true, Some(Value::String(text))) = (was_split.take(), message.pointer_mut("/params/arguments/text")) {
                text.retain(|character| character != '日');
            }
        }))
    };
}

/// The fault escapes the suite, and 20 s of search find it on nine seeds of ten.
fn nightly_trial(name: &str) {
    let fault = named(name);
    let faulty = || subject(Transport::Stdio, fault.make);
    let opened = reference::open_up(options(HANDSHAKE));
    let scripted =
        run(true, check(Subject::Server(faulty()), &suite(), suite().context(opened), Box::pin(pending())));
    assert_eq!(messages(&scripted), [""; 0], "the fault is not rare");

    let mut plan = plan(u64::MAX, None);
    (plan.bounds.time, plan.bounds.shrink_time) = (Duration::from_secs(20), Duration::from_secs(10));
    let is_found = |seed: &u64| {
        let options = Options { seed: *seed, ..options(HANDSHAKE) };
        let report = run(
            false,
            mcp_caliper_fuzzer::fuzz(
                Subject::Server(faulty()),
                suite().context(options),
                &plan,
                Box::pin(pending()),
            ),
        );
        println!("{name}, seed {seed}: {:?} {:?}", messages(&report), report.notes);
        findings(&report).iter().any(|check| check.id == fault.breaks)
    };
    let found = (1..=10).filter(is_found).count();
    assert!(found >= 9, "found on only {found} seeds");
}
