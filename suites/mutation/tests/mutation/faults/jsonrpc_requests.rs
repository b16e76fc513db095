use std::collections::HashMap;

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    reading(faults);
    unknown_methods(faults);
    notifications(faults);

    echoes(faults);
    strays(faults);
    faults.server(jsonrpc::REQUEST_ID_UNIQUE_LEGACY, || {
        let ping = || injecting(json!({"jsonrpc": "2.0", "id": "again", "method": "ping"}));
        ping().and(ping())
    });
}

fn reading(faults: &mut Mutants) {
    let answered = jsonrpc::REQUEST_ANSWERED;
    faults
        .server(answered, || {
            // Its queue of requests that arrive together is short.
            on_chunk(|chunk, _| {
                let lines: Vec<_> = chunk.split_inclusive(|byte| *byte == b'\n').collect();
                if lines.len() > 16 && chunk.ends_with(b"\n") {
                    *chunk = lines[..16].concat();
                }
            })
        })
        .config(Config::offering(Features::NONE));
    let dropping =
        |is_dropped: fn(&[u8]) -> bool| move || on_frame(move |frame, _| Flow::drop_if(is_dropped(frame)));
    faults
        .server(answered, dropping(|frame| frame.starts_with(b"{") && frame.contains(&b'\t')))
        .named("blanks-between-tokens")
        .blames("other-spellings-of-json");
    faults.server(answered, dropping(|frame| frame.starts_with(b" "))).named("leading-blank").only_warns();
    faults
        .server(answered, || on_frame(|frame, wire| frame.ends_with(b"} ").then(|| wire.exit())))
        .named("trailing-blank")
        .blames("blanks-around-a-request")
        .only_warns();
    faults
        .server(jsonrpc::UNICODE_TEXT, || {
            on_chunk(|chunk, _| {
                if let Ok(text) = std::str::from_utf8(chunk) {
                    *chunk = text.replace('\u{2028}', "\n").into();
                }
            })
        })
        .causes(robustness::BOUNDARY_ARGUMENTS);
}

/// Sees each request for a method that no revision has, in place of the server's refusal.
pub fn on_unknown_method(mut hook: impl FnMut(&Wire) -> Flow + 'static) -> impl Interceptor {
    on_outgoing(move |m, wire| {
        (wire.request().method.is_none() && m["error"]["code"] == code::METHOD_NOT_FOUND).then(|| hook(wire))
    })
}

fn unknown_methods(faults: &mut Mutants) {
    let unknown = jsonrpc::UNKNOWN_METHOD_ERROR;
    faults.server(unknown, || on_unknown_method(|wire| wire.reply(json!({})))).named("result");
    faults.server(unknown, || on_unknown_method(|_| Flow::Drop)).named("silence");
    faults.server(unknown, || on_unknown_method(Wire::exit)).named("crash");
    faults.server(unknown, || on_unknown_method(Wire::stall)).named("hang");
    faults.server(jsonrpc::UNKNOWN_METHOD_CODE, || {
        on_unknown_method(|wire| wire.reply_error(code::INTERNAL_ERROR, "no"))
    });
}

fn notifications(faults: &mut Mutants) {
    let no_reply = jsonrpc::NOTIFICATION_NO_REPLY;
    let answering = |is_answered: fn(Option<Method>) -> bool, member: &'static str| {
        move || {
            on_incoming(move |m, wire| {
                if m.get("id").is_none() && m["method"].is_string() && is_answered(wire.request().method) {
                    let value =
                        if member == "error" { json!({"code": -32601, "message": "no"}) } else { json!({}) };
                    wire.send(json!({"jsonrpc": "2.0", "id": null, member: value}));
                }
            })
        }
    };
    faults.server(no_reply, answering(|method| method.is_none(), "error"));
    faults
        .server(no_reply, answering(|method| method == Some(Method::Initialized), "result"))
        .on(LEGACY)
        .named("initialized");
    faults
        .server(no_reply, answering(|method| method == Some(Method::Cancelled), "error"))
        .named("cancelled");
    faults.server(no_reply, answering(|_| true, "error")).on(LEGACY).named("every-one");
    faults
        .server(no_reply, answering(|method| method == Some(Method::Ping), "result"))
        .on(LEGACY)
        .named("ping-with-no-id")
        .only_warns();
}

