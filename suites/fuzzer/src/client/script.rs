//! Playing steps to a client, which decides when we may speak.
//!
//! The scripted server lists as many tools as the steps need. Steps are played in order while the client waits for
//! a call, up to one that answers that call. A step that answers another method waits for its request.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use engine::Timing;
use protocol::json::Document;
use protocol::wire::Id;
use protocol::{Method, Setting, Transport};
use reference::http::{self, layer};
use reference::intercept::{on_incoming, on_outgoing, remove};
use reference::scripted::{ScriptedServer, done};
use reference::{Flow, Wire};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use tokio::sync::{Mutex, Notify};
use tokio::task::{spawn_local, yield_now};
use tokio::time::{sleep, timeout};

use super::framing;
use crate::ids::Ids;
use crate::step::{Send, Step};
use crate::target::{Episode, Mode};
use crate::trigger::{Kind, Trigger};

/// A call is answered after this many steps, well before the client's own time-out.
const STEPS_PER_CALL: usize = 16;

/// One step, and where it stands.
#[derive(Clone)]
pub struct PlannedStep {
    pub episode: Rc<Episode>,
    step: usize,
    /// Among all steps of the launch.
    pub place: usize,
}

impl PlannedStep {
    pub fn step(&self) -> &Step {
        &self.episode.steps[self.step]
    }

    pub fn trigger(&self) -> &Trigger {
        &self.episode.triggers[self.step]
    }

    /// The method whose request it answers.
    pub fn answers(&self) -> Option<Method> {
        Method::parse(self.step().message()?.answers.as_deref()?)
    }

    fn is_whole_response(&self) -> bool {
        self.step().message().is_some_and(|send| send.status.is_some())
    }
}

/// Whether a step keeps to the form of the protocol, so that a client has to cope with it.
pub fn is_lawful(trigger: &Trigger) -> bool {
    trigger.is_well_formed() || trigger.class.kind == Kind::Timing
}

pub struct Script {
    setting: Setting,
    carrier: Method,
    mode: Mode,
    /// How long the client may take over its next answer.
    patience: Duration,
    /// By the method of the request during which they are played.
    waiting: RefCell<FxHashMap<Method, VecDeque<PlannedStep>>>,
    pub played: RefCell<Vec<PlannedStep>>,
    /// Our requests that are owed an answer.
    owed: RefCell<FxHashMap<Id, PlannedStep>>,
    /// Those of them that we have waited for in vain, while the client was there.
    overdue: RefCell<FxHashSet<Id>>,
    /// Ids that we have used or cancelled. Nothing is owed to a second use.
    spent: RefCell<FxHashSet<Id>>,
    answered: Notify,
    barriers: Cell<u32>,
    /// Held for a whole call, and for a whole message, since a client may have several requests in flight.
    floor: Mutex<()>,
    pen: Mutex<()>,
}

impl Script {
    pub fn new(
        round: &[Rc<Episode>],
        setting: Setting,
        carrier: Method,
        mode: Mode,
        patience: Duration,
    ) -> Self {
        let mut waiting = FxHashMap::<_, VecDeque<_>>::default();
        let steps =
            round.iter().flat_map(|episode| (0..episode.steps.len()).map(move |step| (episode, step)));
        for (place, (episode, step)) in steps.enumerate() {
            let planned = PlannedStep { episode: episode.clone(), step, place };
            waiting.entry(planned.answers().unwrap_or(carrier)).or_default().push_back(planned);
        }
        Self {
            setting,
            carrier,
            mode,
            patience,
            waiting: RefCell::new(waiting),
            played: RefCell::default(),
            owed: RefCell::default(),
            overdue: RefCell::default(),
            spent: RefCell::default(),
            answered: Notify::new(),
            barriers: Cell::new(0),
            floor: Mutex::new(()),
            pen: Mutex::new(()),
        }
    }

    pub fn scripted(self: &Rc<Self>) -> ScriptedServer {
        let (ear, mouth, gateway) = (self.clone(), self.clone(), self.clone());
        let plan = self.unplayed();
        let own_calls = plan.iter().map(|planned| match planned.answers() {
            Some(method) if method == self.carrier => 1 + usize::from(planned.is_whole_response()),
            _ => 0,
        });
        // The last call only waits for what is owed.
        let calls = own_calls.sum::<usize>() + plan.len().div_ceil(STEPS_PER_CALL) + 1;
        let scripted = (1..=calls)
            .fold(ScriptedServer::new(), |scripted, number| {
                scripted.listing(json!({"name": format!("step_{number}")}))
            })
            .answering(Method::CallTool, async |_| done())
            // Our events bypass the store, so they could not be resumed.
            .http(http::Options { event_ids: false, ..http::Options::default() })
            .layer(layer::instead(move |request| gateway.whole_response(&request.message)))
            .intercept(on_incoming(move |message, wire| ear.hear(message, wire)))
            .intercept(on_outgoing(move |message, wire| {
                spawn_local(mouth.clone().speak(message.take(), wire.clone()));
                Flow::Drop
            }));
        if plan.iter().all(|planned| is_lawful(planned.trigger())) { scripted } else { scripted.unlawful() }
    }

    pub fn longest_pause(&self) -> Duration {
        let pauses = self
            .unplayed()
            .into_iter()
            .map(|planned| if let Step::Pause { ms } = planned.step() { *ms } else { 0 });
        Duration::from_millis(pauses.max().unwrap_or(0).into())
    }

    pub fn unsent(&self) -> usize {
        self.unplayed().iter().filter(|planned| planned.step().message().is_some()).count()
    }

    pub fn request_with(&self, id: &Id) -> Option<PlannedStep> {
        self.played.borrow().iter().find(|planned| planned.trigger().id.as_ref() == Some(id)).cloned()
    }

