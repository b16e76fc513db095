use super::prelude::*;

pub fn register(faults: &mut Mutants) {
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
}
