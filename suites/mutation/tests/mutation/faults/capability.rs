use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    faults.server(lifecycle::HANDSHAKE_FAILURES, || {
        let mut bare = false;
        exit_on(move |m| {
            bare |= m["params"]["capabilities"] == json!({});
            bare && m["method"] == "notifications/initialized"
        })
    });
    for revision in [LEGACY, Revision::V2026_07_28] {
        let closed_set = || {
            on_incoming(|_, wire| {
                const KNOWN: [&str; 6] =
                    ["roots", "sampling", "elicitation", "tasks", "experimental", "extensions"];
                let declared = wire.params().get("capabilities");
                let declared =
                    declared.unwrap_or(wire.request().meta(meta_key::CLIENT_CAPABILITIES)).as_object()?;
                let is_known = |name: &String| KNOWN.contains(&name.as_str());
                (!declared.keys().all(is_known)).then(|| wire.reply_error(-32602, "unknown key"))
            })
        };
        faults.server(capability::OPEN_SET, closed_set).on(revision).named(revision.as_str());
    }
    faults
        .server(capability::UNADVERTISED_METHOD_CODE, || {
            on_request(Method::ListPrompts, |_, wire| wire.reply_error(-32603, "oops"))
        })
        .config(Config::offering(Features::NONE));

    for requirement in [capability::NEGOTIATED_ONLY, capability::NEGOTIATED_ONLY_LEGACY] {
        faults
            .server(requirement, || injecting(json!({"jsonrpc": "2.0", "id": "r", "method": "roots/list"})))
            .via("no-client-capabilities")
            .causes(roots::SERVER_CHECKS_CAPABILITY);
    }
    let from_the_future =
        || injecting(json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged"}));
    faults.server(version::RESPECT_NEGOTIATED, from_the_future);
    faults.server(version::RESPECT_NEGOTIATED_LEGACY, from_the_future);

    faults.server(capability::EXTENSION_ID_FORMAT, || {
        on_capabilities(|declared| declared["extensions"]["unprefixed"] = json!({}))
    });
    faults.server(capability::EXTENSION_FALLBACK, || {
        on_capabilities(|declared| declared["extensions"]["com.example/streams"] = json!({}))
            .and(on_result(Method::ListTools, |result| result["resultType"] = "stream".into()))
    });
}
