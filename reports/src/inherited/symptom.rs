//! A breach without what differs between two subjects on one SDK: their names, ids, times and data.

use std::sync::LazyLock;

use protocol::layer::Layer;
use protocol::report::{Check, Run};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use values::own_regex;

use crate::finding::breaches;

/// What a bare server says where its SDK passes on the application's words. In a profile it matches any.
const ANY_WORDS: &str = "(own words)";
/// What is added to the message of a check whose first breach is inherited, and some other is not.
pub const PARTLY: &str = "; that comes from the SDK, but this may not: ";
const WORDS_KEPT: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Symptom {
    pub id: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    key: String,
    message: String,
    /// For a crash, how the last error on stderr begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// The subject's own text, as a message quotes it. It may be cut short.
static QUOTE: LazyLock<Regex> = LazyLock::new(|| own_regex(r#"\("((?:[^"\\…]|\\[^…])*)\\?(?:"|…)\)"#));
static NAME: LazyLock<Regex> = LazyLock::new(|| own_regex(r#""[^"]*"|\$\{\w+\}\S*|\b\w+://\S*"#));
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| own_regex(r"\b(required argument) \S+"));
static METHODS: LazyLock<Regex> = LazyLock::new(|| {
    let method = r"(?:ping|(?:tools|prompts|resources|completion|logging|server)/[\w/]+)";
    own_regex(&format!(r"\b{method}(?:, {method})*\b"))
});
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r"((?:error|HTTP|code) )?-?\b\d+(?:[.,-]\d+)*\b"));
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"(?m)^[\s|]*(?:\w+\.)*(\w+Error\b.*|Error:.*|panic: .*)|(panicked at.*\n.*)")
});

pub fn can_be_inherited(check: &Check) -> bool {
    check.is_breach() && check.layer == Layer::Protocol
}

impl Symptom {
    /// One for each breach, if `check` is of a kind that can be inherited.
    pub fn all_of(check: &Check, run: &Run) -> Vec<Self> {
        let last_error = check.stderr.as_ref().and_then(|stderr| ERROR.captures_iter(stderr).last());
        let error = last_error.map(|found| opening(found.extract::<1>().1[0]));
        let prompts = run.inventory.iter().flat_map(|it| it.prompts.iter().flatten());
        let is_a_name = |key: &str| {
            run.tools.iter().any(|tool| tool == key)
                || prompts.clone().any(|it| it["name"] == key)
                || key.contains("${")
        };
        let symptom = |(key, message): (Option<&str>, &str)| Self {
            id: check.id.clone(),
            key: key
                .filter(|key| !is_a_name(key))
                .map(|key| METHODS.replace_all(key, "METHOD").into())
                .unwrap_or_default(),
            message: general(message.split(PARTLY).next().unwrap_or_default()),
            error: error.clone(),
        };
        breaches(check).filter(|_| can_be_inherited(check)).map(symptom).collect()
    }

    pub fn covers(&self, seen: &Self) -> bool {
        let has_the_message = match self.message.split_once(ANY_WORDS) {
            Some((before, after)) => seen.message.starts_with(before) && seen.message.ends_with(after),
            None => seen.message == self.message,
        };
        let has_the_error = self.error == seen.error || self.error.as_deref() == Some(ANY_WORDS);
        (&self.id, &self.key) == (&seen.id, &seen.key) && has_the_message && has_the_error
    }

    /// What is left of it if another program has it too. Where the SDK gives up, each logs that in its own way.
    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        let error = if self.error == other.error { self.error.clone() } else { Some(ANY_WORDS.into()) };
        Some(Self { error, ..self.clone() }).filter(|shared| shared.covers(other))
    }

    /// The fuzzer gets there by other inputs, which its key and its message name, and files a crash under one id.
    pub fn shows_in_a_case(&self, seen: &Self) -> bool {
        let after_the_input = self.message.strip_prefix("after ").and_then(|rest| rest.rsplit_once(", the "));
        match after_the_input.filter(|_| self.error.is_some()) {
            Some((_, end)) => self.error == seen.error && seen.message.contains(end),
            None => {
                (&self.id, &self.error) == (&seen.id, &seen.error) && seen.message.contains(&self.message)
            }
        }
    }
}

fn general(message: &str) -> String {
    let message = QUOTE.replace_all(message, |quote: &Captures| format!("({})", opening(&quote[1])));
    let message = NAME.replace_all(&message, "NAME");
    let message = ARGUMENT.replace_all(&message, "$1 NAME");
    let message = METHODS.replace_all(&message, "METHOD");
    let number = |number: &Captures| if number.get(1).is_some() { number[0].to_owned() } else { "N".into() };
    NUMBER.replace_all(&message, number).into()
}

/// The first words of a subject's text, up to anything that looks like a value.
fn opening(text: &str) -> String {
    let text = text.replace("\\n", " ");
    let is_a_value =
        |word: &&str| word.contains(['{', '[', '\'', '"', '/', '_', '\\']) || word.contains("caliper");
    let words = text.split_whitespace().take_while(|word| !is_a_value(word));
    let words =
        words.map(|word| word.trim_matches(|c: char| !c.is_alphabetic())).filter(|word| !word.is_empty());
    words.take(WORDS_KEPT).collect::<Vec<_>>().join(" ")
}
