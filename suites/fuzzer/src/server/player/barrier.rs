//! Barriers between rounds: when silence is a hang, and when a refusal is the end of service.

use std::time::Duration;

use engine::Timing;
use engine::connection::Answer;
use engine::peer::{Peer, shows_service};
use protocol::judge::{Verdict, skip};
use tokio::sync::oneshot::Receiver;
use tokio::time::{Instant, sleep};

use super::oracles::UNAVAILABLE;
use super::{Player, is_open};
use crate::target::Mode;

impl Player {
    /// How long each of two barriers may go unanswered.
    pub(super) fn patience(&self) -> Duration {
        let most = self.run.options.timeout / 2;
        let to_read = Duration::from_micros(self.unsettled.1 as u64);
        if matches!(self.mode, Mode::Thorough | Mode::Paused) {
            most
        } else {
            (Timing::FUZZ_SERVER_HANG.max(self.lag * 4) + to_read).min(most)
        }
    }

    pub(super) fn send_barrier(&self, peer: &Peer) -> Verdict<Receiver<Answer>> {
        let mut barrier = peer.cheap_request().into_outgoing();
        barrier.lawful = is_open(peer);
        peer.connection
            .send(barrier, None)
            .map(|sent| sent.answer)
            .or_else(|refused| skip(refused.to_string()))
    }

    pub(super) async fn barrier(&mut self) -> Verdict {
        let peer = self.peer().await?;
        let barrier = self.send_barrier(&peer)?;
        self.await_barrier(barrier).await
    }

    /// A subject that is still answering earlier requests is busy, not hung.
    pub(super) async fn await_barrier(&mut self, mut barrier: Receiver<Answer>) -> Verdict {
        let (peer, started, patience) = (self.peer().await?, Instant::now(), self.patience());
        let mut second: Option<Receiver<Answer>> = None;
        let answer = loop {
            let either = async {
                match &mut second {
                    Some(second) => {
                        tokio::select! { first = &mut barrier => first, second = second => second }
                    }
                    None => (&mut barrier).await,
                }
            };
            match peer.connection.patiently(None, patience, either).await {
                Some(Ok(answer)) => break answer,
                Some(Err(_)) => return self.outlive(&peer).await,
                None if self.reap() => {}
                None if second.is_none() => second = Some(self.send_barrier(&peer)?),
                // Nothing is owed before the handshake.
                None if !is_open(&peer) => return Ok(()),
                None => return Err(peer.stopped_answering(patience * 2)),
            }
        };
        self.reap();
        self.lag = started.elapsed().max(self.lag.min(Timing::FUZZ_SERVER_HANG) * 3 / 4);
        (self.last_heard, self.unsettled) = (Instant::now(), (0, 0));
        self.judge_barrier(&peer, answer).await
    }

    /// A barrier may share its fate with a bad message, or meet a rate limit. So only a lasting refusal counts, and
    /// only if it is not about our load.
    async fn judge_barrier(&mut self, peer: &Peer, mut answer: Answer) -> Verdict {
        let (until, mut pause) = (Instant::now() + self.patience() * 2, Timing::FUZZ_SERVER_GRACE);
        let refusal = loop {
            let refusal = match (&answer.response, answer.http_status) {
                (Some(response), _) if shows_service(response) => return Ok(()),
                _ if !is_open(peer) => return Ok(()),
                _ if is_about_load(peer, &answer) => None,
                // A session may end at any time. What counts is whether a new one is served.
                (_, Some(400..=499)) => return self.reconnect(true).await.map(drop),
                (_, Some(status @ 500..)) => Some(format!("HTTP {status}")),
                (Some(response), _) => Some(format!("error {}", response.error().get("code"))),
                (None, _) => Some("no response".into()),
            };
            if Instant::now() >= until && pause > Timing::FUZZ_SERVER_GRACE {
                break refusal;
            }
            sleep(pause).await;
            pause = (pause * 2).min(Timing::FUZZ_REFUSAL_POLL);
            answer = match peer.connection.patiently(None, self.patience(), self.send_barrier(peer)?).await {
                Some(Ok(answer)) => answer,
                Some(Err(_)) => return self.outlive(peer).await,
                None => Answer::default(),
            };
        };
        refusal.map_or(Ok(()), |refusal| Err(peer.stopped_serving(refusal)))
    }
}

const TOO_MANY_REQUESTS: u16 = 429;

pub fn is_about_load(peer: &Peer, answer: &Answer) -> bool {
    matches!(answer.http_status, Some(TOO_MANY_REQUESTS | UNAVAILABLE))
        || answer.response.as_ref().is_some_and(|response| peer.throttle().is_about_load(None, response))
}
