//! What the reference client says to a server's requests.

use protocol::json::Document;
use protocol::wire::code;
use protocol::{Method, model};

use super::Agent;
use super::steps::example;
use crate::prelude::*;

/// What the specification gives for a request that the user turns down.
const REJECTED: i64 = -1;

impl Agent {
    /// A result, or an error object.
    pub(super) fn answer(&self, method: Option<Method>, params: &Value) -> Result<Value, Value> {
        let revision = self.revision.get().unwrap_or(Era::Handshake.newest());
        let declares = |name| self.habits.capabilities[name].is_object();
        let method = method.filter(|method| match method {
            Method::Ping => true,
            Method::ListRoots => declares("roots"),
            Method::CreateMessage => declares("sampling"),
            Method::Elicit => declares("elicitation") && revision >= Revision::V2025_06_18,
            _ => false,
        });
        let method = method.ok_or_else(|| error(code::METHOD_NOT_FOUND, "Method not found"))?;
        let given = Document::from(&if params.is_null() { json!({}) } else { params.clone() });
        if !model::check_params(method, revision, given.root()).is_empty() {
            return Err(error(code::INVALID_PARAMS, "Invalid params"));
        }
        match method {
            Method::ListRoots => Ok(json!({"roots": [{"uri": "file:///example", "name": "Example"}]})),
            Method::CreateMessage => self.sample(params),
            Method::Elicit => self.elicit(params),
            _ => Ok(json!({})),
        }
    }

    fn sample(&self, params: &Value) -> Result<Value, Value> {
        let uses_tools = params.get("tools").or(params.get("toolChoice")).is_some();
        if uses_tools && !self.habits.capabilities["sampling"]["tools"].is_object() {
            return Err(error(code::INVALID_PARAMS, "This client's model has no tools"));
        }
        if !tool_results_fit(params["messages"].as_array().map_or(&[], Vec::as_slice)) {
            return Err(error(code::INVALID_PARAMS, "The tool results do not match the tool uses"));
        }
        if self.habits.refuses {
            return Err(error(REJECTED, "The user said no"));
        }
        let (content, reason) = match params["toolChoice"]["mode"] == "required" {
            true => (
                json!({"type": "tool_use", "id": "use-1", "name": params["tools"][0]["name"], "input": {}}),
                "toolUse",
            ),
            false => (json!({"type": "text", "text": "Hello."}), "endTurn"),
        };
        Ok(json!({"role": "assistant", "model": "reference", "content": content, "stopReason": reason}))
    }

    fn elicit(&self, params: &Value) -> Result<Value, Value> {
        let (mode, modes) =
            (params["mode"].as_str().unwrap_or("form"), &self.habits.capabilities["elicitation"]);
        if !modes[mode].is_object() && (mode != "form" || modes["url"].is_object()) {
            return Err(error(code::INVALID_PARAMS, "This client does not have that mode"));
        }
        Ok(match mode {
            _ if self.habits.refuses => json!({"action": "decline"}),
            "form" => json!({"action": "accept", "content": example(&params["requestedSchema"])}),
            _ => json!({"action": "accept"}),
        })
    }
}

/// Whether each message with tool uses is followed by one with their results, and nothing else.
fn tool_results_fit(messages: &[Value]) -> bool {
    let blocks =
        |message: &Value| message["content"].as_array().cloned().unwrap_or(vec![message["content"].clone()]);
    let mut owed = 0;
    for blocks in messages.iter().map(blocks) {
        let count = |kind| blocks.iter().filter(|block| block["type"] == kind).count();
        if count("tool_result") != owed || (owed > 0 && blocks.len() != owed) {
            return false;
        }
        owed = count("tool_use");
    }
    owed == 0
}

fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}
