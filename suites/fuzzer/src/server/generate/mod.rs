//! Streams for a server, at three levels: `messages`, their `bytes`, and `sequences` of them.

mod bytes;
mod messages;
mod sequences;
mod tasks;

use protocol::model::Choices;
use protocol::{Revision, Transport};

use super::inventory::Inventory;
use crate::ids::Ids;
use crate::step::{Fill, Send, Step};
use crate::target::Cost;

/// Makes episodes: a few steps that belong together.
pub struct Generator<'a, 'b> {
    pub inventory: &'a Inventory,
    pub revision: Revision,
    pub transport: Transport,
    pub ids: &'a mut Ids,
    pub choices: &'a mut Choices<'b>,
}

type Recipe<'a, 'b> = fn(&mut Generator<'a, 'b>) -> Vec<Step>;

impl<'a, 'b> Generator<'a, 'b> {
    pub fn episode(&mut self, cost: Cost) -> Vec<Step> {
        self.with_recipes(cost, |generator, recipes| generator.choices.weighted(recipes)(generator))
    }

    /// One of each kind that can be pipelined, and what the search would otherwise be slow to come to.
    pub fn simplest_episodes(&mut self) -> Vec<Vec<Step>> {
        let mut simplest_episodes: Vec<_> = self.with_recipes(Cost::Cheap, |generator, recipes| {
            recipes.iter().filter(|(weight, _)| *weight > 0).map(|(_, recipe)| recipe(generator)).collect()
        });
        simplest_episodes.push(self.comparison());
        simplest_episodes.extend(self.has_task_tools().then(|| self.task_life()));
        simplest_episodes.extend((!self.revision.is_stateless()).then(|| self.null_answers()));
        for fill in [Fill::Depth(100_000), Fill::Letters(70_000)] {
            simplest_episodes.push(vec![Step::Send(Send { fill: Some(fill), ..self.heavy() })]);
        }
        if self.transport == Transport::Http && !self.revision.is_stateless() {
            simplest_episodes.push([self.ended_session(), vec![Step::Pause { ms: 500 }]].concat());
        }
        simplest_episodes
    }

    fn with_recipes<T>(
        &mut self,
        cost: Cost,
        cook: impl FnOnce(&mut Self, &[(usize, Recipe<'a, 'b>)]) -> T,
    ) -> T {
        let on_http = usize::from(self.transport != Transport::Stdio);
        let with_sessions = usize::from(!self.revision.is_stateless());
        let with_streams = usize::from(self.transport == Transport::Http) * with_sessions;
        let recipes: &[(usize, Recipe<'a, 'b>)] = match cost {
            Cost::Cheap => &[
                (40, |g| vec![Step::send(&g.request())]),
                (12, |g| vec![Step::send(&g.near_miss())]),
                (5, |g| vec![Step::send(&g.notification())]),
                (4, |g| vec![Step::send(&g.unknown())]),
                (5, |g| vec![Step::send(&g.bad_envelope())]),
                (1, |g| vec![Step::send(&g.stray_response())]),
                (1, |g| vec![Step::send(&g.batch())]),
                (4, |g| vec![Step::Send(g.respelled())]),
                (3, |g| vec![Step::Send(g.not_json())]),
                (4, |g| vec![Step::Send(g.filled())]),
                (8 * on_http, |g| vec![Step::Send(g.odd_http())]),
                (4, Self::cancellation),
                (1, Self::reused_id),
                (4, Self::subscriptions),
                (2, Self::burst),
                (usize::from(self.inventory.tools.iter().any(|tool| tool.asked.is_some())) * 4, Self::retry),
            ],
            Cost::Race => &[(1, Self::race)],
            Cost::Timed => &[
                (6, |g| vec![Step::Send(g.cut())]),
                (3, Self::comparison),
                (8, Self::stepwise),
                (1, Self::slow_call),
                (6 * usize::from(self.has_task_tools()), Self::task_life),
                (5 * with_sessions, Self::odd_answer),
                (4 * with_streams, Self::streams),
                (on_http, Self::disconnect),
            ],
            Cost::Heavy => &[(1, |g| vec![Step::Send(g.heavy())])],
            Cost::Restart => &[(1, Self::opening), (with_streams, Self::ended_session)],
        };
        cook(self, recipes)
    }

    /// Episodes of every cost, until the choices run out.
    pub fn stream(&mut self, most_steps: usize) -> Vec<Step> {
        let mut steps = Vec::new();
        while steps.len() < most_steps && (steps.is_empty() || !self.choices.is_spent()) {
            let cost = self.choices.weighted(&[
                (56, Cost::Cheap),
                (2, Cost::Race),
                (5, Cost::Timed),
                (1, Cost::Restart),
            ]);
            steps.extend(self.episode(cost));
        }
        steps
    }
}
