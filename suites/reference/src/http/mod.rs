//! The reference server on HTTP: Streamable HTTP at `/mcp`, and HTTP+SSE at `/sse`.
//!
//! ```text
//! socket → observer → layers → endpoint → session, with its interceptor
//! ```
//!
//! A [`Layer`] bends HTTP itself, as an [`Interceptor`] bends messages.

mod exchange;
pub mod layer;
mod legacy;
mod serve;
mod sessions;
mod stateless;
mod store;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use engine::transport::http::{HttpSubject, HttpTarget, Source};
use protocol::Transport;
use protocol::http::{Method, StatusCode, header, is_loopback};
use rustc_hash::FxHashMap;

pub use exchange::{Body, Piece, Pieces, Request, Response};
pub use layer::{Layer, Next};
pub use serve::Seen;

use crate::intercept::SharedInterceptor;
use crate::{Interceptor, Server, ServerSession, Sink};

pub const STREAMABLE_PATH: &str = "/mcp";
pub const SSE_PATH: &str = "/sse";
/// Where HTTP+SSE takes messages.
pub const MESSAGES_PATH: &str = "/messages";
/// Names the user where no layer has authenticated one, as a gateway in front of a server would.
pub const USER_HEADER: &str = "X-User";

/// The choices that the specification leaves to a server.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without session ids, each request is taken to come from the client that initialized last.
    pub session_ids: bool,
    /// Whether events have ids, and streams can be resumed.
    pub event_ids: bool,
    /// Whether GET opens a stream, rather than getting 405.
    pub get_stream: bool,
    /// Whether DELETE ends a session, rather than getting 405.
    pub delete: bool,
    pub replies: Replies,
    /// The host in its URL, where it is reached in memory.
    pub host: &'static str,
    /// The address that it is taken to listen on, where it is reached in memory.
    pub address: Ipv4Addr,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            session_ids: true,
            event_ids: true,
            get_stream: true,
            delete: true,
            replies: Replies::Usual,
            host: "localhost",
            address: Ipv4Addr::LOCALHOST,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replies {
    /// `Stream` in the handshake era and `Json` after it, as the official SDKs have it.
    Usual,
    /// JSON, unless other messages come before the response.
    Json,
    /// A stream, unless the status has to be an error.
    Stream,
}

type Observer = Box<dyn Fn(u64, Seen<'_>)>;

/// One server behind both transports. Its sessions share one interceptor.
pub struct HttpServer {
    server: Server,
    options: Options,
    interceptor: SharedInterceptor,
    layers: Vec<Rc<dyn Layer>>,
    observer: Option<Observer>,
    exchanges: Cell<u64>,
    /// By session id, which is empty where none is issued.
    sessions: RefCell<FxHashMap<String, Rc<sessions::Open>>>,
    legacy_sessions: RefCell<FxHashMap<String, (ServerSession, Sink)>>,
}

impl HttpServer {
    pub fn new(server: Server, interceptor: impl Interceptor) -> Self {
        Self {
            server,
            options: Options::default(),
            interceptor: interceptor.shared(),
            layers: Vec::new(),
            observer: None,
            exchanges: Cell::new(0),
            sessions: RefCell::default(),
            legacy_sessions: RefCell::default(),
        }
    }

    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The layer that is added first is nearest to the client.
    pub fn layer(mut self, layer: impl Layer) -> Self {
        self.layers.push(Rc::new(layer));
        self
    }

    /// Shows `observer` each exchange as the client has it, under a number of its own.
    pub fn observed(self, observer: impl Fn(u64, Seen<'_>) + 'static) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    pub fn server(&self) -> &Server {
        &self.server
    }

    async fn route(self: Rc<Self>, request: Request) -> Response {
        if !self.server.is_running() {
            return std::future::pending().await;
        }
        let is_local =
            |origin: &[u8]| String::from_utf8_lossy(origin).parse().is_ok_and(|url| is_loopback(&url));
        if request.head.headers.get(header::ORIGIN).is_some_and(|origin| !is_local(origin)) {
            return Response::refusal(StatusCode::FORBIDDEN, "This origin is not allowed");
        }
        match (request.head.path(), &request.head.method) {
            (STREAMABLE_PATH, _) if stateless::claims(&self, &request) => {
                stateless::serve(&self, &request).await
            }
            (STREAMABLE_PATH, _) => sessions::serve(&self, &request).await,
            (SSE_PATH, &Method::GET) => legacy::open(&self),
            (MESSAGES_PATH, &Method::POST) => legacy::post(&self, &request),
            (SSE_PATH, _) => Response::method_not_allowed("GET"),
            (MESSAGES_PATH, _) => Response::method_not_allowed("POST"),
            _ => Response::empty(StatusCode::NOT_FOUND),
        }
    }

    fn open_session(&self, general: Sink) -> ServerSession {
        self.server.session(self.interceptor.clone(), general)
    }
}

/// A subject in this process, on either HTTP transport. `start` is called again whenever the server has stopped.
pub fn subject(
    transport: Transport,
    timeout: Duration,
    start: impl Fn() -> HttpServer + 'static,
) -> HttpSubject {
    let path = if transport == Transport::Sse { SSE_PATH } else { STREAMABLE_PATH };
    let host = start().options.host;
    let source = Source::InProcess(Rc::new(move || Rc::new(Rc::new(start()).connector())));
    HttpSubject::new(HttpTarget::new(format!("http://{host}{path}"), source, timeout))
}

/// 128 bits, from the system's randomness by way of the standard library's hash keys.
fn unguessable_id() -> String {
    let keys = RandomState::new();
    format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1))
}
