//! Reading and writing files, with errors that name the file and the cause.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use protocol::report::{FORMAT, Report};
use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::file_error::{FileError, Result};
use crate::ownership::ensure_own;
use crate::text::loggable;

/// Opens a report that this or an earlier release saved.
pub fn read_json(path: &Path) -> Result<Report> {
    #[derive(Deserialize)]
    struct Head {
        format: u64,
    }
    let text = read(path)?;
    let json = text.trim_start_matches('\u{feff}');
    let refuse = |cause: String| FileError::Content { path: path.into(), cause: loggable(&cause) };
    let malformed = |error: serde_json::Error| match error.is_eof() {
        true => refuse(format!("the report is cut short ({error})")),
        false => refuse(format!("not a report of mcp-caliper ({error})")),
    };
    let Head { format } = serde_json::from_str(json).map_err(malformed)?;
    if format > FORMAT.into() {
        return Err(refuse(format!(
            "the report is in format {format}, and this release reads up to {FORMAT}: upgrade mcp-caliper"
        )));
    }
    let mut report: Report = serde_json::from_str(json).map_err(malformed)?;
    report.assign_layers();
    Ok(report)
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| FileError::Read { path: path.into(), cause })
}

pub fn render_json(report: &Report) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}

/// Saves a report as JSON.
pub fn write_json(report: &Report, path: &Path) -> Result<()> {
    write_own(
        path,
        &render_json(report).map_err(|cause| FileError::Write { path: path.into(), cause: cause.into() })?,
    )
}

/// As [`write`], but only over a file that is empty or one of our reports.
pub fn write_own(path: &Path, text: &str) -> Result<()> {
    ensure_own(path)?;
    write(path, text)
}

/// Replaces a file in one step, so that a failure leaves the old one whole. Missing folders are made.
pub fn write(path: &Path, text: &str) -> Result<()> {
    replace(path, text).map_err(|cause| FileError::Write { path: path.into(), cause })
}

/// Tries all of [`write`] but the writing, and changes nothing.
pub fn ensure_writable(path: &Path) -> Result<()> {
    let tried = match fs::metadata(path) {
        Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if !existing.is_file() => Ok(()),
        _ => destination(path).and_then(|file| try_folder(file.parent().unwrap_or(&file))),
    };
    tried.map_err(|cause| FileError::Write { path: path.into(), cause })
}

/// Refuses a folder in which no file could be made, without making the folder.
pub fn ensure_writable_folder(path: &Path) -> Result<()> {
    (std::path::absolute(path).and_then(|folder| try_folder(&folder)))
        .map_err(|cause| FileError::Write { path: path.into(), cause })
}

fn try_folder(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|folder| folder.exists() || folder.is_symlink());
    draft_in(nearest.unwrap_or(folder)).map(drop).map_err(|cause| cause.kind().into())
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A pipe or a device such as /dev/stdout is written to, never replaced.
        return fs::write(path, text);
    }
    let destination = destination(path)?;
    let folder = destination.parent().unwrap_or(&destination);
    fs::create_dir_all(folder)?;
    let mut draft = draft_in(folder)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.persist(destination)?;
    Ok(())
}

/// Where `path` is a link, its target, even if that is not there yet.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let target = || Ok(path.with_file_name(fs::read_link(&path)?));
    Ok(fs::canonicalize(&path).or_else(|_: io::Error| target()).unwrap_or_else(|_: io::Error| path.clone()))
}

fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    // Opened by us, so that it gets the permissions of an ordinary file rather than a private one.
    tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft))
}
