//! Reaching a server under test, on stdio or HTTP.

#[cfg(feature = "http")]
pub mod http;
mod stdio;

use std::rc::{Rc, Weak};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use protocol::Transport;
use protocol::report::Evidence;
use serde_json::{Value, json};

pub use stdio::{InMemory, PipeLink};

use crate::Unreachable;
use crate::connection::{Connection, Ending, Link};
use crate::process::Command;

/// A server that we can open connections to.
pub trait ServerSubject {
    fn transport(&self) -> Transport;

    /// Opens a connection with nothing said on it. The link reports to `connection` all that arrives.
    fn connect(&self, connection: Weak<Connection>)
    -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>>;

    /// What starts each copy of a stdio server.
    fn command(&self) -> Option<&Command> {
        None
    }

    /// Does what has to be done before [`Self::transport`] is known, such as starting an HTTP server.
    fn prepare(&self) -> LocalBoxFuture<'_, Result<(), Unreachable>> {
        Box::pin(async { Ok(()) })
    }

    /// Call it last. It spends up to `patience` on ending our sessions, and stops a server that we started.
    fn release(&self, _patience: Duration) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// Whether one server serves all connections, rather than a copy each.
    fn is_shared(&self) -> bool {
        self.transport() != Transport::Stdio
    }

    fn can_restart(&self) -> bool {
        true
    }

    /// Asks a shared server for a sign of life. Returns the first time since the last call that it stopped serving.
    fn take_outage(&self) -> LocalBoxFuture<'_, Option<Outage>> {
        Box::pin(async { None })
    }

    fn forget_outage(&self) {}

    /// Whether it lets us in, if it can ask for credentials.
    fn admission(&self) -> Option<Rc<dyn Admission>> {
        None
    }

    /// What the summary should say about how the server was reached.
    fn note(&self) -> Option<String> {
        None
    }
}

/// Our standing with a server that may be protected.
pub trait Admission {
    /// Why the suite cannot run, or could not run in full, and what would let it.
    fn shut_out(&self) -> Option<String>;

    /// Whether an ordinary request was turned away for want of authorization.
    fn is_refused(&self) -> bool;

    fn has_credentials(&self) -> bool;

    /// Whether the server has named metadata in a refusal, or has it at a well-known URL.
    fn has_resource_metadata(&self) -> LocalBoxFuture<'_, bool>;

    /// Whether the user lets us probe the authorization server.
    fn probes_issuer(&self) -> bool;
}

/// A time that the server stopped serving everyone.
#[derive(Clone, Debug)]
pub struct Outage {
    pub ending: Ending,
    pub stderr: Option<String>,
    /// The scenarios that were at work, the latest first.
    pub suspects: Vec<Rc<str>>,
    /// The last exchanges before it.
    pub evidence: Vec<Evidence>,
}

/// How we name ourselves.
pub fn client_info() -> Value {
    json!({"name": "mcp-caliper", "version": env!("CARGO_PKG_VERSION")})
}
