//! A stage at work, on every transport.

use std::cell::RefCell;
use std::rc::Rc;

use engine::http::Socket;
use engine::venue::{Service, Venue};
use futures_util::future::LocalBoxFuture;
use protocol::{Method, Revisions};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tokio::io::DuplexStream;

use super::{Act, Cue, Outcome, Refusal, Stage, forgive};
use crate::http::{HttpServer, Piece, Seen};
use crate::intercept::SharedInterceptor;
use crate::{Config, Ending, Interceptor, Server, Wire, serve_stdio};

pub struct Performance {
    parts: Rc<Parts>,
    interceptor: SharedInterceptor,
    http: Rc<HttpServer>,
}

struct Parts {
    config: Config,
    /// `None` where the reference server's own are shown.
    tools: Option<Vec<(Value, Act)>>,
    methods: Vec<(Method, Act)>,
    venue: Rc<Venue>,
}

impl Performance {
    pub fn new(stage: Stage, venue: &Rc<Venue>) -> Self {
        let revisions = stage.revisions.unwrap_or(Revisions::only(venue.setting.revision));
        let config = Config { revisions, features: stage.features, ..Config::default() };
        let tools = (stage.own_tools && stage.features.tools).then_some(stage.tools);
        let parts = Rc::new(Parts { config, tools, methods: stage.methods, venue: venue.clone() });
        let interceptor = forgive::messages(revisions.first).and(stage.interceptors).shared();
        let http = HttpServer::new(parts.server(), interceptor.clone()).options(stage.http);
        let http =
            stage.layers.into_iter().fold(http, HttpServer::layer).layer(forgive::headers(revisions.first));
        Self { parts, interceptor, http: Rc::new(http.observed(recorder(venue.clone()))) }
    }
}

impl Service for Performance {
    fn serve_stdio(&self, stream: DuplexStream) -> LocalBoxFuture<'static, i32> {
        let (reader, writer) = tokio::io::split(stream);
        let serving = serve_stdio(self.parts.server(), self.interceptor.clone(), reader, writer);
        Box::pin(async { i32::from(!matches!(serving.await, Ok(Ending::EndOfInput))) })
    }

    fn serve_http(&self, socket: Box<dyn Socket>) -> LocalBoxFuture<'static, ()> {
        Box::pin(self.http.clone().serve(socket))
    }
}

impl Parts {
    fn server(self: &Rc<Self>) -> Server {
        let (server, parts) = (Server::new(self.config), self.clone());
        let _ = server.0.script.set(Box::new(move |wire| parts.answer(wire)));
        server
    }

    fn answer(&self, wire: &Wire) -> Option<LocalBoxFuture<'static, Outcome>> {
        let cue = || Cue { wire: wire.clone(), venue: self.venue.clone() };
        if let Some((_, act)) = self.methods.iter().find(|(method, _)| wire.is_for(*method)) {
            return Some(act(cue()));
        }
        let mut tools = self.tools.as_ref()?.iter();
        let outcome = match wire.request().method? {
            Method::ListTools => Ok(json!({"tools": tools.map(|(tool, _)| tool).collect::<Vec<_>>()})),
            Method::CallTool => match tools.find(|(tool, _)| tool["name"] == wire.params()["name"]) {
                Some((_, act)) => return Some(act(cue())),
                None => Err(Refusal::invalid_params("Unknown tool")),
            },
            _ => return None,
        };
        Some(Box::pin(std::future::ready(outcome)))
    }
}

fn recorder(venue: Rc<Venue>) -> impl Fn(u64, Seen<'_>) {
    let numbers = RefCell::new(FxHashMap::default());
    move |exchange, seen| {
        let mut numbers = numbers.borrow_mut();
        let number = numbers.get(&exchange).copied().unwrap_or_default();
        venue.tap(|tap| match seen {
            Seen::Request(request) => {
                numbers.insert(exchange, tap.request(&request.head, &request.body));
            }
            Seen::Head(head) => tap.head(number, head),
            Seen::Body(body) => tap.body(number, body),
            Seen::Piece(Piece::Event(event)) => tap.streamed(number, event.to_bytes()),
            Seen::Piece(Piece::Raw(bytes)) => tap.streamed(number, bytes.clone()),
            Seen::Piece(Piece::Cut) => {}
            Seen::Ended => tap.exchange_ended(number, false),
            Seen::Abandoned => tap.exchange_ended(number, true),
        });
    }
}
