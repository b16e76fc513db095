//! What a sequence may do next.

use std::collections::BTreeSet;

use protocol::sequence::{Step, Target};
use values::learned::{GOOD, Meaning};

use super::experience::Way;
use super::planning::Aim;
use super::sequence::Position;
use super::{Sequence, is_quick};
use crate::app::operation::Operation;
use crate::app::player::links;
use crate::prelude::*;

const MAX_PAGES: usize = 3;
const ORDER_CHECKS: u32 = 3;
pub const MAX_MEMBERS: usize = 16;

#[derive(Clone, Copy)]
enum Move {
    Call,
    /// Another operation, on the record that was last created or used.
    SameRecord,
    Vary,
    /// A write, once more.
    Repeat,
    /// The reads that gave the latest write its values, and others.
    Reread,
    Members,
    Resources,
    Overlap,
    OverlapReads,
    Annotation,
}

impl Sequence<'_, '_, '_> {
    pub(super) async fn any_move(&mut self) -> Verdict {
        use Move::*;
        let has_written =
            self.player.trace.sequence().last().is_some_and(|it| it.worked() && !it.operation.reads());
        let by_whether_written =
            |after_a_write, otherwise| if has_written { after_a_write } else { otherwise };
        let moves = [
            (by_whether_written(8, 30), Call),
            (by_whether_written(30, 16), SameRecord),
            (16, Vary),
            (by_whether_written(8, 1), Repeat),
            (by_whether_written(14, 1), Reread),
            (by_whether_written(3, 2), Members),
            (by_whether_written(4, 1), Resources),
            (8, Overlap),
            (2, OverlapReads),
            (by_whether_written(16, 10), Annotation),
        ];
        let step = match self.choices().weighted(&moves) {
            Call => {
                let Some(operation) = self.any_operation(|_| true) else { return Ok(()) };
                self.call(&operation, Aim::Any).await?
            }
            SameRecord => {
                if self.choices().one_in(2) {
                    self.pool.turn_to_another(&mut self.explorer.choices);
                }
                let related = self.related();
                let Some(operation) = self.any_operation(|it| related.contains(&it.index)) else {
                    return Ok(());
                };
                self.call(&operation, Aim::Latest).await?
            }
            Vary => {
                let worked = self.earlier(|it| it.worked() && !it.operation.slots.is_empty());
                let Some(step) = self.recent(&worked).and_then(|step| self.varied(step)) else {
                    return Ok(());
                };
                self.play(step).await?
            }
            Repeat => {
                let writes = self.earlier(|it| it.worked() && !it.operation.reads());
                let Some(step) = self.recent(&writes) else { return Ok(()) };
                self.again(step).await?
            }
            Reread => return self.reread().await,
            Members => {
                let takes_a_record = |it: &Operation| {
                    it.reads() && it.slots.iter().any(|(_, purpose)| purpose.is_a_reference())
                };
                let Some(operation) = self.any_operation(takes_a_record) else { return Ok(()) };
                // Others may still refer to a record that is gone.
                let most = if self.pool.deleted.is_empty() { MAX_MEMBERS / 2 } else { MAX_MEMBERS };
                return self.each_member(&operation, most, 0).await;
            }
            Resources => return self.read_listed(3).await,
            Overlap => return self.overlap().await,
            OverlapReads => {
                let reads = self.earlier(|it| it.worked() && it.operation.reads());
                let Some(step) = self.recent(&reads) else { return Ok(()) };
                let other = if self.choices().one_in(4) {
                    self.any_operation(|it| it.reads() && is_quick(it))
                } else {
                    None
                };
                let other = other.unwrap_or_else(|| self.played(step).operation.clone());
                let position = self.choices().of(&[Position::First, Position::Second]);
                return self.overlap_reads(step, &other, &[position]).await;
            }
            Annotation => return self.probe_any_annotation().await,
        };
        self.follow(step).await?;
        self.look_for_a_leak(step).await
    }

    /// The operations that can take the record which was last created or used.
    pub(super) fn related(&self) -> Vec<usize> {
        let sources = self.pool.sources_of_the_latest();
        let takes_it = |operation: &&Rc<Operation>| {
            let mut references =
                (0..operation.slots.len()).filter(|slot| operation.slots[*slot].1.is_a_reference());
            references.any(|slot| sources.iter().any(|source| self.affinity(operation, slot, *source) > GOOD))
        };
        self.operations().iter().filter(takes_it).map(|operation| operation.index).collect()
    }

    /// Each gets about the same time, but one that has yet to work gets more, and one that is slow or has
    /// cost a restart less.
    pub(super) fn any_operation(&mut self, wanted: impl Fn(&Operation) -> bool) -> Option<Rc<Operation>> {
        let weight = |operation: &Operation| {
            let record = operation.record.borrow();
            let usual = match (record.worked, operation.slots.is_empty()) {
                _ if !wanted(operation) || (record.answered == 0 && record.setbacks > 0) => 0.0,
                (0, false) if record.answered < 200 => 30.0,
                (0, _) => 2.0,
                _ if operation.tool.is_none() => 4.0,
                (_, true) if operation.reads() => 4.0,
                _ if operation.deletes() => 6.0,
                _ => 10.0,
            };
            let usual = if self.has_had_its_time(operation) { usual / 1000.0 } else { usual };
            usual / (1.0 + record.mean().as_secs_f64() * 50.0) / 3_f64.powi(record.setbacks.min(12) as i32)
        };
        let all: Vec<_> =
            self.operations().into_iter().map(|operation| (weight(&operation), operation)).collect();
        self.weighted(&all)
    }

    /// Half of the time it is the latest.
    fn recent(&mut self, steps: &[usize]) -> Option<usize> {
        if self.choices().one_in(2) { steps.last().copied() } else { self.choices().pick(steps).copied() }
    }

    /// Does what an answer invites: reads its links, and goes on with its cursor.
    pub(super) async fn follow(&mut self, step: Option<usize>) -> Verdict {
        let Some(mut step) = step else { return Ok(()) };
        let operation = self.played(step).operation.clone();
        let is_order_unknown = operation.record.borrow().order_checks < ORDER_CHECKS;
        if is_order_unknown
            && operation.reads()
            && self.played(step).worked()
            && self.played(step).found.len() > 8
        {
            let again = self.again(step).await?;
            let values = |step: usize| self.played(step).found.iter().map(|found| &found.value);
            let moved = |again| {
                values(step)
                    .zip(values(again))
                    .filter(|(was, is)| was != is && values(again).any(|it| it == *was))
                    .count()
            };
            let mut record = operation.record.borrow_mut();
            record.is_shuffled |= again.is_some_and(|again| moved(again) > 1);
            record.order_checks += 1;
        }
        if operation.tool.is_some() {
            self.read_links(step, 2).await?;
        }
        for _ in 0..MAX_PAGES {
            let Some(next) = self.next_page(step).filter(|_| operation.reads() && is_quick(&operation))
            else {
                break;
            };
            let Some(next) = self.play(next).await? else { break };
            step = next;
        }
        Ok(())
    }

    fn next_page(&mut self, step: usize) -> Option<Step> {
        let (operation, mut next) = (self.played(step).operation.clone(), self.played(step).step.again());
        let slot = operation.slots.iter().position(|(_, purpose)| purpose.meaning == Meaning::Cursor)?;
        let suited = self
            .candidates(&operation, slot)
            .filter(|source| self.affinity(&operation, slot, *source) >= GOOD);
        let entries =
            |source| self.pool.entries.get(&source).into_iter().flatten().map(move |entry| (source, entry));
        let mut own = suited.flat_map(entries);
        let (source, entry) =
            own.find(|(_, entry)| entry.step == step).map(|(source, it)| (source, it.clone()))?;
        self.fill_with(&operation, slot, Way::Learned(source), entry, &mut next.arguments).then_some(next)
    }

    /// Reads those that are about a record in focus, and a few others. Returns the first read that failed.
    async fn read_links(&mut self, step: usize, count: usize) -> Verdict<Option<usize>> {
        let (played, app) = (self.played(step), self.explorer.app);
        let (uris, found) = (FxHashSet::from_iter(links(played, app)), played.found.iter().enumerate());
        let is_a_link = |(_, found): &(usize, &values::learned::Found)| {
            found.field.name == "uri" && found.value.as_str().is_some_and(|uri| uris.contains(uri))
        };
        let (mut chosen, mut others): (Vec<_>, Vec<_>) =
            found.filter(is_a_link).map(|(nth, _)| nth).partition(|nth| {
                played.found[*nth].value.as_str().is_some_and(|uri| self.pool.is_about_focus(uri))
            });
        for _ in 0..count.min(others.len()) {
            chosen.push(others.remove(self.choices().below(others.len())));
        }
        for nth in chosen.into_iter().take(MAX_MEMBERS) {
            let uri = self.player.trace.save((step, nth), "uri", &app.vocabulary);
            let read = self.play(Step::new(Target::Resource(uri), json!({}))).await?;
            if read.is_some_and(|read| !self.played(read).worked()) {
                return Ok(read);
            }
        }
        Ok(None)
    }

    pub(super) async fn read_listed(&mut self, count: usize) -> Verdict {
        let list = Step::new(Target::Request(Method::ListResources), json!({}));
        if self.explorer.app.lists_resources()
            && let Some(step) = self.play(list).await?
            && self.read_links(step, count).await?.is_some()
        {
            self.again(step).await?;
        }
        Ok(())
    }

    async fn reread(&mut self) -> Verdict {
        let (reads, trace) = (self.earlier(|it| it.worked() && it.operation.reads()), &self.player.trace);
        let write = self.earlier(|it| !it.operation.reads()).pop();
        let sources = trace.with_sources(write).into_iter().rfind(|step| reads.contains(step));
        for step in BTreeSet::from_iter(sources.into_iter().chain(self.recent(&reads))) {
            self.again(step).await?;
        }
        Ok(())
    }

    /// Calls a read with each value that suits it, up to the `most`. The first `probed` are also watched for an effect.
    pub(super) async fn each_member(&mut self, operation: &Operation, most: usize, probed: usize) -> Verdict {
        self.provide_for(operation, 1).await?;
        let mut references = operation.slots.iter().enumerate().filter(|(_, (_, it))| it.is_a_reference());
        let Some((slot, _)) = references.find(|(_, (_, it))| it.meaning != Meaning::Cursor) else {
            return Ok(());
        };
        let mut ways = self.ways(operation, slot, true);
        let is_suited = |source| self.affinity(operation, slot, source) >= GOOD;
        ways.retain(|(_, way)| !matches!(way, Way::Within(_)) && way.source().is_some_and(is_suited));
        let best = ways.iter().map(|(weight, _)| *weight).fold(0.0, f64::max);
        let (base, mut members) = (self.plan(operation, Aim::Best).step, Vec::new());
        for (way, source) in ways
            .iter()
            .filter(|(weight, _)| *weight >= best / 4.0)
            .filter_map(|(_, it)| Some((*it, it.source()?)))
        {
            members.extend(self.pool.entries[&source].iter().map(|entry| (way, entry.clone())));
        }
        let mut seen = FxHashSet::default();
        members.retain(|(_, entry)| seen.insert(entry.value.to_string()));
        for nth in 0..members.len().min(most) {
            let ((way, entry), mut step) =
                (members.remove(self.choices().below(members.len())), base.clone());
            let list = entry.step;
            if self.is_spent() || !is_quick(operation) {
                break;
            } else if !self.fill_with(operation, slot, way, entry, &mut step.arguments) {
                continue;
            } else if nth < probed && self.played(list).operation.shows_state() {
                self.watch(self.played(list).step.again(), step).await?;
            } else {
                let step = self.play(step).await?;
                self.follow(step).await?;
            }
        }
        Ok(())
    }
}
