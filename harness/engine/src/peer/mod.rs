//! Our end of a connection, as a scenario uses it. Pipe or POST, and handshake or `_meta`, are below it.

mod barrier;
mod http;
mod opening;
mod pending;
mod reply;
mod request;
mod retry;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use protocol::judge::{Loss, LossKind, Skip, Stop, Violation};
use protocol::report::Evidence;
use protocol::wire::{Id, Message, code};
use protocol::{Method, Revision, Role, Transport};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

pub use barrier::shows_service;
pub use pending::Pending;
pub use reply::Reply;
pub use request::Request;

use crate::Timing;
use crate::connection::{Connection, Ending, Outgoing, Watch};

/// Our own ids start here, so that a scenario is free to choose small ones.
pub const FIRST_ID: i64 = 1000;

/// Requests that are known to crash or hang the subject, each with the reason for not sending it again.
pub type Blocked = Rc<RefCell<FxHashMap<String, Skip>>>;

/// What all scenarios on one connection have in common.
struct Common {
    next_id: Cell<i64>,
    offered: RefCell<Value>,
    barrier: Cell<Method>,
    barrier_was_served: Cell<bool>,
    round_trip: Cell<Duration>,
    /// The answer to an `initialize` that was sent before the opening proper.
    early_answer: RefCell<Option<Reply>>,
    blocked: Blocked,
}

#[derive(Clone)]
pub struct Peer {
    pub connection: Rc<Connection>,
    pub timing: Timing,
    pub(crate) scenario: Option<Rc<str>>,
    common: Rc<Common>,
    /// The latest exchange, which is the evidence of a verdict that brings none.
    latest: Rc<RefCell<Option<Reply>>>,
}

impl Peer {
    pub fn new(connection: Rc<Connection>, timing: Timing, blocked: Blocked) -> Self {
        let barrier =
            if connection.setting().revision.is_stateless() { Method::Discover } else { Method::Ping };
        connection.respond_with(Rc::new(plain_answer));
        let common = Common {
            next_id: Cell::new(FIRST_ID),
            offered: RefCell::new(json!({})),
            barrier: Cell::new(barrier),
            barrier_was_served: Cell::default(),
            round_trip: Cell::default(),
            early_answer: RefCell::default(),
            blocked,
        };
        Self { connection, timing, scenario: None, common: Rc::new(common), latest: Rc::default() }
    }

    /// Another handle on the same connection, whose traffic is put down to `scenario`.
    pub fn handle_for(&self, scenario: Option<Rc<str>>, timing: Timing) -> Self {
        let (connection, common) = (self.connection.clone(), self.common.clone());
        Self { connection, timing, scenario, common, latest: Rc::default() }
    }

    /// A peer that goes on where this one is, with ids that follow its own.
    pub(crate) fn successor(&self, blocked: Blocked) -> Self {
        let peer = Self::new(self.connection.clone(), self.timing, blocked);
        peer.common.next_id.set(self.common.next_id.get());
        peer.common.early_answer.swap(&self.common.early_answer);
        peer
    }

    pub fn revision(&self) -> Revision {
        self.connection.setting().revision
    }

    pub fn transport(&self) -> Transport {
        self.connection.setting().transport
    }

    /// The subject's role.
    pub fn role(&self) -> Role {
        self.connection.setting().role
    }

    /// Whether the subject has declared the capability at a dotted path, such as `resources.subscribe`.
    pub fn declares(&self, path: &str) -> bool {
        let talk = self.connection.talk();
        let declared = talk.capabilities(self.role()).map(|capabilities| capabilities.path(path));
        declared.is_some_and(|declared| declared.is_object() || declared.is_true())
    }

    /// Whether the subject has declared what we need in order to send it `method`.
    pub fn serves(&self, method: Method) -> bool {
        let (talk, gate) = (self.connection.talk(), method.gate(self.role().other(), self.revision()));
        gate.is_none_or(|gate| talk.capabilities(self.role()).is_some_and(|declared| gate.is_open(declared)))
    }

    pub fn watch(&self) -> Watch {
        self.connection.watch()
    }

    /// Makes an earlier exchange the latest, for a verdict that rests on it.
    pub fn cite(&self, reply: &Reply) {
        self.latest.replace(Some(reply.clone()));
    }

    /// From now on, the latest exchange of either is that of both.
    pub(crate) fn pool_evidence_with(&mut self, other: &Self) {
        self.latest = other.latest.clone();
    }

    /// The latest exchange, in brief for a pass or in full for a breach.
    pub fn evidence(&self, brief: bool) -> Vec<Evidence> {
        match &*self.latest.borrow() {
            Some(reply) if brief => reply.brief(),
            Some(reply) => reply.evidence(),
            None => self.connection.recorder().transcript().tail(2),
        }
    }

    pub fn loss(&self, kind: LossKind, message: String) -> Stop {
        let evidence = self.connection.recorder().transcript().tail(5);
        let stderr = self.connection.process().and_then(|process| process.stderr.tail());
        // A server may end a session at any time.
        let warn_only = self.connection.http().is_some_and(|link| link.lost_session());
        let violation = Violation { stderr, warn_only, ..Violation::new(message).showing(evidence) };
        Stop::Lost(Box::new(Loss { kind, violation, request: None, blame: None }))
    }

    /// The loss of a connection that has ended.
    pub fn gone(&self) -> Stop {
        let link = self.connection.http();
        if let Some(stream) = link.and_then(|link| link.listening().filter(|it| link.was_kept_out(it))) {
            return self.gave_up(&stream);
        }
        let ending = self.connection.ending().unwrap_or(Ending::Closed);
        let kind = if matches!(ending, Ending::Limit(_)) { LossKind::Limit } else { LossKind::Gone };
        self.loss(kind, format!("the {} {ending}", self.role()))
    }

    /// An id that we have not used on this connection.
    pub fn next_number(&self) -> i64 {
        self.common.next_id.replace(self.common.next_id.get() + 1)
    }

    fn next_id(&self) -> Id {
        Id::Integer(self.next_number())
    }
}

/// What a peer with no capabilities answers: pings, and nothing else.
pub fn plain_answer(request: &Rc<Message>) -> Option<Outgoing> {
    Some(match request.is(Method::Ping) {
        true => response_to(request, Ok(json!({}))),
        false => {
            response_to(request, Err(json!({"code": code::METHOD_NOT_FOUND, "message": "Method not found"})))
        }
    })
}

/// A response with a result or an error object, under the id exactly as it was sent.
pub fn response_to(request: &Message, outcome: Result<Value, Value>) -> Outgoing {
    let (member, value) = outcome.map_or_else(|error| ("error", error), |result| ("result", result));
    let id = request.raw_id().unwrap_or("null");
    let lawful = request.id.as_ref().is_some_and(Id::is_lawful);
    Outgoing { lawful, ..Outgoing::lawful(format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{value}}}"#)) }
}

/// What makes two requests the same to a subject: method and params, but not id or `_meta`.
pub fn identify(message: &Value) -> String {
    let params = message["params"].as_object().into_iter().flatten().filter(|(name, _)| *name != "_meta");
    format!("{} {:?}", message["method"], params.collect::<Vec<_>>())
}
