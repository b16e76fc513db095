//! The engine against a running server.

use std::error::Error;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use checks::bench::Until;
use engine::process::Command;
use reference::{self, Config};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::common::round_trip::{BareLoop, Engine, IN_FLIGHT};
use crate::goal::{Goal, peak_megabytes, show};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub async fn in_process() -> Outcome {
    let engine = Engine::open(&reference::stdio_subject(Config::default(), || ())).await;
    let (ours, theirs) = tokio::io::duplex(64 << 10);
    let ((from, to), (reader, writer)) = (tokio::io::split(ours), tokio::io::split(theirs));
    tokio::task::spawn_local(reference::serve_stdio(reference::Server::default(), (), reader, writer));
    let (ours, bare) = rates(&engine, BareLoop::open(from, to).await?, Duration::from_millis(20)).await?;
    let detail = format!("{ours:.0}/s and {bare:.0}/s");
    let floor = f64::min(200_000.0, bare / 2.0);
    show(
        "in-process pings ÷ the lower of 200,000/s and half a bare loop",
        ours / floor,
        Goal::AtLeast(1.0),
        &detail,
    );
    Ok(())
}

pub async fn spawned(server: &Command) -> Outcome {
    let (_process, to, from) = server.spawn()?;
    let (bare, engine) = (BareLoop::open(from, to).await?, Engine::open(server).await);
    let (ours, bare) = rates(&engine, bare, Duration::from_millis(200)).await?;
    let detail = format!("{ours:.0}/s and {bare:.0}/s");
    show("pings to the server ÷ a bare loop's", ours / bare, Goal::AtLeast(0.9), &detail);
    Ok(())
}

pub async fn default_run(caliper: &Path, server: &Command) -> Outcome {
    let (mut start_up, mut seconds, mut megabytes) = (f64::MAX, f64::MAX, None::<f64>);
    for _ in 0..3 {
        for _ in 0..3 {
            let started = Instant::now();
            let (process, to, from) = server.spawn()?;
            BareLoop::open(from, to).await?;
            start_up = start_up.min(started.elapsed().as_secs_f64());
            process.stop(Duration::from_secs(1)).await;
        }
        let (time, peak) = check(caliper, server)?;
        seconds = seconds.min(time);
        megabytes = megabytes.into_iter().chain(peak).reduce(f64::max);
    }
    let detail = format!("{seconds:.2} s and {:.0} ms", start_up * 1e3);
    show("a default `server` run ÷ the server's start-up", seconds / start_up, Goal::AtMost(20.0), &detail);
    if let Some(megabytes) = megabytes {
        show(
            "our own peak memory in that run, in MB",
            megabytes,
            Goal::AtMost(30.0),
            "the most of three runs",
        );
    }
    Ok(())
}

/// The best rate of each side, from turns of `turn` each.
async fn rates(
    engine: &Engine,
    mut bare: BareLoop<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    turn: Duration,
) -> Outcome<(f64, f64)> {
    let (mut ours, mut theirs) = (0.0, 0.0);
    for _ in 0..40 {
        ours = engine.ping(IN_FLIGHT, Until::Elapsed(turn)).await.per_second().max(ours);
        theirs = bare.pings_per_second(turn).await?.max(theirs);
    }
    Ok((ours, theirs))
}

/// The seconds of `mcp-caliper server`, and its peak memory without that of the subject.
fn check(caliper: &Path, server: &Command) -> Outcome<(f64, Option<f64>)> {
    let (started, mut megabytes) = (Instant::now(), None);
    let mut command = std::process::Command::new(caliper);
    command.args(["server", "--"]).arg(&server.program).args(&server.args);
    let mut run = command.stdout(Stdio::null()).spawn()?;
    loop {
        match run.try_wait()? {
            Some(status) if status.code().is_none_or(|code| code > 1) => {
                return Err("the run gave no verdict".into());
            }
            Some(_) => return Ok((started.elapsed().as_secs_f64(), megabytes)),
            None => megabytes = peak_megabytes(run.id()).or(megabytes),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
