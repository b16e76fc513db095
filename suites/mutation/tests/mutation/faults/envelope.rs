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
