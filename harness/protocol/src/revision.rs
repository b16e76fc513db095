//! The dated versions of the specification.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A dated version of the specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&'static str", try_from = "String")]
#[non_exhaustive]
pub enum Revision {
    /// 2024-11-05
    V2024_11_05,
    /// 2025-03-26
    V2025_03_26,
    /// 2025-06-18
    V2025_06_18,
    /// 2025-11-25
    V2025_11_25,
    /// 2026-07-28
    V2026_07_28,
}

/// How a conversation begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Era {
    /// `initialize`, then a session.
    Handshake,
    /// `server/discover`, and `_meta` on each request.
    Stateless,
}

impl Revision {
    /// Every revision, oldest first.
    pub const ALL: &'static [Self] =
        &[Self::V2024_11_05, Self::V2025_03_26, Self::V2025_06_18, Self::V2025_11_25, Self::V2026_07_28];

    /// The date, as it is written on the wire.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub const fn era(self) -> Era {
        if Revisions::HANDSHAKE.contains(self) { Era::Handshake } else { Era::Stateless }
    }

    pub const fn is_stateless(self) -> bool {
        matches!(self.era(), Era::Stateless)
    }
}

impl Era {
    pub const fn newest(self) -> Revision {
        match self {
            Self::Handshake => Revision::V2025_11_25,
            Self::Stateless => Revision::V2026_07_28,
        }
    }
}

/// Text that names no revision that we know.
#[derive(Debug, thiserror::Error)]
#[error("unknown revision {0:?}; the known ones are {known}", known = Revisions::ALL.listed())]
pub struct UnknownRevision(String);

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(text: &str) -> Result<Self, UnknownRevision> {
        Revisions::ALL.iter().find(|r| r.as_str() == text).ok_or_else(|| UnknownRevision(text.into()))
    }
}

impl TryFrom<String> for Revision {
    type Error = UnknownRevision;

    fn try_from(text: String) -> Result<Self, UnknownRevision> {
        text.parse()
    }
}

impl From<Revision> for &'static str {
    fn from(revision: Revision) -> Self {
        revision.as_str()
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// An unbroken range of revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revisions {
    pub first: Revision,
    pub last: Revision,
}

impl Revisions {
    pub const ALL: Self = Self::since(Revision::V2024_11_05);
    pub const HANDSHAKE: Self = Self::until(Era::Handshake.newest());
    pub const STATELESS: Self = Self::since(Revision::V2026_07_28);

    pub const fn between(first: Revision, last: Revision) -> Self {
        Self { first, last }
    }

    pub const fn only(revision: Revision) -> Self {
        Self::between(revision, revision)
    }

    /// `first` and every later revision, including those still to come.
    pub const fn since(first: Revision) -> Self {
        Self::between(first, Era::Stateless.newest())
    }

    pub const fn until(last: Revision) -> Self {
        Self::between(Revision::V2024_11_05, last)
    }

    pub const fn contains(self, revision: Revision) -> bool {
        self.first as u8 <= revision as u8 && revision as u8 <= self.last as u8
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = Revision> {
        Revision::ALL.iter().copied().filter(move |revision| self.contains(*revision))
    }

    /// The dates, separated by commas.
    pub fn listed(self) -> String {
        self.iter().map(Revision::as_str).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Revisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last { self.first.fmt(f) } else { write!(f, "{} to {}", self.first, self.last) }
    }
}
