//! From text to a document: the quick parser, and the thorough one for what that gives up on.

use std::ops::Range;

use serde_json::Value;

use super::document::Document;
use super::{quick, thorough};

impl Document {
    /// Reads all that the grammar allows, at any depth.
    pub fn parse(text: impl AsRef<str>) -> serde_json::Result<Self> {
        quick::parse(text.as_ref(), |_, _| ()).map_or_else(|| thorough::parse(text.as_ref()), Ok)
    }

    /// Reads ordinary JSON, and shows `member` the name and place of each value of a top-level object.
    /// `None` does not mean that the text is not JSON: ask [`Self::parse`].
    pub(crate) fn parse_quickly(text: &str, member: impl FnMut(&[u8], Range<usize>)) -> Option<Self> {
        quick::parse(text, member)
    }

    /// Where the text is not JSON, the root is missing.
    pub(crate) fn parse_or_keep(text: &str) -> Self {
        Self::parse(text).unwrap_or_else(|_| Self {
            nodes: Vec::new(),
            strings: text.into(),
            length: text.len(),
        })
    }
}

impl From<&Value> for Document {
    fn from(value: &Value) -> Self {
        Self::parse_or_keep(&value.to_string())
    }
}

/// For differential fuzzing: whether serde_json reads `text` as the quick parser does, if that accepts it.
pub fn parsers_agree(text: &str) -> bool {
    quick::parse(text, |_, _| ()).is_none_or(|quick| {
        let written = |document: &Document| serde_json::to_string(&document.root()).ok();
        let is_same = |thorough: Document| written(&thorough) == written(&quick);
        serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
            && thorough::parse(text).is_ok_and(is_same)
    })
}
