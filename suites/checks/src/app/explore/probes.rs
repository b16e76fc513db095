//! The patterns of steps that the oracles for annotations, overlap and leaks look for.

use protocol::calls::Outcome;
use protocol::sequence::{Step, Target};
use values::learned::Meaning;

use super::moves::MAX_MEMBERS;
use super::planning::Aim;
use super::sequence::{Position, Probe};
use super::{Sequence, is_quick};
use crate::app::operation::{Effect, Operation};
use crate::app::played::Played;
use crate::app::player::MOST_REPEATS;
use crate::prelude::*;

/// How many members of a list `server` watches for an effect.
const PROBED_MEMBERS: usize = 3;

impl Sequence<'_, '_, '_> {
    /// Makes a read twice before `step` and once after, and once more if it has changed.
    pub(super) async fn watch(&mut self, read: Step, step: Step) -> Verdict {
        let settling = if self.player.patience.is_thorough() { Timing::SETTLING } else { Duration::ZERO };
        let is_last = self.player.trace.sequence().last().is_some_and(|last| last.step.again() == read);
        if !is_last {
            self.play(read.clone()).await?;
        }
        let before = self.play(Step { pause: settling.as_millis() as u16, ..read.clone() }).await?;
        self.play(step).await?;
        let after = self.play(read.clone()).await?;
        if before.zip(after).is_some_and(|(before, after)| !self.player.changes(before, after).is_empty()) {
            self.play(read).await?;
        }
        Ok(())
    }

    pub(super) async fn probe_any_annotation(&mut self) -> Verdict {
        let (related, is_about_the_latest) = (self.related(), self.choices().one_in(2));
        let promises = |it: &Operation| {
            let is_related = !is_about_the_latest || related.contains(&it.index);
            it.effect != Effect::Writes
                && it.tool.is_some()
                && it.record.borrow().worked > 0
                && is_quick(it)
                && is_related
        };
        let Some(operation) = self.any_operation(promises) else { return Ok(()) };
        self.probe_annotation(&operation, if is_about_the_latest { Aim::Latest } else { Aim::Any }).await
    }

    /// A read that changes a record may do so only once, so this comes first on a fresh server.
    pub(super) async fn probe_untouched_records(&mut self) -> Verdict {
        let takes_a_record = |it: &Operation| {
            it.reads() && it.tool.is_some() && it.slots.iter().any(|(_, it)| it.is_a_reference())
        };
        for _ in 0..3 {
            let Some(any) = self.operations().first().cloned() else { break };
            let Some(operation) = self.least_paired(Probe::Untouched, &any, takes_a_record) else { break };
            self.each_member(&operation, 3, 3).await?;
        }
        Ok(())
    }

    /// Watches a read-only call, or the repeat of an idempotent one, with a read that may show what it touches.
    async fn probe_annotation(&mut self, operation: &Operation, aim: Aim) -> Verdict {
        let step = match operation.reads() {
            true => {
                self.provide_for(operation, 2).await?;
                self.plan(operation, aim).step
            }
            false => match self.call(operation, aim).await?.map(|step| self.played(step)) {
                Some(played) if played.worked() => played.step.again(),
                _ => return Ok(()),
            },
        };
        // A read that has shown the record, or another that is made anew.
        let source = self.read_that_showed(&step).filter(|_| aim == Aim::Best || self.choices().one_in(3));
        let related = self.related();
        let may_show_it = |it: &Operation| {
            let needs_a_record =
                it.slots.iter().any(|(slot, purpose)| slot.is_required && purpose.is_a_reference());
            it.shows_state()
                && it.index != operation.index
                && (!needs_a_record || related.contains(&it.index))
        };
        let read = source.or_else(|| {
            let observer = self.least_paired(Probe::Annotation, operation, may_show_it)?;
            let aim = if self.choices().one_in(2) && related.contains(&observer.index) {
                Aim::Latest
            } else {
                Aim::Best
            };
            Some(self.plan(&observer, aim).step)
        });
        match read.filter(|read| *read != step) {
            Some(read) => self.watch(read, step).await,
            None => Ok(()),
        }
    }

    /// The list from which `step` has its record. If it has it from a write, any other read that has shown it.
    fn read_that_showed(&self, step: &Step) -> Option<Step> {
        let record = step.uses().into_iter().find_map(|name| self.player.trace.saved.get(&name))?;
        let others =
            self.earlier(|it| it.worked() && it.found.iter().any(|found| found.value == record.value));
        let steps = [record.step].into_iter().chain(others).map(|it| self.played(it));
        steps.filter(|it| it.operation.shows_state()).map(|it| it.step.again()).find(|read| read != step)
    }

    /// One of those that have least often been in this kind of probe with `other`.
    fn least_paired(
        &mut self,
        probe: Probe,
        other: &Operation,
        wanted: impl Fn(&Operation) -> bool,
    ) -> Option<Rc<Operation>> {
        let weigh = |it: Rc<Operation>| {
            let times = self.explorer.pairs.get(&(probe, other.index, it.index)).copied().unwrap_or_default();
            (
                f64::from(
                    wanted(&it)
                        && is_quick(&it)
                        && !self.has_had_its_time(&it)
                        && it.record.borrow().worked > 0,
                ) / f64::from(times + 1).powi(3),
                it,
            )
        };
        let chosen = self.weighted(&self.operations().into_iter().map(weigh).collect::<Vec<_>>())?;
        *self.explorer.pairs.entry((probe, other.index, chosen.index)).or_default() += 1;
        Some(chosen)
    }

    /// A few calls at once, most often on one record. The first writes, if any tool may.
    pub(super) async fn overlap(&mut self) -> Verdict {
        let first =
            self.any_operation(|it| is_quick(it) && !it.reads()).or_else(|| self.any_operation(is_quick));
        let Some(first) = first else { return Ok(()) };
        self.provide_for(&first, 2).await?;
        let mut steps = vec![self.plan(&first, Aim::Any).step];
        let related = self.related();
        for _ in 0..=self.choices().below(3) {
            let needs_no_record = |it: &Operation| {
                it.slots.iter().all(|(slot, purpose)| !slot.is_required || !purpose.is_a_reference())
            };
            let other = self.least_paired(Probe::Overlap, &first, |it| {
                related.contains(&it.index) || needs_no_record(it)
            });
            steps.extend(other.map(|other| self.plan(&other, Aim::Latest).step));
        }
        if self.choices().one_in(4) {
            steps.reverse();
        }
        let pause = self.choices().of(&[0, 0, 0, 1]);
        steps.iter_mut().skip(1).take(1).for_each(|second| second.pause = pause);
        self.play_together(steps).await.map(drop)
    }

    /// Makes a read alone, then beside a call of `other`, and then alone again. A fault may hit only the earlier of two
    /// calls or only the later, so `positions` says which the read is in each pair.
    pub(super) async fn overlap_reads(
        &mut self,
        step: usize,
        other: &Operation,
        positions: &[Position],
    ) -> Verdict {
        let read = self.played(step).step.again();
        // A call that is refused may be over before the read begins.
        let worked =
            self.earlier(|it| it.worked() && it.operation.index == other.index && it.step.again() != read);
        let other = match worked.last() {
            Some(step) => self.played(*step).step.again(),
            None => {
                (0..3).map(|_| self.plan(other, Aim::Any).step).find(|it| *it != read).unwrap_or(read.clone())
            }
        };
        self.play(read.clone()).await?;
        let pair = |position: &Position| match position {
            Position::First => vec![read.clone(), other.clone()],
            Position::Second => vec![other.clone(), read.clone()],
        };
        let mut pairs: Vec<_> = positions.iter().map(pair).collect();
        pairs.dedup();
        for pair in pairs {
            self.play_together(pair).await?;
            self.play(read.clone()).await?;
        }
        Ok(())
    }

    /// Repeats the first call of each kind: by its operation, its outcome, and whether it names real data.
    pub(super) async fn look_for_a_leak(&mut self, step: Option<usize>) -> Verdict {
        let Some(Played { operation, outcome, step, .. }) = step.map(|step| self.played(step)) else {
            return Ok(());
        };
        let (app, explorer) = (self.explorer.app, &*self.explorer);
        let may_be_repeated = (operation.effect != Effect::Writes || app.run.gate.is_disposable())
            && matches!(outcome, Outcome::Worked | Outcome::Refused)
            && !operation.is_open_world()
            && operation.runs_a_handler()
            && is_quick(operation);
        let (kind, only_reads) = ((operation.index, *outcome, step.uses().is_empty()), operation.reads());
        // What is left of the time goes first to the calls that work.
        let share = if *outcome == Outcome::Worked { 4 } else { 10 };
        let mut repeated = step.again();
        if explorer.repeating > explorer.exploring / share + Timing::MOMENT
            || !may_be_repeated
            || !self.player.has_a_process()
        {
            return Ok(());
        }
        if app.run.setting.transport != Transport::Stdio
            && self.explorer.repeated.insert((usize::MAX, Outcome::Worked, true))
        {
            repeated = Step {
                new_session: true,
                ..Step::new(app.operations[app.explored + 1].target.clone(), json!({}))
            };
        } else if !self.explorer.repeated.insert(kind) {
            return Ok(());
        }
        let started = Instant::now();
        let outcome = self.player.play(vec![Step { repeat: MOST_REPEATS, ..repeated }]).await;
        self.explorer.repeating += started.elapsed();
        // Later steps would be played on a server that has been through all these calls.
        self.budget.sent *= u64::from(only_reads);
        outcome.map(drop)
    }

    /// What `server` does after the tour. A tool that reaches outside the server is spared.
    pub(super) async fn each_probe(&mut self) -> Verdict {
        let is_worth_it = |it: &Rc<Operation>| {
            let changes_the_server = it.tool.as_ref().is_some_and(|tool| !tool.is_undemanding());
            it.record.borrow().worked > 0 && is_quick(it) && !it.is_open_world() && !changes_the_server
        };
        let operations: Vec<_> = self.operations().into_iter().filter(is_worth_it).collect();
        let tools = || operations.iter().filter(|it| it.tool.is_some());
        for probed in [PROBED_MEMBERS, 0] {
            // The second time there are more members, such as the files in each folder.
            let known = self.player.trace.played.len();
            for operation in tools().filter(|it| it.reads()) {
                self.each_member(operation, MAX_MEMBERS, probed).await?;
            }
            if self.player.trace.played.len() == known {
                break;
            }
        }
        for operation in tools() {
            let worked = self.earlier(|it| it.worked() && Rc::ptr_eq(&it.operation, operation));
            let Some(&step) = worked.iter().max_by_key(|it| self.played(**it).found.len()) else { continue };
            if self.is_spent() {
                break;
            } else if operation.reads() {
                self.overlap_reads(step, operation, &[Position::First, Position::Second]).await?;
                self.try_the_ends(step).await?;
            }
            if operation.effect != Effect::Writes && self.explorer.has_found_state() {
                self.probe_annotation(operation, Aim::Best).await?;
            }
        }
        let has_written = self.player.trace.sequence().iter().any(|it| it.worked() && it.operation.deletes());
        if has_written { self.read_listed(MAX_MEMBERS).await } else { Ok(()) }
    }

    /// Tries an offset or a count at the end of real data.
    async fn try_the_ends(&mut self, step: usize) -> Verdict {
        let (operation, ends) = (self.played(step).operation.clone(), self.ends(step));
        let is_about_data = matches!(operation.target, Target::Tool(_)) && self.played(step).found.len() > 2;
        for (slot, _) in operation
            .slots
            .iter()
            .enumerate()
            .filter(|(_, (_, it))| it.meaning == Meaning::Position && is_about_data)
        {
            for end in ends.iter().take(6) {
                let mut varied = self.played(step).step.again();
                if !self.is_spent() && self.set(&operation, slot, (*end).into(), &mut varied.arguments) {
                    let varied = self.play(varied).await?;
                    self.follow(varied).await?;
                }
            }
        }
        Ok(())
    }
}
