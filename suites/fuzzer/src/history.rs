//! What the running subject has been sent, and which parts of that to suspect.

use std::collections::VecDeque;
use std::rc::Rc;

use protocol::Method;

use crate::step::Step;
use crate::target::Episode;
use crate::trigger::{Kind, Trigger};

/// Older rounds are forgotten past either. Without the second, memory would rise with each revision's longer messages.
const MAX_STEPS: usize = 30_000;
const MAX_BYTES: usize = 8 << 20;
/// Long enough for a timer that an earlier step has set to go off.
pub const LINGER: Step = Step::Pause { ms: 1000 };

#[derive(Debug, Default)]
pub struct History {
    rounds: VecDeque<Vec<Rc<Episode>>>,
    steps: usize,
    bytes: usize,
    /// How many of the latest rounds were sent since the subject was last seen to have caught up.
    unsettled: usize,
    overlapped: bool,
}

fn length(round: &[Rc<Episode>]) -> usize {
    round.iter().map(|episode| episode.steps.len()).sum()
}

fn bytes(round: &[Rc<Episode>]) -> usize {
    round
        .iter()
        .flat_map(|episode| &episode.steps)
        .filter_map(Step::message)
        .map(|send| send.text.len())
        .sum()
}

impl History {
    pub fn record(&mut self, round: Vec<Rc<Episode>>, overlap: bool) {
        self.unsettled = 1 + usize::from(std::mem::replace(&mut self.overlapped, overlap));
        (self.steps, self.bytes) = (self.steps + length(&round), self.bytes + bytes(&round));
        self.rounds.push_back(round);
        while (self.steps > MAX_STEPS || self.bytes > MAX_BYTES) && self.rounds.len() > 2 {
            let oldest = self.rounds.pop_front().unwrap_or_default();
            (self.steps, self.bytes) = (self.steps - length(&oldest), self.bytes - bytes(&oldest));
        }
    }

    /// The episode with this tag, after up to `before` of those that preceded it.
    pub fn up_to(&self, tag: &str, before: usize) -> Option<Vec<Step>> {
        let backwards = self.rounds.iter().flatten().rev().skip_while(|episode| *episode.tag != *tag);
        let episodes: Vec<_> = backwards.take(before + 1).collect();
        (!episodes.is_empty())
            .then(|| episodes.iter().rev().flat_map(|episode| episode.steps.clone()).collect())
    }

    /// The shortest request for each list, since some rules judge an answer by what was listed.
    pub fn listings(&self) -> Vec<Step> {
        use Method::*;
        let listing = |method| {
            let sent =
                self.rounds.iter().flatten().flat_map(|episode| episode.steps.iter().zip(&episode.triggers));
            let lists = sent.filter(|(_, Trigger { class, .. })| {
                class.kind == Kind::Valid && class.method == Some(method)
            });
            lists
                .filter_map(|(step, _)| step.message())
                .min_by_key(|send| send.text.len())
                .cloned()
                .map(Step::Send)
        };
        [ListTools, ListPrompts, ListResources, ListResourceTemplates]
            .into_iter()
            .filter_map(listing)
            .collect()
    }

    pub fn recent(&self) -> Vec<Step> {
        self.latest(self.unsettled)
    }

    /// Ever longer stretches, for a fault that is slow to show or that builds up.
    pub fn earlier(&self) -> impl Iterator<Item = Vec<Step>> {
        let reconnects =
            |episode: &&Rc<Episode>| matches!(episode.steps.first(), Some(Step::Reconnect { .. }));
        let last_opening =
            self.rounds.iter().flatten().rfind(reconnects).map(|episode| episode.steps.clone());
        let some = (self.rounds.len() > 16).then_some(8);
        let stretches = some.into_iter().chain([self.rounds.len()]).map(|rounds| self.latest(rounds));
        last_opening.into_iter().chain(stretches).map(|steps| [steps, vec![LINGER]].concat())
    }

    fn latest(&self, rounds: usize) -> Vec<Step> {
        let rounds = self.rounds.iter().skip(self.rounds.len().saturating_sub(rounds));
        let steps =
            |round: &Vec<Rc<Episode>>| round.iter().flat_map(|episode| episode.steps.clone()).collect();
        rounds.map(steps).collect::<Vec<Vec<_>>>().join(&Step::Wait)
    }
}

#[cfg(test)]
mod tests {
    use protocol::{Revision, Role, Setting, Transport};

    use super::*;
    use crate::step::Send;

    #[test]
    fn long_messages_are_forgotten_sooner() {
        let setting = Setting { role: Role::Server, revision: Revision::ALL[0], transport: Transport::Stdio };
        let (mut history, step) = (History::default(), Step::Send(Send::text("x".repeat(MAX_BYTES / 4))));
        (0..6).for_each(|serial| {
            history.record(vec![Rc::new(Episode::new(serial, vec![step.clone()], setting))], false);
        });
        assert_eq!((history.rounds.len(), history.bytes), (4, MAX_BYTES));
    }
}
