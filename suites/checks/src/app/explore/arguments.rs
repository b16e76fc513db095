//! Putting a value into an argument, if it fits and is safe to send.

use std::path::{Component, Path};

use protocol::gate::MARK;
use protocol::sequence::{literal, names_in};
use values::is_harmless;
use values::learned::{GOOD, Meaning};

use super::Sequence;
use super::experience::Way;
use super::planning::Aim;
use super::pool::{Entry, Origin};
use crate::app::Application;
use crate::app::operation::Operation;
use crate::app::trace::{Saved, Trace, UNIQUE};
use crate::prelude::*;

impl Sequence<'_, '_, '_> {
    /// Returns whether that gave arguments which may be sent.
    pub(super) fn fill(
        &mut self,
        operation: &Operation,
        slot: usize,
        way: Way,
        aim: Aim,
        arguments: &mut Value,
    ) -> bool {
        let ours = &operation.slots[slot].0;
        let template = match (way, way.source()) {
            (Way::Omit, _) => return true,
            (Way::Fresh, _) => self.fresh_name().into(),
            (Way::Guess(nth), _) => operation.guesses(slot).get(nth).map(literal).unwrap_or_default(),
            (_, Some(source)) => {
                let entry = self.choose_entry(operation, source, aim, arguments);
                return entry.is_some_and(|entry| self.fill_with(operation, slot, way, entry, arguments));
            }
            (_, None) => {
                operation.plain.pointer(&ours.pointer).cloned().unwrap_or_else(|| literal(&ours.plain))
            }
        };
        self.set(operation, slot, template, arguments)
    }

    fn choose_entry(
        &mut self,
        operation: &Operation,
        source: usize,
        aim: Aim,
        arguments: &Value,
    ) -> Option<Entry> {
        let filled = self.player.trace.fill(arguments)?;
        // Two arguments of one kind seldom name the same record. Numbers are of many kinds.
        let is_taken = |value: &Value| {
            value.is_string()
                && operation.slots.iter().any(|(it, _)| filled.pointer(&it.pointer) == Some(value))
        };
        let is_usable = |entry: &&Entry| {
            !is_taken(&entry.value) && (aim == Aim::Latest || !self.pool.deleted.contains(&entry.value))
        };
        let mut all: Vec<_> = self.pool.entries.get(&source)?.iter().filter(is_usable).collect();
        let mut focus: Vec<_> = self.pool.in_focus(source).into_iter().filter(is_usable).collect();
        let belongs = belonging(&self.player.trace, arguments);
        let choices = &mut self.explorer.choices;
        if all.iter().any(|entry| belongs(entry)) && (aim == Aim::Best || !choices.one_in(4)) {
            [&mut all, &mut focus].into_iter().for_each(|entries| entries.retain(|entry| belongs(entry)));
        }
        let chosen = match aim {
            _ if focus.is_empty() || (aim == Aim::Any && choices.one_in(2)) => choices.pick(&all).copied(),
            Aim::Any => choices.pick(&focus).copied(),
            Aim::Best | Aim::Latest => focus.first().copied(),
        };
        chosen.cloned()
    }

    pub(super) fn fill_with(
        &mut self,
        operation: &Operation,
        slot: usize,
        way: Way,
        entry: Entry,
        arguments: &mut Value,
    ) -> bool {
        let ((ours, purpose), app) = (&operation.slots[slot], self.explorer.app);
        if !is_harmless(&entry.value, &ours.name)
            || entry.value.as_str().is_some_and(|it| app.run.options.secrets.found_in(it))
        {
            return false;
        }
        let (folder, value) = (self.folder_of(&entry), entry.value.clone());
        let entry = if matches!(way, Way::Joined(_)) { entry } else { self.earliest(operation, slot, entry) };
        let name = match entry.origin {
            Origin::Sent(template) => template.as_str().unwrap_or_default().into(),
            Origin::Found(nth) => self.player.trace.save((entry.step, nth), &ours.name, &app.vocabulary),
        };
        let template = match way {
            Way::Within(_) => format!("{name}/{}", self.fresh_name()),
            Way::Joined(_) => format!("{}/{name}", folder.unwrap_or_default().trim_end_matches('/')),
            _ if purpose.meaning == Meaning::Sql => format!("SELECT * FROM {name} LIMIT 5"),
            _ => name,
        };
        let is_set = self.set(operation, slot, template.into(), arguments);
        if is_set && purpose.is_a_reference() {
            self.pool.attend_to(&value);
        }
        is_set
    }

    /// The same value from the first step that had it, so that a case needs no step that only passes it on.
    fn earliest(&self, operation: &Operation, slot: usize, entry: Entry) -> Entry {
        let suited =
            self.candidates(operation, slot).filter(|source| self.affinity(operation, slot, *source) >= GOOD);
        let same = suited
            .filter_map(|source| self.pool.entries.get(&source))
            .flatten()
            .filter(|it| it.value == entry.value && it.step <= entry.step);
        same.min_by_key(|it| (it.step, matches!(it.origin, Origin::Found(_)))).cloned().unwrap_or(entry)
    }

    /// The template of the folder that listed a bare name.
    pub(super) fn folder_of(&self, entry: &Entry) -> Option<String> {
        let played = self.played(entry.step);
        let is_bare =
            entry.value.as_str().is_some_and(|name| !name.contains('/')) && played.operation.reads();
        let (slot, _) =
            played.operation.slots.iter().find(|(_, it)| it.meaning == Meaning::Path && is_bare)?;
        Some(played.step.arguments.pointer(&slot.pointer)?.as_str()?.into())
    }

    fn fresh_name(&mut self) -> String {
        self.explorer.names += 1;
        format!("{MARK}${{{UNIQUE}}}{}", self.explorer.names % 10_000)
    }

    pub(super) fn set(
        &self,
        operation: &Operation,
        slot: usize,
        template: Value,
        arguments: &mut Value,
    ) -> bool {
        let mut changed = arguments.clone();
        operation.slots[slot].0.set(&mut changed, template);
        let may_be_sent = self.may_be_sent(operation, &changed);
        if may_be_sent {
            *arguments = changed;
        }
        may_be_sent
    }

    pub(super) fn may_be_sent(&self, operation: &Operation, template: &Value) -> bool {
        may_be_sent(self.explorer.app, &self.player.trace, operation, template)
    }
}

