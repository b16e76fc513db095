//! Scenarios for the tasks of 2025-11-25, where the requestor asks for a task.

pub(crate) mod follow;

use super::creation::undeclared;
use super::ids::{NO_SUCH_TASK, UNKNOWN, expect_code};
use super::running::{Running, about, declared, task_tools};
use super::state::{self, Status, Support};
use crate::common::inventory::MAX_PAGES;
use crate::prelude::*;

const RUNS_TASKS: &str = "tasks.requests.tools.call";

pub fn register(suite: &mut Suite) {
    suite
        .server(tasks::UNDECLARED_IGNORES_TASK, augment_what_is_not_declared)
        .also(tasks::CAPABILITY_DECLARED);
    suite.server(tasks::TOOL_FORBIDDEN_CODE, augment_a_plain_tool);
    suite.server(tasks::TOOL_REQUIRED_CODE, call_a_task_tool_plainly);
    suite.server(tasks::UNKNOWN_ID_CODE, manage_an_unknown_task);
    suite.server(tasks::PARAM_ID_WINS, name_two_tasks_at_once);
    suite
        .server(tasks::CANCEL_SETS_STATUS, cancel_a_task)
        .also([tasks::CANCEL_IS_FINAL, tasks::CANCEL_TERMINAL_CODE]);
    suite.server(tasks::LIST_COMPLETE, list_our_tasks);
    suite.server(tasks::LIST_BAD_CURSOR_CODE, list_tasks_from_a_made_up_cursor);
}

pub fn offers(s: &Server, capability: &str) -> Verdict {
    declared(s)?;
    if s.declares(capability) { Ok(()) } else { skip(format!("the server does not declare {capability}")) }
}

