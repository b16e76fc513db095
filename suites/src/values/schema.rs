//! Validation against a subject's schema: offline, and at a bounded cost.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ReferencingError, ValidationError, Validator};
use mcp_caliper_harness::text::clip;
use serde_json::Value;

use super::graph::Graph;

const MAX_BACKTRACKS: usize = 20_000;
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;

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
    #[error(
        "is nested more than {} levels deep, or has too many values",
        mcp_caliper_harness::json::MAX_DEPTH
    )]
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

/// What a schema with no `$schema` is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undeclared {
    Draft2020,
    AnyDraft,
}

/// The dialect in which `schema` is valid.
pub fn dialect_of(schema: &Value, undeclared: Undeclared) -> Result<Draft, Unusable> {
    let draft = Draft::Draft202012.detect(schema);
    let may_be_older = undeclared == Undeclared::AnyDraft && schema.get("$schema").is_none();
    check_against_metaschema(schema, draft).or_else(|error| {
        let mut older = [Draft::Draft7, Draft::Draft4].into_iter().filter(|_| may_be_older);
        older.find_map(|draft| check_against_metaschema(schema, draft).ok()).ok_or(error)
    })
}

fn check_against_metaschema(schema: &Value, draft: Draft) -> Result<Draft, Unusable> {
    let metaschema = match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validator(),
        Draft::Draft6 => jsonschema::draft6::meta::validator(),
        Draft::Draft7 => jsonschema::draft7::meta::validator(),
        Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
        Draft::Draft202012 => jsonschema::draft202012::meta::validator(),
        _ => return Err(Unusable::UnknownDialect),
    };
    if metaschema.is_valid(schema) {
        return Ok(draft);
    }
    // The formats of a metaschema, such as that of `pattern`, are only recommended.
    let mut errors = metaschema.iter_errors(schema);
    match errors.find(|error| !matches!(error.kind(), ValidationErrorKind::Format { .. })) {
        Some(error) => Err(Unusable::Invalid(locate(&error, &error.to_string()))),
        None => Ok(draft),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    Fits,
    /// Where and how. It quotes no text of the value, which may be private.
    Breaks(String),
    /// Finding out would cost too much.
    Undecided,
}

/// A compiled schema. `format` is not asserted.
pub struct Schema {
    graph: Graph,
    validator: Validator,
}

impl Schema {
    pub fn new(schema: &Value) -> Result<Self, Unusable> {
        let draft = dialect_of(schema, Undeclared::AnyDraft)?;
        let graph = Graph::new(schema, draft)?;
        let patterns = PatternOptions::fancy_regex()
            .backtrack_limit(MAX_BACKTRACKS)
            .size_limit(MAX_COMPILED_PATTERN_BYTES);
        let options = jsonschema::options().offline().with_draft(draft).with_pattern_options(patterns);
        let validator = options.should_validate_formats(false).build(schema);
        let validator =
            validator.map_err(|error| Unusable::Unsupported(locate(&error, &error.to_string())))?;
        Ok(Self { graph, validator })
    }

    /// Whether every `$ref` of `schema` can be followed, which is cheaper to learn than compiling it.
    pub fn follow_refs(schema: &Value, draft: Draft) -> Result<(), Unusable> {
        Graph::new(schema, draft).map(drop)
    }

    pub fn check(&self, value: &Value) -> Fit {
        if !self.graph.can_afford(value) {
            return Fit::Undecided;
        }
        match self.validator.validate(value) {
            Ok(()) => Fit::Fits,
            Err(error) if matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) => {
                Fit::Undecided
            }
            Err(error) => {
                Fit::Breaks(locate(&error, &error.masked_with(outline(error.instance())).to_string()))
            }
        }
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.graph.can_afford(value) && self.validator.is_valid(value)
    }

    pub(super) fn graph(&self) -> &Graph {
        &self.graph
    }
}

fn locate(error: &ValidationError, what: &str) -> String {
    match error.instance_path().as_str() {
        "" => clip(what, 160).into_owned(),
        path => format!("at {}, {}", clip(path, 120), clip(what, 160)),
    }
}

fn outline(value: &Value) -> String {
    match value {
        Value::String(_) => "a string".into(),
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        scalar => scalar.to_string(),
    }
}
