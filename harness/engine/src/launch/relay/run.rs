//! Making relays, and the run's end of their connections.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fs, io};

use rustc_hash::FxHashMap;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;

use super::program::{ADDRESS_FILE, CONNECTIONS, NAME};
use crate::launch::child::{Signal, Spawned, Spawner};
use crate::process::platform::HAS_SIGNALS;
use crate::process::platform::channel::{Connection, Listener};

/// The relays of one run.
#[derive(Default)]
pub struct Relays {
    /// It holds a copy of our executable, and a folder for each launch with a link to that.
    folder: OnceCell<Rc<TempDir>>,
    made: Cell<u64>,
}

/// The server of one launch.
pub struct Relay {
    pub executable: PathBuf,
    listener: Listener,
    _parent: Rc<TempDir>,
}

impl Relays {
    pub fn make(&self) -> io::Result<Relay> {
        let parent = self.folder()?;
        self.made.update(|made| made + 1);
        let folder = parent.path().join(self.made.get().to_string());
        fs::create_dir(&folder)?;
        let (listener, address) = Listener::bind()?;
        fs::write(folder.join(ADDRESS_FILE), address)?;
        let executable = folder.join(NAME).with_extension(env::consts::EXE_EXTENSION);
        link_or_copy(&parent.path().join(NAME), &executable)?;
        Ok(Relay { executable, listener, _parent: parent })
    }

    fn folder(&self) -> io::Result<Rc<TempDir>> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder.clone());
        }
        let folder = TempDir::with_prefix("mcp-caliper-")?;
        let (ours, copy) = (env::current_exe()?, folder.path().join(NAME));
        // Windows would not let us remove a link to the file that we run from.
        if cfg!(windows) { fs::copy(ours, copy).map(drop) } else { link_or_copy(&ours, &copy) }?;
        Ok(self.folder.get_or_init(|| folder.into()).clone())
    }
}

fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

impl Relay {
    /// Hands `spawner` each process that starts, for as long as connections can be accepted.
    pub async fn admit(mut self, spawner: Spawner) {
        let mut opening = FxHashMap::<u32, Vec<Connection>>::default();
        while let Ok(mut connection) = self.listener.accept().await {
            let (Ok(index), Ok(id)) = (connection.read_u8().await, connection.read_u32().await) else {
                continue;
            };
            let mut so_far = opening.remove(&id).filter(|_| index > 0).unwrap_or_default();
            so_far.push(connection);
            match <[_; CONNECTIONS]>::try_from(so_far) {
                Ok(connections) => drop(spawner.0.send(spawned(connections))),
                Err(so_far) => drop(opening.insert(id, so_far)),
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.executable.parent().map(fs::remove_dir_all);
    }
}

fn spawned([stdin, stdout, stderr, control]: [Connection; CONNECTIONS]) -> Spawned {
    let ((signal, signals), (exit, status)) = (mpsc::unbounded_channel(), oneshot::channel());
    spawn_local(supervise(control, signal, status));
    let (stdin, stdout, stderr) = (Box::new(stdin), Box::new(stdout), Box::new(stderr));
    Spawned { stdin, stdout, stderr, signals, exit, has_signals: HAS_SIGNALS }
}

async fn supervise(
    mut control: Connection,
    signal: mpsc::UnboundedSender<Signal>,
    status: oneshot::Receiver<i32>,
) {
    let report = async {
        while control.read_u8().await.is_ok() {
            let _ = signal.send(Signal::Terminate);
        }
        let _ = signal.send(Signal::Kill);
    };
    tokio::select! {
        () = report => {}
        status = status => drop(control.write_i32(status.unwrap_or(1)).await),
    }
}
