//! A scripted server at work, on every transport.

use std::any::Any;

use bytes::Bytes;
use engine::http::Socket;
use engine::launch::{Behaviour, Launch, Service, TestServer};
use protocol::Method;
use protocol::wire::End;
use tokio::io::DuplexStream;

use super::incoming::done;
use super::{Act, Incoming, NEXT_STEP, Outcome, Refusal, ScriptedServer, repair};
use crate::http::{HttpServer, Piece, Seen};
use crate::prelude::*;
use crate::server::intercept::SharedInterceptor;
use crate::{Config, Ending, Interceptor, Server, Wire, serve_stdio};

pub struct Serving {
    parts: Rc<Parts>,
    interceptor: SharedInterceptor,
    http: Rc<HttpServer>,
}

struct Parts {
    config: Config,
    /// `None` where the reference server's own are shown.
    tools: Option<Vec<(Value, Act)>>,
    methods: Vec<(Method, Act)>,
    launch: Rc<Launch>,
}

impl Serving {
    pub fn new(scripted: ScriptedServer, launch: &Rc<Launch>) -> Self {
        let revisions = scripted.revisions.unwrap_or(Revisions::only(launch.setting.revision));
        let config = Config { revisions, features: scripted.features, ..Config::default() };
        let tools = scripted.features.tools.then_some(scripted.tools);
        let parts = Rc::new(Parts { config, tools, methods: scripted.methods, launch: launch.clone() });
        let interceptor = repair::messages(revisions.first).and(scripted.interceptors).shared();
        let http = HttpServer::new(parts.server(), interceptor.clone()).options(scripted.http);
        let http =
            scripted.layers.into_iter().fold(http, HttpServer::layer).layer(repair::headers(revisions.first));
        Self { parts, interceptor, http: Rc::new(http.observed(recorder(launch.clone()))) }
    }
}

impl Service for Serving {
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
        let incoming = || Incoming { wire: wire.clone(), launch: self.launch.clone() };
        if let Some((_, act)) = self.methods.iter().find(|(method, _)| wire.is_for(*method)) {
            return Some(act(incoming()));
        }
        let mut tools = self.tools.as_ref()?.iter();
        let outcome = match wire.request().method? {
            Method::ListTools => Ok(json!({"tools": tools.map(|(tool, _)| tool).collect::<Vec<_>>()})),
            Method::CallTool => match tools.find(|(tool, _)| tool["name"] == wire.params()["name"]) {
                Some((_, act)) => return Some(act(incoming())),
                None => Err(Refusal::invalid_params("Unknown tool")),
            },
            _ => return None,
        };
        Some(Box::pin(std::future::ready(outcome)))
    }
}

fn recorder(launch: Rc<Launch>) -> impl Fn(u64, Seen<'_>) {
    let passages = RefCell::new(FxHashMap::default());
    move |exchange, seen| {
        let mut passages = passages.borrow_mut();
        let mut passage = match seen {
            Seen::Request(request) => Some(launch.receive(&request.head, &request.body)),
            _ => passages.remove(&exchange),
        };
        launch.note_change();
        match (&mut passage, seen) {
            (Some(passage), Seen::Head(head)) => passage.head(head),
            (Some(passage), Seen::Body(body)) => passage.piece(Bytes::copy_from_slice(body), true),
            (Some(passage), Seen::Piece(Piece::Event(event))) => passage.piece(event.to_bytes(), false),
            (Some(passage), Seen::Piece(Piece::Raw(bytes))) => passage.piece(bytes.clone(), false),
            (_, Seen::Ended) => passage.take().into_iter().for_each(|it| it.end(End::Complete)),
            (_, Seen::Abandoned) => passage.take().into_iter().for_each(|it| it.end(End::Abandoned)),
            _ => {}
        }
        passages.extend(passage.map(|passage| (exchange, passage)));
    }
}

impl TestServer for ScriptedServer {
    fn behaviour(&self) -> Behaviour {
        self.behaviour.clone()
    }

    fn join(&mut self, other: Box<dyn TestServer>) {
        let Ok(other) = (other as Box<dyn Any>).downcast::<Self>() else { return };
        self.tools.extend(other.tools);
        self.methods.extend(other.methods);
        self.interceptors.extend(other.interceptors);
        self.layers.extend(other.layers);
        self.preparations.extend(other.preparations);
    }

    fn open(mut self: Box<Self>, launch: &Rc<Launch>) -> Rc<dyn Service> {
        let preparations = std::mem::take(&mut self.preparations);
        let scripted = preparations.into_iter().fold(*self, |scripted, build| build(scripted, launch));
        let is_brief = scripted.is_brief;
        let scripted = scripted.tool(NEXT_STEP, async move |incoming| {
            if is_brief {
                incoming.launch.dismiss();
            }
            done()
        });
        Rc::new(Serving::new(scripted, launch))
    }
}
