//! One client of an HTTP server: its session, and the order in which its requests leave.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::net::IpAddr;
use std::rc::{Rc, Weak};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use protocol::http::{Headers, Method as Verb, header};
use protocol::judge::{Verdict, skip};
use protocol::wire::{End, Exchange, Message, Stamp, Step, Ticket, meta_key};
use protocol::{Method, Revision, Transport};
use rustc_hash::FxHashMap;
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, timeout};
use url::{Position, Url};

use super::compose::{BUFFERING_REMEDY, add_version, get_headers, post_headers};
use super::detect::with_slash;
use super::{HttpTarget, Instance, Load, Source};
use crate::Timing;
use crate::connection::{Connection, Ending, HttpClient, Link, Outgoing, Overrides};
use crate::http::{Delivery, Request};
use crate::peer::Peer;
use crate::process::Process;

pub struct HttpLink(Rc<Client>);

pub(super) struct Client {
    pub instance: Rc<Instance>,
    pub connection: Weak<Connection>,
    pub session: RefCell<Option<Bytes>>,
    /// On HTTP+SSE, where to POST to.
    pub endpoint: OnceCell<Url>,
    /// The first GET stream.
    pub listening: OnceCell<Rc<Exchange>>,
    pub open: RefCell<FxHashMap<Ticket, Rc<Exchange>>>,
    /// Tokio's mutex is fair, so requests leave in the order in which they were queued.
    turn: Mutex<()>,
    closed: Cell<bool>,
    pub sent_delete: Cell<bool>,
    pub lost_session: Cell<bool>,
    pub behind_proxy: Cell<bool>,
}

impl HttpLink {
    pub(super) async fn open(instance: Rc<Instance>, connection: Weak<Connection>) -> Self {
        instance.enrol(connection.clone());
        let link = Self(Rc::new(Client {
            instance,
            connection,
            session: RefCell::default(),
            endpoint: OnceCell::new(),
            listening: OnceCell::new(),
            open: RefCell::default(),
            turn: Mutex::new(()),
            closed: Cell::new(false),
            sent_delete: Cell::new(false),
            lost_session: Cell::new(false),
            behind_proxy: Cell::new(false),
        }));
        if link.0.is_legacy() {
            link.0.await_endpoint().await;
        }
        link
    }

    pub fn url(&self) -> &Url {
        &self.0.instance.url
    }

    /// The addresses that a server which we started listens on, as far as the system tells.
    pub fn listening_addresses(&self) -> Vec<IpAddr> {
        let is_ours = !matches!(self.0.instance.site.target.source, Source::Running);
        if is_ours { self.0.instance.client.listening_addresses() } else { Vec::new() }
    }

    pub fn load(&self) -> Load {
        self.0.instance.site.load
    }

    pub fn target(&self) -> &HttpTarget {
        &self.0.instance.site.target
    }
}

impl HttpClient for HttpLink {
    fn session_id(&self) -> Option<Bytes> {
        self.0.session.borrow().clone()
    }

    fn lost_session(&self) -> bool {
        self.0.lost_session.get()
    }

    fn listening(&self) -> Option<Rc<Exchange>> {
        self.0.listening.get().cloned()
    }

    fn withholds_endpoint(&self) -> bool {
        let is_silent = |stream: Rc<Exchange>| {
            stream.is_stream() && !stream.events().iter().any(|arrival| arrival.event.is_named("endpoint"))
        };
        self.0.is_legacy() && !self.0.behind_proxy.get() && self.listening().is_some_and(is_silent)
    }

    fn exchange(&self, ticket: Ticket) -> Option<Rc<Exchange>> {
        self.0.open.borrow().get(&ticket).cloned()
    }

    fn open_exchanges(&self) -> Vec<Rc<Exchange>> {
        self.0.open.borrow().values().cloned().collect()
    }

    fn request(&self, verb: Verb, stamp: Stamp, overrides: Overrides) -> Rc<Exchange> {
        self.0.sent_delete.update(|sent| sent || verb == Verb::DELETE);
        self.0.start(verb, stamp, Vec::new(), Vec::new(), Some(Box::new(overrides)))
    }

    fn is_full(&self) -> LocalBoxFuture<'_, bool> {
        self.0.instance.is_full().boxed_local()
    }

    fn make_room(&self) -> LocalBoxFuture<'_, bool> {
        self.0.instance.make_room().boxed_local()
    }

    fn has_sessions(&self) -> bool {
        self.0.instance.has_sessions()
    }

    fn was_kept_out(&self, exchange: &Exchange) -> bool {
        self.0.opens_a_session(exchange) && exchange.end() == Some(&End::RateLimited)
    }

    fn buffering_hint(&self) -> Option<String> {
        self.0
            .behind_proxy
            .get()
            .then(|| format!("a proxy is in the way, and may be buffering: {BUFFERING_REMEDY}"))
    }

    fn has_credentials(&self) -> bool {
        let mut sent = Headers::default();
        self.target().credentials.iter().for_each(|each| each.attach(&mut sent));
        sent.iter().next().is_some() || self.target().access.token().is_some()
    }

    fn max_message_bytes(&self) -> usize {
        self.load().message_bytes
    }
}

