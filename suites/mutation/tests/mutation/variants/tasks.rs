//! Choices in tasks.

use std::collections::{HashMap, HashSet};

use protocol::model::TASKS_EXTENSION;
use reference::client::intercept::{answering, habits, receiving_result, sending_of};

use crate::faults::client::tasks::{add, misreads, refusing_tasks, reporting, with_sampling_tasks_only};
use crate::faults::prelude::*;
use crate::faults::task_tools::*;

pub fn register(variants: &mut Mutants) {
    declaring(variants);
    creating(variants);
    reporting_on_tasks(variants);
    extension(variants);
    clients(variants);
}

fn declaring(variants: &mut Mutants) {
    // The section on receivers does not bind a server without tasks.
    variants
        .server(tasks::UNDECLARED_IGNORES_TASK, || {
            on_incoming(|request, wire| {
                let asks = wire.request().id.is_some() && request["params"].get("task").is_some();
                asks.then(|| wire.reply_error(-32602, "No tasks here"))
            })
        })
        .config(Config::offering(Features { tasks: false, ..Features::ALL }))
        .skips()
        .named("no-tasks-at-all");
    // Listing and cancelling are capabilities of their own.
    variants
        .server(tasks::LIST_COMPLETE, || {
            on_capabilities(|declared| {
                declared
                    .get_mut("tasks")
                    .into_iter()
                    .for_each(|tasks| *tasks = json!({"requests": tasks["requests"]}));
            })
        })
        .skips()
        .named("neither-list-nor-cancel");
    // As a requestor, it may wait on tasks/result in place of polling.
    variants
        .server(tasks::POLLS_UNTIL_DONE, || {
            on_incoming(|message, _| {
                message
                    .pointer_mut("/result/task/status")
                    .into_iter()
                    .for_each(|it| *it = "completed".into());
            })
        })
        .named("waits-for-the-result");
    // It only should keep to the interval, and may poll less often.
    variants
        .server(tasks::NO_RELIANCE_ON_NOTIFICATIONS, || {
            on_sent(GET, |_, _| Flow::Delay(Duration::from_secs(4)))
        })
        .named("polls-seldom");
}

fn creating(variants: &mut Mutants) {
    // A quick task may have ended by the time its handle is written.
    variants
        .server(tasks::STARTS_WORKING, || {
            let mut held = HashMap::new();
            on_outgoing(move |message, wire| {
                if let Some(id) =
                    message.pointer("/result/task/taskId").filter(|_| wire.params()["name"] == "job")
                {
                    held.insert(id.clone(), (message.clone(), wire.clone()));
                    return Flow::Drop;
                }
                let Some((mut handle, call)) = held.remove(&message["params"]["taskId"]) else {
                    return Flow::Pass;
                };
                if message["params"]["status"] == "completed" {
                    handle["result"]["task"] = message["params"].clone();
                }
                call.send(handle);
                Flow::Drop
            })
        })
        .named("ended-before-its-handle");
    // A handle may name its task in _meta, and hold a first answer for the model.
    variants
        .server(tasks::NO_REDUNDANT_META, || {
            on_result(CALL, |result| {
                if let Some(id) = result.pointer("/task/taskId").cloned() {
                    result["_meta"][meta_key::RELATED_TASK] = json!({"taskId": id});
                    result["_meta"]["io.modelcontextprotocol/model-immediate-response"] = "Started.".into();
                }
            })
        })
        .named("handle-with-meta");
    // A question that comes before the handle belongs to no task yet.
    variants
        .server(tasks::RELATED_META, || {
            let (mut may_ask, mut asked) = (false, 0);
            on_incoming(move |request, wire| {
                may_ask |= wire.is_for(Method::Initialize)
                    && request["params"]["capabilities"]["sampling"].is_object();
                let is_augmented =
                    request["params"]["name"] == "job" && request["params"]["task"].is_object();
                (may_ask && wire.is_for(CALL) && is_augmented).then(|| {
                    asked += 1;
                    let message =
                        json!({"role": "user", "content": {"type": "text", "text": "Name the job."}});
                    let params = json!({"messages": [message], "maxTokens": 10});
                    let (id, method) = (format!("before-{asked}"), Method::CreateMessage.as_str());
                    wire.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
                    Flow::Delay(Duration::from_millis(10))
                })
            })
        })
        .named("asks-before-the-handle");
    // A receiver may override the time to live, and delete a task that is still working.
    variants
        .server(tasks::TTL_REPORTED, || {
            on_request(CALL, |request, _| {
                let task = request.pointer_mut("/params/task").filter(|task| task.is_object());
                task.into_iter().for_each(|task| task["ttl"] = 100.into());
            })
        })
        .named("short-time-to-live");
    // An id is any string.
    let odd_ids = || Aliases::new(|_, real| format!(" tâche/{real}+%3D=")).on_a_server();
    variants.server(tasks::ID_UNGUESSABLE, odd_ids).named("odd-characters");
    variants.server(tasks::EXT_ID_UNGUESSABLE, odd_ids).over(Transport::Http).named("odd-characters");
}

