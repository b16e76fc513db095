//! Playing steps on a server. The oracles that watch it meanwhile are in `oracles` and `comparison`.

mod barrier;
mod comparison;
mod oracles;
mod tasks;

use std::collections::VecDeque;
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use engine::connection::{Answer, Outgoing};
use engine::peer::{FIRST_ID, Peer};
use engine::runner::ServerRun;
use protocol::judge::{Stop, Verdict, skip};
use protocol::wire::{Id, Message};
use protocol::{Method, Role, Transport};
use rustc_hash::FxHashSet;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::answers::Answers;
use super::http;
use crate::case::Case;
use crate::ids::Ids;
use crate::step::{Send, Step};
use crate::target::{Episode, Mode, Symptom, Trial};
use crate::trigger::{Kind, Trigger};
use tasks::{MAX_TASKS, cancellation};

/// A barrier goes in after this many messages, or bytes, so that little is ever left unread.
const MAX_UNSETTLED: (usize, usize) = (2000, 8 << 20);

/// A request of ours that has had no answer yet.
struct Awaited {
    answer: oneshot::Receiver<Answer>,
    request: Rc<Message>,
    episode: Rc<Episode>,
    step: usize,
    since: Instant,
    /// Whether silence would be a fault.
    owed: bool,
}

/// A request of ours with its answer.
pub struct Heard {
    pub request: Rc<Message>,
    pub answer: Answer,
    pub episode: Rc<Episode>,
    pub step: usize,
}

pub struct Player {
    run: Rc<ServerRun>,
    mode: Mode,
    /// Whether the first message after the opening is sure to be a valid request.
    pub keeps_to_the_protocol: bool,
    /// Opened on first use.
    peer: Option<Rc<Peer>>,
    answers: Rc<Answers>,
    streams: http::Streams,
    awaited: VecDeque<Awaited>,
    /// Requests whose stream ended without a response. That is lawful if their session turns out to have ended.
    cut_short: Vec<(Instant, Symptom)>,
    /// The barrier after the previous round, where rounds overlap.
    trailing: Option<oneshot::Receiver<Answer>>,
    /// Ids that we have used. Nothing is owed to a second use.
    spent_ids: FxHashSet<Id>,
    /// A request that follows its cancellation counts as cancelled.
    cancelled_ids: FxHashSet<Id>,
    /// Messages and bytes since the last barrier.
    unsettled: (usize, usize),
    /// How long a barrier has lately taken, at worst.
    lag: Duration,
    last_heard: Instant,
    /// Whether the latest attempt to connect failed.
    is_unreachable: bool,
    heard: Vec<Heard>,
    slow_tools: Vec<Box<str>>,
    tasks: tasks::Tasks,
    found: Vec<Symptom>,
}

impl Player {
    pub fn new(run: Rc<ServerRun>, mode: Mode) -> Self {
        Self {
            run,
            mode,
            keeps_to_the_protocol: false,
            peer: None,
            answers: Rc::default(),
            streams: http::Streams::default(),
            awaited: VecDeque::new(),
            cut_short: Vec::new(),
            trailing: None,
            spent_ids: FxHashSet::default(),
            cancelled_ids: FxHashSet::default(),
            unsettled: (0, 0),
            lag: Duration::ZERO,
            last_heard: Instant::now(),
            is_unreachable: false,
            heard: Vec::new(),
            slow_tools: Vec::new(),
            tasks: tasks::Tasks::default(),
            found: Vec::new(),
        }
    }

    pub async fn peer(&mut self) -> Verdict<Rc<Peer>> {
        match &self.peer {
            Some(peer) => Ok(peer.clone()),
            None => self.reconnect(true).await,
        }
    }

