//! Subjects that run in this process, on runtimes of their own.

mod client;
mod panics;
mod runtime;

use std::error::Error;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use engine::Unreachable;
use engine::connection::{Connection, Link};
use engine::transport::http::{HttpSubject, HttpTarget, Source};
use engine::transport::{InMemory, ServerSubject};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use protocol::Transport;
use tokio::io::DuplexStream;
use tokio::task::spawn_local;

pub use client::{ClientSource, drive_with};
pub use panics::{NO_PANIC, Panics, message as panic_message};

use runtime::SubjectRuntime;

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
    S::Error: Into<Box<dyn Error + Send + Sync>>,
    B: Body<Data: Send> + Send + 'static,
    B::Error: Into<Box<dyn Error + Send + Sync>>,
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

impl ServerSubject for Stdio {
    fn transport(&self) -> Transport {
        Transport::Stdio
    }

    fn connect(
        &self,
        connection: Weak<Connection>,
    ) -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>> {
        Box::pin(async move {
            let runtime = Rc::new(SubjectRuntime::start(&self.panics)?);
            spawn_local(runtime.clone().attend(connection.clone()));
            InMemory(|stream| drop(runtime.spawn((self.serve)(stream)))).connect(connection).await
        })
    }
}

/// One runtime serves every connection, as one process would. `aim` makes the target for a server from that source.
pub async fn http(
    make: &MakeService,
    panics: &Panics,
    aim: impl FnOnce(Source) -> Result<HttpTarget, Box<dyn Error>>,
) -> Result<HttpSubject, Box<dyn Error>> {
    let (runtime, make) = (Rc::new(SubjectRuntime::start(panics)?), make.clone());
    let serve = runtime.spawn(async move { make() }).await;
    let serve = serve.map_err(|cause| format!("the service could not be made: {cause}"))?;
    let serving = runtime.clone();
    let connector = Rc::new(engine::http::InMemory(move |socket| drop(serving.spawn(serve(socket)))));
    let mut subject = HttpSubject::new(aim(Source::InProcess(Rc::new(move || connector.clone())))?);
    subject.on_connect = Box::new(move |connection| drop(spawn_local(runtime.clone().attend(connection))));
    Ok(subject)
}