impl Link for HttpLink {
    fn http(&self) -> Option<&dyn HttpClient> {
        Some(self)
    }

    fn send(&self, outgoing: Outgoing, stamp: Stamp, messages: &[Rc<Message>]) {
        let mut overrides = outgoing.http;
        if !outgoing.cuts.is_empty() {
            overrides.get_or_insert_default().delivery.get_or_insert(Delivery::Pieces(outgoing.cuts));
        }
        self.0.start(Verb::POST, stamp, outgoing.bytes, messages.into(), overrides);
    }

    fn abandon(&self, ticket: Ticket) -> bool {
        let cancels = !self.0.is_legacy() && self.0.revision().is_some_and(Revision::is_stateless);
        if let Some(exchange) = self.exchange(ticket).filter(|_| cancels) {
            exchange.abandon();
        }
        cancels
    }

    fn serving_process(&self) -> Option<&Process> {
        self.0.instance.process.as_ref()
    }

    fn throttled_until(&self) -> Option<Instant> {
        self.0.instance.client.throttled_until()
    }

    fn close(&self) -> LocalBoxFuture<'_, ()> {
        async {
            self.0.hang_up();
            if let Some(session) = self.0.session.take() {
                self.0.instance.retire_session(&session, self.0.negotiated()).await;
            }
        }
        .boxed_local()
    }
}

impl Drop for HttpLink {
    fn drop(&mut self) {
        self.0.hang_up();
    }
}

impl Client {
    pub fn is_legacy(&self) -> bool {
        self.instance.site.transport() == Transport::Sse
    }

    pub fn opens_a_session(&self, exchange: &Exchange) -> bool {
        match self.is_legacy() {
            true => exchange.is(Verb::GET),
            false => exchange.messages.iter().any(|message| message.is(Method::Initialize)),
        }
    }

    /// The connection, unless it is over.
    pub fn live(&self) -> Option<Rc<Connection>> {
        self.connection.upgrade().filter(|connection| !self.closed.get() && connection.ending().is_none())
    }

    pub fn end(&self, ending: Ending) {
        if let Some(connection) = self.live() {
            connection.end(ending);
        }
    }

    pub fn revision(&self) -> Option<Revision> {
        self.negotiated().or_else(|| Some(self.connection.upgrade()?.setting().revision))
    }

    pub fn negotiated(&self) -> Option<Revision> {
        let connection = self.connection.upgrade()?;
        let talk = connection.talk();
        talk.revision.filter(|_| talk.negotiated)
    }

    fn hang_up(&self) {
        self.closed.set(true);
        self.open.take().values().for_each(|exchange| exchange.abandon());
    }

    fn start(
        self: &Rc<Self>,
        verb: Verb,
        stamp: Stamp,
        body: Vec<u8>,
        messages: Vec<Rc<Message>>,
        overrides: Option<Box<Overrides>>,
    ) -> Rc<Exchange> {
        let exchange =
            self.register(Exchange::new(self.instance.head(verb), stamp, messages, overrides.is_some()));
        let (client, carried) = (self.clone(), exchange.clone());
        spawn_local(async move {
            let turn = client.turn.lock().await;
            tokio::join!(
                client.hold(turn, &carried),
                client.carry(&carried, body.into(), overrides.unwrap_or_default())
            );
        });
        exchange
    }

    pub fn register(&self, exchange: Exchange) -> Rc<Exchange> {
        let exchange = Rc::new(exchange);
        self.open.borrow_mut().extend(exchange.stamp.ticket.map(|ticket| (ticket, exchange.clone())));
        exchange
    }

    /// Keeps later requests waiting for as long as they could overtake something that they depend on.
    async fn hold(self: &Rc<Self>, _turn: MutexGuard<'_, ()>, exchange: &Exchange) {
        let has = |method| exchange.messages.iter().any(|message| message.is(method));
        let responded = exchange.until(|exchange| exchange.response().is_some());
        if has(Method::Initialize) {
            let _ = timeout(self.instance.site.target.timeout, responded).await;
        } else if has(Method::Initialized) {
            let _ = timeout(self.instance.site.target.timeout, responded).await;
            if self.negotiated().is_some() && self.listening.get().is_none() {
                let Some(stream) = self.listen() else { return };
                let _ = timeout(Timing::GET_STREAM, stream.until(|stream| stream.response().is_some())).await;
            }
        } else if exchange.is(Verb::POST)
            && !exchange.messages.iter().any(|m| m.is_request() || m.is_response())
        {
            let _ = timeout(Timing::ACKNOWLEDGEMENT, responded).await;
        }
    }

