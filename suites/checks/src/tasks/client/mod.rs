//! Clients: how they follow a server's tasks in either design, and how they run their own.

pub(crate) mod augmenting;
pub(crate) mod extension;
pub(crate) mod job;
pub(crate) mod receiving;
pub(crate) mod server;

use crate::prelude::*;
use job::{Job, Poll};
use server::TaskServer;

pub fn register(suite: &mut Suite) {
    suite.client([tasks::POLLS_UNTIL_DONE, tasks::EXT_POLLS_UNTIL_DONE], tasks_that_end_badly);
}

/// Long enough to show the pace of a client's polls.
const USUAL: &[Poll] = &[Poll::Working, Poll::Working, Poll::Working, Poll::Working, Poll::Completed];

/// A launch against a server whose tasks go well. The other scenarios build on it.
struct FirstLaunch {
    record: Rc<LaunchRecord>,
    jobs: Vec<Rc<Job>>,
}

/// It is skipped for a client that has no use for tasks.
async fn first_launch(c: &Client) -> Verdict<Rc<FirstLaunch>> {
    c.once(async |c| {
        let server = TaskServer::new();
        let scripted = server.offer(server.scripted(), "optional_job", "optional", USUAL);
        let scripted = server.offer(scripted, "required_job", "required", USUAL);
        let forbidding = json!({"name": "never_a_job", "execution": {"taskSupport": "forbidden"}});
        let scripted = if c.revision().is_stateless() { scripted } else { scripted.listing(forbidding) };
        let record = c.launch(scripted).await?;
        match server.jobs() {
            jobs if !jobs.is_empty() => Ok(FirstLaunch { record, jobs }),
            _ if c.revision().is_stateless() => skip("the client declares the tasks extension in no call"),
            _ => skip("the client calls no tool as a task"),
        }
    })
    .await
}

/// Skips unless the client is known to follow a task that goes well.
async fn follows_tasks(c: &Client) -> Verdict {
    match first_launch(c).await?.jobs.iter().all(|job| job.is_settled()) {
        true => Ok(()),
        false => skip("the client does not follow a task to its end"),
    }
}

/// Launches the client against one tool, and gives the first task that it made.
async fn launch_with(
    c: &Client,
    server: TaskServer,
    script: &'static [Poll],
) -> Verdict<(Rc<LaunchRecord>, Rc<Job>)> {
    let record = c.launch(server.offer(server.scripted(), "job", "required", script)).await?;
    server
        .jobs()
        .into_iter()
        .next()
        .map_or_else(|| skip("this time the client made no task"), |job| Ok((record, job)))
}

async fn tasks_that_end_badly(c: &Client) -> Verdict {
    const ENDINGS: [(&str, &[Poll]); 3] = [
        ("failing_job", &[Poll::Working, Poll::Failed]),
        ("cancelled_job", &[Poll::Working, Poll::Cancelled]),
        ("expiring_job", &[Poll::Working, Poll::Expired]),
    ];
    follows_tasks(c).await?;
    let server = TaskServer::new();
    let offer = |scripted, (name, script)| server.offer(scripted, name, "required", script);
    let record = c.launch(ENDINGS.into_iter().fold(server.scripted(), offer)).await?;
    for job in server.jobs() {
        ensure(!job.is_pestered(), || {
            record
                .violation(format!("the client keeps polling a task that {}", job.ending()))
                .key(job.ending())
        })?;
    }
    // A driver may well stop at the first tool that fails.
    if record.exit().is_some() {
        Ok(())
    } else {
        expect_next_step(c, &record, "a task that did not complete")
    }
}

/// Passes if the client saw the task end, or cancelled it.
fn expect_settled(record: &LaunchRecord, job: &Job) -> Verdict {
    ensure(job.is_settled(), || {
        let message = match job.polls() {
            0 => "the client was given a task, but never polled or cancelled it",
            _ => "the client stopped polling a task that had not ended, and did not cancel it",
        };
        record.violation(message).unconfirmed()
    })
}

/// What the client has declared that it can be asked.
fn questions_for(c: &Client) -> impl Iterator<Item = Method> {
    let has_forms =
        c.declares("elicitation.form") || c.declares("elicitation") && !c.declares("elicitation.url");
    has_forms
        .then_some(Method::Elicit)
        .into_iter()
        .chain(c.declares("sampling").then_some(Method::CreateMessage))
}

fn question_for(c: &Client) -> Verdict<(Method, Value)> {
    match questions_for(c).next() {
        Some(method) => Ok((method, params_of(method))),
        None => skip("the client declares neither forms nor sampling"),
    }
}

fn params_of(question: Method) -> Value {
    if question == Method::Elicit {
        let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        return json!({"message": "What shall the job be called?", "requestedSchema": schema});
    }
    json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Name a job."}}], "maxTokens": 20})
}
