//! Log messages, at the level of the session or of the request.

use protocol::Method;
use serde::{Deserialize, Serialize};

use super::stop::{Members, Outcome};
use super::tools::{Call, text_result};
use crate::Wire;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl Level {
    pub fn read(value: &Value) -> Option<Self> {
        Self::deserialize(value).ok().filter(|_| value.is_string())
    }
}

pub fn set_level(wire: &Wire) -> Outcome {
    wire.session.0.log_level.set(wire.params().required("level", Level::read)?);
    Ok(json!({}))
}

pub fn log(wire: &Wire, level: Level, message: &str) {
    let threshold = if wire.revision().is_stateless() {
        Level::read(wire.request().meta(meta_key::LOG_LEVEL))
    } else {
        Some(wire.session.0.log_level.get())
    };
    if wire.server().config().features.logging && threshold.is_some_and(|threshold| level >= threshold) {
        wire.emit_notification(Method::Log, json!({"level": level, "logger": "reference", "data": message}));
    }
}

pub fn log_at_each_level(call: &Call) -> Outcome {
    use Level::{Alert, Critical, Debug, Emergency, Error, Info, Notice, Warning};
    for level in [Debug, Info, Notice, Warning, Error, Critical, Alert, Emergency] {
        log(&call.wire, level, "This is only an exercise.");
    }
    Ok(text_result("Logged once at each level."))
}
