//! From text to a document: the quick parser, and the thorough one for what that gives up on.

use std::ops::Range;

use serde_json::Value;

use super::document::Document;
use super::{quick, thorough};

impl Document {
    /// Reads all that the grammar allows, at any depth.
    pub fn parse(text: impl AsRef<str>) -> serde_json::Result<Self> {
        Self::parse_noting(text.as_ref(), |_, _| ())
    }

    /// Also shows `member` the name and place of each value of a top-level object, perhaps twice.
    #[inline]
    pub(crate) fn parse_noting(
        text: &str,
        mut member: impl FnMut(&[u8], Range<usize>),
    ) -> serde_json::Result<Self> {
        quick::parse(text, &mut member).map_or_else(|| thorough::parse(text, member), Ok)
    }
}

impl From<&Value> for Document {
    fn from(value: &Value) -> Self {
        Self::parse(value.to_string()).unwrap_or_default()
    }
}
