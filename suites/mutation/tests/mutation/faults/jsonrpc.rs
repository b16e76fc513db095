use super::jsonrpc_requests::on_unknown_method;
use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    calls(faults);
    responses(faults);
    faults.server(jsonrpc::NO_SERVER_REQUESTS, || {
        injecting(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}))
    });
    faults.server(jsonrpc::RESULT_TYPE_PRESENT, || {
        on_result(Method::ListTools, |result| remove(result, "resultType"))
    });
    faults.server(jsonrpc::RESULT_TYPE_KNOWN, || {
        on_result(Method::ListTools, |result| result["resultType"] = "done".into())
    });

    let result_of = |method, change: fn(&mut Value)| move || on_result(method, change);
    faults
        .server(lifecycle::INITIALIZE_RESULT, result_of(Method::Initialize, |r| remove(r, "serverInfo")))
        .named("anonymous");
    faults.server(discover::SHAPE, result_of(Method::Discover, |r| r["instructions"] = 7.into()));
    faults
        .server(tools::SHAPE, result_of(Method::ListTools, |r| remove(&mut r["tools"][0], "inputSchema")))
        .named("no-schema");
    faults
        .server(
            resources::SHAPE,
            result_of(Method::ListResources, |r| remove(&mut r["resources"][0], "name")),
        )
        .named("no-name");
    faults
        .server(prompts::SHAPE, result_of(Method::ListPrompts, |r| r["prompts"][0]["title"] = Value::Null))
        .named("null-title");
    faults
        .server(pagination::SHAPE, result_of(Method::ListTools, |r| r["nextCursor"] = Value::Null))
        .on(LEGACY)
        .named("null-cursor");
    faults
        .server(caching::SHAPE, result_of(Method::Discover, |r| r["cacheScope"] = "shared".into()))
        .named("unknown-scope");

    for (requirement, method, params) in [
        (jsonrpc::MATCHES_SCHEMA, Method::Ping, json!({"_meta": 7})),
        (logging::SHAPE, Method::Log, json!({"level": "loud", "data": 1})),
    ] {
        let mut message = json!({"jsonrpc": "2.0", "method": method.as_str(), "params": params});
        if method == Method::Ping {
            message["id"] = "own".into();
        }
        faults.server(requirement, move || injecting(message.clone())).on(LEGACY).named("params");
    }
    let params_of =
        |method, change: fn(&mut Value)| move || on_sent(method, move |m, _| change(&mut m["params"]));
    for (requirement, fault) in [
        (roots::SHAPE, params_of(Method::ListRoots, |params| params["_meta"] = json!([]))),
        (sampling::SHAPE, params_of(Method::CreateMessage, |params| remove(params, "maxTokens"))),
        (elicitation::SHAPE, params_of(Method::Elicit, |params| remove(params, "message"))),
    ] {
        faults.server(requirement, fault).on(LEGACY).named("params").via(crate::faults::tools::SURVEY);
    }
    faults
        .server(completion::SHAPE, result_of(Method::Complete, |r| r["completion"]["values"] = "a".into()))
        .named("values");

    let replying = |to: fn(&[u8]) -> bool, with: &'static str| {
        move || on_frame(move |frame, wire| to(frame).then(|| wire.send_frame(with)).map(|()| Flow::Drop))
    };
    const REFUSAL: &str = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}"#;
    faults
        .server(jsonrpc::BATCH_RECEIVE, || on_frame(|frame, _| Flow::drop_if(frame.starts_with(b"["))))
        .named("ignored");
    faults
        .server(jsonrpc::BATCH_RECEIVE, replying(|frame| frame.starts_with(b"["), REFUSAL))
        .named("refused");
    faults.server(jsonrpc::BATCH_REPLY_EACH, || {
        on_batch_reply(|reply| reply.as_array_mut().into_iter().for_each(|all| all.truncate(1)))
    });
    faults.server(jsonrpc::BATCH_EMPTY, replying(|frame| frame == b"[]", "[]"));
    faults
        .server(jsonrpc::BATCH_EMPTY, || on_frame(|frame, _| Flow::drop_if(frame == b"[]")))
        .named("ignored");
    faults
        .http(jsonrpc::BATCH_EMPTY, || {
            instead(|request| (request.body == "[]").then(|| Response::empty(StatusCode::ACCEPTED)))
        })
        .named("accepted")
        .only_warns();
    let only_notifications =
        |frame: &[u8]| frame.starts_with(b"[{") && !String::from_utf8_lossy(frame).contains("\"id\"");
    faults.server(jsonrpc::BATCH_NOTIFICATIONS_ONLY, replying(only_notifications, "[]"));
    faults
        .server(jsonrpc::BATCH_SHAPE, || {
            on_batch_reply(|reply| {
                reply
                    .as_array_mut()
                    .into_iter()
                    .for_each(|all| all.push(json!({"jsonrpc": "2.0", "method": "x"})))
            })
        })
        .via("batches");
    faults.server(jsonrpc::NO_BATCH, || injecting(json!([{"jsonrpc": "2.0", "method": "notifications/x"}])));

    let dropping = |code: i64| move || on_outgoing(move |m, _| Flow::drop_if(m["error"]["code"] == code));
    faults.server(jsonrpc::PARSE_ERROR, dropping(code::PARSE_ERROR));
    faults.server(jsonrpc::INVALID_REQUEST, dropping(code::INVALID_REQUEST));
    faults.server(jsonrpc::INVALID_PARAMS, || {
        on_request(Method::CallTool, |m, wire| {
            m["params"]["arguments"].is_string().then(|| wire.reply_error(-32603, "oops"))
        })
    });
    faults
        .server(jsonrpc::INVALID_PARAMS, || {
            on_error(Method::CallTool, |error, _| {
                (error["message"] == "Unknown tool")
                    .then(|| error["code"] = code::INTERNAL_ERROR.into())
                    .map(Flow::from)
            })
        })
        .named("unknown-tool");
    faults
        .server(jsonrpc::INVALID_PARAMS, || {
            on_incoming(|m, wire| {
                (m["params"].is_array() && m.get("id").is_some())
                    .then(|| wire.reply_error(code::INTERNAL_ERROR, "'list' object has no attribute 'get'"))
            })
        })
        .named("params-unchecked");
    faults
        .server(jsonrpc::INVALID_PARAMS, || {
            crate::faults::tools::on_call("echo", |call, wire| {
                let arguments = call["params"]["arguments"].as_object()?;
                (!arguments.contains_key("text"))
                    .then(|| wire.reply_error(code::INTERNAL_ERROR, "Missing text"))
            })
        })
        .on(Revision::V2025_06_18)
        .named("missing-argument");
    faults
        .server(jsonrpc::PARSE_ERROR, || {
            on_any_error(|error| {
                if error["code"] == code::PARSE_ERROR {
                    error["code"] = code::INTERNAL_ERROR.into();
                }
            })
        })
        .named("internal-error");

    for (requirement, code) in [
        (jsonrpc::CODE_OUTSIDE_RESERVED, -32500),
        (jsonrpc::CODE_OLD_SUBRANGE, -32000),
        (jsonrpc::CODE_SPEC_SUBRANGE, -32050),
        (jsonrpc::CODE_RETIRED, code::RESOURCE_NOT_FOUND),
        (jsonrpc::CODE_DEFINED_MEANING, code::HEADER_MISMATCH),
    ] {
        let recode = move || on_unknown_method(move |wire| wire.reply_error(code, "no"));
        faults.server(requirement, recode).causes(jsonrpc::UNKNOWN_METHOD_CODE).via("unknown-methods");
    }
    faults
        .server(jsonrpc::ERROR_MESSAGE_CONCISE, || {
            on_any_error(|e| e["message"] = "Error: no\n    at serve (index.js:1:1)".into())
        })
        .via("unknown-methods");
}

