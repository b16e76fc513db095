//! Saying what a step of a scenario sent, and what was wrong with its answer.

use protocol::sequence::Save;
use protocol::text::{counted, nearest};

use super::bindings::Bindings;
use super::expect::{Got, Mismatch};
use super::script::{Action, Step};
use crate::app::player::text_of;
use crate::common::inventory::Listing;
use crate::prelude::*;

const MAX_VALUE_CHARS: usize = 160;

/// The kind of a failure with the server's words. `None` if the request succeeded.
pub fn failure(reply: &Reply, bindings: &Bindings) -> Option<String> {
    let said = bindings.hide(&said(reply)).split_whitespace().collect::<Vec<_>>().join(" ");
    let failure = match reply.error_code() {
        _ if reply.result().get("isError").is_true() => Some("isError".into()),
        _ if reply.is_result() => None,
        Some(code) => Some(format!("error {code}")),
        None => Some(bindings.hide(&reply.to_string())),
    };
    failure.map(|kind| if said.is_empty() { kind } else { format!("{kind}: {}", clip(&said, 300)) })
}

/// Goes after the error of a tool that is not listed.
pub fn misnamed(action: &Action, tools: Option<&Listing>) -> String {
    let Action::Call(name) = action else { return String::new() };
    let listed: Vec<_> = tools.into_iter().flat_map(Listing::keys).collect();
    match nearest(name, &listed) {
        Some(same) if same == name => String::new(),
        Some(other) => {
            format!("; the server lists no such tool, and the nearest is {:?}", clip(other, 60))
        }
        None => "; the server lists no tools".into(),
    }
}

pub fn unsaved(name: &str, save: &Save, answer: Json, bindings: &Bindings) -> String {
    let at = save.pointer();
    match (save, values::learned::take(&Save::At(at.clone()), answer)) {
        (Save::Matched { pattern, .. }, Some(got)) => {
            let got = clip(&bindings.hide(&got.to_string()), MAX_VALUE_CHARS).into_owned();
            format!("at {at}, expected a match of /{pattern}/ for ${{{name}}} but got {got}")
        }
        _ => format!("at {at}, expected a value for ${{{name}}} but got nothing"),
    }
}

pub fn mismatch(Mismatch { path, expected, got }: &Mismatch, bindings: &Bindings) -> String {
    let names = |names: &[String]| match names {
        [] => "no members".into(),
        _ => names.join(", "),
    };
    let (mut expected, mut got) = match got {
        Got::Scalar(value) => (expected.to_string(), value.to_string()),
        Got::Object(members) => (expected.to_string(), format!("an object with {}", names(members))),
        Got::List(length) => (expected.to_string(), format!("a list of {}", counted(*length, "item"))),
        Got::NoMember(others) => {
            (expected.to_string(), format!("nothing (its object has {})", names(others)))
        }
        Got::NoItem(length) => {
            (format!("an item {expected}"), format!("a list of {} that lacks it", counted(*length, "item")))
        }
    };
    (expected, got) = (bindings.without_secrets(&expected), bindings.hide(&got));
    // Long texts are shown from shortly before they part.
    let alike = expected.chars().zip(got.chars()).take_while(|(one, other)| one == other).count();
    let skipped = if alike > MAX_VALUE_CHARS / 2 { alike - MAX_VALUE_CHARS / 4 } else { 0 };
    let [expected, got] = [expected, got].map(|text| {
        let rest: String = text.chars().skip(skipped).take(MAX_VALUE_CHARS + 1).collect();
        format!("{}{}", if skipped > 0 { "…" } else { "" }, clip(&rest, MAX_VALUE_CHARS))
    });
    format!("at {path}, expected {expected} but got {got}")
}

pub fn request_line(Step { action, arguments, .. }: &Step) -> String {
    let name = (!matches!(action, Action::Request(_))).then(|| action.name().to_owned());
    let arguments = (*arguments != json!({})).then(|| arguments.to_string());
    [action.method().into()].into_iter().chain(name).chain(arguments).collect::<Vec<_>>().join(" ")
}

/// The words of an error, or of a result with `isError`.
fn said(reply: &Reply) -> String {
    match reply.error().get("message").as_str() {
        Some(message) => clip(message, 16_000).into(),
        None if reply.result().get("isError").is_true() => text_of(reply.result()),
        None => String::new(),
    }
}