    pub async fn round(&mut self, round: &[Rc<Episode>], overlap: bool) -> Verdict {
        for episode in round {
            for step in 0..episode.steps.len() {
                self.step(episode, step).await?;
            }
        }
        let peer = self.peer().await?;
        let earlier = self.trailing.replace(self.send_barrier(&peer)?);
        if let Some(earlier) = earlier {
            self.await_barrier(earlier).await?;
        }
        if overlap {
            // Lets the round be written before the next one is made.
            tokio::task::yield_now().await;
        } else {
            if let Some(barrier) = self.trailing.take() {
                self.await_barrier(barrier).await?;
            }
            if !is_open(&*self.peer().await?) {
                self.reconnect(true).await?;
            }
        }
        self.cancel_spare_tasks().await;
        self.chase_overdue(false);
        for ids in [&mut self.spent_ids, &mut self.cancelled_ids].into_iter().filter(|ids| ids.len() > 8192) {
            ids.retain(|id| !Ids::gave(id));
        }
        Ok(())
    }

    /// Plays a whole case, and then waits for all that is owed.
    pub async fn case(&mut self, case: &Case) -> Trial {
        let (mut symptoms, mut played, mut withheld) = (Vec::new(), 0, None);
        let outcome = async {
            let mut ids = Ids::default();
            for repetition in 0..usize::from(case.repeat) {
                let mut steps = case.steps.clone();
                if case.repeat > 1 {
                    ids.renew(&mut steps);
                }
                if repetition > 0 {
                    self.barrier().await?;
                    self.heard.clear();
                }
                let episode = Rc::new(Episode::new(0, steps, self.run.setting));
                for (index, trigger) in episode.triggers.iter().enumerate() {
                    played = repetition * episode.steps.len() + index;
                    self.step(&episode, index).await?;
                    if self.mode == Mode::Stepwise && trigger.class.kind != Kind::Timing {
                        self.settle().await?;
                        symptoms.extend(at(played, self.symptoms(None)));
                    }
                }
                withheld = withheld.take().or(episode.withheld.get().cloned());
            }
            self.finish().await
        };
        let stop = outcome.await.err();
        if let Some(Stop::Skip(reason)) = &stop {
            withheld.get_or_insert_with(|| reason.to_string());
        }
        symptoms.extend(at(played, self.symptoms(stop)));
        Trial { symptoms, withheld }
    }

    async fn step(&mut self, episode: &Rc<Episode>, index: usize) -> Verdict {
        if matches!(episode.steps[index], Step::Reconnect { .. } | Step::EndSession | Step::Disconnect) {
            self.await_earlier_answers(episode).await?;
        }
        match &episode.steps[index] {
            Step::Send(send) => {
                if self.unsettled.0 >= MAX_UNSETTLED.0 || self.unsettled.1 >= MAX_UNSETTLED.1 {
                    self.barrier().await?;
                }
                let peer = self.peer().await?;
                self.send(&peer, send, episode, index);
            }
            Step::Compare(send) => self.compare(send, episode).await?,
            Step::Answer { to, with } => self.answers.plan(to, with),
            Step::Pause { ms: 0 } => tokio::task::yield_now().await,
            Step::Pause { ms } => sleep(Duration::from_millis((*ms).into())).await,
            Step::Wait => self.settle().await?,
            Step::Reconnect { handshake } => {
                if self.peer.is_some() && self.run.setting.transport == Transport::Stdio {
                    // A crash must be seen before its process is replaced.
                    self.barrier().await?;
                }
                self.reconnect(*handshake).await?;
            }
            step => {
                let peer = self.peer().await?;
                if *step == Step::EndSession {
                    self.cancel_tasks(0).await;
                }
                if matches!(step, Step::EndSession | Step::Disconnect) {
                    self.awaited.clear();
                }
                let patience = self.patience();
                self.streams.act(&peer, step, patience).await;
            }
        }
        match self.peer.clone().filter(|peer| peer.connection.ending().is_some()) {
            Some(peer) => self.outlive(&peer).await,
            None => Ok(()),
        }
    }

