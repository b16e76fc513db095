//! One difference between two reports.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub kind: Kind,
    /// What changed, such as `tool search` or the id of a check.
    pub name: String,
    pub message: String,
    /// The runs in which it shows. It is empty if it shows in all.
    pub runs: Vec<String>,
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A caller that worked may now fail.
    Breaking,
    NewFailure,
    /// A new failure that `--allow-inherited` excuses.
    NewInherited,
    NewWarning,
    /// It may or may not break a caller.
    NotComparable,
    Stopped,
    /// Words that a model reads.
    Description,
    Compatible,
    Fixed,
}
