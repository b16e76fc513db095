//! Keeping secrets, and the user's `private` data, out of all output.
//!
//! A secret is known by where it stands (`find`). It is then masked in every value that a subject or the user has
//! supplied, in whatever spelling (`matching`). Our own words, ids and methods are left whole.

mod find;
mod json;
mod matching;
mod plain;
mod private;
mod quoting;
mod shell;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

pub use find::Origin;
pub use json::MASK;
pub use private::{Learned, is_same_key};
pub use shell::{ShellLine, from_variable, quote};

use crate::report::{Check, Report, Status};
use matching::{Match, Matcher};
use private::PrivateValues;

/// Values to redact. Clones share them, so a token that is obtained during a run can be added.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    secrets: Matcher,
    private: PrivateValues,
}

impl Secrets {
    /// Those among our own variables, which a subject inherits and may print.
    pub fn of_environment() -> Self {
        let secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            secrets.add_within(&value);
            if plain::is_named_a_secret(&name, &value) {
                secrets.add(&value);
            }
        }
        secrets
    }

    /// A value that is a secret by its place, such as a token.
    pub fn add(&self, secret: &str) {
        // `Bearer abc` may be echoed as `abc`.
        let credential = secret.split_once(' ').filter(|(scheme, rest)| {
            !rest.contains(' ')
                && (plain::looks_random(rest) || ["bearer", "basic"].contains(&&*scheme.to_lowercase()))
        });
        let matcher = &mut self.known().secrets;
        for secret in [secret.trim()].into_iter().chain(credential.map(|(_, rest)| rest)) {
            if secret.parse::<crate::Revision>().is_err() {
                matcher.add(secret);
                matcher.add(&utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string());
                in_base64(secret).for_each(|encoded| matcher.add(&encoded));
            }
        }
    }

    /// A variable that is set for the subject. Its value is a secret unless it is plainly a word, number or path.
    pub fn add_variable(&self, name: &str, value: &str) {
        self.add_within(value);
        if plain::is_secret_variable(name, value) {
            self.add(value);
        }
    }

    /// The secrets within a URL or a connection string.
    pub fn add_within(&self, text: &str) {
        find::in_text(text).into_iter().for_each(|found| self.add(&text[found.at]));
    }

    pub fn add_command(&self, command: &[String], origin: Origin) {
        for (word, found) in command.iter().zip(find::in_command(command, origin)) {
            self.add_within(word);
            found.into_iter().for_each(|found| self.add(&word[found.at]));
        }
    }

    /// Masks them in text that is wholly the subject's, such as its stderr.
    pub fn redact(&self, text: &mut String) {
        self.hide_private(text);
        self.redact_from(text, 0);
    }

    /// A value of ours with them masked. It holds none of the user's data, only the names that stand for it.
    pub fn without_secrets(&self, value: &str) -> String {
        let mut value = value.to_owned();
        self.redact_from(&mut value, 0);
        value
    }

    /// Masks them in the values of a message, or of what is shown of one.
    pub fn redact_message(&self, text: &mut String) {
        if !text.trim_start().starts_with(['{', '[']) {
            return self.redact(text);
        }
        self.hide_private(text);
        let matches = self.find(text);
        if !matches.is_empty() {
            replace(text, json::masks(text, &matches));
        }
    }

    pub fn redact_value(&self, value: &mut Value) {
        let mut text = value.to_string();
        self.redact_message(&mut text);
        *value = serde_json::from_str(&text).unwrap_or_else(|_| MASK.into());
    }

    /// Masks them in a sentence of ours. One that is a common word counts only from where the sentence quotes.
    pub fn redact_sentence(&self, text: &mut String) {
        self.hide_private(text);
        self.redact_from(text, text.find([':', '"', '(', '`', '=']).unwrap_or(text.len()));
    }

    fn redact_from(&self, text: &mut String, quoted_from: usize) {
        let matches =
            self.find(text).into_iter().filter(|found| !found.is_word || found.at.start >= quoted_from);
        replace(text, matches.map(|found| (found.at, MASK.into())).collect());
    }

    /// Redacts every text that a subject can have reached. A `rerun` line is built without secrets.
    pub fn redact_report(&self, report: &mut Report) {
        let mut sentences: Vec<_> = report.error.iter_mut().chain(&mut report.notes).collect();
        sentences.extend(report.unjudged.iter_mut().map(|unjudged| &mut unjudged.error));
        for run in &mut report.runs {
            sentences.extend([&mut run.subject.name, &mut run.subject.version]);
            sentences.extend(run.notes.iter_mut().chain(&mut run.tools).chain(&mut run.label));
            for calls in &mut run.calls {
                calls.why_not.iter_mut().chain(&mut calls.settings).for_each(|text| self.redact(text));
                sentences.push(&mut calls.name);
            }
            sentences.extend(run.tokens.iter_mut().map(|tool| &mut tool.name));
            let places =
                run.hosts.iter_mut().flat_map(|host| &mut host.impacts).flat_map(|it| &mut it.places);
            sentences
                .extend(places.flat_map(|place| [&mut place.key, &mut place.message, &mut place.rewrite]));
            run.checks.iter_mut().for_each(|check| self.redact_check(check));
            run.habits.values_mut().for_each(|habit| self.redact(habit));
            if let Some(inventory) = &mut run.inventory {
                inventory.values_mut().for_each(|value| self.redact_value(value));
                inventory.instructions.iter_mut().for_each(|text| self.redact(text));
            }
        }
        sentences.into_iter().for_each(|text| self.redact_sentence(text));
        let used = std::mem::take(&mut self.known().private.used);
        for (stand_in, mut value) in used {
            self.redact_from(&mut value, 0);
            report.notes.extend(Learned::explain(&stand_in).filter(|note| !report.notes.contains(note)));
            report.stand_ins.insert(stand_in, value);
        }
    }

    pub fn redact_check(&self, check: &mut Check) {
        // The message of a pass is the text of its requirement.
        let message = Some(&mut check.message).filter(|_| check.status != Status::Pass);
        let others = check.others.iter_mut().flat_map(|other| [&mut other.key, &mut other.message]);
        let sentences = message.into_iter().chain(&mut check.key).chain(&mut check.remedy).chain(others);
        sentences.for_each(|text| self.redact_sentence(text));
        check.stderr.iter_mut().for_each(|text| self.redact(text));
        check.evidence.iter_mut().for_each(|quote| self.redact_message(&mut quote.text));
    }

    /// Whether `text` holds any of them.
    pub fn found_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    fn find(&self, text: &str) -> Vec<Match> {
        self.known().secrets.find(text)
    }

    /// Remembers a value from an answer. With `hides`, its stand-in takes its place in all output.
    pub fn learn(&self, kind: Learned, value: &str, hides: bool) {
        self.known().private.learn(kind, value, hides);
    }

    /// Lets the terminal show the value behind a stand-in that was not made here.
    pub fn reveal(&self, stand_in: String, value: String) {
        self.known().private.used.insert(stand_in, value);
    }

    /// A learned value as a saved case may have it.
    pub fn shown(&self, value: &str) -> String {
        self.known().private.shown(value).into()
    }

    /// Puts the values back for the stand-ins in a message.
    pub fn restore(&self, message: &mut String) {
        let restorations = self.known().private.restorations(message);
        replace(message, restorations);
    }

    fn hide_private(&self, text: &mut String) {
        let masks = self.known().private.masks(text);
        replace(text, masks);
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How a secret reads within a longer text in Base64, as in a `Basic` header, at each of the three alignments.
fn in_base64(secret: &str) -> impl Iterator<Item = String> {
    const SHORTEST: usize = 6;
    let aligned = (0..3).filter_map(|skipped| secret.as_bytes().get(skipped..));
    aligned
        .filter(|rest| rest.len() >= SHORTEST)
        .map(|rest| BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3]))
}

/// The ranges are in order and apart.
fn replace(text: &mut String, masks: Vec<(Range<usize>, String)>) {
    let (mut masked, mut from) = (String::new(), 0);
    for (range, mask) in masks {
        masked.extend([&text[from..range.start], &mask]);
        from = range.end;
    }
    text.replace_range(..from, &masked);
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(MASK)
    }
}
