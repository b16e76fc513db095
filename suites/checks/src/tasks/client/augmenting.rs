//! A client of 2025-11-25 that calls tools as tasks.

use reference::intercept::on_capabilities;

use super::job::Poll;
use super::server::TaskServer;
use super::{USUAL, expect_settled, first_launch, follows_tasks, launch_with, question_for};
use crate::prelude::*;

const KEY: &str = "name";
const ASKING: &[Poll] = &[Poll::Working, Poll::Asks(KEY), Poll::Completed];

pub fn register(suite: &mut Suite) {
    use tasks::*;
    suite.client(NO_RELIANCE_ON_NOTIFICATIONS, tasks_without_notifications).also(POLLS_UNTIL_DONE);
    suite.client(TOOL_TASK_NEEDS_CAPABILITY, task_tools_without_the_capability);
    suite.client(INPUT_REQUIRED_FETCHES_RESULT, task_with_a_question);
    suite.client(CLIENT_ACCEPTS_ANY_STREAM, task_question_on_the_get_stream);
}

async fn tasks_without_notifications(c: &Client) -> Verdict {
    let first = first_launch(c).await?;
    let Some(dropped) = first.jobs.iter().find(|job| !job.is_settled()) else {
        c.record(tasks::POLLS_UNTIL_DONE, Ok(()));
        return Ok(());
    };
    let mut server = TaskServer::new();
    server.announces = true;
    let (record, announced) = launch_with(c, server, USUAL).await?;
    // One that polls only so often is also quicker to see a task end that ends sooner.
    let has_waited = announced.is_settled() && dropped.polls() <= 1;
    let relied = "the client went on with a task only once it was sent notifications/tasks/status";
    ensure(!has_waited, || record.violation(relied).unconfirmed())?;
    c.record(tasks::POLLS_UNTIL_DONE, expect_settled(&first.record, dropped));
    skip("the client does not follow a task to its end")
}

/// The rules judge each call.
async fn task_tools_without_the_capability(c: &Client) -> Verdict {
    first_launch(c).await?;
    let tool =
        |support: &str| json!({"name": format!("{support}_job"), "execution": {"taskSupport": support}});
    let scripted = ScriptedServer::new()
        .intercept(on_capabilities(|declared| declared["tasks"] = json!({"cancel": {}})));
    let record = c.launch(scripted.listing(tool("optional")).listing(tool("required"))).await?;
    match record.called("optional_job") || record.called("required_job") {
        true => Ok(()),
        false => skip("the client calls no tool that is listed with taskSupport"),
    }
}

/// The rules judge the answer's `_meta`.
async fn task_with_a_question(c: &Client) -> Verdict {
    follows_tasks(c).await?;
    let (record, job) = launch_with(c, TaskServer::asking(question_for(c)?), ASKING).await?;
    skip_if(job.is_cancelled(), "the client cancelled the task")?;
    ensure(job.was_fetched() && !job.was_ignored(), || {
        record
            .violation("the client saw that a task was input_required, but did not send tasks/result")
            .unconfirmed()
    })
}

async fn task_question_on_the_get_stream(c: &Client) -> Verdict {
    let listens = |record: &LaunchRecord| {
        record
            .mcp_exchanges()
            .any(|exchange| exchange.request().method == "GET" && exchange.code() == Some(200))
    };
    follows_tasks(c).await?;
    let mut aside = TaskServer::asking(question_for(c)?);
    aside.asks_aside = true;
    let (record, job) = launch_with(c, aside, ASKING).await?;
    if job.answer(KEY).is_some() {
        return Ok(());
    }
    skip_if(!listens(&record), "the client opens no GET stream")?;
    let (_, control) = launch_with(c, TaskServer::asking(question_for(c)?), ASKING).await?;
    skip_if(control.answer(KEY).is_none(), "the client answers a task's question on no stream")?;
    fail(
        record.violation("the client answers a task's question, but not one on its GET stream").unconfirmed(),
    )
}