fn reporting_on_tasks(variants: &mut Mutants) {
    // Null means unlimited, and the poll interval is optional.
    variants
        .server(tasks::SHAPE, || {
            on_task(|task, _| {
                remove(task, "pollInterval");
                task.get_mut("ttl")
                    .filter(|ttl| **ttl == 30_000)
                    .into_iter()
                    .for_each(|ttl| *ttl = Value::Null);
            })
        })
        .named("unlimited-with-no-interval");
    // ISO 8601 has offsets, and any number of decimals.
    variants
        .server(tasks::TIMESTAMPS, || {
            on_task(|task, _| {
                for name in ["createdAt", "lastUpdatedAt"] {
                    task[name] = task[name].as_str().map(|stamp| stamp.replace('Z', "000+00:00")).into();
                }
            })
        })
        .named("offset-and-microseconds");
    // Status notifications are optional.
    variants
        .server(tasks::VALID_TRANSITIONS, || on_sent(Method::TaskStatus, |_, _| Flow::Drop))
        .named("no-notifications");
    // Nothing orders a notification before a later answer.
    variants
        .server(tasks::VALID_TRANSITIONS, || {
            on_sent(Method::TaskStatus, |_, _| Flow::Delay(Duration::from_millis(400)))
        })
        .named("late-notifications");
    // A receiver should limit the rate of task operations, and such a refusal is not the task's outcome.
    variants
        .server(tasks::RESULT_HAS_RELATED_META, || {
            let mut refused = HashSet::new();
            on_request_about_a_task(RESULT, move |request, wire| {
                let is_first = refused.insert(request["params"]["taskId"].clone());
                (is_first && refused.len() == 1).then(|| wire.reply_error(-32000, "Rate limit exceeded"))
            })
        })
        .named("limits-fetches");
    // A cancelled task may be deleted at once.
    variants
        .server(tasks::CANCEL_SETS_STATUS, || {
            on_response(GET, |response, wire| {
                let is_cancelled = response.pointer("/result/status").is_some_and(|it| it == "cancelled");
                is_cancelled.then(|| wire.reply_error(-32602, "No such task exists"))
            })
        })
        .named("deletes-what-is-cancelled");
}

fn declares_the_extension(wire: &Wire) -> bool {
    wire.request().meta(meta_key::CLIENT_CAPABILITIES)["extensions"][TASKS_EXTENSION].is_object()
}

