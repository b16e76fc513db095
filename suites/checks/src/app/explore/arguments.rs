//! Choosing arguments that are likely to work, and safe to send.

use std::path::{Component, Path};

use protocol::gate::MARK;
use protocol::sequence::{Step, literal};
use values::learned::{GOOD, Meaning, guesses};
use values::{Holds, is_harmless};

use super::experience::Way;
use super::pool::{Entry, Origin};
use super::{Sequence, is_quick};
use crate::app::operation::Operation;
use crate::app::trace::UNIQUE;
use crate::prelude::*;

/// The weight that all unlikely sources of a slot share.
const UNLIKELY: f64 = 10.0;
/// How many calls may be made, each to get a value for the next.
const MAX_CHAIN: usize = 3;

/// A step, with how its slots were filled.
pub struct Planned {
    pub step: Step,
    ways: Vec<(usize, Way)>,
}

impl Sequence<'_, '_, '_> {
    /// Calls an operation, after those that give it its values. With `best`, nothing is left to chance.
    pub(super) async fn call(&mut self, operation: &Rc<Operation>, best: bool) -> Verdict<Option<usize>> {
        self.provide_for(operation, MAX_CHAIN).await?;
        let planned = self.plan(operation, best);
        self.play_planned(operation, planned).await
    }

    pub(super) async fn play_planned(
        &mut self,
        operation: &Operation,
        planned: Planned,
    ) -> Verdict<Option<usize>> {
        let step = self.play(planned.step).await?;
        let worked = step.is_some_and(|step| self.played(step).worked());
        for (slot, way) in planned.ways {
            self.explorer.experience.learn((operation.index, slot), way, worked);
        }
        Ok(step)
    }

    /// For each required slot that no value in the pool suits, calls an operation whose answers have held one.
    pub(super) async fn provide_for(&mut self, operation: &Operation, chain: usize) -> Verdict {
        for (slot, (ours, purpose)) in operation.slots.iter().enumerate().filter(|_| chain > 0) {
            let experience = &self.explorer.experience;
            let place = (operation.index, slot);
            if !(ours.is_required && (purpose.is_a_reference() || experience.needs_real_values(place))) {
                continue;
            }
            let weigh = |source: usize| {
                let affinity = self.affinity(operation, slot, source);
                (
                    f64::from(affinity) * experience.promise(place, Way::Learned(source)),
                    source,
                    affinity >= GOOD,
                )
            };
            let suited: Vec<_> =
                (0..experience.sources.len()).map(weigh).filter(|(.., is_good)| *is_good).collect();
            let best = suited.iter().map(|(weight, ..)| *weight).fold(0.0, f64::max);
            let is_at_hand = |(weight, source, _): &(f64, usize, bool)| {
                *weight >= best / 4.0 && self.pool.entries.contains_key(source)
            };
            let others = suited
                .iter()
                .map(|(weight, source, _)| (*weight, experience.sources[*source].operation.clone()));
            // One that needs such a value itself cannot be the first to give one.
            let is_of_use = |other: &Operation| {
                is_quick(other)
                    && !other.deletes()
                    && other.index < self.explorer.app.explored
                    && other.index != operation.index
            };
            let needs = |other: &Operation| {
                other.slots.iter().filter(|(slot, it)| slot.is_required && it.meaning == Meaning::Id).count()
            };
            let providers: Vec<_> = others
                .filter(|(_, it)| is_of_use(it))
                .map(|(weight, it)| (weight / 8_f64.powi(needs(&it) as i32), it))
                .collect();
            if !suited.iter().any(is_at_hand)
                && let Some(provider) = self.weighted(&providers)
            {
                Box::pin(self.provide_for(&provider, chain - 1)).await?;
                let planned = self.plan(&provider, false);
                self.play_planned(&provider, planned).await?;
            }
        }
        Ok(())
    }

    pub(super) fn plan(&mut self, operation: &Operation, best: bool) -> Planned {
        let mut planned =
            Planned { step: Step::new(operation.target.clone(), operation.plain.clone()), ways: Vec::new() };
        for slot in 0..operation.slots.len() {
            let arguments = &mut planned.step.arguments;
            let mut ways =
                self.ways(operation, slot, arguments.pointer(&operation.slots[slot].0.pointer).is_some());
            let wants_focus = !self.choices().one_in(3);
            for _ in 0..4 {
                let way = match best {
                    true => {
                        ways.iter().rev().max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, way)| *way)
                    }
                    false => self.draw(&ways, wants_focus),
                };
                let Some(way) = way else { break };
                if self.fill(operation, slot, way, wants_focus || best, arguments) {
                    planned.ways.push((slot, way));
                    break;
                }
                ways.retain(|(_, other)| *other != way);
            }
        }
        planned
    }

    /// With `wants_focus`, a source that has no record in focus is drawn again.
    fn draw(&mut self, ways: &[(f64, Way)], wants_focus: bool) -> Option<Way> {
        let first = self.weighted(ways)?;
        let is_in_focus =
            |way: &Way| way.source().is_some_and(|source| !self.pool.in_focus(source).is_empty());
        if !wants_focus || first.source().is_none() || is_in_focus(&first) {
            return Some(first);
        }
        let least = ways.iter().find(|(_, way)| *way == first).map_or(0.0, |(weight, _)| weight / 4.0);
        let in_focus: Vec<_> =
            ways.iter().filter(|(weight, way)| *weight >= least && is_in_focus(way)).copied().collect();
        self.weighted(&in_focus).or(Some(first))
    }

    /// 0 if the source's values may not go there.
    pub(super) fn affinity(&self, operation: &Operation, slot: usize, source: usize) -> u32 {
        let (experience, purpose) = (&self.explorer.experience, &operation.slots[slot].1);
        let (affinity, from) = (experience.affinity(operation, slot, source), &experience.sources[source]);
        // A search may pass its text on to others.
        let stays_inside = self.explorer.app.run.gate.is_disposable()
            || operation.annotation("openWorldHint") == Some(false);
        match from.is_ours {
            false if operation.is_confined() => 0,
            false
                if affinity < GOOD
                    && !stays_inside
                    && (operation.is_open_world() || !purpose.is_a_reference()) =>
            {
                0
            }
            _ => affinity,
        }
    }

    /// Every way to fill a slot, with its weight.
    pub(super) fn ways(&self, operation: &Operation, slot: usize, is_required: bool) -> Vec<(f64, Way)> {
        let (ours, purpose) = &operation.slots[slot];
        let is_free_text = ours.holds == Holds::Text && ours.format.is_empty();
        let names_it = match purpose.meaning {
            Meaning::Name | Meaning::Path => !operation.reads() && !operation.deletes(),
            _ => operation.creates() && purpose.nouns.last() == operation.nouns.last(),
        };
        let (plain, fresh, guess) = match purpose.meaning {
            Meaning::Host | Meaning::Pace => return Vec::new(),
            Meaning::Cursor => (1.0, 0.0, 0.0),
            Meaning::Date | Meaning::Sql | Meaning::Code => (10.0, 0.0, 120.0),
            _ if purpose.is_a_reference() && names_it => (10.0, 101.0, 10.0),
            _ if purpose.is_a_reference() => (4.0, 2.0, if ours.suggested.is_empty() { 12.0 } else { 50.0 }),
            Meaning::Search => (10.0, 0.0, 50.0),
            _ => (50.0, 30.0 * f64::from(!operation.reads()), 45.0),
        };
        let mut ways = vec![(plain, Way::Plain), (if is_free_text { fresh } else { 0.0 }, Way::Fresh)];
        let count = guesses(ours, purpose, !operation.reads()).len();
        // The first guess is the likeliest.
        ways.extend(
            (0..count).map(|nth| (guess / if nth == 0 { 2.0 } else { 2.0 * count as f64 }, Way::Guess(nth))),
        );
        let sources =
            self.pool.entries.keys().map(|source| (self.affinity(operation, slot, *source), *source));
        let sources: Vec<_> = sources.filter(|(affinity, _)| *affinity > 0).collect();
        let unlikely: u32 = sources.iter().map(|(affinity, _)| affinity).filter(|it| **it < GOOD).sum();
        for (affinity, source) in sources {
            let share = if affinity < GOOD { (UNLIKELY / f64::from(unlikely)).min(1.0) } else { 1.0 };
            let weight = f64::from(affinity) * share;
            ways.push((weight, Way::Learned(source)));
            if purpose.meaning == Meaning::Path && affinity >= GOOD {
                ways.push((weight * if names_it { 0.5 } else { 0.05 }, Way::Within(source)));
                let is_bare =
                    self.pool.entries[&source].first().is_some_and(|entry| self.folder_of(entry).is_some());
                ways.extend(is_bare.then_some((weight + 1.0, Way::Joined(source))));
            }
        }
        if !is_required {
            let optional = operation.slots.iter().filter(|(slot, _)| !slot.is_required).count();
            let others: f64 = ways.iter().map(|(weight, _)| weight).sum();
            ways.push((others * (optional as f64).max(2.0), Way::Omit));
        }
        let promise = |way| self.explorer.experience.promise((operation.index, slot), way);
        ways.into_iter()
            .map(|(weight, way)| (weight * promise(way), way))
            .filter(|(weight, _)| *weight > 0.0)
            .collect()
    }

    /// Returns whether that gave arguments which may be sent.
    pub(super) fn fill(
        &mut self,
        operation: &Operation,
        slot: usize,
        way: Way,
        in_focus: bool,
        arguments: &mut Value,
    ) -> bool {
        let (ours, purpose) = &operation.slots[slot];
        let template = match (way, way.source()) {
            (Way::Omit, _) => return true,
            (Way::Plain, _)
                if arguments.pointer(&ours.pointer) == operation.plain.pointer(&ours.pointer)
                    && ours.is_required =>
            {
                return true;
            }
            (Way::Fresh, _) => self.fresh_name().into(),
            (Way::Guess(nth), _) => {
                guesses(ours, purpose, !operation.reads()).get(nth).map(literal).unwrap_or_default()
            }
            (_, None) => literal(&ours.plain),
            (_, Some(source)) => {
                let focus: Vec<_> =
                    self.pool.in_focus(source).into_iter().filter(|_| in_focus).cloned().collect();
                let entry = match focus.first().filter(|_| self.choices().one_in(2)) {
                    None if focus.is_empty() => self.explorer.choices.pick(&self.pool.entries[&source]),
                    None => self.choices().pick(&focus),
                    latest => latest,
                };
                return entry
                    .cloned()
                    .is_some_and(|entry| self.fill_with(operation, slot, way, entry, arguments));
            }
        };
        self.set(operation, slot, template, arguments)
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
            self.pool.entries.iter().filter(|(source, _)| self.affinity(operation, slot, **source) >= GOOD);
        let same = suited
            .flat_map(|(_, entries)| entries)
            .filter(|it| it.value == entry.value && it.step <= entry.step);
        same.min_by_key(|it| (it.step, matches!(it.origin, Origin::Found(_)))).cloned().unwrap_or(entry)
    }

    /// The template of the folder that listed a bare name.
    fn folder_of(&self, entry: &Entry) -> Option<String> {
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

    /// Whether the arguments fit the schema, and the gate would admit them.
    pub(super) fn may_be_sent(&self, operation: &Operation, template: &Value) -> bool {
        let Some(filled) = self.player.trace.fill_arguments(operation, template) else { return false };
        let folder = self.explorer.app.run.gate.folder();
        let mut paths = operation
            .slots
            .iter()
            .filter(|(_, purpose)| purpose.meaning == Meaning::Path && !operation.reads());
        operation.values.as_ref().is_some_and(|values| values.schema().accepts(&filled.arguments))
            && operation
                .guard
                .iter()
                .all(|it| it.granting(&filled.ours, || it.admits(&filled.arguments, folder)))
            && !paths.any(|(slot, _)| {
                filled.arguments.pointer(&slot.pointer).and_then(Value::as_str).is_some_and(is_this_machines)
            })
    }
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

#[cfg(test)]
mod tests {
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
