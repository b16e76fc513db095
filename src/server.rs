//! The subject of a test, and the choices about how to check it.

use std::ffi::OsString;

use tokio::io::DuplexStream;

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
        Self { plan: Plan::of(Target::Command, program.into()) }
    }

    /// A stdio server in this process. `serve` is called for each connection, on a new runtime, and what its
    /// future returns is kept until the connection ends.
    pub fn stdio<F>(serve: impl Fn(DuplexStream) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Send> + Send + 'static,
    {
        Self { plan: Plan::of(Target::Stdio(in_process::serve_stream(serve)), OsString::new()) }
    }

    /// The servers in a host's configuration file, an MCP bundle's manifest or a `server.json`.
    #[cfg(feature = "host-config")]
    pub fn config(path: impl Into<std::path::PathBuf>) -> Self {
        let config = crate::plan::HostConfig { path: path.into(), names: Vec::new(), inputs: Vec::new() };
        Self { plan: Plan::of(Target::Config(config), OsString::new()) }
    }

    setters! { plan:
        /// Only this server of a [`config`](Self::config), even if it is disabled. It may be repeated.
        name(name: impl Into<String>) => plan.config_for("name", |config| config.names.push(name.into()));
        /// The value of a `${input:ID}` in a [`config`](Self::config).
        input(id: impl Into<String>, value: impl Into<String>) =>
            plan.config_for("input", |config| config.inputs.push((id.into(), value.into())));
        /// Allows calls to the tools whose name matches a glob, although they are not marked read-only.
        call(glob: impl Into<String>) => plan.options.calls.allow.push(glob.into());
        /// Says that the server's data may be lost, so that the tools of [`call`](Self::call) get any values.
        disposable() => plan.options.calls.disposable = true;
        /// Starts the server as this host would, and fails if the host would lose it, a tool or a call. It takes a
        /// name such as `"vscode"`, `"all"`, or the path of a host's file, and may be repeated.
        host(name: &str) => if let Err(mistake) = plan.hosts.choose(name) { plan.mistake = Some(mistake) };
        /// Runs no tool, prompt, resource or completion.
        no_calls() => plan.options.calls.no_calls = true;
    }

    /// Adds a check of your own, with an id such as `"notes.search-finds-tea"`. It runs on each revision, on a
    /// connection to itself, and fails if `script` returns a [`Failure`] or panics. It may call any tool that it names,
    /// which permits that tool to nothing else.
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
