//! Waiting for an answer.

use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use protocol::Method;
use protocol::judge::{LossKind, Skip, Stop, Verdict, skip};
use protocol::report::Evidence;
use protocol::text::{clip, escape_invalid};
use protocol::wire::{End, Exchange, Id, Message, Ticket};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::reply::Asked;
use super::{Peer, Reply};
use crate::Timing;
use crate::connection::{Answer, Outgoing, Refusal};

/// How much of bytes that are not a message is shown.
const SHOWN_BYTES: usize = 120;

/// Something that we sent, whose answer may still come.
pub struct Pending<'a> {
    peer: &'a Peer,
    asked: Asked,
    ticket: Option<Ticket>,
    exchange: Option<Rc<Exchange>>,
    answer: oneshot::Receiver<Answer>,
    reply: Option<Reply>,
    plain: bool,
    /// Whether it stays out of the evidence.
    aside: bool,
    /// Whether the scenario may know its id, and so be misled if it is sent again.
    is_observed: bool,
    /// All but its bytes, if it can be sent again under a new id.
    template: Option<Outgoing>,
    repeats: u32,
    /// Whether `reply` is known not to be a refusal for load.
    is_vetted: bool,
}

impl<'a> Pending<'a> {
    pub(super) fn start(peer: &'a Peer, outgoing: Outgoing, plain: bool) -> Verdict<Self> {
        if peer.connection.ending().is_some() {
            return Err(peer.gone());
        }
        if let Some(most) = peer
            .connection
            .http()
            .map(|link| link.max_message_bytes())
            .filter(|most| outgoing.bytes.len() > *most)
        {
            return skip(format!(
                "it takes a message over {} KiB, which only loopback is sent without --full-load",
                most >> 10
            ));
        }
        let (length, head) =
            (outgoing.bytes.len(), outgoing.bytes[..outgoing.bytes.len().min(SHOWN_BYTES)].to_vec());
        let sent = peer.connection.send(outgoing, peer.scenario.clone());
        let mut sent = sent.map_err(|refused| Stop::Skip(Skip::NotAllowed(refused)))?;
        let asked = match sent.messages.as_slice() {
            [only] if !only.batched && only.text().as_bytes().starts_with(head.trim_ascii_end()) => {
                Asked::Message(sent.messages.remove(0))
            }
            _ if length > SHOWN_BYTES => Asked::Bytes(Evidence::sent(
                &sent.stamp,
                format!("{}… ({length} bytes)", escape_invalid(&head)),
            )),
            _ => Asked::Bytes(Evidence::sent(&sent.stamp, escape_invalid(&head))),
        };
        Ok(Self {
            peer,
            asked,
            ticket: sent.stamp.ticket,
            exchange: sent.stamp.ticket.and_then(|ticket| peer.connection.http()?.exchange(ticket)),
            answer: sent.answer,
            reply: None,
            plain,
            aside: false,
            is_observed: true,
            template: None,
            repeats: 0,
            is_vetted: false,
        })
    }

    pub(super) fn aside(self) -> Self {
        Self { aside: true, ..self.unobserved() }
    }

    pub(super) fn unobserved(self) -> Self {
        Self { is_observed: false, ..self }
    }

    pub(super) fn repeatable(self, template: Option<Outgoing>) -> Self {
        Self { template, ..self }
    }

    /// What we sent, if it was one message.
    pub fn request(&self) -> Option<&Rc<Message>> {
        self.asked.message()
    }

    pub fn id(&self) -> Id {
        self.request().and_then(|request| request.id.clone()).unwrap_or(Id::Null)
    }

    pub fn ticket(&self) -> Option<Ticket> {
        self.ticket
    }

    /// The HTTP exchange that carries it.
    pub fn exchange(&self) -> Option<Rc<Exchange>> {
        self.exchange.clone()
    }

    pub fn quote(&self) -> Evidence {
        self.asked.quote()
    }

