//! A server behind a URL: Streamable HTTP or HTTP+SSE. Unlike a stdio server, all connections share it.

mod compose;
mod detect;
mod instance;
mod launch;
mod link;
mod receive;
mod sessions;

use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use percent_encoding::percent_decode_str;
use protocol::Transport;
use protocol::http::mirror::Param;
use protocol::http::{Headers, is_loopback};
use rustc_hash::FxHashMap;
use tokio::sync::{Mutex, Semaphore};
use url::Url;

pub use compose::{BUFFERING_REMEDY, Cut, Overrides};
pub use instance::Outage;
pub use link::HttpLink;

use super::{Command, Link, Process, Subject, Unreachable};
use crate::connection::Connection;
use crate::http::{Connector, Credentials};
use crate::oauth::{Access, Login, bearer_token};
use crate::runner::Options;
use instance::Instance;

/// Where the server comes from.
#[derive(Clone)]
pub enum Source {
    /// Someone else runs it.
    Running,
    /// We start it with `PORT` set, and again whenever it stops serving.
    Command(Command),
    /// Each call starts one in this process.
    InProcess(Rc<dyn Fn() -> Rc<dyn Connector>>),
}

#[derive(Clone)]
pub struct HttpTarget {
    /// With [`Source::Command`], `{port}` stands for a free port.
    pub url: String,
    pub source: Source,
    /// Attached to each request, in this order.
    pub credentials: Vec<Rc<dyn Credentials>>,
    /// Attached before them.
    pub access: Rc<Access>,
    pub ca_file: Option<PathBuf>,
    /// Bounds start-up, and the wait for a sign of life.
    pub timeout: Duration,
    /// Whether a server that is not on loopback is treated like one that is.
    pub full_load: bool,
    started: RefCell<Option<Process>>,
}

impl HttpTarget {
    pub fn new(url: impl Into<String>, source: Source, timeout: Duration) -> Self {
        Self {
            url: url.into(),
            source,
            credentials: Vec::new(),
            access: Rc::default(),
            ca_file: None,
            timeout,
            full_load: false,
            started: RefCell::default(),
        }
    }

    /// A target with a user's `headers`. Tells `options` what to call it and what to redact.
    pub fn for_run(
        url: &str,
        source: Source,
        mut headers: Headers,
        options: &mut Options,
    ) -> Result<Self, Unreachable> {
        let parsed = launch::url_with_port(url, 1)?;
        if !matches!(source, Source::Command(_)) {
            options.label = parsed.host_str().unwrap_or_default().into();
        }
        if let Some(password) = parsed.password() {
            let credentials: Vec<u8> =
                percent_decode_str(&format!("{}:{password}", parsed.username())).collect();
            options.secrets.add(password);
            headers.fill_from(
                &Headers::default()
                    .with("Authorization", format!("Basic {}", BASE64_STANDARD.encode(credentials))),
            );
        }
        options.secrets.add_within(url);
        headers.iter().for_each(|(_, value)| options.secrets.add(&String::from_utf8_lossy(value)));
        let login = bearer_token(&headers).map_or(Login::None, |token| Login::Token(token.into()));
        let access = Rc::new(Access::new(login, options.secrets.clone()));
        Ok(Self { credentials: vec![Rc::new(headers)], access, ..Self::new(url, source, options.timeout) })
    }

    pub fn load(&self) -> Load {
        let is_local = launch::url_with_port(&self.url, 1).is_ok_and(|url| is_loopback(&url));
        if is_local || self.full_load { Load::FULL } else { Load::GENTLE }
    }
}

/// How hard we press a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// Requests that wait for the head of their response.
    pub in_flight: usize,
    pub message_bytes: usize,
    /// What `--jobs` defaults to, if not to the usual.
    pub jobs: Option<usize>,
}

impl Load {
    pub const FULL: Self = Self { in_flight: 64, message_bytes: usize::MAX, jobs: None };
    pub const GENTLE: Self = Self { in_flight: 4, message_bytes: 64 << 10, jobs: Some(2) };
}

pub struct HttpSubject {
    site: Rc<Site>,
    current: RefCell<Option<Rc<Instance>>>,
    starting: Mutex<()>,
}

