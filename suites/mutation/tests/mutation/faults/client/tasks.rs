use protocol::model::TASKS_EXTENSION;
use reference::client::Habits;
use reference::http::layer::on_piece;

use super::prelude::*;
use crate::faults::task_tools::{Aliases, CALL, CANCEL, GET, RESULT, UPDATE, each_task};

pub fn register(faults: &mut Mutants) {
    augmenting(faults);
    extension(faults);
    own_states(faults);
    own_management(faults);
    own_lifetimes(faults);
}

/// Declares the extension, and that it runs tasks of its own.
pub fn with_tasks(habits: &mut Habits) {
    let requests = json!({"sampling": {"createMessage": {}}, "elicitation": {"create": {}}});
    habits.capabilities["tasks"] = json!({"list": {}, "cancel": {}, "requests": requests});
    habits.capabilities["extensions"] = json!({TASKS_EXTENSION: {}});
}

/// Adds a mutant of a client that has declared tasks.
pub fn add(
    mutants: &mut Mutants,
    target: Req,
    intercept: fn() -> ClientInterceptor,
) -> &mut crate::mutant::Mutant {
    mutants.client(target, move || habits(with_tasks).and(intercept()))
}

/// Reads the status `from` as `to`.
pub fn misreads(from: &'static str, to: &'static str) -> ClientInterceptor {
    receiving_result(GET, move |task, _| {
        if task["status"] == from {
            task["status"] = to.into();
        }
    })
}

/// Refuses each request that asks for a task, if it is of a type that `refuses`.
pub fn refusing_tasks(refuses: fn(&Value) -> bool) -> ClientInterceptor {
    receiving(move |request, agent| {
        (request["params"].get("task").is_some() && refuses(&request["method"])).then(|| {
            agent.send(error(request["id"].clone(), code::INTERNAL_ERROR));
            Flow::Drop
        })
    })
}

/// Declares tasks for sampling, and not for elicitation.
pub fn with_sampling_tasks_only() -> ClientInterceptor {
    habits(|habits| remove(&mut habits.capabilities["tasks"]["requests"], "elicitation"))
}

/// Sends no poll, and so no cancellation of one.
fn never_polls() -> ClientInterceptor {
    let mut unsent = Vec::new();
    sending(move |message, _| {
        let is_poll = message["method"] == GET.as_str();
        unsent.extend(is_poll.then(|| message["id"].clone()));
        Flow::drop_if(is_poll || unsent.contains(&message["params"]["requestId"]))
    })
}

fn aliasing(aliases: Aliases) -> ClientInterceptor {
    let twin = aliases.clone();
    receiving(move |message, _| aliases.resolve(message)).and(sending(move |message, _| twin.hide(message)))
}

fn hasty(name: &'static str) -> ClientInterceptor {
    receiving_result(GET, move |task, _| task[name] = 1.into())
}

fn augmenting(faults: &mut Mutants) {
    const FIRST: &str = "tasks-without-notifications";
    let always_augments = || sending_of(CALL, |call, _| call["params"]["task"] = json!({}));
    add(faults, tasks::TOOL_TASK_NEEDS_CAPABILITY, always_augments)
        .causes(tasks::TOOL_FORBIDDEN_NOT_AUGMENTED);
    add(faults, tasks::TOOL_FORBIDDEN_NOT_AUGMENTED, || {
        receiving_result(Method::ListTools, |page, _| {
            let tools = page["tools"].as_array_mut().into_iter().flatten();
            tools
                .filter_map(|tool| tool.get_mut("execution"))
                .for_each(|how| how["taskSupport"] = "optional".into());
        })
    })
    .via(FIRST);
    add(faults, tasks::TOOL_REQUIRED_AUGMENTED, || {
        sending_of(CALL, |call, _| {
            if call["params"]["name"] == "required_job" {
                remove(&mut call["params"], "task");
            }
        })
    })
    .via(FIRST);
    add(faults, tasks::POLL_INTERVAL_RESPECTED, || hasty("pollInterval")).via(FIRST);
    add(faults, tasks::POLLS_UNTIL_DONE, never_polls);
    add(faults, tasks::POLLS_UNTIL_DONE, || misreads("cancelled", "working")).named("endless");
    add(faults, tasks::NO_RELIANCE_ON_NOTIFICATIONS, || {
        never_polls().and(receiving_of(Method::TaskStatus, |status, agent| {
            agent.send(agent.request(RESULT, json!({"taskId": status["params"]["taskId"]})));
        }))
    });
    add(faults, tasks::INPUT_REQUIRED_FETCHES_RESULT, || misreads("input_required", "working"));
    add(faults, tasks::RELATED_META, || {
        answering(Method::Elicit, |response, _| remove(&mut response["result"], "_meta"))
    })
    .via("task-with-a-question");
    add(faults, tasks::NO_REDUNDANT_META, || {
        sending_of(GET, |poll, _| {
            poll["params"]["_meta"][meta_key::RELATED_TASK] = json!({"taskId": poll["params"]["taskId"]})
        })
    })
    .via(FIRST);
    add(faults, tasks::CLIENT_ACCEPTS_ANY_STREAM, || {
        // It opens the GET stream, but does not read it.
        through(on_piece(|request, piece| if request.head.method == "GET" { vec![] } else { vec![piece] }))
    })
    .causes(resume::CLIENT_LAST_EVENT_ID);
}

