//! When a task may be handed out, and how it begins.

use super::receiver::NEEDS;
use super::state::{
    self, ListedSupport, Status, Support, augmenting, has_extension, is_augmented, is_declared,
};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    use Method::*;
    use tasks::*;
    let reads = Reads::BeyondPlain(&[CallTool, CreateMessage, Elicit, ListTools, ToolsChanged]);
    suite
        .rule([CAPABILITY_DECLARED, CREATE_RETURNS_TASK, STARTS_WORKING], reads, Creation::default())
        .needs(NEEDS);
    suite
        .rule([EXT_DECLARED, EXT_TASK_NEEDS_CAPABILITY, EXT_RESULT_TYPE], Reads::Messages, extension_creation)
        .only(&[Form::Result])
        .needs(NEEDS);
}

/// For a task that was made for a request of `method`.
pub fn undeclared(method: Method) -> String {
    let capability = augmenting(method).unwrap_or("tasks");
    format!(
        "{method} was answered with a task, but the capabilities lack {capability}, so no peer may ask for one"
    )
}

#[derive(Clone, Default)]
struct Creation(ListedSupport);

impl Rule for Creation {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        self.0.learn(m);
        let Some((request, method)) = m.request().zip(m.method()) else { return };
        let Some(capability) = augmenting(method) else { return };
        let declared = m.talk.capabilities(m.sender()).is_some_and(|all| is_declared(all.path(capability)));
        // A tool that forbids tasks only should refuse to be called as one.
        let runs_as_task = method != Method::CallTool
            || self.0.of_call(request).is_some_and(|support| support != Support::Forbidden);
        match state::created(m) {
            Some(task) if is_augmented(request) => {
                out.pass(tasks::CREATE_RETURNS_TASK);
                out.check(tasks::CAPABILITY_DECLARED, declared, || undeclared(method));
                starts_working(task, out);
            }
            Some(_) => {
                // With these it may be the request's own result, which has a member named task.
                let warn_only = ["content", "action"].into_iter().any(|name| m.result().get(name).exists());
                let unasked =
                    Violation::new(format!("{method} with no params.task was answered with a task"));
                out.fail(tasks::CREATE_RETURNS_TASK, unasked.warn_only_if(warn_only));
            }
            None if !m.is_result() || m.result().get("isError").is_true() => {}
            None if declared && runs_as_task && is_augmented(request) => out.fail(
                tasks::CREATE_RETURNS_TASK,
                format!(
                    "{capability} is declared, but {method} with params.task got its own result, not a task"
                ),
            ),
            None => {}
        }
    }
}

/// A handle shows the task as it is by then, so it never proves how the task began.
fn starts_working(task: Json, out: &mut Checks) {
    let has_moved_on = task.get("createdAt").as_str() != task.get("lastUpdatedAt").as_str();
    match Status::of(task) {
        Some(Status::Working) => out.pass(tasks::STARTS_WORKING),
        Some(status) if !has_moved_on => {
            let status = status.as_str();
            let message =
                format!("a task that has not been updated since its creation is {status}, not working");
            out.fail(tasks::STARTS_WORKING, Violation::new(message).warn_only());
        }
        _ => {}
    }
}

fn extension_creation(m: &Seen, out: &mut Checks) {
    let (Some(request), Some(method)) = (m.request().filter(|_| m.is_result()), m.method()) else { return };
    let kind = m.result().get("resultType");
    let is_handle = m.result().get("taskId").exists() && m.result().get("status").exists();
    match method {
        Method::CallTool if kind == "task" => {
            out.pass(tasks::EXT_RESULT_TYPE);
            let asked = has_extension(request.meta().get(meta_key::CLIENT_CAPABILITIES));
            out.check(
                tasks::EXT_TASK_NEEDS_CAPABILITY,
                asked,
                || "a request that did not declare the tasks extension was answered with a task",
            );
            if let Some(capabilities) = m.talk.capabilities(Role::Server) {
                out.check(
                    tasks::EXT_DECLARED,
                    has_extension(capabilities),
                    || "a task was created, but server/discover does not list the tasks extension",
                );
            }
        }
        Method::CallTool if is_handle && !m.result().get("content").at(0).exists() => {
            out.fail(tasks::EXT_RESULT_TYPE, format!("a new task has resultType {kind}, not \"task\""));
        }
        Method::GetTask | Method::UpdateTask | Method::CancelTask if kind.exists() => {
            out.check(tasks::EXT_RESULT_TYPE, kind == "complete", || {
                Violation::new(format!("the result of {method} has resultType {kind}, not \"complete\""))
                    .key(method.as_str())
            });
        }
        _ if kind == "task" => out.fail(tasks::EXT_RESULT_TYPE, format!("{method} was answered with a task")),
        _ => {}
    }
}
