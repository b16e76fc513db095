//! Showing each step of someone else's HTTP exchange to the rules.

use std::rc::Rc;

use bytes::Bytes;

use super::sessions::{HttpSession, Key};
use super::{Gap, Sessions};
use crate::framing::sse::{Item, Parser};
use crate::http::{JSON, Method as Verb, RequestHead, ResponseHead, header};
use crate::json::Document;
use crate::wire::{End, Exchange, Stamp, Step, Ticket};
use crate::{Method, Role, Transport, limits, uri};

const RECENT_EVENTS: usize = 1024;
const MAX_TURNED_AWAY: usize = 32;

/// One request and its response, on their way through.
pub struct Passage {
    pub exchange: Rc<Exchange>,
    number: usize,
    sessions: Rc<Sessions>,
    /// `None` if it is not judged.
    session: Option<Rc<HttpSession>>,
    events: Option<Parser>,
    body: Vec<u8>,
}

impl Passage {
    pub fn begin(sessions: &Rc<Sessions>, request: &RequestHead, body: &Bytes) -> Self {
        let number = sessions.exchanges.replace(sessions.exchanges.get() + 1);
        let repeated = sessions.newest.borrow().clone().and_then(|session| {
            let earlier = session.turned_away.borrow_mut().extract_if(.., |it| it.body == body).last()?;
            Some((session, earlier.messages.clone()))
        });
        let (session, earlier) = repeated.unzip();
        let session = session.or_else(|| sessions.session_of(request, body));
        let watched = session.as_ref().map(|session| &session.watched);
        let stamp =
            watched.map_or(Stamp::new(Role::Client, sessions.traffic.now()), |it| it.stamp(Role::Client));
        let stamp = Stamp { ticket: Some(Ticket(number as u64)), ..stamp };
        let messages = match (watched, earlier) {
            (Some(watched), Some(earlier)) => {
                earlier.iter().for_each(|message| watched.recorder().talk_mut().resend(message));
                earlier
            }
            (Some(watched), None) if !body.is_empty() => {
                watched.read(Some(number), |recorder, each| recorder.frame(body, &stamp, each))
            }
            _ => Vec::new(),
        };
        // A later GET may find the session ended, or the first stream still open.
        let is_later_get =
            request.method == Verb::GET && session.as_ref().is_some_and(|it| it.had_get.replace(true));
        let mut exchange = Exchange::new(request.clone(), stamp, messages, is_later_get);
        (exchange.is_mcp, exchange.body) = (session.is_some(), body.clone());
        exchange.record_request(exchange.stamp.at, request.clone());
        let exchange = Rc::new(exchange);
        let passage =
            Self { exchange, number, sessions: sessions.clone(), session, events: None, body: Vec::new() };
        passage.show(Step::Request);
        passage
    }

    pub fn head(&mut self, head: &ResponseHead) {
        self.exchange.record_response(self.stamp().at, head.clone());
        if head.headers.has("Content-Encoding") && self.session.take().is_some() {
            return self.sessions.traffic.observer.missed(Gap::Compressed);
        }
        self.events = head.is_stream().then(|| Parser::new(limits::FRAME_BYTES));
        let Some(session) = &self.session else { return };
        session.was_served.update(|was| was || head.status.is_success());
        if head.status.is_success()
            && self.exchange.carries(Method::Initialize)
            && !self.is_on(Transport::Sse)
        {
            let id = head.headers.get(header::SESSION_ID).map(|id| Bytes::copy_from_slice(id));
            self.sessions.file(id.map_or(Key::Sessionless, Key::Id), session.clone());
        }
        if head.status.as_u16() >= 300
            && !self.exchange.messages.is_empty()
            && self.sessions.traffic.has_one_client()
        {
            let mut turned_away = session.turned_away.borrow_mut();
            let excess = turned_away.len().saturating_sub(MAX_TURNED_AWAY);
            turned_away.drain(..excess);
            turned_away.push(self.exchange.clone());
        }
        self.show(Step::Head);
    }

    /// The next bytes of the response's body.
    pub fn piece(&mut self, piece: Bytes, is_last: bool) {
        let fits = match self.events.take() {
            Some(events) => self.read_events(events, piece),
            None => self.read_body(&piece, is_last),
        };
        self.session.take_if(|_| !fits).inspect(|session| session.watched.lose_track(Role::Server));
    }

    pub fn end(mut self, end: End) {
        let unfinished = self.events.as_mut().and_then(Parser::unfinished);
        let is_whole = |data: &Bytes| Document::parse(String::from_utf8_lossy(data)).is_ok();
        let is_cut =
            end == End::Complete && unfinished.is_some_and(|event| event.payload().is_some_and(is_whole));
        self.exchange.ended_at.set(Some(self.stamp().at));
        let end = self.exchange.finish(if is_cut { End::InsideEvent } else { end });
        self.show(Step::Ended(end));
        let Some(session) = &self.session else { return };
        let mut recorder = session.watched.recorder();
        // Without sessions, a request does not outlive its exchange.
        let is_over = recorder.talk().revision.is_some_and(|revision| revision.is_stateless());
        for id in self.exchange.requests().filter_map(|request| request.id.as_ref()) {
            if self.exchange.status().is_some_and(|status| !status.is_success()) {
                recorder.talk_mut().refuse(Role::Client, id);
            } else if is_over && (*end == End::Abandoned || self.sessions.traffic.has_one_client()) {
                recorder.talk_mut().cancel(Role::Client, id);
            }
        }
    }

