//! A subject's process: started in a group of its own, which never outlives us.

mod exit;
mod family;
pub(crate) mod platform;
pub(crate) mod shutdown;
mod stderr;

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use protocol::limits;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

pub use exit::Exit;
pub use family::{Descendants, Usage};
pub use platform::append_privately;
pub use shutdown::{ExitHistory, interruption};
pub use stderr::Stderr;

use crate::{Timing, Unreachable};
use family::Ancestor;
use shutdown::in_time;

/// The variables that hold our own credentials. No subject inherits them.
pub const OWN_CREDENTIALS: [&str; 5] = [
    "MCP_CALIPER_TOKEN",
    "MCP_CALIPER_CLIENT_SECRET",
    "MCP_CALIPER_EXPIRED_TOKEN",
    "MCP_CALIPER_FOREIGN_TOKEN",
    "MCP_CALIPER_HEADERS",
];

/// A program to start. As a [`ServerSubject`], it is a stdio server with one process per connection.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub program: OsString,
    pub args: Vec<OsString>,
    /// Added to our own environment.
    pub env: Vec<(OsString, OsString)>,
    /// Those of our own variables that it does not inherit.
    pub withheld: Vec<OsString>,
    pub cwd: Option<PathBuf>,
}

impl Command {
    /// The program and its arguments, as text.
    pub fn words(&self) -> Vec<String> {
        [&self.program].into_iter().chain(&self.args).map(|word| word.to_string_lossy().into()).collect()
    }

    /// Starts a program that is expected to leave at the end of its input.
    pub fn spawn(&self) -> Result<(Process, ChildStdin, ChildStdout), Unreachable> {
        self.spawn_watched(Timing::TIME_TO_SAVE)
    }

    /// If we are killed, the program is sent TERM after `before_term`.
    pub(crate) fn spawn_watched(
        &self,
        before_term: Duration,
    ) -> Result<(Process, ChildStdin, ChildStdout), Unreachable> {
        let failed = |source| Unreachable::Launch { program: self.program.to_string_lossy().into(), source };
        let program = platform::locate(&self.program, &self.env, self.cwd.as_deref());
        let mut command = CommandWrap::with_new(program, |command| {
            for name in OWN_CREDENTIALS {
                command.env_remove(name);
            }
            for name in &self.withheld {
                command.env_remove(name);
            }
            command.args(&self.args).envs(self.env.iter().cloned());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            if let Some(cwd) = &self.cwd {
                command.current_dir(cwd);
            }
        });
        platform::isolate(&mut command);
        // macOS cannot make a pipe that is private at once, so another thread's child could inherit ours and keep it open.
        static STARTING: Mutex<()> = Mutex::new(());
        let (_alone, born) = (STARTING.lock().unwrap_or_else(PoisonError::into_inner), Ancestor::now());
        let leader = command.spawn().map_err(failed)?;
        let _watchdog = leader.id().and_then(|id| platform::watchdog(id, before_term, Timing::TIME_TO_SAVE));
        let mut group = Group {
            ancestor: leader.id().map(|id| Ancestor { id, born }),
            leader,
            descendants: Rc::default(),
            _watchdog,
        };
        match (group.leader.stdin().take(), group.leader.stdout().take(), group.leader.stderr().take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => {
                Ok((Process::supervise(group, stderr), stdin, stdout))
            }
            _ => Err(failed(std::io::ErrorKind::BrokenPipe.into())),
        }
    }
}

/// Kills on drop, as the last resort after a panic.
pub struct Group {
    leader: Box<dyn ChildWrapper>,
    ancestor: Option<Ancestor>,
    descendants: Rc<RefCell<Descendants>>,
    _watchdog: Option<tokio::process::Child>,
}

