//! A server process that a client has started, and that we play.

use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::{Conduct, Service, Venue};
use crate::subject::PAUSE_AT_CUT;

const PIPE_BYTES: usize = 64 << 10;
/// How long the server takes to die of a signal. An end of input that was sent first shows up in this time.
const DYING: Duration = Duration::from_millis(400);
/// The status of a process that a signal has ended.
const SIGNALLED: i32 = 143;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// TERM, INT or HUP.
    Terminate,
    Kill,
}

/// Our end of the process.
pub(super) struct Spawned {
    pub stdin: Box<dyn AsyncRead + Unpin>,
    pub stdout: Box<dyn AsyncWrite + Unpin>,
    pub stderr: Box<dyn AsyncWrite + Unpin>,
    pub signals: UnboundedReceiver<Signal>,
    pub exit: oneshot::Sender<i32>,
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
        });
        Child { stdio, stderr, signals, exit }
    }
}

/// Plays the process until it ends, and records its life.
pub(super) async fn play(spawned: Spawned, venue: Rc<Venue>, service: Rc<dyn Service>, conduct: Conduct) {
    let Spawned { mut stdin, mut stdout, stderr, mut signals, exit } = spawned;
    let number = venue.tap(|tap| tap.process_started());
    *venue.stderr.lock().await = Some(stderr);
    let (near, far) = tokio::io::duplex(PIPE_BYTES);
    let (from_host, to_host) = tokio::io::split(near);
    let status = {
        let mut input = std::pin::pin!(carry_input(&mut stdin, to_host, &venue, number));
        let output = carry_output(from_host, &mut stdout, &venue, number, conduct.write_size);
        let serving = async {
            let (status, ()) = tokio::join!(service.serve_stdio(far), output);
            if conduct.lingers { std::future::pending().await } else { status }
        };
        let signalled = async {
            while let Some(signal) = signals.recv().await {
                venue.tap(|tap| tap.signalled(number, signal));
                match signal {
                    Signal::Kill => return,
                    Signal::Terminate if conduct.lingers => {}
                    Signal::Terminate => return sleep(DYING).await,
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = &mut input => SIGNALLED,
            () = signalled => {
                // What the client wrote before it killed the server may still be on its way.
                let _ = timeout(DYING / 4, input).await;
                SIGNALLED
            }
            status = serving => status,
        }
    };
    venue.tap(|tap| tap.process_ended(number));
    let _ = exit.send(status);
}

/// Never returns, so that the end of input does not end the process.
async fn carry_input(
    from: &mut (impl AsyncRead + Unpin),
    mut to: impl AsyncWrite + Unpin,
    venue: &Venue,
    number: usize,
) {
    let mut buffer = vec![0; PIPE_BYTES];
    while let Ok(read @ 1..) = from.read(&mut buffer).await {
        venue.tap(|tap| tap.stdin(number, &buffer[..read]));
        let _ = to.write_all(&buffer[..read]).await;
    }
    venue.tap(|tap| tap.input_closed(number));
    let _ = to.shutdown().await;
    std::future::pending().await
}

async fn carry_output(
    mut from: impl AsyncRead + Unpin,
    to: &mut (impl AsyncWrite + Unpin),
    venue: &Venue,
    number: usize,
    write_size: Option<usize>,
) {
    let mut buffer = vec![0; write_size.unwrap_or(PIPE_BYTES).max(1)];
    while let Ok(read @ 1..) = from.read(&mut buffer).await {
        venue.tap(|tap| tap.stdout(number, &buffer[..read]));
        let _ = to.write_all(&buffer[..read]).await;
        if write_size.is_some() {
            sleep(PAUSE_AT_CUT).await;
        }
    }
}
