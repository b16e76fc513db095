//! JSON-RPC: the members that each kind of message has.

use crate::capability::server::{has_unknown_extension, is_left_to_tasks};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    use jsonrpc::*;
    suite.rule(VERSION_FIELD, Reads::Messages, version_is_stated);
    suite
        .rule([METHOD_STRING, PARAMS_OBJECT, RPC_PREFIX_RESERVED], Reads::Messages, call_is_well_formed)
        .only(&[Form::Call]);
    suite
        .rule([REQUEST_ID_TYPE, NOTIFICATION_NO_ID], Reads::Messages, only_requests_have_ids)
        .only(&[Form::Call]);
    suite
        .rule([RESULT_XOR_ERROR, RESULT_OBJECT, ERROR_SHAPE], Reads::Messages, response_is_well_formed)
        .only(&[Form::Result, Form::Error]);
    suite.rule([NO_SERVER_REQUESTS, NO_CLIENT_RESPONSES], Reads::Messages, only_clients_ask);
    suite
        .rule([RESULT_TYPE_PRESENT, RESULT_TYPE_KNOWN], Reads::Messages, result_has_a_known_type)
        .only(&[Form::Result]);
}

fn version_is_stated(m: &Seen, out: &mut Checks) {
    let stated = m.raw_version() == Some("\"2.0\"") || m.json().get("jsonrpc") == "2.0";
    out.check(jsonrpc::VERSION_FIELD, stated, || {
        format!("jsonrpc is {}, not \"2.0\"", m.json().get("jsonrpc"))
    });
}

fn call_is_well_formed(m: &Seen, out: &mut Checks) {
    if m.is_response() || m.pairing.request().is_some() {
        return;
    }
    let Some(method) = m.method_name() else {
        let found = m.json().get("method");
        return out.fail(
            jsonrpc::METHOD_STRING,
            format!("a message has no result or error, and its method is {found}"),
        );
    };
    out.pass(jsonrpc::METHOD_STRING);
    out.check(jsonrpc::RPC_PREFIX_RESERVED, !method.starts_with("rpc."), || {
        format!("the method {} has a prefix that JSON-RPC reserves", m.json().get("method"))
    });
    out.check(jsonrpc::PARAMS_OBJECT, matches!(m.envelope.params, Type::Missing | Type::Object), || {
        Violation::new(format!("params is {}, not an object", m.envelope.params)).key(method.as_ref())
    });
}

fn only_requests_have_ids(m: &Seen, out: &mut Checks) {
    let Some(method) = m.method_name().filter(|_| !m.is_response()) else { return };
    let violation = |message: String| Violation::new(message).key(method.as_ref());
    if method.starts_with("notifications/") {
        out.check(jsonrpc::NOTIFICATION_NO_ID, m.id.is_none(), || {
            violation(format!(
                "the notification {} has the id {}",
                m.json().get("method"),
                m.json().get("id")
            ))
        });
    } else if let Some(id) = &m.id {
        out.check(jsonrpc::REQUEST_ID_TYPE, id.is_lawful(), || {
            violation(format!("a request has the id {id}, which is neither a string nor an integer"))
        });
    } else if m.envelope.known.is_some() {
        out.fail(
            jsonrpc::REQUEST_ID_TYPE,
            violation(format!("{method} is a request, but was sent with no id")),
        );
    }
}

fn response_is_well_formed(m: &Seen, out: &mut Checks) {
    if !m.is_response() && m.pairing.request().is_none() {
        return;
    }
    let (result, error) = (m.envelope.result, m.envelope.error);
    match (result, error) {
        (Type::Missing, Type::Missing) => {
            out.fail(jsonrpc::RESULT_XOR_ERROR, "a response has neither result nor error")
        }
        (_, Type::Missing) => {
            out.pass(jsonrpc::RESULT_XOR_ERROR);
            out.check(jsonrpc::RESULT_OBJECT, result == Type::Object, || {
                format!("result is {result}, not an object")
            });
        }
        (Type::Missing, _) => {
            out.pass(jsonrpc::RESULT_XOR_ERROR);
            let flaw = flaw_in_error(m.error());
            out.check(jsonrpc::ERROR_SHAPE, flaw.is_none(), || flaw.unwrap_or_default());
        }
        _ => out.fail(
            jsonrpc::RESULT_XOR_ERROR,
            format!("a response has both result ({result}) and error ({error})"),
        ),
    }
}

fn flaw_in_error(error: Json) -> Option<String> {
    let (code, message) = (error.get("code"), error.get("message"));
    match error.type_of() {
        Type::Object if !code.is_integer() => Some(format!("error.code is {code}, not an integer")),
        Type::Object if message.type_of() != Type::String => {
            Some(format!("error.message is {}, not a string", message.type_of()))
        }
        Type::Object => None,
        other => Some(format!("error is {other}, not an object")),
    }
}

fn only_clients_ask(m: &Seen, out: &mut Checks) {
    out.check(jsonrpc::NO_CLIENT_RESPONSES, !m.is_response(), || "the client sent a response");
    out.check(jsonrpc::NO_SERVER_REQUESTS, !m.is_request(), || {
        Violation::new(format!("the server sent the request {}", m.json().get("method")))
            .remedy("ask for input with an input_required result")
    });
}

fn result_has_a_known_type(m: &Seen, out: &mut Checks) {
    let Some(request) = m.request().filter(|_| m.envelope.result == Type::Object) else { return };
    let (found, method) = (m.result().get("resultType"), || request.method_name().unwrap_or_default());
    let Some(name) = found.as_str() else {
        let violation =
            Violation::new(format!("in the answer to {}, result.resultType is {found}", method()));
        return out.fail(jsonrpc::RESULT_TYPE_PRESENT, violation.key(method()));
    };
    out.pass(jsonrpc::RESULT_TYPE_PRESENT);
    if matches!(name, "complete" | "input_required") {
        return out.pass(jsonrpc::RESULT_TYPE_KNOWN);
    }
    // We cannot know the types of every extension, so a server that advertises one gets the benefit.
    if !is_left_to_tasks(m) && !m.talk.capabilities(Role::Server).is_none_or(has_unknown_extension) {
        let message = format!(
            "in the answer to {}, result.resultType is {found}, which no advertised extension defines there",
            method()
        );
        out.fail(jsonrpc::RESULT_TYPE_KNOWN, Violation::new(message).remedy("use \"complete\" for a result"));
    }
}
