//! Starting the client under test.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::process::ChildStdin;
use tokio::task::{JoinHandle, JoinSet, spawn_local};

use super::relay::Relays;
use super::{Net, Spawner, Variables};
use crate::Unreachable;
use crate::process::{Command, Exit, Process};

/// The server that a client is told to use.
pub enum Target {
    Stdio(Spawner),
    Url(String),
}

/// A client that connects to the server that it is given, lists what is there, and uses it.
pub trait Driver {
    /// Where it can reach a listener.
    fn net(&self) -> Net {
        Net::Loopback
    }

    fn start(&self, target: Target, variables: Variables) -> Result<Box<dyn Running>, Unreachable>;
}

/// A client at work. Dropping it ends it.
pub trait Running {
    /// May be cancelled, but not called again once it has resolved.
    fn exit(&mut self) -> LocalBoxFuture<'_, Exit>;

    fn stderr(&self) -> Option<String>;
}

/// A command that gets one more argument: a URL, or the path of an executable.
pub struct Program {
    command: Command,
    relays: Relays,
}

impl Program {
    pub fn new(command: Command) -> Self {
        Self { command, relays: Relays::default() }
    }
}

impl Driver for Program {
    fn start(&self, target: Target, variables: Variables) -> Result<Box<dyn Running>, Unreachable> {
        let (mut command, mut helpers) = (self.command.clone(), JoinSet::new());
        command.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        match target {
            Target::Url(url) => command.args.push(url.into()),
            Target::Stdio(spawner) => {
                let unwritten = |error| format!("cannot write the server for the client to start: {error}");
                let relay = self.relays.make().map_err(|error| Unreachable::Because(unwritten(error)))?;
                command.args.push(relay.executable.clone().into());
                helpers.spawn_local(relay.admit(spawner));
            }
        }
        let (process, stdin, mut stdout) = command.spawn()?;
        helpers.spawn_local(async move { drop(tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await) });
        Ok(Box::new(Started { process, _stdin: stdin, _helpers: helpers }))
    }
}

struct Started {
    process: Process,
    /// Kept open, since some programs take its end as the order to quit.
    _stdin: ChildStdin,
    _helpers: JoinSet<()>,
}

impl Running for Started {
    fn exit(&mut self) -> LocalBoxFuture<'_, Exit> {
        Box::pin(async { self.process.exit_within(Duration::MAX).await.unwrap_or(Exit::Unknown) })
    }

    fn stderr(&self) -> Option<String> {
        self.process.stderr.tail()
    }
}

/// A client in this process. An error stands for a failing exit status, with its text on stderr.
pub struct InProcess<F> {
    pub net: Net,
    pub run: F,
}

impl<F, Work> Driver for InProcess<F>
where
    F: Fn(Target, Net, Variables) -> Work,
    Work: Future<Output = Result<(), String>> + 'static,
{
    fn net(&self) -> Net {
        self.net.clone()
    }

    fn start(&self, target: Target, variables: Variables) -> Result<Box<dyn Running>, Unreachable> {
        let task = spawn_local((self.run)(target, self.net.clone(), variables));
        Ok(Box::new(Task { task, stderr: None }))
    }
}

struct Task {
    task: JoinHandle<Result<(), String>>,
    stderr: Option<String>,
}

impl Running for Task {
    fn exit(&mut self) -> LocalBoxFuture<'_, Exit> {
        Box::pin(async {
            let (status, stderr) = match (&mut self.task).await {
                Ok(Ok(())) => (0, None),
                Ok(Err(error)) => (1, Some(error)),
                Err(panic) => (101, Some(panic.to_string())),
            };
            self.stderr = stderr;
            Exit::Status(status)
        })
    }

    fn stderr(&self) -> Option<String> {
        self.stderr.clone()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.task.abort();
    }
}
