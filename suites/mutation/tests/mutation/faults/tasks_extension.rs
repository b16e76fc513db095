use protocol::model::TASKS_EXTENSION;

use super::prelude::*;
use super::task_tools::*;

const FOLLOWS: &str = "follow-tasks";
const LISTENS: &str = "listen-to-a-task";

pub fn register(faults: &mut Mutants) {
    negotiation(faults);
    states(faults);
    management(faults);
}

/// Serves `method` as if the request had declared the extension.
fn assumes_the_extension(method: Method) -> impl Interceptor {
    on_request(method, |request, _| {
        if let Some(declared) =
            request["params"]["_meta"].get_mut(meta_key::CLIENT_CAPABILITIES).filter(|all| all.is_object())
        {
            declared["extensions"] = json!({TASKS_EXTENSION: {}});
        }
    })
}

fn negotiation(faults: &mut Mutants) {
    faults
        .server(tasks::EXT_DECLARED, || on_capabilities(|declared| remove(declared, "extensions")))
        .via(FOLLOWS);
    faults.server(tasks::EXT_TASK_NEEDS_CAPABILITY, || assumes_the_extension(CALL));
    faults.server(tasks::EXT_TASK_ONLY_CODE, || {
        on_error(CALL, |error, wire| {
            error["data"]["requiredCapabilities"].get("extensions").map(|_| wire.reply_error(-32601, "no"))
        })
    });
    faults
        .server(tasks::EXT_TASK_ONLY_CODE, || {
            on_error(CALL, |error, wire| {
                let failure =
                    json!({"content": [{"type": "text", "text": "It needs tasks."}], "isError": true});
                error["data"]["requiredCapabilities"].get("extensions").map(|_| wire.reply(failure))
            })
        })
        .only_warns()
        .named("tool-error");
    faults.server(tasks::EXT_METHODS_NEED_CAPABILITY, || assumes_the_extension(UPDATE));
    faults.server(tasks::EXT_LISTEN_NEEDS_CAPABILITY, || assumes_the_extension(Method::Listen));
    faults
        .server(tasks::EXT_NO_LEFTOVERS, || on_result(GET, |task| task["ttl"] = 60_000.into()))
        .via(FOLLOWS);
    faults
        .server(tasks::EXT_NO_LEFTOVERS, || {
            on_request(Method::ListTasks, |_, wire| wire.reply(json!({"tasks": []})))
        })
        .named("list");
    faults
        .http(http::HEADER_MISMATCH_REJECTED, || {
            around(async |mut request, next| {
                if let Some(id) = request.message["params"]["taskId"].as_str() {
                    request.head.headers.set(header::NAME, id.to_owned());
                }
                next.run(request).await
            })
        })
        .via("route-a-poll-to-another-task")
        .only_warns()
        .named("task");
    faults.server(tasks::EXT_ID_UNGUESSABLE, || Aliases::counted().on_a_server());
}

fn states(faults: &mut Mutants) {
    faults.server(tasks::EXT_SHAPE, || on_result(GET, |task| task["ttlMs"] = "60000".into())).via(FOLLOWS);
    faults
        .server(tasks::EXT_SHAPE, || on_task(|task, _| task["createdAt"] = "today".into()))
        .only_warns()
        .via(FOLLOWS)
        .named("timestamp");
    faults
        .server(tasks::EXT_RESULT_TYPE, || on_result(GET, |task| task["resultType"] = "task".into()))
        .via(FOLLOWS);
    faults
        .server(tasks::EXT_CREATED_DURABLY, || {
            let mut polled = Vec::new();
            on_response(GET, move |response, wire| {
                let id = response["result"].get("taskId").filter(|id| !polled.contains(*id))?;
                polled.push(id.clone());
                Some(wire.reply_error(-32602, "Not yet"))
            })
        })
        .via(FOLLOWS);
    faults.server(tasks::EXT_GET_PAYLOAD, || on_result(GET, |task| remove(task, "result"))).via(FOLLOWS);
    faults
        .server(tasks::EXT_GET_PAYLOAD, || {
            on_result(GET, |task| {
                task.get_mut("result").into_iter().for_each(|result| *result = json!({"text": "Done."}))
            })
        })
        .via(FOLLOWS)
        .named("no-tool-result");
    faults
        .server(tasks::EXT_GET_PAYLOAD, || on_result(GET, |task| task["taskId"] = "the-latest".into()))
        .via(FOLLOWS)
        .named("another-task");
    faults.server(tasks::EXT_TERMINAL_FINAL, || resumes_after("cancelled")).via("ask-to-cancel-a-task");
    faults
        .server(tasks::EXT_FAILED_HAS_MESSAGE, || on_result(GET, |task| remove(task, "statusMessage")))
        .via(FOLLOWS);
    faults.server(tasks::EXT_TOOL_ERROR_IS_COMPLETED, || {
        on_task(|task, _| {
            if task["result"].get("isError").is_some() {
                task["status"] = "failed".into();
                task["statusMessage"] = "The tool failed.".into();
                task["error"] = json!({"code": -32603, "message": "The tool failed"});
            }
        })
    });
    faults
        .server(tasks::EXT_INPUT_KEYS_UNIQUE, || {
            let mut polls = 0;
            on_result(GET, move |task| {
                polls += 1;
                task.pointer_mut("/inputRequests/print/params/message")
                    .into_iter()
                    .for_each(|text| *text = format!("Question {polls}").into());
            })
        })
        .via(FOLLOWS);
    faults
        .server(tasks::EXT_NOTIFICATION_PAYLOAD, || {
            on_sent(Method::TaskChanged, |changed, _| remove(&mut changed["params"], "result"))
        })
        .via(LISTENS);
    faults
        .server(tasks::EXT_NO_PROGRESS_OR_LOGS, || {
            on_sent(Method::TaskChanged, |changed, wire| {
                wire.notify(
                    Method::Log,
                    json!({"level": "info", "data": "Done.", "_meta": changed["params"]["_meta"]}),
                );
            })
        })
        .via(LISTENS);
}

fn management(faults: &mut Mutants) {
    faults
        .server(tasks::EXT_UPDATE_ACKED, || on_result(UPDATE, |result| result["status"] = "working".into()));
    faults.server(tasks::EXT_CANCEL_ACKED, || {
        on_result(CANCEL, |result| result["status"] = "cancelled".into())
    });
    faults
        .server(tasks::EXT_UPDATE_ACKED, || {
            on_request(UPDATE, |_, wire| wire.reply_error(-32601, "Method not found"))
        })
        .causes(tasks::EXT_WRITE_UNKNOWN_ID_CODE)
        .named("not-implemented");
    faults.server(tasks::EXT_STRAY_INPUT_IGNORED, || {
        let mut answered = std::collections::HashSet::new();
        on_request_about_a_task(UPDATE, move |request, wire| {
            let (task, answers) =
                (&request["params"]["taskId"], request["params"]["inputResponses"].as_object());
            let is_repeat = answers?.keys().any(|key| !answered.insert((task.clone(), key.clone())));
            is_repeat.then(|| wire.reply_error(-32602, "That has been answered"))
        })
    });
    let miscoded = |method| {
        move || {
            on_error(method, |error, _| {
                if error["code"] == -32602 {
                    error["code"] = (-32603).into();
                }
            })
        }
    };
    faults.server(tasks::EXT_GET_UNKNOWN_ID_CODE, miscoded(GET));
    faults.server(tasks::EXT_WRITE_UNKNOWN_ID_CODE, miscoded(CANCEL));
}
