//! What the explorer knows, and the sequence that it is making.

use protocol::calls::Outcome;
use protocol::model::Choices;
use protocol::sequence::Step;

use super::experience::Experience;
use super::pool::Pool;
use crate::app::operation::Operation;
use crate::app::played::Played;
use crate::app::{Application, Player, Symptom};
use crate::prelude::*;

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub until: Instant,
    /// In the player's count of what it has sent.
    pub sent: u64,
}

pub struct Explorer<'a> {
    pub(super) app: &'a Application,
    pub(super) choices: Choices<'static>,
    pub(super) experience: Experience,
    /// For each operation, how often the tour has tried it.
    pub(super) toured: Vec<usize>,
    pub(super) is_toured: bool,
    /// The kinds of call that have been repeated in search of a leak, and the time that took.
    pub(super) repeated: FxHashSet<(usize, Outcome, bool)>,
    pub(super) repeating: Duration,
    pub(super) exploring: Duration,
    pub(super) names: usize,
    /// How often each pair of operations has been in a probe of each kind.
    pub(super) pairs: FxHashMap<(Probe, usize, usize), u32>,
}

/// One sequence, while it is being made.
pub struct Sequence<'s, 'a, 'p> {
    pub(super) explorer: &'s mut Explorer<'a>,
    pub(super) player: &'s mut Player<'p>,
    pub(super) pool: Pool,
    pub(super) budget: Budget,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Probe {
    Annotation,
    Overlap,
    Untouched,
}

/// Of a call among two that overlap.
#[derive(Clone, Copy)]
pub enum Position {
    First,
    Second,
}

impl Sequence<'_, '_, '_> {
    pub(super) fn is_spent(&self) -> bool {
        self.player.sent >= self.budget.sent || Instant::now() >= self.budget.until
    }

    pub(super) fn is_over(&self, is_new: &dyn Fn(&Symptom) -> bool) -> bool {
        self.is_spent() || self.player.symptoms.iter().any(is_new)
    }

    pub(super) fn operations(&self) -> Vec<Rc<Operation>> {
        let app = self.explorer.app;
        app.operations[..app.explored].to_vec()
    }

    /// Plays steps that overlap, and returns the place of the first in the trace if all were sent.
    pub(super) async fn play_together(&mut self, steps: Vec<Step>) -> Verdict<Option<usize>> {
        let first = self.player.trace.played.len();
        let were_sent = self.player.play(steps).await?;
        for step in first..self.player.trace.played.len() {
            self.pool.add(step, &self.player.trace, &mut self.explorer.experience);
        }
        Ok(were_sent.then_some(first))
    }

    pub(super) async fn play(&mut self, step: Step) -> Verdict<Option<usize>> {
        self.play_together(vec![step]).await
    }

    pub(super) async fn again(&mut self, step: usize) -> Verdict<Option<usize>> {
        self.play(self.played(step).step.again()).await
    }

    pub(super) fn played(&self, step: usize) -> &Played {
        &self.player.trace.played[step]
    }

    /// The steps of this sequence that are `wanted`, and whose tool is not known to be costly.
    pub(super) fn earlier(&self, wanted: impl Fn(&Played) -> bool) -> Vec<usize> {
        let trace = &self.player.trace;
        let is_wanted = |played: &Played| {
            wanted(played) && is_quick(&played.operation) && !self.has_had_its_time(&played.operation)
        };
        (trace.start..trace.played.len()).filter(|step| is_wanted(&trace.played[*step])).collect()
    }

    /// Whether it is not prompt, and has had more than an equal share of a search. A brief exploration has no shares.
    pub(super) fn has_had_its_time(&self, operation: &Operation) -> bool {
        let (record, exploring) = (operation.record.borrow(), self.explorer.exploring);
        let share = exploring / self.explorer.app.explored.max(4) as u32;
        record.mean() > Timing::FUZZ_SLOW_CALL / 10 && !share.is_zero() && record.total > share
    }

    pub(super) fn choices(&mut self) -> &mut Choices<'static> {
        &mut self.explorer.choices
    }

    /// One of `items`, each as often as its weight says.
    pub(super) fn weighted<T: Clone>(&mut self, items: &[(f64, T)]) -> Option<T> {
        const PARTS: usize = 1 << 30;
        let total: f64 = items.iter().map(|(weight, _)| weight).sum();
        let mut left = total * self.choices().below(PARTS) as f64 / PARTS as f64;
        let mut possible = items.iter().filter(|(weight, _)| *weight > 0.0);
        let chosen = possible.find(|(weight, _)| {
            left -= weight;
            left < 0.0
        });
        chosen.map(|(_, item)| item.clone())
    }
}

/// Whether it can be called again and again.
pub fn is_quick(operation: &Operation) -> bool {
    let record = operation.record.borrow();
    record.mean() < Timing::FUZZ_SLOW_CALL
        && record.setbacks < 4
        && (record.answered > 0 || record.setbacks == 0)
}
