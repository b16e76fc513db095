//! A `subscriptions/listen` of ours, from its acknowledgement to its end.

use engine::connection::Watch;
use protocol::wire::End;

use super::filters::{announces_a_list, tag_of};
use super::topics::Topic;
use crate::prelude::*;

/// What became of a new listen.
pub enum Opening<'a> {
    Acknowledged(Listening<'a>),
    /// It got a response or an HTTP error, and no acknowledgement.
    Answered(Reply),
    Ignored(Pending<'a>),
}

impl<'a> Opening<'a> {
    pub async fn of(s: &'a Peer, request: Request<'a>) -> Verdict<Self> {
        let watch = s.watch();
        let mut request = request.start()?;
        // One that a rate limit turns away is sent again, under a new id.
        let scenario = request.request().map(|sent| sent.stamp.scenario.clone());
        let is_own_listen =
            |sent: &Message| sent.is(Method::Listen) && Some(&sent.stamp.scenario) == scenario.as_ref();
        let is_ours = |m: &Message| {
            let is_for = |sent: &Message| tag_of(m) == sent.id || m.stamp.ticket == sent.stamp.ticket;
            m.is(Method::ListenAcknowledged) && watch.all().iter().any(|it| is_own_listen(it) && is_for(it))
        };
        // The rule has reported one with a wrong id or none.
        let may_be_ours = |m: &Message| {
            is_ours(m) || (m.is(Method::ListenAcknowledged) && m.stamp.ticket.is_none() && m.broke_a_rule())
        };
        let reply = tokio::select! {
            biased;
            Some(_) = watch.first(s.timing.timeout, is_ours) => None,
            reply = request.or_silence() => reply?,
        };
        if reply.is_none() && s.timing.confirming {
            watch.first(s.timing.timeout / 2, may_be_ours).await;
        }
        let acknowledgement = watch
            .received(is_ours)
            .pop()
            .or_else(|| watch.received(may_be_ours).pop().filter(|_| reply.is_none()));
        Ok(match (acknowledgement, reply) {
            (Some(acknowledgement), _) => {
                Self::Acknowledged(Listening { request, acknowledgement, watch, is_cancelled: false })
            }
            (None, Some(reply)) => Self::Answered(reply),
            (None, None) => {
                request.cancel()?;
                Self::Ignored(request)
            }
        })
    }

    /// The listen, or the breach that it is to leave it unacknowledged.
    pub fn acknowledged(self, s: &Peer) -> Verdict<Listening<'a>> {
        let (exchange, violation) = match self {
            Self::Acknowledged(listening) => return Ok(listening),
            Self::Answered(reply) => {
                let message = format!("subscriptions/listen got {reply}, not an acknowledgement");
                (reply.exchange.clone(), reply.violation(message))
            }
            Self::Ignored(request) => {
                let violation = Violation::new("subscriptions/listen was not acknowledged");
                (request.exchange(), violation.showing([request.quote()]).unconfirmed())
            }
        };
        match exchange.is_some_and(|it| it.response().is_some() && !it.is_stream()) && announces_a_list(s) {
            true => blocked_by(subscribe::STREAM_IS_SSE),
            false => fail(
                violation
                    .remedy("send notifications/subscriptions/acknowledged as soon as a listen is accepted"),
            ),
        }
    }
}

/// An acknowledged listen. Dropping it cancels it.
pub(crate) struct Listening<'a> {
    request: Pending<'a>,
    pub acknowledgement: Rc<Message>,
    watch: Watch,
    is_cancelled: bool,
}

impl<'a> Listening<'a> {
    /// For a scenario that can do without it. `listen_with_each_filter` judges a refusal.
    pub async fn if_accepted(s: &'a Peer, filter: Value) -> Verdict<Option<Self>> {
        Self::unless_refused(s, s.request(Method::Listen).param("notifications", filter)).await
    }

    pub async fn unless_refused(s: &'a Peer, request: Request<'a>) -> Verdict<Option<Self>> {
        match Opening::of(s, request).await {
            Ok(Opening::Acknowledged(listening)) => Ok(Some(listening)),
            Err(lost @ Stop::Lost(_)) => Err(lost),
            _ => Ok(None),
        }
    }

    pub fn id(&self) -> Id {
        self.request.id()
    }

    pub fn quote(&self) -> Evidence {
        self.request.quote()
    }

    /// Whether we asked for `topic`, and the server agreed.
    pub fn covers(&self, topic: Topic<'_>) -> bool {
        let has_it = |m: &Message| topic.is_in(m.params().get("notifications"));
        has_it(&self.acknowledgement) && self.request.request().is_some_and(|request| has_it(request))
    }

    /// Whether `m` is a notification that bears its id, or its response.
    pub fn is_named_by(&self, m: &Message) -> bool {
        Some(self.id()) == if m.is_response() { m.id.clone() } else { tag_of(m) }
    }

    /// Whether it has carried anything but its acknowledgement.
    pub fn has_heard(&self) -> bool {
        !self.watch.received(|m| self.is_named_by(m) && !m.is(Method::ListenAcknowledged)).is_empty()
    }

    fn response(&self) -> Option<Rc<Message>> {
        self.watch.received(|m| m.is_response() && self.is_named_by(m)).pop()
    }

    fn was_torn_down(&self) -> bool {
        let names_it = |m: &Message| Id::of(m.params().get("requestId")) == Some(self.id());
        !self.watch.received(|m| m.is(Method::Cancelled) && names_it(m)).is_empty()
    }

    pub fn says_goodbye(&self) -> bool {
        self.was_torn_down() || self.response().is_some_and(|response| response.is_result())
    }

    fn is_closed(&self) -> bool {
        self.request.exchange().is_some_and(|exchange| {
            matches!(exchange.end(), Some(End::Complete | End::InsideEvent | End::Broken(_)))
        })
    }

    /// Whether the server has ended it, in any way.
    pub fn has_ended(&self) -> bool {
        self.is_closed() || self.was_torn_down() || self.response().is_some()
    }

    /// Judges how the server ended it. The two pages that say how disagree, so either way counts as telling.
    pub async fn judge_ending(&mut self, s: &Server) -> Verdict {
        let outcome = self.request.within(Duration::ZERO).await;
        let may_still_come = matches!(outcome, Ok(None)) && !self.is_closed();
        let reply = outcome.ok().flatten();
        let graceful = reply.as_ref().is_some_and(Reply::is_result);
        let got = reply.map_or("no response".into(), |reply| reply.to_string());
        let ended = |how: &str| {
            let violation = Violation::new(format!("the server ended a subscription with {got}, {how}"));
            let response = self.response().map(|response| response.quote());
            Violation {
                unconfirmed: may_still_come,
                ..violation.showing([self.quote()].into_iter().chain(response))
            }
        };
        if s.transport() == Transport::Stdio {
            let told =
                ensure(graceful || self.was_torn_down(), || ended("and sent no notifications/cancelled"));
            s.record(subscribe::TEARDOWN_CANCELLED, told)?;
        }
        ensure(graceful, || ended("not a result, so a client takes it for a broken connection"))
    }

    pub fn cancel(&mut self) -> Verdict {
        if std::mem::replace(&mut self.is_cancelled, true) || self.response().is_some() {
            return Ok(());
        }
        self.request.cancel()
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.cancel().ok();
    }
}
