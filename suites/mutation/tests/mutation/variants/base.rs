//! Choices in the base protocol.

use crate::faults::prelude::*;

pub fn register(variants: &mut Mutants) {
    messages(variants);
    framing(variants);
    errors(variants);
    opening(variants);
    utilities(variants);
}

fn messages(variants: &mut Mutants) {
    // Responses may come in any order.
    variants
        .server(jsonrpc::REQUEST_ANSWERED, || {
            on_outgoing(|m, wire| {
                let is_late = m["id"].as_i64().is_some_and(|id| id % 2 == 0) && m.get("method").is_none();
                (is_late && !wire.is_for(Method::Listen)).then_some(Flow::Delay(Duration::from_millis(3)))
            })
        })
        .named("answers-out-of-order");
    // JSON may be spelled with blanks and escapes.
    variants
        .server(jsonrpc::VERSION_FIELD, || {
            on_outgoing_frame(|frame, _| {
                let text = String::from_utf8_lossy(frame)
                    .replace("\"jsonrpc\":\"2.0\"", "\"jsonrpc\" : \"2\\u002e0\"");
                *frame = text.replace('/', "\\/").into();
            })
        })
        .named("escapes-and-blanks");
    // A result may have members that the schema does not name.
    variants
        .server(jsonrpc::MATCHES_SCHEMA, || {
            on_result(Method::ListTools, |result| result["generatedBy"] = json!({"host": null}))
        })
        .named("extra-members");
    // A server may send notifications of its own invention.
    variants
        .server(jsonrpc::METHOD_STRING, || {
            injecting(json!({"jsonrpc": "2.0", "method": "notifications/com.example/hello"}))
        })
        .on(LEGACY)
        .named("own-notification");
    // Each side numbers its own requests, so a server may use an id that the client is using.
    variants
        .server(jsonrpc::REQUEST_ID_UNIQUE_LEGACY, || {
            let mut pings = 0..3;
            on_request(Method::ListTools, move |request, wire| {
                if request["id"].is_i64() && wire.session().negotiated().is_some() && pings.next().is_some() {
                    wire.send(json!({"jsonrpc": "2.0", "id": request["id"], "method": "ping"}));
                }
            })
        })
        .on(LEGACY)
        .named("ids-of-the-client");
    // An id that no double holds may be refused.
    variants
        .server(jsonrpc::HUGE_ID_NOT_ROUNDED, || {
            on_incoming(|m, wire| {
                (m["id"].as_i64()? > 1 << 53)
                    .then(|| wire.general().reply_error(code::INVALID_REQUEST, "Bad id"))
            })
        })
        .named("refuses-a-huge-id");
    // The prefix of a key is optional, and its name may be empty.
    variants
        .server(meta::KEY_FORMAT, || {
            on_result(Method::ListTools, |result| {
                for key in ["plain", "com.example/", "com.example.mcp/a.b_c-9", "ui/resourceUri"] {
                    result["_meta"][key] = true.into();
                }
            })
        })
        .named("each-form-of-key");
    // The responses to a batch may come in any order.
    variants
        .server(jsonrpc::BATCH_REPLY_EACH, || {
            on_batch_reply(|reply| reply.as_array_mut().into_iter().for_each(|all| all.reverse()))
        })
        .named("in-reverse");
}

fn framing(variants: &mut Mutants) {
    // A server may ping at any time, also while a line of ours is half written.
    variants
        .server(stdio::SPLIT_WRITES, || {
            let mut ids = 0..5;
            on_chunk(move |chunk, wire| {
                if chunk.len() < 1000
                    && !chunk.ends_with(b"\n")
                    && let Some(id) = ids.next()
                {
                    wire.send(json!({"jsonrpc": "2.0", "id": format!("ping-{id}"), "method": "ping"}));
                }
            })
        })
        .on(LEGACY)
        .named("pings-inside-our-line");
    // It reads values, not lines, and so answers before the newline has come.
    variants
        .server(stdio::SPLIT_WRITES, || {
            on_chunk(|chunk, _| {
                let last_line = chunk.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
                if serde_json::from_slice::<Value>(last_line).is_ok_and(|value| value.get("method").is_some())
                {
                    chunk.push(b'\n');
                }
            })
        })
        .named("answers-before-the-newline");
    // A line may end in CRLF, as the CR is a blank to JSON.
    variants
        .server(stdio::ONE_LINE_PER_MESSAGE, || on_outgoing_frame(|frame, _| frame.push(b'\r')))
        .named("ends-lines-in-crlf");
    // Nothing obliges it to take a message of any size.
    variants
        .server(robustness::LONG_MESSAGE, || {
            on_frame(|frame, wire| {
                (frame.len() > 1 << 20).then(|| wire.reply_error(code::INVALID_REQUEST, "Too long"))
            })
        })
        .named("refuses-long-messages");
    // It may take a moment to save before it exits.
    variants
        .server(stdio::EXIT_ON_EOF, || on_end_of_input(|wire| wire.after(Duration::from_secs(2), |_| ())))
        .named("saves-before-it-exits");
}

