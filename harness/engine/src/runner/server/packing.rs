//! Which scenario a stdio server gets next, so that all fit into few launches.
//!
//! A launch is spent on an opening probe, then on scenarios that leave the server as it was, then on those that
//! disturb it, and last on a closing probe.

use super::Server;
use super::lane::State;
use crate::runner::{Leaves, Needs, Scenario};

/// The scenarios that have not run yet.
pub(super) struct Queue<'a>(Vec<&'a Scenario<Server>>);

impl<'a> Queue<'a> {
    pub fn new(mut scenarios: Vec<&'a Scenario<Server>>) -> Self {
        scenarios.sort_by_key(|scenario| scenario.leaves);
        Self(scenarios)
    }

    /// What to run on a lane in `state`: one scenario, or all that can share. `None` when all have run.
    pub fn next(&mut self, state: State) -> Option<Vec<&'a Scenario<Server>>> {
        let openings_remain = self.0.iter().any(|scenario| is_opening(scenario));
        let rank = |scenario: &Scenario<Server>| rank(scenario, state, openings_remain);
        let (index, _) = self.0.iter().enumerate().min_by_key(|(_, scenario)| rank(scenario))?;
        Some(match self.0[index].needs {
            Needs::Shared => self.0.extract_if(.., |scenario| scenario.needs == Needs::Shared).collect(),
            _ => vec![self.0.remove(index)],
        })
    }
}

fn is_opening(scenario: &Scenario<Server>) -> bool {
    matches!(scenario.needs, Needs::Unopened | Needs::OwnOpening)
}

/// The earliest is taken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// No later launch is sure to bring another fresh process.
    LastFreshProcess,
    Shared,
    FreshProcess,
    Alone,
    Closing,
    /// It costs a launch, which others may then use.
    Opening,
    /// It would be better off on a later process.
    SecondBest,
    /// It costs a launch of its own.
    Launch,
}

fn rank(scenario: &Scenario<Server>, state: State, openings_remain: bool) -> Rank {
    let closes = scenario.leaves == Leaves::Closed;
    match (scenario.needs, state) {
        (Needs::Unopened | Needs::OwnOpening, _) => Rank::Opening,
        (Needs::Fresh, State::Fresh) if !openings_remain && !closes => Rank::LastFreshProcess,
        (Needs::Fresh, State::Fresh) => Rank::FreshProcess,
        (Needs::Fresh, _) | (_, State::Empty) => Rank::Launch,
        (Needs::Shared, _) => Rank::Shared,
        (Needs::Alone, State::Disturbed) if scenario.leaves != Leaves::Disturbed => Rank::SecondBest,
        (Needs::Alone, _) if closes => Rank::Closing,
        (Needs::Alone, _) => Rank::Alone,
    }
}
