//! Subjects that run in this process, on runtimes of their own.

mod client;
mod panics;
mod runtime;
#[cfg(feature = "http")]
mod service;

use std::rc::{Rc, Weak};
use std::sync::Arc;

use engine::Unreachable;
use engine::connection::{Connection, Link};
use engine::transport::{InMemory, ServerSubject};
use futures_util::future::{BoxFuture, LocalBoxFuture};
use protocol::Transport;
use tokio::io::DuplexStream;
use tokio::task::spawn_local;

pub use client::{ClientSource, drive_with};
pub use panics::{NO_PANIC, Panics, message as panic_message};
#[cfg(feature = "http")]
pub use service::{MakeService, http, serve_http};

use runtime::SubjectRuntime;

/// Serves one stream. The user's code runs only once the future is polled.
pub type Serve = Arc<dyn Fn(DuplexStream) -> BoxFuture<'static, ()> + Send + Sync>;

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

/// Each connection has a runtime to itself, as it would have a process, unless it shares ours.
pub struct Stdio {
    pub serve: Serve,
    pub panics: Panics,
    pub shares_our_runtime: bool,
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
            let runtime = Rc::new(match self.shares_our_runtime {
                true => SubjectRuntime::ours(&self.panics),
                false => SubjectRuntime::start(&self.panics)?,
            });
            spawn_local(runtime.clone().attend(connection.clone()));
            InMemory(|stream| runtime.spawn_for_life((self.serve)(stream))).connect(connection).await
        })
    }
}
