//! A client that declares the tasks extension.

use protocol::http::mirror;
use protocol::json::Document;
use protocol::judge::RequestRule;
use protocol::model::check_result;

use super::job::Poll;
use super::server::{TaskServer, is_wanted};
use super::{USUAL, expect_settled, first_launch, follows_tasks, launch_with, question_for};
use crate::prelude::*;
use crate::tasks::requestor::WRONGLY_CANCELLED;

pub fn register(suite: &mut Suite) {
    use tasks::*;
    suite.client(EXT_CLIENT_TAKES_BOTH, calls_that_become_tasks).also(EXT_POLLS_UNTIL_DONE);
    suite.client(EXT_CLIENT_ANSWERS_INPUT, task_with_two_questions).also([EXT_POLLS_UNTIL_DONE, EXT_SHAPE]);
    suite.client(EXT_INPUT_SAME_TRUST, one_question_in_and_outside_a_task);
    suite.client(EXT_CLIENT_REJECTS_MISPLACED, task_for_another_method);
    suite.client(EXT_NO_CANCEL_NOTIFICATION, task_that_takes_long);
    suite.rule(EXT_ROUTING_HEADER, Reads::Http, RequestRule(task_is_named_in_a_header));
}

async fn calls_that_become_tasks(c: &Client) -> Verdict {
    let first = first_launch(c).await?;
    if !went_on(c, &first.record) {
        let (record, _) = launch_with(c, TaskServer::new(), USUAL).await?;
        expect_next_step(c, &record, "a call that became a task")?;
    }
    for job in &first.jobs {
        c.record(tasks::EXT_POLLS_UNTIL_DONE, expect_settled(&first.record, job));
    }
    // A task need not start as working, and its handle never holds the result.
    let (record, _) = launch_with(c, TaskServer::new(), &[Poll::Completed]).await?;
    expect_next_step(c, &record, "a task that was completed from the start")
}

/// The rules judge the keys of each update.
async fn task_with_two_questions(c: &Client) -> Verdict {
    use Poll::*;
    const POLLS: &[Poll] =
        &[Working, Asks("first"), Lags("first"), Lags("first"), Asks("second"), Working, Completed];
    follows_tasks(c).await?;
    let question = question_for(c)?;
    let (record, job) = launch_with(c, TaskServer::asking(question.clone()), POLLS).await?;
    skip_if(job.is_cancelled(), "the client cancelled the task")?;
    for key in ["first", "second"] {
        let Some(answer) = job.answer(key) else {
            if key == "second" && !job.was_ignored() {
                break;
            }
            let unanswered = format!("the client sent no tasks/update for a task's {key} {}", question.0);
            return fail(record.violation(unanswered).unconfirmed());
        };
        let errors = check_result(question.0, c.revision(), Document::from(&answer).root());
        if let Some(error) = errors.iter().find(|error| error.path != "result.resultType") {
            let updates = record.of(Method::UpdateTask).take(1).map(|update| update.quote());
            let misfit = Violation::new(format!("tasks/update has no answer to {}: {error}", question.0));
            c.record(tasks::EXT_SHAPE, fail(misfit.showing(updates)));
        }
    }
    c.record(tasks::EXT_POLLS_UNTIL_DONE, expect_settled(&record, &job));
    Ok(())
}

/// Only a user who says no shows whether the user is asked.
async fn one_question_in_and_outside_a_task(c: &Client) -> Verdict {
    follows_tasks(c).await?;
    let (Method::Elicit, params) = question_for(c)? else { return skip("the client declares no forms") };
    let (server, outside) =
        (TaskServer::asking((Method::Elicit, params.clone())), Rc::new(RefCell::new(Value::Null)));
    let given = outside.clone();
    let scripted = server.scripted().tool("asks_at_once", async move |incoming| {
        if let Some(answer) = incoming.params()["inputResponses"].get("name") {
            given.replace(answer.clone());
            return done();
        }
        let requests = json!({"name": {"method": Method::Elicit.as_str(), "params": params}});
        Ok(json!({"resultType": "input_required", "inputRequests": requests}))
    });
    let record =
        c.launch(server.offer(scripted, "job", "required", &[Poll::Asks("name"), Poll::Completed])).await?;
    let (outside, inside) = (outside.take(), server.jobs().first().and_then(|job| job.answer("name")));
    let Some(inside) = inside.filter(|_| outside["action"] == "decline" || outside["action"] == "cancel")
    else {
        return skip("it needs a client whose user turns a form down, and that answers it in a task too");
    };
    ensure(inside["action"] != "accept", || {
        let updates = record.of(Method::UpdateTask).take(1).map(|update| update.quote());
        Violation::new("the client turns a form down, but accepts the same form in a task")
            .showing(updates)
            .unconfirmed()
    })
}

async fn task_for_another_method(c: &Client) -> Verdict {
    follows_tasks(c).await?;
    let is_used = |method: &Method| c.plain().of(*method).next().is_some();
    let method =
        [Method::ReadResource, Method::GetPrompt].into_iter().find(is_used).unwrap_or(Method::ListTools);
    let server = TaskServer::new();
    let creator = server.clone();
    let scripted =
        server.scripted().unlawful().answering(method, async move |incoming| match is_wanted(&incoming) {
            true => Ok(creator.create(&incoming, &[Poll::Working, Poll::Failed])),
            false => Err(Refusal::error(code::INTERNAL_ERROR, "Not today")),
        });
    let record = c.launch(scripted).await?;
    skip_if(server.jobs().is_empty(), format!("the client does not declare the extension in {method}"))?;
    record.of(Method::GetTask).next().map_or(Ok(()), |poll| {
        let followed =
            format!("the client polls a task that it was given for {method}, which cannot have one");
        fail(Violation::new(followed).showing([poll.quote()]))
    })
}

/// Only the whole launch shows that no `tasks/cancel` goes with a notification.
async fn task_that_takes_long(c: &Client) -> Verdict {
    follows_tasks(c).await?;
    let (record, job) = launch_with(c, TaskServer::new(), &[Poll::Lasting, Poll::Completed]).await?;
    if job.is_cancelled() {
        return Ok(());
    }
    let cancellation = record.calls("job").next().and_then(|call| record.cancellation_of(call));
    match cancellation.filter(|_| job.polls() > 0 && !job.is_settled()) {
        Some(cancellation) => fail(Violation::new(WRONGLY_CANCELLED).showing([cancellation.quote()])),
        None => skip("the client did not give up on a long task"),
    }
}

fn task_is_named_in_a_header(exchange: &Exchange, _: &Conversation, out: &mut Checks) {
    let Some(id) = exchange.message().and_then(|request| mirror::task_of(request.json())) else { return };
    let named = exchange.request().headers.get(header::NAME).and_then(|value| mirror::decode(value));
    out.check(tasks::EXT_ROUTING_HEADER, named.as_deref() == Some(id), || {
        let what = exchange.describe();
        exchange.violation(format!("{what} does not have its taskId in Mcp-Name")).key(what)
    });
}
