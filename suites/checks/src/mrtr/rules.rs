//! Results that ask for input.

use crate::common::answers::needs_input;
use crate::common::questions::{offered, questions};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    use mrtr::*;
    let judges = [
        SUPPORTED_METHODS_ONLY,
        HAS_REQUESTS_OR_STATE,
        KEYS_UNIQUE,
        REQUEST_KINDS,
        DECLARED_CAPABILITIES_ONLY,
    ];
    suite
        .rule(judges, Reads::Messages, asks_properly)
        .only(&[Form::Result])
        .needs("a request that is answered with input_required");
}

fn asks_properly(m: &Seen, out: &mut Checks) {
    let Some(method) = m.method().filter(|_| m.is_result()) else {
        return;
    };
    let result = m.result();
    if !needs_input(result) {
        return;
    }
    let is_supported = matches!(method, Method::CallTool | Method::GetPrompt | Method::ReadResource);
    out.check(mrtr::SUPPORTED_METHODS_ONLY, is_supported, || {
        Violation::new(format!("{method} was answered with input_required")).key(method.as_str())
    });
    let requests = result.get("inputRequests");
    out.check(
        mrtr::HAS_REQUESTS_OR_STATE,
        requests.exists() || result.get("requestState").exists(),
        || "an input_required result has neither inputRequests nor requestState",
    );
    if !requests.is_object() {
        return;
    }
    let mut keys = FxHashSet::default();
    match requests.entries().find(|(key, _)| !keys.insert(*key)) {
        Some((key, _)) => out.fail(mrtr::KEYS_UNIQUE, format!("inputRequests has the key {key:.60} twice")),
        None => out.pass(mrtr::KEYS_UNIQUE),
    }
    // The shape rule files the breaches of this one.
    out.pass(mrtr::REQUEST_KINDS);
    for (question, declared) in questions(m).filter_map(|question| Some((question, offered(m)?))) {
        out.check(mrtr::DECLARED_CAPABILITIES_ONLY, question.is_declared_in(declared), || {
            let message = format!(
                "inputRequests has {}, but the request did not declare that capability",
                question.method
            );
            Violation::new(message).key(question.method.as_str())
        });
    }
}

/// A crash says nothing of what the server would have asked for: it leaves a lawful request unanswered.
pub fn lost_with(stop: Stop, capabilities: &Value) -> Stop {
    stop.after(&format!("a call from a client whose capabilities are {capabilities}"))
        .blaming(jsonrpc::REQUEST_ANSWERED)
}
