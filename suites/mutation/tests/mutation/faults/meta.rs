use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    for (requirement, key) in [
        (meta::KEY_FORMAT, "_private"),
        (meta::KEY_REVERSE_DNS, "example.com/note"),
        (meta::RESERVED_PREFIX, "dev.mcp/note"),
        (meta::RESERVED_PREFIX_LEGACY, "tools.mcp.example/note"),
        (meta::TRACE_CONTEXT, "traceparent"),
    ] {
        faults.server(requirement, move || {
            on_result(Method::ListTools, move |result| result["_meta"][key] = "x".into())
        });
    }
    faults
        .server(meta::KEY_FORMAT, || {
            on_result(Method::ListTools, |result| result["tools"][0]["_meta"]["my_app/note"] = 1.into())
        })
        .named("in-a-tool");
    faults
        .server(meta::KEY_FORMAT, || {
            on_result(Method::ListTools, |result| {
                result["tools"][0]["_meta"]["openai/toolInvocation/invoking"] = "Searching".into()
            })
        })
        .named("slash-in-the-name")
        .only_warns();
    faults.server(meta::SERVER_INFO, || on_result(Method::ListTools, |result| remove(result, "_meta")));
    faults.server(discover::SERVER_INFO, || on_result(Method::Discover, |result| remove(result, "_meta")));
    faults.server(meta::UNKNOWN_KEYS_TOLERATED, || {
        on_incoming(|_, wire| {
            let is_known = |key: &String| key == "progressToken" || key.contains('/');
            let keys = wire.params()["_meta"].as_object()?;
            (!keys.keys().all(is_known)).then(|| wire.reply_error(-32602, "a key lacks its prefix"))
        })
    });
}