fn errors(variants: &mut Mutants) {
    // Nothing says how soon a refusal comes.
    variants
        .server(jsonrpc::PARSE_ERROR, || {
            on_outgoing(|m, _| m.get("error").map(|_| Flow::Delay(Duration::from_millis(100))))
        })
        .named("slow-to-refuse");
    // JSON-RPC has null for an id that cannot be read, where the later schemas leave it out.
    variants
        .server(jsonrpc::ERROR_UNREADABLE_ID, || {
            on_outgoing(|m, _| {
                if m.get("error").is_some() && m.get("id").is_none() {
                    m["id"] = Value::Null;
                }
            })
        })
        .named("null-id");
    variants
        .server(jsonrpc::ERROR_UNREADABLE_ID, || {
            on_outgoing(|m, _| {
                if m["id"].is_null() {
                    remove(m, "id");
                }
            })
        })
        .on(Revision::V2025_06_18)
        .named("no-id");
    // An error may have data of any type.
    variants
        .server(jsonrpc::ERROR_SHAPE, || {
            on_any_error(|error| {
                if error.get("data").is_none() {
                    error["data"] = json!(["see the log", 7]);
                }
            })
        })
        .named("with-data");
    // Params of the wrong type make an invalid request too.
    variants
        .server(jsonrpc::INVALID_PARAMS, || {
            on_request(Method::CallTool, |_, wire| {
                (!wire.params()["name"].is_string())
                    .then(|| wire.reply_error(code::INVALID_REQUEST, "No name"))
            })
        })
        .named("as-an-invalid-request");
}

fn opening(variants: &mut Mutants) {
    // The example in the specification refuses an unknown version.
    variants
        .server(version::SERVER_COUNTER_OFFERS, || {
            on_request(Method::Initialize, |_, wire| {
                let offered = wire.params()["protocolVersion"].as_str()?.parse::<Revision>();
                offered
                    .is_err()
                    .then(|| wire.reply_error(code::INVALID_PARAMS, "Unsupported protocol version"))
            })
        })
        .named("refuses-an-unknown-version");
    // It may support one version only.
    variants
        .server(version::SERVER_ECHOES, || ())
        .config(Config::speaking(Revisions::only(Revision::V2025_06_18)))
        .on(Revision::V2025_06_18)
        .named("one-version");
    // It may ping before the handshake is complete.
    variants
        .server(lifecycle::SERVER_WAITS, || {
            on_response(Method::Initialize, |response, wire| {
                if response.get("result").is_some() {
                    wire.send(json!({"jsonrpc": "2.0", "id": "early", "method": "ping"}));
                }
            })
        })
        .named("pings-early");
    // It may ignore or refuse requests until the handshake is complete.
    for (name, is_silent) in [("ignores-early-requests", true), ("refuses-early-requests", false)] {
        let strict = move || {
            let mut is_ready = false;
            on_incoming(move |m, wire| {
                is_ready |= wire.is_for(Method::Initialized) && wire.session().negotiated().is_some();
                let is_exempt = wire.is_for(Method::Initialize) || wire.is_for(Method::Ping);
                (!is_ready && !is_exempt && m.get("id").is_some()).then(|| match is_silent {
                    true => Flow::Drop,
                    false => wire.reply_error(code::INVALID_REQUEST, "Not initialized"),
                })
            })
        };
        variants
            .server(lifecycle::SURVIVES_MISORDERING, strict)
            .config(Config::speaking(Revisions::HANDSHAKE))
            .named(name);
    }
    // Its capabilities may have entries that we do not know.
    variants
        .server(capability::EXTENSION_FALLBACK, || {
            on_capabilities(|declared| {
                declared["extensions"]["com.example/streams"] = json!({"window": 4});
                declared["experimental"] = json!({"anything": {}});
            })
        })
        .named("own-extension");
    // A server of both eras need list only the versions that go in _meta.
    variants
        .server(version::ADVERTISED_ACCEPTED, || {
            on_result(Method::Discover, |result| result["supportedVersions"] = json!(["2026-07-28"]))
        })
        .named("lists-one-era");
}

fn utilities(variants: &mut Mutants) {
    // Every result may have _meta.
    variants
        .server(ping::EMPTY_RESULT, || on_result(Method::Ping, |result| result["_meta"] = json!({})))
        .named("with-meta");
    // A server may send no progress at all.
    variants
        .server(progress::INCREASES, || on_sent(Method::Progress, |_, _| Flow::Drop))
        .named("no-progress")
        .skips();
    // Progress may be a fraction, and its total may be unknown.
    variants
        .server(progress::INCREASES, || {
            on_sent(Method::Progress, |m, _| {
                m["params"]["progress"] = m["params"]["progress"].as_f64().map(|step| step / 1000.0).into();
                remove(&mut m["params"], "total");
            })
        })
        .named("fractions-with-no-total");
    // It may report as seldom as it likes.
    variants
        .server(progress::ANY_TOKEN, || {
            on_sent(Method::Progress, |m, _| Flow::drop_if(m["params"]["progress"] != 1))
        })
        .named("reports-once");
    // A cancellation may interrupt it as it writes a request, which it then takes for sent and withdraws.
    variants
        .server(cancel::OWN_LIVE_REQUEST, || {
            on_request(Method::Cancelled, |_, wire| {
                wire.notify(Method::Cancelled, json!({"requestId": "unwritten"}))
            })
        })
        .on(LEGACY)
        .named("withdraws-an-interrupted-request")
        .skips();
    // A server may withdraw a request of its own.
    variants
        .server(cancel::OWN_LIVE_REQUEST, || {
            let withdrawal =
                json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
            injecting(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})).and(injecting(withdrawal))
        })
        .on(LEGACY)
        .named("withdraws-a-ping");
}
