//! Barriers: cheap requests whose answer shows that the subject has dealt with all before them.

use std::fmt::Display;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use protocol::Method;
use protocol::judge::{LossKind, Stop, Verdict};
use protocol::wire::{Message, code};
use tokio::time::sleep;

use super::Peer;
use super::reply::Reply;
use super::request::Request;
use crate::Timing;
use crate::connection::Persistence;

impl Peer {
    /// The cheapest request that the subject answers: a ping, or in 2026-07-28 `server/discover`.
    pub fn cheap_request(&self) -> Request<'_> {
        self.request(self.barrier_method())
    }

    pub fn barrier_method(&self) -> Method {
        self.common.barrier.get()
    }

    /// `method` is one that the subject is known to serve.
    pub fn use_as_barrier(&self, method: Method) {
        self.common.barrier.set(method);
        self.common.barrier_was_served.set(true);
    }

    /// Waits for the answer to a cheap request, which shows that the subject has read all before it.
    /// A second one follows before a hang is declared.
    pub fn barrier(&self) -> LocalBoxFuture<'_, Verdict<Reply>> {
        Box::pin(self.persistent_barrier())
    }

    async fn one_barrier(&self) -> Verdict<Reply> {
        let most = self.timing.timeout / 2;
        let scaled = (self.common.round_trip.get() * 100).max(Timing::LEAST_SILENCE).min(most);
        let deadline = if self.timing.confirming { most } else { scaled };
        for _ in 0..2 {
            if let Some(reply) = self.cheap_request().start_aside()?.within(deadline).await? {
                let took =
                    reply.request().map(|sent| self.connection.elapsed().saturating_sub(sent.stamp.at));
                // Slow to forget, since a loaded machine is slow only now and then.
                self.common.round_trip.update(|known| took.unwrap_or_default().max(known * 3 / 4));
                return Ok(reply);
            }
        }
        Err(self.stopped_answering(deadline * 2))
    }

    /// The loss of a subject that has left two barriers unanswered.
    pub fn stopped_answering(&self, waited: Duration) -> Stop {
        let (role, method, waited) = (self.role(), self.barrier_method(), waited.as_secs_f64());
        self.loss(
            LossKind::Silent,
            format!("the {role} stopped answering: no response to {method} in {waited:.0} s"),
        )
    }

    /// The loss of a subject that gives a barrier this `refusal`.
    pub fn stopped_serving(&self, refusal: impl Display) -> Stop {
        let (role, method) = (self.role(), self.barrier_method());
        self.loss(LossKind::Refusing, format!("the {role} no longer serves: {method} gets {refusal}"))
    }

    /// How long after a barrier an answer to something earlier may still be on its way.
    pub fn grace(&self) -> Duration {
        let least = if self.timing.confirming { Timing::LONGEST_GRACE } else { Timing::SHORTEST_GRACE };
        (self.common.round_trip.get() * 3).clamp(least, Timing::LONGEST_GRACE).min(self.timing.timeout)
    }

    /// Returns once whatever the subject had to say about earlier input has arrived.
    pub async fn settle(&self) -> Verdict {
        self.barrier().await?;
        sleep(self.grace()).await;
        self.barrier().await.map(drop)
    }

    /// Passes if the subject still serves. `input` names what it was sent, as in "after …".
    pub async fn still_serves(&self, input: &str) -> Verdict {
        // A failure can race the first barrier, so two have to pass.
        for _ in 0..2 {
            let reply = self.barrier().await.map_err(|stop| stop.after(input))?;
            if !reply.response.as_deref().is_some_and(shows_service) {
                return Err(self.stopped_serving(reply).after(input));
            }
            self.latest.borrow_mut().get_or_insert(reply);
        }
        Ok(())
    }

    /// A barrier that was served before and is refused now, for no reason that it gives, is tried a few times more.
    /// If it is then served, the refusal was about load.
    pub(super) async fn persistent_barrier(&self) -> Verdict<Reply> {
        let mut reply = self.one_barrier().await?;
        let Some(refusal) = reply.refusal().filter(|_| self.common.barrier_was_served.get()) else {
            self.common.barrier_was_served.update(|served| served || reply.is_result());
            return Ok(reply);
        };
        let mut times = 0;
        while reply.refusal().as_ref() == Some(&refusal)
            && self.throttle().wait(&refusal, Persistence::Brief, times).await
        {
            (reply, times) = (self.one_barrier().await?, times + 1);
        }
        if reply.is_result() {
            self.throttle().learn(refusal);
        }
        Ok(reply)
    }
}

/// Whether this is a sound answer to a barrier. A server with neither pings nor lists has never had a result for one.
pub fn shows_service(response: &Message) -> bool {
    response.is_result() || response.error_code() == Some(code::METHOD_NOT_FOUND)
}
