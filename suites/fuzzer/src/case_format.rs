//! What the formats of saved cases have in common.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::step::MAX_FILL;

/// A case of messages has the first, which every release opens, and a sequence of calls the second.
pub const MESSAGES: u32 = 1;
pub const FORMAT: u32 = 2;
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// What a case did to the subject on which it was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Noted {
    pub id: String,
    pub message: String,
    /// It happened on `reproduced` of `tried` fresh starts.
    pub reproduced: u32,
    pub tried: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
}

/// A case that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct CaseError {
    pub(crate) path: PathBuf,
    pub(crate) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a saved case: {0}")]
    Syntax(#[from] toml::de::Error),
    #[error(transparent)]
    Unwritable(#[from] toml::ser::Error),
    #[error(transparent)]
    Uneditable(#[from] toml_edit::TomlError),
    #[error("step {number}: {cause}")]
    Step { number: usize, cause: String },
    #[error("it has format {0}, and this release reads only formats up to {FORMAT}; update mcp-caliper")]
    Newer(u32),
    #[error("it is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("step {0} stands for more than {limit} MiB", limit = MAX_FILL >> 20)]
    FillTooLarge(usize),
    #[error("line {line} of the transcript: {cause}")]
    Transcript { line: usize, cause: String },
    #[error("the transcript holds no session")]
    NoSession,
}
