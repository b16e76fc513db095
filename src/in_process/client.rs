//! A client that runs in this process.

use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use checks::{robustness, stdio, subscribe};
use engine::launch::{Child, Driver, InProcess, Net, Target};
use engine::runner::Suite;
use futures_util::future::BoxFuture;
use tokio::io::DuplexStream;

use super::{Panics, SubjectRuntime};

/// One launch of a client, which is given a `T` to connect to.
pub type Drive<T> = Arc<dyn Fn(T) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// How a client is launched.
#[derive(Clone)]
pub enum ClientSource {
    /// By the plan's command.
    #[cfg(feature = "http")]
    Command,
    /// By a function that is given a stream.
    Stdio(Drive<DuplexStream>),
    /// By a function that is given a URL.
    Http(Drive<String>),
}

/// The user's code runs only once the future is polled, and so on the client's own runtime.
pub fn drive_with<T, F, E>(drive: impl Fn(T) -> F + Send + Sync + 'static) -> Drive<T>
where
    T: Send + 'static,
    F: Future<Output = Result<(), E>> + Send + 'static,
    E: Display,
{
    let drive = Arc::new(drive);
    Arc::new(move |server| {
        let drive = drive.clone();
        Box::pin(async move { drive(server).await.map_err(|error| error.to_string()) })
    })
}

impl ClientSource {
    /// A client that is handed a stream has no process to start, read or stop.
    pub fn narrow(&self, suite: &mut Suite) {
        if matches!(self, Self::Stdio(_)) {
            suite.beyond_clients.extend([
                stdio::SHUTDOWN_CLOSES_STDIN,
                stdio::SHUTDOWN_ESCALATES,
                stdio::STDERR_NOT_FAILURE,
                stdio::RESTART_AFTER_CRASH,
                robustness::DRAINS_STDERR,
                subscribe::RELISTEN_AFTER_RESTART,
            ]);
        }
    }

    pub(crate) fn in_process(&self, panics: &Panics) -> Rc<dyn Driver> {
        let (source, panics) = (self.clone(), panics.clone());
        Rc::new(InProcess {
            net: Net::Loopback,
            run: move |target, _, _| source.clone().launch(target, panics.clone()),
        })
    }

    async fn launch(self, target: Target, panics: Panics) -> Result<(), String> {
        let runtime = SubjectRuntime::start(&panics).map_err(|cause| cause.to_string())?;
        let outcome = match (self, target) {
            (Self::Stdio(drive), Target::Stdio(spawner)) => {
                let Child { stdio, mut stderr, .. } = spawner.spawn();
                runtime.spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });
                runtime.spawn(drive(stdio)).await
            }
            (Self::Http(drive), Target::Url(url)) => runtime.spawn(drive(url)).await,
            _ => return Err("it does not speak this transport".into()),
        };
        outcome.map_err(|panic| panic.to_string())?
    }
}
