//! What a server of the extension has kept of the design of 2025-11-25. Its text forbids none of it.

use super::running::{Running, about, declared, declaring, task_tools};
use super::state::{self, METHODS};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.rule(tasks::EXT_NO_LEFTOVERS, Reads::Methods(METHODS), old_members).needs("a server with tasks");
    suite.server(tasks::EXT_NO_LEFTOVERS, speak_the_old_design);
}

fn old_members(m: &Seen, out: &mut Checks) {
    let Some(task) = state::reported(m) else { return };
    let old =
        ["ttl", "pollInterval", "requestState", "task"].into_iter().find(|name| task.get(name).exists());
    let related =
        task.path("result._meta").get(meta_key::RELATED_TASK).exists().then_some("related-task metadata");
    match old.or(related) {
        Some(name) => out.fail(
            tasks::EXT_NO_LEFTOVERS,
            Violation::new(format!("a task has {name}, which the extension does not define")).key(name),
        ),
        None => out.pass(tasks::EXT_NO_LEFTOVERS),
    }
}

async fn speak_the_old_design(s: &Server) -> Verdict {
    declared(s)?;
    let both = || "server/discover has capabilities.tasks beside the extension";
    s.record(tasks::EXT_NO_LEFTOVERS, ensure(!s.declares("tasks"), both))?;
    let listed = declaring(s, s.request(Method::ListTasks)).unlawful().send().await?;
    listed.expect_error(code::METHOD_NOT_FOUND, "tasks/list, which the extension has dropped,")?;
    if let Some(tool) = survey::of(s).await?.quick().find(|tool| tool.read_only) {
        tool.call(s)
            .param("task", json!({}))
            .send()
            .await?
            .expect_result("a call with the old params.task")?;
    }
    let task = Running::first(s, &task_tools(s).await?).await?;
    let fetched = about(s, Method::TaskResult, &task.id).unlawful().probe().await?;
    fetched.map_or(Ok(()), |reply| {
        reply.expect_error(code::METHOD_NOT_FOUND, "tasks/result, which the extension has dropped,")
    })
}
