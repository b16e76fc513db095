//! A server as the subject of a search.

mod answers;
mod generate;
mod http;
mod menu;
mod player;

use std::rc::Rc;
use std::time::Duration;

use engine::peer::Peer;
use engine::runner::Run;
use engine::subject::Unreachable;
use engine::subject::http::HttpSubject;
use protocol::judge::{Stop, Verdict};
use protocol::model::{Choices, TASKS_EXTENSION};
use protocol::{Json, Method, Role, Setting, Transport};
use tokio::time::Instant;

use crate::arena::{Arena, Cost, Episode, Manner, Played, Symptom, Trial};
use crate::case::Case;
use crate::ids::Ids;
use crate::mutate::mutate;
use crate::signature;
use crate::step::Step;
use generate::Generator;
use menu::Menu;
use player::Player;

const MAX_PAGES: usize = 32;
/// A tool whose plainest call takes longer is only called in order to be cancelled.
const SLOW_CALL: Duration = Duration::from_millis(250);
const MAX_SURVEY: Duration = Duration::from_secs(4);

pub struct ServerArena {
    run: Rc<Run>,
    menu: Menu,
    ids: Ids,
    /// The barrier for a server that does not answer the usual one.
    barrier: Option<Method>,
    live: Option<Player>,
}

impl ServerArena {
    /// Learns what the server lists. With `survey`, also which tools are slow.
    pub async fn open(run: Rc<Run>, survey: bool) -> Result<Self, Unreachable> {
        let menu = Menu::new(run.options.seed);
        let mut arena = Self { run, menu, ids: Ids::default(), barrier: None, live: None };
        let mut player = arena.player(Manner::Thorough);
        let peer = player.peer().await.map_err(unopened)?;
        // Whatever goes wrong here is met again by the search, which can look into it.
        let _ = arena.read_lists(&peer).await;
        if survey {
            let _ = arena.time_tools(&peer).await;
        }
        player.close().await;
        Ok(arena)
    }

    /// The stream that `choices` make for this server.
    pub fn stream(&mut self, choices: &mut Choices<'_>, most_steps: usize) -> Case {
        let Setting { role, revision, .. } = self.setting();
        self.ids = Ids::default();
        Case::new(role, revision, self.generator(choices).stream(most_steps))
    }

    async fn read_lists(&mut self, peer: &Peer) -> Verdict {
        use Method::*;
        let mut cheap = peer.cheap_request().start()?;
        for method in [ListTools, ListPrompts, ListResources, ListResourceTemplates] {
            let gate = method.gate(peer.role().other(), peer.revision());
            if !gate.is_some_and(|gate| peer.declares(gate.path)) {
                continue;
            }
            let mut request = peer.request(method);
            for _ in 0..MAX_PAGES {
                let page = request.send().await?;
                self.menu.learn_list(method, page.result(), &self.run);
                let Some(cursor) = page.result().get("nextCursor").as_str() else { break };
                request = peer.request(method).param("cursor", cursor);
            }
            if self.barrier.is_none()
                && !cheap.within(SLOW_CALL * 4).await?.is_some_and(|reply| reply.is_result())
            {
                self.barrier = Some(method);
            }
        }
        Ok(())
    }

    async fn time_tools(&mut self, peer: &Peer) -> Verdict {
        let started = Instant::now();
        let lists_extension = |all: Json| all.get("extensions").get(TASKS_EXTENSION).exists();
        let has_extension = peer.revision().is_stateless()
            && peer.connection.talk().capabilities(Role::Server).is_some_and(lists_extension);
        self.barrier.into_iter().for_each(|method| peer.use_as_barrier(method));
        for tool in self.menu.tools.iter_mut().take_while(|_| started.elapsed() < MAX_SURVEY) {
            let mut arguments = tool.fitting.first().cloned().unwrap_or_default();
            tool.guard.iter().for_each(|guard| guard.make_safe(&mut arguments, self.run.gate.folder()));
            let call = peer
                .request(Method::CallTool)
                .param("name", tool.name.as_str())
                .param("arguments", arguments);
            let Ok(mut call) = call.start() else { continue };
            tool.slow = call.within(SLOW_CALL).await?.is_none();
            // The extension lists no tool as a task, and a slow one is the likeliest to become one.
            tool.makes_tasks |= tool.slow && has_extension;
            if tool.slow {
                call.cancel()?;
                peer.barrier().await?;
            }
        }
        Ok(())
    }

    fn generator<'a, 'b>(&'a mut self, choices: &'a mut Choices<'b>) -> Generator<'a, 'b> {
        let Setting { revision, transport, .. } = self.run.setting;
        Generator { menu: &self.menu, revision, transport, ids: &mut self.ids, choices }
    }

