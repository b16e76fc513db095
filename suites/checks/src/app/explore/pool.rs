//! The values that the steps of one sequence have given us.

use std::collections::{BTreeMap, VecDeque};

use protocol::gate::MARK;
use values::learned::{Field, Form};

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
            let field = Field { name: slot.name.clone(), parent: slot.parent.clone(), form };
            if purpose.is_a_reference() {
                self.attend_to(&value);
            }
            let entry = Entry { value, step, origin: Origin::Sent(template.clone()) };
            self.insert(experience.source(operation, &field, true, false), entry);
        }
        let is_news = !operation.reads() && played.worked() && played.found.len() < 30;
        for (nth, found) in played.found.iter().enumerate() {
            let source =
                experience.source(operation, &found.field, played.created == Some(nth), !played.worked());
            if is_news && (found.field.name.to_lowercase().ends_with("id") || found.field.form == Form::Uuid)
            {
                self.attend_to(&found.value);
            }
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

    /// The entries of a source that are in focus, the latest first.
    pub fn in_focus(&self, source: usize) -> Vec<&Entry> {
        let entries = self.entries.get(&source).map_or(&[][..], Vec::as_slice);
        self.focus.iter().filter_map(|value| entries.iter().find(|entry| entry.value == *value)).collect()
    }

    /// Whether `text`, such as a URI, names a record that is in focus.
    pub fn is_about_focus(&self, text: &str) -> bool {
        self.focus.iter().any(|value| text.ends_with(value.as_str().unwrap_or(&value.to_string())))
    }
}
