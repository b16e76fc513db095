//! Telling whether a request was refused for our load, and whether to send it again.

use protocol::judge::{Skip, Stop, Verdict};
use protocol::{Method, Transport};

use super::{Peer, Reply};
use crate::connection::{HttpClient, Persistence, Refusal, Throttle};

impl Peer {
    pub fn throttle(&self) -> &Throttle {
        &self.connection.safeguards.throttle
    }

    /// Whether `refusal` is about our load. One that does not say so is, if a plain request gets it too for a while.
    pub(super) async fn is_about_load(&self, refusal: &Refusal, reply: &Reply, may_ask: bool) -> bool {
        let opens = reply.request().is_some_and(|sent| sent.is(Method::Initialize));
        match self.link_with_sessions().filter(|_| opens && reply.http_status != Some(401)) {
            _ if self.throttle().knows(refusal) => {}
            Some(link) if link.is_full().await => self.throttle().learn(refusal.clone()),
            _ if may_ask && !opens && self.is_open() => drop(self.barrier().await),
            _ => {}
        }
        self.throttle().knows(refusal)
    }

    /// On HTTP+SSE it is the stream that opens a session, not `initialize`.
    fn link_with_sessions(&self) -> Option<&dyn HttpClient> {
        self.connection.http().filter(|_| self.transport() == Transport::Http)
    }

    /// Whether a barrier may be sent.
    pub(crate) fn is_open(&self) -> bool {
        let has_input = self.connection.link().is_some_and(|link| !link.is_input_closed());
        has_input && (self.revision().is_stateless() || self.connection.talk().initialized)
    }

    /// Waits until a request of `method` that was refused `times` already is worth sending again, if it ever is.
    pub(super) async fn await_room(
        &self,
        refusal: &Refusal,
        method: Option<Method>,
        times: u32,
    ) -> Verdict<bool> {
        // Neither a handler's backend nor a cap on subscriptions need relent with time.
        let may_last = matches!(
            method,
            Some(
                Method::CallTool
                    | Method::ReadResource
                    | Method::GetSkill
                    | Method::ReadDirectory
                    | Method::GetPrompt
                    | Method::Complete
                    | Method::Listen
            )
        );
        if may_last && times == 1 && self.is_open() {
            // It waits for longer, if the limit is on every request.
            self.barrier().await?;
        }
        let persistence = if may_last { Persistence::Brief } else { Persistence::Long };
        match self.link_with_sessions().filter(|_| method == Some(Method::Initialize)) {
            Some(link) if link.make_room().await => Ok(true),
            // The other scenarios keep theirs until they are done.
            Some(link) if link.has_sessions() => Err(self.stopped_by_limit(Some(refusal))),
            _ => Ok(self.throttle().wait(refusal, persistence, times).await),
        }
    }

    /// Gives up a request that may get through when its scenario runs by itself.
    pub(crate) fn stopped_by_limit(&self, refusal: Option<&Refusal>) -> Stop {
        self.throttle().handle(&self.scenario, refusal, |hindrance| hindrance.was_stopped = true);
        Stop::Skip(Skip::RateLimited)
    }
}
