//! JSON-RPC over whichever transport the client was given.

use engine::launch::{Net, Target, Variables};
use futures_util::FutureExt;
use protocol::Method;
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::cache::Cache;
use super::http::Http;
use super::intercept::Passing;
use super::stdio::Stdio;
use super::{ClientInterceptor, Habits};
use crate::Flow;
use crate::prelude::*;
use crate::server::envelope;

/// Why a request has no result.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// A JSON-RPC error object.
    Error(Value),
    Status(u16),
    /// The stream or the process ended first.
    Broken,
    TimedOut,
    /// The result cannot be used.
    Invalid,
}

impl Failure {
    pub(super) fn code(&self) -> Option<i64> {
        if let Self::Error(error) = self { error["code"].as_i64() } else { None }
    }
}

pub(super) type Answer<T = Value> = Result<T, Failure>;

type Waiter = (Option<Method>, oneshot::Sender<Value>);

pub(super) enum Link {
    Stdio(Stdio),
    Http(Http),
}

/// One run of the client.
pub struct Agent {
    pub habits: Habits,
    pub(super) net: Net,
    pub(super) link: Link,
    /// The revision in force, once there is one.
    pub(super) revision: Cell<Option<Revision>>,
    pub(super) offered: RefCell<Value>,
    /// The definition of each tool, by name.
    pub(super) tools: RefCell<FxHashMap<String, Value>>,
    pub(super) cache: Cache,
    pub(super) own_tasks: RefCell<Vec<crate::client::own_tasks::OwnTask>>,
    intercept: RefCell<ClientInterceptor>,
    pending: RefCell<FxHashMap<Value, Waiter>>,
    last_asked: RefCell<Value>,
    next_id: Cell<u64>,
    progressed: Notify,
    crashed: Notify,
    has_crashed: Cell<bool>,
    tasks: RefCell<JoinSet<()>>,
}

/// Ends the background work, which holds the agent, however the run ends.
struct Exiting(Rc<Agent>);

impl Drop for Exiting {
    fn drop(&mut self) {
        self.0.tasks.take();
        if let Link::Stdio(stdio) = &self.0.link {
            stdio.let_go();
        }
    }
}

impl Agent {
    pub fn new(
        target: Target,
        net: Net,
        variables: &Variables,
        mut intercept: ClientInterceptor,
    ) -> Rc<Self> {
        Rc::new(Self {
            habits: intercept.take_habits(),
            link: match target {
                Target::Stdio(spawner) => Link::Stdio(Stdio::new(spawner)),
                Target::Url(url) => {
                    Link::Http(Http::new(&url, &net, std::mem::take(&mut intercept.layers), variables))
                }
            },
            net,
            revision: Cell::default(),
            offered: RefCell::default(),
            tools: RefCell::default(),
            cache: Cache::default(),
            own_tasks: RefCell::default(),
            intercept: RefCell::new(intercept),
            pending: RefCell::default(),
            last_asked: RefCell::default(),
            next_id: Cell::new(1),
            progressed: Notify::new(),
            crashed: Notify::new(),
            has_crashed: Cell::new(false),
            tasks: RefCell::default(),
        })
    }

    /// An error says what went wrong first.
    pub async fn run(self: Rc<Self>) -> Result<(), String> {
        let _exiting = Exiting(self.clone());
        tokio::select! {
            biased;
            () = self.crashed.notified() => Err("crashed".into()),
            outcome = self.tour() => outcome.map_err(|failure| format!("{failure:?}")),
        }
    }

    /// Ends the client as a crash would.
    pub fn exit(&self) -> Flow {
        self.has_crashed.set(true);
        self.crashed.notify_one();
        Flow::Drop
    }

