//! A server as the subject of a search.

mod answers;
mod generate;
mod http;
mod inventory;
mod player;
mod sequence;

use std::rc::Rc;
use std::time::Duration;

use checks::app::Application;
use engine::peer::Peer;
use engine::runner::ServerRun;
use engine::{Timing, Unreachable};
use protocol::judge::{Stop, Verdict};
use protocol::model::{Choices, TASKS_EXTENSION};
use protocol::{Json, Method, Role, Setting, Transport};
use tokio::time::Instant;

use crate::case::Case;
use crate::ids::Ids;
use crate::mutate::mutate;
use crate::signature;
use crate::step::Step;
use crate::target::{Cost, Episode, FuzzTarget, Mode, Played, Symptom, Trial};
use generate::Generator;
use inventory::Inventory;
use player::Player;

const MAX_PAGES: usize = 32;

pub struct ServerTarget {
    run: Rc<ServerRun>,
    inventory: Inventory,
    ids: Ids,
    /// `None` if the lists could not be read.
    application: Option<Rc<Application>>,
    live: Option<Player>,
}

impl ServerTarget {
    /// Learns what the server lists. With `survey`, also which tools are slow.
    pub async fn open(run: Rc<ServerRun>, survey: bool) -> Result<Self, Unreachable> {
        run.is_fuzzed.set(true);
        let inventory = Inventory::new(run.options.seed);
        let mut target = Self { run, inventory, ids: Ids::default(), application: None, live: None };
        let mut player = target.player(Mode::Thorough);
        let peer = player.peer().await.map_err(unopened)?;
        // Whatever goes wrong here is met again by the search, which can look into it.
        let _ = target.run.choose_barrier(&peer).await;
        if target.read_lists(&peer).await.is_ok() {
            target.application = Application::read(&target.run, &peer).await.ok().map(Rc::new);
        }
        if survey {
            let _ = target.time_tools(&peer).await;
        }
        player.close().await;
        Ok(target)
    }

    pub fn application(&self) -> Option<Rc<Application>> {
        self.application.clone()
    }

    /// An open connection to a fresh subject, and what holds it.
    pub async fn fresh_peer(&mut self) -> Result<(Player, Peer), Unreachable> {
        let mut player = self.fresh_player(Mode::Thorough).await?;
        player.keeps_to_the_protocol = true;
        let peer = Peer::clone(&*player.peer().await.map_err(unopened)?);
        peer.connection.respond_with((self.run.rulebook.client_side.responder)(&peer));
        Ok((player, peer))
    }

    /// Shrinking takes many trials, and a disposable stdio server that is dropped is not waited for.
    pub async fn dismiss(&self, player: Player) {
        if self.setting().transport != Transport::Stdio {
            player.close().await;
        }
    }

    /// After the end of a connection, whether the server is still there. A session may end at any time.
    pub async fn has_only_lost_a_session(&self) -> bool {
        self.run.subject.is_shared() && self.run.subject.take_outage().await.is_none()
    }

    /// The stream that `choices` make for this server.
    pub fn stream(&mut self, choices: &mut Choices<'_>, most_steps: usize) -> Case {
        let Setting { role, revision, .. } = self.setting();
        self.ids = Ids::default();
        Case::new(role, revision, self.generator(choices).stream(most_steps))
    }

    async fn read_lists(&mut self, peer: &Peer) -> Verdict {
        use Method::*;

        self.inventory.extension_methods =
            [ListSkills, GetSkill, ReadDirectory].into_iter().filter(|it| peer.serves(*it)).collect();
        for method in [ListTools, ListPrompts, ListResources, ListResourceTemplates, ListSkills] {
            if !peer.serves(method) {
                continue;
            }
            let mut request = peer.request(method);
            for _ in 0..MAX_PAGES {
                let page = request.send().await?;
                self.inventory.learn_list(method, page.result(), &self.run);
                let Some(cursor) = page.result().get("nextCursor").as_str() else { break };
                request = peer.request(method).param("cursor", cursor);
            }
        }
        Ok(())
    }

    async fn time_tools(&mut self, peer: &Peer) -> Verdict {
        let started = Instant::now();
        let lists_extension = |all: Json| all.get("extensions").get(TASKS_EXTENSION).exists();
        let has_extension = peer.revision().is_stateless()
            && peer.connection.talk().capabilities(Role::Server).is_some_and(lists_extension);

        for tool in self.inventory.tools.iter_mut().take_while(|_| started.elapsed() < Timing::FUZZ_SURVEY) {
            let mut arguments = tool.fitting.first().cloned().unwrap_or_default();
            tool.guard.iter().for_each(|guard| guard.make_safe(&mut arguments, self.run.gate.folder()));
            let call = peer
                .request(Method::CallTool)
                .param("name", tool.name.as_str())
                .param("arguments", arguments);
            let Ok(mut call) = call.start() else { continue };
            tool.slow = call.within(Timing::FUZZ_SLOW_CALL).await?.is_none();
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
        Generator { inventory: &self.inventory, revision, transport, ids: &mut self.ids, choices }
    }

    fn player(&self, mode: Mode) -> Player {
        Player::new(self.run.clone(), mode)
    }

    /// A player whose subject has seen nothing, as far as we can arrange that.
    async fn fresh_player(&mut self, mode: Mode) -> Result<Player, Unreachable> {
        let subject = self.run.subject.clone();
        if !subject.is_shared() && self.run.options.copies() == 1 {
            self.rest().await;
        } else if subject.is_shared() && subject.can_restart() {
            self.rest().await;
            subject.release(Duration::ZERO).await;
            subject.prepare().await?;
        }
        subject.forget_outage();
        Ok(self.player(mode))
    }
}

impl FuzzTarget for ServerTarget {
    fn setting(&self) -> Setting {
        self.run.setting
    }

    fn simplest_episodes(&mut self) -> Vec<Vec<Step>> {
        self.generator(&mut Choices::Bytes(&[])).simplest_episodes()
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
            None => self.fresh_player(Mode::Quick).await?,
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
            self.inventory.learn_answer(&heard.request, heard.answer.response.as_deref());
            let class = &heard.episode.triggers[heard.step].class;
            let signature = signature::of(class, heard.answer.response.as_deref(), heard.answer.http_status);
            // What is kept has to replay as a whole.
            played
                .answers
                .extend(heard.episode.withheld.get().is_none().then_some((heard.episode, signature)));
        }
        player.take_slow_tools().iter().for_each(|tool| self.inventory.mark_slow(tool));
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

    async fn trial(&mut self, case: &Case, mode: Mode) -> Result<Trial, Unreachable> {
        if !case.sequence.is_empty() {
            return self.replay_sequence(&case.sequence, mode).await;
        }
        let mut player = self.fresh_player(mode).await?;
        if !matches!(case.steps.first(), Some(Step::Reconnect { .. })) {
            player.peer().await.map_err(unopened)?;
        }
        let trial = player.case(case).await;
        match mode {
            Mode::Thorough | Mode::Paused => player.close().await,
            _ => self.dismiss(player).await,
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
    if let Stop::Skip(reason) = stop {
        return Unreachable::Because(reason.to_string());
    }
    let violation = stop.into_violation();
    let stderr =
        violation.stderr.map(|tail| format!("\nits stderr ends with:\n  {}", tail.replace('\n', "\n  ")));
    Unreachable::Because(format!("the opening failed: {}{}", violation.message, stderr.unwrap_or_default()))
}
