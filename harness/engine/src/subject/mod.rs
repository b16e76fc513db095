//! Subjects, and the links that carry bytes to and from them.

mod family;
pub mod http;
mod pipe;
pub(crate) mod platform;
mod process;
mod shutdown;

use std::rc::{Rc, Weak};
use std::time::Duration;
use std::{fmt, io};

use futures_util::future::LocalBoxFuture;
use protocol::Transport;
use protocol::gate::Author;
use protocol::wire::{Message, Stamp, Ticket};

pub use family::Descendants;
pub use pipe::{InMemory, PipeLink};
pub use platform::append_privately;
pub use process::{Command, Exit, Process};
pub use shutdown::{ExitHistory, TIME_TO_SAVE, interruption};

use crate::connection::Connection;

/// A server that we can open connections to.
pub trait Subject {
    fn transport(&self) -> Transport;

    /// Opens a connection with nothing said on it. The link reports to `connection` all that arrives.
    fn connect(&self, connection: Weak<Connection>)
    -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>>;

    /// Does what has to be done before [`Self::transport`] is known, such as starting an HTTP server.
    fn prepare(&self) -> LocalBoxFuture<'_, Result<(), Unreachable>> {
        Box::pin(async { Ok(()) })
    }

    /// Call it last. It spends up to `patience` on ending our sessions, and stops a server that we started.
    fn release(&self, _patience: Duration) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn http(&self) -> Option<&http::HttpSubject> {
        None
    }
}

/// The transport of one connection.
pub trait Link {
    /// Queues bytes and returns at once. `messages` are those that the bytes hold or complete.
    fn send(&self, outgoing: Outgoing, stamp: Stamp, messages: &[Rc<Message>]);

    /// Cancels a request by closing its stream, where the transport and revision cancel that way.
    fn abandon(&self, _ticket: Ticket) -> bool {
        false
    }

    /// Tells the subject that nothing more will come, as closing its stdin does.
    fn close_input(&self) {}

    fn is_input_closed(&self) -> bool {
        false
    }

    /// The subject's process, if it serves this connection alone.
    fn process(&self) -> Option<&Process> {
        None
    }

    /// The end of what the subject has written to stderr.
    fn stderr(&self) -> Option<String> {
        self.process()?.stderr()
    }

    fn http(&self) -> Option<&http::HttpLink> {
        None
    }

    /// Ends the connection politely, then by force, and returns when nothing of it is left.
    fn close(&self) -> LocalBoxFuture<'_, ()>;
}

/// Bytes to send: on stdio a line, on HTTP a body.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub bytes: Vec<u8>,
    /// False for a probe that breaks or strains the protocol on purpose.
    pub lawful: bool,
    /// Whether a newline follows on stdio.
    pub terminated: bool,
    /// Ascending offsets at which the bytes are split into separate writes.
    pub cuts: Vec<usize>,
    pub http: Option<Box<http::Overrides>>,
    pub author: Author,
    /// Whether a large answer is handed over whole even past the budget, as a comparison needs.
    pub wants_whole_answer: bool,
}

impl Outgoing {
    pub fn lawful(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            lawful: true,
            terminated: true,
            cuts: Vec::new(),
            http: None,
            author: Author::Caliper,
            wants_whole_answer: false,
        }
    }

    pub fn unlawful(bytes: impl Into<Vec<u8>>) -> Self {
        Self { lawful: false, ..Self::lawful(bytes) }
    }

    pub fn unterminated(self) -> Self {
        Self { terminated: false, ..self }
    }

    pub fn cut_at(self, cuts: impl IntoIterator<Item = usize>) -> Self {
        Self { cuts: cuts.into_iter().collect(), ..self }
    }
}

/// The pause between the pieces of a split write, which lets the subject read each by itself.
pub const PAUSE_AT_CUT: Duration = Duration::from_millis(2);

/// Why a connection ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(Exit),
    /// The subject closed its end and did not exit.
    Closed,
    /// What the subject did, as in "the server …": `panicked: oops`, `reset the connection`.
    Broke(String),
    /// What the subject did that ran into one of our limits.
    Limit(String),
}

/// Completes "the server …".
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(exit) => exit.fmt(f),
            Self::Closed => f.write_str("closed its output"),
            Self::Broke(what) | Self::Limit(what) => f.write_str(what),
        }
    }
}

/// Raises our limit on open files, and refuses to go on with fewer than `least`.
pub fn allow_open_files(least: u64) -> Result<(), Unreachable> {
    match platform::allow_open_files(protocol::limits::OPEN_FILES.max(least)) {
        limit if limit < least => Err(Unreachable::Because(format!(
            "only {limit} files may be open at once, and this run needs {least}; raise the limit with `ulimit -n`"
        ))),
        _ => Ok(()),
    }
}

/// Why no connection could be opened. There is no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error("cannot start `{program}`: {}", launch_failure(.source))]
    Launch { program: String, source: io::Error },
    /// A whole sentence that names the cause.
    #[error("{0}")]
    Because(String),
}

fn launch_failure(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such program, or no such interpreter in its first line".into(),
        io::ErrorKind::PermissionDenied => "it is not executable".into(),
        _ => error.to_string(),
    }
}
