//! Tools that ask the client's model.

use super::content;
use super::input::Need;
use super::stop::{Outcome, Stop};
use super::tools::{Call, text_result};
use crate::prelude::*;

const MAX_ROUNDS: usize = 4;

pub async fn sample(call: &Call) -> Outcome {
    let params = json!({"messages": [user(content::text("Say hello."))], "maxTokens": 50});
    Ok(report(&call.ask("greeting", Need::Sampling, params, is_message).await?))
}

/// Lets the model use a tool until it has an answer. The last round offers it no choice.
pub async fn tool_loop(call: &Call) -> Outcome {
    let tool = json!({"name": "roll", "description": "Rolls a die.", "inputSchema": {"type": "object"}});
    let mut messages = vec![user(content::text("Roll a die, and say what it shows."))];
    for round in 1..=MAX_ROUNDS {
        let mode = if round < MAX_ROUNDS { "auto" } else { "none" };
        let params =
            json!({"messages": messages, "maxTokens": 50, "tools": [tool], "toolChoice": {"mode": mode}});
        let answer = call.ask(&format!("round-{round}"), Need::SamplingTools, params, is_message).await?;
        let uses = blocks(&answer).iter().filter(|block| block["type"] == "tool_use");
        let results: Vec<_> = uses
            .map(|used| json!({"type": "tool_result", "toolUseId": used["id"], "content": [content::text("4")]}))
            .collect();
        if results.is_empty() {
            return Ok(report(&answer));
        }
        messages.push(json!({"role": "assistant", "content": answer["content"]}));
        messages.push(user(results.into()));
    }
    Err(Stop::failed("The model kept using tools."))
}

fn user(content: Value) -> Value {
    json!({"role": "user", "content": content})
}

fn report(answer: &Value) -> Value {
    let said: String = blocks(answer).iter().filter_map(|block| block["text"].as_str()).collect();
    text_result(format!("The model said: {said}"))
}

fn blocks(answer: &Value) -> &[Value] {
    answer["content"].as_array().map_or(std::slice::from_ref(&answer["content"]), Vec::as_slice)
}

fn is_message(answer: &Value) -> bool {
    matches!(answer["role"].as_str(), Some("user" | "assistant"))
        && answer["model"].is_string()
        && blocks(answer).iter().all(is_block)
}

fn is_block(block: &Value) -> bool {
    let has_strings = |keys: &[&str]| keys.iter().all(|key| block[key].is_string());
    match block["type"].as_str() {
        Some("text") => has_strings(&["text"]),
        Some("image" | "audio") => has_strings(&["data", "mimeType"]),
        Some("tool_use") => has_strings(&["id", "name"]) && block["input"].is_object(),
        _ => false,
    }
}
