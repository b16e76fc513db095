//! All that differs between Unix and Windows.

use std::fs::File;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};

#[cfg(unix)]
use tokio::signal::unix;
#[cfg(windows)]
use tokio::signal::windows;

/// Makes the child and its descendants one unit that can be killed. Windows ends it when we end.
pub fn isolate(command: &mut CommandWrap) {
    #[cfg(unix)]
    command.wrap(process_wrap::tokio::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::tokio::KillOnDrop).wrap(process_wrap::tokio::JobObject);
}

/// Starts a shell that stops the process group `leader` if we are killed, which closes the shell's input. Linux's
/// parent-death signal would not do: it misses the children of a launcher such as `npx`, and allows no time to save.
#[cfg(unix)]
pub fn watchdog(leader: u32, before_term: Duration, before_kill: Duration) -> Option<tokio::process::Child> {
    use std::process::Stdio;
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

#[cfg(not(unix))]
pub fn watchdog(_: u32, _: Duration, _: Duration) -> Option<tokio::process::Child> {
    None
}

/// Whether `process` is in the group of `leader`, where it stays when its parent has gone.
pub fn is_in_group(process: u32, leader: u32) -> bool {
    #[cfg(unix)]
    {
        let pid = |id: u32| nix::unistd::Pid::from_raw(id.cast_signed());
        process != 0 && nix::unistd::getpgid(Some(pid(process))) == Ok(pid(leader))
    }
    #[cfg(not(unix))]
    return process == leader;
}

/// Raises our limit on open files to `wanted` if it is lower, as far as the system lets us. Returns the limit.
pub fn allow_open_files(wanted: u64) -> u64 {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
        let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) else { return wanted };
        let raised = wanted.min(hard);
        if soft < raised && setrlimit(RLIMIT_NOFILE, raised, hard).is_ok() { raised } else { soft }
    }
    #[cfg(not(unix))]
    wanted
}

/// Asks the whole group to end. Windows has no way to ask, so there it is killed.
pub fn terminate(child: &mut dyn ChildWrapper) {
    #[cfg(unix)]
    let _ = child.signal(15);
    #[cfg(not(unix))]
    let _ = child.start_kill();
}

/// The signal that ended a process, if one did.
pub fn signal_of(status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    return status.code().and(None);
}

/// Opens a file to add to. On Unix, a new one is for its owner's eyes only.
pub fn append_privately(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}

/// What the relay of a stdio client is made of: a script, and named pipes.
#[cfg(unix)]
pub mod scripts {
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::{fs, io};

    use tokio::net::unix::pipe::OpenOptions;
    pub use tokio::net::unix::pipe::{Receiver, Sender};

    pub fn make_executable(path: &Path) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))
    }

    pub fn open_receiver(pipe: &Path) -> io::Result<Receiver> {
        OpenOptions::new().open_receiver(pipe)
    }

    pub fn open_sender(pipe: &Path) -> io::Result<Sender> {
        OpenOptions::new().open_sender(pipe)
    }
}

#[cfg(not(unix))]
pub mod scripts {
    use std::io;
    use std::path::Path;

    pub use tokio::io::{Empty as Receiver, Sink as Sender};

    pub fn make_executable(_: &Path) -> io::Result<()> {
        unsupported()
    }

    pub fn open_receiver(_: &Path) -> io::Result<Receiver> {
        unsupported()
    }

    pub fn open_sender(_: &Path) -> io::Result<Sender> {
        unsupported()
    }

    fn unsupported<T>() -> io::Result<T> {
        Err(io::Error::other("clients can be checked over stdio only on Unix; use --transport http"))
    }
}

/// Ctrl-C, SIGTERM and SIGHUP, or what Windows has in their place.
#[cfg(unix)]
pub struct Signals(unix::Signal, unix::Signal, unix::Signal);
#[cfg(windows)]
pub struct Signals(windows::CtrlC, windows::CtrlBreak, windows::CtrlClose);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(
            unix::signal(unix::SignalKind::interrupt())?,
            unix::signal(unix::SignalKind::terminate())?,
            unix::signal(unix::SignalKind::hangup())?,
        ));
        #[cfg(windows)]
        return Ok(Self(windows::ctrl_c()?, windows::ctrl_break()?, windows::ctrl_close()?));
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }
}