fn calls(faults: &mut Mutants) {
    let notification = |method: Value| json!({"jsonrpc": "2.0", "method": method});
    faults.server(jsonrpc::METHOD_STRING, move || injecting(notification(7.into())));
    faults.server(jsonrpc::RPC_PREFIX_RESERVED, move || injecting(notification("rpc.hello".into())));
    faults.server(jsonrpc::PARAMS_OBJECT, || {
        injecting(json!({"jsonrpc": "2.0", "method": "x/hello", "params": [1]}))
    });
    faults
        .server(jsonrpc::REQUEST_ID_TYPE, move || injecting(notification("ping".into())))
        .on(LEGACY)
        .named("missing");
    faults
        .server(jsonrpc::REQUEST_ID_TYPE, || {
            injecting(json!({"jsonrpc": "2.0", "id": null, "method": "ping"}))
        })
        .on(LEGACY);
    faults
        .server(jsonrpc::NOTIFICATION_NO_ID, || {
            injecting(json!({"jsonrpc": "2.0", "id": null, "method": "notifications/x"}))
        })
        .on(LEGACY);
}

fn responses(faults: &mut Mutants) {
    faults
        .server(jsonrpc::VERSION_FIELD, || on_outgoing(|message, _| remove(message, "jsonrpc")))
        .on(Revision::V2025_06_18)
        .named("missing");
    faults.server(jsonrpc::VERSION_FIELD, || on_outgoing(|message, _| message["jsonrpc"] = 2.0.into()));
    faults
        .server(jsonrpc::RESULT_XOR_ERROR, || {
            on_response(Method::Ping, |m, _| m["error"] = m["error"].take())
        })
        .on(LEGACY);
    faults
        .server(jsonrpc::RESULT_XOR_ERROR, || {
            on_outgoing(|m, _| m.get("result").is_some().then(|| m["error"] = Value::Null).map(Flow::from))
        })
        .named("null-error-beside-each-result");
    faults
        .server(jsonrpc::RESULT_OBJECT, || on_result(Method::Ping, |result| *result = Value::Null))
        .on(LEGACY);
    faults
        .server(jsonrpc::ERROR_SHAPE, || on_any_error(|error| remove(error, "message")))
        .via("unknown-methods");
    faults
        .server(jsonrpc::ERROR_SHAPE, || {
            on_any_error(|error| error["code"] = error["code"].to_string().into())
        })
        .on(LEGACY)
        .named("code-as-text")
        .via("unknown-methods")
        .causes([resources::NOT_FOUND_CODE_LEGACY, pagination::INVALID_CURSOR_CODE])
        .causes(elicitation::URL_REQUIRED_CODE)
        .causes_warning(tasks::TOOL_REQUIRED_CODE);
}
