//! Sorting HTTP exchanges into dialogues, and showing each step of one to the rules.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use bytes::Bytes;
use protocol::framing::sse::{Item, Parser};
use protocol::http::{JSON, Method as Verb, RequestHead, ResponseHead, header};
use protocol::json::{Document, Json};
use protocol::wire::{End, Exchange, Id, Stamp, Step, Ticket, meta_key};
use protocol::{Method, Role, Transport, limits};
use url::{Position, Url};

use super::{Dialogue, Witness};

/// Past this many, the session that has been idle longest is no longer judged.
const MAX_SESSIONS: usize = 256;
/// How many event ids a session remembers, to know a replayed event from a repeated message.
const RECENT_EVENTS: usize = 1024;

#[derive(PartialEq)]
enum Key {
    Session(Bytes),
    /// The target to which the client of an HTTP+SSE stream posts.
    Endpoint(String),
    /// The latest handshake to which no session id was given.
    Sessionless,
    Stateless,
}

struct Session {
    dialogue: Dialogue,
    had_get: Cell<bool>,
    recent_events: RefCell<VecDeque<Bytes>>,
    tickets: Cell<u64>,
}

pub struct Sessions {
    pub witness: Rc<Witness>,
    /// Requests for other paths, such as those of OAuth, are only passed on.
    path: String,
    /// The one that was used last is at the back.
    open: RefCell<VecDeque<(Key, Rc<Session>)>>,
}

impl Sessions {
    pub fn new(witness: &Rc<Witness>, path: &str) -> Self {
        Self { witness: witness.clone(), path: path.trim_end_matches('/').into(), open: RefCell::default() }
    }

    pub fn begin(&self, request: &RequestHead, body: &[u8]) -> Passage<'_> {
        let judged = self.session_of(request, body).map(|session| Judged::begin(session, request, body));
        Passage {
            sessions: self,
            request: request.clone(),
            response: None,
            judged,
            events: None,
            body: Vec::new(),
        }
    }

    fn session_of(&self, request: &RequestHead, body: &[u8]) -> Option<Rc<Session>> {
        if ![Verb::GET, Verb::POST, Verb::DELETE].contains(&request.method) {
            return None;
        }
        let legacy =
            self.find(&Key::Endpoint(request.target.clone())).filter(|_| request.method == Verb::POST);
        if legacy.is_some() || request.path().trim_end_matches('/') != self.path {
            return legacy;
        }
        let document = Document::parse(String::from_utf8_lossy(body)).ok();
        let message = document.as_ref().map_or(Json::MISSING, Document::root);
        if message.get("method") == Method::Initialize.as_str() {
            return Some(self.session(Transport::Http));
        }
        let session = match request.headers.get(header::SESSION_ID) {
            Some(id) => self.find(&Key::Session(id.clone())),
            None if message.path("params._meta").get(meta_key::PROTOCOL_VERSION).exists() => {
                Some(self.stateless(message))
            }
            None => self.find(&Key::Sessionless).or_else(|| self.find(&Key::Stateless)),
        };
        if session.is_none() && request.method == Verb::POST {
            self.witness.note("some requests were not judged, as the start of their session was not seen");
        }
        session
    }

    /// Nothing tells stateless clients apart, so an id that is in use is taken for another client's.
    fn stateless(&self, request: Json) -> Rc<Session> {
        let is_free = |session: &Rc<Session>| {
            let id = Id::of(request.get("id"));
            id.is_none_or(|id| session.dialogue.monitor().talk().pending(Role::Client, &id).is_none())
        };
        let ongoing =
            self.find(&Key::Stateless).filter(|_| request.get("method") != Method::Discover.as_str());
        ongoing.filter(is_free).unwrap_or_else(|| self.file(Key::Stateless, self.session(Transport::Http)))
    }

    fn session(&self, transport: Transport) -> Rc<Session> {
        Rc::new(Session {
            dialogue: Dialogue::new(&self.witness, transport),
            had_get: Cell::default(),
            recent_events: RefCell::default(),
            tickets: Cell::default(),
        })
    }

    fn find(&self, key: &Key) -> Option<Rc<Session>> {
        let mut open = self.open.borrow_mut();
        let place = open.iter().rposition(|(known, _)| known == key)?;
        let entry = open.remove(place)?;
        open.push_back(entry);
        open.back().map(|(_, session)| session.clone())
    }

    fn file(&self, key: Key, session: Rc<Session>) -> Rc<Session> {
        let mut open = self.open.borrow_mut();
        open.retain(|(known, _)| *known != key);
        if open.len() == MAX_SESSIONS {
            open.pop_front();
        }
        open.push_back((key, session.clone()));
        session
    }
}

