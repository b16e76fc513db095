//! The patterns of steps that the oracles for annotations, overlap and leaks look for.

use protocol::calls::Outcome;
use protocol::sequence::{Step, Target};
use values::learned::Meaning;

use super::moves::MAX_MEMBERS;
use super::{Sequence, is_quick};
use crate::app::operation::{Effect, Operation};
use crate::app::player::MOST_REPEATS;
use crate::app::trace::Played;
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

    pub(super) async fn probe_any(&mut self, effect: Effect) -> Verdict {
        let promises = |it: &Operation| it.effect == effect && it.tool.is_some() && is_quick(it);
        match self.any_operation(promises) {
            Some(operation) => self.probe_annotation(&operation, false).await,
            None => Ok(()),
        }
    }

    /// Watches a read-only call, or the repeat of an idempotent one, with a read that may show what it touches.
    async fn probe_annotation(&mut self, operation: &Rc<Operation>, best: bool) -> Verdict {
        self.provide_for(operation, 2).await?;
        let planned = self.plan(operation, best);
        let step = planned.step.clone();
        if !operation.reads()
            && !self.play_planned(operation, planned).await?.is_some_and(|it| self.played(it).worked())
        {
            return Ok(());
        }
        let shows_much = |it: &Played| {
            it.worked() && it.operation.shows_state() && it.found.len() > 2 && it.step.again() != step
        };
        let earlier = self.earlier(shows_much);
        let sources =
            step.uses().into_iter().filter_map(|name| Some(self.player.trace.saved.get(&name)?.step));
        let sources: Vec<_> = sources.filter(|source| earlier.contains(source)).collect();
        let read = match self.choices().below(3) {
            _ if best => sources.first().or(earlier.first()).map(|it| self.played(*it).step.again()),
            0 if !sources.is_empty() => Some(self.played(sources[0]).step.again()),
            1 if !earlier.is_empty() => {
                self.choices().pick(&earlier).copied().map(|it| self.played(it).step.again())
            }
            _ => {
                self.any_operation(|it| it.shows_state() && is_quick(it)).map(|it| self.plan(&it, false).step)
            }
        };
        match read.filter(|read| *read != step) {
            Some(read) => self.watch(read, step).await,
            None => Ok(()),
        }
    }

    /// Makes a read alone, then beside another, and then alone again.
    pub(super) async fn overlap_reads(&mut self, step: usize) -> Verdict {
        let (operation, read) = (self.played(step).operation.clone(), self.played(step).step.again());
        let other =
            if self.choices().one_in(4) { self.any_operation(|it| it.reads() && is_quick(it)) } else { None };
        let other = other.unwrap_or(operation);
        let others: Vec<_> = (0..3).map(|_| self.plan(&other, false).step).collect();
        let other = others.into_iter().find(|other| *other != read).unwrap_or(read.clone());
        self.play(read.clone()).await?;
        let mut pair = vec![read.clone(), other];
        pair.rotate_left(self.choices().below(2));
        self.play_together(pair).await?;
        self.play(read).await.map(drop)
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
            && is_quick(operation);
        let (kind, mut repeated) = ((operation.index, *outcome, step.uses().is_empty()), step.again());
        if explorer.repeating > explorer.exploring / 2 || !may_be_repeated || !self.player.has_a_process() {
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
        self.budget.sent = 0;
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
                self.each_member(operation, probed).await?;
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
                self.overlap_reads(step).await?;
                self.try_the_ends(step).await?;
            }
            if operation.effect != Effect::Writes && self.explorer.has_found_state() {
                self.probe_annotation(operation, true).await?;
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
