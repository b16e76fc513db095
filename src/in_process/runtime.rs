//! A runtime for a subject, whose panics we hear of.

use std::rc::{Rc, Weak};

use engine::Unreachable;
use engine::connection::{Connection, Ending};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Panics;

/// More than one, so that a handler that blocks does not stall the rest, as under `#[tokio::main]`.
const WORKERS: usize = 2;

/// Dropping it ends the subject's tasks.
pub struct SubjectRuntime {
    runtime: Option<Runtime>,
    handle: tokio::runtime::Handle,
    /// What the latest panic said.
    latest: watch::Sender<String>,
}

impl SubjectRuntime {
    pub fn start(panics: &Panics) -> Result<Self, Unreachable> {
        let latest = watch::Sender::default();
        let (panics, announce) = (panics.clone(), latest.clone());
        let runtime = Builder::new_multi_thread()
            .worker_threads(WORKERS)
            .thread_name("mcp-subject")
            .on_thread_start(move || panics.listen_to_this_thread(announce.clone()))
            .enable_all()
            .build()
            .map_err(|cause| {
                Unreachable::Because(format!("cannot start a runtime for the subject: {cause}"))
            })?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime), latest })
    }

    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.handle.spawn(task)
    }

    /// Stays up for as long as `connection` lasts. A panic ends the connection at once, since the answer that
    /// it was to give would otherwise be awaited until the time-out.
    pub fn attend(self: Rc<Self>, connection: Weak<Connection>) -> impl Future<Output = ()> {
        let mut panicked = self.latest.subscribe();
        async move {
            let Some(connection) = connection.upgrade() else { return };
            tokio::select! {
                _ = panicked.changed() => {
                    let panic = self.latest.borrow().clone();
                    connection.end(Ending::Broke(panic));
                }
                _ = connection.ended() => {}
            }
        }
    }
}

impl Drop for SubjectRuntime {
    fn drop(&mut self) {
        // A plain drop would wait for a subject that hangs.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
