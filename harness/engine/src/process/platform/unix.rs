//! Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use nix::sys::signal::Signal::SIGTERM;
use nix::unistd::{Pid, getpgid};
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::process::exit::Exit;

/// Whether a process can be asked to end.
pub const HAS_SIGNALS: bool = true;

/// What to start for a program as the user typed it. The system looks for it.
pub fn locate(program: &OsStr, _env: &[(OsString, OsString)], _cwd: Option<&Path>) -> OsString {
    program.into()
}

/// Makes the child and its descendants one unit that can be killed, and that the terminal's Ctrl-C misses.
pub fn isolate(command: &mut CommandWrap) {
    command.wrap(ProcessGroup::leader());
}

/// Starts a shell that stops the process group `leader` if we are killed, which closes the shell's input. Linux's
/// parent-death signal would not do: it misses the children of a launcher such as `npx`, and allows no time to save.
pub fn watchdog(leader: u32, before_term: Duration, before_kill: Duration) -> Option<tokio::process::Child> {
    const SCRIPT: &str = r#"
        wait_for() { left=$2; while [ "$left" -gt 0 ]; do kill -0 "-$1" || exit; sleep 1; left=$((left - 1)); done; }
        read -r _
        wait_for "$1" "$2"; kill -TERM "-$1"
        wait_for "$1" "$3"; kill -KILL "-$1"
    "#;
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "mcp-caliper-watchdog"]);
    shell
        .args([leader.into(), before_term.as_secs(), before_kill.as_secs()].map(|number| number.to_string()));
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, it survives a KILL that is sent to ours.
    shell.process_group(0).kill_on_drop(true).spawn().ok()
}

/// Whether `process` is in the group of `leader`, where it stays when its parent has gone.
pub fn is_in_group(process: u32, leader: u32) -> bool {
    let pid = |id: u32| Pid::from_raw(id.cast_signed());
    process != 0 && getpgid(Some(pid(process))) == Ok(pid(leader))
}

/// Raises our limit on open files to `wanted` if it is lower, as far as the system lets us. Returns the limit.
pub fn allow_open_files(wanted: u64) -> u64 {
    let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) else { return wanted };
    let raised = wanted.min(hard);
    if soft < raised && setrlimit(RLIMIT_NOFILE, raised, hard).is_ok() { raised } else { soft }
}

/// Asks the whole group to end.
pub fn terminate(child: &mut dyn ChildWrapper) {
    let _ = child.signal(SIGTERM as i32);
}

pub fn exit_of(status: ExitStatus) -> Exit {
    status.code().map(Exit::Status).or(status.signal().map(Exit::Signal)).unwrap_or(Exit::Unknown)
}

/// Opens a file to add to. A new one is for its owner's eyes only.
pub fn append_privately(path: &Path) -> io::Result<File> {
    File::options().mode(0o600).create(true).append(true).open(path)
}

/// Ctrl-C, SIGTERM and SIGHUP.
pub struct Signals([Signal; 3]);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

/// Connections between our own processes: Unix sockets, which need no network.
#[cfg(feature = "http")]
pub mod channel {
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::UnixStream;
    use std::path::Path;

    use tempfile::TempDir;
    use tokio::net::UnixListener;

    pub type Connection = tokio::net::UnixStream;

    pub struct Listener {
        socket: UnixListener,
        _folder: TempDir,
    }

    impl Listener {
        /// With its address, which only this user can connect to.
        pub fn bind() -> io::Result<(Self, String)> {
            // The path of a socket has at most 103 bytes on macOS, and 107 on Linux.
            Self::bind_in(&std::env::temp_dir()).or_else(|_| Self::bind_in(Path::new("/tmp")))
        }

        fn bind_in(parent: &Path) -> io::Result<(Self, String)> {
            let private = std::fs::Permissions::from_mode(0o700);
            let folder =
                tempfile::Builder::new().prefix("mcp-caliper-").permissions(private).tempdir_in(parent)?;
            let address = folder.path().join("socket").to_string_lossy().into_owned();
            Ok((Self { socket: UnixListener::bind(&address)?, _folder: folder }, address))
        }

        pub async fn accept(&mut self) -> io::Result<Connection> {
            Ok(self.socket.accept().await?.0)
        }
    }

    pub fn connect(address: &str) -> io::Result<UnixStream> {
        UnixStream::connect(address)
    }
}

/// What the process of a relay needs.
#[cfg(feature = "http")]
pub mod relaying {
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::process::Stdio;

    use nix::sys::signal::{SigSet, Signal};

    /// From now on TERM, INT and HUP do not end this process, and each gives an item. Call it before any thread starts.
    pub fn hold_signals() -> impl Iterator<Item = ()> + Send {
        let held = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]);
        // Rust ignores SIGPIPE only once `main` has begun.
        let _ = (held | Signal::SIGPIPE).thread_block();
        std::iter::from_fn(move || held.wait().ok().map(drop))
    }

    pub fn as_output_of_a_child(connection: UnixStream) -> Result<Stdio, UnixStream> {
        Ok(OwnedFd::from(connection).into())
    }
}
