//! A client of 2025-11-25 that calls tools as tasks.

use reference::intercept::on_capabilities;

use super::{Beat, Desk, USUAL, expect_settled, first_visit, follows_tasks, question_for, visit_with};
use crate::prelude::*;

const KEY: &str = "name";
const ASKING: &[Beat] = &[Beat::Working, Beat::Asks(KEY), Beat::Completed];

pub(super) fn register(suite: &mut Suite) {
    use tasks::*;
    suite.client(NO_RELIANCE_ON_NOTIFICATIONS, tasks_without_notifications).also(POLLS_UNTIL_DONE);
    suite.client(TOOL_TASK_NEEDS_CAPABILITY, task_tools_without_the_capability);
    suite.client(INPUT_REQUIRED_FETCHES_RESULT, task_with_a_question);
    suite.client(CLIENT_ACCEPTS_ANY_STREAM, task_question_on_the_get_stream);
}

async fn tasks_without_notifications(c: &Client) -> Verdict {
    let first = first_visit(c).await?;
    let Some(dropped) = first.jobs.iter().find(|job| !job.is_settled()) else {
        c.record(tasks::POLLS_UNTIL_DONE, Ok(()));
        return Ok(());
    };
    let mut desk = Desk::new();
    desk.announces = true;
    let (visit, announced) = visit_with(c, desk, USUAL).await?;
    // One that polls only so often is also quicker to see a task end that ends sooner.
    let has_waited = announced.is_settled() && dropped.polls() <= 1;
    let relied = "the client went on with a task only once it was sent notifications/tasks/status";
    ensure(!has_waited, || visit.violation(relied).tentative())?;
    c.record(tasks::POLLS_UNTIL_DONE, expect_settled(&first.visit, dropped));
    skip("the client does not follow a task to its end")
}

/// The rules judge each call.
async fn task_tools_without_the_capability(c: &Client) -> Verdict {
    first_visit(c).await?;
    let tool =
        |support: &str| json!({"name": format!("{support}_job"), "execution": {"taskSupport": support}});
    let stage = Stage::new().intercept(on_capabilities(|declared| declared["tasks"] = json!({"cancel": {}})));
    let visit = c.visit(stage.listing(tool("optional")).listing(tool("required"))).await?;
    match visit.called("optional_job") || visit.called("required_job") {
        true => Ok(()),
        false => skip("the client calls no tool that is listed with taskSupport"),
    }
}

/// The rules judge the answer's `_meta`.
async fn task_with_a_question(c: &Client) -> Verdict {
    follows_tasks(c).await?;
    let (visit, job) = visit_with(c, Desk::asking(question_for(c)?), ASKING).await?;
    if job.is_cancelled() {
        return skip("the client cancelled the task");
    }
    ensure(job.was_fetched() && !job.was_ignored(), || {
        visit
            .violation("the client saw that a task was input_required, but did not send tasks/result")
            .tentative()
    })
}

async fn task_question_on_the_get_stream(c: &Client) -> Verdict {
    let listens = |visit: &Visit| {
        visit
            .mcp_exchanges()
            .any(|exchange| exchange.request.method == "GET" && exchange.status() == Some(200))
    };
    follows_tasks(c).await?;
    let mut aside = Desk::asking(question_for(c)?);
    aside.asks_aside = true;
    let (visit, job) = visit_with(c, aside, ASKING).await?;
    if job.answer(KEY).is_some() {
        return Ok(());
    }
    if !listens(&visit) {
        return skip("the client opens no GET stream");
    }
    let (_, control) = visit_with(c, Desk::asking(question_for(c)?), ASKING).await?;
    if control.answer(KEY).is_none() {
        return skip("the client answers a task's question on no stream");
    }
    fail(visit.violation("the client answers a task's question, but not one on its GET stream").tentative())
}
