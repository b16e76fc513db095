use super::prelude::*;

pub fn register(faults: &mut Mutants) {
    use crate::faults::client::prelude::pagination::*;
    faults.client(CURSOR_OPAQUE, || with_cursor(|cursor| cursor.trim().into()));
    faults.client(CURSOR_OPAQUE, || stopping_at(|page| page["nextCursor"] == "0")).named("zero-is-false");
    faults.client(EMPTY_CURSOR_CONTINUES, || stopping_at(|page| page["nextCursor"] == ""));
    faults.client(NO_FIXED_PAGE_SIZE, || stopping_at(|page| page["tools"] == json!([])));
    faults.client(BOTH_FLOWS, || {
        receiving(|message, _| {
            message.get_mut("result").into_iter().for_each(|page| remove(page, "nextCursor"))
        })
    });
    faults.client(BOTH_FLOWS, || stopping_at(|_| true)).named("tools-only");
    faults
        .client(BOTH_FLOWS, || {
            receiving_result(Method::ListTools, |page, agent| {
                page["nextCursor"].is_string().then(|| agent.exit())
            })
        })
        .named("crash");
    faults
        .client(BOTH_FLOWS, || {
            receiving_result(Method::ListTools, |page, _| {
                if page["nextCursor"].is_string() {
                    page["tools"] = json!([]);
                }
            })
        })
        .named("last-page-only");
    faults.client(prompts::CLIENT_PAGINATES, || {
        receiving_result(Method::ListPrompts, |page, _| remove(page, "nextCursor"))
    });
    faults
        .client(MISSING_CURSOR_ENDS, || {
            let mut last = Value::Null;
            receiving_result(Method::ListTools, move |page, _| match page.get("nextCursor") {
                Some(cursor) => last = cursor.clone(),
                None => page["nextCursor"] = last.take(),
            })
        })
        .on(LEGACY);
    faults.client(CURSOR_NOT_PERSISTED, resuming_the_walk).over(Transport::Http);
    faults.client(caching::BAD_CURSOR_RESTARTS, resuming_the_walk);
}

fn with_cursor(change: fn(&str) -> String) -> ClientInterceptor {
    with_params(Method::ListTools, move |params| {
        params["cursor"].as_str().map(change).into_iter().for_each(|cursor| params["cursor"] = cursor.into());
    })
}

/// Takes a page for which `is_last` holds for the last.
fn stopping_at(is_last: fn(&Value) -> bool) -> ClientInterceptor {
    receiving_result(Method::ListTools, move |page, _| {
        if is_last(page) {
            remove(page, "nextCursor");
        }
    })
}

/// Where it ought to start from the first page again, it goes on from its latest cursor.
fn resuming_the_walk() -> ClientInterceptor {
    let mut latest = None;
    sending_of(Method::ListTools, move |request, _| match request["params"].get("cursor") {
        Some(cursor) => latest = Some(cursor.clone()),
        None => latest.take().into_iter().for_each(|cursor| request["params"]["cursor"] = cursor),
    })
}