/// One request and its response, on their way through.
pub struct Passage<'a> {
    sessions: &'a Sessions,
    request: RequestHead,
    response: Option<ResponseHead>,
    judged: Option<Judged>,
    events: Option<Parser>,
    body: Vec<u8>,
}

impl Passage<'_> {
    pub fn head(&mut self, head: &ResponseHead) {
        if head.headers.has("Content-Encoding") && self.judged.take().is_some() {
            return self.sessions.witness.note("some responses were not judged, as they were compressed");
        }
        self.events = head.is_stream().then(|| Parser::new(limits::FRAME_BYTES));
        self.response = Some(head.clone());
        let Some(judged) = &self.judged else { return };
        if head.status.is_success()
            && judged.exchange.requests().any(|request| request.is(Method::Initialize))
        {
            let id = head.headers.get(header::SESSION_ID).map(|id| Bytes::copy_from_slice(id));
            if judged.transport() == Transport::Http {
                self.sessions.file(id.map_or(Key::Sessionless, Key::Session), judged.session.clone());
            }
        }
        judged.head(head);
    }

    pub fn piece(&mut self, piece: Bytes, is_last: bool) {
        let within_limit = match self.events.take() {
            Some(events) => self.read_events(events, piece),
            None => self.read_body(&piece, is_last),
        };
        if !within_limit && let Some(judged) = self.judged.take() {
            judged.session.dialogue.overflow(Role::Server, limits::FRAME_BYTES);
        }
    }

    pub fn end(mut self, end: End) {
        let unfinished = self.events.as_mut().and_then(Parser::unfinished);
        let is_whole = |data: &Bytes| Document::parse(String::from_utf8_lossy(data)).is_ok();
        let is_cut =
            end == End::Complete && unfinished.is_some_and(|event| event.payload().is_some_and(is_whole));
        self.judged.inspect(|judged| judged.end(if is_cut { End::InsideEvent } else { end }));
    }

    fn read_body(&mut self, piece: &[u8], is_last: bool) -> bool {
        let Some(judged) = &self.judged else { return true };
        self.body.extend_from_slice(piece);
        let fits = self.body.len() <= limits::FRAME_BYTES;
        if fits && is_last {
            judged.body(&self.body);
        }
        fits
    }

    fn read_events(&mut self, mut events: Parser, piece: Bytes) -> bool {
        events.push(piece);
        loop {
            match events.next_item() {
                Ok(Some(item)) => {
                    self.notice_endpoint(&item);
                    self.judged.iter().for_each(|judged| judged.item(&item));
                }
                Ok(None) => break,
                Err(_) => return false,
            }
        }
        self.events = Some(events);
        true
    }

    /// Only its first event shows that a stream is one of HTTP+SSE, and so a session of its own.
    fn notice_endpoint(&mut self, item: &Item) -> Option<()> {
        let Item::Event(event) = item else { return None };
        let is_known = self.judged.as_ref().is_some_and(|judged| judged.transport() == Transport::Sse);
        let data = event.payload().filter(|_| event.is_named("endpoint") && !is_known)?;
        let base = Url::parse("http://localhost").and_then(|origin| origin.join(&self.request.target));
        let endpoint = base.ok()?.join(String::from_utf8_lossy(data).trim()).ok()?;
        let key = Key::Endpoint(endpoint[Position::BeforePath..Position::AfterQuery].into());
        let session = self.sessions.file(key, self.sessions.session(Transport::Sse));
        self.judged.insert(Judged::begin(session, &self.request, b"")).head(self.response.as_ref()?);
        Some(())
    }
}

