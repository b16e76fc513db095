//! How a client uses tools, resources and completion.

use std::cell::Cell;

use reference::scripted::Refusal;

use super::caching::{contents, reads, shelving};
use super::steps::{first_call, needs_calls, needs_request, shown};
use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    suite.client(tools::NAME_CASE_SENSITIVE, names_that_differ_in_case).shared();
    suite.client(resources::CLIENT_ACCEPTS_OLD_CODE, missing_resources).shared();
    suite
        .client(completion::CLIENT_PARTIAL_RESULTS, sparse_completions)
        .also(completion::CLIENT_SENDS_CONTEXT);
}

async fn names_that_differ_in_case(c: &Client) -> Verdict {
    needs_calls(c)?;
    let record = c
        .launch(ScriptedServer::new().listing(json!({"name": "lookUp"})).listing(json!({"name": "lookup"})))
        .await?;
    first_call(&record, NEXT_STEP)?;
    let lost = ["lookUp", "lookup"].into_iter().find(|name| !record.called(name));
    lost.map_or(Ok(()), |name| {
        fail(format!("of the tools lookUp and lookup, the client never called {name}"))
    })
}

async fn missing_resources(c: &Client) -> Verdict {
    needs_request(c, Method::ReadResource)?;
    let scripted = shelving("new_code between old_code last", async |name, _| match name {
        "new_code" => Err(Refusal::invalid_params("Resource not found")),
        "old_code" => Err(Refusal::error(code::RESOURCE_NOT_FOUND, "Resource not found")),
        _ => Ok(contents(name)),
    });
    let record = c.launch(scripted.unlawful()).await?;
    if reads(&record, "old_code").is_empty() {
        return skip("the driver stops at the first resource that is missing");
    }
    ensure(!reads(&record, "last").is_empty(), || {
        record.violation("the client goes on after error -32602 for a missing resource, but not after -32002")
    })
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
