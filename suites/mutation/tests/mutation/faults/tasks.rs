//! The tasks of 2025-11-25.

use super::prelude::*;
use super::task_tools::*;

const FOLLOWS: &str = "follow-augmented-calls";

pub fn register(faults: &mut Mutants) {
    negotiation(faults);
    creation(faults);
    states(faults);
    results(faults);
    management(faults);
    as_requestor(faults);
}

fn shows(from: &'static str, to: &'static str) -> impl Interceptor {
    on_task(move |task, _| {
        if task["status"] == from {
            task["status"] = to.into();
        }
    })
}

fn negotiation(faults: &mut Mutants) {
    faults.server(tasks::CAPABILITY_DECLARED, || {
        on_capabilities(|declared| remove(declared, "tasks"))
            .and(on_sent(Method::TaskStatus, |_, _| Flow::Drop))
    });
    faults.server(tasks::UNDECLARED_IGNORES_TASK, || {
        on_incoming(|request, wire| {
            let is_misplaced = !wire.is_for(CALL) && request["params"].get("task").is_some();
            is_misplaced.then(|| wire.reply_error(-32603, "No tasks here"))
        })
    });
    faults
        .server(tasks::AUGMENT_ONLY_IF_DECLARED, || {
            on_sent(Method::Elicit, |request, _| request["params"]["task"] = json!({}))
        })
        .via(FOLLOWS);
    faults.server(tasks::TOOL_FORBIDDEN_CODE, || {
        on_request(CALL, |request, _| {
            if !request["params"]["name"].as_str().is_some_and(|name| name.starts_with("job")) {
                remove(&mut request["params"], "task");
            }
        })
    });
    faults.server(tasks::TOOL_REQUIRED_CODE, || {
        on_error(CALL, |error, wire| {
            (error["message"] == "This tool runs only as a task").then(|| wire.reply(json!({"content": []})))
        })
    });
}

fn creation(faults: &mut Mutants) {
    let on_handle = |edit: fn(&mut Value)| {
        move || on_result(CALL, move |result| result.get_mut("task").into_iter().for_each(edit))
    };
    faults
        .server(tasks::CREATE_RETURNS_TASK, || {
            on_request(CALL, |request, _| {
                if request["params"]["name"] == "job" {
                    remove(&mut request["params"], "task");
                }
            })
        })
        .via(FOLLOWS);
    faults
        .server(tasks::CREATE_RETURNS_TASK, || {
            on_request(CALL, |request, _| {
                if request["params"]["name"] == "job" {
                    request["params"]["task"] = json!({});
                }
            })
        })
        .via(FOLLOWS)
        .via("augment-a-plain-tool")
        .named("unasked");
    faults.server(tasks::CREATE_IS_PROMPT, || {
        on_result(CALL, |result| result.get("task").map(|_| Flow::Delay(Duration::from_secs(2))))
    });
    faults
        .server(tasks::STARTS_WORKING, on_handle(|task| task["status"] = "input_required".into()))
        .only_warns()
        .via(FOLLOWS);
    faults.server(tasks::ID_UNIQUE, || Aliases::new(|_, _| "the-task".into()).on_a_server()).via(FOLLOWS);
    faults.server(tasks::ID_UNGUESSABLE, || Aliases::counted().on_a_server());
    faults
        .server(tasks::ID_UNGUESSABLE, || {
            Aliases::new(|number, _| format!("9f1c2ab07e4d4c58b3a6d1e0f7a85c32-{number}")).on_a_server()
        })
        .only_warns()
        .named("counter-after-a-secret");
    faults.server(tasks::SHAPE, || on_result(GET, |task| task["pollInterval"] = "50".into())).via(FOLLOWS);
}

fn states(faults: &mut Mutants) {
    faults
        .server(tasks::TIMESTAMPS, || on_task(|task, _| task["createdAt"] = "1767225600".into()))
        .via(FOLLOWS);
    faults
        .server(tasks::TIMESTAMPS, || {
            on_result(GET, |task| task["createdAt"] = "2030-01-01T00:00:00Z".into())
        })
        .only_warns()
        .via(FOLLOWS)
        .named("creation-time-changes");
    faults.server(tasks::TTL_REPORTED, || on_result(GET, |task| remove(task, "ttl"))).via(FOLLOWS);
    faults.server(tasks::VALID_TRANSITIONS, || resumes_after("completed")).via(FOLLOWS);
    faults.server(tasks::INPUT_REQUIRED_ENTERED, || shows("input_required", "working"));
    faults.server(tasks::INPUT_REQUIRED_LEFT, || {
        on_incoming(|answer, _| {
            Flow::drop_if(answer["result"]["_meta"].get(meta_key::RELATED_TASK).is_some())
        })
    });
    faults
        .server(tasks::FAILED_HAS_MESSAGE, || on_result(GET, |task| remove(task, "statusMessage")))
        .via(FOLLOWS);
    faults
        .server(tasks::TOOL_ERROR_IS_FAILED, || shows("failed", "completed"))
        .causes(tasks::RESULT_WHEN_TERMINAL)
        .via(FOLLOWS);
    faults
        .server(tasks::KEPT_UNTIL_TTL, || {
            on_response(GET, |response, wire| {
                (response["result"]["status"] == "completed").then(|| wire.reply_error(-32602, "Gone"))
            })
        })
        .on(Revision::V2025_11_25)
        .via(FOLLOWS);
}