fn echoes(faults: &mut Mutants) {
    let rewriting = |change: fn(&Value) -> Option<Value>| {
        move || on_outgoing(move |m, _| change(&m["id"]).into_iter().for_each(|id| m["id"] = id))
    };
    let echo = jsonrpc::RESPONSE_ID_ECHO;
    faults
        .server(echo, rewriting(|id| Some(id.as_str()?.parse::<i64>().ok()?.into())))
        .named("string-to-number");
    faults
        .server(echo, rewriting(|id| Some(id.as_i64()?.to_string().into())))
        .on(LEGACY)
        .named("number-to-string");
    faults
        .server(echo, rewriting(|id| Some((id.as_i64()? as i32).into())))
        .named("32-bits")
        .causes(jsonrpc::HUGE_ID_NOT_ROUNDED);
    faults.server(echo, || on_incoming(|m, _| Flow::drop_if(m["id"] == 0))).named("zero-is-no-id");
    faults.server(echo, || on_incoming(|m, _| Flow::drop_if(m["id"] == ""))).named("empty-is-no-id");
    faults
        .server(echo, || {
            on_outgoing(|m, _| {
                (m["error"]["code"] == code::METHOD_NOT_FOUND).then(|| m["id"] = Value::Null).map(Flow::from)
            })
        })
        .on(LEGACY)
        .named("lost-from-an-error");
    for revision in [LEGACY, Revision::V2026_07_28] {
        let name = if revision == LEGACY { "filed-under-its-text-legacy" } else { "filed-under-its-text" };
        faults.server(echo, filing_ids_as_text).on(revision).named(name);
    }
    faults.server(jsonrpc::HUGE_ID_NOT_ROUNDED, rewriting(|id| Some((id.as_i64()? as f64 as i64).into())));
}

/// Keeps its calls in a table keyed by the text of their ids, in which a later one takes the place of an earlier.
fn filing_ids_as_text() -> impl Interceptor {
    let text = |id: &Value| id.as_str().map_or_else(|| id.to_string(), String::from);
    let table = Rc::new(RefCell::new(HashMap::new()));
    let filed = table.clone();
    on_request(Method::CallTool, move |call, _| {
        drop(filed.borrow_mut().insert(text(&call["id"]), call["id"].clone()))
    })
    .and(on_response(Method::CallTool, move |response, _| {
        Flow::drop_if(table.borrow().get(&text(&response["id"])) != Some(&response["id"]))
    }))
}

fn strays(faults: &mut Mutants) {
    let solicited = jsonrpc::RESPONSE_SOLICITED;
    faults.server(solicited, || on_response(Method::Initialize, |m, wire| wire.send(m.clone()))).on(LEGACY);
    faults
        .server(solicited, || injecting(json!({"jsonrpc": "2.0", "id": "invented", "result": {}})))
        .on(LEGACY)
        .named("invented");

    let unreadable = jsonrpc::ERROR_UNREADABLE_ID;
    let has_no_id = |m: &Value| m.get("error").is_some() && m["id"].is_null();
    faults
        .server(unreadable, move || {
            on_outgoing(move |m, _| has_no_id(m).then(|| m["id"] = 0.into()).map(Flow::from))
        })
        .via("text-that-is-not-json");
    // It refuses batches too, so one of its refusals is of a lawful request.
    let inventing = move || {
        after(move |request, response| {
            let is_batch = request.body.starts_with(b"[");
            if is_batch || has_no_id(&response.message()) {
                let code = response.message()["error"]["code"].as_i64().unwrap_or(code::INVALID_PARAMS);
                let error =
                    json!({"jsonrpc": "2.0", "id": "server-error", "error": {"code": code, "message": "No"}});
                let status = if is_batch { StatusCode::BAD_REQUEST } else { response.head.status };
                *response = Response::json(status, &error);
            }
        })
    };
    faults
        .http(unreadable, inventing)
        .on(Revision::V2025_03_26)
        .named("in-each-http-refusal")
        .via("batches")
        .causes(jsonrpc::BATCH_RECEIVE);
}
