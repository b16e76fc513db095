//! Where a client under test meets the server that we play.
//!
//! ```text
//! driver → client → relay or socket → tap → host
//!                                      └→ visit
//! ```
//!
//! A [`Driver`] starts the client, a [`Host`] serves it, and a [`Visit`] is the record of what happened.

mod child;
mod driver;
mod launch;
mod net;
mod relay;
mod tap;
mod visit;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use protocol::{Setting, Transport};
use tokio::io::{AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::{Mutex, Notify};

pub use child::{Child, Signal, Spawner};
pub use driver::{Driver, InProcess, Running, Target, Variables};
pub use launch::Launch;
pub use net::Net;
pub use tap::Tap;
pub use visit::{End, Exchange, Life, Said, Visit};

use crate::http::Socket;
use crate::peer::Patience;

/// The server that we play in one launch of a client.
pub trait Host: Any {
    fn conduct(&self) -> Conduct;

    /// Takes on the part of another host of its own type, so that both share one launch.
    fn join(&mut self, other: Box<dyn Host>);

    fn open(self: Box<Self>, venue: &Rc<Venue>) -> Rc<dyn Service>;
}

/// A host at work.
pub trait Service {
    /// Plays one server process, and resolves to its exit status.
    fn serve_stdio(&self, stream: DuplexStream) -> LocalBoxFuture<'static, i32>;

    /// Serves one socket, and reports each exchange to [`Venue::tap`].
    fn serve_http(&self, socket: Box<dyn Socket>) -> LocalBoxFuture<'static, ()>;
}

/// What a launch has to know of its host.
#[derive(Clone, Debug, Default)]
pub struct Conduct {
    /// The path and query of the URL that the client is given, where that is not the usual one.
    pub path: Option<String>,
    /// Whether the host breaks or strains the protocol on purpose.
    pub unlawful: bool,
    /// Whether its process outlives the end of input and every signal but KILL.
    pub lingers: bool,
    /// Splits what is written to stdout into writes of this many bytes.
    pub write_size: Option<usize>,
    /// How long the client may do nothing before it is stopped, where that is not the time-out.
    pub quiet: Option<Duration>,
}

impl Conduct {
    fn path_on(&self, transport: Transport) -> &str {
        self.path.as_deref().unwrap_or(if transport == Transport::Sse { "/sse" } else { "/mcp" })
    }
}

/// One launch, as its host sees it.
pub struct Venue {
    pub setting: Setting,
    pub patience: Patience,
    /// Where the server listens, such as `http://127.0.0.1:4000`. It does so on stdio too.
    pub origin: String,
    /// A second origin, which the same host serves.
    pub elsewhere: String,
    tap: RefCell<Tap>,
    /// That of the latest server process.
    stderr: Mutex<Option<Box<dyn AsyncWrite + Unpin>>>,
    variables: RefCell<Variables>,
    dismissed: Cell<bool>,
    /// Woken whenever anything is recorded.
    changed: Notify,
}

impl Venue {
    pub fn tap<T>(&self, record: impl FnOnce(&mut Tap) -> T) -> T {
        self.changed.notify_waiters();
        record(&mut self.tap.borrow_mut())
    }

    /// Reads what has happened so far.
    pub fn so_far<T>(&self, read: impl FnOnce(&Visit) -> T) -> T {
        read(&self.tap.borrow().visit)
    }

    /// Waits up to `limit` for something to have happened.
    pub async fn until(&self, limit: Duration, happened: impl Fn(&Visit) -> bool) -> bool {
        let wait = async {
            while !self.so_far(&happened) {
                self.changed.notified().await;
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
        self.changed.notify_waiters();
    }
}