fn results(faults: &mut Mutants) {
    let related = |wire: &Wire| json!({meta_key::RELATED_TASK: {"taskId": wire.params()["taskId"]}});
    faults
        .server(tasks::RESULT_BLOCKS, move || {
            on_request_about_a_task(RESULT, move |_, wire| {
                wire.reply(json!({"content": [], "_meta": related(wire)}))
            })
        })
        .via(FOLLOWS);
    faults
        .server(tasks::RESULT_BLOCKS, || {
            on_request_about_a_task(RESULT, |_, wire| wire.reply_error(-32602, "The task has not completed"))
        })
        .via(FOLLOWS)
        .named("refused");
    faults.server(tasks::RESULT_WHEN_TERMINAL, || on_result(RESULT, |result| remove(result, "content")));
    faults
        .server(tasks::RESULT_WHEN_TERMINAL, || {
            let mut fetched = Vec::new();
            on_request(RESULT, move |request, wire| {
                fetched.push(request["params"]["taskId"].clone());
                (fetched.iter().filter(|id| **id == request["params"]["taskId"]).count() > 1)
                    .then(|| wire.reply_error(-32602, "Fetched"))
            })
        })
        .named("only-once");
    faults
        .server(tasks::RESULT_HAS_RELATED_META, || on_result(RESULT, |result| remove(result, "_meta")))
        .via(FOLLOWS);
    faults.server(tasks::RELATED_META, || {
        on_sent(Method::Elicit, |request, _| remove(&mut request["params"], "_meta"))
    });
    faults
        .server(tasks::NO_REDUNDANT_META, move || {
            on_response(GET, move |response, wire| {
                response.get_mut("result").into_iter().for_each(|task| task["_meta"] = related(wire))
            })
        })
        .via(FOLLOWS);
}

fn management(faults: &mut Mutants) {
    faults.server(tasks::UNKNOWN_ID_CODE, || on_error(GET, |error, _| error["code"] = (-32603).into()));
    faults.server(tasks::PARAM_ID_WINS, || {
        on_request(GET, |request, wire| {
            if let Some(other) = wire.request().meta(meta_key::RELATED_TASK).get("taskId") {
                request["params"]["taskId"] = other.clone();
            }
        })
    });
    faults.server(tasks::CANCEL_SETS_STATUS, || on_result(CANCEL, |task| task["status"] = "working".into()));
    faults
        .server(tasks::CANCEL_SETS_STATUS, || on_request(CANCEL, |_, wire| wire.reply_error(-32602, "no")))
        .named("refused");
    faults.server(tasks::CANCEL_IS_FINAL, || resumes_after("cancelled"));
    faults.server(tasks::CANCEL_TERMINAL_CODE, || {
        on_error(CANCEL, |error, _| {
            if error["message"] == "The task has already ended" {
                error["code"] = (-32600).into();
            }
        })
    });
    faults
        .server(tasks::CANCEL_TERMINAL_CODE, || {
            let mut cancelled = std::collections::HashMap::new();
            on_response(CANCEL, move |response, wire| {
                let id = wire.params()["taskId"].clone();
                match response.get("result") {
                    Some(task) => cancelled.insert(id, task.clone()).and(None),
                    None => cancelled.get(&id).map(|task| wire.reply(task.clone())),
                }
            })
        })
        .named("cancelled-twice");
    faults.server(tasks::LIST_COMPLETE, || on_result(Method::ListTasks, |page| remove(page, "nextCursor")));
    faults.server(tasks::LIST_BAD_CURSOR_CODE, || {
        on_error(Method::ListTasks, |_, wire| wire.reply(json!({"tasks": []})))
    });
}

fn as_requestor(faults: &mut Mutants) {
    const OUR_TASK: &str = "run-a-task-for-the-server";
    let on_report = |edit: fn(&mut Value)| {
        move || {
            on_incoming(move |message, _| {
                ["/result/task", "/result"]
                    .into_iter()
                    .for_each(|place| message.pointer_mut(place).into_iter().for_each(edit));
            })
        }
    };
    let hasten =
        |task: &mut Value| task.get_mut("pollInterval").into_iter().for_each(|interval| *interval = 1.into());
    faults.server(tasks::POLL_INTERVAL_RESPECTED, on_report(hasten)).via(OUR_TASK);
    let overlook = |task: &mut Value| {
        task.get_mut("status")
            .filter(|status| *status == "input_required")
            .into_iter()
            .for_each(|status| *status = "working".into())
    };
    faults.server(tasks::INPUT_REQUIRED_FETCHES_RESULT, on_report(overlook));
    faults.server(tasks::POLLS_UNTIL_DONE, || on_sent(GET, |_, _| Flow::Drop));
    faults.server(tasks::NO_RELIANCE_ON_NOTIFICATIONS, || {
        on_sent(GET, |_, _| Flow::Drop).and(on_request(Method::TaskStatus, |status, wire| {
            let params = json!({"taskId": status["params"]["taskId"]});
            wire.send(json!({"jsonrpc": "2.0", "id": "told", "method": "tasks/result", "params": params}));
        }))
    });
    faults
        .server(tasks::LIST_CURSOR_OPAQUE, || {
            injecting(
                json!({"jsonrpc": "2.0", "id": "list", "method": "tasks/list", "params": {"cursor": "2"}}),
            )
        })
        .causes(capability::NEGOTIATED_ONLY);
}