/// What outlives a restart.
struct Site {
    target: HttpTarget,
    load: Load,
    found: OnceCell<detect::Found>,
    /// Whether the endpoint is the URL with a slash after its path.
    needs_slash: Cell<bool>,
    /// The same for the endpoints that an HTTP+SSE server names.
    endpoints_need_slash: Cell<bool>,
    /// Whether an HTTP+SSE server has its responses only in the answers to POSTs, once one has shown it.
    responds_in_posts: OnceCell<bool>,
    in_flight: Semaphore,
    /// The parameters that each listed tool wants mirrored in headers.
    mirrored: RefCell<FxHashMap<String, Vec<Param>>>,
    outage: RefCell<Option<Outage>>,
}

impl Site {
    fn transport(&self) -> Transport {
        self.found.get().map_or(Transport::Http, |found| found.transport)
    }
}

impl HttpSubject {
    pub fn new(target: HttpTarget) -> Self {
        let load = target.load();
        let site = Site {
            target,
            load,
            found: OnceCell::new(),
            needs_slash: Cell::new(false),
            endpoints_need_slash: Cell::new(false),
            responds_in_posts: OnceCell::new(),
            in_flight: Semaphore::new(load.in_flight),
            mirrored: RefCell::default(),
            outage: RefCell::default(),
        };
        Self { site: Rc::new(site), current: RefCell::default(), starting: Mutex::new(()) }
    }

    pub fn target(&self) -> &HttpTarget {
        &self.site.target
    }

    /// What the summary should say about how the server was reached.
    pub fn note(&self) -> Option<String> {
        let note = "the URL redirects to itself with a slash at the end, so that was checked; not every client follows";
        (self.site.needs_slash.get() || self.site.endpoints_need_slash.get()).then(|| note.into())
    }

    pub fn can_restart(&self) -> bool {
        !matches!(self.site.target.source, Source::Running)
    }

    /// The URL with its port filled in, once the server has been started.
    pub fn url(&self) -> Option<Url> {
        self.current().map(|instance| instance.url.clone())
    }

    /// The server's process, if we started it.
    pub fn process(&self) -> Option<Process> {
        self.current()?.process.clone()
    }

    /// Asks the server for a sign of life. Returns the first time since the last call that it stopped serving.
    pub async fn take_outage(&self) -> Option<Outage> {
        if let Some(instance) = self.current() {
            instance.serves().await;
        }
        self.site.outage.take()
    }

    pub fn forget_outage(&self) {
        self.site.outage.take();
    }

    fn current(&self) -> Option<Rc<Instance>> {
        self.current.borrow().clone()
    }

    /// The server, started or started again if need be.
    async fn serving(&self) -> Result<Rc<Instance>, Unreachable> {
        let _only_one = self.starting.lock().await;
        let before = self.current();
        match &before {
            Some(instance) if instance.is_up() => return Ok(instance.clone()),
            _ => {}
        }
        let instance = launch::start(&self.site).await?;
        match before.filter(|_| !self.can_restart()) {
            Some(before) => before.hand_over(&instance).await?,
            None if self.site.found.get().is_none() => {
                let found = detect::transport(&instance).await?;
                self.site.found.get_or_init(|| found);
            }
            None => {}
        }
        self.current.replace(Some(instance.clone()));
        Ok(instance)
    }
}

impl Subject for HttpSubject {
    fn transport(&self) -> Transport {
        self.site.transport()
    }

    fn prepare(&self) -> LocalBoxFuture<'_, Result<(), Unreachable>> {
        async { self.serving().await.map(drop) }.boxed_local()
    }

    fn connect(
        &self,
        connection: Weak<Connection>,
    ) -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>> {
        async { Ok(Box::new(HttpLink::open(self.serving().await?, connection).await) as Box<dyn Link>) }
            .boxed_local()
    }

    fn release(&self, patience: Duration) -> LocalBoxFuture<'_, ()> {
        async move {
            if let Some(instance) = self.current.take() {
                let _ = tokio::time::timeout(patience, instance.end_sessions()).await;
                instance.retire();
            }
            self.site.target.stop().await;
        }
        .boxed_local()
    }

    fn http(&self) -> Option<&Self> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_gets_the_full_load() {
        let target = |url| HttpTarget::new(url, Source::Running, Duration::ZERO);
        for url in ["http://localhost:{port}/", "http://127.0.0.2/", "https://[::1]:8/"] {
            assert_eq!(target(url).load(), Load::FULL, "{url}");
        }
        for url in ["https://mcp.invalid/", "http://localhost.invalid/", "http://localhost@mcp.invalid/"] {
            assert_eq!(target(url).load(), Load::GENTLE, "{url}");
            assert_eq!(HttpTarget { full_load: true, ..target(url) }.load(), Load::FULL);
        }
    }
}
