//! Requests and responses, as layers and endpoints hand them to each other.

use bytes::Bytes;
use futures_util::stream::{self, LocalBoxStream, Stream, StreamExt};
use protocol::framing::sse::Event;
use protocol::http::{EVENT_STREAM, JSON, RequestHead, ResponseHead};
use protocol::model::Method;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::prelude::*;
use crate::server::envelope::{self, Kind};
use crate::server::stop::INVALID_REQUEST;
use crate::{Output, ServerSession, Sink};

#[derive(Clone, Debug)]
pub struct Request {
    pub head: RequestHead,
    pub body: Bytes,
    /// The body as it first arrived, parsed; `Null` if it is not JSON.
    pub message: Value,
    /// Whether the body took more than one read.
    pub came_in_pieces: bool,
    /// Whom a layer has authenticated.
    pub principal: String,
}

impl Request {
    pub fn new(head: RequestHead, body: Bytes) -> Self {
        let message = envelope::parse(&body).unwrap_or_default();
        Self { head, body, message, came_in_pieces: false, principal: String::new() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.text(name)
    }

    /// Whether the body is a request or notification of `method`.
    pub fn is(&self, method: Method) -> bool {
        self.message["method"] == method.as_str()
    }

    /// Whether the body holds a JSON-RPC request, or is a batch with a member that draws an error.
    pub fn awaits_response(&self) -> bool {
        let is_answered = |member| matches!(envelope::classify(member), Kind::Request | Kind::Invalid(_));
        match self.message.as_array() {
            Some(batch) => batch.iter().any(is_answered),
            None => matches!(envelope::classify(&self.message), Kind::Request),
        }
    }

    pub(super) fn deliver(&self, session: &ServerSession, sink: Sink) {
        let mut body = self.body.to_vec();
        let named = self.header(USER_HEADER).filter(|_| self.principal.is_empty());
        session.set_principal(named.unwrap_or(&self.principal));
        session.filter_chunk(&mut body);
        session.receive_frame(&body, sink);
    }

    /// Hands the body to `session`. Dropping what this returns cancels the work.
    pub(super) fn start(&self, session: &ServerSession) -> UnboundedReceiver<Output> {
        let (sink, outputs) = mpsc::unbounded_channel();
        self.deliver(session, sink);
        outputs
    }
}

/// A part of a streamed body.
#[derive(Clone, Debug)]
pub enum Piece {
    Event(Event),
    /// Bytes to write as they are.
    Raw(Bytes),
    /// Closes the socket without ending the body.
    Cut,
}

impl Piece {
    /// The message in an event; `Null` if there is none.
    pub fn message(&self) -> Value {
        let Self::Event(Event { data: Some(data), .. }) = self else { return Value::Null };
        envelope::parse(data).unwrap_or_default()
    }
}

impl From<Output> for Piece {
    fn from(output: Output) -> Self {
        match output {
            Output::Message { bytes, .. } => Self::Event(Event::message(bytes)),
            Output::Raw(bytes) => Self::Raw(bytes.into()),
        }
    }
}

pub type Pieces = LocalBoxStream<'static, Piece>;

pub(super) fn pieces(mut outputs: UnboundedReceiver<Output>) -> impl Stream<Item = Piece> {
    stream::poll_fn(move |context| outputs.poll_recv(context)).map(Piece::from)
}

pub enum Body {
    Whole(Bytes),
    /// Dropped when the client disconnects.
    Streamed(Pieces),
    /// The socket is closed, and not even the head is sent.
    Unsent,
}

pub struct Response {
    /// The length or transfer encoding is added when it is written.
    pub head: ResponseHead,
    pub body: Body,
}

impl Response {
    pub fn empty(status: StatusCode) -> Self {
        Self { head: ResponseHead::new(status), body: Body::Whole(Bytes::new()) }
    }

    pub fn whole(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { body: Body::Whole(body.into()), ..Self::empty(status) }.with(header::CONTENT_TYPE, media_type)
    }

    pub fn json(status: StatusCode, body: &Value) -> Self {
        Self::whole(status, JSON, body.to_string())
    }

    /// An error status with a JSON-RPC error that has no id.
    pub fn refusal(status: StatusCode, why: &str) -> Self {
        Self::json(status, &json!({"jsonrpc": "2.0", "error": {"code": INVALID_REQUEST, "message": why}}))
    }

    pub fn method_not_allowed(allowed: &'static str) -> Self {
        Self::empty(StatusCode::METHOD_NOT_ALLOWED).with(header::ALLOW, allowed)
    }

    pub fn stream(pieces: impl Stream<Item = Piece> + 'static) -> Self {
        Self { body: Body::Streamed(pieces.boxed_local()), ..Self::empty(StatusCode::OK) }
            .with(header::CONTENT_TYPE, EVENT_STREAM)
            .with("Cache-Control", "no-cache")
            .with(header::NO_BUFFERING, "no")
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Bytes>) -> Self {
        self.head.headers.set(name, value);
        self
    }

    /// A whole body, parsed; `Null` for any other.
    pub fn message(&self) -> Value {
        let Body::Whole(body) = &self.body else { return Value::Null };
        envelope::parse(body).unwrap_or_default()
    }

    /// Replaces a streamed body, and leaves any other as it is.
    pub fn map_stream<S: Stream<Item = Piece> + 'static>(&mut self, map: impl FnOnce(Pieces) -> S) {
        self.body = match std::mem::replace(&mut self.body, Body::Unsent) {
            Body::Streamed(pieces) => Body::Streamed(map(pieces).boxed_local()),
            other => other,
        };
    }
}

/// The answer to a body that holds no request: 202, or the error that it drew.
pub(super) fn acknowledge(request: &Request, session: &ServerSession) -> Response {
    let mut outputs = request.start(session);
    let mut response = Response::empty(StatusCode::ACCEPTED);
    while let Ok(output) = outputs.try_recv() {
        match output {
            Output::Message { value, bytes } if value.get("method").is_none() => {
                let status =
                    if value.get("error").is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
                response = Response::whole(status, JSON, bytes);
            }
            other => session.general().put(other),
        }
    }
    if !outputs.is_closed() {
        let session = session.clone();
        tokio::task::spawn_local(async move {
            while let Some(output) = outputs.recv().await {
                session.general().put(output);
            }
        });
    }
    response
}

/// Names the user where no layer has authenticated one, as a gateway in front of a server would.
pub const USER_HEADER: &str = "X-User";

/// A step of one exchange.
#[derive(Debug)]
pub enum Seen<'a> {
    Request(&'a Request),
    Head(&'a ResponseHead),
    /// A body that is not streamed.
    Body(&'a [u8]),
    Piece(&'a Piece),
    /// The server has finished the exchange, or cut it.
    Ended,
    /// The client closed the socket before the response was complete.
    Abandoned,
}
