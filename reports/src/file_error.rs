//! What can go wrong with a file, and its path.

use std::path::PathBuf;
use std::{io, result};

/// A file that we could not use.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("will not replace {}, which mcp-caliper did not write; move it, or choose another place", path.display())]
    Foreign { path: PathBuf },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{}: {cause}", path.display())]
    Content { path: PathBuf, cause: String },
    #[error("{}:{line}: {cause}", path.display())]
    Line { path: PathBuf, line: usize, cause: String },
}

pub type Result<T> = result::Result<T, FileError>;
