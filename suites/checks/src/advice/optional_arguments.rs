//! Calls and prompts that leave out `arguments`, as hosts do when they have none to give.

use crate::common::survey::Outcome;
use crate::prelude::*;
use crate::prompts::server::listed_prompts;

/// The flaw lies in code that all tools or prompts share, so a few show it.
const TRIED: usize = 3;

pub fn register(suite: &mut Suite) {
    suite.server(advice::ARGUMENTS_OPTIONAL, calls_without_arguments);
    suite.server(advice::ARGUMENTS_OPTIONAL, prompts_without_arguments);
}

async fn calls_without_arguments(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let mut tools: Vec<_> = survey.quick().filter(|tool| tool.arguments == json!({})).collect();
    // One that declares no arguments may never validate them.
    tools.sort_by_key(|tool| {
        tool.listing["inputSchema"]["properties"].as_object().is_none_or(|p| p.is_empty())
    });
    for tool in tools.into_iter().take(TRIED) {
        same_as_empty(s, Method::CallTool, &tool.name).await?;
    }
    Err(survey.lacks("needs no arguments"))
}

async fn prompts_without_arguments(s: &Server) -> Verdict {
    List::Prompts.declared(s).await?;
    let mut prompts = listed_prompts(s).await?;
    prompts.retain(|prompt| prompt.plain() == json!({}));
    prompts.sort_by_key(|prompt| prompt.argument_names.is_empty());
    for prompt in prompts.iter().take(TRIED) {
        same_as_empty(s, Method::GetPrompt, &prompt.name).await?;
    }
    skip("no listed prompt can do without arguments")
}

async fn same_as_empty(s: &Server, method: Method, name: &str) -> Verdict {
    let request = || s.request(method).param("name", name);
    let reply = request().send().await?;
    if Outcome::of(&reply) == Outcome::Result {
        return s.record(advice::ARGUMENTS_OPTIONAL, Ok(()));
    }
    if Outcome::of(&request().param("arguments", json!({})).send().await?) != Outcome::Result {
        return Ok(());
    }
    let message = format!("{method} of {name:.60} works with empty arguments, but fails with none");
    let violation = reply.violation(message).key(method.as_str()).unconfirmed();
    fail(violation.remedy("take missing arguments for an empty object"))
}
