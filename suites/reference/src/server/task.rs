//! One task, and the states that it passes through.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use protocol::Method;
use tokio::sync::{Notify, mpsc, oneshot};

use super::lifecycle;
use super::stop::{Outcome, Stop};
use super::subscriptions::Change;
use crate::Wire;
use crate::prelude::*;

const POLL_INTERVAL_MS: u64 = 50;

#[derive(Clone)]
pub enum Progress {
    Working,
    Asking(Question),
    Done(Outcome),
    Cancelled,
}

#[derive(Clone)]
pub struct Question {
    pub key: String,
    pub method: Method,
    pub params: Value,
}

pub struct Task {
    pub id: String,
    /// The call that made it, cut off from that call's stream.
    origin: Wire,
    principal: String,
    created: Duration,
    updated: Cell<Duration>,
    ttl: Duration,
    progress: RefCell<Progress>,
    changed: Notify,
    answer: Cell<Option<oneshot::Sender<Outcome>>>,
}

impl Task {
    pub fn start(
        wire: &Wire,
        ttl: Duration,
        work: impl AsyncFnOnce(Wire, Rc<Self>) -> Outcome + 'static,
    ) -> Rc<Self> {
        // The standard hasher is a keyed pseudorandom function, and its key comes from the system.
        let random = || RandomState::new().hash_one(wire.server().serial());
        let task = Rc::new(Self {
            id: format!("{:016x}{:016x}", random(), random()),
            origin: Wire { sink: mpsc::unbounded_channel().0, ..wire.clone() },
            principal: wire.session.0.principal.borrow().clone(),
            created: wire.server().now(),
            updated: Cell::new(wire.server().now()),
            ttl,
            progress: RefCell::new(Progress::Working),
            changed: Notify::new(),
            answer: Cell::new(None),
        });
        let running = task.clone();
        tokio::task::spawn_local(async move {
            tokio::select! {
                biased;
                () = running.ended() => {}
                outcome = work(running.origin.clone(), running.clone()) => running.enter(Progress::Done(outcome)),
                () = tokio::time::sleep(ttl) => running.enter(Progress::Cancelled),
            }
        });
        task
    }

    pub fn progress(&self) -> Progress {
        self.progress.borrow().clone()
    }

    pub fn next_change(&self) -> impl Future<Output = ()> {
        self.changed.notified()
    }

    pub fn has_expired(&self) -> bool {
        self.origin.server().now() > self.created + self.ttl
    }

    /// A task belongs to whoever was authenticated, or failing that to its session, where there is one.
    pub fn is_visible_to(&self, wire: &Wire) -> bool {
        let anonymous_session = self.principal.is_empty() && !self.is_extension();
        self.is_extension() == wire.revision().is_stateless()
            && self.principal == *wire.session.0.principal.borrow()
            && (!anonymous_session || Rc::ptr_eq(&self.origin.session.0, &wire.session.0))
            && !self.has_expired()
    }

    /// Whether it had yet to end.
    pub fn cancel(&self) -> bool {
        let was_running = !self.has_ended();
        self.enter(Progress::Cancelled);
        was_running
    }

    pub async fn ask(&self, question: Question) -> Outcome {
        let (sender, answer) = oneshot::channel();
        self.answer.set(Some(sender));
        self.enter(Progress::Asking(question));
        answer.await.unwrap_or_else(|_| Err(Stop::failed("The question went unanswered.")))
    }

    pub fn answer(&self, answer: Outcome) {
        if let Some(waiting) = self.answer.take() {
            self.enter(Progress::Working);
            waiting.send(answer).ok();
        }
    }

    pub fn describe(&self) -> Value {
        let mut task = json!({
            "taskId": self.id,
            "createdAt": timestamp(self.created),
            "lastUpdatedAt": timestamp(self.updated.get()),
        });
        let [ttl, interval] =
            if self.is_extension() { ["ttlMs", "pollIntervalMs"] } else { ["ttl", "pollInterval"] };
        task[ttl] = json!(self.ttl.as_millis());
        task[interval] = POLL_INTERVAL_MS.into();
        task["status"] = self.status().into();
        if task["status"] == "failed" {
            task["statusMessage"] = "The tool did not succeed.".into();
        }
        if let Some((key, payload)) = self.payload().filter(|_| self.is_extension()) {
            task[key] = payload;
        }
        task
    }

    fn status(&self) -> &'static str {
        match &*self.progress.borrow() {
            Progress::Working => "working",
            Progress::Asking(_) => "input_required",
            Progress::Done(Ok(result)) if self.is_extension() || result["isError"] != true => "completed",
            Progress::Done(_) => "failed",
            Progress::Cancelled => "cancelled",
        }
    }

    /// What the extension puts beside the status.
    fn payload(&self) -> Option<(&'static str, Value)> {
        match self.progress() {
            Progress::Asking(Question { key, method, params }) => {
                Some(("inputRequests", json!({key: {"method": method.as_str(), "params": params}})))
            }
            Progress::Done(Ok(result)) => Some(("result", lifecycle::finish_result(result, &self.origin))),
            Progress::Done(Err(Stop::Error(error))) => Some(("error", error)),
            _ => None,
        }
    }

    fn enter(&self, progress: Progress) {
        if self.has_ended() {
            return;
        }
        self.progress.replace(progress);
        self.updated.set(self.origin.server().now());
        self.changed.notify_waiters();
        if self.is_extension() {
            self.origin.server().0.subscribers.announce(Change::Task(self));
        } else {
            self.origin.general().emit_notification(Method::TaskStatus, self.describe());
        }
    }

    async fn ended(&self) {
        while !self.has_ended() {
            self.next_change().await;
        }
    }

    fn has_ended(&self) -> bool {
        matches!(*self.progress.borrow(), Progress::Done(_) | Progress::Cancelled)
    }

    fn is_extension(&self) -> bool {
        self.origin.revision().is_stateless()
    }
}

fn timestamp(since_1970: Duration) -> String {
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + since_1970).to_string()
}