    /// Opens the GET stream, and on Streamable HTTP opens it again whenever the server closes it.
    fn listen(self: &Rc<Self>) -> Option<Rc<Exchange>> {
        let get = |client: &Self, is_probe| {
            let stamp = client.live()?.departure(true, None);
            Some(client.register(Exchange::new(client.instance.head(Verb::GET), stamp, Vec::new(), is_probe)))
        };
        let (client, first) = (self.clone(), get(self, false)?);
        let mut stream = self.listening.get_or_init(|| first.clone()).clone();
        spawn_local(async move {
            loop {
                client.carry(&stream, Bytes::new(), Box::default()).await;
                if client.is_legacy() || !stream.is_stream() || stream.was_abandoned() {
                    return client.lose_stream(&stream).await;
                }
                sleep(Timing::REOPEN_DELAY).await;
                let Some(next) = get(&client, true) else { return };
                stream = next;
            }
        });
        Some(first)
    }

    /// On HTTP+SSE, the end of the stream is the end of the connection.
    async fn lose_stream(&self, stream: &Exchange) {
        if self.is_legacy() && self.live().is_some() && self.instance.serves().await {
            self.end(Ending::Broke(match stream.response() {
                Some(head) if !head.is_stream() => {
                    format!("answered the GET for its event stream with {}", head.summary())
                }
                _ => "closed its event stream".into(),
            }));
        }
    }

    async fn await_endpoint(self: &Rc<Self>) {
        let Some(stream) = self.listen() else { return };
        let Some(connection) = self.live() else { return };
        let announced = stream.until(|_| self.endpoint.get().is_some() || self.live().is_none());
        self.instance.patiently(announced).await;
        if self.endpoint.get().is_none()
            && stream.is_stream()
            && self.live().is_some()
            && self.instance.serves().await
        {
            connection.receive_http(&stream, Step::Unanswered);
            self.end(Ending::Broke("sent no usable endpoint event".into()));
        } else if self.endpoint.get().is_none() && stream.end().is_none() {
            self.end(Ending::Broke("did not answer the GET for its event stream".into()));
        } else if self.endpoint.get().is_none() {
            // Or the first request would go out with nowhere to go.
            self.lose_stream(&stream).await;
        }
    }

    /// Takes the data of an `endpoint` event. Credentials must not follow it to another origin.
    pub fn take_endpoint(&self, data: &[u8]) {
        let base = &self.instance.url;
        let Ok(url) = base.join(&String::from_utf8_lossy(data)) else { return };
        let is_alias =
            crate::http::is_loopback(&url) && crate::http::is_loopback(base) && url.port() == base.port();
        if url.origin() == base.origin() || is_alias {
            let mut endpoint = base.clone();
            endpoint.set_path(url.path());
            endpoint.set_query(url.query());
            self.endpoint.get_or_init(|| endpoint);
        } else {
            let origin = url.origin().ascii_serialization();
            self.end(Ending::Limit(format!(
                "names an endpoint on another origin, {origin}, where we send nothing"
            )));
        }
    }

    /// The path and query of the endpoint.
    pub fn post_target(&self) -> Option<String> {
        let named = self.endpoint.get()?;
        let url = if self.instance.site.endpoints_need_slash.get() { &with_slash(named) } else { named };
        Some(url[Position::BeforePath..Position::AfterQuery].into())
    }

    pub fn compose(&self, exchange: &Exchange, body: Bytes, overrides: &Overrides) -> Request {
        let mut head = exchange.request().clone();
        head.headers.fill_from(&match head.method {
            Verb::POST => post_headers(),
            Verb::GET => get_headers(),
            _ => Headers::default(),
        });
        let message = exchange.messages.first();
        let names_version = |message: &Rc<Message>| message.meta().get(meta_key::PROTOCOL_VERSION).exists();
        match self.revision() {
            _ if self.is_legacy() => {
                if let Some(target) = self.post_target().filter(|_| head.method == Verb::POST) {
                    head.target = target;
                }
            }
            _ if message.is_some_and(|message| message.is(Method::Initialize) && !names_version(message)) => {
            }
            Some(revision) if revision.is_stateless() => {
                self.instance.site.add_stateless_headers(&mut head.headers, revision, message);
            }
            // Until the handshake is answered, a request that was sent behind it assumes what it offered.
            revision => add_version(
                &mut head.headers,
                revision.filter(|_| self.negotiated().is_some() || self.session.borrow().is_some()),
            ),
        }
        if let Some(session) = self.session.borrow().clone() {
            head.headers.set(header::SESSION_ID, session);
        }
        let mut request = Request::new(head, body);
        overrides.apply(&mut request);
        request
    }
}

impl Peer {
    /// For what needs the server's address or our credentials. [`Peer::http`] has the rest.
    pub fn http_link(&self) -> Verdict<&HttpLink> {
        let link = self.connection.link().and_then(|link| (link as &dyn Any).downcast_ref());
        link.map_or_else(|| skip("it needs an HTTP transport"), Ok)
    }
}
