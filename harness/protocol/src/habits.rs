//! How a subject writes what its SDK, and not its own code, puts on the wire. That tells one SDK from another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Json;
use crate::wire::Message;

pub type Habits = BTreeMap<Habit, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Habit {
    /// The layout of its first request, or of its answer to ours.
    Opening,
    /// The layout of a client's first notification.
    Notification,
    /// The order of the protocol's own keys in the `_meta` of a client's first request that has them.
    Meta,
    /// A server's answer to a method that does not exist.
    UnknownMethod,
    /// A server's answer to params of the wrong type.
    WrongType,
}

/// What a subject may add or leave out is no habit.
const ALWAYS_THERE: [&str; 6] =
    ["protocolVersion", "capabilities", "serverInfo", "clientInfo", "code", "message"];
const WORDS_KEPT: usize = 4;
const LONGEST_WORD: usize = 40;

/// The order of a message's members, its spacing, a request's id, and the code and first words of an error.
pub fn layout(message: &Message) -> String {
    let known = |holder: Json| {
        let names: Vec<_> =
            holder.entries().map(|(name, _)| name).filter(|it| ALWAYS_THERE.contains(it)).collect();
        if names.is_empty() { String::new() } else { format!("({})", names.join(" ")) }
    };
    let member = |(name, value): (&str, Json)| match name {
        "id" if message.is_request() => Some(format!("id={value:.12}")),
        "jsonrpc" | "id" | "method" | "params" | "result" | "error" => {
            Some(format!("{name}{}", known(value)))
        }
        _ => None,
    };
    let mut parts: Vec<_> = message.json().entries().filter_map(member).collect();
    parts.extend(message.text().contains("\"jsonrpc\": ").then(|| "spaced".into()));
    parts.extend(message.error_code().map(|code| code.to_string()));
    let words = message.error().get("message").as_str().unwrap_or_default().split_whitespace();
    parts.extend(words.filter(|word| word.len() <= LONGEST_WORD).take(WORDS_KEPT).map(String::from));
    parts.join(" ")
}

pub fn meta_order(message: &Message) -> Option<String> {
    let keys = message.meta().entries().filter_map(|(key, _)| key.strip_prefix("io.modelcontextprotocol/"));
    let is_usual = |key: &&str| ["protocolVersion", "clientInfo", "clientCapabilities"].contains(key);
    Some(keys.filter(is_usual).collect::<Vec<_>>().join(" ")).filter(|order| !order.is_empty())
}
