//! Playing a server process until it ends.

use std::rc::Rc;

use protocol::recorder::Watched;
use protocol::{Role, Transport};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::child::{PIPE_BYTES, Signal, Spawned};
use super::{Behaviour, Launch, ProcessLife, Service};
use crate::Timing;

/// The status of a process that a signal has ended.
const SIGNALLED: i32 = 143;

/// Plays the process until it ends, and records its life.
pub(super) async fn play(
    spawned: Spawned,
    launch: Rc<Launch>,
    service: Rc<dyn Service>,
    behaviour: Behaviour,
) {
    let Spawned { mut stdin, mut stdout, stderr, mut signals, exit, has_signals } = spawned;
    let (log, connection) = (&launch.log, launch.traffic.connect(Transport::Stdio));
    log.record().processes.push(ProcessLife {
        started: launch.elapsed(),
        has_signals,
        ..ProcessLife::default()
    });
    log.stir();
    log.charge(0, launch.traffic.connections());
    *launch.stderr.lock().await = Some(stderr);
    let (near, far) = tokio::io::duplex(PIPE_BYTES);
    let (from_host, to_host) = tokio::io::split(near);
    let status = {
        let mut input = std::pin::pin!(carry_input(&mut stdin, to_host, &launch, &connection));
        let output = carry_output(from_host, &mut stdout, &connection, behaviour.write_size);
        let serving = async {
            let (status, ()) = tokio::join!(service.serve_stdio(far), output);
            if behaviour.lingers { std::future::pending().await } else { status }
        };
        let signalled = async {
            while let Some(signal) = signals.recv().await {
                log.stir();
                log.update_process(connection.number, |life| {
                    if signal == Signal::Kill { &mut life.killed } else { &mut life.terminated }
                        .get_or_insert(launch.elapsed());
                });
                match signal {
                    Signal::Kill => return,
                    Signal::Terminate if behaviour.lingers => {}
                    Signal::Terminate => return sleep(Timing::SIGNAL_DELAY).await,
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = &mut input => SIGNALLED,
            () = signalled => {
                // What the client wrote before it killed the server may still be on its way.
                let _ = timeout(Timing::SIGNAL_DELAY / 4, input).await;
                SIGNALLED
            }
            status = serving => status,
        }
    };
    log.update_process(connection.number, |life| life.ended = Some(launch.elapsed()));
    let _ = exit.send(status);
}

/// Never returns, so that the end of input does not end the process.
async fn carry_input(
    from: &mut (impl AsyncRead + Unpin),
    mut to: impl AsyncWrite + Unpin,
    launch: &Launch,
    connection: &Watched,
) {
    let mut buffer = vec![0; PIPE_BYTES];
    while let Ok(read @ 1..) = from.read(&mut buffer).await {
        connection.stream(Role::Client, &buffer[..read]);
        launch.log.charge(read, 0);
        let _ = to.write_all(&buffer[..read]).await;
    }
    connection.end_stream(Role::Client, true);
    launch.log.stir();
    launch.log.update_process(connection.number, |life| life.input_closed = Some(launch.elapsed()));
    let _ = to.shutdown().await;
    std::future::pending().await
}

async fn carry_output(
    mut from: impl AsyncRead + Unpin,
    to: &mut (impl AsyncWrite + Unpin),
    connection: &Watched,
    write_size: Option<usize>,
) {
    let mut buffer = vec![0; write_size.unwrap_or(PIPE_BYTES).max(1)];
    while let Ok(read @ 1..) = from.read(&mut buffer).await {
        connection.stream(Role::Server, &buffer[..read]);
        let _ = to.write_all(&buffer[..read]).await;
        if write_size.is_some() {
            sleep(Timing::PAUSE_AT_CUT).await;
        }
    }
}