    /// The answer, which is owed within the time-out.
    pub async fn reply(mut self) -> Verdict<Reply> {
        let limit = self.peer.timing.timeout;
        let silence = match self.outcome(limit).await? {
            Some(reply) if !self.is_silence(&reply) => return Ok(reply),
            Some(reply) => {
                match (reply.http_status, self.exchange.as_ref().and_then(|exchange| exchange.end())) {
                    (_, Some(End::Broken(how))) => format!("no response to {}: {how}", self.describe()),
                    _ => format!("no response to {}: its {reply} ended without one", self.describe()),
                }
            }
            None => {
                let waited = limit + self.peer.connection.start_up().unwrap_or_default();
                format!("no response to {} in {:.0} s", self.describe(), waited.as_secs_f64())
            }
        };
        Err(self.lost(self.peer.loss(LossKind::Silent, silence)))
    }

    /// The answer if it comes within `limit`. Waiting can go on afterwards.
    pub async fn within(&mut self, limit: Duration) -> Verdict<Option<Reply>> {
        let started = Instant::now();
        match self.outcome(limit).await? {
            Some(reply) if self.is_silence(&reply) => {
                let ended =
                    timeout(limit.saturating_sub(started.elapsed()), self.peer.connection.ended()).await;
                ended.map_or(Ok(None), |_| Err(self.unanswered_at_end()))
            }
            outcome => Ok(outcome),
        }
    }

    /// Whether HTTP has ended the exchange of a request without answering or refusing it.
    fn is_silence(&self, reply: &Reply) -> bool {
        reply.is_empty()
            && (reply.http_status.is_none() || self.request().is_some_and(|sent| sent.is_request()))
    }