impl Group {
    /// The group goes first and all at once: a script that saw its child die would go on to its next step.
    fn kill(&mut self) {
        let mut descendants = self.descendants.borrow_mut();
        // There is no id once the process has been reaped.
        descendants.add(self.leader.id().and(self.ancestor).map(Descendants::of).unwrap_or_default());
        let _ = self.leader.start_kill();
        descendants.kill();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

enum Order {
    Terminate,
    Kill,
}

/// A running process group. Dropping the last clone kills it.
#[derive(Clone)]
pub struct Process {
    ancestor: Option<Ancestor>,
    orders: mpsc::UnboundedSender<Order>,
    exit: watch::Receiver<Option<Exit>>,
    pub stderr: Rc<Stderr>,
    /// All that have been seen.
    descendants: Rc<RefCell<Descendants>>,
}

impl Process {
    fn supervise(mut group: Group, stderr: ChildStderr) -> Self {
        let (orders, mut inbox) = mpsc::unbounded_channel();
        let (announce, exit) = watch::channel(None);
        let descendants = group.descendants.clone();
        let process = Self { ancestor: group.ancestor, orders, exit, stderr: Rc::default(), descendants };
        let mut draining = spawn_local(process.stderr.clone().drain(stderr));
        spawn_local(async move {
            loop {
                tokio::select! {
                    status = group.leader.inner_mut().wait(), if announce.borrow().is_none() => {
                        let _ = timeout(Timing::STDERR_GRACE, &mut draining).await;
                        announce.send_replace(Some(status.map_or(Exit::Unknown, platform::exit_of)));
                    }
                    order = inbox.recv() => match order {
                        Some(Order::Terminate) => platform::terminate(group.leader.as_mut()),
                        Some(Order::Kill) => group.kill(),
                        None => return draining.abort(),
                    },
                }
            }
        });
        process
    }

    /// How the process that we started has ended, if it has. Its descendants may live on.
    pub fn exit(&self) -> Option<Exit> {
        *self.exit.borrow()
    }

    /// Resolves when it exits. Unlike a clone, this does not keep it alive.
    pub fn exited(&self) -> impl Future<Output = Option<Exit>> + use<> {
        let mut exit = self.exit.clone();
        async move { *exit.wait_for(Option::is_some).await.ok()? }
    }

    pub async fn exit_within(&self, limit: Duration) -> Option<Exit> {
        timeout(limit, self.exited()).await.ok()?
    }

    /// Those that have left its group can be found only while it runs, so those of earlier calls are included.
    pub fn descendants(&self) -> Descendants {
        let mut known = self.descendants.borrow_mut();
        let find = if self.exit().is_some() { Descendants::left_by } else { Descendants::of };
        known.add(self.ancestor.map(find).unwrap_or_default());
        known.clone()
    }

    /// What it and its descendants hold now.
    pub fn usage(&self) -> Option<Usage> {
        Usage::of(self.ancestor?)
    }

    /// Whether it and all its descendants are gone within `limit`. A launcher may die well before the server does.
    pub(crate) async fn leaves_within(&self, limit: Duration) -> bool {
        let gone = async {
            self.exited().await;
            while !self.descendants().survivors().is_empty() {
                sleep(Timing::DESCENDANTS_POLL).await;
            }
        };
        in_time(limit, gone).await
    }

    /// Waits `patience` for it to leave, then sends TERM, waits again, and kills. Nothing of it is left afterwards.
    pub async fn stop(&self, patience: Duration) {
        let descendants = self.descendants();
        // Where the next step kills, a write that the last request has left pending still gets a moment.
        let least = if platform::HAS_SIGNALS { Duration::ZERO } else { Timing::LEAST_TIME_TO_SAVE };
        if self.leaves_within(patience.max(least)).await {
            return;
        }
        let _ = self.orders.send(Order::Terminate);
        self.ancestor.into_iter().for_each(|leader| descendants.terminate_outside(leader.id));
        if !self.leaves_within(Timing::TIME_TO_SAVE).await {
            self.kill();
            self.exit_within(Timing::KILL_GRACE).await;
            self.leaves_within(Timing::KILL_GRACE).await;
        }
    }

    /// Gives it no time to save.
    pub fn kill(&self) {
        let _ = self.orders.send(Order::Kill);
    }
}

/// Raises our limit on open files, and refuses to go on with fewer than `least`.
pub fn allow_open_files(least: u64) -> Result<(), Unreachable> {
    match platform::allow_open_files(limits::OPEN_FILES.max(least)) {
        limit if limit < least => Err(Unreachable::Because(format!(
            "only {limit} files may be open at once, and this run needs {least}; raise the limit with `ulimit -n`"
        ))),
        _ => Ok(()),
    }
}
