//! What each message of the side that runs a task must hold.

use protocol::model::{Problem, ShapeError, check_result};
use values::formats;

use super::state::{self, METHODS, Status, augmenting, related_task};
use crate::prelude::*;

pub const NEEDS: &str = "a tool that runs as a task; allow one with --call";

pub fn register(suite: &mut Suite) {
    use tasks::*;
    let reads = Reads::BeyondPlain(METHODS);
    suite.rule([TIMESTAMPS, TTL_REPORTED, EXT_SHAPE], reads, bookkeeping).needs(NEEDS);
    suite
        .rule([FAILED_HAS_MESSAGE, EXT_FAILED_HAS_MESSAGE], reads, failure_is_explained)
        .needs("a task that fails");
    suite
        .rule(
            [RESULT_HAS_RELATED_META, NO_REDUNDANT_META, RELATED_META],
            Reads::BeyondPlain(METHODS),
            related_meta,
        )
        .needs(NEEDS);
    suite
        .rule([EXT_GET_PAYLOAD, EXT_NOTIFICATION_PAYLOAD, EXT_TOOL_ERROR_IS_COMPLETED], reads, payload)
        .needs(NEEDS);
    suite.rule([EXT_UPDATE_ACKED, EXT_CANCEL_ACKED], reads, acknowledgement).needs(NEEDS);
    suite.rule([CANCEL_SETS_STATUS, CANCEL_TERMINAL_CODE], reads, cancellation).needs(NEEDS);
    suite.rule([PARAM_ID_WINS, EXT_GET_PAYLOAD], reads, names_the_task_asked_for).needs(NEEDS);
}

pub fn is_about_a_task(m: &Seen, method: Method) -> bool {
    !m.is_plain && METHODS.contains(&method) && (augmenting(method).is_none() || state::created(m).is_some())
}

/// Where the shape rule files a mismatch in a message about a task: nowhere, if a rule here reports it.
pub fn requirements_for(m: &Seen, error: &ShapeError) -> Vec<Req> {
    let member = error.path.rsplit('.').next().unwrap_or_default();
    let is_missing = error.problem == Problem::Missing;
    match member {
        "resultType" if is_missing => vec![jsonrpc::RESULT_TYPE_PRESENT],
        "createdAt" | "lastUpdatedAt" => vec![tasks::TIMESTAMPS, tasks::EXT_SHAPE],
        "ttl" if is_missing && m.method() == Some(Method::GetTask) => vec![],
        "result" | "error" | "inputRequests" if is_missing => vec![],
        _ => vec![tasks::SHAPE, tasks::EXT_SHAPE],
    }
}

fn bookkeeping(m: &Seen, out: &mut Checks) {
    let listed = m.result().get("tasks").items().filter(|_| m.method() == Some(Method::ListTasks));
    for task in state::reported(m).into_iter().chain(listed) {
        // The shape rule reports one that is missing or not a string.
        for (name, text) in ["createdAt", "lastUpdatedAt"].map(|name| (name, task.get(name))) {
            let Some(stamp) = text.as_str() else { continue };
            out.check([tasks::TIMESTAMPS, tasks::EXT_SHAPE], formats::is_timestamp(stamp), || Violation {
                // Only 2025-11-25 has a MUST for the form, and only for responses.
                warn_only: m.revision.is_stateless() || !m.is_response(),
                ..Violation::new(format!("{name} is {text:.60}, which is not an ISO 8601 timestamp"))
                    .key(name)
            });
        }
        if m.method() == Some(Method::GetTask) {
            out.check(tasks::TTL_REPORTED, task.get("ttl").exists(), || "the result of tasks/get has no ttl");
        }
    }
}

fn failure_is_explained(m: &Seen, out: &mut Checks) {
    if m.is_result_of(Method::GetTask) && Status::of(m.result()) == Some(Status::Failed) {
        let is_explained =
            m.result().get("statusMessage").as_str().is_some_and(|text| !text.trim().is_empty());
        out.check(
            [tasks::FAILED_HAS_MESSAGE, tasks::EXT_FAILED_HAS_MESSAGE],
            is_explained,
            || "a failed task has no statusMessage",
        );
    }
}

