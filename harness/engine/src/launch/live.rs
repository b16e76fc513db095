//! A launch while it lasts.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use protocol::Setting;
use protocol::http::{Method as Verb, RequestHead};
use protocol::recorder::{Passage, Sessions, Traffic};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use super::LaunchRecord;
use super::log::Log;
use crate::Timing;

/// What a scenario adds to the client's environment.
pub type Variables = Vec<(&'static str, String)>;

/// One launch, as the server that we play sees it.
pub struct Launch {
    pub setting: Setting,
    pub timing: Timing,
    /// Where the server listens, such as `http://127.0.0.1:4000`. It does so on stdio too.
    pub origin: String,
    /// A second origin, which the same server serves.
    pub elsewhere: String,
    pub(super) log: Rc<Log>,
    pub(super) traffic: Rc<Traffic>,
    pub(super) sessions: Rc<Sessions>,
    /// That of the latest server process.
    pub(super) stderr: Mutex<Option<Box<dyn AsyncWrite + Unpin>>>,
    pub(super) variables: RefCell<Variables>,
    pub(super) dismissed: Cell<bool>,
}

impl Launch {
    pub fn elapsed(&self) -> Duration {
        self.traffic.now()
    }

    /// Records an HTTP request. Call [`Self::note_change`] with each later step of the exchange.
    pub fn receive(&self, head: &RequestHead, body: &Bytes) -> Passage {
        let passage = Passage::begin(&self.sessions, head, body);
        let exchange = &passage.exchange;
        self.log.record().exchanges.push(exchange.clone());
        let only_listens = exchange.is(Verb::GET) && !exchange.is_resumption();
        if !exchange.is_mcp
            || (exchange.messages.is_empty() && !only_listens)
            || self.log.stirred.get().is_none()
        {
            self.log.stir();
        }
        self.log.charge(if exchange.is_mcp { body.len() } else { 0 }, self.traffic.connections());
        passage
    }

    pub fn note_change(&self) {
        self.log.changed.notify_waiters();
    }

    /// Reads what has happened so far.
    pub fn so_far<T>(&self, read: impl FnOnce(&LaunchRecord) -> T) -> T {
        read(&self.log.record.borrow())
    }

    /// Waits up to `limit` for something to have happened.
    pub async fn until(&self, limit: Duration, happened: impl Fn(&LaunchRecord) -> bool) -> bool {
        let wait = async {
            while !self.so_far(&happened) {
                self.log.changed.notified().await;
            }
        };
        tokio::time::timeout(limit, wait).await.is_ok()
    }

    /// Blocks, as a server would, while the client leaves the pipe full.
    pub async fn write_stderr(&self, bytes: &[u8]) {
        if let Some(stderr) = self.stderr.lock().await.as_mut() {
            let _ = stderr.write_all(bytes).await;
        }
    }

    /// Has an effect only before the client starts.
    pub fn set_variable(&self, name: &'static str, value: String) {
        self.variables.borrow_mut().push((name, value));
    }

    /// Stops the client, since all that matters has been seen.
    pub fn dismiss(&self) {
        self.dismissed.set(true);
        self.note_change();
    }
}