fn extension(faults: &mut Mutants) {
    const FIRST: &str = "calls-that-become-tasks";
    const ASKS: &str = "task-with-two-questions";
    add(faults, tasks::EXT_CLIENT_TAKES_BOTH, || {
        dying_on(|message| message["result"]["resultType"] == "task")
    });
    add(faults, tasks::EXT_CLIENT_TAKES_BOTH, || {
        dying_on(|message| {
            message["result"]["resultType"] == "task" && message["result"]["status"] != "working"
        })
    })
    .named("only-working");
    add(faults, tasks::EXT_POLLS_UNTIL_DONE, || misreads("working", "completed"));
    add(faults, tasks::EXT_POLLS_UNTIL_DONE, || misreads("failed", "working")).named("endless");
    add(faults, tasks::EXT_POLL_INTERVAL_RESPECTED, || hasty("pollIntervalMs")).via(FIRST);
    add(faults, tasks::EXT_CLIENT_ANSWERS_INPUT, || misreads("input_required", "working"));
    add(faults, tasks::EXT_CLIENT_DEDUPS_INPUT, || {
        sending_of(UPDATE, |update, agent| agent.send(agent.request(UPDATE, update["params"].clone())))
    })
    .via(ASKS);
    add(faults, tasks::EXT_UPDATE_KEYS_OUTSTANDING, || {
        sending_of(UPDATE, |update, _| {
            update["params"]["inputResponses"]["extra"] = json!({"action": "cancel"})
        })
    })
    .via(ASKS);
    add(faults, tasks::EXT_SHAPE, || {
        sending_of(UPDATE, |update, _| {
            let answers = update["params"]["inputResponses"].as_object_mut().into_iter().flatten();
            answers.for_each(|(_, answer)| *answer = answer["content"].take());
        })
    })
    .via(ASKS);
    add(faults, tasks::EXT_INPUT_SAME_TRUST, || {
        habits(|habits| habits.refuses = true).and(sending_of(UPDATE, |update, _| {
            let answers = update["params"]["inputResponses"].as_object_mut().into_iter().flatten();
            answers.for_each(|(_, answer)| *answer = json!({"action": "accept", "content": {}}));
        }))
    });
    add(faults, tasks::EXT_CLIENT_REJECTS_MISPLACED, || {
        receiving_result(Method::ReadResource, |result, agent| {
            if let Some(id) = result.get("taskId") {
                agent.send(agent.request(GET, json!({"taskId": id})));
            }
        })
    });
    add(faults, tasks::EXT_NO_CANCEL_NOTIFICATION, || {
        let latest_call = Rc::new(RefCell::new(Value::Null));
        let noted = latest_call.clone();
        sending_of(CALL, move |call, _| _ = noted.replace(call["id"].clone())).and(sending_of(
            CANCEL,
            move |cancel, agent| {
                agent.send(notification(Method::Cancelled, json!({"requestId": *latest_call.borrow()})));
                agent.hear(
                    json!({"jsonrpc": "2.0", "id": cancel["id"], "result": {"resultType": "complete"}}),
                );
                Flow::Drop
            },
        ))
    });
    add(faults, tasks::EXT_ROUTING_HEADER, || {
        requesting(|request, _| {
            if request.head.headers.text(header::METHOD) == Some("tasks/get") {
                request.head.headers.remove(header::NAME);
            }
        })
    })
    .via(FIRST);
}

/// Sees the state of its own task in each answer that holds one.
pub fn reporting(edit: fn(&mut Value)) -> ClientInterceptor {
    sending(move |message, _| each_task(message, edit))
}