    fn is_on(&self, transport: Transport) -> bool {
        self.session.as_ref().is_some_and(|session| session.watched.recorder().talk().transport == transport)
    }

    fn stamp(&self) -> Stamp {
        let now = || Stamp::new(Role::Server, self.sessions.traffic.now());
        Stamp {
            ticket: self.exchange.stamp.ticket.filter(|_| self.exchange.is(Verb::POST)),
            in_refusal: self.exchange.code() >= Some(400),
            ..self.session.as_ref().map_or_else(now, |session| session.watched.stamp(Role::Server))
        }
    }

    fn show(&self, step: Step) {
        let Some(session) = &self.session else { return };
        let stamp = match step {
            Step::Request => self.exchange.stamp.clone(),
            // Our own server redirects and refuses as its script says.
            _ => Stamp { lawful: !self.sessions.traffic.has_one_client(), ..self.stamp() },
        };
        session.watched.read(None, |recorder, _| recorder.http(&self.exchange, step, &stamp));
    }

    /// The body of a refusal or an acknowledgement may be anything, so only an answer is read as a message.
    fn read_body(&mut self, piece: &[u8], is_last: bool) -> bool {
        self.body.extend_from_slice(if self.session.is_some() { piece } else { &[] });
        let (body, fits) = (&self.body, self.body.len() <= limits::FRAME_BYTES);
        if fits && is_last {
            self.show(Step::Body(body));
            let is_json = |head: &ResponseHead| head.status.is_success() && head.headers.content_is(JSON);
            let is_due = self.is_on(Transport::Http) && self.exchange.requests().next().is_some();
            let has_id = |body: Document| body.root().get("id").exists() && !body.root().get("id").is_null();
            // Our own server puts a message in a refusal only if it means it.
            let is_ours = || {
                self.sessions.traffic.has_one_client()
                    && Document::parse(String::from_utf8_lossy(body)).is_ok_and(has_id)
            };
            if (is_due && self.exchange.response().is_some_and(is_json) && !body.trim_ascii().is_empty())
                || is_ours()
            {
                self.deliver(body);
            }
        }
        fits
    }

    fn read_events(&mut self, mut events: Parser, piece: Bytes) -> bool {
        events.push(piece);
        while let Some(item) = events.next_item().transpose() {
            let Ok(item) = item else { return false };
            self.notice_endpoint(&item);
            self.show(Step::Item(&item));
            let Item::Event(event) = &item else { continue };
            let is_replayed = event.id.as_ref().is_some_and(|id| self.is_replayed(id));
            event
                .payload()
                .filter(|_| event.is_named("message") && !is_replayed)
                .inspect(|data| self.deliver(data));
            self.exchange.record_event(self.stamp().at, event);
        }
        self.events = Some(events);
        true
    }

    /// Only its first event shows that a stream is one of HTTP+SSE, and so a session of its own.
    fn notice_endpoint(&mut self, item: &Item) -> Option<()> {
        let Item::Event(event) = item else { return None };
        let data = event.payload().filter(|_| event.is_named("endpoint") && !self.is_on(Transport::Sse))?;
        let key =
            Key::Endpoint(uri::join_target(&self.exchange.request().target, &String::from_utf8_lossy(data))?);
        self.session = Some(self.sessions.file(key, self.sessions.connect(Transport::Sse)));
        [Step::Request, Step::Head].into_iter().for_each(|step| self.show(step));
        Some(())
    }

    fn is_replayed(&self, event_id: &Bytes) -> bool {
        let Some(session) = &self.session else { return false };
        let mut recent = session.recent_events.borrow_mut();
        let is_known = self.exchange.is_resumption() && recent.contains(event_id);
        if recent.len() == RECENT_EVENTS {
            recent.pop_front();
        }
        // A copy, so as not to keep alive the whole buffer that it was read into.
        recent.push_back(Bytes::copy_from_slice(&event_id[..event_id.len().min(256)]));
        is_known
    }

    fn deliver(&self, frame: &[u8]) {
        let (Some(session), stamp) = (&self.session, self.stamp()) else { return };
        session.turned_away.borrow_mut().retain(|exchange| !Rc::ptr_eq(exchange, &self.exchange));
        let messages =
            session.watched.read(Some(self.number), |recorder, each| recorder.frame(frame, &stamp, each));
        messages.iter().for_each(|message| self.show(Step::Message(message)));
    }
}
