use super::prelude::*;
use super::requests::on_unknown_method;

pub fn register(faults: &mut Mutants) {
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
