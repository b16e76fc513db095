//! What tells a fault from lawful behaviour: the rules, a crash, a hang, and a request that is never answered.

use std::rc::Rc;
use std::time::Duration;

use engine::Timing;
use engine::connection::Answer;
use protocol::judge::{LossKind, Stop, Verdict, Violation};
use protocol::{Method, Req, Role, Transport};
use tokio::time::{Instant, sleep};

use super::{Awaited, Heard, Player, abandon};
use crate::target::{Episode, Mode, Symptom};

pub const UNAVAILABLE: u16 = 503;

impl Player {
    /// Comes before a step that ends what is in flight, as a request that the subject has dropped would then go
    /// unnoticed. Those of `episode` itself are meant to be cut off.
    pub(super) async fn await_earlier_answers(&mut self, episode: &Rc<Episode>) -> Verdict {
        let is_earlier = |awaited: &Awaited| !Rc::ptr_eq(&awaited.episode, episode);
        self.reap();
        if self.awaited.iter().any(|awaited| is_earlier(awaited) && self.is_owed(awaited)) {
            self.await_answers(self.patience() * 2, is_earlier).await;
            self.barrier().await?;
            self.chase_overdue(false);
        }
        Ok(())
    }

    /// Lets the subject deal with what came before.
    pub(super) async fn settle(&mut self) -> Verdict {
        let since = self.last_heard;
        self.barrier().await?;
        self.await_answers(Timing::FUZZ_SERVER_GRACE + self.lag, |awaited| {
            awaited.owed && awaited.since >= since
        })
        .await;
        // On HTTP a barrier can overtake the request that opens the session.
        self.await_answers(self.patience(), |awaited| awaited.request.is(Method::Initialize) && awaited.owed)
            .await;
        Ok(())
    }

    /// Waits for all that is owed, and then sees that the subject still serves.
    pub async fn finish(&mut self) -> Verdict {
        if self.mode != Mode::Paused {
            self.barrier().await?;
        }
        self.await_answers(self.patience() * 2, |awaited| awaited.owed).await;
        self.cancel_tasks(0).await;
        sleep(self.mode.grace()).await;
        self.barrier().await?;
        self.chase_overdue(true);
        if self.run.setting.transport != Transport::Stdio {
            self.reconnect(true).await?;
        }
        Ok(())
    }

    pub(super) async fn await_answers(&mut self, limit: Duration, wanted: impl Fn(&Awaited) -> bool) {
        let until = Instant::now() + limit;
        while let Some(index) = self
            .awaited
            .iter()
            .position(|awaited| wanted(awaited) && self.is_owed(awaited) && !awaited.answer.is_terminated())
        {
            let Ok(answer) = tokio::time::timeout_at(until, &mut self.awaited[index].answer).await else {
                return;
            };
            if let (Some(awaited), Ok(answer)) = (self.awaited.remove(index), answer) {
                self.hear(awaited, answer);
            }
        }
    }

    /// Takes in the answers that have come, and says whether there were any.
    pub(super) fn reap(&mut self) -> bool {
        let before = self.heard.len();
        for mut awaited in std::mem::take(&mut self.awaited) {
            match awaited.answer.try_recv() {
                Ok(answer) => self.hear(awaited, answer),
                Err(_) => self.awaited.push_back(awaited),
            }
        }
        self.heard.len() > before
    }

    fn hear(&mut self, awaited: Awaited, answer: Answer) {
        self.last_heard = Instant::now();
        if let (None, Some(status @ (200..=299 | 500..))) = (&answer.response, answer.http_status)
            && status != UNAVAILABLE
            && self.is_owed(&awaited)
        {
            let silence = self.silence_of(&awaited, &format!("HTTP {status} and no response"));
            match status {
                500.. => self.found.push(silence),
                _ => self.cut_short.push((self.last_heard, silence)),
            }
        }
        let Awaited { request, episode, step, .. } = awaited;
        answer.response.iter().for_each(|response| self.tasks.learn(&request, response));
        self.heard.push(Heard { request, answer, episode, step });
    }

    pub(super) fn is_owed(&self, Awaited { request, since, owed, .. }: &Awaited) -> bool {
        let Some((peer, id)) = self.peer.as_ref().zip(request.id.as_ref()) else { return false };
        let talk = peer.connection.talk();
        *owed
            && talk.pending(Role::Client, id).is_some_and(|pending| Rc::ptr_eq(pending, request))
            && !talk.is_cancelled(Role::Client, id)
            && self.answers.broke_at.get().is_none_or(|broke_at| broke_at < *since)
            // We may be holding it back ourselves, until a rate limit has passed.
            && peer.connection.link().and_then(|link| link.throttled_until()).is_none_or(|until| until < *since)
    }