    fn send(&mut self, peer: &Peer, send: &Send, episode: &Rc<Episode>, step: usize) {
        let trigger = &episode.triggers[step];
        if trigger.cancels.as_ref().is_some_and(|id| abandon(peer, id)) {
            return;
        }
        let withhold = |reason: &dyn Display| _ = episode.withheld.get_or_init(|| reason.to_string());
        let Some(send) = &self.tasks.resolve(send, trigger.class.method) else {
            return withhold(
                &"it could change a task that is not ours; \"@task\" names the latest one that is",
            );
        };
        let is_reused = trigger.id.as_ref().is_some_and(|id| self.is_spent(peer, id));
        let in_order =
            is_open(peer) != matches!(trigger.class.method, Some(Method::Initialize | Method::Initialized));
        let owed = trigger.is_well_formed() && in_order && !is_reused && !episode.ends_session;
        let outgoing = self.outgoing(send, owed && is_offered(peer, trigger));
        if peer.http().is_ok_and(|link| outgoing.bytes.len() > link.max_message_bytes()) {
            return withhold(&"it is larger than we send to a server elsewhere; `--full-load` allows it");
        }
        self.unsettled = (self.unsettled.0 + 1, self.unsettled.1 + outgoing.bytes.len());
        let sent = match peer.connection.send(outgoing, Some(episode.tag.clone())) {
            Ok(sent) => sent,
            Err(refused) => return withhold(&refused),
        };
        self.spent_ids.extend(sent.messages.iter().filter_map(|message| message.id.clone()));
        if let Some(id) = trigger.id.as_ref().filter(|id| self.cancelled_ids.contains(id)) {
            peer.connection.recorder().talk_mut().cancel(Role::Client, id);
        }
        self.cancelled_ids.extend(trigger.cancels.clone());
        if let Some(request) = sent.messages.into_iter().next().filter(|message| message.is_request()) {
            let owed = owed && must_end(&request);
            let (answer, episode) = (sent.answer, episode.clone());
            self.awaited.push_back(Awaited { answer, request, episode, step, since: Instant::now(), owed });
        }
    }

    /// Besides those of our steps: the ids in broken frames, and those of the opening and the barriers.
    fn is_spent(&self, peer: &Peer, id: &Id) -> bool {
        self.spent_ids.contains(id)
            || peer.connection.talk().is_in_doubt(Role::Client, id)
            || !Ids::gave(id)
                && matches!(id, Id::Integer(number) if (FIRST_ID..peer.next_number()).contains(number))
    }

    fn outgoing(&self, send: &Send, lawful: bool) -> Outgoing {
        let send = send.filled_in(&self.run);
        let mut outgoing =
            Outgoing { lawful, ..Outgoing::lawful(send.bytes()).cut_at(send.cuts.iter().copied()) };
        if self.run.setting.transport == Transport::Stdio {
            outgoing.bytes.extend(send.crlf.then_some(b'\r'));
        } else {
            outgoing.http = http::overrides(&send);
        }
        outgoing
    }

    async fn reconnect(&mut self, handshake: bool) -> Verdict<Rc<Peer>> {
        self.disconnect().await;
        let timing = self.run.options.timing();
        let connected = self.run.connect(self.run.setting.revision, timing).await;
        self.is_unreachable = connected.is_err();
        let peer = match connected {
            Ok(peer) => Rc::new(peer),
            Err(unreachable) => return skip(unreachable.to_string()),
        };

        let answers = self.answers.clone();
        peer.connection.respond_with(Rc::new(move |request| answers.give(request)));
        self.peer = Some(peer.clone());
        // Until its first answer, a subject may still be starting.
        self.lag = if handshake { Duration::ZERO } else { self.run.profile.start_up };
        if handshake {
            peer.open().await?;
            if peer.revision().is_stateless()
                && peer.transport() == Transport::Stdio
                && !self.keeps_to_the_protocol
            {
                // A server of both eras may leave the choice to the first message after discovery.
                peer.request(Method::ListTools).unlawful().start()?.within(timing.timeout).await?;
            }
        }
        self.tasks.watch(&peer);
        self.last_heard = Instant::now();
        Ok(peer)
    }

    /// Goes on after the end of a connection, if it is only a session that has ended. One may at any time.
    async fn outlive(&mut self, peer: &Peer) -> Verdict {
        let subject = self.run.subject.clone();
        match subject.is_shared() && subject.take_outage().await.is_none() {
            true => self.reconnect(true).await.map(drop),
            false => Err(peer.gone()),
        }
    }

