//! What the lists of tools, resources and prompts have in common.

use crate::inventory::List;
use crate::prelude::*;
use crate::prose::Prose;

pub(super) fn register(suite: &mut Suite) {
    suite.server([tools::LIST_ANSWERED, tools::LIST_ANSWERED_LEGACY], tools_are_listed);
    suite.server(tools::CAPABILITY_DECLARED, tools_are_declared);
    suite.server([resources::LIST_ANSWERED, resources::LIST_ANSWERED_LEGACY], resources_are_listed);
    suite.server([prompts::LIST_ANSWERED, prompts::LIST_ANSWERED_LEGACY], prompts_are_listed);
    suite.server(resources::CAPABILITY_DECLARED, resources_are_declared);
    suite.server(prompts::CAPABILITY_DECLARED, prompts_are_declared);
}

async fn tools_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Tools).await
}

async fn tools_are_declared(s: &Server) -> Verdict {
    is_declared(s, List::Tools).await
}

async fn resources_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Resources).await
}

async fn prompts_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Prompts).await
}

async fn resources_are_declared(s: &Server) -> Verdict {
    s.record(resources::CAPABILITY_DECLARED, is_declared(s, List::Templates).await)?;
    is_declared(s, List::Resources).await
}

async fn prompts_are_declared(s: &Server) -> Verdict {
    is_declared(s, List::Prompts).await
}

async fn is_answered(s: &Server, list: List) -> Verdict {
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
        Violation { warn_only: may_be_transient, ..violation }
    })
}

async fn is_declared(s: &Server, list: List) -> Verdict {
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
