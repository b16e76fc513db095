//! How a client asks for completions, and takes partial ones.

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite
        .client(completion::CLIENT_PARTIAL_RESULTS, sparse_completions)
        .also(completion::CLIENT_SENDS_CONTEXT);
}

async fn sparse_completions(c: &Client) -> Verdict {
    needs_request(c, Method::Complete).and(needs_request(c, Method::GetPrompt))?;
    let arguments = ["country", "city"].map(|name| json!({"name": name, "required": true}));
    let is_first = Cell::new(true);
    let scripted = ScriptedServer::new()
        .answering(Method::ListPrompts, async move |_| {
            Ok(json!({"prompts": [{"name": "trip", "arguments": arguments}]}))
        })
        .answering(Method::GetPrompt, async |_| Ok(json!({"messages": []})))
        .answering(Method::Complete, async move |_| match is_first.replace(false) {
            true => Ok(json!({"completion": {"values": []}})),
            false => Ok(json!({"completion": {"values": ["Paris"], "hasMore": true}})),
        });
    let record = c.launch(scripted).await?;
    let of =
        |name| record.of(Method::Complete).find(|request| request.params().path("argument.name") == name);
    let context = match (of("country"), of("city")) {
        (Some(first), Some(second)) if first.index < second.index => {
            ensure(second.params().path("context.arguments.country").exists(), || {
                shown(
                    "the completion of a second argument does not give the first in context.arguments",
                    [second],
                )
            })
        }
        _ => skip("the driver does not complete one argument after another"),
    };
    c.record(completion::CLIENT_SENDS_CONTEXT, context);
    ensure(record.of(Method::GetPrompt).next().is_some(), || {
        record
            .violation("after empty and partial completions, the client did not go on to get the prompt")
            .unconfirmed()
    })
}