fn as_task(request: Request<'_>) -> Request<'_> {
    request.param("task", json!({"ttl": 1000})).unlawful()
}

/// Cancels a task that should never have been made.
fn disown(s: &Server, reply: &Reply) -> bool {
    let id = state::handle(reply.result(), s.revision()).and_then(|task| task.get("taskId").as_str());
    id.map(|id| about(s, Method::CancelTask, id).unlawful().start()).is_some()
}

/// The text binds only those who run tasks, and forbids a client to ask the others for one.
async fn augment_what_is_not_declared(s: &Server) -> Verdict {
    if !s.declares(RUNS_TASKS) {
        return look_for_undeclared_tasks(s).await;
    }
    let list = List::ALL.into_iter().find(|list| s.declares(list.capability()));
    let request = || list.map_or_else(|| s.cheap_request(), |list| list.page(s, None));
    let method = list.map_or(s.barrier_method(), List::method);
    skip_if(!request().send().await?.is_result(), format!("the server refuses {method} anyway"))?;
    let reply = as_task(request()).send().await?;
    let got = if disown(s, &reply) { "a task".into() } else { reply.to_string() };
    ensure(reply.is_result() && state::handle(reply.result(), s.revision()).is_none(), || {
        reply.violation(format!(
            "{method} cannot be a task, so params.task is to be ignored, but it got {got}"
        ))
    })
}

/// A tool that is listed as running as a task may do so, although no client is allowed to find out.
async fn look_for_undeclared_tasks(s: &Server) -> Verdict {
    let listing = List::Tools.listing(s).await?;
    let is_offered = |(name, listed): &(&str, Json)| {
        Support::of(*listed) != Support::Forbidden && s.run().gate.allows(name)
    };
    let tools = listing.distinct().filter(is_offered);
    let mut tools = tools.filter_map(|(name, listed)| Tool::new(s.run(), name, listed).ok());
    if let Some(tool) = tools.find(|tool| tool.read_only && !tool.does(Hint::OneTime)) {
        let mut call = as_task(tool.call(s)).start()?;
        let reply = call.within(Timing::QUICK_TOOL).await;
        match reply.map_err(|stop| stop.blaming(robustness::INVALID_INPUT))? {
            Some(reply) if disown(s, &reply) => {
                s.record(tasks::CAPABILITY_DECLARED, fail(reply.violation(undeclared(Method::CallTool))))?;
            }
            Some(_) => {}
            None => call.cancel()?,
        }
    }
    offers(s, RUNS_TASKS)
}

async fn augment_a_plain_tool(s: &Server) -> Verdict {
    offers(s, RUNS_TASKS)?;
    let survey = survey::of(s).await?;
    let tool = survey.quick().find(|tool| {
        !matches!(tool.listing["execution"]["taskSupport"].as_str(), Some("optional" | "required"))
    });
    let tool = tool.ok_or_else(|| survey.lacks("answers at once and forbids tasks"))?;
    let reply = as_task(tool.call(s)).send().await?;
    disown(s, &reply);
    reply.expect_error(code::METHOD_NOT_FOUND, &format!("calling {tool} as a task, which it forbids,"))
}

async fn call_a_task_tool_plainly(s: &Server) -> Verdict {
    let tools = task_tools(s).await?;
    let tool = tools
        .iter()
        .find(|tool| tool.only_as_task)
        .map(|tool| &tool.tool)
        .or_skip("no tool that we may call requires a task")?;
    let reply = tool.call(s).unlawful().send().await?;
    disown(s, &reply);
    let violation = || {
        tool.violation(
            &reply,
            format!("a plain call of {tool}, which requires a task, got {reply}, not error -32601"),
        )
    };
    match reply.error_code() {
        Some(code::METHOD_NOT_FOUND) => Ok(()),
        // The same page also allows -32600, so the form of a refusal only warns.
        _ if reply.is_refusal() || reply.result().get("isError").is_true() => fail(violation().warn_only()),
        _ => fail(violation()),
    }
}

async fn manage_an_unknown_task(s: &Server) -> Verdict {
    offers(s, RUNS_TASKS)?;
    let cancel = s.declares("tasks.cancel").then_some(Method::CancelTask);
    for method in [Method::GetTask, Method::TaskResult].into_iter().chain(cancel) {
        let reply = about(s, method, NO_SUCH_TASK).send().await?;
        s.record(tasks::UNKNOWN_ID_CODE, expect_code(&reply, code::INVALID_PARAMS, method, UNKNOWN))?;
    }
    Ok(())
}

async fn name_two_tasks_at_once(s: &Server) -> Verdict {
    let tools = task_tools(s).await?;
    let (named, other) = (Running::first(s, &tools).await?, Running::first(s, &tools).await?);
    if named.id == other.id || named.get().await?.result().get("taskId") != named.id.as_str() {
        return skip("it needs two tasks that tasks/get finds and tells apart");
    }
    let request = named.request(Method::GetTask).meta(meta_key::RELATED_TASK, json!({"taskId": other.id}));
    let reply = request.unlawful().send().await?;
    skip_if(!reply.is_result() && !named.get().await?.is_result(), "the task expired meanwhile")?;
    let got = reply.expect_result("tasks/get with another task in _meta")?.get("taskId");
    ensure(
        got == named.id.as_str(),
        || "tasks/get reported on the task in _meta, not the one in params.taskId",
    )
}

/// The rules judge the statuses.
async fn cancel_a_task(s: &Server) -> Verdict {
    offers(s, "tasks.cancel")?;
    for tool in task_tools(s).await?.iter() {
        let Some(task) = Running::start(s, &tool.tool).await? else { continue };
        let reply = task.cancel().await?;
        task.get().await?;
        if Status::of(reply.result()) == Some(Status::Cancelled) {
            sleep(Timing::TASK_CANCELLED).await;
            task.get().await?;
            if task.status() == Some(Status::Cancelled) {
                let again = task.cancel().await?;
                let refused = again.expect_error(code::INVALID_PARAMS, "cancelling a task that is cancelled");
                s.record(tasks::CANCEL_TERMINAL_CODE, refused)?;
            }
            return Ok(());
        }
        ensure(reply.is_result() || task.status().is_none_or(Status::is_terminal), || {
            reply.violation(format!("cancelling a running task got {reply}"))
        })?;
    }
    skip("every task had ended before it could be cancelled")
}

/// The ids on all pages. `list` makes a request for the first.
pub async fn listed_ids<'a>(list: impl Fn() -> Request<'a>) -> Verdict<Vec<String>> {
    let (mut ids, mut request) = (Vec::new(), list());
    for _ in 0..MAX_PAGES {
        let page = request.send().await?;
        skip_if(!page.is_result(), format!("tasks/list got {page}"))?;
        let page = page.result();
        ids.extend(
            page.get("tasks").items().filter_map(|task| task.get("taskId").as_str()).map(String::from),
        );
        let Some(cursor) = page.get("nextCursor").as_str() else { return Ok(ids) };
        request = list().param("cursor", cursor);
    }
    skip("tasks/list cannot be read to its end")
}

async fn list_our_tasks(s: &Server) -> Verdict {
    offers(s, "tasks.list")?;
    let (tools, mut tasks) = (task_tools(s).await?, Vec::new());
    for _ in 0..4 {
        tasks.push(Running::first(s, &tools).await?);
    }
    s.request(Method::ListTasks).send().await?.expect_result("tasks.list is declared, but tasks/list")?;
    let listed = listed_ids(|| s.request(Method::ListTasks)).await?;
    for task in tasks.iter().filter(|task| !listed.contains(&task.id)) {
        // Other tasks come and go during a walk, and may shift its pages.
        ensure(!task.get().await?.is_result(), || {
            Violation::new("tasks/get finds a task that tasks/list leaves out").unconfirmed()
        })?;
    }
    if tasks.iter().any(|task| listed.contains(&task.id)) {
        Ok(())
    } else {
        skip("tasks/get finds no task of ours")
    }
}

async fn list_tasks_from_a_made_up_cursor(s: &Server) -> Verdict {
    offers(s, "tasks.list")?;
    let first = s.request(Method::ListTasks).send().await?;
    skip_if(!first.is_result(), format!("even with no cursor, tasks/list got {first}"))?;
    let reply =
        s.request(Method::ListTasks).param("cursor", "caliper-no-such-cursor").unlawful().send().await?;
    reply.expect_error(code::INVALID_PARAMS, "tasks/list with a made-up cursor")
}
