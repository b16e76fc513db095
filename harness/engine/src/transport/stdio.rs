//! The stdio transport, over a process's pipes or any other pair of byte streams.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use protocol::framing::pieces;
use protocol::wire::{Message, Stamp};
use protocol::{Transport, limits};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::{Instant, sleep, timeout};

use super::ServerSubject;
use crate::connection::{Connection, Ending, Link, Outgoing};
use crate::process::shutdown::in_time;
use crate::process::{Command, Process};
use crate::{Timing, Unreachable};

/// The size of a read, and of an in-memory pipe: that of a Linux pipe.
const PIPE_BYTES: usize = 64 << 10;

/// A stdio server in this process: a function that starts serving its end of a stream.
pub struct InMemory<F>(pub F);

impl<F: Fn(DuplexStream)> ServerSubject for InMemory<F> {
    fn transport(&self) -> Transport {
        Transport::Stdio
    }

    fn connect(
        &self,
        connection: Weak<Connection>,
    ) -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>> {
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        self.0(theirs);
        let (reader, writer) = tokio::io::split(ours);
        std::future::ready(Ok(Box::new(PipeLink::new(reader, writer, None, connection)) as Box<dyn Link>))
            .boxed_local()
    }
}

/// What waits to be written. Whatever is queued in one turn goes out in one write.
#[derive(Default)]
struct Queue {
    bytes: RefCell<Vec<u8>>,
    cuts: RefCell<Vec<usize>>,
    closed_at: Cell<Option<Instant>>,
    filled: Notify,
}

impl Queue {
    fn is_closed(&self) -> bool {
        self.closed_at.get().is_some()
    }
}

pub struct PipeLink {
    queue: Rc<Queue>,
    connection: Weak<Connection>,
    process: Option<Process>,
    reading: RefCell<Option<JoinHandle<()>>>,
    writing: JoinHandle<()>,
    is_stopped: Cell<bool>,
}

impl PipeLink {
    pub fn new(
        reader: impl AsyncRead + Unpin + 'static,
        writer: impl AsyncWrite + Unpin + 'static,
        process: Option<Process>,
        connection: Weak<Connection>,
    ) -> Self {
        let queue = Rc::new(Queue::default());
        let reading = spawn_local(read(reader, process.clone(), queue.clone(), connection.clone()));
        let writing = spawn_local(write(writer, queue.clone()));
        Self {
            queue,
            connection,
            process,
            reading: RefCell::new(Some(reading)),
            writing,
            is_stopped: Cell::new(false),
        }
    }

    /// Closes the subject's input, gives it time to save, and then stops it.
    async fn stop(&self, connection: &Connection) {
        self.close_input();
        let (history, since) = (&connection.safeguards.exits, self.queue.closed_at.get());
        let waited = || since.map_or(Duration::ZERO, |since| since.elapsed());
        let limit = history.wait().saturating_sub(waited());
        let has_left = match &self.process {
            Some(process) => process.leaves_within(limit).await,
            None => in_time(limit, connection.ended()).await,
        };
        history.record(has_left.then(waited));
        if let Some(process) = self.process.as_ref().filter(|_| !has_left) {
            connection.recorder().talk_mut().signalled = true;
            process.stop(Duration::ZERO).await;
        }
        self.is_stopped.set(true);
    }
}

impl Link for PipeLink {
    fn send(&self, outgoing: Outgoing, _: Stamp, _: &[Rc<Message>]) {
        let mut queued = self.queue.bytes.borrow_mut();
        if queued.len() > limits::UNREAD_BYTES {
            let what = format!("left more than {} MiB of input unread", limits::UNREAD_BYTES >> 20);
            return self.connection.upgrade().map_or((), |connection| connection.end(Ending::Limit(what)));
        }
        let within = outgoing.cuts.iter().filter(|cut| **cut <= outgoing.bytes.len());
        self.queue.cuts.borrow_mut().extend(within.map(|cut| queued.len() + cut));
        if queued.is_empty() && outgoing.bytes.len() > queued.capacity() {
            *queued = outgoing.bytes;
        } else {
            queued.extend_from_slice(&outgoing.bytes);
        }
        self.queue.filled.notify_one();
    }