    /// Gives up on requests that are too old, or on `all`. Call it only just after a barrier.
    pub(super) fn chase_overdue(&mut self, all: bool) {
        let (limit, Some(peer)) = (self.patience() * 2, self.peer.clone()) else { return };
        let outlived = self.cut_short.extract_if(.., |(at, _)| all || *at + limit <= self.last_heard);
        self.found.extend(outlived.map(|(_, silence)| silence));
        while let Some(awaited) = self.awaited.pop_front() {
            if !all && awaited.since + limit > self.last_heard {
                return self.awaited.push_front(awaited);
            }
            if self.is_owed(&awaited) {
                self.found.push(self.silence_of(&awaited, "no response, while later requests were answered"));
            }
            let Some(id) = &awaited.request.id else { continue };
            let is_running = peer.connection.talk().pending(Role::Client, id).is_some()
                && !peer.connection.talk().is_cancelled(Role::Client, id);
            let tool = &awaited.episode.triggers[awaited.step].class.tool;
            if is_running && awaited.request.stamp.lawful && !abandon(&peer, id) && tool.is_some() && !all {
                let _ = peer.notification(Method::Cancelled).param("requestId", id).start();
            }
            let exchange = awaited.request.stamp.ticket.and_then(|ticket| peer.http().ok()?.exchange(ticket));
            exchange.inspect(|exchange| exchange.abandon());
            let was_left_waiting = self.answers.broke_at.get() >= Some(awaited.since);
            self.slow_tools.extend(
                tool.clone().filter(|_| is_running && awaited.request.stamp.lawful && !was_left_waiting),
            );
        }
    }

    fn silence_of(&self, awaited: &Awaited, got: &str) -> Symptom {
        let class = &awaited.episode.triggers[awaited.step].class;
        let key = class.method.map_or("an unknown method", Method::as_str);
        let violation = Violation {
            // A tool may lawfully take longer than we wait.
            warn_only: class.tool.is_some(),
            scenario: Some(awaited.episode.tag.clone()),
            ..Violation::new(format!("the request for {key} got {got}")).key(key).unconfirmed()
        };
        let violation = violation.showing([awaited.request.quote()]);
        Symptom {
            episode: Some(awaited.episode.clone()),
            ..Symptom::breach(self.run.rulebook.basics.answers, violation)
        }
    }

    pub(super) fn blame(&mut self, requirement: Req, violation: Violation) {
        self.found.push(Symptom::breach(requirement, violation));
    }

    /// Takes over what the rules have found. Our own breaches are on purpose.
    pub(super) fn gather(&mut self) {
        let Some(peer) = self.peer.clone() else { return };
        let mut recorder = peer.connection.recorder();
        recorder.take_findings(Role::Client, peer.revision());
        let findings = recorder.take_findings(Role::Server, peer.revision());
        findings.violations().for_each(|(requirement, violation)| self.blame(requirement, violation.clone()));
        self.run.findings.borrow_mut().merge(findings);
    }

    /// Running into a limit of ours is no fault here, since we may have asked for all that output.
    pub(super) fn fatal(&mut self, stop: Stop) -> Option<Symptom> {
        let violation = match stop {
            Stop::Lost(loss) if loss.kind == LossKind::Limit => return None,
            Stop::Lost(loss) => Violation { unconfirmed: loss.kind == LossKind::Silent, ..loss.violation },
            Stop::Violation(refusal) => {
                Violation { message: format!("the server no longer serves: {}", refusal.message), ..*refusal }
            }
            Stop::Skip(reason) if self.is_unreachable => {
                Violation::new(format!("the server no longer takes connections: {reason}"))
            }
            // A rate limit, a cap or a lack of credentials is the server's right.
            Stop::Skip(_) => return None,
        };
        self.reap();
        let first_unanswered = self.awaited.iter().find(|awaited| self.is_owed(awaited));
        let violation =
            Violation { scenario: first_unanswered.map(|awaited| awaited.episode.tag.clone()), ..violation };
        Some(Symptom { fatal: true, ..Symptom::breach(self.run.rulebook.basics.stays_up, violation) })
    }
}
