//! The reference client's stdio transport.

use engine::launch::{Child, Signal, Spawner};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::intercept::Passing;
use super::rpc::Answer;
use super::{Agent, Failure, Shutdown};
use crate::prelude::*;

/// How long the server gets at each step of a shutdown.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Stdio {
    spawner: Spawner,
    process: RefCell<Option<Process>>,
}

struct Process {
    input: UnboundedSender<Vec<u8>>,
    signals: UnboundedSender<Signal>,
    exit: oneshot::Receiver<i32>,
}

impl Stdio {
    pub fn new(spawner: Spawner) -> Self {
        Self { spawner, process: RefCell::default() }
    }

    pub fn is_running(&self) -> bool {
        self.process.borrow().is_some()
    }

    pub fn start(&self, agent: &Rc<Agent>) {
        let Child { stdio, stderr, signals, exit } = self.spawner.spawn();
        let ((stdout, mut stdin), (input, mut lines)) =
            (tokio::io::split(stdio), mpsc::unbounded_channel::<Vec<u8>>());
        agent.spawn(async move {
            while let Some(line) = lines.recv().await {
                stdin.write_all(&line).await.ok();
            }
            stdin.shutdown().await.ok();
        });
        agent.spawn(read_stdout(stdout, agent.clone()));
        agent.spawn(read_stderr(stderr, agent.clone()));
        self.process.replace(Some(Process { input, signals, exit }));
    }

    pub fn write(&self, mut frame: Vec<u8>) -> Answer<()> {
        frame.push(b'\n');
        self.process
            .borrow()
            .as_ref()
            .and_then(|process| process.input.send(frame).ok())
            .ok_or(Failure::Broken)
    }

    pub async fn close(&self, shutdown: Shutdown) {
        let Some(Process { input, signals, mut exit }) = self.process.take() else { return };
        let steps: &[_] = match shutdown {
            Shutdown::Orderly => &[None, Some(Signal::Terminate), Some(Signal::Kill)],
            Shutdown::SignalFirst => &[Some(Signal::Terminate), Some(Signal::Kill)],
            Shutdown::KillWithoutTerm => &[None, Some(Signal::Kill)],
            Shutdown::InputOnly => &[None],
        };
        let mut input = Some(input);
        for step in steps {
            match step {
                Some(signal) => drop(signals.send(*signal)),
                None => drop(input.take()),
            }
            if timeout(GRACE, &mut exit).await.is_ok() {
                return;
            }
        }
    }

    pub fn let_go(&self) {
        self.process.take();
    }
}

async fn read_stdout(mut stdout: impl AsyncRead + Unpin, agent: Rc<Agent>) {
    let (mut chunk, mut unread) = (Vec::with_capacity(64 << 10), Vec::new());
    while let Ok(1..) = stdout.read_buf(&mut chunk).await {
        agent.pass(Passing::Reading(&mut chunk));
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            unread.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                agent.receive(&std::mem::take(&mut unread));
            }
        }
        chunk.clear();
    }
    if let (crate::client::rpc::Link::Stdio(stdio), true) = (&agent.link, agent.habits.notices_exit) {
        stdio.let_go();
        agent.disconnected();
    }
}

async fn read_stderr(mut stderr: impl AsyncRead + Unpin, agent: Rc<Agent>) {
    if !agent.habits.reads_stderr {
        return std::future::pending().await;
    }
    let mut chunk = Vec::with_capacity(64 << 10);
    while let Ok(1..) = stderr.read_buf(&mut chunk).await {
        agent.pass(Passing::ReadingStderr(&mut chunk));
        chunk.clear();
    }
}
