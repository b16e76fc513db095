//! Standing in for a stdio server: our input goes to it, and its output is ours.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use protocol::judge::Violation;
use protocol::recorder::Watched;
use protocol::{Role, Transport};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, stdin, stdout};
use tokio::time::{Instant, sleep};

use super::Observations;
use crate::connection::Ending;
use crate::process::Command;
use crate::runner::Interrupt;
use crate::{Timing, Unreachable};

const CHUNK_BYTES: usize = 64 << 10;

/// Relays until the server ends or `interrupt` completes. The server is gone afterwards.
pub async fn relay_stdio(
    seen: &Rc<Observations>,
    command: &Command,
    interrupt: Interrupt<'_>,
) -> Result<(), Unreachable> {
    let (process, to_server, mut from_server) = command.spawn()?;
    process.stderr.pass_on();
    let connection = seen.traffic().connect(Transport::Stdio);
    let host_left = Cell::new(None);
    let inward = async {
        let end = pump(&connection, Role::Client, stdin(), to_server, async || pending().await).await;
        host_left.set((end == End::SenderDone).then(Instant::now));
        if end == End::ReceiverGone {
            // The other direction will tell how.
            pending::<()>().await;
        }
        // A host that has gone will not come back to end a server that ignores the end of its input.
        sleep(seen.context.options.timeout).await;
    };
    // A child of the server may hold its output open.
    let exited = async || {
        process.exited().await;
        sleep(Timing::PROXY_LINGER).await;
    };
    let server_left = tokio::select! {
        end = pump(&connection, Role::Server, &mut from_server, stdout(), exited) => end == End::SenderDone,
        () = inward => false,
        () = interrupt => false,
    };
    let exit = if server_left { process.exit_within(Timing::PROXY_LINGER).await } else { None };
    let has_spoken = connection.recorder().talk().declaration(Role::Server).is_some();
    let ending = exit.map_or(Ending::Closed, Ending::Exited);
    // A server that is saving must not find its output closed.
    tokio::task::spawn_local(async move { tokio::io::copy(&mut from_server, &mut tokio::io::sink()).await });
    process
        .stop(Timing::TIME_TO_SAVE.saturating_sub(host_left.get().map_or(Duration::ZERO, |at| at.elapsed())))
        .await;
    if server_left && !has_spoken && host_left.get().is_none() {
        return Err(Unreachable::Because(format!("the server {ending} before it answered")));
    }
    if server_left && host_left.get().is_none() {
        let violation = Violation::new(format!("the server {ending} while the host was connected"));
        let stays_up = seen.context.rulebook.basics.stays_up;
        seen.blame(
            &connection,
            Role::Server,
            stays_up,
            Violation { stderr: process.stderr.tail(), ..violation },
        );
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    SenderDone,
    ReceiverGone,
}

/// Passes on each chunk as it comes, and closes `to` at the end. A read is given up when `give_up` completes.
async fn pump(
    connection: &Watched,
    sender: Role,
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    give_up: impl AsyncFn(),
) -> End {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let read = tokio::select! {
            biased;
            read = from.read(&mut buffer) => read.unwrap_or(0),
            () = give_up() => 0,
        };
        if read == 0 {
            connection.end_stream(sender, false);
            return End::SenderDone;
        }
        // Before the write, or an answer could be judged ahead of its request.
        connection.stream(sender, &buffer[..read]);
        if to.write_all(&buffer[..read]).await.is_err() || to.flush().await.is_err() {
            return End::ReceiverGone;
        }
    }
}
