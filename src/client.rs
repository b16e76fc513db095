//! A client as the subject of a test.

use std::ffi::OsString;
use std::fmt::Display;

use protocol::Transport;
use tokio::io::DuplexStream;

use crate::in_process::ClientSource;
use crate::plan::{Plan, Target};

/// An MCP client to check. Its options are those of `mcp-caliper client`.
///
/// It is given as a driver, which connects, lists what the server has, and uses each item once.
#[derive(Clone)]
#[must_use = "nothing is checked until `assert_conforms` or `run`"]
pub struct Client {
    pub(crate) plan: Plan,
}

impl Client {
    /// A program that connects to its last argument: a URL, or an executable to start. It is checked on stdio
    /// and Streamable HTTP, as far as it speaks them.
    #[cfg(feature = "http")]
    pub fn command(program: impl Into<OsString>) -> Self {
        Self { plan: Plan::of(Target::Client(ClientSource::Command), program.into()) }
    }

    /// A stdio client in this process. `drive` is called for each launch, on a new runtime, with the server's
    /// input and output. It should return an error if a step has failed.
    pub fn stdio<F, E>(drive: impl Fn(DuplexStream) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Display,
    {
        Self::new(ClientSource::Stdio(crate::in_process::drive_with(drive)))
    }

    /// As [`stdio`](Self::stdio), with the URL of a Streamable HTTP server on loopback.
    #[cfg(feature = "http")]
    pub fn http<F, E>(drive: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Display,
    {
        Self::new(ClientSource::Http(crate::in_process::drive_with(drive)))
    }

    fn new(source: ClientSource) -> Self {
        Self { plan: Plan::of(Target::Client(source), OsString::new()) }
    }

    setters! { plan:
        /// Checks it on this transport alone. It may be repeated.
        transport(transport: Transport) => plan.transports.push(transport);
    }
}

shared_methods!(Client);
