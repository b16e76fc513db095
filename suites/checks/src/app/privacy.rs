//! Showing steps and what they drew without the user's data.

use std::collections::BTreeMap;
use std::ops::Range;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use protocol::calls::Outcome;
use protocol::sequence::{Save, Step, Target};

use super::played::Played;
use super::{Application, Trace};
use crate::common::defects::{Defect, Kind};
use crate::prelude::*;

/// An error is searched for the values in this many of the latest answers, and for all that were saved.
const RECENT_STEPS: usize = 60;
/// A shorter value that we never sent could be anything.
pub(super) const SHORTEST: usize = 3;
const MAX_EVIDENCE_STEPS: usize = 8;

impl Trace {
    /// `text` with `${name}` for each learned value. That also keeps a message the same from run to run.
    pub(super) fn hide(&self, text: &str, app: &Application) -> String {
        let text = text.replace(&format!("zq{}", self.unique), "zq${unique}");

        let saved = self.saved.iter().filter(|(_, saved)| saved.step >= self.start);
        let mut known: Vec<_> =
            saved.flat_map(|(name, it)| spellings(&it.value).map(|it| (it, &**name))).collect();
        let found = self.sequence().iter().rev().take(RECENT_STEPS).flat_map(|played| &played.found);
        let found = found.filter_map(|found| found.value.as_str());
        let private = found.filter(|it| it.len() >= SHORTEST && text.contains(it) && !app.vocabulary.has(it));
        known.extend(private.map(|value| (value.into(), "value")));
        mask(text, known)
    }

    /// The line of a defect. The runtime's own phrase stays whole, although the user's data may quote it.
    pub(super) fn quote(&self, Defect { kind, line, at }: &Defect, app: &Application) -> String {
        let at = if *kind == Kind::MissingKey { 0..0 } else { at.clone() };
        // The number of a Rust thread differs from run to run.
        let start = if line.starts_with("thread '") { at.start } else { 0 };
        let (before, after) = (self.hide(&line[start..at.start], app), self.hide(&line[at.end..], app));
        let before: String = before.chars().skip(before.chars().count().saturating_sub(120)).collect();
        format!("{before}{}{}", &line[at], clip(&after, 200)).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The `blamed` steps and those that gave them their values, as a case has them.
    pub(super) fn evidence(&self, blamed: &[usize], app: &Application) -> Vec<Evidence> {
        let part = self.with_sources(blamed.iter().copied());
        let steps = part.iter().zip(self.steps(&part)).skip(part.len().saturating_sub(MAX_EVIDENCE_STEPS));
        let mut lines = Vec::new();
        for (played, step) in steps.map(|(index, step)| (&self.played[*index], step)) {
            let response = played.reply.as_ref().and_then(|reply| reply.response.as_ref());
            let line = |from, at, text: String| Evidence {
                from: Some(from),
                ..Evidence::event(at, clip(&text, 240))
            };
            lines.push(line(Role::Client, played.sent_at, request(&step)));
            lines.extend(
                response.map(|it| line(Role::Server, it.stamp.at, self.response(played, &step, app))),
            );
        }
        lines.sort_by(|one, other| one.ms.total_cmp(&other.ms));
        lines
    }

    fn response(&self, played: &Played, step: &Step, app: &Application) -> String {
        let origins = origins(&step.save);
        let said = match crate::common::defects::find(&played.error)
            .filter(|_| played.outcome == Outcome::Crashed)
        {
            Some(defect) => self.quote(&defect, app),
            None => self.hide(played.error.lines().next().unwrap_or_default(), app),
        };
        match played.reply.as_ref().and_then(Reply::error_code) {
            Some(code) => format!("error {code}{origins}: {said}"),
            None if played.answer().get("isError").is_true() => format!("isError{origins}: {said}"),
            None => format!("a result{origins}"),
        }
    }
}

/// `text` with `${name}` in the place of each value that is `known` by that name.
pub(super) fn mask(text: String, mut known: Vec<(String, &str)>) -> String {
    // Of two names for one value, the choice must not be left to chance.
    known.sort_by_key(|(value, name)| (std::cmp::Reverse(value.len()), *name == "value", *name));
    let mut masks: BTreeMap<usize, (usize, &str)> = BTreeMap::new();
    for (value, name) in known.iter().filter(|(value, _)| !value.is_empty()) {
        for at in text.match_indices(value).map(|(at, _)| at..at + value.len()) {
            let is_free = masks.range(..at.end).next_back().is_none_or(|(_, (end, _))| *end <= at.start);
            masks.extend((is_free && stands_alone(&text, &at)).then_some((at.start, (at.end, *name))));
        }
    }
    let (mut masked, mut from) = (String::new(), 0);
    for (start, (end, name)) in masks {
        masked.extend([&text[from..start], "${", name, "}"]);
        from = end;
    }
    masked + &text[from..]
}

/// Goes after the kind of an answer.
pub(super) fn origins(saves: &BTreeMap<String, Save>) -> String {
    saves.iter().map(|(name, save)| format!(", with ${{{name}}} in {}", save.pointer())).collect()
}

fn request(step: &Step) -> String {
    let mut text = step.target.method().to_string();
    if let Target::Tool(name) | Target::Prompt(name) | Target::Resource(name) = &step.target {
        text += &format!(" {name}");
    }
    if step.arguments != json!({}) {
        text += &format!(" {}", step.arguments);
    }
    text
}

pub(super) fn spellings(value: &Value) -> impl Iterator<Item = String> + use<> {
    let (json, plain) = (value.to_string(), value.as_str().map_or_else(|| value.to_string(), String::from));
    let encoded = utf8_percent_encode(&plain, NON_ALPHANUMERIC).to_string();
    let in_a_path = plain.replace(' ', "%20");
    [json.trim_matches('"').into(), encoded, in_a_path, plain].into_iter()
}

/// A short value may be part of another word, a line number or an address.
fn stands_alone(text: &str, at: &Range<usize>) -> bool {
    let (before, after) = (&text[..at.start], &text[at.end..]);
    let is_in_a_place = (before.strip_suffix(':').is_some_and(|it| it.ends_with(char::is_alphanumeric))
        || before.strip_suffix('.').is_some_and(|it| it.ends_with(char::is_numeric))
        || after.strip_prefix('.').is_some_and(|it| it.starts_with(char::is_numeric)))
        && text[at.clone()].parse::<u32>().is_ok();
    at.len() >= 8
        || !(before.ends_with(char::is_alphanumeric)
            || after.starts_with(char::is_alphanumeric)
            || is_in_a_place)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_number_is_masked_only_where_it_stands_alone() {
        let masked =
            super::mask("page 1 at 127.0.0.1, in a.py:1; no page 1.".into(), vec![("1".into(), "id")]);
        assert_eq!(masked, "page ${id} at 127.0.0.1, in a.py:1; no page ${id}.");
    }
}