/// An exchange in a session that we follow.
struct Judged {
    session: Rc<Session>,
    exchange: Rc<Exchange>,
}

impl Judged {
    fn begin(session: Rc<Session>, request: &RequestHead, body: &[u8]) -> Self {
        let dialogue = &session.dialogue;
        let ticket = Some(Ticket(session.tickets.replace(session.tickets.get() + 1)));
        let stamp = Stamp { ticket, ..dialogue.stamp(Role::Client) };
        let messages = if request.method == Verb::POST { dialogue.frame(body, &stamp) } else { Vec::new() };
        // A later GET may find the session ended, or the first stream still open.
        let is_later_get = request.method == Verb::GET && session.had_get.replace(true);
        let exchange = Exchange::new(request.clone(), stamp.clone(), messages, is_later_get);
        exchange.record_request(stamp.at, request.clone());
        dialogue.monitor().http(&exchange, Step::Request, &stamp);
        Self { session, exchange }
    }

    fn transport(&self) -> Transport {
        self.session.dialogue.monitor().talk().transport
    }

    fn stamp(&self) -> Stamp {
        let in_refusal = self.exchange.status().is_some_and(|status| status.as_u16() >= 400);
        let ticket = self.exchange.stamp.ticket.filter(|_| self.exchange.is(Verb::POST));
        Stamp { ticket, in_refusal, ..self.session.dialogue.stamp(Role::Server) }
    }

    fn show(&self, step: Step) {
        self.session.dialogue.monitor().http(&self.exchange, step, &self.stamp());
    }

    fn head(&self, head: &ResponseHead) {
        self.exchange.record_response(self.stamp().at, head.clone());
        self.show(Step::Head);
    }

    /// The body of a refusal or an acknowledgement may be anything, so only an answer is read as a message.
    fn body(&self, body: &[u8]) {
        self.show(Step::Body(body));
        let is_json = |head: &ResponseHead| head.status.is_success() && head.headers.content_is(JSON);
        let is_answer = self.transport() == Transport::Http && self.exchange.requests().next().is_some();
        if is_answer && self.exchange.response().is_some_and(is_json) && !body.trim_ascii().is_empty() {
            self.deliver(body);
        }
    }

    fn item(&self, item: &Item) {
        self.show(Step::Item(item));
        let Item::Event(event) = item else { return };
        let is_replayed = event.id.as_ref().is_some_and(|id| self.is_replayed(id));
        if let Some(data) = event.payload().filter(|_| event.is_named("message") && !is_replayed) {
            self.deliver(data);
        }
        self.exchange.record_event(self.stamp().at, event);
    }

    fn is_replayed(&self, event_id: &Bytes) -> bool {
        let mut recent = self.session.recent_events.borrow_mut();
        let is_known = self.exchange.is_resumption() && recent.contains(event_id);
        if recent.len() == RECENT_EVENTS {
            recent.pop_front();
        }
        // A copy, so as not to keep alive the whole buffer that it was read into.
        recent.push_back(Bytes::copy_from_slice(&event_id[..event_id.len().min(256)]));
        is_known
    }

    fn deliver(&self, frame: &[u8]) {
        let messages = self.session.dialogue.frame(frame, &self.stamp());
        messages.iter().for_each(|message| self.show(Step::Message(message)));
    }

    fn end(&self, end: End) {
        let is_refused = self.exchange.status().is_some_and(|status| !status.is_success());
        let is_abandoned = end == End::Abandoned;
        self.show(Step::Ended(self.exchange.finish(end)));
        let mut monitor = self.session.dialogue.monitor();
        let closing_cancels = monitor.talk().revision.is_some_and(|revision| revision.is_stateless());
        for id in self.exchange.requests().filter_map(|request| request.id.as_ref()) {
            if is_refused {
                monitor.talk_mut().refuse(Role::Client, id);
            } else if is_abandoned && closing_cancels {
                monitor.talk_mut().cancel(Role::Client, id);
            }
        }
    }
}
