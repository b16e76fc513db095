//! Windows.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;
use std::{env, io};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

use crate::process::exit::Exit;

/// Whether a process can be asked to end.
pub const HAS_SIGNALS: bool = false;

/// What to start for a program as the user typed it. By itself, Windows would try only the extension `.exe`, where a
/// shell also finds `npx.cmd`. The standard library starts a batch file through `cmd.exe`, and escapes its arguments.
pub fn locate(program: &OsStr, env: &[(OsString, OsString)], cwd: Option<&Path>) -> OsString {
    let given = env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let search = given.map(|(_, value)| value.clone()).or_else(|| env::var_os("PATH"));
    let folder = std::path::absolute(cwd.unwrap_or(Path::new("."))).unwrap_or_default();
    // The working folder comes last, so that a file there cannot stand in for an installed program.
    let search = env::join_paths(env::split_paths(&search.unwrap_or_default()).chain([folder.clone()]));
    which::which_in(program, search.ok(), folder).map_or_else(|_| program.into(), Into::into)
}

/// Makes the child and its descendants one job, which ends when we do.
pub fn isolate(command: &mut CommandWrap) {
    // Or Ctrl-C would reach every process of the console, and leave the subject no time to save.
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.wrap(CreationFlags(CREATE_NEW_PROCESS_GROUP)).wrap(KillOnDrop).wrap(JobObject);
}

/// A job needs none.
pub fn watchdog(
    _leader: u32,
    _before_term: Duration,
    _before_kill: Duration,
) -> Option<tokio::process::Child> {
    None
}

pub fn is_in_group(process: u32, leader: u32) -> bool {
    process == leader
}

/// There is no such limit.
pub fn allow_open_files(wanted: u64) -> u64 {
    wanted
}

/// There is no way to ask, so the job is killed.
pub fn terminate(child: &mut dyn ChildWrapper) {
    let _ = child.start_kill();
}

pub fn exit_of(status: ExitStatus) -> Exit {
    // The errors of NTSTATUS. -1, which programs like to exit with, is not among them.
    const EXCEPTIONS: std::ops::Range<u32> = 0xC000_0000..0xD000_0000;
    match status.code() {
        Some(code) if EXCEPTIONS.contains(&code.cast_unsigned()) => Exit::Exception(code.cast_unsigned()),
        code => code.map_or(Exit::Unknown, Exit::Status),
    }
}

/// Opens a file to add to. A new one is as private as its folder.
pub fn append_privately(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Ctrl-C, Ctrl-Break and the closing of the console.
pub struct Signals(CtrlC, CtrlBreak, CtrlClose);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }
}

/// Connections between our own processes: named pipes, which need no network.
#[cfg(feature = "http")]
pub mod channel {
    use std::fs::File;
    use std::io;

    use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};

    use crate::Timing;

    pub type Connection = NamedPipeServer;

    pub struct Listener {
        address: String,
        /// Each connection takes an instance of the pipe.
        next: NamedPipeServer,
    }

    impl Listener {
        /// With its address, which only this user can write to.
        pub fn bind() -> io::Result<(Self, String)> {
            let address = format!(
                r"\\.\pipe\mcp-caliper-{:016x}",
                getrandom::u64().map_err(|it| io::Error::other(it.to_string()))?
            );
            let next = ServerOptions::new().first_pipe_instance(true).create(&address)?;
            Ok((Self { address: address.clone(), next }, address))
        }

        pub async fn accept(&mut self) -> io::Result<Connection> {
            // One whose other end has gone already fails here, and again when it is read.
            let _ = self.next.connect().await;
            Ok(std::mem::replace(&mut self.next, ServerOptions::new().create(&self.address)?))
        }
    }

    pub fn connect(address: &str) -> io::Result<File> {
        const ERROR_PIPE_BUSY: i32 = 231;
        loop {
            match File::options().read(true).write(true).open(address) {
                Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                    std::thread::sleep(Timing::BUSY_PIPE)
                }
                opened => return opened,
            }
        }
    }
}

/// What the process of a relay needs.
#[cfg(feature = "http")]
pub mod relaying {
    use std::fs::File;
    use std::process::Stdio;

    pub fn hold_signals() -> impl Iterator<Item = ()> + Send {
        std::iter::empty()
    }

    /// Refused: a child would inherit our stdout too, and keep it open after we are killed.
    pub fn as_output_of_a_child(connection: File) -> Result<Stdio, File> {
        Err(connection)
    }
}
