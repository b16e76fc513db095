//! The way back to the client.

use protocol::Method;
use tokio::sync::mpsc;

use super::stop::{INTERNAL_ERROR, Outcome, Stop};
use super::{envelope, lifecycle};
use crate::prelude::*;
use crate::{Flow, Request, Server, ServerSession};

/// Where output goes. The channel closes when the output is finished, and dropping its receiver
/// cancels the work behind it.
pub type Sink = mpsc::UnboundedSender<Output>;

#[derive(Clone, Debug)]
pub enum Output {
    /// One message or batch, which the transport frames. `value` is for looking at, `bytes` for sending.
    Message { value: Value, bytes: Vec<u8> },
    /// Bytes to write as they are, with no framing.
    Raw(Vec<u8>),
}

/// The request in hand, if there is one, and the stream that belongs to it.
///
/// What an interceptor sends through a wire is not intercepted again. The stream stays open for as
/// long as a clone of the wire lives.
#[derive(Clone)]
pub struct Wire {
    pub(crate) session: ServerSession,
    pub(crate) sink: Sink,
    pub(crate) request: Rc<Request>,
}

impl Wire {
    /// The request or notification in hand. It is empty for a message that belongs to none.
    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn is_for(&self, method: Method) -> bool {
        self.request.method == Some(method)
    }

    pub fn params(&self) -> &Value {
        &self.request.params
    }

    /// The revision under which the request in hand is served.
    pub fn revision(&self) -> Revision {
        lifecycle::revision_of(&self.request, &self.session)
    }

    pub fn server(&self) -> &Server {
        self.session.server()
    }

    pub fn session(&self) -> &ServerSession {
        &self.session
    }

    /// The stream for messages that belong to no request. On stdio it is the same pipe.
    pub fn general(&self) -> Self {
        self.session.general()
    }

    pub fn send(&self, message: Value) {
        let bytes = envelope::encode(&message, &self.request);
        self.put(Output::Message { value: message, bytes });
    }

    /// Sends a notification. `Null` leaves `params` out.
    pub fn notify(&self, method: impl Into<Value>, params: Value) {
        self.send(envelope::notification(method, params));
    }

    /// Sends `bytes` framed as a message, whatever they are.
    pub fn send_frame(&self, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into();
        self.put(Output::Message { value: envelope::parse(&bytes).unwrap_or_default(), bytes });
    }

    /// Writes `bytes` with no framing.
    pub fn send_raw(&self, bytes: impl Into<Vec<u8>>) {
        self.put(Output::Raw(bytes.into()));
    }

    /// Answers the request in hand, adding what its revision asks of every result.
    pub fn reply(&self, result: Value) -> Flow {
        self.send(self.response(Ok(result)));
        Flow::Drop
    }

    pub fn reply_error(&self, code: i64, message: &str) -> Flow {
        self.send(self.response(Err(Stop::error(code, message))));
        Flow::Drop
    }

    pub fn after(&self, delay: Duration, action: impl FnOnce(&Self) + 'static) {
        let wire = self.clone();
        tokio::task::spawn_local(async move {
            tokio::select! {
                biased;
                () = wire.sink.closed() => {}
                () = tokio::time::sleep(delay) => action(&wire),
            }
        });
    }

    /// Ends the whole server as a crash would. What was already sent still arrives.
    pub fn exit(&self) -> Flow {
        self.server().0.exited.send_replace(true);
        Flow::Drop
    }

    /// Leaves the whole server alive, but silent from now on.
    pub fn stall(&self) -> Flow {
        self.server().0.stalled.borrow_mut().get_or_insert_default().push(self.sink.clone());
        Flow::Drop
    }

    /// Sends a message of the server's own, through the interceptor.
    pub(crate) fn emit(&self, mut message: Value) {
        // Cancelled work lingers until its task is next scheduled.
        if self.request.cancelled.get() || !self.server().is_running() {
            return self.hold_open();
        }
        let flow = self.session.intercept(|interceptor| interceptor.outgoing(&mut message, self));
        self.follow(flow, |wire| {
            let bytes = envelope::encode(&message, &wire.request);
            wire.emit_frame(message, bytes);
        });
    }

    pub(crate) fn emit_frame(&self, value: Value, mut bytes: Vec<u8>) {
        let flow = self.session.intercept(|interceptor| interceptor.outgoing_frame(&mut bytes, self));
        self.follow(flow, |wire| wire.put(Output::Message { value, bytes }));
    }

    pub(crate) fn emit_notification(&self, method: Method, params: Value) {
        self.emit(envelope::notification(method, params));
    }

    pub(crate) fn respond(&self, outcome: Outcome) {
        self.emit(self.response(outcome));
    }

    /// Takes the next step with a message, now, later or never.
    pub(crate) fn follow(&self, flow: Flow, step: impl FnOnce(&Self) + 'static) {
        match flow {
            Flow::Pass => step(self),
            Flow::Delay(delay) => self.after(delay, step),
            Flow::Drop => {}
        }
    }

    pub(crate) fn put(&self, output: Output) {
        if self.server().is_running() {
            self.sink.send(output).ok();
        } else {
            self.hold_open();
        }
    }

    pub(crate) fn hold_open(&self) {
        if let Some(held) = self.server().0.stalled.borrow_mut().as_mut()
            && !held.last().is_some_and(|last| last.same_channel(&self.sink))
        {
            held.push(self.sink.clone());
        }
    }

    fn response(&self, outcome: Outcome) -> Value {
        let mut response = json!({"jsonrpc": "2.0"});
        // Schemas forbid a null id, and from 2025-11-25 let an error go without one.
        if self.request.id.is_some() || self.revision() < Revision::V2025_11_25 {
            response["id"] = self.request.id.clone().into();
        }
        match outcome {
            Ok(result) | Err(Stop::InputRequired(result)) => {
                response["result"] = lifecycle::finish_result(result, self);
            }
            Err(Stop::Error(error)) => response["error"] = error,
            Err(Stop::Failed(why)) => response["error"] = json!({"code": INTERNAL_ERROR, "message": why}),
        }
        response
    }
}
