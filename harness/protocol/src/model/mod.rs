//! The protocol model: one description of every method, its params and its result, for all revisions.
//!
//! `method` says who sends what; `messages` and `types` describe params and results in the terms of
//! `shape`; `check` and [`generate`] read that description. A new revision is an edit to the first three.

mod check;
mod choices;
mod error;
mod extensions;
pub mod generate;
pub mod hard;
mod messages;
mod method;
mod shape;
mod types;

pub use check::MAX_ERRORS;
pub use choices::Choices;
pub use error::{Problem, ShapeError};
pub use extensions::*;
pub use method::{Gate, Method};

use crate::{Json, Revision, Role};

/// Where `params` break the schema of `revision`. Absent params are read as `{}`.
pub fn check_params(method: Method, revision: Revision, params: Json<'_>) -> Vec<ShapeError> {
    check::check(&messages::params(method, revision), revision, params, "params")
}

/// Where `result` breaks the schema of `revision`. A task or a request for input is held to its own
/// shape; whether it may answer this request at all is not a question of shape.
pub fn check_result(method: Method, revision: Revision, result: Json<'_>) -> Vec<ShapeError> {
    let check = |shape| check::check(&shape, revision, result, "result");
    let complete = messages::result(method, revision);
    if revision.is_stateless() && method.sent_by(Role::Client, revision) {
        return check(match result.get("resultType").as_bytes() {
            None | Some(b"complete") => complete,
            Some(b"input_required") => messages::INPUT_REQUIRED,
            Some(b"task") => messages::EXTENSION_TASK_CREATED,
            Some(_) => messages::EXTENSION_RESULT,
        });
    }
    let can_be_a_task = revision == Revision::V2025_11_25
        && matches!(method, Method::CallTool | Method::CreateMessage | Method::Elicit);
    if can_be_a_task && result.get("task").exists() {
        let errors = check(messages::CORE_TASK_CREATED);
        // `task` may also be a member of the sender's own in an ordinary result.
        return if errors.is_empty() || check(complete).is_empty() { Vec::new() } else { errors };
    }
    check(complete)
}

/// Where the `data` of `error` breaks the schema, for the codes whose data `revision` defines.
pub fn check_error(revision: Revision, error: Json<'_>) -> Vec<ShapeError> {
    let shape = error.get("code").as_i64().and_then(|code| messages::error_data(code, revision));
    shape.map_or_else(Vec::new, |shape| check::check(&shape, revision, error.get("data"), "error.data"))
}

/// Where the `_meta.ui` of a tool breaks the types of MCP Apps.
pub fn check_tool_ui(revision: Revision, ui: Json<'_>) -> Vec<ShapeError> {
    check::check(&messages::TOOL_UI, revision, ui, "_meta.ui")
}

/// The same for a view.
pub fn check_view_ui(revision: Revision, ui: Json<'_>) -> Vec<ShapeError> {
    check::check(&messages::VIEW_UI, revision, ui, "_meta.ui")
}