    fn close_input(&self) {
        if !self.queue.is_closed() {
            // The last moment at which all its children can be found.
            self.process.as_ref().map(Process::descendants);
            self.queue.closed_at.set(Some(Instant::now()));
            self.queue.filled.notify_one();
        }
    }

    fn is_input_closed(&self) -> bool {
        self.queue.is_closed()
    }

    fn process(&self) -> Option<&Process> {
        self.process.as_ref()
    }

    fn close(&self) -> LocalBoxFuture<'_, ()> {
        async move {
            let Some(connection) = self.connection.upgrade().filter(|_| !self.is_stopped.get()) else {
                return;
            };
            self.stop(&connection).await;
            // What the subject writes on its way out is judged too.
            let Some(mut reading) = self.reading.take() else { return };
            let grace = if self.process.is_some() { Timing::OUTPUT_GRACE } else { Duration::ZERO };
            if timeout(grace, &mut reading).await.is_err() {
                reading.abort();
                connection.stream_ended(true);
            }
        }
        .boxed_local()
    }
}

impl Drop for PipeLink {
    fn drop(&mut self) {
        self.writing.abort();
        if let Some(reading) = self.reading.take() {
            reading.abort();
        }
    }
}

async fn read(
    mut reader: impl AsyncRead + Unpin,
    process: Option<Process>,
    queue: Rc<Queue>,
    to: Weak<Connection>,
) {
    let mut buffer = vec![0; PIPE_BYTES];
    while let Ok(read @ 1..) = reader.read(&mut buffer).await {
        match to.upgrade() {
            Some(connection) if connection.ending().is_none() => connection.receive_stream(&buffer[..read]),
            _ => return,
        }
        if read == buffer.len() {
            // A flood must not keep the other connections and the timers waiting.
            tokio::task::yield_now().await;
        }
    }
    let exit = match &process {
        Some(process) => process.exit_within(Timing::EXIT_AFTER_OUTPUT).await,
        None => None,
    };
    if let Some(connection) = to.upgrade() {
        connection.stream_ended(queue.is_closed());
        connection.end(exit.map_or(Ending::Closed, Ending::Exited));
    }
}

/// A failed write is not reported: the subject is gone, and the reader will say how.
async fn write(mut writer: impl AsyncWrite + Unpin, queue: Rc<Queue>) {
    let mut batch = Vec::new();
    loop {
        batch.clear();
        batch.shrink_to(limits::LARGE_BYTES);
        std::mem::swap(&mut batch, &mut queue.bytes.borrow_mut());
        if !batch.is_empty() {
            if write_in_pieces(&mut writer, &batch, queue.cuts.take()).await.is_err() {
                return;
            }
        } else if queue.is_closed() {
            return drop(writer.shutdown().await);
        } else {
            queue.filled.notified().await;
        }
    }
}

async fn write_in_pieces(
    to: &mut (impl AsyncWrite + Unpin),
    bytes: &[u8],
    cuts: Vec<usize>,
) -> std::io::Result<()> {
    for (index, piece) in pieces(bytes, cuts).enumerate() {
        if index > 0 {
            sleep(Timing::PAUSE_AT_CUT).await;
        }
        to.write_all(piece).await?;
        to.flush().await?;
    }
    Ok(())
}

impl ServerSubject for Command {
    fn command(&self) -> Option<&Command> {
        Some(self)
    }

    fn transport(&self) -> Transport {
        Transport::Stdio
    }

    fn connect(
        &self,
        connection: Weak<Connection>,
    ) -> LocalBoxFuture<'_, Result<Box<dyn Link>, Unreachable>> {
        async move {
            let (process, stdin, stdout) = self.spawn()?;
            Ok(Box::new(PipeLink::new(stdout, stdin, Some(process), connection)) as Box<dyn Link>)
        }
        .boxed_local()
    }
}
