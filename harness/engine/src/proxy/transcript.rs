//! The messages that pass through a proxy, as a file with one line of JSON for each.
//!
//! Saved transcripts must open in every later release: add fields with a default, and never rename one.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use protocol::recorder::Entry;
use protocol::secrets::Secrets;
use protocol::{Revision, Role};
use serde::{Deserialize, Serialize};

use crate::process::append_privately;

pub const FORMAT: u32 = 1;

/// A line stands alone, so that several proxies can add to one file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    pub format: u32,
    /// Tells one connection or session from another.
    pub session: String,
    /// Since the session began.
    pub ms: f64,
    pub from: Role,
    pub revision: Option<Revision>,
    /// The message as it was sent, but for secrets.
    pub text: String,
}

/// Writes each message as it passes, so that a proxy that is killed loses none.
pub struct Writer {
    /// After an error, the error.
    file: RefCell<io::Result<File>>,
    secrets: Secrets,
    /// Keeps our sessions apart from others in the file.
    prefix: u32,
}

impl Writer {
    /// Adds to the file, since a host starts the same command again and again.
    pub fn open(path: &Path, secrets: Secrets) -> io::Result<Self> {
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) && !is_transcript(path)? {
            return Err(io::Error::other("it holds something other than a transcript; choose another name"));
        }
        Ok(Self { file: RefCell::new(Ok(append_privately(path)?)), secrets, prefix: fastrand::u32(..) })
    }

    pub(super) fn write(&self, Entry { connection, revision, message, .. }: &Entry) {
        let mut line = Line {
            format: FORMAT,
            session: format!("{:08x}-{connection}", self.prefix),
            ms: message.stamp.at.as_micros() as f64 / 1000.0,
            from: message.sender(),
            revision: *revision,
            text: message.text().into(),
        };
        self.secrets.redact_message(&mut line.text);
        let mut file = self.file.borrow_mut();
        let write = |file: &mut File| file.write_all((serde_json::to_string(&line)? + "\n").as_bytes());
        if let Ok(Err(cause)) = file.as_mut().map(write) {
            *file = Err(cause);
        }
    }

    /// Why the file is incomplete, if it is.
    pub fn fault(&self) -> Option<String> {
        self.file.borrow().as_ref().err().map(ToString::to_string)
    }
}

fn is_transcript(path: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut head)?;
    let head = String::from_utf8_lossy(&head);
    Ok(head.trim_start_matches('\u{feff}').trim_start().starts_with("{\"format\":")
        && head.contains("\"session\":"))
}
