//! Our end of a connection, as a scenario uses it. Pipe or POST, and handshake or `_meta`, are below it.

mod http;
mod opening;
mod pending;
mod reply;
mod request;
mod retry;

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use protocol::judge::{Loss, LossKind, Stop, Verdict, Violation};
use protocol::report::Exhibit;
use protocol::wire::{Id, Message, code};
use protocol::{Method, Revision, Role, Transport};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tokio::time::sleep;

pub use opening::client_info;
pub use pending::Pending;
pub use reply::Reply;
pub use request::Request;
pub use retry::LIMITED;

use crate::connection::{Connection, Watch};
use crate::subject::{Ending, Outgoing};

/// Our own ids start here, so that a scenario is free to choose small ones.
pub const FIRST_ID: i64 = 1000;

const SHORTEST_GRACE: Duration = Duration::from_millis(40);
const LONGEST_GRACE: Duration = Duration::from_secs(1);

/// How long we wait.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// For start-up and for any answer.
    pub timeout: Duration,
    /// Whether this is the second look at a time-out or a silence, which has to be conclusive.
    pub confirming: bool,
}

/// Requests that are known to crash or hang the subject, each with the reason for not sending it again.
pub type Blocked = Rc<RefCell<FxHashMap<String, String>>>;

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

pub struct Peer {
    pub connection: Rc<Connection>,
    pub patience: Patience,
    pub(crate) scenario: Option<Rc<str>>,
    common: Rc<Common>,
    /// The latest exchange, which is the evidence of a verdict that brings none.
    latest: Rc<RefCell<Option<Reply>>>,
}

impl Peer {
    pub fn new(connection: Rc<Connection>, patience: Patience, blocked: Blocked) -> Self {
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
        Self { connection, patience, scenario: None, common: Rc::new(common), latest: Rc::default() }
    }

    /// Another handle on the same connection, whose traffic is put down to `scenario`.
    pub fn lend(&self, scenario: Option<Rc<str>>, patience: Patience) -> Self {
        let (connection, common) = (self.connection.clone(), self.common.clone());
        Self { connection, patience, scenario, common, latest: Rc::default() }
    }

    /// A peer that goes on where this one is, with ids that follow its own.
    pub(crate) fn successor(&self, blocked: Blocked) -> Self {
        let peer = Self::new(self.connection.clone(), self.patience, blocked);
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

    /// A lawful request with a new id, to adjust and then send. `method` is a [`Method`] or any text.
    pub fn request(&self, method: impl Display) -> Request<'_> {
        Request::new(self, method.to_string(), Some(self.next_id()))
    }

    pub fn notification(&self, method: impl Display) -> Request<'_> {
        Request::new(self, method.to_string(), None)
    }

    /// Sends any bytes.
    pub fn raw(&self, outgoing: Outgoing) -> Verdict<Pending<'_>> {
        Pending::start(self, outgoing, false)
    }

    pub fn watch(&self) -> Watch {
        self.connection.watch()
    }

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
        let most = self.patience.timeout / 2;
        let scaled = (self.common.round_trip.get() * 100).max(Duration::from_secs(2)).min(most);
        let deadline = if self.patience.confirming { most } else { scaled };
        for _ in 0..2 {
            if let Some(reply) = self.cheap_request().start_aside()?.within(deadline).await? {
                let took =
                    reply.request().map(|sent| self.connection.elapsed().saturating_sub(sent.stamp.at));
                // Slow to forget, since a loaded machine is slow only now and then.
                self.common.round_trip.update(|known| took.unwrap_or_default().max(known * 3 / 4));
                return Ok(reply);
            }
        }
        let (role, method, waited) = (self.role(), self.barrier_method(), (deadline * 2).as_secs_f64());
        Err(self.loss(
            LossKind::Silent,
            format!("the {role} stopped answering: no response to {method} in {waited:.0} s"),
        ))
    }

    /// How long after a barrier an answer to something earlier may still be on its way.
    pub fn grace(&self) -> Duration {
        let least = if self.patience.confirming { LONGEST_GRACE } else { SHORTEST_GRACE };
        (self.common.round_trip.get() * 3).clamp(least, LONGEST_GRACE).min(self.patience.timeout)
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
            // A server with neither pings nor lists has never had a result for the barrier.
            if !reply.is_result() && reply.error_code() != Some(code::METHOD_NOT_FOUND) {
                let refusal =
                    format!("the {} no longer serves: {} gets {reply}", self.role(), self.barrier_method());
                return Err(self.loss(LossKind::Refusing, refusal).after(input));
            }
            self.latest.borrow_mut().get_or_insert(reply);
        }
        Ok(())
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
    pub fn evidence(&self, brief: bool) -> Vec<Exhibit> {
        match &*self.latest.borrow() {
            Some(reply) if brief => reply.brief(),
            Some(reply) => reply.evidence(),
            None => self.connection.monitor().transcript().tail(2),
        }
    }

    pub fn loss(&self, kind: LossKind, message: String) -> Stop {
        let evidence = self.connection.monitor().transcript().tail(5);
        let stderr = self.connection.link().and_then(|link| link.stderr());
        // A server may end a session at any time.
        let mild = self.connection.http().is_some_and(|link| link.lost_session());
        let violation = Violation { stderr, mild, ..Violation::new(message).showing(evidence) };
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
