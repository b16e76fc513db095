use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    reading(faults);
    unknown_methods(faults);
    notifications(faults);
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
