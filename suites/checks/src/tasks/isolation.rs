//! Whether a task is kept from those who did not create it.

use protocol::judge::HttpRule;
use protocol::wire::Step;

use super::augmented::{listed_ids, offers};
use super::running::{Running, about, task_tools};
use crate::caching::server::Stranger;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite
        .server([tasks::BOUND_TO_AUTH, tasks::EXT_AUTH_EACH_REQUEST], reach_for_a_task_as_a_stranger)
        .also(tasks::LIST_SCOPED_TO_AUTH);
    suite.server(tasks::NO_LIST_WITHOUT_IDENTITY, list_tasks_of_another_session);
    suite.rule(tasks::GET_AVOIDS_SSE, Reads::Http, HttpRule(get_is_no_stream)).needs("a server with tasks");
}

fn get_is_no_stream(exchange: &Exchange, step: Step, talk: &Conversation, out: &mut Checks) {
    let is_poll =
        matches!(step, Step::Head) && exchange.requests().any(|request| request.is(Method::GetTask));
    // To a server without tasks, it is one more unknown method.
    if is_poll && talk.capabilities(Role::Server).is_some_and(|declared| declared.get("tasks").exists()) {
        out.check(
            tasks::GET_AVOIDS_SSE,
            !exchange.is_stream(),
            || "tasks/get was answered with an event stream",
        );
    }
}

async fn reach_for_a_task_as_a_stranger(s: &Server) -> Verdict {
    let (tools, stranger) = (task_tools(s).await?, Stranger::of(s)?);
    let theirs = stranger.connect(s).await?;
    let task = Running::first(s, &tools).await?;
    skip_if(!task.get().await?.is_result(), "tasks/get does not find the task even for its owner")?;
    let stateless = s.revision().is_stateless();
    if s.declares("tasks.list") {
        let listed = listed_ids(|| stranger.sends(theirs.request(Method::ListTasks))).await;
        let is_hidden = |ids: Vec<String>| {
            ensure(!ids.contains(&task.id), || "tasks/list shows one user the task of another")
        };
        s.record(tasks::LIST_SCOPED_TO_AUTH, listed.and_then(is_hidden))?;
    }
    let methods =
        [Method::GetTask, Method::CancelTask].into_iter().chain((!stateless).then_some(Method::TaskResult));
    for method in methods {
        let reply = stranger.sends(about(&theirs, method, &task.id)).probe().await?;
        let Some(reply) = reply.filter(Reply::is_result) else { continue };
        // An acknowledgement gives nothing away, as long as nothing comes of it.
        let is_harmless = stateless
            && method == Method::CancelTask
            && task.get().await?.result().get("status") != "cancelled";
        ensure(is_harmless, || reply.violation(format!("{method} worked on the task of another user")))?;
    }
    Ok(())
}

async fn list_tasks_of_another_session(s: &Server) -> Verdict {
    offers(s, "tasks.list")?;
    let Ok(link) = s.http() else { return skip("on stdio there is only one requestor") };
    if link.has_credentials() {
        return skip("both sessions would have the same identity");
    }
    let (tools, other) = (task_tools(s).await?, s.another().await?);
    let task = Running::first(s, &tools).await?;
    let listed = listed_ids(|| other.request(Method::ListTasks)).await?;
    if !listed.contains(&task.id) && !task.get().await?.is_result() {
        return skip("tasks/get does not find the task even for its owner");
    }
    ensure(!listed.contains(&task.id), || "one anonymous session can list the tasks of another")
}
