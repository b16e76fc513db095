use std::collections::HashSet;

use super::prelude::*;

const LIST: Method = Method::ListPrompts;

pub fn register(faults: &mut Mutants) {
    walks(faults);
    reuse(faults);
    faults.server(pagination::INVALID_CURSOR_CODE, || {
        on_error(LIST, |error, _| error["code"] = (-32603).into())
    });
    faults
        .server(pagination::INVALID_CURSOR_CODE, || {
            on_error(LIST, |_, wire| wire.reply(json!({"prompts": []})))
        })
        .named("accepted");
    faults.server(pagination::INVALID_CURSOR_SURVIVES, || {
        exit_on(|request| cursor(request).is_some_and(|text| text.parse::<i64>().is_ok_and(i64::is_negative)))
    });
    faults
        .server(pagination::INVALID_CURSOR_SURVIVES, || {
            on_request(LIST, |request, _| Flow::drop_if(cursor(request).is_some_and(|text| !text.is_ascii())))
        })
        .named("unanswered");
}

fn cursor(request: &Value) -> Option<&str> {
    request["params"]["cursor"].as_str()
}

pub fn prompt(name: &str) -> Value {
    json!({"name": name, "description": "A prompt."})
}

fn walks(faults: &mut Mutants) {
    let advances = pagination::CURSOR_ADVANCES;
    faults
        .server(advances, || on_request(LIST, |request, _| remove(&mut request["params"], "cursor")))
        .causes(pagination::INVALID_CURSOR_CODE)
        .named("cursor-ignored");
    faults
        .server(advances, || {
            let restart = on_request(LIST, |request, _| {
                if request["params"]["cursor"] == "" {
                    remove(&mut request["params"], "cursor");
                }
            });
            restart.and(on_result(LIST, |page| {
                page["nextCursor"] = page["nextCursor"].as_str().unwrap_or("").into()
            }))
        })
        .named("empty-cursor-at-the-end");
    faults
        .server(advances, || {
            let mut pages = 0;
            on_request(LIST, move |_, wire| {
                pages += 1;
                wire.reply(json!({"prompts": [prompt("plain")], "nextCursor": pages.to_string()}))
            })
        })
        .causes(pagination::INVALID_CURSOR_CODE)
        .named("ever-new-cursors");
    faults
        .server(advances, || {
            let mut last = None;
            on_result(LIST, move |page| {
                match (page.get("nextCursor").is_some(), page["prompts"].as_array_mut()) {
                    (true, Some(items)) => last = items.last().cloned(),
                    (false, Some(items)) => items.extend(last.clone()),
                    _ => {}
                }
            })
        })
        .named("off-by-one");
}

fn reuse(faults: &mut Mutants) {
    faults
        .server(pagination::STABLE_CURSORS, || {
            on_request(LIST, |request, wire| {
                request["params"].get("cursor").map(|_| wire.reply_error(-32602, "no"))
            })
        })
        .named("own-cursor-refused");
    faults
        .server(pagination::STABLE_CURSORS, || {
            let (mut issued, mut unspent) = (0, HashSet::new());
            on_request(LIST, move |request, wire| match request["params"]["cursor"].as_str() {
                Some(cursor) if unspent.remove(cursor) => wire.reply(json!({"prompts": [prompt("media")]})),
                Some(_) => wire.reply_error(-32602, "That cursor is spent"),
                None => {
                    issued += 1;
                    unspent.insert(issued.to_string());
                    wire.reply(json!({"prompts": [prompt("plain")], "nextCursor": issued.to_string()}))
                }
            })
        })
        .named("single-use")
        .causes(lifecycle::NO_CONNECTION_AFFINITY);
    faults
        .server(pagination::STABLE_CURSORS, || {
            let mut served = 0;
            on_response(Method::ListResources, move |response, wire| {
                let first = response
                    .pointer_mut("/result/resources/0")
                    .filter(|_| wire.params().get("cursor").is_some());
                if let Some(first) = first {
                    served += 1;
                    first["uri"] = format!("reference://number/{served}").into();
                }
            })
        })
        .on(LEGACY)
        .named("offset-into-a-moving-list");
}
