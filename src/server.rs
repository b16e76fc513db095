//! The subject of a test, and the choices about how to check it.

use std::ffi::OsString;

use engine::subject::Command;
use tokio::io::DuplexStream;

use crate::options::shared_methods;
use crate::plan::{Plan, Target};
use crate::scenario::OwnScenario;
use crate::{Failure, Session, in_process};

/// An MCP server to check. Its options are those of `mcp-caliper server`.
///
/// A wrong option, such as an unknown revision, gives a [`Report`](crate::Report) with no verdict that names it.
#[derive(Clone)]
#[must_use = "nothing is checked until `assert_conforms` or `run`"]
pub struct Server {
    pub(crate) plan: Plan,
}

impl Server {
    /// A program that serves on stdio. It is started several times, and one copy runs at a time.
    pub fn command(program: impl Into<OsString>) -> Self {
        Self { plan: Plan::new(Target::Command(Command { program: program.into(), ..Command::default() })) }
    }

    /// A running HTTP server. Streamable HTTP or HTTP+SSE is detected.
    pub fn url(url: impl Into<String>) -> Self {
        Self { plan: Plan::new(Target::Url(url.into())) }
    }

    /// A stdio server in this process. `serve` is called for each connection, on a new runtime, and what its
    /// future returns is kept until the connection ends.
    pub fn stdio<F>(serve: impl Fn(DuplexStream) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Send> + Send + 'static,
    {
        Self { plan: Plan::new(Target::Stdio(in_process::serve_stream(serve))) }
    }

    /// An HTTP server in this process, such as an axum router, with its MCP endpoint at `path`. `make` is called
    /// once, on a new runtime. No port is opened.
    pub fn service<S, B>(path: &str, make: impl Fn() -> S + Send + Sync + 'static) -> Self
    where
        S: tower_service::Service<hyper::Request<hyper::body::Incoming>, Response = hyper::Response<B>>,
        S: Clone + Send + Sync + 'static,
        S::Future: Send,
        S::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
        B: hyper::body::Body<Data: Send> + Send + 'static,
        B::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let url = format!("http://localhost/{}", path.trim_start_matches('/'));
        Self { plan: Plan::new(Target::Service { url, make: in_process::serve_http(make) }) }
    }

    /// Adds a header to each HTTP request. Its value is redacted in the report.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.plan.headers.push((name.into(), value.into()));
        self
    }

    /// Allows calls to the tools whose name matches a glob, although they are not marked read-only.
    pub fn call(mut self, glob: impl Into<String>) -> Self {
        self.plan.options.calls.allow.push(glob.into());
        self
    }

    /// Says that the server's data may be lost, so that the tools of [`call`](Self::call) get any values.
    pub fn disposable(mut self) -> Self {
        self.plan.options.calls.disposable = true;
        self
    }

    /// Lets this many copies of a stdio server run at once, in place of one. On HTTP it counts sessions.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.plan.options.jobs = Some(jobs);
        self
    }

    /// Runs no tool, prompt, resource or completion.
    pub fn no_calls(mut self) -> Self {
        self.plan.options.calls.no_calls = true;
        self
    }

    /// Adds a check of your own, with an id such as `"notes.search-finds-tea"`. It runs on each revision, on a
    /// connection to itself, and fails if `script` returns a [`Failure`] or panics.
    pub fn scenario(
        mut self,
        id: &'static str,
        script: impl AsyncFn(&Session) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Self {
        self.plan.scenarios.push(OwnScenario::new(id, script));
        self
    }
}

shared_methods!(Server);
