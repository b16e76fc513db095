//! Making up steps from what earlier answers held.
//!
//! As in RESTler, a sequence gets all its values from its own steps, so that it can be played again by itself. As in
//! Schemathesis, names suggest which answers feed which arguments, and the outcomes of calls correct that.

mod arguments;
mod experience;
mod moves;
mod planning;
mod pool;
mod probes;
mod vary;

use protocol::calls::Outcome;
use protocol::model::Choices;
use protocol::sequence::Step;

use super::operation::Operation;
use super::trace::Played;
use super::{Application, Player};
use crate::prelude::*;
use experience::Experience;
use planning::Aim;
use pool::Pool;
use probes::Probe;

/// How often the tour tries a tool that does not work.
const TOUR_PASSES: usize = 4;
const SEQUENCE_STEPS: usize = 48;

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub until: Instant,
    /// In the player's count of what it has sent.
    pub sent: u64,
}

pub struct Explorer<'a> {
    app: &'a Application,
    choices: Choices<'static>,
    experience: Experience,
    /// For each operation, how often the tour has tried it.
    toured: Vec<usize>,
    is_toured: bool,
    /// The kinds of call that have been repeated in search of a leak, and the time that took.
    repeated: FxHashSet<(usize, Outcome, bool)>,
    repeating: Duration,
    exploring: Duration,
    names: usize,
    /// How often each pair of operations has been in a probe of each kind.
    pairs: FxHashMap<(Probe, usize, usize), u32>,
}

/// One sequence, while it is being made.
struct Sequence<'s, 'a, 'p> {
    explorer: &'s mut Explorer<'a>,
    player: &'s mut Player<'p>,
    pool: Pool,
    budget: Budget,
}

impl<'a> Explorer<'a> {
    pub fn new(app: &'a Application) -> Self {
        let (experience, is_toured, repeated, repeating, exploring, names, pairs) = Default::default();
        let (choices, toured) = (Choices::seeded(app.run.options.seed), vec![0; app.explored]);
        Self { app, choices, experience, toured, is_toured, repeated, repeating, exploring, names, pairs }
    }

    /// Whether every operation has worked, or had its tries.
    pub fn is_toured(&self) -> bool {
        self.is_toured
    }

    /// Whether the server has shown that it keeps data, so that sequences have something to find.
    pub fn has_found_state(&self) -> bool {
        self.experience.has_links()
            || self.app.operations.iter().any(|it| !it.reads() && it.record.borrow().worked > 0)
    }

    /// Plays one more sequence: the tour of all operations or, after that, one of random moves. It ends early at a
    /// symptom for which `is_new`.
    pub async fn go_on(
        &mut self,
        player: &mut Player<'_>,
        budget: Budget,
        is_new: &dyn Fn(&super::Symptom) -> bool,
    ) -> Verdict {
        let (started, is_toured, is_fresh) = (Instant::now(), self.is_toured, player.sent == 0);
        let mut sequence = self.sequence(player, budget);
        let outcome = async {
            if !is_toured {
                return sequence.tour(is_new).await;
            }
            if is_fresh {
                sequence.probe_untouched_records().await?;
            }
            for _ in 0..SEQUENCE_STEPS {
                if sequence.is_over(is_new)
                    || sequence.player.is_stuck
                    || sequence.player.trace.sequence().len() >= SEQUENCE_STEPS
                {
                    break;
                }
                sequence.any_move().await?;
            }
            Ok(())
        };
        let outcome = outcome.await;
        self.exploring += started.elapsed();
        outcome
    }

    /// All that `server` does: the tour, and then each kind of probe where it applies.
    pub(super) async fn briefly(&mut self, player: &mut Player<'_>, probes: u64) -> Verdict {
        let whole_tour = Budget { until: Instant::now() + Timing::LONGEST_TOUR, sent: u64::MAX };
        let mut sequence = self.sequence(player, whole_tour);
        sequence.tour(&|_| false).await?;
        sequence.budget =
            Budget { until: Instant::now() + Timing::BRIEF_EXPLORATION, sent: sequence.player.sent + probes };
        sequence.each_probe().await
    }

