//! Starting the client under test.

use futures_util::future::LocalBoxFuture;
use tokio::task::{JoinHandle, spawn_local};

use super::{Net, Spawner, Variables};
use crate::Unreachable;
use crate::process::Exit;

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
