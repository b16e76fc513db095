//! How well the values of a field suit an argument, before any has been tried.

use protocol::text::any_word_in;

use super::meaning::{CURSORS, IDS, NAMES, singulars};
use super::{Field, Form, Meaning, Purpose, nouns};
use crate::{Holds, Slot};

/// From this affinity on, a value is likely to be what the argument is for.
pub const GOOD: u32 = 40;

/// From 0, for never, to 100. `owner` are the nouns of whatever gave the answer.
pub fn affinity(slot: &Slot, purpose: &Purpose, field: &Field, owner: &[String]) -> u32 {
    let name = singulars(&field.name);
    let last = &name[name.len().saturating_sub(1)..];
    let own = [nouns(&field.name), nouns(&field.parent)].into_iter().find(|nouns| !nouns.is_empty());
    let shares = |these: &[String], those: &[String]| these.iter().any(|noun| those.contains(noun));
    let about = own.as_deref().unwrap_or(owner);
    let (same_record, is_described) = (shares(&purpose.nouns, about), shares(about, &purpose.described));
    // In prose the word before an id is as often a verb as a noun.
    let is_near = same_record || is_described || shares(&purpose.nouns, owner);
    let (is_id, is_name) = (any_word_in(last, IDS), any_word_in(last, NAMES));
    let is_cursor = any_word_in(&name, CURSORS);
    let looks_like_an_id = matches!(field.form, Form::Uuid | Form::Opaque);
    let is_alike = !name.is_empty() && name == purpose.words;
    let by_record = |same, described, other| match (same_record, is_described) {
        (true, _) => same,
        (_, true) => described,
        _ => other,
    };
    match (purpose.meaning, field.form) {
        (Meaning::Host | Meaning::Code | Meaning::Pace, _) => 0,
        (_, form) if slot.format.starts_with("uuid") && form != Form::Uuid => 0,
        (_, form) if slot.holds == Holds::Number && form != Form::Number => 0,
        _ if matches!(slot.holds, Holds::Choice(_)) => 0,
        (Meaning::Cursor, Form::Text) => 0,
        (Meaning::Cursor, _) => 100 * u32::from(is_cursor),
        (Meaning::Sql, form) => {
            60 * u32::from(form == Form::Word && any_word_in(&[about, owner].concat(), "table"))
        }
        (Meaning::Date, form) => 4 * u32::from(form == Form::Date),
        (Meaning::Position, _) => 10 * u32::from(is_alike || any_word_in(&name, "total count next")),
        (_, Form::Date) => u32::from(is_alike),
        _ if is_alike && !nouns(&field.name).is_empty() => 100,
        _ if is_cursor => 1,
        (Meaning::Path, Form::Path) => 80,
        (Meaning::Path, Form::Word | Form::Text | Form::Opaque) => {
            if any_word_in(last, "name path file dir directory folder") { GOOD } else { 1 }
        }
        (Meaning::Path, _) => 0,
        (Meaning::Id, _) if is_id => by_record(100, 60, if is_alike { GOOD } else { 10 }),
        (Meaning::Id, _) if looks_like_an_id => by_record(70, 50, if is_near { GOOD } else { 10 }),
        (Meaning::Id, Form::Number | Form::Word) if name == purpose.nouns => 2 * GOOD,
        (Meaning::Id, Form::Number | Form::Word) if name.is_empty() => by_record(GOOD / 2, 10, 2),
        (Meaning::Id, _) if !is_name => by_record(4, 1, 1),
        (Meaning::Search, Form::Word | Form::Text | Form::Path) => 2 + 8 * u32::from(is_name),
        (Meaning::Search, _) => 1,
        (_, Form::Number) if slot.holds == Holds::Number => by_record(10, 4, 1),
        (_, Form::Number) if !is_id => 0,
        (Meaning::Name, _) if is_name => by_record(100, 60, if is_alike { GOOD } else { 8 }),
        (Meaning::Id | Meaning::Name, _) if is_id || is_name => by_record(GOOD / 2, 10, 1),
        _ if is_id || is_name => by_record(70, 30, 1),
        _ => by_record(GOOD, 5, 1),
    }
}
