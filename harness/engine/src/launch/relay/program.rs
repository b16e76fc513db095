//! What the executable does when it is started as a relay.

use std::convert::Infallible;
use std::io::{self, Read, Write};
use std::path::Path;
use std::{env, fs, process, thread};

use crate::launch::child::PIPE_BYTES;
use crate::process::platform::{channel, relaying};

/// The stem of a relay's file name.
pub const NAME: &str = "mcp-caliper-relay";
/// The file beside it that says where to connect.
pub const ADDRESS_FILE: &str = "address";

/// A relay opens so many connections: for stdin, stdout, stderr and control. Each begins with its index in a byte and
/// the process id in four. On the last, the relay sends a byte for each signal, and gets its exit status in four.
pub const CONNECTIONS: usize = 4;

/// Set for the second process of a relay.
const COPIES_INPUT: &str = "MCP_CALIPER_COPIES_INPUT";

// A test's `main` is not ours, so the relay has to take over before it.
#[cfg(not(miri))]
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn take_over() {
        if let Some(path) = env::current_exe().ok().filter(|path| path.file_stem() == Some(NAME.as_ref())) {
            let Err(error) = relay(&path);
            let _ = writeln!(io::stderr(), "{NAME}: the run that made it cannot be reached: {error}");
            process::exit(1);
        }
    }
}

fn relay(executable: &Path) -> io::Result<Infallible> {
    let signals = relaying::hold_signals();
    if env::var_os(COPIES_INPUT).is_some() {
        copy(io::stdin(), io::stdout());
        process::exit(0);
    }
    let address = fs::read_to_string(executable.with_file_name(ADDRESS_FILE))?;
    let connect = |index: u8| {
        let mut connection = channel::connect(&address)?;
        connection.write_all(&[&[index][..], &process::id().to_be_bytes()].concat()).map(|()| connection)
    };
    let (input, output, errors, mut control) = (connect(0)?, connect(1)?, connect(2)?, connect(3)?);
    let copier = match relaying::as_output_of_a_child(input) {
        // What a client writes just before it kills its server still counts, so a process of its own reads that.
        Ok(input) => {
            let mut second = process::Command::new(executable);
            Some(second.env(COPIES_INPUT, "").stdout(input).stderr(process::Stdio::null()).spawn()?)
        }
        Err(input) => {
            thread::spawn(|| copy(io::stdin(), input));
            None
        }
    };
    let output = thread::spawn(|| copy(output, io::stdout()));
    thread::spawn(|| copy(errors, io::stderr()));
    let mut reports = control.try_clone()?;
    thread::spawn(move || signals.take_while(|()| reports.write_all(b"!").is_ok()).count());
    let mut status = [0; 4];
    let status = control.read_exact(&mut status).map_or(1, |()| i32::from_be_bytes(status));
    if let Some(mut copier) = copier {
        let _ = copier.kill().and_then(|()| copier.wait());
    }
    let _ = output.join();
    process::exit(status)
}

/// Unlike `io::copy`, it holds nothing back, so that the client meets each cut in a message.
fn copy(mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; PIPE_BYTES];
    while let Ok(read @ 1..) = from.read(&mut buffer) {
        if to.write_all(&buffer[..read]).and_then(|()| to.flush()).is_err() {
            return;
        }
    }
}