    /// Time spent on waiting out a rate limit does not count. Boxed, as every scenario would hold all this many times.
    fn outcome(&mut self, limit: Duration) -> LocalBoxFuture<'_, Verdict<Option<Reply>>> {
        Box::pin(async move {
            loop {
                let Some(reply) = self.next_reply(limit).await? else { return Ok(None) };
                if let Some(refusal) = reply.refusal().filter(|_| !self.is_vetted)
                    && self.peer.is_about_load(&refusal, &reply, !self.aside && !self.is_observed).await
                    && self.repeat(&refusal).await?
                {
                    continue;
                }
                self.is_vetted = true;
                self.exchange.as_deref().map_or(Ok(()), |it| self.peer.unless_turned_away(it))?;
                if !self.aside {
                    self.peer.latest.replace(Some(reply.clone()));
                }
                return Ok(Some(reply));
            }
        })
    }

    /// Returns false if the refusal lasts, and a scenario that has other requests under way is to go on with it.
    /// Whatever that scenario then finds does not count.
    async fn repeat(&mut self, refusal: &Refusal) -> Verdict<bool> {
        let peer = self.peer;
        let Some((sent, template)) = self.request().cloned().zip(self.template.clone()) else {
            return Err(peer.stopped_by_limit(Some(refusal)));
        };
        let goes_on = peer.await_room(refusal, sent.envelope.known, self.repeats).await?;
        let handled = (!self.is_observed).then_some(refusal);
        peer.throttle().handle(&peer.scenario, handled, |hindrance| hindrance.was_delayed |= goes_on);
        if !goes_on {
            return if self.is_observed { Ok(false) } else { skip(Skip::RateLimited) };
        }
        let mut message = sent.json().to_value();
        message["id"] = peer.next_number().into();
        let next = Self::start(peer, Outgoing { bytes: message.to_string().into(), ..template }, self.plain)?;
        (self.asked, self.ticket, self.exchange, self.answer) =
            (next.asked, next.ticket, next.exchange, next.answer);
        (self.reply, self.repeats) = (None, self.repeats + 1);
        Ok(true)
    }

    async fn next_reply(&mut self, limit: Duration) -> Verdict<Option<Reply>> {
        if self.reply.is_none() && !self.answer.is_terminated() {
            match self.peer.connection.patiently(self.exchange.as_deref(), limit, &mut self.answer).await {
                Some(Ok(answer)) => {
                    self.reply = Some(Reply::new(self.asked.clone(), answer, self.exchange()))
                }
                Some(Err(_)) => {}
                None => return Ok(None),
            }
        }
        self.reply.clone().map(Some).ok_or_else(|| self.unanswered_at_end())
    }

    /// The answer, or `None` once later requests have been answered and a grace has passed.
    pub async fn or_silence(&mut self) -> Verdict<Option<Reply>> {
        let (peer, what, exchange) = (self.peer, self.describe(), self.exchange());
        let settled = async {
            if let Some(exchange) = &exchange {
                // A barrier on another socket says nothing of a request that the server has not taken up yet.
                let limit = Timing::LONGEST_GRACE.min(peer.timing.timeout / 2);
                peer.awaits_head(exchange, limit).await.ok();
            }
            // Most answers come at once, and then no barrier is needed.
            tokio::time::sleep(peer.grace() / 8).await;
            peer.settle().await
        };
        let answered = async {
            match self.outcome(Duration::MAX).await {
                Ok(Some(reply)) if reply.is_empty() => std::future::pending().await,
                outcome => outcome,
            }
        };
        let settled = tokio::select! {
            biased;
            reply = answered => return reply,
            settled = settled => settled,
        };
        if settled.is_ok() && (self.repeats > 0 || self.reply.as_ref().is_some_and(|reply| !reply.is_empty()))
        {
            // It was refused, perhaps for load, so the barriers say nothing about its repeat.
            return self.within(peer.timing.timeout).await;
        }
        if let Err(Stop::Lost(mut loss)) = settled {
            loss.violation.message = format!("no response to {what}, and {}", loss.violation.message);
            return Err(self.lost(Stop::Lost(loss)));
        }
        if !self.aside {
            peer.latest.replace(Some(Reply::new(self.asked.clone(), Answer::default(), self.exchange())));
        }
        settled.map(|()| None)
    }

    /// Cancels the request in the way of the revision and transport.
    pub fn cancel(&self) -> Verdict {
        let connection = &self.peer.connection;
        if self.ticket.zip(connection.link()).is_some_and(|(ticket, link)| link.abandon(ticket)) {
            connection.recorder().talk_mut().cancel(self.peer.role().other(), &self.id());
            return Ok(());
        }
        self.peer.notification(Method::Cancelled).param("requestId", &self.id()).start().map(drop)
    }

    fn describe(&self) -> String {
        let Some(request) = self.request() else { return "this input".into() };
        let method = request.method_name().unwrap_or("this input".into());
        match request.params().get("name").as_str() {
            Some(name) => format!("{} of {:?}", clip(&method, 60), clip(name, 60)),
            None => clip(&method, 60).into(),
        }
    }

    fn unanswered_at_end(&self) -> Stop {
        match self.peer.gone() {
            Stop::Lost(mut loss) if !self.aside => {
                loss.violation.message =
                    format!("no response to {}: {}", self.describe(), loss.violation.message);
                self.lost(Stop::Lost(loss))
            }
            stop => stop,
        }
    }

    /// Ties a loss to this request.
    fn lost(&self, mut stop: Stop) -> Stop {
        if let Stop::Lost(loss) = &mut stop {
            let (evidence, asked) = (&mut loss.violation.evidence, self.quote());
            if !evidence.contains(&asked) {
                evidence.insert(0, asked);
            }
            loss.violation.key = Some(self.describe());
            if loss.kind == LossKind::Silent {
                loss.violation.remedy = self.peer.connection.http().and_then(|link| link.buffering_hint());
            }
            let is_cause = self.plain && !self.peer.connection.talk().sent_unlawful(self.peer.role().other());
            loss.request =
                self.request().filter(|_| is_cause).map(|sent| super::identify(&sent.json().to_value()));
        }
        stop
    }
}