fn extension(variants: &mut Mutants) {
    // The server decides, and need never make a task.
    variants
        .server(tasks::EXT_CREATED_DURABLY, || {
            on_request(CALL, |request, _| {
                if request["params"]["name"].as_str().is_some_and(|name| name.starts_with("job")) {
                    request["params"]["name"] = "media".into();
                }
            })
        })
        .skips()
        .named("never-makes-a-task");
    // A handle need not show the status working.
    variants
        .server(tasks::EXT_RESULT_TYPE, || {
            on_response(CALL, |response, wire| {
                let status =
                    response.pointer_mut("/result/status").filter(|_| wire.params()["name"] == "job_asking");
                status.into_iter().for_each(|status| *status = "input_required".into());
            })
        })
        .named("starts-by-asking");
    // Cancellation is cooperative: the work may go on, and complete.
    variants
        .server(tasks::EXT_CANCEL_ACKED, || {
            on_request_about_a_task(CANCEL, |_, wire| {
                declares_the_extension(wire).then(|| wire.reply(json!({})))
            })
        })
        .named("works-on");
    // Nothing is said of cancelling a task that has ended.
    variants
        .server(tasks::EXT_CANCEL_ACKED, || {
            let mut completed = HashSet::new();
            on_outgoing(move |response, wire| {
                let (id, result) = (&wire.params()["taskId"], response.get("result")?);
                completed.extend((result["status"] == "completed").then(|| id.clone()));
                (wire.is_for(CANCEL) && completed.contains(id))
                    .then(|| wire.reply_error(-32602, "It has ended"))
            })
        })
        .named("refused-once-ended");
    // An update is eventually consistent: a poll may still show the question that it answered.
    variants
        .server(tasks::EXT_INPUT_KEYS_UNIQUE, || {
            let mut asking = HashMap::new();
            on_result(GET, move |task| match task["status"].as_str() {
                Some("input_required") => _ = asking.insert(task["taskId"].clone(), task.clone()),
                Some("working") => asking.remove(&task["taskId"]).into_iter().for_each(|stale| *task = stale),
                _ => {}
            })
        })
        .named("lags-behind-an-update");
    // The time to live and the poll interval may change.
    variants
        .server(tasks::EXT_SHAPE, || {
            let mut polls = 0;
            on_result(GET, move |task| {
                polls += 1;
                task["ttlMs"] = (polls % 2 == 0).then_some(30_000 + polls).into();
                task["pollIntervalMs"] = (1000 * polls).into();
            })
        })
        .named("changing-durations");
    // The text's own examples leave resultType out of a nested result.
    variants
        .server(tasks::EXT_GET_PAYLOAD, || {
            on_task(|task, _| {
                task.get_mut("result").into_iter().for_each(|result| remove(result, "resultType"))
            })
        })
        .named("nested-result-with-no-type");
    // A server may agree to none of the tasks in a listen.
    variants
        .server(tasks::EXT_NOTIFICATION_PAYLOAD, || {
            on_request(Method::Listen, |request, wire| {
                let filter =
                    request.pointer_mut("/params/notifications").filter(|_| declares_the_extension(wire));
                filter.into_iter().for_each(|filter| remove(filter, "taskIds"));
            })
        })
        .skips()
        .named("no-notifications");
    // A server may limit a client that polls faster than it suggests.
    variants
        .server(tasks::EXT_CREATED_DURABLY, || {
            let mut polled = HashMap::new();
            on_response(GET, move |response, wire| {
                let (task, now) = (response.get("result")?, Instant::now());
                let interval = Duration::from_millis(task["pollIntervalMs"].as_u64()?);
                let is_early =
                    polled.insert(task["taskId"].clone(), now).is_some_and(|last| now < last + interval);
                is_early.then(|| wire.reply_error(429, "Polled before the interval had passed"))
            })
        })
        .named("limits-polls");
}

fn clients(variants: &mut Mutants) {
    // The section on receivers does not bind a client without tasks.
    variants
        .client(tasks::UNDECLARED_IGNORES_TASK, || refusing_tasks(|_| true))
        .skips()
        .named("no-tasks-at-all");
    // Each type of request is declared by itself.
    add(variants, tasks::UNDECLARED_IGNORES_TASK, with_sampling_tasks_only).named("sampling-only");
    // Listing and cancelling are capabilities of their own.
    add(variants, tasks::LIST_COMPLETE, || {
        habits(|habits| {
            habits.capabilities["tasks"] = json!({"requests": habits.capabilities["tasks"]["requests"]})
        })
    })
    .skips()
    .named("neither-list-nor-cancel");
    // A task may be waiting for the user by the time its handle is written.
    add(variants, tasks::STARTS_WORKING, || {
        reporting(|task| {
            if task["status"] == "working" {
                task["status"] = "input_required".into();
                task["lastUpdatedAt"] = "2100-01-01T00:00:00Z".into();
            }
        })
    })
    .skips()
    .named("asking-before-its-handle");
    // A cancelled task may be deleted at once.
    add(variants, tasks::CANCEL_SETS_STATUS, || {
        answering(GET, |response, _| {
            if response.pointer("/result/status").is_some_and(|status| status == "cancelled") {
                remove(response, "result");
                response["error"] = json!({"code": code::INVALID_PARAMS, "message": "No such task exists"});
            }
        })
    })
    .named("deletes-what-is-cancelled");
    // A requestor may wait on tasks/result in place of polling.
    add(variants, tasks::POLLS_UNTIL_DONE, || misreads("working", "completed")).named("waits-for-the-result");
    // A tool whose support is optional may be called plainly.
    add(variants, tasks::TOOL_REQUIRED_AUGMENTED, || {
        receiving_result(Method::ListTools, |page, _| {
            let tools = page["tools"].as_array_mut().into_iter().flatten();
            tools
                .filter(|tool| tool["execution"]["taskSupport"] == "optional")
                .for_each(|it| remove(it, "execution"));
        })
    })
    .named("tasks-only-where-required");
    // A client may cancel a task in place of answering it.
    add(variants, tasks::EXT_CLIENT_ANSWERS_INPUT, || {
        sending_of(UPDATE, |update, _| {
            update["method"] = CANCEL.as_str().into();
            remove(&mut update["params"], "inputResponses");
        })
    })
    .skips()
    .named("cancels-when-asked");
}
