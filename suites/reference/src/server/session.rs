//! One connection: frames in, and the requests that are in flight on it.

use std::cell::OnceCell;

use futures_util::FutureExt;
use protocol::Method;
use rustc_hash::FxHashSet;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{self, AbortHandle};

use super::dispatch;
use super::envelope::{self, Kind};
use super::lifecycle::Handshake;
use super::logging::Level;
use super::stop::{INVALID_REQUEST, PARSE_ERROR, Stop};
use crate::prelude::*;
use crate::{Flow, Interceptor, Output, Request, Server, Sink, Wire};

/// A handle on one connection. Without `initialize` it keeps nothing from one request to the next.
#[derive(Clone)]
pub struct ServerSession(pub(crate) Rc<State>);

impl PartialEq for ServerSession {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

pub(crate) struct State {
    server: Server,
    /// `None` if it would change nothing, which saves copying each message for it.
    interceptor: Option<RefCell<Box<dyn Interceptor>>>,
    general: RefCell<Sink>,
    in_flight: RefCell<FxHashMap<Value, (Rc<Request>, AbortHandle)>>,
    pub phase: watch::Sender<Phase>,
    pub handshake: OnceCell<Handshake>,
    pub principal: RefCell<String>,
    pub log_level: Cell<Level>,
    /// The URIs of `resources/subscribe`.
    pub watched: RefCell<FxHashSet<String>>,
    /// Our requests that wait for the client's response, by id.
    pub asked: RefCell<FxHashMap<Value, oneshot::Sender<Value>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Opening,
    /// The client has sent `notifications/initialized`.
    Running,
    Ended,
}

impl ServerSession {
    pub(crate) fn open(server: Server, interceptor: Box<dyn Interceptor>, general: Sink) -> Self {
        let session = Self(Rc::new(State {
            server,
            interceptor: (!interceptor.is_inert()).then(|| RefCell::new(interceptor)),
            general: RefCell::new(general),
            in_flight: RefCell::default(),
            phase: watch::Sender::new(Phase::Opening),
            handshake: OnceCell::new(),
            principal: RefCell::default(),
            log_level: Cell::new(Level::Info),
            watched: RefCell::default(),
            asked: RefCell::default(),
        }));
        session.intercept(|interceptor| interceptor.start(&session.general()));
        session
    }

    pub fn server(&self) -> &Server {
        &self.0.server
    }

    /// The revision that `initialize` settled on.
    pub fn negotiated(&self) -> Option<Revision> {
        self.0.handshake.get().map(|handshake| handshake.revision)
    }

    /// Says whom the transport authenticated. State and private results are bound to that name.
    pub fn set_principal(&self, principal: impl Into<String>) {
        self.0.principal.replace(principal.into());
    }

    /// The stream for messages that belong to no request.
    pub fn general(&self) -> Wire {
        self.wire(self.0.general.borrow().clone(), Request::default())
    }

    /// Shows the interceptor bytes as they were read, before they are cut into frames.
    pub fn filter_chunk(&self, chunk: &mut Vec<u8>) {
        self.intercept(|interceptor| interceptor.chunk(chunk, &self.general()));
    }

    /// Serves one line or body. Whatever belongs to it goes to `sink`, at once if it can.
    pub fn receive_frame(&self, frame: &[u8], sink: Sink) {
        if self.0.interceptor.is_none() {
            return self.read(frame, sink);
        }
        let (wire, mut frame) = (self.wire(sink, Request::default()), frame.to_vec());
        if !self.server().is_running() {
            return wire.hold_open();
        }
        let flow = self.intercept(|interceptor| interceptor.frame(&mut frame, &wire));
        wire.follow(flow, move |wire| wire.session.read(&frame, wire.sink.clone()));
    }

    pub fn receive(&self, message: &Value, sink: Sink) {
        self.receive_frame(message.to_string().as_bytes(), sink);
    }

    /// The client has gone. Subscriptions end, calls in flight finish, and the general sink is let go.
    pub fn end_input(&self) {
        self.intercept(|interceptor| interceptor.end_of_input(&self.general()));
        self.0.phase.send_replace(Phase::Ended);
        self.0.asked.take();
        self.0.general.replace(mpsc::unbounded_channel().0);
    }

    /// Answers input that could not be read as a request.
    pub(crate) fn refuse(&self, sink: Sink, code: i64, why: &str) {
        self.wire(sink, Request::default()).respond(Err(Stop::error(code, why)));
    }

    pub(crate) fn intercept<T: Default>(&self, hook: impl FnOnce(&mut dyn Interceptor) -> T) -> T {
        self.0.interceptor.as_ref().map_or_else(T::default, |own| hook(own.borrow_mut().as_mut()))
    }

