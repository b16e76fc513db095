//! Telling a file that we wrote from one of the user's, by what every release has put at its start.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::file_error::{FileError, Result};

const HEAD_BYTES: u64 = 64 << 10;

/// How each rendering begins, and what it holds soon after.
const SIGNS: [(&str, &str); 5] = [
    ("<!doctype html>", " · MCP conformance</title>"),
    ("<?xml", "<testsuites name=\"mcp-caliper\""),
    ("## MCP conformance of ", "\n**"),
    ("<svg ", " aria-label=\"MCP "),
    ("{\n  \"color\"", "\"label\": \"MCP "),
];

/// What every JSON report has.
#[derive(Deserialize)]
#[expect(dead_code, reason = "it is enough that they are there")]
struct AnyReport {
    format: u64,
    runs: Vec<IgnoredAny>,
}

/// Refuses a file, or a link to one, that holds anything but a report of ours.
pub fn ensure_own(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    match is_own(path) {
        Ok(true) => Ok(()),
        Ok(false) => Err(FileError::Foreign { path: path.into() }),
        Err(cause) => Err(FileError::Read { path: path.into(), cause }),
    }
}

fn is_own(path: &Path) -> io::Result<bool> {
    let mut bytes = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    // A checkout or an editor may have added these.
    let head = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace('\r', "");
    let mut json = BufReader::new(File::open(path)?);
    json.seek_relative(if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 })?;
    Ok(head.trim().is_empty()
        || SIGNS.iter().any(|(start, sign)| head.starts_with(start) && head.contains(sign))
        || serde_json::from_reader::<_, AnyReport>(json).is_ok())
}
