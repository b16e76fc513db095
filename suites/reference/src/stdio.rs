//! The reference server on a pair of byte streams, one message to a line.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::server::stop::INVALID_REQUEST;
use crate::{Interceptor, Output, Server, ServerSession, Sink};

const MAX_LINE: usize = 64 << 20;
const READ_SIZE: usize = 64 << 10;

/// Why the server stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    EndOfInput,
    /// An interceptor made it exit.
    Crashed,
}

/// Serves until input has ended and every call has finished. Needs a [`tokio::task::LocalSet`].
pub async fn serve_stdio(
    server: Server,
    interceptor: impl Interceptor,
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
) -> io::Result<Ending> {
    let (sink, mut outputs) = mpsc::unbounded_channel();
    let session = server.session(interceptor, sink.clone());
    let mut input = Some(Lines { sink, partial: Vec::new(), overlong: false });
    let (mut chunk, mut unwritten) = (Vec::with_capacity(READ_SIZE), Vec::new());
    let mut exited = std::pin::pin!(server.exited());
    loop {
        let mut ending = None;
        tokio::select! {
            biased;
            () = &mut exited => ending = Some(Ending::Crashed),
            output = outputs.recv() => match output {
                Some(output) => frame(output, &mut unwritten),
                None => ending = Some(Ending::EndOfInput),
            },
            read = reader.read_buf(&mut chunk), if input.is_some() => {
                if let Some(lines) = input.as_mut().filter(|_| matches!(read, Ok(1..))) {
                    session.filter_chunk(&mut chunk);
                    lines.feed(&chunk, &session);
                    chunk.clear();
                    chunk.reserve(READ_SIZE);
                } else {
                    input = None;
                    session.end_input();
                }
            }
        }
        write_ready(&mut outputs, &mut unwritten, &mut writer).await?;
        if let Some(ending) = ending {
            return Ok(ending);
        }
    }
}

/// Writes everything that is ready in one go.
async fn write_ready(
    outputs: &mut UnboundedReceiver<Output>,
    unwritten: &mut Vec<u8>,
    writer: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    while let Ok(output) = outputs.try_recv() {
        frame(output, unwritten);
    }
    if !unwritten.is_empty() {
        writer.write_all(unwritten).await?;
        writer.flush().await?;
        unwritten.clear();
    }
    Ok(())
}

fn frame(output: Output, unwritten: &mut Vec<u8>) {
    match output {
        Output::Message { bytes, .. } => {
            unwritten.extend_from_slice(&bytes);
            unwritten.push(b'\n');
        }
        Output::Raw(bytes) => unwritten.extend_from_slice(&bytes),
    }
}

struct Lines {
    sink: Sink,
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// Whether the current line passed the limit, and is being skipped.
    overlong: bool,
}

impl Lines {
    fn feed(&mut self, mut chunk: &[u8], session: &ServerSession) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            self.extend(&chunk[..end]);
            chunk = &chunk[end + 1..];
            if std::mem::take(&mut self.overlong) {
                session.refuse(self.sink.clone(), INVALID_REQUEST, "The message is longer than 64 MiB");
            } else if !self.partial.trim_ascii().is_empty() {
                session.receive_frame(&self.partial, self.sink.clone());
            }
            self.partial.clear();
        }
        self.extend(chunk);
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.overlong |= self.partial.len() + bytes.len() > MAX_LINE;
        if !self.overlong {
            self.partial.extend_from_slice(bytes);
        }
    }
}
