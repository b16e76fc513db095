//! Subjects that run in this process, on runtimes of their own.

mod guest;
mod panics;
mod tour;

use std::error::Error;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use engine::connection::Connection;
use engine::http;
use engine::subject::http::{HttpSubject, Source};
use engine::subject::{InMemory, Link, Subject, Unreachable};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use protocol::Transport;
use tokio::io::DuplexStream;
use tokio::task::spawn_local;

pub use panics::{NO_PANIC, Panics, judge, message as panic_message};
pub use tour::{Tour, tour};

use guest::Guest;

/// Serves one stream. The user's code runs only once the future is polled.
pub type Serve = Arc<dyn Fn(DuplexStream) -> BoxFuture<'static, ()> + Send + Sync>;
/// Makes the user's service, and gives what serves HTTP with it.
pub type MakeService = Arc<dyn Fn() -> Serve + Send + Sync>;

pub fn serve_stream<F>(serve: impl Fn(DuplexStream) -> F + Send + Sync + 'static) -> Serve
where
    F: Future<Output: Send> + Send + 'static,
{
    let serve = Arc::new(serve);
    Arc::new(move |stream| {
        let serve = serve.clone();
        Box::pin(async move {
            // It may be a handle whose drop would stop the server.
            let _kept = serve(stream).await;
            std::future::pending().await
        })
    })
}

pub fn serve_http<S, B>(make: impl Fn() -> S + Send + Sync + 'static) -> MakeService
where
    S: tower_service::Service<hyper::Request<Incoming>, Response = hyper::Response<B>>,
    S: Clone + Send + Sync + 'static,
    S::Future: Send,
    S::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
    B: Body<Data: Send> + Send + 'static,
    B::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    Arc::new(move || {
        let service = TowerToHyperService::new(make());
        Arc::new(move |socket| {
            http1::Builder::new().serve_connection(TokioIo::new(socket), service.clone()).map(drop).boxed()
        })
    })
}

/// Each connection has a runtime to itself, as it would have a process.
pub struct Stdio {
    pub serve: Serve,
    pub panics: Panics,
}

impl Subject for Stdio {
    fn transport(&self) -> Transport {
        Transport::Stdio
    }

    fn connect(
        &self,
        connection: Weak<Connection>,
    ) -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>> {
        Box::pin(async move {
            let guest = Rc::new(Guest::start(&self.panics)?);
            spawn_local(guest.clone().attend(connection.clone()));
            InMemory(|stream| drop(guest.spawn((self.serve)(stream)))).connect(connection).await
        })
    }
}

/// One runtime serves every connection, as one process would.
pub struct Http {
    guest: Rc<Guest>,
    subject: HttpSubject,
}

impl Http {
    /// `reach` makes the subject for a server that comes from the given source.
    pub async fn start(
        make: &MakeService,
        panics: &Panics,
        reach: impl FnOnce(Source) -> Result<HttpSubject, Box<dyn Error>>,
    ) -> Result<Self, Box<dyn Error>> {
        let (guest, make) = (Rc::new(Guest::start(panics)?), make.clone());
        let serve = guest.spawn(async move { make() }).await;
        let serve = serve.map_err(|cause| format!("the service could not be made: {cause}"))?;
        let host = guest.clone();
        let connector = Rc::new(http::InMemory(move |socket| drop(host.spawn(serve(socket)))));
        Ok(Self { guest, subject: reach(Source::InProcess(Rc::new(move || connector.clone())))? })
    }
}

impl Subject for Http {
    fn transport(&self) -> Transport {
        self.subject.transport()
    }

    fn prepare(&self) -> LocalBoxFuture<'_, Result<(), Unreachable>> {
        self.subject.prepare()
    }

    fn connect(
        &self,
        connection: Weak<Connection>,
    ) -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>> {
        spawn_local(self.guest.clone().attend(connection.clone()));
        self.subject.connect(connection)
    }

    fn release(&self, patience: Duration) -> LocalBoxFuture<'_, ()> {
        self.subject.release(patience)
    }

    fn http(&self) -> Option<&HttpSubject> {
        Some(&self.subject)
    }
}
