//! Choosing the ways to fill a call's arguments that are likeliest to work, and learning from what comes of it.

use protocol::calls::Outcome;
use protocol::sequence::Step;
use protocol::text::words;
use values::Holds;
use values::learned::{GOOD, Meaning};

use super::experience::Way;
use super::{Sequence, is_quick};
use crate::app::operation::Operation;
use crate::prelude::*;

/// The weight that all unlikely sources of a slot share.
const UNLIKELY: f64 = 10.0;
/// How many calls may be made, each to get a value for the next.
const MAX_CHAIN: usize = 3;
/// How often a refused call is sent again, with another value for the argument that its error names.
const REPAIRS: usize = 2;
/// With more operations than this, a slot is offered only the sources that are related to it by a word.
const MANY_OPERATIONS: usize = 200;

/// Which values a call is to get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// The likeliest to work.
    Best,
    Any,
    /// The record that was last created or used, even if it has been deleted.
    Latest,
}

/// A step, with how its slots were filled.
#[derive(Clone)]
pub struct Planned {
    pub step: Step,
    ways: Vec<(usize, Way)>,
}

impl Sequence<'_, '_, '_> {
    /// Calls an operation, after those that give it its values.
    pub(super) async fn call(&mut self, operation: &Operation, aim: Aim) -> Verdict<Option<usize>> {
        self.call_within(operation, aim, MAX_CHAIN).await
    }

    async fn call_within(&mut self, operation: &Operation, aim: Aim, chain: usize) -> Verdict<Option<usize>> {
        self.provide_for(operation, chain).await?;
        let mut planned = self.plan(operation, aim);
        for repairs in (0..=REPAIRS).rev() {
            let Some(step) = self.play(planned.step.clone()).await? else { break };
            let blamed = self.learn(operation, &planned, step);
            match blamed.filter(|_| repairs > 0 && !self.is_spent()) {
                Some(slot) if self.repair(operation, &mut planned, slot, step) => {}
                _ => return Ok(Some(step)),
            }
        }
        Ok(None)
    }

    /// Returns the slot that a refusal is about, if it names one by its value or by its name.
    fn learn(&mut self, operation: &Operation, planned: &Planned, step: usize) -> Option<usize> {
        let played = &self.player.trace.played[step];
        let value_of = |slot: usize| {
            self.player.trace.fill(planned.step.arguments.pointer(&operation.slots[slot].0.pointer)?)
        };
        let said = format!(" {} ", words(&clip(&played.error, 400)).join(" "));
        let says = |text: &str| {
            Some(words(text))
                .is_some_and(|it| !it.is_empty() && said.contains(&format!(" {} ", it.join(" "))))
        };
        let evidence = |(slot, _): &(usize, Way)| {
            let is_quoted = value_of(*slot).is_some_and(|it| says(it.as_str().unwrap_or(&it.to_string())));
            let (ours, purpose) = &operation.slots[*slot];
            2 * u8::from(is_quoted)
                + 2 * u8::from(says(&ours.name))
                + u8::from(says(&purpose.nouns.join(" ")))
        };
        let most = planned
            .ways
            .iter()
            .map(evidence)
            .max()
            .filter(|_| played.outcome == Outcome::Refused)
            .unwrap_or(0);
        let judged: Vec<_> =
            planned.ways.iter().filter(|way| most < 2 || evidence(way) == most).copied().collect();
        let is_dead = |slot: usize| value_of(slot).is_some_and(|value| self.pool.deleted.contains(&value));
        if !played.worked() && judged.iter().any(|(slot, _)| is_dead(*slot)) {
            return None;
        }
        judged
            .iter()
            .for_each(|(slot, way)| self.explorer.experience.learn(operation, *slot, *way, played.worked()));
        if played.worked() {
            self.explorer.experience.last_worked.insert(operation.index, planned.ways.clone());
        }
        let is_named = most >= 2 || (judged.len() == 1 && !played.found.is_empty());
        judged.last().map(|(slot, _)| *slot).filter(|_| is_named && played.outcome == Outcome::Refused)
    }

    /// Gives a slot another value: one that the refusal in `step` offers, if it offers any.
    fn repair(&mut self, operation: &Operation, planned: &mut Planned, slot: usize, step: usize) -> bool {
        let mut ways = self.ways(operation, slot, true);
        let is_offered = |way: &Way| {
            way.source().is_some_and(|source| self.explorer.experience.sources[source].is_offered)
                && !self.played(step).found.is_empty()
        };
        if ways.iter().any(|(_, way)| is_offered(way)) {
            ways.retain(|(_, way)| is_offered(way));
        }
        let (Some(way), before) = (self.weighted(&ways), planned.step.arguments.clone()) else {
            return false;
        };
        planned.ways.iter_mut().filter(|(known, _)| *known == slot).for_each(|known| known.1 = way);
        self.fill(operation, slot, way, Aim::Any, &mut planned.step.arguments)
            && planned.step.arguments != before
    }

    /// For each required slot that no value in the pool suits, calls an operation whose answers have held one.
    pub(super) async fn provide_for(&mut self, operation: &Operation, chain: usize) -> Verdict {
        // A list may well be empty, so there are several tries.
        let tries = operation.slots.iter().enumerate().flat_map(|slot| std::iter::repeat_n(slot, chain));
        for (slot, (ours, purpose)) in tries {
            let (experience, place) = (&self.explorer.experience, (operation.index, slot));
            if !(ours.is_required && (purpose.is_a_reference() || experience.needs_real_values(place))) {
                continue;
            }
            let suited = self
                .candidates(operation, slot)
                .map(|source| (self.affinity(operation, slot, source), source));
            let weigh = |(affinity, source)| {
                (f64::from(affinity) * experience.promise(place, Way::Learned(source)), source)
            };
            let suited: Vec<_> = suited.filter(|(affinity, _)| *affinity >= GOOD).map(weigh).collect();
            let best = suited.iter().map(|(weight, _)| *weight).fold(0.0, f64::max);
            let is_at_hand = |(weight, source): &(f64, usize)| {
                *weight >= best / 4.0
                    && self
                        .pool
                        .entries
                        .get(source)
                        .is_some_and(|all| all.iter().any(|it| !self.pool.deleted.contains(&it.value)))
            };
            let provider = |(weight, source): &(f64, usize)| {
                let (source, other) = (&experience.sources[*source], &experience.sources[*source].operation);
                let ids = other
                    .slots
                    .iter()
                    .filter(|(slot, it)| slot.is_required && it.meaning == Meaning::Id)
                    .count();
                // One that needs such values itself is seldom the first to give one.
                let is_of_use =
                    is_quick(other) && !other.deletes() && other.index < self.explorer.app.explored;
                (is_of_use && source.is_offered == (other.index == operation.index))
                    .then(|| (weight / 16_f64.powi(ids as i32), other.clone()))
            };
            let providers: Vec<_> = suited.iter().filter_map(provider).collect();
            if !suited.iter().any(is_at_hand)
                && let Some(provider) = self.weighted(&providers)
            {
                Box::pin(self.call_within(&provider, Aim::Any, chain - 1)).await?;
            }
        }
        Ok(())
    }

    pub(super) fn plan(&mut self, operation: &Operation, aim: Aim) -> Planned {
        let mut planned =
            Planned { step: Step::new(operation.target.clone(), operation.plain.clone()), ways: Vec::new() };
        // Some values work only together, as the two ends of a range do.
        let usual = self.explorer.experience.last_worked.get(&operation.index).cloned();
        let usual = usual.filter(|_| aim == Aim::Best || self.choices().one_in(3)).unwrap_or_default();
        let mut date = None;
        for (slot, (ours, purpose)) in operation.slots.iter().enumerate() {
            let arguments = &mut planned.step.arguments;
            let mut ways = self.ways(operation, slot, arguments.pointer(&ours.pointer).is_some());
            let has_the_latest =
                |way: &Way| matches!(way, Way::Learned(source) if self.pool.has_the_latest(*source));
            let least = ways.iter().map(|(weight, _)| weight / 30.0).fold(0.0, f64::max);
            let about_the_latest: Vec<_> =
                ways.iter().filter(|it| it.0 >= least && has_the_latest(&it.1)).copied().collect();
            let mut preferred = match purpose.meaning {
                Meaning::Date if date.is_some() => date,
                _ if aim == Aim::Latest && purpose.is_a_reference() && !about_the_latest.is_empty() => {
                    self.weighted(&about_the_latest)
                }
                _ => usual.iter().find(|(known, _)| *known == slot).map(|(_, way)| *way),
            };
            for _ in 0..4 {
                let way = match preferred.take().filter(|way| ways.iter().any(|(_, known)| known == way)) {
                    None if aim == Aim::Best => {
                        ways.iter().rev().max_by(|one, other| one.0.total_cmp(&other.0)).map(|it| it.1)
                    }
                    None => self.weighted(&ways),
                    preferred => preferred,
                };
                let Some(way) = way else { break };
                if self.fill(operation, slot, way, aim, arguments) {
                    date = date
                        .or(matches!((purpose.meaning, way), (Meaning::Date, Way::Guess(_))).then_some(way));
                    planned.ways.push((slot, way));
                    break;
                }
                ways.retain(|(_, other)| *other != way);
            }
        }
        planned
    }

    /// The sources that are worth weighing for a slot, in the order in which they were found.
    pub(super) fn candidates(
        &self,
        operation: &Operation,
        slot: usize,
    ) -> impl Iterator<Item = usize> + use<> {
        let experience = &self.explorer.experience;
        match self.explorer.app.explored > MANY_OPERATIONS {
            true => experience.index.related(operation, slot).into_iter(),
            false => Vec::from_iter(0..experience.sources.len()).into_iter(),
        }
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
            Meaning::Date | Meaning::Sql | Meaning::Code => (4.0, 0.0, 120.0),
            _ if purpose.is_a_reference() && names_it => (10.0, 101.0, 10.0),
            _ if purpose.is_a_reference() && !ours.suggested.is_empty() => (2.0, 1.0, 50.0),
            _ if purpose.is_a_reference() => (2.0, 1.0, 8.0),
            Meaning::Search => (10.0, 0.0, 50.0),
            _ => (50.0, 30.0 * f64::from(!operation.reads()), 45.0),
        };
        let mut ways = vec![(plain, Way::Plain), (if is_free_text { fresh } else { 0.0 }, Way::Fresh)];
        let count = operation.guesses(slot).len();
        // The first guess is the likeliest.
        ways.extend(
            (0..count).map(|nth| (guess / if nth == 0 { 2.0 } else { 2.0 * count as f64 }, Way::Guess(nth))),
        );
        let at_hand =
            self.candidates(operation, slot).filter(|source| self.pool.entries.contains_key(source));
        let sources = at_hand.map(|source| (self.affinity(operation, slot, source), source));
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
}
