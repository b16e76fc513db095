//! What a comparison finds, and where.

use protocol::text::clip;
use serde_json::Value;

use super::alternative::Kind;

/// How deep in a value a place may lie.
pub const MAX_DEPTH: usize = 64;

/// A place where the outer schema falls short of the inner.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    /// Into the value, such as `filter.tags[]`. It is empty for the value itself.
    pub path: String,
    pub lack: Lack,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    /// The outer schema takes none of the `lost` kinds, only those `kept`.
    Kinds {
        lost: Vec<Kind>,
        kept: Vec<Kind>,
    },
    Values(Vec<Value>),
    /// The outer schema's keyword is stricter.
    Keyword {
        name: &'static str,
        inner: Option<Value>,
        outer: Value,
    },
    /// The outer schema requires a property, which the inner leaves optional or does not declare.
    Required {
        is_declared: bool,
    },
    /// The outer schema does not declare a property of the inner. Unless it forbids it, a validator does not mind.
    Undeclared {
        is_forbidden: bool,
    },
    /// One of the inner schema's alternatives has no counterpart. This is what tells it from the others.
    Alternative(Option<(String, Value)>),
    /// Why there is no telling, as the end of a sentence about the schema.
    Unknown(String),
}

impl Lack {
    /// Whether a validator rejects some value for it.
    pub fn rejects(&self) -> bool {
        !matches!(self, Self::Undeclared { is_forbidden: false } | Self::Unknown(_))
    }
}

#[derive(Clone, Default)]
pub struct Place {
    pub path: String,
    pub depth: usize,
}

impl Place {
    pub fn member(&self, name: &str) -> Self {
        self.below(&format!("{}{}", if self.path.is_empty() { "" } else { "." }, clip(name, 60)))
    }

    pub fn below(&self, step: &str) -> Self {
        Self { path: format!("{}{step}", self.path), depth: self.depth + 1 }
    }

    pub fn gap(&self, lack: Lack) -> Gap {
        Gap { path: self.path.clone(), lack }
    }
}
