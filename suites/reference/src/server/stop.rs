//! The ways in which a request ends without its result.

pub use protocol::wire::code::*;

use crate::prelude::*;

pub type Outcome<T = Value> = Result<T, Stop>;

#[derive(Clone, Debug)]
pub enum Stop {
    /// A JSON-RPC error object.
    Error(Value),
    /// An `input_required` result.
    InputRequired(Value),
    /// The work itself failed: `isError` from a tool, and an internal error from anything else.
    Failed(String),
}

impl Stop {
    pub fn error(code: i64, message: impl Into<String>) -> Self {
        Self::Error(json!({"code": code, "message": message.into()}))
    }

    pub fn with_data(code: i64, message: impl Into<String>, data: Value) -> Self {
        Self::Error(json!({"code": code, "message": message.into(), "data": data}))
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::error(INVALID_PARAMS, message)
    }

    pub fn failed(why: impl Into<String>) -> Self {
        Self::Failed(why.into())
    }
}

/// Reads members of `params`, refusing with -32602 what has the wrong type.
pub trait Members {
    fn optional<'a, T>(&'a self, key: &str, read: fn(&'a Value) -> Option<T>) -> Outcome<Option<T>>;

    fn required<'a, T>(&'a self, key: &str, read: fn(&'a Value) -> Option<T>) -> Outcome<T> {
        self.optional(key, read)?.ok_or_else(|| Stop::invalid_params(format!("{key} is missing")))
    }
}

impl Members for Value {
    fn optional<'a, T>(&'a self, key: &str, read: fn(&'a Value) -> Option<T>) -> Outcome<Option<T>> {
        let mistyped = || Stop::invalid_params(format!("{key} has an invalid value"));
        self.get(key).map(|member| read(member).ok_or_else(mistyped)).transpose()
    }
}

pub fn as_object(value: &Value) -> Option<&Value> {
    value.is_object().then_some(value)
}

/// An object whose members are all strings.
pub fn as_strings(value: &Value) -> Option<&Value> {
    value.as_object()?.values().all(Value::is_string).then_some(value)
}

/// A string or an integer, as ids and progress tokens are.
pub fn as_id(value: &Value) -> Option<&Value> {
    (value.is_string() || value.as_f64().is_some_and(|number| number.fract() == 0.0)).then_some(value)
}
