//! A client of 2025-11-25 that is asked to run sampling or elicitation as a task.

use super::{params_of, questions_for};
use crate::prelude::*;
use crate::tasks::creation::undeclared;
use crate::tasks::ids::{NO_SUCH_TASK, UNKNOWN, expect_unguessable, keyed};
use crate::tasks::state::{self, Status, augmenting};

const MAX_PAGES: usize = 20;
const USER_REFUSED: i64 = -1;

pub fn register(suite: &mut Suite) {
    use tasks::*;
    suite.client(UNDECLARED_IGNORES_TASK, task_that_the_client_has_not_declared).also(CAPABILITY_DECLARED);
    let others = [ID_UNGUESSABLE, CANCEL_SETS_STATUS, CANCEL_TERMINAL_CODE, LIST_COMPLETE];
    suite.client(RESULT_WHEN_TERMINAL, have_the_client_run_tasks).also(others);
    suite.client(UNKNOWN_ID_CODE, misname_the_clients_tasks).also([PARAM_ID_WINS, LIST_BAD_CURSOR_CODE]);
}

fn runs_as_task(c: &Client, method: Method) -> bool {
    augmenting(method).is_some_and(|capability| c.declares(capability))
}

fn task_method(c: &Client) -> Verdict<Method> {
    let method = questions_for(c).filter(|method| runs_as_task(c, *method)).last();
    method.or_skip("the client declares no request that it runs as a task")
}

fn as_task(method: Method) -> Value {
    let mut params = params_of(method);
    params["task"] = json!({"ttl": 60_000});
    params
}

/// The new task's id. `step` is the id of our request, by which [`answer`] finds its response.
async fn create(incoming: &Incoming, step: &str, method: Method) -> Option<Value> {
    let id = incoming.ask_as(step, method, as_task(method)).await?.pointer("/result/task/taskId")?.clone();
    id.is_string().then_some(id)
}

async fn manage(incoming: &Incoming, step: &str, method: Method, task: &Value) -> Option<Value> {
    incoming.ask_as(step, method, json!({"taskId": task})).await
}

fn answer<'v>(record: &'v LaunchRecord, step: &str) -> Verdict<&'v Entry> {
    let found = record.by_client().find(|entry| entry.is_response() && entry.json().get("id") == step);
    found.or_skip(format!("the client did not get as far as answering {step:?}"))
}

fn breach(answer: &Entry, message: impl Into<String>) -> Violation {
    Violation::new(message)
        .showing(answer.answers.iter().map(|request| request.quote()).chain([answer.quote()]))
}

fn expect_invalid_params(record: &LaunchRecord, step: &str, what: &str) -> Verdict {
    let answer = answer(record, step)?;
    let got = answer.error_code().map_or("a result".into(), |code| format!("error {code}"));
    ensure(answer.error_code() == Some(code::INVALID_PARAMS), || {
        breach(answer, format!("{what} got {got}, not error -32602"))
    })
}

/// The text binds only those who run tasks.
async fn task_that_the_client_has_not_declared(c: &Client) -> Verdict {
    task_method(c)?;
    let method = questions_for(c)
        .find(|method| !runs_as_task(c, *method))
        .or_skip("the client runs all that it can be asked as a task")?;
    let scripted = ScriptedServer::new().unlawful().tool("asks_twice", async move |incoming| {
        incoming.ask_as("plain", method, params_of(method)).await;
        incoming.ask_as("augmented", method, as_task(method)).await;
        done()
    });
    let record = c.launch(scripted).await?;
    skip_if(!answer(&record, "plain")?.is_result(), format!("the client refuses {method} anyway"))?;
    let augmented = answer(&record, "augmented")?;
    if state::handle(augmented.result(), c.revision()).is_some() {
        c.record(tasks::CAPABILITY_DECLARED, fail(breach(augmented, undeclared(method))));
        return blocked_by(tasks::CAPABILITY_DECLARED);
    }
    ensure(augmented.is_result(), || {
        let code = augmented.error().get("code");
        let message = format!(
            "{method} is not declared as a task, so params.task is to be ignored, but it got error {code}"
        );
        // Its user may have turned down the second request, and that has a code of its own.
        breach(augmented, message).warn_only_if(augmented.error_code() == Some(USER_REFUSED))
    })
}

/// The rules judge each state.
async fn have_the_client_run_tasks(c: &Client) -> Verdict {
    let (method, cancels, lists) = (task_method(c)?, c.declares("tasks.cancel"), c.declares("tasks.list"));
    let listed = Rc::new(RefCell::new(None));
    let found = listed.clone();
    let script = async move |incoming: &Incoming| {
        let kept = create(incoming, "create-1", method).await?;
        manage(incoming, "get", Method::GetTask, &kept).await;
        for step in ["create-2", "create-3"] {
            let task = create(incoming, step, method).await?;
            if cancels && step == "create-3" {
                manage(incoming, "cancel", Method::CancelTask, &task).await;
                let state = manage(incoming, "get-cancelled", Method::GetTask, &task).await;
                if state.is_some_and(|state| state["result"]["status"] == Status::Cancelled.as_str()) {
                    manage(incoming, "cancel-again", Method::CancelTask, &task).await;
                }
            }
        }
        if lists {
            found.replace(list(incoming).await);
        }
        manage(incoming, "result", Method::TaskResult, &kept).await;
        let ended = manage(incoming, "get-ended", Method::GetTask, &kept).await?;
        if !Status::of(protocol::json::Document::from(&ended["result"]).root())?.is_terminal() {
            return None;
        }
        manage(incoming, "result-again", Method::TaskResult, &kept).await;
        if cancels {
            manage(incoming, "cancel-ended", Method::CancelTask, &kept).await;
        }
        Some(())
    };
    let scripted = ScriptedServer::new().tool("asks_for_tasks", async move |incoming| {
        script(&incoming).await;
        done()
    });
    let record = c.launch(scripted).await?;
    let id = |step| answer(&record, step).ok()?.result().path("task.taskId").as_str().map(String::from);
    if let Some(ids) = ["create-1", "create-2", "create-3"].into_iter().map(id).collect::<Option<Vec<_>>>() {
        // A client's only requestor is the server at the other end.
        c.record(tasks::ID_UNGUESSABLE, expect_unguessable(&ids, false));
        if let (Some(listed), Ok(kept)) = (listed.take(), answer(&record, "get-ended"))
            && kept.is_result()
        {
            let is_listed = listed.contains(&json!(ids[0]));
            c.record(
                tasks::LIST_COMPLETE,
                ensure(is_listed, || breach(kept, "tasks/get finds a task that tasks/list leaves out")),
            );
        }
    }
    c.record(tasks::CANCEL_SETS_STATUS, cancellation_is_taken(&record));
    for (step, what) in [
        ("cancel-ended", "cancelling a task that has ended"),
        ("cancel-again", "cancelling a task that is cancelled"),
    ] {
        c.record(tasks::CANCEL_TERMINAL_CODE, expect_invalid_params(&record, step, what));
    }
    result_is_the_requests_own(&record, method)
}