    /// Does something on the side, for as long as the client runs.
    pub fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        self.tasks.borrow_mut().spawn_local(work);
    }

    /// Sends a message that is not intercepted again.
    pub fn send(self: &Rc<Self>, message: Value) {
        let agent = self.clone();
        self.spawn(async move { drop(agent.carry(&message).await) });
    }

    /// Acts as if the server had sent `message`, which is not intercepted again.
    pub fn hear(self: &Rc<Self>, message: Value) {
        let agent = self.clone();
        self.spawn(async move { agent.dispatch(message) });
    }

    pub fn is_stateless(&self) -> bool {
        self.revision.get().is_some_and(Revision::is_stateless)
    }

    /// Whether the server has declared the capability `name`.
    pub fn is_offered(&self, name: &str) -> bool {
        self.offered.borrow()[name].is_object()
    }

    /// The latest request from the server.
    pub fn last_asked(&self) -> Value {
        self.last_asked.borrow().clone()
    }

    pub fn method_answered_by(&self, response: &Value) -> Option<Method> {
        self.pending.borrow().get(&response["id"]).filter(|_| response.get("method").is_none())?.0
    }

    /// A request under a new id, with what the revision asks of each.
    pub fn request(&self, method: Method, params: Value) -> Value {
        let mut request = envelope::notification(method, params);
        request["id"] = self.next_id.replace(self.next_id.get() + 1).into();
        if method == Method::CallTool {
            request["params"]["_meta"]["progressToken"] = request["id"].clone();
        }
        if let Some(revision) = self.revision.get().filter(|revision| revision.is_stateless()) {
            let fields = &mut request["params"]["_meta"];
            fields[meta_key::PROTOCOL_VERSION] = json!(revision);
            fields[meta_key::CLIENT_CAPABILITIES] = self.habits.capabilities.clone();
            fields[meta_key::CLIENT_INFO] = crate::client::opening::client_info();
        }
        request
    }

    pub(super) fn pass(self: &Rc<Self>, passing: Passing) -> Flow {
        // A crash takes effect only at the next await, and nothing may be sent until then.
        if self.has_crashed.get() {
            return Flow::Drop;
        }
        self.intercept.borrow_mut().see(passing, self)
    }

    /// One request and its response, with no retry.
    pub async fn exchange(self: &Rc<Self>, method: Method, params: Value) -> Answer {
        let mut request = self.request(method, params);
        let flow = self.pass(Passing::Sending(&mut request));
        let (id, (sender, mut response)) = (request["id"].clone(), oneshot::channel());
        self.pending.borrow_mut().insert(id.clone(), (Some(method), sender));
        let agent = self.clone();
        let mut carrying = Box::pin(async move { agent.follow(flow, &request).await }.fuse());
        let answered = async {
            let carried = tokio::select! {
                biased;
                response = &mut response => return response.map_err(|_| Failure::Broken),
                carried = &mut carrying => carried,
            };
            match carried {
                Ok(()) => response.await.map_err(|_| Failure::Broken),
                Err(failure) => response.try_recv().map_err(|_| failure),
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = answered => outcome,
            () = self.time_out(), if method != Method::Listen => Err(Failure::TimedOut),
        };
        self.pending.borrow_mut().remove(&id);
        if outcome == Err(Failure::TimedOut) {
            self.cancel(method, id).await;
            if !self.habits.closes_streams && matches!(self.link, Link::Http(_)) {
                self.spawn(async { drop(carrying.await) });
            }
        }
        let mut response = outcome?;
        response.get_mut("result").map(Value::take).ok_or_else(|| Failure::Error(response["error"].take()))
    }

    pub(super) async fn notify(self: &Rc<Self>, method: Method, params: Value) -> Answer<()> {
        self.deliver(envelope::notification(method, params)).await
    }

    pub(super) fn receive(self: &Rc<Self>, frame: &[u8]) {
        let messages = match envelope::parse(frame) {
            Some(Value::Array(batch)) => batch,
            other => other.into_iter().collect(),
        };
        for mut message in messages.into_iter().filter(Value::is_object) {
            if self.pass(Passing::Receiving(&mut message)) == Flow::Pass {
                self.dispatch(message);
            }
        }
    }

    /// Fails every request that waits.
    pub(super) fn disconnected(&self) {
        self.pending.take();
    }

    pub fn awaits(&self, id: &Value) -> bool {
        self.pending.borrow().contains_key(id)
    }

    async fn time_out(&self) {
        if !self.habits.progress_extends_timeout {
            return sleep(self.habits.timeout).await;
        }
        while timeout(self.habits.timeout, self.progressed.notified()).await.is_ok() {}
    }

    async fn cancel(self: &Rc<Self>, method: Method, id: Value) {
        let by_closing = self.is_stateless() && matches!(self.link, Link::Http(_));
        if !by_closing && !matches!(method, Method::Initialize | Method::Discover) {
            self.notify(Method::Cancelled, json!({"requestId": id, "reason": "Timed out"})).await.ok();
        }
    }

    async fn deliver(self: &Rc<Self>, mut message: Value) -> Answer<()> {
        let flow = self.pass(Passing::Sending(&mut message));
        timeout(self.habits.timeout, self.follow(flow, &message)).await.unwrap_or(Err(Failure::TimedOut))
    }

    async fn follow(self: &Rc<Self>, flow: Flow, message: &Value) -> Answer<()> {
        match flow {
            Flow::Drop => return Ok(()),
            Flow::Delay(delay) => sleep(delay).await,
            Flow::Pass => {}
        }
        self.carry(message).await
    }

    /// On HTTP it returns when the exchange is over.
    async fn carry(self: &Rc<Self>, message: &Value) -> Answer<()> {
        let mut frame = message.to_string().into_bytes();
        if self.pass(Passing::SendingFrame(&mut frame)) == Flow::Drop {
            return Ok(());
        }
        match &self.link {
            Link::Stdio(stdio) => stdio.write(frame),
            Link::Http(http) => Box::pin(http.post(self, message, frame)).await,
        }
    }

    fn dispatch(self: &Rc<Self>, message: Value) {
        match (message["method"].as_str().map(Method::parse), message.get("id")) {
            (None, Some(id)) => {
                let waiting = self.pending.borrow_mut().remove(id);
                waiting.map(|(_, waiting)| waiting.send(message));
            }
            (Some(Some(Method::Progress)), None) => self.progressed.notify_waiters(),
            (Some(Some(method)), None) => self.cache.notice(method, &message["params"]),
            (Some(method), Some(id)) if !self.is_stateless() => {
                let mut response = json!({"jsonrpc": "2.0", "id": id});
                match self.serve(method, &message["params"]) {
                    Ok(result) => response["result"] = result,
                    Err(error) => response["error"] = error,
                }
                let agent = self.clone();
                self.spawn(async move {
                    agent.last_asked.replace(message);
                    agent.deliver(response).await.ok();
                });
            }
            _ => {}
        }
    }
}