    fn wire(&self, sink: Sink, request: Request) -> Wire {
        Wire { session: self.clone(), sink, request: Rc::new(request) }
    }

    fn read(&self, frame: &[u8], sink: Sink) {
        match envelope::parse(frame) {
            None => self.refuse(sink, PARSE_ERROR, "Parse error"),
            Some(Value::Array(_)) => self.read_batch(frame, sink),
            Some(message) => self.read_message(message, frame, sink),
        }
    }

    fn read_message(&self, mut message: Value, text: &[u8], sink: Sink) {
        if !message.is_object() {
            return self.refuse(sink, INVALID_REQUEST, "A message must be an object");
        }
        let exact_id = envelope::exact_id(text, &message["id"]);
        if self.0.interceptor.is_none() {
            return self.accept(message, exact_id, sink);
        }
        let wire = self.wire(sink, Request::of(message.clone(), exact_id.clone()));
        let flow: Flow = self.intercept(|interceptor| interceptor.incoming(&mut message, &wire));
        let exact_id = exact_id.filter(|_| message.get("id") == wire.request.id.as_ref());
        wire.follow(flow, |wire| wire.session.accept(message, exact_id, wire.sink.clone()));
    }

    fn read_batch(&self, frame: &[u8], sink: Sink) {
        if self.negotiated() != Some(Revision::V2025_03_26) {
            return self.refuse(sink, INVALID_REQUEST, "This revision has no batches");
        }
        let members: Vec<&RawValue> = serde_json::from_slice(frame).unwrap_or_default();
        if members.is_empty() {
            return self.refuse(sink, INVALID_REQUEST, "A batch must not be empty");
        }
        let (member_sink, outputs) = mpsc::unbounded_channel();
        for text in members.iter().map(|member| member.get().as_bytes()) {
            self.read_message(envelope::parse(text).unwrap_or_default(), text, member_sink.clone());
        }
        let wire = self.wire(sink, Request::default());
        task::spawn_local(async move {
            tokio::select! {
                biased;
                () = wire.sink.closed() => {}
                () = answer_batch(outputs, &wire) => {}
            }
        });
    }

    fn accept(&self, message: Value, exact_id: Option<Box<RawValue>>, sink: Sink) {
        let wire = |message| self.wire(sink, Request::of(message, exact_id));
        match envelope::classify(&message) {
            Kind::Request => self.start(wire(message)),
            Kind::Notification => self.notice(&wire(message)),
            Kind::Invalid(why) => wire(message).respond(Err(Stop::error(INVALID_REQUEST, why))),
            Kind::Response => {
                if let Some(waiting) = self.0.asked.borrow_mut().remove(&message["id"]) {
                    waiting.send(message).ok();
                }
            }
            Kind::Ignored => {}
        }
    }

    /// Answers at once if it can, and otherwise in a task that can be cancelled.
    fn start(&self, wire: Wire) {
        let served = wire.clone();
        let mut work = Box::pin(async move { served.respond(dispatch::answer(&served).await) });
        if work.as_mut().now_or_never().is_some() {
            return;
        }
        let (request, id) = (wire.request.clone(), wire.request.id.clone().unwrap_or_default());
        let key = id.clone();
        let running = task::spawn_local(async move {
            tokio::select! {
                biased;
                () = wire.sink.closed() => {}
                () = work => {}
            }
            let mut in_flight = wire.session.0.in_flight.borrow_mut();
            if in_flight.get(&id).is_some_and(|(request, _)| Rc::ptr_eq(request, &wire.request)) {
                in_flight.remove(&id);
            }
        });
        self.0.in_flight.borrow_mut().insert(key, (request, running.abort_handle()));
    }

    fn notice(&self, wire: &Wire) {
        match wire.request.method {
            Some(Method::Initialized) if self.negotiated().is_some() => {
                self.0.phase.send_replace(Phase::Running);
            }
            Some(Method::Cancelled) => {
                let id = &wire.params()["requestId"];
                if let Some((request, running)) = self.0.in_flight.borrow_mut().remove(id) {
                    request.cancelled.set(true);
                    running.abort();
                }
            }
            _ => {}
        }
    }
}

/// Gathers the responses to a batch into one array, and passes everything else on.
async fn answer_batch(mut outputs: mpsc::UnboundedReceiver<Output>, wire: &Wire) {
    let (mut values, mut texts) = (Vec::new(), Vec::new());
    while let Some(output) = outputs.recv().await {
        match output {
            Output::Message { value, bytes } if value.get("method").is_none() => {
                values.push(value);
                texts.push(bytes);
            }
            other => wire.put(other),
        }
    }
    if !values.is_empty() {
        wire.emit_frame(values.into(), [b"[", texts.join(&b',').as_slice(), b"]"].concat());
    }
}
