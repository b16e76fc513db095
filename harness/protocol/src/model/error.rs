//! How a value differs from what the protocol describes.

use std::fmt;

use crate::Revisions;
use crate::json::Type;

/// One place where params or a result break the revision's schema.
#[derive(Clone, Debug, PartialEq)]
pub struct ShapeError {
    /// From `params` or `result` down: `result.tools[2].inputSchema`.
    pub path: String,
    pub problem: Problem,
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path, self.problem)
    }
}

/// What is wrong there. A `found` string is JSON, cut short.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Missing,
    /// An object has none of the members that would say what kind it is.
    NeedsOneOf {
        members: Vec<&'static str>,
    },
    WrongType {
        expected: String,
        found: Type,
    },
    NotOneOf {
        allowed: Vec<&'static str>,
        found: String,
    },
    OutOfRange {
        expected: &'static str,
        found: String,
    },
    TooMany {
        most: usize,
        found: usize,
    },
    /// A kind of content, or the like, that only other revisions have.
    OtherRevision {
        found: String,
        revisions: Revisions,
    },
}

impl ShapeError {
    /// The path without its indices, `result.tools[].inputSchema`: the same for errors of one cause.
    pub fn key(&self) -> String {
        let mut in_index = false;
        let outside_an_index = |c: &char| {
            in_index = *c == '[' || in_index && c.is_ascii_digit();
            !(in_index && c.is_ascii_digit())
        };
        self.path.chars().filter(outside_an_index).collect()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => write!(f, "is missing"),
            Self::NeedsOneOf { members } => write!(f, "is missing {}", members.join(" or ")),
            Self::WrongType { expected, found } => write!(f, "is {found}, not {expected}"),
            Self::NotOneOf { allowed, found } => match allowed.as_slice() {
                [only] => write!(f, "is {found}, not \"{only}\""),
                _ => write!(f, "is {found}, not one of {}", allowed.join(", ")),
            },
            Self::OutOfRange { expected, found } => write!(f, "is {found}, not {expected}"),
            Self::TooMany { most, found } => write!(f, "has {found} items, more than {most}"),
            Self::OtherRevision { found, revisions } => {
                write!(f, "is {found}, which exists only in {revisions}")
            }
        }
    }
}
