//! The steps that were played on one connection, their answers, and the values that were saved from them.

use std::collections::BTreeSet;

use protocol::sequence::{Step, fill};
use values::learned::{self, Field, Vocabulary};

use super::operation::{FOLDER, Operation};
use super::ownership::is_unambiguous;
use super::played::Played;
use super::suspects::{Retarget, Suspects};
use crate::prelude::*;

/// In a step, a few letters that differ each time it is played, so that a name is new to a server that keeps its data.
pub const UNIQUE: &str = "unique";

pub struct Saved {
    pub value: Value,
    pub step: usize,
    field: Option<Field>,
}

/// Arguments with their values filled in.
pub struct Filled<'a> {
    pub arguments: Value,
    /// The ids among them of records that we created, each with its argument's name.
    pub ours: Vec<(&'a str, Value)>,
}

pub struct Trace {
    pub(super) played: Vec<Played>,
    /// Where the current sequence begins. It uses no value of an earlier one.
    pub(super) start: usize,
    pub(super) saved: FxHashMap<String, Saved>,
    pub(super) unique: String,
    folder: String,
    pub retarget: Retarget,
}

impl Trace {
    pub(super) fn new(folder: String) -> Self {
        let unique = std::iter::repeat_with(fastrand::lowercase).take(4).collect();
        Self {
            played: Vec::new(),
            start: 0,
            saved: FxHashMap::default(),
            unique,
            folder,
            retarget: Retarget::default(),
        }
    }

    pub(super) fn begin_sequence(&mut self) {
        for played in &mut self.played[self.start..] {
            (played.reply, played.found) = (None, Vec::new());
        }
        self.start = self.played.len();
    }

    pub(super) fn sequence(&self) -> &[Played] {
        &self.played[self.start..]
    }

    pub(super) fn push(&mut self, mut played: Played, vocabulary: &Vocabulary) {
        for (earlier, (name, save)) in played.step.save.clone().into_iter().enumerate() {
            let mut value = learned::take(&save, played.answer());
            let other = self
                .retarget
                .choose(&name, value.as_ref(), &played.found, earlier)
                .map(|nth| &played.found[nth]);
            if let Some(other) = other.filter(|other| Some(&other.value) != value.as_ref()) {
                value = Some(other.value.clone());
                played.step.save.insert(name.clone(), other.save(played.answer(), vocabulary));
            }
            match value {
                Some(value) => self.saved.insert(name, Saved { value, step: self.played.len(), field: None }),
                None => self.saved.remove(&name),
            };
        }
        self.played.push(played);
    }

    /// Has an earlier step save one of the values that it found, and returns the template for that.
    pub(super) fn save(
        &mut self,
        (step, nth): (usize, usize),
        argument: &str,
        vocabulary: &Vocabulary,
    ) -> String {
        let played = &mut self.played[step];
        let (save, value) =
            (played.found[nth].save(played.answer(), vocabulary), played.found[nth].value.clone());
        let known = played.step.save.iter().find(|(_, known)| **known == save).map(|(name, _)| name.clone());
        let name = known.unwrap_or_else(|| {
            let stem = argument.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            format!("{stem}_{}", self.saved.len() + 1)
        });
        played.step.save.insert(name.clone(), save);
        self.saved.insert(name.clone(), Saved { value, step, field: Some(played.found[nth].field.clone()) });
        format!("${{{name}}}")
    }

    /// `None` if a value is missing.
    pub(super) fn fill(&self, template: &Value) -> Option<Value> {
        fill(template, &mut |name| match (self.saved.get(name), name) {
            (Some(saved), _) => Some(saved.value.clone()),
            (None, UNIQUE) => Some(self.unique.as_str().into()),
            (None, FOLDER) => Some(self.folder.as_str().into()),
            (None, _) => None,
        })
    }

