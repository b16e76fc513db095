//! Values that may work without any from an answer: the schema's own, and what an argument's name suggests.

use std::sync::LazyLock;

use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use protocol::text::any_word_in;
use regex::Regex;
use serde_json::Value;

use super::{Meaning, Purpose};
use crate::own_regex;
use crate::text::is_harmless;
use crate::{Holds, Slot};

const MAX_GUESSES: usize = 12;

const READING_SQL: [&str; 4] = [
    "SELECT 1",
    "SELECT name AS table_name FROM sqlite_master",
    "SELECT table_name FROM information_schema.tables",
    "SHOW TABLES",
];
const WRITING_SQL: [&str; 2] =
    ["CREATE TABLE IF NOT EXISTS caliperzq (name VARCHAR(40))", "INSERT INTO caliperzq (name) VALUES ('a')"];

/// The likeliest come first. A tool that `writes` is given no folder that exists.
pub fn guesses(slot: &Slot, purpose: &Purpose, writes: bool) -> Vec<Value> {
    if let Holds::Choice(choices) = &slot.holds {
        return choices.iter().take(MAX_GUESSES).cloned().collect();
    }
    let usual: Vec<String> = match purpose.meaning {
        Meaning::Host | Meaning::Pace => return Vec::new(),
        Meaning::Path if !writes => vec![".".into()],
        Meaning::Search => ["a", "e", "*"].map(Into::into).into(),
        Meaning::Sql => {
            READING_SQL.iter().chain(WRITING_SQL.iter().filter(|_| writes)).map(|it| (*it).into()).collect()
        }
        Meaning::Code => vec!["1".into()],
        Meaning::Date => dates(slot, purpose),
        Meaning::Position => ["0", "1", "2"].map(Into::into).into(),
        _ if slot.holds == Holds::Number => ["1", "2", "10"].map(Into::into).into(),
        Meaning::Id if !writes => vec!["1".into()],
        _ => Vec::new(),
    };
    let written = examples_in(&slot.description).map(String::from).chain(usual);
    let mut guesses = Vec::new();
    for guess in slot.suggested.iter().cloned().chain(written.map(|text| slot.convert(text.into()))) {
        if !guesses.contains(&guess) && is_harmless(&guess, &slot.name) && guesses.len() < MAX_GUESSES {
            guesses.push(guess);
        }
    }
    guesses
}

/// What a description quotes, or gives as an example.
fn examples_in(description: &str) -> impl Iterator<Item = &str> {
    static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(r#"(?:^|\W)['"`]([^'"`\n]{1,60})['"`]|(?:e\.g\.|[Ee]xample:?|such as),? +([\w/.:+-]*\w)"#)
    });
    EXAMPLE
        .captures_iter(description)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
        .take(6)
}

/// Some to come and some past, with the end of a range after its start.
fn dates(slot: &Slot, purpose: &Purpose) -> Vec<String> {
    let is_end = any_word_in(&purpose.words, "end to until out before due departure max");
    let days = if is_end { [12, 24, 45, 61, 83, 0] } else { [10, 21, 40, 60, 80, -30] };
    let time = if slot.format == "date-time" { "T12:00:00Z" } else { "" };
    let today = Offset::UTC.to_datetime(Timestamp::now()).date();
    days.map(|days: i32| format!("{}{time}", today + days.days())).into()
}
