//! One life of a server: whether it still serves, and the sessions that we have open on it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use rustc_hash::FxHashMap;
use tokio::sync::Mutex;
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout, timeout_at};
use url::{Position, Url};

use super::{Site, Source};
use crate::Revision;
use crate::connection::Connection;
use crate::http::{Client, Error, Method, Request, RequestHead, Response, ResponseHead, header};
use crate::report::Exhibit;
use crate::subject::{Ending, Process, Unreachable};
use crate::wire::Exchange;

/// How long after its sockets close a process may take to be seen to exit.
const REAP_GRACE: Duration = Duration::from_millis(500);
/// A scenario is a suspect in an outage if it sent anything this shortly before the first sign of it.
const SUSPECT_WINDOW: Duration = Duration::from_secs(3);
const SHOWN_EXCHANGES: usize = 3;

/// A time that the server stopped serving everyone.
#[derive(Clone, Debug)]
pub struct Outage {
    pub ending: Ending,
    pub stderr: Option<String>,
    /// The scenarios that were at work, the latest first.
    pub suspects: Vec<Rc<str>>,
    /// The last exchanges before it.
    pub evidence: Vec<Exhibit>,
}

struct Session {
    id: Bytes,
    revision: Option<Revision>,
    in_use: bool,
}

pub struct Instance {
    pub site: Rc<Site>,
    pub url: Url,
    pub client: Client,
    pub process: Option<Process>,
    down: RefCell<Option<Ending>>,
    connections: RefCell<Vec<Weak<Connection>>>,
    sessions: RefCell<VecDeque<Session>>,
    last_active: RefCell<FxHashMap<Rc<str>, Instant>>,
    latest: RefCell<VecDeque<Rc<Exchange>>>,
    checking: Mutex<()>,
    checks_begun: Cell<u64>,
}

impl Instance {
    pub fn new(site: Rc<Site>, url: Url, client: Client, process: Option<Process>) -> Rc<Self> {
        let instance = Rc::new(Self {
            site,
            url,
            client,
            process: process.clone(),
            down: RefCell::default(),
            connections: RefCell::default(),
            sessions: RefCell::default(),
            last_active: RefCell::default(),
            latest: RefCell::default(),
            checking: Mutex::new(()),
            checks_begun: Cell::new(0),
        });
        if let Some(exit) = process.as_ref().map(Process::exited) {
            let instance = Rc::downgrade(&instance);
            spawn_local(async move {
                if let (Some(exit), Some(instance)) = (exit.await, instance.upgrade()) {
                    instance.fail(Ending::Exited(exit), Instant::now());
                }
            });
        }
        instance
    }

    /// A request to the URL, with no headers.
    pub fn head(&self, method: Method) -> RequestHead {
        let (slash, query) = (
            self.site.needs_slash.get().then_some("/"),
            &self.url[Position::AfterPath..Position::AfterQuery],
        );
        RequestHead::new(method, [self.url.path(), slash.unwrap_or_default(), query].concat())
    }

    pub fn is_up(&self) -> bool {
        self.down.borrow().is_none()
    }

    /// Makes `connection` end when the server stops serving.
    pub fn enrol(&self, connection: Weak<Connection>) {
        let mut connections = self.connections.borrow_mut();
        connections.retain(|known| known.strong_count() > 0);
        connections.push(connection);
    }

    pub fn note_activity(&self, exchange: &Rc<Exchange>) {
        self.last_active
            .borrow_mut()
            .extend(exchange.stamp.scenario.clone().map(|name| (name, Instant::now())));
        let mut latest = self.latest.borrow_mut();
        if latest.len() == SHOWN_EXCHANGES {
            latest.pop_front();
        }
        latest.push_back(exchange.clone());
    }

    /// Sends a request of our own, outside any transcript. `None` if it times out.
    pub async fn ask(&self, request: &Request) -> Option<Result<Response, Error>> {
        let outcome = self.patiently(self.client.send(request)).await?;
        Some(outcome.inspect(|response| self.note_session(&response.head, None, false)))
    }

    /// Waits up to the time-out, not counting the time that the server rate-limits us.
    pub async fn patiently<T>(&self, awaited: impl Future<Output = T>) -> Option<T> {
        let (mut awaited, mut since) = (std::pin::pin!(awaited), Instant::now());
        loop {
            if let Ok(output) = timeout_at(since + self.site.target.timeout, &mut awaited).await {
                return Some(output);
            }
            since = self.client.throttled_until().filter(|until| *until > since)?;
        }
    }

    /// Repeats the first request that the server ever answered. If that fails now, every connection ends.
    pub async fn serves(&self) -> bool {
        let (asked, begun_before) = (Instant::now(), self.checks_begun.get());
        let _only_one = self.checking.lock().await;
        let Some(found) =
            self.site.found.get().filter(|_| self.is_up() && self.checks_begun.get() == begun_before)
        else {
            return self.is_up();
        };
        self.checks_begun.set(begun_before + 1);
        let mut failure = self.failure_of(&found.canary).await;
        if matches!(failure, Some(Failure::Passing(_))) {
            failure = self.failure_of(&found.canary).await;
        }
        if let Some(Failure::Passing(what) | Failure::Lasting(what)) = failure {
            let exit = match &self.process {
                Some(process) => process.exit_within(REAP_GRACE).await,
                None => None,
            };
            self.fail(exit.map_or(Ending::Broke(what), Ending::Exited), asked);
        }
        self.is_up()
    }