    fn sequence<'s, 'p>(&'s mut self, player: &'s mut Player<'p>, budget: Budget) -> Sequence<'s, 'a, 'p> {
        player.trace.begin_sequence();
        Sequence { explorer: self, player, pool: Pool::default(), budget }
    }
}

impl Sequence<'_, '_, '_> {
    fn is_spent(&self) -> bool {
        self.player.sent >= self.budget.sent || Instant::now() >= self.budget.until
    }

    fn is_over(&self, is_new: &dyn Fn(&super::Symptom) -> bool) -> bool {
        self.is_spent() || self.player.symptoms.iter().any(is_new)
    }

    fn operations(&self) -> Vec<Rc<Operation>> {
        let app = self.explorer.app;
        app.operations[..app.explored].to_vec()
    }

    /// Those that list come first and those that delete last, so that each finds what it needs.
    async fn tour(&mut self, is_new: &dyn Fn(&super::Symptom) -> bool) -> Verdict {
        let mut operations = self.operations();
        let needs_a_value = |it: &Operation| {
            it.slots.iter().any(|(slot, purpose)| slot.is_required && purpose.is_a_reference())
        };
        operations.sort_by_key(|it| {
            (it.deletes(), !it.creates() && needs_a_value(it), !it.reads(), it.tool.is_none())
        });
        for pass in 0..TOUR_PASSES {
            for operation in &operations {
                let (worked, setbacks) =
                    (operation.record.borrow().worked, operation.record.borrow().setbacks);
                let is_due = pass == 0
                    || (worked == 0 && !operation.slots.is_empty() && !operation.is_hinted(Hint::Fails));
                if self.is_over(is_new) {
                    return Ok(());
                } else if is_due && setbacks == 0 && self.explorer.toured[operation.index] <= pass {
                    self.explorer.toured[operation.index] = pass + 1;
                    let step = self.call(operation, if pass == 0 { Aim::Best } else { Aim::Any }).await?;
                    self.follow(step).await?;
                }
            }
        }
        self.player.judge_tools_that_never_worked();
        self.explorer.is_toured = true;
        Ok(())
    }

    /// Plays steps that overlap, and returns the place of the first in the trace if all were sent.
    async fn play_together(&mut self, steps: Vec<Step>) -> Verdict<Option<usize>> {
        let first = self.player.trace.played.len();
        let were_sent = self.player.play(steps).await?;
        for step in first..self.player.trace.played.len() {
            self.pool.add(step, &self.player.trace, &mut self.explorer.experience);
        }
        Ok(were_sent.then_some(first))
    }

    async fn play(&mut self, step: Step) -> Verdict<Option<usize>> {
        self.play_together(vec![step]).await
    }

    async fn again(&mut self, step: usize) -> Verdict<Option<usize>> {
        self.play(self.played(step).step.again()).await
    }

    fn played(&self, step: usize) -> &Played {
        &self.player.trace.played[step]
    }

    /// The steps of this sequence that are `wanted`, and whose tool is not known to be costly.
    fn earlier(&self, wanted: impl Fn(&Played) -> bool) -> Vec<usize> {
        let trace = &self.player.trace;
        let is_wanted = |played: &Played| wanted(played) && is_quick(&played.operation);
        (trace.start..trace.played.len()).filter(|step| is_wanted(&trace.played[*step])).collect()
    }

    fn choices(&mut self) -> &mut Choices<'static> {
        &mut self.explorer.choices
    }

    /// One of `items`, each as often as its weight says.
    fn weighted<T: Clone>(&mut self, items: &[(f64, T)]) -> Option<T> {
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
fn is_quick(operation: &Operation) -> bool {
    let record = operation.record.borrow();
    record.mean() < Timing::FUZZ_SLOW_CALL
        && record.setbacks < 4
        && (record.answered > 0 || record.setbacks == 0)
}