    async fn disconnect(&mut self) {
        self.cancel_tasks(0).await;
        self.gather();
        self.awaited.clear();
        self.cut_short.clear();
        self.spent_ids.clear();
        self.cancelled_ids.clear();
        (self.trailing, self.unsettled) = (None, (0, 0));
        if let Some(peer) = self.peer.take() {
            self.run.close(&peer.connection).await;
        }
    }

    pub async fn close(mut self) {
        self.disconnect().await;
    }

    pub fn take_heard(&mut self) -> Vec<Heard> {
        std::mem::take(&mut self.heard)
    }

    pub fn take_slow_tools(&mut self) -> Vec<Box<str>> {
        std::mem::take(&mut self.slow_tools)
    }

    pub fn silence(&self) -> Duration {
        self.last_heard.elapsed()
    }

    /// What has gone wrong since the last call, including `stop`.
    pub fn symptoms(&mut self, stop: Option<Stop>) -> Vec<Symptom> {
        self.gather();
        let mut symptoms = std::mem::take(&mut self.found);
        symptoms.extend(stop.and_then(|stop| self.fatal(stop)));
        symptoms
    }
}

/// A trial that runs out of time is dropped, and must not leave its subject running.
impl Drop for Player {
    fn drop(&mut self) {
        if let Some(peer) = self.peer.take() {
            self.run.discard(&peer.connection);
        }
    }
}

fn at(step: usize, symptoms: Vec<Symptom>) -> impl Iterator<Item = Symptom> {
    symptoms.into_iter().map(move |symptom| Symptom { step: Some(step), ..symptom })
}

fn is_open(peer: &Peer) -> bool {
    let talk = peer.connection.talk();
    peer.revision().is_stateless() || talk.negotiated && talk.initialized
}

/// Whether the method is a known one, and its capability has been declared.
fn is_offered(peer: &Peer, trigger: &Trigger) -> bool {
    let Some(method) = trigger.class.method else { return false };
    let gate = method.gate(Role::Client, peer.revision());
    let talk = peer.connection.talk();
    gate.is_none_or(|gate| talk.capabilities(gate.declared_by).is_some_and(|declared| gate.is_open(declared)))
}

/// Cancels a request by closing its stream, where that is the way.
fn abandon(peer: &Peer, id: &Id) -> bool {
    let ticket = peer.connection.talk().pending(Role::Client, id).and_then(|request| request.stamp.ticket);
    let abandoned = ticket.zip(peer.connection.link()).is_some_and(|(ticket, link)| link.abandon(ticket));
    if abandoned {
        peer.connection.recorder().talk_mut().cancel(Role::Client, id);
    }
    abandoned
}

/// Whether a well-formed request has to be answered before long. A number may be a duration.
pub fn must_end(request: &Message) -> bool {
    let has_a_number =
        || request.params().get("arguments").to_value().to_string().contains(|c: char| c.is_ascii_digit());
    !(request.is(Method::Listen)
        || request.is(Method::TaskResult)
        || request.is(Method::CallTool) && has_a_number())
}

impl Player {
    /// Cancels the oldest tasks, if there are too many.
    pub(super) async fn cancel_spare_tasks(&mut self) {
        if self.tasks.ids.len() > MAX_TASKS {
            self.cancel_tasks(MAX_TASKS / 2).await;
        }
    }

    /// Cancels all but the `keep` latest. A server that has stopped answering is left to the oracles.
    pub(super) async fn cancel_tasks(&mut self, keep: usize) {
        let Some(peer) = self.peer.clone() else { return };
        self.reap();
        self.tasks.notice_new();
        let old = self.tasks.ids.drain(..self.tasks.ids.len().saturating_sub(keep));
        let mut sent: Vec<_> =
            old.filter(|(_, runs)| *runs).filter_map(|(id, _)| cancellation(&peer, &id)).collect();
        if !sent.is_empty() {
            let answers = futures_util::future::join_all(&mut sent);
            peer.connection.patiently(None, self.patience(), answers).await;
        }
    }
}
