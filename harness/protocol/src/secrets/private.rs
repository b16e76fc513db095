//! The user's data that we take from answers and send back: the URIs of listed resources, cursors and ids.
//!
//! In output each has a stand-in, such as `${resource_1a2b3c4d}`. That is made from the value alone, so a baseline or
//! a saved case means the same resource in every run.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use rustc_hash::FxHashMap;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Further and longer values are not remembered.
const MAX_VALUES: usize = 100_000;
const MAX_BYTES: usize = 4096;
/// A shorter value, or the shorter start of one that was cut, could be anything.
const SHORTEST: usize = 6;

#[derive(Clone, Copy, Debug)]
pub enum Learned {
    Resource,
    Cursor,
    Value,
}

impl Learned {
    pub fn stand_in(self, value: &str) -> String {
        let digest: String = Sha256::digest(value)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("${{{}_{digest}}}", self.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Resource => "resource",
            Self::Cursor => "cursor",
            Self::Value => "value",
        }
    }

    /// Says where the values of this kind come from, if `stand_in` is one of them.
    pub(super) fn explain(stand_in: &str) -> Option<String> {
        let kinds = [
            (Self::Resource, "a URI that the server lists"),
            (Self::Cursor, "a nextCursor of a list"),
            (Self::Value, "a value from an answer"),
        ];
        let (kind, source) = kinds.into_iter().find(|(kind, _)| stand_in[2..].starts_with(kind.name()))?;
        Some(format!("${{{}_…}} stands for {source}, which --verbose shows in the terminal", kind.name()))
    }
}

/// Whether two keys of breaches are the same, though one may be a resource's URI and the other its stand-in.
pub fn is_same_key(one: Option<&str>, other: Option<&str>) -> bool {
    let stands_for =
        |stand_in: &str, uri: &str| stand_in.starts_with("${") && Learned::Resource.stand_in(uri) == stand_in;
    one == other
        || one.zip(other).is_some_and(|(one, other)| stands_for(one, other) || stands_for(other, one))
}

#[derive(Default)]
pub(super) struct PrivateValues {
    /// For each value, plain and as in JSON, its stand-in. It is empty if they are not to be hidden.
    hidden: BTreeMap<String, String>,
    /// For each stand-in, its value.
    values: FxHashMap<String, String>,
    /// The stand-ins that have been put into some text, with their values.
    pub used: BTreeMap<String, String>,
}

impl PrivateValues {
    pub fn learn(&mut self, kind: Learned, value: &str, hides: bool) {
        let could_be_a_word = value.len() < SHORTEST || value.chars().all(char::is_alphabetic);
        if could_be_a_word
            || value.len() > MAX_BYTES
            || self.values.len() >= MAX_VALUES
            || self.hidden.contains_key(value)
        {
            return;
        }
        let stand_in = kind.stand_in(value);
        if hides {
            self.hidden.extend([value.into(), in_json(value)].map(|spelling| (spelling, stand_in.clone())));
        }
        self.values.insert(stand_in, value.into());
    }

    pub fn shown<'a>(&'a self, value: &'a str) -> &'a str {
        self.hidden.get(value).map_or(value, String::as_str)
    }

    /// Where `text` has a hidden value, or the start of one before an ellipsis, and what to put there.
    pub fn masks(&mut self, text: &str) -> Vec<(Range<usize>, String)> {
        let mut masks = Vec::<(Range<usize>, String)>::new();
        for (at, _) in text.char_indices().filter(|_| !self.hidden.is_empty()) {
            let is_inside = masks.last().is_some_and(|(range, _)| at < range.end)
                || text[..at].ends_with(char::is_alphanumeric);
            if let Some((length, stand_in)) = (!is_inside).then(|| self.at_start_of(&text[at..])).flatten() {
                masks.push((at..at + length, stand_in.into()));
            }
        }
        let used = masks.iter().filter_map(|(_, stand_in)| self.values.get_key_value(stand_in));
        self.used.extend(used.map(|(stand_in, value)| (stand_in.clone(), value.clone())));
        masks
    }

    /// The longest that `text` begins with.
    fn at_start_of(&self, text: &str) -> Option<(usize, &str)> {
        let mut found = None;
        for end in (SHORTEST..=text.len()).filter(|end| text.is_char_boundary(*end)) {
            let (start, rest) = text.split_at(end);
            let next = self.hidden.range::<str, _>((Bound::Included(start), Bound::Unbounded)).next();
            let Some((value, stand_in)) = next.filter(|(value, _)| value.starts_with(start)) else { break };
            if rest.starts_with('…') || (value == start && !rest.starts_with(char::is_alphanumeric)) {
                found = Some((end, stand_in.as_str()));
            }
        }
        found
    }

    /// Where a message has a stand-in, and the value to put there.
    pub fn restorations(&self, message: &str) -> Vec<(Range<usize>, String)> {
        let restore = |(at, _)| {
            let end = at + message[at..].bytes().take(32).position(|byte| byte == b'}')? + 1;
            Some((at..end, in_json(self.values.get(&message[at..end])?)))
        };
        message.match_indices("${").filter_map(restore).collect()
    }
}

fn in_json(value: &str) -> String {
    let quoted = Value::from(value).to_string();
    quoted[1..quoted.len() - 1].into()
}
