use std::sync::atomic::{AtomicUsize, Ordering};

use super::pagination::prompt;
use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    let resources = [resources::LIST_ANSWERED, resources::LIST_ANSWERED_LEGACY];
    let prompts = [prompts::LIST_ANSWERED, prompts::LIST_ANSWERED_LEGACY];
    let tools = [tools::LIST_ANSWERED, tools::LIST_ANSWERED_LEGACY];
    for (requirements, method) in
        [(tools, Method::ListTools), (resources, Method::ListResources), (prompts, Method::ListPrompts)]
    {
        for requirement in requirements {
            faults.server(requirement, move || refusing(method, -32601, "no"));
        }
    }
    for (requirement, method, why) in [
        (resources::LIST_ANSWERED, Method::ListResources, "The database is gone"),
        (tools::LIST_ANSWERED, Method::ListTools, "connect ECONNREFUSED"),
    ] {
        faults.server(requirement, move || refusing(method, -32603, why)).named("backend-down").only_warns();
    }
    faults
        .server(resources::CAPABILITY_DECLARED, || on_capabilities(|declared| remove(declared, "resources")))
        .causes(tools::EMBEDDED_NEEDS_RESOURCES)
        .causes(capability::UNADVERTISED_METHOD_CODE);
    faults
        .server(prompts::CAPABILITY_DECLARED, || on_capabilities(|declared| remove(declared, "prompts")))
        .causes(capability::UNADVERTISED_METHOD_CODE);

    faults
        .server(tools::CAPABILITY_DECLARED, || on_capabilities(|declared| remove(declared, "tools")))
        .causes(capability::UNADVERTISED_METHOD_CODE);

    faults.server(tools::LIST_STATELESS, || grows_after(Method::CallTool, Method::ListTools, "tools"));
    faults.server(resources::LIST_STATELESS, || {
        grows_after(Method::ReadResource, Method::ListResources, "resources")
    });
    faults.server(prompts::LIST_STATELESS, || grows_after(Method::GetPrompt, Method::ListPrompts, "prompts"));
    let connections = AtomicUsize::new(0);
    faults
        .server(prompts::LIST_STATELESS, move || {
            let own = prompt(&format!("own-{}", connections.fetch_add(1, Ordering::Relaxed)));
            on_first_page(Method::ListPrompts, "prompts", move |items| items.push(own.clone()))
        })
        .named("per-process")
        .only_warns()
        .causes(prompts::LISTED_GETTABLE);
    faults
        .server(tools::LIST_STATELESS, || grows_after(Method::ReadResource, Method::ListTools, "tools"))
        .named("after-a-read");
    faults
        .server(tools::LIST_STATELESS, || {
            let mut is_called = false;
            on_outgoing(move |message, wire| {
                is_called |= wire.is_for(Method::CallTool);
                if let Some(schema) = message.pointer_mut("/result/tools/0/inputSchema").filter(|_| is_called)
                {
                    schema["properties"]["again"] = json!({"type": "boolean"});
                }
            })
        })
        .named("redefined")
        .only_warns();
    faults
        .server(tools::LIST_STATELESS, || {
            let mut requests = 0;
            on_first_page(Method::ListTools, "tools", move |tools| {
                requests += 1;
                tools.push(json!({"name": format!("new-{requests}"), "description": "New.", "inputSchema": {"type": "object"}}));
            })
        })
        .named("on-every-request")
        .only_warns();
}

/// Gives an error wherever `list` would have a result.
fn refusing(list: Method, code: i64, why: &'static str) -> impl Interceptor {
    on_response(list, move |response, wire| response.get("result").map(|_| wire.reply_error(code, why)))
}

/// Lists one more item once the connection has seen a request of `cause`.
fn grows_after(cause: Method, list: Method, member: &'static str) -> impl Interceptor {
    let mut used = false;
    on_outgoing(move |message, wire| {
        used |= wire.is_for(cause);
        let is_due = used && wire.is_for(list) && wire.params().get("cursor").is_none();
        if let Some(Value::Array(items)) =
            message.pointer_mut(&format!("/result/{member}")).filter(|_| is_due)
        {
            items.push(json!({"name": "recent", "description": "New.", "uri": "reference://greeting/recent", "inputSchema": {"type": "object"}}));
        }
    })
}

/// Sees the items on the first page of `list`.
pub fn on_first_page(
    list: Method,
    member: &'static str,
    mut edit: impl FnMut(&mut Vec<Value>) + 'static,
) -> impl Interceptor {
    on_response(list, move |response, wire| {
        if let Some(Value::Array(items)) = response.pointer_mut(&format!("/result/{member}"))
            && wire.params().get("cursor").is_none()
        {
            edit(items);
        }
    })
}