    /// Checks in the background, unless a check is under way.
    pub fn doubt(self: &Rc<Self>) {
        if self.checking.try_lock().is_ok() {
            let instance = self.clone();
            spawn_local(async move { instance.serves().await });
        }
    }

    async fn failure_of(&self, canary: &Request) -> Option<Failure> {
        Some(match self.ask(canary).await {
            None => Failure::Lasting("stopped answering, for every client".into()),
            Some(Ok(response)) if response.head.status.is_server_error() => Failure::Passing(format!(
                "no longer serves: every client gets HTTP {}",
                response.head.status.as_u16()
            )),
            Some(Ok(_) | Err(Error::RateLimited)) => return None,
            Some(Err(Error::Refused { .. })) => {
                Failure::Lasting("stopped listening: connections are refused".into())
            }
            Some(Err(error)) => Failure::Passing(format!("no longer serves: {error}")),
        })
    }

    fn fail(&self, ending: Ending, first_sign: Instant) {
        if !self.is_up() {
            return;
        }
        self.down.replace(Some(ending.clone()));
        let mut active: Vec<_> = self.last_active.take().into_iter().collect();
        active.retain(|(_, at)| *at + SUSPECT_WINDOW >= first_sign);
        active.sort_by(|(a, a_at), (b, b_at)| b_at.cmp(a_at).then(a.cmp(b)));
        let suspects = active.into_iter().map(|(name, _)| name).collect();
        let stderr = self.process.as_ref().and_then(Process::stderr);
        let evidence = self.latest.take().iter().flat_map(|exchange| exchange.evidence()).collect();
        let mut outage = self.site.outage.borrow_mut();
        match &mut *outage {
            Some(earlier) => earlier.suspects.extend(suspects),
            None => *outage = Some(Outage { ending: ending.clone(), stderr, suspects, evidence }),
        }
        self.connections
            .take()
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|connection| connection.end(ending.clone()));
    }

    /// For a server that we cannot restart: passes our sessions on to `next`, if the server has come back.
    pub async fn hand_over(&self, next: &Self) -> Result<(), Unreachable> {
        let (ending, canary) = (self.down.borrow().clone(), self.site.found.get().map(|found| &found.canary));
        // One that has hung is not waited for again and again.
        let is_back = async { next.failure_of(canary?).await.is_none().then_some(()) };
        if self.checks_begun.get() < u64::MAX && is_back.await.is_some() {
            next.sessions.borrow_mut().extend(self.sessions.take());
            return Ok(());
        }
        self.checks_begun.set(u64::MAX);
        Err(Unreachable::Because(format!("the server {}", ending.unwrap_or(Ending::Closed))))
    }

    /// From now on, an exit is our doing.
    pub fn retire(&self) {
        self.down.borrow_mut().get_or_insert(Ending::Closed);
    }

    /// Remembers to end the session that `response` opens, if it opens one.
    pub fn note_session(&self, response: &ResponseHead, revision: Option<Revision>, in_use: bool) {
        let mut sessions = self.sessions.borrow_mut();
        let is_new = |id: &&Bytes| !sessions.iter().any(|session| session.id == id);
        let id = response.headers.get(header::SESSION_ID).filter(is_new).cloned();
        sessions.extend(id.map(|id| Session { id, revision, in_use }));
    }

    pub fn forget_session(&self, id: &Bytes) {
        self.sessions.borrow_mut().retain(|session| session.id != id);
    }

    /// A session is not ended at once, as some servers die of that and would take other scenarios with them.
    pub async fn retire_session(&self, id: &Bytes, revision: Option<Revision>) {
        let most = if matches!(self.site.target.source, Source::Running) { 16 } else { 512 };
        let oldest = {
            let mut sessions = self.sessions.borrow_mut();
            for session in sessions.iter_mut().filter(|session| session.id == id) {
                (session.in_use, session.revision) = (false, revision);
            }
            let oldest =
                sessions.iter().position(|session| !session.in_use).filter(|_| sessions.len() > most);
            oldest.and_then(|index| sessions.remove(index))
        };
        if let Some(session) = oldest {
            self.end_session(session).await;
        }
    }

    /// Of no use if we are about to stop the server.
    pub async fn end_sessions(&self) {
        if self.process.is_none() {
            let sessions = futures_util::stream::iter(self.sessions.take());
            sessions.for_each_concurrent(self.site.load.in_flight, |session| self.end_session(session)).await;
        }
    }

    async fn end_session(&self, session: Session) {
        let mut head = self.head(Method::DELETE);
        head.headers.set(header::SESSION_ID, session.id);
        super::compose::add_version(&mut head.headers, session.revision);
        if self.is_up() {
            let _ = timeout(self.site.target.timeout, self.client.send(&Request::new(head, ""))).await;
        }
    }
}

enum Failure {
    /// It may have been a hiccup.
    Passing(String),
    Lasting(String),
}
