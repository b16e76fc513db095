//! What all connections share.

use std::cell::OnceCell;
use std::time::SystemTime;

use tokio::sync::watch;
use tokio::time::Instant;

use super::stop::Outcome;
use super::subscriptions::Subscribers;
use super::tasks;
use crate::prelude::*;
use crate::{Interceptor, ServerSession, Sink, Wire};

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub revisions: Revisions,
    pub features: Features,
    /// The most items on one page of a list.
    pub page_size: usize,
    /// Whether it has views and skills.
    pub has_extensions: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { revisions: Revisions::ALL, features: Features::ALL, page_size: 3, has_extensions: false }
    }
}

impl Config {
    pub fn speaking(revisions: Revisions) -> Self {
        Self { revisions, ..Self::default() }
    }

    pub fn with_extensions() -> Self {
        Self { has_extensions: true, ..Self::default() }
    }

    pub fn offering(features: Features) -> Self {
        Self { features, ..Self::default() }
    }

    /// The newest revision of `era` that the server speaks.
    pub fn newest(&self, era: Era) -> Option<Revision> {
        self.revisions.iter().rfind(|revision| revision.era() == era)
    }
}

/// What the server declares and serves.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub tools: bool,
    pub resources: bool,
    pub prompts: bool,
    pub completions: bool,
    pub logging: bool,
    /// In whichever design the revision has.
    pub tasks: bool,
}

impl Features {
    pub const ALL: Self = Self::all(true);
    pub const NONE: Self = Self::all(false);

    const fn all(on: bool) -> Self {
        Self { tools: on, resources: on, prompts: on, completions: on, logging: on, tasks: on }
    }
}

/// A handle on one server, which stands for one process.
#[derive(Clone)]
pub struct Server(pub(crate) Rc<Shared>);

pub(crate) struct Shared {
    pub config: Config,
    pub data: Data,
    /// What answers in place of the features, where a client is put to the test.
    pub script: OnceCell<Script>,
    pub subscribers: Subscribers,
    pub tasks: tasks::Store,
    /// Once the server has stalled, the sinks that it leaves open and silent.
    pub stalled: RefCell<Option<Vec<Sink>>>,
    pub exited: watch::Sender<bool>,
    started: (SystemTime, Instant),
    serial: Cell<u64>,
}

/// What the writing tools change.
#[derive(Default)]
pub(crate) struct Data {
    pub extra_tool: Cell<bool>,
    pub extra_resource: Cell<bool>,
    pub extra_prompt: Cell<bool>,
    pub counter: Cell<u64>,
}

impl Server {
    pub fn new(config: Config) -> Self {
        Self(Rc::new(Shared {
            config,
            data: Data::default(),
            script: OnceCell::new(),
            subscribers: Subscribers::default(),
            tasks: tasks::Store::default(),
            stalled: RefCell::default(),
            exited: watch::Sender::new(false),
            started: (SystemTime::now(), Instant::now()),
            serial: Cell::new(0),
        }))
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Opens a connection. Messages that belong to no request go to `general`.
    pub fn session(&self, interceptor: impl Interceptor, general: Sink) -> ServerSession {
        ServerSession::open(self.clone(), Box::new(interceptor), general)
    }

    /// Resolves when an interceptor makes the server exit. The transport then ends every connection.
    pub async fn exited(&self) {
        self.0.exited.subscribe().wait_for(|exited| *exited).await.ok();
    }

    pub fn has_exited(&self) -> bool {
        *self.0.exited.borrow()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.0.stalled.borrow().is_none() && !self.has_exited()
    }

    /// The time since 1970. It follows tokio's clock, so that tests can skip ahead.
    pub(crate) fn now(&self) -> Duration {
        let (wall, instant) = self.0.started;
        wall.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default() + instant.elapsed()
    }

    /// A number that this server has not given out before.
    pub(crate) fn serial(&self) -> u64 {
        self.0.serial.update(|last| last + 1);
        self.0.serial.get()
    }
}

impl Default for Server {
    fn default() -> Self {
        Self::new(Config::default())
    }
}

pub(crate) type Script = Box<dyn Fn(&Wire) -> Option<LocalBoxFuture<'static, Outcome>>>;
