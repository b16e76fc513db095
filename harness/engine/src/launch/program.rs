//! A client that is a program.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::process::ChildStdin;
use tokio::task::JoinSet;

use super::relay::Relays;
use super::{Driver, Running, Target, Variables};
use crate::Unreachable;
use crate::process::{Command, Exit, Process};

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
