//! Results that ask for input, and what a server does when the capability for it is withheld.

use crate::common::answers::{self, needs_input};
use crate::common::questions::{offered, questions};
use crate::prelude::*;

pub const MAX_TOOLS: usize = 8;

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
        .needs("a request that is answered with input_required");
    let judges = [elicitation::MODE_DECLARED, roots::SERVER_CHECKS_CAPABILITY];
    let fed = [
        capability::NEGOTIATED_ONLY,
        capability::NEGOTIATED_ONLY_LEGACY,
        roots::SERVER_CHECKS_CAPABILITY,
        sampling::TOOLS_NEED_CAPABILITY,
        sampling::INCLUDE_CONTEXT_AVOIDED,
        sampling::INCLUDE_CONTEXT_NEEDS_CAPABILITY,
    ];
    suite.server(judges, call_with_fewer_capabilities).also(fed).only_in(Era::Handshake).own_opening();
    suite.server(judges, call_with_fewer_capabilities).only_in(Era::Stateless);
}

fn asks_properly(m: &Seen, out: &mut Checks) {
    let Some(method) = m.method().filter(|_| m.is_result() && m.text().contains("input_required")) else {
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

/// The rules judge whether the tools still ask for what is not offered.
async fn call_with_fewer_capabilities(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tools: Vec<_> = survey.asking().take(MAX_TOOLS).collect();
    let mut offers = vec![json!({})];
    if s.revision() >= Revision::V2025_11_25 && tools.iter().any(|tool| !tool.does(Hint::Roots)) {
        offers.extend([
            json!({"sampling": {}, "elicitation": {}}),
            json!({"sampling": {"context": {}}, "elicitation": {"url": {}}}),
        ]);
    }
    for offer in offers.into_iter().filter(|_| !tools.is_empty()) {
        let own = match s.revision().is_stateless() {
            true => None,
            false => Some(s.unopened(s.revision()).await?),
        };
        if let Some(own) = &own {
            own.offer(offer.clone());
            own.open_as_before().await?;
            // A server that the handshake has killed is not charged with the first call.
            let what = format!("a handshake with the client capabilities {offer}");
            own.barrier().await.map_err(|stop| stop.after(&what).blaming(lifecycle::HANDSHAKE_FAILURES))?;
        }
        for tool in &tools {
            let call = own.as_ref().map_or_else(
                || tool.call(s).meta(meta_key::CLIENT_CAPABILITIES, offer.clone()),
                |own| tool.call(own),
            );
            if let Some(reply) = survey::briefly(call).await.map_err(|stop| lost_with(stop, &offer))? {
                answers::follow(own.as_ref().unwrap_or(s), reply)
                    .await
                    .map_err(|stop| lost_with(stop, &offer))?;
            }
        }
    }
    Err(survey.lacks("asks for input"))
}