    pub(super) fn fill_arguments<'a>(
        &self,
        operation: &'a Operation,
        template: &Value,
    ) -> Option<Filled<'a>> {
        let mut filled = Filled { arguments: self.fill(template)?, ours: Vec::new() };
        let mut names = Vec::new();
        whole_names(template, ("", ""), &mut names);
        for (name, pointer, slot) in names {
            let slot = operation.slots.iter().find(|(known, _)| known.pointer == slot);
            let (Some((slot, purpose)), Some(saved)) = (slot, self.saved.get(name)) else { continue };
            let (value, from) = (slot.convert(saved.value.clone()), &self.played[saved.step]);
            let created =
                from.created.and_then(|nth| from.found.get(nth)).filter(|id| id.value == saved.value);
            if created.is_some_and(|id| is_unambiguous(id, &from.operation, purpose)) {
                filled.ours.push((&slot.name, value.clone()));
            }
            *filled.arguments.pointer_mut(&pointer)? = value;
        }
        Some(filled)
    }

    /// The steps that were sent together with this one.
    pub(super) fn group(&self, step: usize) -> std::ops::Range<usize> {
        let overlaps = |index: &usize| self.played[*index].step.overlap;
        let start = (0..=step).rfind(|index| !overlaps(index)).unwrap_or(0);
        start..(step + 1..self.played.len()).find(|index| !overlaps(index)).unwrap_or(self.played.len())
    }

    /// `steps`, with those that gave them their values.
    pub(super) fn with_sources(&self, steps: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut kept, mut unread) = (BTreeSet::new(), Vec::from_iter(steps));
        while let Some(step) = unread.pop() {
            if kept.insert(step) {
                unread.extend(
                    self.played[step].step.uses().iter().filter_map(|it| Some(self.saved.get(it)?.step)),
                );
            }
        }
        kept
    }

    /// Ever longer parts of it that may show again what the `blamed` steps showed.
    pub fn suspects(&self, blamed: &[usize]) -> Suspects {
        let end = blamed.iter().max().map_or(0, |last| last + 1);
        let writes = |from| (from..end).filter(|step: &usize| !self.played[*step].operation.reads());
        let is_light = |step: &usize| self.played[*step].step.repeat == 1;
        let named = |step: &usize| self.played[*step].references();
        let records: Vec<_> = blamed.iter().flat_map(named).collect();
        let more: [Vec<usize>; 5] = [
            Vec::new(),
            writes(self.start).filter(|step| named(step).iter().any(|it| records.contains(it))).collect(),
            writes(self.start).collect(),
            (self.start..end).collect(),
            writes(0).chain(self.start..end).collect(),
        ];
        let part =
            |more: Vec<usize>| self.with_sources(more.into_iter().filter(is_light).chain(blamed.to_vec()));
        let mut parts = Vec::from(more.map(part));
        parts.dedup();
        let fields = self.saved.iter().filter_map(|(name, saved)| Some((name.clone(), saved.field.clone()?)));
        Suspects {
            sequences: parts.iter().map(|part| self.steps(part)).collect(),
            retarget: Retarget { fields: fields.collect(), shift: 0 },
        }
    }

    /// Every step up to the `last`.
    pub fn up_to(&self, last: usize) -> Vec<Step> {
        self.steps(&(0..self.played.len().min(last + 1)).collect())
    }

    /// These steps as a sequence of their own, in which nothing is saved in vain.
    pub(super) fn steps(&self, part: &BTreeSet<usize>) -> Vec<Step> {
        let used: FxHashSet<_> = part.iter().flat_map(|index| self.played[*index].step.uses()).collect();
        let copy = |index: &usize| {
            let mut step = self.played[*index].step.clone();
            step.save.retain(|name, _| used.contains(name));
            step.overlap &= part.range(self.group(*index).start..*index).next().is_some();
            step
        };
        part.iter().map(copy).collect()
    }
}

/// The strings that are nothing but a `${name}`: that name, their pointer, and the pointer of their slot.
pub(super) fn whole_names<'a>(
    template: &'a Value,
    (at, slot): (&str, &str),
    names: &mut Vec<(&'a str, String, String)>,
) {
    match template {
        Value::String(text) => {
            let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
            names.extend(name.map(|name| (name, at.into(), slot.into())));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                whole_names(item, (&format!("{at}/{index}"), &format!("{slot}/0")), names);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let key = key.replace('~', "~0").replace('/', "~1");
                whole_names(member, (&format!("{at}/{key}"), &format!("{slot}/{key}")), names);
            }
        }
        _ => {}
    }
}
