//! A server behind a URL: Streamable HTTP or HTTP+SSE. Unlike a stdio server, all connections share it.

mod compose;
mod detect;
mod instance;
mod link;
mod receive;
mod sessions;
mod site;
mod target;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use protocol::Transport;
use tokio::sync::{Mutex, Semaphore};
use url::Url;

pub use compose::BUFFERING_REMEDY;
pub use link::HttpLink;
pub use target::{HttpTarget, Load, Source, url_with_port};

use super::{Outage, ServerSubject};
use crate::Unreachable;
use crate::connection::{Connection, Link};
use crate::oauth::Agent;
use crate::process::Process;
use crate::transport::Admission;
use instance::Instance;
use site::Site;

pub struct HttpSubject {
    site: Rc<Site>,
    current: RefCell<Option<Rc<Instance>>>,
    starting: Mutex<()>,
    /// Is shown each new connection.
    pub on_connect: Box<dyn Fn(Weak<Connection>)>,
}

impl HttpSubject {
    pub fn new(target: HttpTarget) -> Self {
        let load = target.load();
        let site = Site {
            target,
            load,
            found: OnceCell::new(),
            has_answered: Cell::new(false),
            needs_slash: Cell::new(false),
            endpoints_need_slash: Cell::new(false),
            responds_in_posts: OnceCell::new(),
            in_flight: Semaphore::new(load.in_flight),
            mirrored: RefCell::default(),
            outage: RefCell::default(),
        };
        Self {
            site: Rc::new(site),
            current: RefCell::default(),
            starting: Mutex::new(()),
            on_connect: Box::new(drop),
        }
    }

    pub fn target(&self) -> &HttpTarget {
        &self.site.target
    }

    /// The URL with its port filled in, once the server has been started.
    pub fn url(&self) -> Option<Url> {
        self.current().map(|instance| instance.url.clone())
    }

    /// The server's process, if we started it.
    pub fn process(&self) -> Option<Process> {
        self.current()?.process.clone()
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
        let instance = start(&self.site).await?;
        match before.filter(|_| !self.can_restart()) {
            Some(before) => before.hand_over(&instance).await?,
            None if self.site.found.get().is_none() => {
                let found = match detect::transport(&instance).await {
                    Ok(found) => found,
                    Err(failure) => return Err(instance.account_for(failure).await),
                };
                self.site.found.get_or_init(|| found);
            }
            None => {}
        }
        self.current.replace(Some(instance.clone()));
        Ok(instance)
    }
}

impl ServerSubject for HttpSubject {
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
        (self.on_connect)(connection.clone());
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

    fn can_restart(&self) -> bool {
        !matches!(self.site.target.source, Source::Running)
    }

    fn take_outage(&self) -> LocalBoxFuture<'_, Option<Outage>> {
        Box::pin(async {
            if let Some(instance) = self.current() {
                instance.serves().await;
            }
            self.site.outage.take()
        })
    }

    fn forget_outage(&self) {
        self.site.outage.take();
    }

    fn admission(&self) -> Option<Rc<dyn Admission>> {
        Some(self.site.target.access.clone())
    }

    fn note(&self) -> Option<String> {
        let note = "the URL redirects to itself with a slash at the end, so that was checked; not every client follows";
        (self.site.needs_slash.get() || self.site.endpoints_need_slash.get()).then(|| note.into())
    }
}

pub async fn start(site: &Rc<Site>) -> Result<Rc<Instance>, Unreachable> {
    let target = &site.target;
    let (url, web, process) = target.start().await?;
    let client = target.client(&url, &web)?;
    let mut agent = Agent::new(url.clone(), web, target.timeout, target.access.secrets.clone());
    agent.credentials.clone_from(&target.credentials);
    let instance = Instance::new(site.clone(), url, client, process);
    if target.access.aim(agent) {
        target.access.log_in(&detect::challenge(&instance).await?, true).await;
    }
    Ok(instance)
}
