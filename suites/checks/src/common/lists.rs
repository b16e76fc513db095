//! What the lists of tools, resources and prompts have in common.

use super::base::*;
use super::inventory::List;
use super::prose::Prose;

pub async fn is_answered(s: &Server, list: List) -> Verdict {
    list.declared(s).await?;
    let reply = list.page(s, None).send().await?;
    ensure(reply.is_result(), || {
        let (capability, method) = (list.capability(), list.method());
        let violation =
            reply.violation(format!("{capability} is declared, but {method} got {reply}, not a result"));
        // Resources often come from a backend, and their page allows for an internal error.
        let may_be_transient = match reply.error_code() {
            Some(code::METHOD_NOT_FOUND) => false,
            _ if matches!(reply.http_status, Some(401 | 403)) => true,
            _ => list == List::Resources || Prose::of(&reply).is_outage(),
        };
        violation.warn_only_if(may_be_transient)
    })
}

pub async fn is_declared(s: &Server, list: List) -> Verdict {
    let (capability, method) = (list.capability(), list.method());
    if s.declares(capability) {
        return list.listing(s).await.map(drop);
    }
    let reply = list.page(s, None).unlawful().probe().await?;
    match reply.filter(|reply| reply.result().get(list.member()).at(0).exists()) {
        Some(reply) => fail(
            reply.violation(format!("{method} has items, but the {capability} capability is not declared")),
        ),
        None => skip(format!("the server offers no {capability}")),
    }
}
