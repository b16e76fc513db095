//! Which ids are those of records that this run created. Without `--disposable`, a tool that writes gets no others.

use std::hash::BuildHasher;

use protocol::text::{any_word_in, words};
use rustc_hash::FxBuildHasher;
use values::learned::{Form, Found, Purpose, nouns};

use super::operation::Operation;
use super::played::Played;
use crate::prelude::*;

/// After this many values, no further record is taken for ours.
const MAX_SEEN: usize = 1_000_000;

/// The fingerprints of the values in all answers so far.
#[derive(Default)]
pub struct Ownership {
    ours: FxHashSet<u64>,
    others: FxHashSet<u64>,
}

impl Ownership {
    /// Takes in an answer. If it is that of a call which created a record, returns the place of its id among `found`.
    pub fn learn(&mut self, played: &Played) -> Option<usize> {
        let fingerprint = |found: &Found| fingerprint(found, &played.operation);
        let mut new = played.found.iter().enumerate().filter(|(_, found)| is_its_own_id(found, played));
        // With several ids, it may be a list of all records.
        let created = new.next().filter(|(_, first)| new.all(|(_, other)| other.value == first.value));
        let created =
            created.filter(|(_, id)| self.others.len() < MAX_SEEN && !self.others.contains(&fingerprint(id)));
        self.ours.extend(created.map(|(_, id)| fingerprint(id)));
        if self.others.len() < MAX_SEEN {
            self.others.extend(played.found.iter().map(fingerprint).filter(|it| !self.ours.contains(it)));
        }
        created.map(|(index, _)| index)
    }
}

/// A number names one record of each kind.
fn fingerprint(found: &Found, operation: &Operation) -> u64 {
    match &found.value {
        Value::String(text) if found.field.form != Form::Number => FxBuildHasher.hash_one(text),
        number => {
            let own = [&found.field.name, &found.field.parent].into_iter().find_map(|name| nouns(name).pop());
            let kind = own.or_else(|| operation.nouns.last().cloned());
            FxBuildHasher.hash_one((number.to_string().trim_matches('"'), kind))
        }
    }
}

/// Whether it is the id of what the tool says that it creates, and not that of its owner or its folder.
fn is_its_own_id(found: &Found, played: &Played) -> bool {
    let operation = &played.operation;
    // What something is added to was there before.
    if !(played.worked() && operation.creates()) || operation.is_named("to or upsert ensure") {
        return false;
    }
    let is_own = |name: &str| nouns(name).iter().all(|noun| operation.nouns.last() == Some(noun));
    let name = words(&found.field.name);
    let is_an_id = any_word_in(&name, "id uuid key slug handle code")
        || (!nouns(&found.field.name).is_empty()
            && matches!(found.field.form, Form::Uuid | Form::Opaque | Form::Number));
    let was_given =
        || played.arguments.as_object().is_some_and(|all| all.values().any(|it| *it == found.value));
    is_an_id && is_own(&found.field.name) && is_own(&found.field.parent) && !was_given()
}

/// Whether the id that `creator` returned can name nothing else when it is given for `purpose`. Comment 7 is ours,
/// but issue 7 is not.
pub fn is_unambiguous(id: &Found, creator: &Operation, purpose: &Purpose) -> bool {
    let is_long = id.value.as_str().is_some_and(|text| text.len() >= 8);
    (is_long && matches!(id.field.form, Form::Uuid | Form::Opaque))
        || creator.nouns.last().is_some_and(|kind| purpose.nouns.last() == Some(kind))
}
