//! A runtime for a subject, whose panics we hear of.

use std::cell::OnceCell;
use std::rc::{Rc, Weak};

use engine::Unreachable;
use engine::connection::{Connection, Ending};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinHandle};

use super::Panics;

/// More than one, so that a handler that blocks does not stall the rest, as under `#[tokio::main]`.
const WORKERS: usize = 2;

/// Dropping it ends the subject's tasks.
pub struct SubjectRuntime {
    /// `None` if it is the engine's.
    runtime: Option<Runtime>,
    serving: OnceCell<AbortHandle>,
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
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            serving: OnceCell::new(),
            latest,
        })
    }

    /// The runtime of this thread. Tasks that the subject spawns there last as long as that does.
    pub fn ours(panics: &Panics) -> Self {
        let latest = watch::Sender::default();
        panics.listen_to_this_thread(latest.clone());
        Self { handle: tokio::runtime::Handle::current(), runtime: None, serving: OnceCell::new(), latest }
    }

    /// Starts the one task that serves until this is dropped.
    pub fn spawn_for_life(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.serving.get_or_init(|| self.spawn(task).abort_handle());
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
        self.serving.get().inspect(|task| task.abort());
        // A plain drop would wait for a subject that hangs.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
