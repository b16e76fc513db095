//! Sorting HTTP requests into connections.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;

use super::{Clients, Gap, Traffic, Watched};
use crate::http::{Method as Verb, RequestHead, header};
use crate::json::{Document, Json};
use crate::wire::{Exchange, Id, meta_key};
use crate::{Method, Role, Transport};

/// Past this many, the session that has been idle longest is no longer judged.
const MAX_SESSIONS: usize = 256;
/// An `initialize` that comes this soon after requests with no handshake is taken for the same host's.
const SAME_HOST: Duration = Duration::from_secs(5);

#[derive(PartialEq)]
pub(super) enum Key {
    Id(Bytes),
    /// The target to which the client of an HTTP+SSE stream posts.
    Endpoint(String),
    /// The latest handshake to which no session id was given.
    Sessionless,
    Stateless,
    /// Requests that show no sign of a handshake.
    Unopened,
}

/// A connection on HTTP.
pub(super) struct HttpSession {
    pub watched: Rc<Watched>,
    pub had_get: Cell<bool>,
    pub was_served: Cell<bool>,
    /// The ids of its latest events, to know a replayed event from a repeated message.
    pub recent_events: RefCell<VecDeque<Bytes>>,
    /// Exchanges that got a challenge or a redirect, after which the same body is the same message.
    pub turned_away: RefCell<Vec<Rc<Exchange>>>,
}

pub struct Sessions {
    pub(super) traffic: Rc<Traffic>,
    pub(super) exchanges: Cell<usize>,
    /// Requests for other paths, such as those of OAuth, are not judged.
    path: String,
    /// The one that was used last is at the back.
    open: RefCell<VecDeque<(Key, Rc<HttpSession>)>>,
    /// The newest, where there is only one client.
    pub(super) newest: RefCell<Option<Rc<HttpSession>>>,
}

impl Sessions {
    pub fn new(traffic: &Rc<Traffic>, path: &str) -> Rc<Self> {
        let (path, (exchanges, open, newest)) = (path.trim_end_matches('/').into(), Default::default());
        Rc::new(Self { traffic: traffic.clone(), exchanges, path, open, newest })
    }

    pub(super) fn session_of(&self, request: &RequestHead, body: &[u8]) -> Option<Rc<HttpSession>> {
        if let Some(legacy) = self
            .find(&Key::Endpoint(crate::uri::join_target(&request.target, "")?))
            .filter(|_| request.method == Verb::POST)
        {
            return Some(legacy);
        }
        let is_endpoint = request.path().trim_end_matches('/') == self.path;
        let document = Document::parse(String::from_utf8_lossy(body)).ok();
        let message = document.as_ref().map_or(Json::MISSING, Document::root);
        let Clients::One { transport, .. } = self.traffic.clients else {
            let is_mcp = is_endpoint && [Verb::GET, Verb::POST, Verb::DELETE].contains(&request.method);
            return is_mcp.then(|| self.of_any_host(request, message))?;
        };
        // Whatever the one client sends is its own, however wrongly it is addressed.
        let is_mcp = is_endpoint || memchr::memmem::find(body, b"\"jsonrpc\"").is_some();
        let opens = match transport {
            Transport::Sse => request.method == Verb::GET,
            _ => message.get("method") == Method::Initialize.as_str(),
        };
        let known = || self.named_by(request).or_else(|| self.newest.borrow().clone()).filter(|_| !opens);
        (is_mcp && transport != Transport::Stdio).then(|| known().unwrap_or_else(|| self.connect(transport)))
    }

    fn of_any_host(&self, request: &RequestHead, message: Json) -> Option<Rc<HttpSession>> {
        if message.get("method") == Method::Initialize.as_str() {
            return self.take_unopened().or_else(|| Some(self.connect(Transport::Http)));
        }
        let is_call = message.get("method").exists();
        let session = match request.headers.has(header::SESSION_ID) {
            true => self.named_by(request),
            false if message.path("params._meta").get(meta_key::PROTOCOL_VERSION).exists() => {
                Some(self.stateless(message))
            }
            false => self.find(&Key::Sessionless).or_else(|| self.find(&Key::Stateless)).or_else(|| {
                (is_call && !request.headers.has(header::VERSION))
                    .then(|| self.find_or_connect(Key::Unopened))
            }),
        };
        if session.is_none() && request.method == Verb::POST {
            self.traffic.observer.missed(Gap::StartNotSeen);
        }
        session
    }

    /// The requests that came before an `initialize`, if they are known to be out of order. Those that the server has
    /// served may follow a handshake that we did not see.
    fn take_unopened(&self) -> Option<Rc<HttpSession>> {
        let session = self.find(&Key::Unopened)?;
        self.open.borrow_mut().pop_back();
        if session.was_served.get() && session.watched.stamp(Role::Client).at > SAME_HOST {
            session.watched.discard();
            return None;
        }
        Some(session)
    }

    /// Nothing tells stateless clients apart, so an id that is in use is taken for another client's.
    fn stateless(&self, request: Json) -> Rc<HttpSession> {
        let is_free = |session: &Rc<HttpSession>| {
            let id = Id::of(request.get("id"));
            id.is_none_or(|id| session.watched.recorder().talk().pending(Role::Client, &id).is_none())
        };
        let ongoing =
            self.find(&Key::Stateless).filter(|_| request.get("method") != Method::Discover.as_str());
        ongoing.filter(is_free).unwrap_or_else(|| self.file(Key::Stateless, self.connect(Transport::Http)))
    }

    pub(super) fn connect(&self, transport: Transport) -> Rc<HttpSession> {
        let (had_get, was_served, recent_events, turned_away) = Default::default();
        let watched = self.traffic.connect(transport);
        let session = Rc::new(HttpSession { watched, had_get, was_served, recent_events, turned_away });
        self.newest.replace(self.traffic.has_one_client().then(|| session.clone()));
        session
    }

    fn named_by(&self, request: &RequestHead) -> Option<Rc<HttpSession>> {
        self.find(&Key::Id(request.headers.get(header::SESSION_ID)?.clone()))
    }

    fn find_or_connect(&self, key: Key) -> Rc<HttpSession> {
        self.find(&key).unwrap_or_else(|| self.file(key, self.connect(Transport::Http)))
    }

    fn find(&self, key: &Key) -> Option<Rc<HttpSession>> {
        let mut open = self.open.borrow_mut();
        let place = open.iter().rposition(|(known, _)| known == key)?;
        let entry = open.remove(place)?;
        open.push_back(entry);
        open.back().map(|(_, session)| session.clone())
    }

    pub(super) fn file(&self, key: Key, session: Rc<HttpSession>) -> Rc<HttpSession> {
        let mut open = self.open.borrow_mut();
        open.retain(|(known, _)| *known != key);
        if open.len() == MAX_SESSIONS {
            open.pop_front();
        }
        open.push_back((key, session.clone()));
        session
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        self.find(&Key::Unopened).filter(|it| it.was_served.get()).inspect(|it| it.watched.discard());
    }
}