    fn player(&self, manner: Manner) -> Player {
        Player::new(self.run.clone(), manner, self.barrier)
    }

    /// A player whose subject has seen nothing, as far as we can arrange that.
    async fn fresh_player(&mut self, manner: Manner) -> Result<Player, Unreachable> {
        let subject = self.run.subject.clone();
        if subject.http().is_none() && self.run.options.copies() == 1 {
            self.rest().await;
        } else if subject.http().is_some_and(HttpSubject::can_restart) {
            self.rest().await;
            subject.release(Duration::ZERO).await;
            subject.prepare().await?;
        }
        subject.http().into_iter().for_each(HttpSubject::forget_outage);
        Ok(self.player(manner))
    }
}

impl Arena for ServerArena {
    fn setting(&self) -> Setting {
        self.run.setting
    }

    fn tour(&mut self) -> Vec<Vec<Step>> {
        self.generator(&mut Choices::Bytes(&[])).tour()
    }

    fn episode(&mut self, cost: Cost, choices: &mut Choices<'_>) -> Vec<Step> {
        self.generator(choices).episode(cost)
    }

    fn mutate(&mut self, kept: &[Step], other: &[Step], choices: &mut Choices<'_>) -> Vec<Step> {
        mutate(kept, other, &mut self.ids, choices)
    }

    fn adopt(&mut self, steps: &mut [Step]) {
        self.ids.renew(steps);
    }

    async fn play(&mut self, round: &[Rc<Episode>], overlap: bool) -> Result<Played, Unreachable> {
        let (started, restarted) = (Instant::now(), self.live.is_none());
        let mut player = match self.live.take() {
            Some(player) => player,
            None => self.fresh_player(Manner::Quick).await?,
        };
        let begins_anew =
            round.first().is_some_and(|first| matches!(first.steps.first(), Some(Step::Reconnect { .. })));
        if restarted && !begins_anew {
            player.peer().await.map_err(unopened)?;
        }
        let start_up = started.elapsed();
        let outcome = player.round(round, overlap).await;
        let mut played = Played {
            restarted: restarted || begins_anew && self.setting().transport == Transport::Stdio,
            lost: start_up + if outcome.is_err() { player.silence() } else { Duration::ZERO },
            ..Played::default()
        };
        for heard in player.take_heard() {
            self.menu.learn_answer(&heard.request, heard.answer.response.as_deref());
            let class = &heard.episode.triggers[heard.step].class;
            let signature = signature::of(class, heard.answer.response.as_deref(), heard.answer.http_status);
            // What is kept has to replay as a whole.
            played
                .answers
                .extend(heard.episode.withheld.get().is_none().then_some((heard.episode, signature)));
        }
        player.take_slow_tools().iter().for_each(|tool| self.menu.mark_slow(tool));
        let goes_on = outcome.is_ok() && !self.ids.are_running_out();
        played.symptoms = player.symptoms(outcome.err());
        if goes_on {
            self.live = Some(player);
        } else {
            self.ids = Ids::default();
            player.close().await;
        }
        Ok(played)
    }

    async fn trial(&mut self, case: &Case, manner: Manner) -> Result<Trial, Unreachable> {
        let mut player = self.fresh_player(manner).await?;
        if !matches!(case.steps.first(), Some(Step::Reconnect { .. })) {
            player.peer().await.map_err(unopened)?;
        }
        let trial = player.case(case).await;
        // Shrinking takes many trials, and a disposable stdio server that is dropped is not waited for.
        if manner == Manner::Thorough || self.setting().transport != Transport::Stdio {
            player.close().await;
        }
        Ok(trial)
    }

    async fn wind_up(&mut self) -> Vec<Symptom> {
        let Some(player) = &mut self.live else { return Vec::new() };
        let stop = player.finish().await.err();
        let symptoms = player.symptoms(stop);
        self.rest().await;
        symptoms
    }

    async fn rest(&mut self) {
        if let Some(player) = self.live.take() {
            player.close().await;
        }
    }
}

fn unopened(stop: Stop) -> Unreachable {
    let violation = match stop {
        Stop::Skip(reason) => return Unreachable::Because(reason),
        Stop::Violation(violation) => *violation,
        Stop::Lost(loss) => loss.violation,
    };
    let stderr =
        violation.stderr.map(|tail| format!("\nits stderr ends with:\n  {}", tail.replace('\n', "\n  ")));
    Unreachable::Because(format!("the opening failed: {}{}", violation.message, stderr.unwrap_or_default()))
}
