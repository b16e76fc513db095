//! Making up steps from what earlier answers held.
//!
//! As in RESTler, a sequence gets all its values from its own steps, so that it can be played again by itself. As in
//! Schemathesis, names suggest which answers feed which arguments, and the outcomes of calls correct that.

mod arguments;
mod experience;
mod field;
mod moves;
mod planning;
mod pool;
mod probes;
mod recipes;
mod sequence;
mod source_index;
mod vary;

use protocol::model::Choices;

use super::operation::{Operation, Record};
use super::{Application, Player};
use crate::prelude::*;
use planning::Aim;
use pool::Pool;
use sequence::{Sequence, is_quick};

pub use field::Field;
pub use recipes::Recipes;
pub use sequence::{Budget, Explorer};

/// How often the tour tries a tool that does not work.
const TOUR_PASSES: usize = 4;
const SEQUENCE_STEPS: usize = 48;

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
        self.experience.has_links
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
        // A tool that trips over one record may work on the others.
        for operation in operations.iter().filter(|it| it.reads() && !it.is_open_world()) {
            let has_only_crashed = |it: &Record| it.worked == 0 && it.crashed > 0 && it.setbacks == 0;
            if has_only_crashed(&operation.record.borrow()) && !self.is_over(is_new) {
                self.each_member(operation, TOUR_PASSES, 0).await?;
            }
        }
        self.player.judge_tools_that_never_worked();
        self.explorer.is_toured = true;
        Ok(())
    }
}