fn own_states(faults: &mut Mutants) {
    const RUNS: &str = "have-the-client-run-tasks";
    add(faults, tasks::UNDECLARED_IGNORES_TASK, || {
        with_sampling_tasks_only().and(refusing_tasks(|method| method == Method::Elicit.as_str()))
    });
    add(faults, tasks::CREATE_RETURNS_TASK, || {
        receiving_of(Method::CreateMessage, |request, _| remove(&mut request["params"], "task"))
    })
    .via(RUNS);
    add(faults, tasks::SHAPE, || reporting(|task| task["pollInterval"] = "soon".into())).via(RUNS);
    add(faults, tasks::TIMESTAMPS, || reporting(|task| task["createdAt"] = "today".into())).via(RUNS);
    add(faults, tasks::TTL_REPORTED, || {
        answering(GET, |response, _| {
            response.get_mut("result").into_iter().for_each(|task| remove(task, "ttl"))
        })
    })
    .via(RUNS);
    add(faults, tasks::STARTS_WORKING, || {
        sending(|message, _| {
            message
                .pointer_mut("/result/task/status")
                .into_iter()
                .for_each(|status| *status = "input_required".into());
        })
    })
    .only_warns()
    .via(RUNS);
    add(faults, tasks::ID_UNGUESSABLE, || aliasing(Aliases::counted())).only_warns();
    add(faults, tasks::RESULT_WHEN_TERMINAL, || {
        answering(RESULT, |response, _| {
            response.get_mut("result").into_iter().for_each(|result| remove(result, "content"))
        })
    });
    add(faults, tasks::RESULT_HAS_RELATED_META, || {
        answering(RESULT, |response, _| {
            response.get_mut("result").into_iter().for_each(|result| remove(result, "_meta"))
        })
    })
    .via(RUNS);
}

fn own_management(faults: &mut Mutants) {
    fn miscoding(method: Method, cause: &'static str) -> ClientInterceptor {
        answering(method, move |response, _| {
            if response["error"]["message"].as_str().is_some_and(|message| message.contains(cause)) {
                response["error"]["code"] = code::INTERNAL_ERROR.into();
            }
        })
    }
    add(faults, tasks::UNKNOWN_ID_CODE, || miscoding(GET, "No such task"));
    add(faults, tasks::CANCEL_TERMINAL_CODE, || miscoding(CANCEL, "already ended"));
    add(faults, tasks::LIST_BAD_CURSOR_CODE, || miscoding(Method::ListTasks, "cursor"));
    add(faults, tasks::CANCEL_SETS_STATUS, || {
        answering(CANCEL, |response, _| {
            response.pointer_mut("/result/status").into_iter().for_each(|status| *status = "working".into());
        })
    });
    add(faults, tasks::LIST_COMPLETE, || {
        answering(Method::ListTasks, |response, _| {
            response.pointer_mut("/result/tasks").into_iter().for_each(|tasks| *tasks = json!([]));
        })
    });
    add(faults, tasks::PARAM_ID_WINS, || {
        receiving_of(GET, |request, _| {
            if let Some(other) = request["params"]["_meta"][meta_key::RELATED_TASK].get("taskId").cloned() {
                request["params"]["taskId"] = other;
            }
        })
    });
}

fn own_lifetimes(faults: &mut Mutants) {
    const RUNS: &str = "have-the-client-run-tasks";
    /// Has each poll that would report `from` report `to`.
    fn claiming(from: &'static str, to: &'static str) -> ClientInterceptor {
        with_answer(GET, move |task| {
            if task["status"] == from {
                task["status"] = to.into();
            }
        })
    }
    add(faults, tasks::CAPABILITY_DECLARED, || {
        with_params(Method::Initialize, |params| {
            params
                .pointer_mut("/capabilities/tasks/requests")
                .into_iter()
                .for_each(|all| remove(all, "elicitation"));
        })
    });
    add(faults, tasks::ID_UNIQUE, || aliasing(Aliases::new(|_, _| "same".into()))).via(RUNS);
    add(faults, tasks::VALID_TRANSITIONS, || {
        claiming("working", "failed").and(with_answer(GET, |task| task["statusMessage"] = "Unsure.".into()))
    })
    .via(RUNS);
    add(faults, tasks::CANCEL_IS_FINAL, || claiming("cancelled", "working")).via(RUNS);
    add(faults, tasks::RESULT_BLOCKS, || claiming("completed", "working")).via(RUNS);
    add(faults, tasks::FAILED_HAS_MESSAGE, || claiming("completed", "failed")).via(RUNS);
    add(faults, tasks::KEPT_UNTIL_TTL, || {
        answering(GET, |response, _| *response = error(response["id"].take(), code::INVALID_PARAMS))
    })
    .on(LEGACY)
    .via(RUNS);
    faults
        .client(tasks::LIST_CURSOR_OPAQUE, || {
            sending_of(Method::ListTools, |_, agent| {
                agent.send(agent.request(Method::ListTasks, json!({"cursor": "2"})));
            })
        })
        .causes(capability::NEGOTIATED_ONLY);
}