/// The ids on all pages.
async fn list(incoming: &Incoming) -> Option<Vec<Value>> {
    let (mut ids, mut params) = (Vec::new(), json!({}));
    for _ in 0..MAX_PAGES {
        let page = incoming.ask(Method::ListTasks, params).await?;
        ids.extend(page["result"]["tasks"].as_array()?.iter().map(|task| task["taskId"].clone()));
        let Some(cursor) = page["result"]["nextCursor"].as_str() else { return Some(ids) };
        params = json!({"cursor": cursor});
    }
    None
}

fn cancellation_is_taken(record: &LaunchRecord) -> Verdict {
    let cancel = answer(record, "cancel")?;
    match Status::of(answer(record, "get-cancelled")?.result()) {
        _ if Status::of(cancel.result()) == Some(Status::Cancelled) => Ok(()),
        Some(status) if !status.is_terminal() && !cancel.is_result() => {
            fail(breach(cancel, "cancelling a running task was refused"))
        }
        _ => skip("the task had ended before it could be cancelled"),
    }
}

fn result_is_the_requests_own(record: &LaunchRecord, method: Method) -> Verdict {
    let (state, outcome) = (answer(record, "get-ended")?, answer(record, "result-again"));
    skip_if(Status::of(state.result()) != Some(Status::Completed), "the client's task did not complete")?;
    let Ok(outcome) = outcome else {
        return fail(breach(state, "tasks/result for a completed task got no answer").unconfirmed());
    };
    ensure(outcome.is_result(), || {
        let refused = breach(outcome, "tasks/result for a completed task got an error");
        let may_have_expired = state::ttl(state.result()).is_some_and(|ttl| ttl < outcome.stamp.at);
        refused.warn_only_if(may_have_expired)
    })?;
    let errors = protocol::model::check_result(method, record.setting.revision, outcome.result());
    errors.first().map_or(Ok(()), |error| {
        fail(breach(outcome, format!("the result of tasks/result is not that of {method}: {error}")))
    })
}

async fn misname_the_clients_tasks(c: &Client) -> Verdict {
    let (method, lists) = (task_method(c)?, c.declares("tasks.list"));
    let cancel = c.declares("tasks.cancel").then_some(Method::CancelTask);
    let managing = move || [Method::GetTask, Method::TaskResult].into_iter().chain(cancel);
    let scripted = ScriptedServer::new().unlawful().tool("misnames_tasks", async move |incoming| {
        for method in managing() {
            manage(&incoming, method.as_str(), method, &NO_SUCH_TASK.into()).await;
        }
        if lists {
            incoming.ask_as("list", Method::ListTasks, json!({"cursor": "caliper-no-such-cursor"})).await;
        }
        if let (Some(named), Some(other)) =
            (create(&incoming, "named", method).await, create(&incoming, "other", method).await)
        {
            let params = json!({"taskId": named, "_meta": {meta_key::RELATED_TASK: {"taskId": other}}});
            incoming.ask_as("get", Method::GetTask, params).await;
            manage(&incoming, "get-plainly", Method::GetTask, &named).await;
        }
        done()
    });
    let record = c.launch(scripted).await?;
    c.record(
        tasks::LIST_BAD_CURSOR_CODE,
        expect_invalid_params(&record, "list", "tasks/list with a made-up cursor"),
    );
    c.record(tasks::PARAM_ID_WINS, named_task_is_reported(&record));
    for method in managing() {
        let refused = expect_invalid_params(&record, method.as_str(), &format!("{method} {UNKNOWN}"));
        c.record(tasks::UNKNOWN_ID_CODE, refused.map_err(|stop| keyed(stop, method)));
    }
    skip("the client did not answer a request about a task")
}

fn named_task_is_reported(record: &LaunchRecord) -> Verdict {
    let (named, got) = (answer(record, "named")?.result().path("task.taskId"), answer(record, "get")?);
    let [other, plainly] =
        [answer(record, "other")?.result().get("task"), answer(record, "get-plainly")?.result()]
            .map(|task| task.get("taskId").as_str());
    if plainly != named.as_str() || other == plainly {
        return skip("it needs two tasks that tasks/get finds and tells apart");
    }
    ensure(got.result().get("taskId").as_str() == named.as_str(), || {
        breach(got, "with another task in _meta, tasks/get did not report on the one in params.taskId")
    })
}