    /// The first request that the client has had time to answer, and never did.
    pub fn unanswered(&self) -> Option<PlannedStep> {
        let (owed, overdue) = (self.owed.borrow(), self.overdue.borrow());
        overdue.iter().filter_map(|id| owed.get(id)).min_by_key(|planned| planned.place).cloned()
    }

    fn unplayed(&self) -> Vec<PlannedStep> {
        self.waiting.borrow().values().flatten().cloned().collect()
    }

    fn take(&self, method: Method, is_due: impl Fn(&PlannedStep) -> bool) -> Option<PlannedStep> {
        let mut waiting = self.waiting.borrow_mut();
        let queue = waiting.get_mut(&method).filter(|queue| queue.front().is_some_and(is_due))?;
        queue.pop_front().inspect(|planned| self.played.borrow_mut().push(planned.clone()))
    }

    fn hear(&self, message: &mut Value, wire: &Wire) {
        let id = |value: &Value| Id::of(Document::from(value).root());
        if let (None, Some(id)) = (message.get("method"), id(&message["id"])) {
            self.owed.borrow_mut().remove(&id);
            self.spent.borrow_mut().insert(id);
            self.answered.notify_waiters();
        }
        // The real first page follows those that we made up.
        if wire.is_for(Method::ListTools) || id(&message["params"]["cursor"]).is_some_and(|id| Ids::gave(&id))
        {
            message.get_mut("params").into_iter().for_each(|params| remove(params, "cursor"));
        }
    }

    fn whole_response(&self, request: &Value) -> Option<http::Response> {
        let method = Method::parse(request["method"].as_str()?).filter(|_| self.has_bodies())?;
        let planned = self.take(method, PlannedStep::is_whole_response)?;
        let send = framing::addressed(planned.step().message()?, &request["id"], &Value::Null)?;
        Some(framing::response(&send, send.status?))
    }

    fn has_bodies(&self) -> bool {
        self.setting.transport == Transport::Http
    }

    /// Sends what the reference server has to say, after the steps that are due or in their place.
    async fn speak(self: Rc<Self>, usual: Value, wire: Wire) {
        let method = wire.request().method.filter(|_| usual.get("method").is_none());
        let _floor = if method == Some(self.carrier) { Some(self.floor.lock().await) } else { None };
        if let Some(method) = method
            && self.play(method, &wire).await
        {
            return;
        }
        let _pen = self.pen.lock().await;
        wire.send(usual);
    }

    /// Returns whether the request has had a lawful answer. After any other, the client may still wait for one.
    async fn play(&self, method: Method, wire: &Wire) -> bool {
        let most = if self.carrier == Method::CallTool { STEPS_PER_CALL } else { usize::MAX };
        for _ in 0..most {
            let Some(planned) =
                self.take(method, |planned| !(planned.is_whole_response() && self.has_bodies()))
            else {
                break;
            };
            match planned.step() {
                Step::Send(send) | Step::Compare(send) => self.send(send, &planned, wire).await,
                Step::Pause { ms: 0 } => yield_now().await,
                Step::Pause { ms } => sleep(Duration::from_millis((*ms).into())).await,
                Step::Wait => self.settle(wire).await,
                _ => {}
            }
            if planned.answers().is_some() {
                return is_lawful(planned.trigger());
            }
            if self.mode == Mode::Stepwise {
                self.settle(wire).await;
            }
        }
        if method == self.carrier {
            self.await_owed().await;
        }
        false
    }

    async fn send(&self, send: &Send, planned: &PlannedStep, wire: &Wire) {
        let (request, trigger) = (wire.request(), planned.trigger());
        let id = request.id.clone().unwrap_or_default();
        let Some(send) = framing::addressed(send, &id, request.meta("progressToken")) else { return };
        if let Some(id) = &trigger.id
            && self.spent.borrow_mut().insert(id.clone())
            && trigger.is_well_formed()
            && !self.setting.revision.is_stateless()
        {
            self.owed.borrow_mut().insert(id.clone(), planned.clone());
        } else if let Some(id) = trigger.cancels.as_ref().or(trigger.id.as_ref()) {
            self.owed.borrow_mut().remove(id);
            self.spent.borrow_mut().insert(id.clone());
        }
        let _pen = self.pen.lock().await;
        for (index, write) in framing::writes(&send, self.setting.transport).into_iter().enumerate() {
            if index > 0 {
                sleep(Timing::PAUSE_AT_CUT).await;
            }
            wire.send_raw(write);
        }
    }

    /// Lets the client deal with what came before.
    async fn settle(&self, wire: &Wire) {
        if self.setting.revision.is_stateless() {
            return sleep(Timing::FUZZ_CLIENT_GRACE).await;
        }
        let id = format!("barrier-{}", self.barriers.replace(self.barriers.get() + 1));
        let pen = self.pen.lock().await;
        wire.send(json!({"jsonrpc": "2.0", "id": id, "method": Method::Ping.as_str()}));
        drop(pen);
        self.await_client(|| self.spent.borrow().contains(&Id::Text(id.as_str().into()))).await;
        self.await_owed().await;
    }

    async fn await_owed(&self) {
        let is_settled = || self.owed.borrow().keys().all(|id| self.overdue.borrow().contains(id));
        self.await_client(is_settled).await;
        self.overdue.borrow_mut().extend(self.owed.borrow().keys().cloned());
    }

    /// A client that is still answering is busy, so each answer renews our patience.
    async fn await_client(&self, is_done: impl Fn() -> bool) {
        while !is_done() && timeout(self.patience, self.answered.notified()).await.is_ok() {}
    }
}
