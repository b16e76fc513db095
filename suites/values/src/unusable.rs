//! Why a schema gives no values.

use jsonschema::ReferencingError;
use protocol::text::clip;

/// Why we cannot work with a schema. Only the first two are the subject's fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("is not a valid JSON Schema: {0}")]
    Invalid(String),
    #[error("has a $ref that leads nowhere: {0}")]
    DanglingRef(String),
    #[error("has a $ref to another document, which we never fetch")]
    ExternalRef,
    #[error("is in a dialect that we do not know")]
    UnknownDialect,
    #[error("is too large, or its references or alternatives multiply past our limit")]
    TooCostly,
    #[error("is nested more than {} levels deep, or has too many values", protocol::json::MAX_DEPTH)]
    TooDeep,
    #[error("cannot be compiled: {0}")]
    Unsupported(String),
    #[error("admits no value that we can build")]
    NoValue,
    #[error("admits only values that could name real data, and --disposable is not set")]
    NoSafeValue,
}

impl From<ReferencingError> for Unusable {
    fn from(error: ReferencingError) -> Self {
        match error {
            ReferencingError::Unretrievable { .. } => Self::ExternalRef,
            ReferencingError::PointerToNowhere { .. } | ReferencingError::NoSuchAnchor { .. } => {
                Self::DanglingRef(clip(&error.to_string(), 120).into_owned())
            }
            _ => Self::Unsupported(clip(&error.to_string(), 120).into_owned()),
        }
    }
}
