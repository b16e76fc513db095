use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    use meta::*;
    faults.client(tools::CLIENT_VALIDATES_OUTPUT, || not_validating(|_| true));
    faults.client(SCHEMA_DECLARED_DIALECT, || not_validating(|tool| dialect(tool).contains("draft-07")));
    faults
        .client(SCHEMA_UNSUPPORTED_DIALECT, || {
            not_validating(|tool| !dialect(tool).is_empty() && !dialect(tool).contains("json-schema.org"))
        })
        .only_warns();
    faults.client(SCHEMA_UNRESOLVED_REF, || {
        not_validating(|tool| !remote_refs(&tool["outputSchema"]).is_empty())
    });
    faults.client(SCHEMA_DEFAULT_DIALECT, || {
        each_tool(|tool, _| {
            let schema = tool.get_mut("outputSchema").filter(|schema| schema.get("$schema").is_none());
            schema
                .into_iter()
                .for_each(|it| it["$schema"] = "http://json-schema.org/draft-07/schema#".into());
        })
    });
    faults.client(SCHEMA_NO_REMOTE_REF, || {
        each_tool(|tool, agent| {
            remote_refs(tool).into_iter().for_each(|url| agent.fetch(url, &[]));
        })
    });
}

fn remote_refs(schema: &Value) -> Vec<&str> {
    let own = schema["$ref"].as_str().filter(|target| target.starts_with("http"));
    own.into_iter()
        .chain(schema.as_object().into_iter().flatten().flat_map(|(_, part)| remote_refs(part)))
        .collect()
}

fn dialect(tool: &Value) -> &str {
    tool["outputSchema"]["$schema"].as_str().unwrap_or_default()
}

fn not_validating(is_exempt: fn(&Value) -> bool) -> ClientInterceptor {
    each_tool(move |tool, _| {
        if is_exempt(tool) {
            remove(tool, "outputSchema");
        }
    })
}
