//! Finding the value that a step saves.

use protocol::Json;
use protocol::json::Document;
use protocol::sequence::Save;
use regex::Regex;
use serde_json::Value;

/// `answer` is a result, or an error. `None` if the value is not there.
pub fn take(save: &Save, answer: Json) -> Option<Value> {
    match save {
        Save::At(at) => follow(answer, at, &mut |json| json.exists().then(|| json.to_value())),
        Save::Matched { at, pattern } => {
            let pattern = Regex::new(pattern).ok()?;
            with_text_at(answer, at, |text| Some(pattern.captures(text)?.get(1)?.as_str().into()))?
        }
    }
}

/// What keeps `save` from ever finding a value.
pub fn flaw_of(save: &Save) -> Option<String> {
    let at = save.pointer();
    match save {
        _ if !at.is_empty() && !at.starts_with('/') => {
            Some(format!("the JSON Pointer {at:?} does not begin with /"))
        }
        Save::At(_) => None,
        Save::Matched { pattern, .. } => match Regex::new(pattern) {
            Ok(regex) => {
                (regex.captures_len() < 2).then(|| format!("{pattern:?} has no group for the value"))
            }
            Err(cause) => Some(cause.to_string()),
        },
    }
}

pub(super) fn with_text_at<T>(answer: Json, at: &str, mut read: impl FnMut(&str) -> T) -> Option<T> {
    follow(answer, at, &mut |json| json.as_str().map(&mut read))
}

fn follow<T>(json: Json, pointer: &str, read: &mut dyn FnMut(Json) -> Option<T>) -> Option<T> {
    if pointer.is_empty() {
        return read(json);
    }
    if let Some(text) = json.as_str() {
        let inner = Document::parse(text).ok().filter(|inner| inner.root().as_str().is_none())?;
        return follow(inner.root(), pointer, read);
    }
    let pointer = pointer.strip_prefix('/')?;
    let (token, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    let nth = |sign| json.raw_entries().nth(token.strip_prefix(sign)?.parse().ok()?);
    let next = match json.get(&token.replace("~1", "/").replace("~0", "~")) {
        _ if json.is_array() => json.at(token.parse().ok()?),
        member if member.exists() => member,
        _ => nth('*').map(|(_, member)| member).or_else(|| nth('@').map(|(name, _)| name))?,
    };
    follow(next, rest, read)
}
