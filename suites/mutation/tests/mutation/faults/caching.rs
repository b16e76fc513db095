use reference::http::USER_HEADER;

use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    faults.server(caching::HINTS_PRESENT, || on_result(Method::Discover, |result| remove(result, "ttlMs")));
    faults
        .server(caching::HINTS_PRESENT, || {
            on_result(Method::ReadResource, |result| remove(result, "cacheScope"))
        })
        .via("read-listed-resources")
        .named("on-read");
    faults.server(caching::TTL_NON_NEGATIVE, || {
        on_result(Method::Discover, |result| result["ttlMs"] = (-1).into())
    });
    faults
        .server(caching::INTERIM_NO_HINTS, || {
            on_result(Method::ReadResource, |result| {
                remove(result, "contents");
                result["resultType"] = "input_required".into();
                result["requestState"] = "wait".into();
            })
        })
        .via("read-listed-resources");
    faults
        .server(caching::SCOPE_SAME_ACROSS_PAGES, || {
            on_result(Method::ListPrompts, |page| {
                if page.get("nextCursor").is_none() {
                    page["cacheScope"] = "private".into();
                }
            })
        })
        .via("walk-each-list");

    let confuses_users_in = |methods: &'static [Method]| {
        move || {
            before(move |request| {
                if methods.iter().any(|method| request.is(*method)) {
                    request.head.headers.remove(USER_HEADER);
                }
            })
        }
    };
    faults.http(caching::SCOPE_NOT_ACCESS_CONTROL, confuses_users_in(&[Method::ReadResource]));
    faults.http(mrtr::STATE_BOUND_TO_PRINCIPAL, confuses_users_in(&[Method::CallTool]));
    faults.http(tasks::EXT_AUTH_EACH_REQUEST, confuses_users_in(&[Method::CancelTask]));
    faults
        .server(caching::PUBLIC_IS_SHAREABLE, || {
            on_result(Method::ReadResource, |result| result["cacheScope"] = "public".into())
        })
        .over(Transport::Http);
    faults.server(tasks::BOUND_TO_AUTH, || shares_tasks_in(Method::GetTask)).over(Transport::Http);
    faults
        .server(tasks::LIST_SCOPED_TO_AUTH, || shares_tasks_in(Method::ListTasks))
        .over(Transport::Http)
        .causes(tasks::NO_LIST_WITHOUT_IDENTITY);
    faults
        .server(tasks::NO_LIST_WITHOUT_IDENTITY, || shares_tasks_in(Method::ListTasks))
        .over(Transport::Http)
        .causes(tasks::LIST_SCOPED_TO_AUTH);

    // The server streams its answer to any request that it does not know for a poll.
    let disguise = || {
        before(|request| {
            if request.is(Method::GetTask) {
                request.message["method"] = "disguised".into();
            }
        })
    };
    faults.http(tasks::GET_AVOIDS_SSE, disguise).via("manage-an-unknown-task");
}

/// Answers `method` from one store of every session's tasks.
fn shares_tasks_in(method: Method) -> impl Interceptor {
    let mut all: Vec<Value> = Vec::new();
    on_outgoing(move |message, wire| {
        all.extend(message.pointer("/result/task").cloned());
        let named = all.iter().find(|task| task["taskId"] == wire.params()["taskId"]);
        match method {
            _ if !wire.is_for(method) => None,
            Method::ListTasks => message.get("result").map(|_| wire.reply(json!({"tasks": all}))),
            _ => message.get("error").and(named).map(|task| wire.reply(task.clone())),
        }
    })
}
