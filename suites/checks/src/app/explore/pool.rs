//! The values that the steps of one sequence have given us.

use std::collections::{BTreeMap, VecDeque};

use protocol::gate::MARK;
use protocol::model::Choices;
use values::learned::{Field, Form, Found};

use super::experience::Experience;
use crate::app::Trace;
use crate::prelude::*;

/// Of one source.
const MAX_ENTRIES: usize = 400;
const FOCUS: usize = 5;

#[derive(Clone, Debug)]
pub struct Entry {
    pub value: Value,
    pub step: usize,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// Its place among the values that its step found.
    Found(usize),
    /// We sent it, as this template.
    Sent(Value),
}

#[derive(Default)]
pub struct Pool {
    /// By source, oldest first.
    pub entries: BTreeMap<usize, Vec<Entry>>,
    /// The records that were last created or used. Later steps favour them, so that a sequence is about few.
    focus: VecDeque<Value>,
    /// Those that were deleted. Only a step that is about the latest record uses one.
    pub deleted: Vec<Value>,
}

impl Pool {
    pub fn add(&mut self, step: usize, trace: &Trace, experience: &mut Experience) {
        let played = &trace.played[step];
        let operation = &played.operation;
        for (slot, purpose) in operation.slots.iter().filter(|_| played.worked() && !operation.reads()) {
            let Some(template) = played.step.arguments.pointer(&slot.pointer) else { continue };
            let Some(value) =
                trace.fill(template).filter(|it| it.as_str().is_some_and(|it| it.contains(MARK)))
            else {
                continue;
            };
            let form =
                if purpose.meaning == values::learned::Meaning::Path { Form::Path } else { Form::Word };
            let field =
                Field { name: slot.name.clone(), parent: slot.parent.clone(), form, prefix: String::new() };
            if purpose.is_a_reference() {
                self.attend_to(&value);
            }
            let entry = Entry { value, step, origin: Origin::Sent(template.clone()) };
            self.insert(experience.source(operation, &field, true, false), entry);
        }
        if played.worked() && operation.is_named("delete remove drop destroy purge") {
            self.deleted.extend(played.references().into_iter().cloned());
        }
        let is_an_id =
            |found: &&Found| found.field.name.eq_ignore_ascii_case("id") || !found.field.prefix.is_empty();
        if let Some(id) =
            played.found.iter().find(is_an_id).filter(|_| played.worked() && operation.creates())
        {
            self.attend_to(&id.value);
        }
        for (nth, found) in played.found.iter().enumerate() {
            let source =
                experience.source(operation, &found.field, played.created == Some(nth), !played.worked());

            self.insert(source, Entry { value: found.value.clone(), step, origin: Origin::Found(nth) });
        }
    }

    fn insert(&mut self, source: Option<usize>, entry: Entry) {
        let Some(entries) = source.map(|source| self.entries.entry(source).or_default()) else { return };
        if entries.len() < MAX_ENTRIES && entries.iter().all(|known| known.value != entry.value) {
            entries.push(entry);
        }
    }

    pub fn attend_to(&mut self, value: &Value) {
        self.focus.retain(|known| known != value);
        self.focus.push_front(value.clone());
        self.focus.truncate(FOCUS);
    }

    /// Makes one of the records in focus the latest.
    pub fn turn_to_another(&mut self, choices: &mut Choices<'_>) {
        if let Some(value) = self.focus.remove(choices.below(self.focus.len())) {
            self.focus.push_front(value);
        }
    }

    /// The entries of a source that are in focus, the latest first.
    pub fn in_focus(&self, source: usize) -> Vec<&Entry> {
        let entries = self.entries.get(&source).map_or(&[][..], Vec::as_slice);
        self.focus.iter().filter_map(|value| entries.iter().find(|entry| entry.value == *value)).collect()
    }

    /// The sources that have the record which was last created or used.
    pub fn sources_of_the_latest(&self) -> Vec<usize> {
        self.entries.keys().copied().filter(|source| self.has_the_latest(*source)).collect()
    }

    pub fn has_the_latest(&self, source: usize) -> bool {
        self.entries.get(&source).into_iter().flatten().any(|entry| Some(&entry.value) == self.focus.front())
    }

    /// Whether `text`, such as a URI, names a record that is in focus.
    pub fn is_about_focus(&self, text: &str) -> bool {
        self.focus.iter().any(|value| text.ends_with(value.as_str().unwrap_or(&value.to_string())))
    }
}