fn related_meta(m: &Seen, out: &mut Checks) {
    let Some(method) = m.method().filter(|_| !m.is_error()) else { return };
    let given = related_task(m).get("taskId");
    let names = |owed: Json| given.exists() && given.as_bytes() == owed.as_bytes();
    match (method, m.request()) {
        (Method::TaskResult, Some(request)) => {
            out.check(tasks::RESULT_HAS_RELATED_META, names(request.params().get("taskId")), || {
                format!("in the result of tasks/result, the related task is {given}")
            });
        }
        (Method::CreateMessage | Method::Elicit, Some(request))
            if related_task(request).exists() && state::created(m).is_none() =>
        {
            out.check(tasks::RELATED_META, names(related_task(request).get("taskId")), || {
                format!("in the answer to a task's {method}, the related task is {given}")
            });
        }
        (Method::CallTool | Method::CreateMessage | Method::Elicit, _) => {}
        _ => out.check(tasks::NO_REDUNDANT_META, !related_task(m).exists(), || {
            Violation::new(format!("related-task metadata is repeated in {method}")).key(method.as_str())
        }),
    }
}

fn payload(m: &Seen, out: &mut Checks) {
    let Some(task) = state::reported(m).filter(|_| m.method() != Some(Method::CallTool)) else { return };
    let Some(status) = Status::of(task) else { return };
    let is_tool_error = task.path("result.isError").is_true() || task.path("error.isError").is_true();
    if is_tool_error {
        out.check(
            tasks::EXT_TOOL_ERROR_IS_COMPLETED,
            status != Status::Failed,
            || "a task whose tool result has isError is failed, not completed",
        );
    }
    let flaw = match status {
        Status::InputRequired if !task.get("inputRequests").is_object() => Some("no inputRequests".into()),
        Status::Completed if !task.get("result").is_object() => Some("no result".into()),
        Status::Completed => {
            // The specification's own examples leave resultType out of a nested result.
            let errors = check_result(Method::CallTool, m.revision, task.get("result"));
            errors
                .iter()
                .find(|error| error.path != "result.resultType")
                .map(|error| format!("no tool result: {error}"))
        }
        Status::Failed if !task.get("error").is_object() && !is_tool_error => Some("no error".into()),
        _ => None,
    };
    let requirement = if m.is_response() { tasks::EXT_GET_PAYLOAD } else { tasks::EXT_NOTIFICATION_PAYLOAD };
    out.check(requirement, flaw.is_none(), || {
        Violation::new(format!("a task that is {} has {}", status.as_str(), flaw.unwrap_or_default()))
            .key(status.as_str())
    });
}

fn acknowledgement(m: &Seen, out: &mut Checks) {
    let (requirement, method) = match m.method().filter(|_| m.is_result()) {
        Some(method @ Method::UpdateTask) => (tasks::EXT_UPDATE_ACKED, method),
        Some(method @ Method::CancelTask) => (tasks::EXT_CANCEL_ACKED, method),
        _ => return,
    };
    match m.result().entries().find(|(name, _)| !["resultType", "_meta"].contains(name)) {
        Some((name, _)) => {
            out.fail(requirement, format!("the result of {method} is not empty: it has {name:.40}"))
        }
        None => out.pass(requirement),
    }
}

fn cancellation(m: &Seen, out: &mut Checks) {
    match Status::of(m.result()).filter(|_| m.is_result_of(Method::CancelTask)) {
        Some(ended @ (Status::Completed | Status::Failed)) => out.fail(
            tasks::CANCEL_TERMINAL_CODE,
            format!("cancelling a task that is {} got a result, not error -32602", ended.as_str()),
        ),
        Some(status) => out.check(tasks::CANCEL_SETS_STATUS, status == Status::Cancelled, || {
            format!("the result of tasks/cancel has status {}, not cancelled", status.as_str())
        }),
        None => {}
    }
}

/// It only fails: a pass takes a request that offers another task to confuse it with.
fn names_the_task_asked_for(m: &Seen, out: &mut Checks) {
    let Some(request) = m.request().filter(|_| m.is_result_of(Method::GetTask)) else { return };
    let [asked, got] = [request.params(), m.result()].map(|part| part.get("taskId").as_str());
    if asked.zip(got).is_some_and(|(asked, got)| asked != got) {
        out.fail(
            [tasks::PARAM_ID_WINS, tasks::EXT_GET_PAYLOAD],
            "tasks/get reported on another task than the one in params.taskId",
        );
    }
}
