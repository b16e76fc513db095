//! The executable that a stdio client starts as its server.
//!
//! It gets no argument and no variable, and our own binary may be absent. So each launch writes a shell
//! script that knows its folder, and the two talk through named pipes there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::child::Spawned;
use super::{Signal, Spawner};
use crate::Timing;
use crate::process::platform::scripts::{Receiver, Sender, make_executable, open_receiver, open_sender};

const SCRIPT: &str = include_str!("relay.sh");

pub struct Relay {
    folder: TempDir,
}

impl Relay {
    pub fn write() -> io::Result<Self> {
        let relay = Self { folder: tempfile::Builder::new().prefix("mcp-caliper-").tempdir()? };
        let quote = |text: &str| shlex::try_quote(text).map(String::from).map_err(io::Error::other);
        let search = format!("/usr/bin:/bin:{}", std::env::var("PATH").unwrap_or_default());
        let (folder, search) = (quote(&relay.folder.path().to_string_lossy())?, quote(&search)?);
        fs::write(relay.executable(), format!("#!/bin/sh\nfolder={folder}\nPATH={search}\n{SCRIPT}"))?;
        make_executable(&relay.executable())?;
        Ok(relay)
    }

    pub fn executable(&self) -> PathBuf {
        self.folder.path().join("server")
    }

    /// Hands `spawner` each process that starts. It never returns.
    pub async fn admit(self, spawner: Spawner) {
        let mut admitted = Vec::new();
        loop {
            for pipes in self.pipes("exit") {
                if !admitted.contains(&pipes) {
                    admitted.push(pipes.clone());
                    spawn_local(timeout(Timing::RELAY_OPENING, connect(pipes, spawner.clone())));
                }
            }
            sleep(Timing::RELAY_POLL).await;
        }
    }

    /// The pipe of that name for each process.
    fn pipes(&self, name: &str) -> Vec<PathBuf> {
        let paths =
            fs::read_dir(self.folder.path()).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == name)).collect()
    }
}

impl Drop for Relay {
    /// Frees any script that still waits for us to open its pipes.
    fn drop(&mut self) {
        let mut options = fs::OpenOptions::new();
        options.read(true).write(true);
        let pipes = ["in", "signals", "out", "err", "exit"].into_iter().flat_map(|name| self.pipes(name));
        let _held: Vec<_> = pipes.map(|pipe| (options.open(&pipe), fs::remove_file(&pipe))).collect();
    }
}

async fn connect(pipes: PathBuf, spawner: Spawner) -> io::Result<()> {
    let receiver = |name| open_receiver(&pipes.with_extension(name));
    let (stdin, reports) = (receiver("in")?, receiver("signals")?);
    // The script opens these last. Until it has, an empty pipe would look like the end of input.
    let (stdout, stderr) = (sender(&pipes, "out").await?, sender(&pipes, "err").await?);
    let orders = sender(&pipes, "exit").await?;
    let ((signal, signals), (exit, status)) = (mpsc::unbounded_channel(), oneshot::channel());
    spawn_local(supervise(reports, orders, signal, status));
    let (stdin, stdout, stderr) = (Box::new(stdin), Box::new(stdout), Box::new(stderr));
    let _ = spawner.0.send(Spawned { stdin, stdout, stderr, signals, exit });
    Ok(())
}

/// Opening fails until the other end is open.
async fn sender(pipes: &Path, name: &str) -> io::Result<Sender> {
    loop {
        match open_sender(&pipes.with_extension(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => sleep(Timing::RELAY_POLL / 4).await,
            opened => return opened,
        }
    }
}

async fn supervise(
    mut reports: Receiver,
    mut orders: Sender,
    signal: mpsc::UnboundedSender<Signal>,
    status: oneshot::Receiver<i32>,
) {
    let report = async {
        while reports.read_u8().await.is_ok() {
            let _ = signal.send(Signal::Terminate);
        }
        let _ = signal.send(Signal::Kill);
    };
    tokio::select! {
        () = report => {}
        status = status => drop(orders.write_all(format!("{}\n", status.unwrap_or(1)).as_bytes()).await),
    }
}
