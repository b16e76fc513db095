//! The reference server on HTTP: Streamable HTTP at `/mcp`, and HTTP+SSE at `/sse`.
//!
//! ```text
//! socket → observer → layers → endpoint → session, with its interceptor
//! ```
//!
//! A [`Layer`] changes HTTP itself, as an [`Interceptor`] changes messages.

mod endpoint;
mod exchange;
#[cfg(feature = "http")]
mod in_memory;
pub mod layer;
mod legacy;
mod serve;
mod sessions;
mod stateless;
mod store;
#[cfg(test)]
mod tests;

use protocol::http::Method;
use protocol::uri;

pub use endpoint::{MESSAGES_PATH, Options, Replies, SSE_PATH, STREAMABLE_PATH};
pub use exchange::{Body, Piece, Pieces, Request, Response, Seen, USER_HEADER};
#[cfg(feature = "http")]
pub use in_memory::subject;
pub use layer::{Layer, Next};

use crate::prelude::*;
use crate::{Interceptor, Server};
use endpoint::Endpoint;

type Observer = Box<dyn Fn(u64, Seen<'_>)>;

/// One server behind both transports. Its sessions share one interceptor.
pub struct HttpServer {
    endpoint: Endpoint,
    layers: Vec<Rc<dyn Layer>>,
    observer: Option<Observer>,
    exchanges: Cell<u64>,
    sessions: sessions::Sessions,
    legacy_sessions: legacy::Sessions,
}

impl HttpServer {
    pub fn new(server: Server, interceptor: impl Interceptor) -> Self {
        Self {
            endpoint: Endpoint { server, options: Options::default(), interceptor: interceptor.shared() },
            layers: Vec::new(),
            observer: None,
            exchanges: Cell::new(0),
            sessions: RefCell::default(),
            legacy_sessions: Rc::default(),
        }
    }

    pub fn options(self, options: Options) -> Self {
        Self { endpoint: Endpoint { options, ..self.endpoint }, ..self }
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
        &self.endpoint.server
    }

    async fn route(self: Rc<Self>, request: Request) -> Response {
        let http = &self.endpoint;
        if !http.server.is_running() {
            return std::future::pending().await;
        }
        let is_local = |origin: &[u8]| {
            let origin = uri::parse(&String::from_utf8_lossy(origin));
            origin.is_ok_and(|url| url.authority_components().is_some_and(|it| uri::is_loopback(it.host())))
        };
        if request.head.headers.get(header::ORIGIN).is_some_and(|origin| !is_local(origin)) {
            return Response::refusal(StatusCode::FORBIDDEN, "This origin is not allowed");
        }
        match (request.head.path(), &request.head.method) {
            (STREAMABLE_PATH, _) if stateless::claims(http, &request) => {
                stateless::serve(http, &request).await
            }
            (STREAMABLE_PATH, _) => sessions::serve(http, &self.sessions, &request).await,
            (SSE_PATH, &Method::GET) => legacy::open(http, &self.legacy_sessions),
            (MESSAGES_PATH, &Method::POST) => legacy::post(&self.legacy_sessions, &request),
            (SSE_PATH, _) => Response::method_not_allowed("GET"),
            (MESSAGES_PATH, _) => Response::method_not_allowed("POST"),
            _ => Response::empty(StatusCode::NOT_FOUND),
        }
    }
}

/// The last layer.
impl Layer for HttpServer {
    fn call(self: Rc<Self>, request: Request, _: Next) -> LocalBoxFuture<'static, Response> {
        Box::pin(self.route(request))
    }
}
