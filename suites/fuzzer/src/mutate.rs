//! New episodes from those that drew a new kind of answer.

use protocol::model::{Choices, generate, hard};
use serde_json::Value;

use crate::ids::Ids;
use crate::step::{Send, Step};

/// Members that say where a message goes. Changing them would make another message, not a variant.
const ROUTING: &[&str] = &["id", "jsonrpc", "method", "nextCursor", "progressToken", "requestId", "uri"];

/// A variant of `kept`, which may borrow from `other`.
pub fn mutate(kept: &[Step], other: &[Step], ids: &mut Ids, choices: &mut Choices<'_>) -> Vec<Step> {
    let (mut steps, mut other) = (kept.to_vec(), other.to_vec());
    ids.renew(&mut steps);
    ids.renew(&mut other);
    let at = choices.below(steps.len());
    match choices.below(10) {
        0..=6 => {
            if let Some(send) = steps.get_mut(at).and_then(Step::message_mut) {
                mutate_message(send, other.iter().find_map(Step::message), choices);
            }
        }
        7 => steps.extend(other),
        8 => _ = steps.splice(at..at, other),
        _ => {
            let mut again = steps.clone();
            ids.renew(&mut again);
            steps.extend(again);
        }
    }
    steps
}

fn mutate_message(send: &mut Send, other: Option<&Send>, choices: &mut Choices<'_>) {
    let member = if send.answers.is_some() { "result" } else { "params" };
    let Some(mut message) = send.value().filter(|message| message[member].is_object()) else { return };
    let params = &mut message[member];
    // Arguments may hold a host, which only `harden` leaves alone.
    let arguments = params.as_object_mut().and_then(|members| members.remove_entry("arguments"));
    match (choices.below(6), arguments) {
        (0..=3, Some((key, mut arguments))) => {
            harden(&mut arguments, choices);
            params[key] = arguments;
        }
        (choice, arguments) => {
            match choice {
                0..=3 => harden(params, choices),
                4 => generate::mutate(params, choices),
                _ => borrow_member(params, other.and_then(Send::value), choices),
            }
            params.as_object_mut().into_iter().zip(arguments).for_each(|(m, (k, v))| _ = m.insert(k, v));
        }
    }
    *send = send.with(&message);
}

fn borrow_member(params: &mut Value, other: Option<Value>, choices: &mut Choices<'_>) {
    let Some(Value::Object(members)) =
        other.map(|mut other| other.get_mut("params").map(Value::take).unwrap_or_default())
    else {
        return;
    };
    let index = choices.below(members.len());
    if let Some((key, value)) =
        members.into_iter().nth(index).filter(|(key, _)| key != "_meta" && key != "inputResponses")
    {
        params[key] = value;
    }
}

/// Makes one string or number inside `value` a hard one.
pub fn harden(value: &mut Value, choices: &mut Choices<'_>) {
    match leaf(value, choices) {
        Some(Value::String(text)) => match choices.below(4) {
            0 => text.push_str(&hard::text(choices)),
            1 => text.insert_str(0, &hard::text(choices)),
            _ => *text = hard::text(choices),
        },
        Some(Value::Bool(flag)) => *flag = !*flag,
        Some(other) => *other = hard::number(choices),
        None => {}
    }
}

/// Some scalar inside `value` that may be changed: not a made-up host, which must stay made up.
pub fn leaf<'v>(value: &'v mut Value, choices: &mut Choices<'_>) -> Option<&'v mut Value> {
    match value {
        Value::Object(members) => {
            let free = |key: &String| !ROUTING.contains(&key.as_str()) && !key.ends_with("rotocolVersion");
            let index = choices.below(members.keys().filter(|key| free(key)).count());
            leaf(members.iter_mut().filter(|(key, _)| free(key)).nth(index)?.1, choices)
        }
        Value::Array(items) => {
            let index = choices.below(items.len());
            leaf(items.get_mut(index)?, choices)
        }
        Value::String(text) if text.contains(".invalid") => None,
        scalar => Some(scalar),
    }
}
