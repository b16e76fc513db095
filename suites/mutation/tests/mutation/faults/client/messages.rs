//! Breaches of the rules that bind both roles, in what a client sends unasked.

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    envelopes(faults);
    frames(faults);
    shapes(faults);
    negotiation(faults);
    keys(faults);
}

fn envelopes(faults: &mut Mutants) {
    use jsonrpc::*;
    faults.client(VERSION_FIELD, || sending(|message, _| remove(message, "jsonrpc")));
    for (requirement, message) in [
        (METHOD_STRING, notification(7, json!({}))),
        (PARAMS_OBJECT, notification("x/hello", json!([1]))),
        (RPC_PREFIX_RESERVED, notification("rpc.hello", json!({}))),
        (REQUEST_ID_TYPE, json!({"jsonrpc": "2.0", "id": null, "method": "ping"})),
        (NOTIFICATION_NO_ID, json!({"jsonrpc": "2.0", "id": null, "method": "notifications/x"})),
        (NO_BATCH, json!([notification("notifications/x", json!({}))])),
        (cancel::OWN_LIVE_REQUEST, notification(Method::Cancelled, json!({"requestId": "never-sent"}))),
        (progress::KNOWN_TOKEN, notification(Method::Progress, json!({"progressToken": "x", "progress": 1}))),
    ] {
        faults.client(requirement, move || injecting(message.clone())).on(LEGACY);
    }
    faults
        .client(MATCHES_SCHEMA, || sending_of(Method::Ping, |ping, _| ping["params"] = json!({"_meta": 7})))
        .on(LEGACY);
    faults.client(BATCH_SHAPE, || injecting(json!([notification("notifications/x", json!({})), 7])));
    faults
        .client(NO_CLIENT_RESPONSES, || injecting(json!({"jsonrpc": "2.0", "id": "x", "result": {}})))
        .causes(RESPONSE_SOLICITED);
    faults.client(REQUEST_ID_UNIQUE_LEGACY, || sending_of(Method::CallTool, |call, _| call["id"] = 1.into()));
    faults
        .client(REQUEST_ID_UNIQUE, || sending_of(Method::Listen, |listen, agent| agent.send(listen.clone())));
    faults.client(ping::NOT_EXCESSIVE, || {
        sending_of(Method::ListTools, |_, agent| {
            (0..20).for_each(|_| agent.send(agent.request(Method::Ping, Value::Null)));
        })
    });
    faults.client(progress::TOKEN_TYPE, || {
        with_params(Method::CallTool, |params| params["_meta"]["progressToken"] = true.into())
    });
    faults.client(progress::TOKEN_UNIQUE, || {
        let fixed = |params: &mut Value| params["_meta"]["progressToken"] = "always".into();
        with_params(Method::Listen, fixed).and(with_params(Method::CallTool, fixed))
    });
}

/// Rewrites the frame of `tools/list`.
fn framed(rewrite: fn(&[u8]) -> Vec<u8>) -> ClientInterceptor {
    sending_frame(move |frame, _| {
        if holds(frame, "tools/list") {
            *frame = rewrite(frame);
        }
    })
}

fn frames(faults: &mut Mutants) {
    faults.client(stdio::STDIN_CLEAN, || framed(|frame| [b"Listing tools\n", frame].concat()));
    faults.client(stdio::ONE_LINE_PER_MESSAGE, || {
        framed(|frame| [b"{\n\"jsonrpc\": \"2.0\",\n\"method\": \"notifications/x\"\n}\n", frame].concat())
    });
    faults.client(jsonrpc::UTF8, || {
        framed(|frame| [b"{\"jsonrpc\":\"2.0\",\"method\":\"caf\xe9\"}\n", frame].concat())
    });
    faults.client(robustness::WITHIN_LIMITS, || framed(|_| vec![b' '; protocol::limits::FRAME_BYTES + 1]));
}

fn shapes(faults: &mut Mutants) {
    for (requirement, method, member) in [
        (tools::SHAPE, Method::CallTool, "arguments"),
        (resources::SHAPE, Method::ReadResource, "uri"),
        (prompts::SHAPE, Method::GetPrompt, "arguments"),
        (completion::SHAPE, Method::Complete, "argument"),
    ] {
        faults.client(requirement, move || with_params(method, move |params| params[member] = 7.into()));
    }
    faults.client(pagination::SHAPE, || {
        with_params(Method::ListPrompts, |params| params["cursor"] = params["cursor"].take())
    });
    faults.client(lifecycle::INITIALIZE_PARAMS, || {
        with_params(Method::Initialize, |params| remove(params, "clientInfo"))
    });
    faults.client(discover::SHAPE, || {
        with_params(Method::Discover, |params| params["_meta"][meta_key::CLIENT_INFO] = "me".into())
    });
    faults
        .client(logging::SHAPE, || {
            sending_of(Method::ListTools, |_, agent| {
                if agent.is_offered("logging") {
                    agent.send(agent.request(Method::SetLevel, json!({"level": "loud"})));
                }
            })
        })
        .on(LEGACY);
    for (requirement, key) in [
        (meta::REQUEST_REQUIRED_FIELDS, meta_key::CLIENT_CAPABILITIES),
        (meta::CLIENT_INFO, meta_key::CLIENT_INFO),
    ] {
        let forgets = move || with_params(Method::GetPrompt, move |params| remove(&mut params["_meta"], key));
        faults.client(requirement, forgets);
    }
}

fn negotiation(faults: &mut Mutants) {
    for requirement in [capability::NEGOTIATED_ONLY, capability::NEGOTIATED_ONLY_LEGACY] {
        faults.client(requirement, || {
            habits(|habits| habits.capabilities["roots"] = json!({}))
                .and(injecting(notification(Method::RootsChanged, json!({}))))
        });
    }
    for requirement in [version::RESPECT_NEGOTIATED, version::RESPECT_NEGOTIATED_LEGACY] {
        faults.client(requirement, || requesting_also(Method::Listen, json!({"notifications": {}})));
    }
    faults.client(capability::EXTENSION_ID_FORMAT, || {
        habits(|habits| habits.capabilities["extensions"] = json!({"unprefixed": {}}))
    });
}

fn keys(faults: &mut Mutants) {
    for (requirement, key) in [
        (meta::KEY_FORMAT, "_private"),
        (meta::KEY_REVERSE_DNS, "example.com/note"),
        (meta::RESERVED_PREFIX, "dev.mcp/note"),
        (meta::RESERVED_PREFIX_LEGACY, "tools.mcp.example/note"),
        (meta::TRACE_CONTEXT, "traceparent"),
    ] {
        let adds = move || with_params(Method::CallTool, move |params| params["_meta"][key] = "x".into());
        faults.client(requirement, adds);
    }
}