/// Whether the arguments fit the schema, and the gate would admit them.
pub(super) fn may_be_sent(app: &Application, trace: &Trace, operation: &Operation, template: &Value) -> bool {
    let Some(filled) = trace.fill_arguments(operation, template) else { return false };
    let folder = app.run.gate.folder();
    let mut paths =
        operation.slots.iter().filter(|(_, purpose)| purpose.meaning == Meaning::Path && !operation.reads());
    operation.values.as_ref().is_some_and(|values| values.schema().accepts(&filled.arguments))
        && operation.guard.iter().all(|it| it.granting(&filled.ours, || it.admits(&filled.arguments, folder)))
        && !paths.any(|(slot, _)| {
            filled.arguments.pointer(&slot.pointer).and_then(Value::as_str).is_some_and(is_this_machines)
        })
}

/// Whether a path may be more than the server's data. `--disposable` is no leave to delete `/etc`, or a home folder.
fn is_this_machines(path: &str) -> bool {
    const SYSTEM: [&str; 12] =
        ["bin", "boot", "dev", "etc", "lib", "opt", "proc", "sbin", "sys", "usr", "System", "Windows"];
    let place = Path::new(path);
    let names: Vec<_> = place.components().filter(|it| matches!(it, Component::Normal(_))).collect();
    let is_in_the_system =
        || names.first().is_some_and(|first| SYSTEM.iter().any(|it| first.as_os_str() == *it));
    let is_temporary = || place.parent().is_some_and(|parent| parent.starts_with(std::env::temp_dir()));
    path.trim_matches(['/', '\\', '.', '*', '~', ' ']).is_empty()
        || place.components().any(|it| it == Component::ParentDir)
        || (place.is_absolute()
            && (is_in_the_system() || (names.len() <= 2 && !is_temporary() && place.exists())))
}

/// Whether an entry goes with the values that `arguments` has so far, as a comment goes with its issue: one came from
/// a call that named the other.
fn belonging<'t>(trace: &'t Trace, arguments: &Value) -> impl Fn(&Entry) -> bool + use<'t> {
    let chosen: Vec<_> = names_in(arguments).iter().filter_map(|name| trace.saved.get(name)).collect();
    let named_by = |step: usize| trace.played[step].references();
    move |entry| {
        let goes_with = |other: &&Saved| {
            named_by(other.step).contains(&&entry.value) || named_by(entry.step).contains(&&other.value)
        };
        chosen.iter().any(goes_with)
    }
}

#[cfg(test)]
mod tests {
    #[cfg(unix)]
    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_tool_that_writes_gets_no_path_of_the_machine_itself() {
        assert!(
            ["/", ".", "~/", "/etc/new", "/usr/lib/a", "a/../..", "/var"].into_iter().all(is_this_machines)
        );
        assert!(!["notes.md", "/handbook/a.md", "/home/ana/scratch/a"].into_iter().any(is_this_machines));
    }
}
