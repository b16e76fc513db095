//! A server process that a client has started, and that we play.

use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;

pub const PIPE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// TERM, INT or HUP.
    Terminate,
    Kill,
}

/// Our end of the process.
pub struct Spawned {
    pub stdin: Box<dyn AsyncRead + Unpin>,
    pub stdout: Box<dyn AsyncWrite + Unpin>,
    pub stderr: Box<dyn AsyncWrite + Unpin>,
    pub signals: UnboundedReceiver<Signal>,
    pub exit: oneshot::Sender<i32>,
    /// Whether it can be sent [`Signal::Terminate`].
    pub has_signals: bool,
}

/// The end of the process that a client in memory holds.
pub struct Child {
    pub stdio: DuplexStream,
    pub stderr: DuplexStream,
    pub signals: UnboundedSender<Signal>,
    /// Resolves, one way or the other, when the process has ended.
    pub exit: oneshot::Receiver<i32>,
}

/// Stands for the executable of a stdio server.
#[derive(Clone)]
pub struct Spawner(pub(super) UnboundedSender<Spawned>);

impl Spawner {
    pub fn spawn(&self) -> Child {
        let ((stdio, our_stdio), (stderr, our_stderr)) =
            (tokio::io::duplex(PIPE_BYTES), tokio::io::duplex(PIPE_BYTES));
        let ((signals, our_signals), (our_exit, exit)) = (mpsc::unbounded_channel(), oneshot::channel());
        let (stdin, stdout) = tokio::io::split(our_stdio);
        let _ = self.0.send(Spawned {
            stdin: Box::new(stdin),
            stdout: Box::new(stdout),
            stderr: Box::new(our_stderr),
            signals: our_signals,
            exit: our_exit,
            has_signals: true,
        });
        Child { stdio, stderr, signals, exit }
    }
}
