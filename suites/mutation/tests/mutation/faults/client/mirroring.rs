use protocol::http::mirror;

use super::prelude::*;

const PREFIX: &str = "Mcp-Param-";

pub fn register(faults: &mut Mutants) {
    use crate::faults::client::prelude::http::*;
    for (requirement, name) in
        [(VERSION_HEADER, header::VERSION), (METHOD_HEADER, header::METHOD), (NAME_HEADER, header::NAME)]
    {
        faults.client(requirement, move || requesting(move |request, _| request.head.headers.remove(name)));
    }
    faults.client(PARAM_MIRRORED, || {
        mirroring(|text| (!["0", "false"].contains(&text)).then(|| mirror::encode(text)))
    });
    faults.client(HEADER_VALUE_ENCODED, || unwrapping(|text| !text.is_ascii()));
    faults.client(HEADER_SENTINEL_ESCAPED, || unwrapping(|text| text.starts_with("=?")));
    faults.client(PARAM_OMITTED, || {
        requesting(|request, _| {
            let call = parsed(&request.body).unwrap_or_default();
            for (name, _) in
                call["params"]["arguments"].as_object().into_iter().flatten().filter(|(_, it)| it.is_null())
            {
                request.head.headers.set(format!("{PREFIX}{name}"), "null");
            }
        })
    });
    faults
        .client(PARAM_INTEGER_RANGE, || {
            with_params(Method::CallTool, |params| {
                let arguments = params["arguments"].as_object_mut().into_iter().flatten();
                arguments.filter(|(_, it)| it.is_i64()).for_each(|(_, it)| *it = (1_i64 << 60).into());
            })
        })
        .only_warns();
    // It does not see what is wrong with an annotation on a number.
    faults.client(PARAM_INVALID_TOOL_DROPPED, || {
        each_tool(|tool, _| {
            let properties = tool["inputSchema"]
                .get_mut("properties")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flatten();
            properties
                .filter(|(_, it)| it["type"] == "number")
                .for_each(|(_, it)| remove(it, "x-mcp-header"));
        })
    });
    faults.client(PARAM_REFRESH_ON_MISMATCH, || mistaking(code::HEADER_MISMATCH, json!({"content": []})));
}

/// Sends the values for which `is_forgotten` holds as they are.
fn unwrapping(is_forgotten: fn(&str) -> bool) -> ClientInterceptor {
    mirroring(move |text| Some(if is_forgotten(text) { text.into() } else { mirror::encode(text) }))
}

/// Sends for each mirrored argument what `write` makes of it.
fn mirroring(write: impl Fn(&str) -> Option<String> + 'static) -> ClientInterceptor {
    requesting(move |request, _| {
        let headers = &mut request.head.headers;
        let mirrored = headers.iter().filter(|(name, _)| name.starts_with(PREFIX));
        let texts: Vec<_> =
            mirrored.filter_map(|(name, value)| Some((name.to_owned(), mirror::decode(value)?))).collect();
        for (name, text) in texts {
            match write(&text) {
                Some(value) => headers.set(name, value),
                None => headers.remove(&name),
            }
        }
    })
}
