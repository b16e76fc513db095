//! How a client walks a list.

use reference::http::Request as HttpRequest;
use reference::scripted::tool;

use crate::prelude::*;
use crate::robustness::client_failures::ending_the_stream;
use crate::session::client::expiring;

pub fn register(suite: &mut Suite) {
    use pagination::*;
    suite.client(BOTH_FLOWS, even_pages).also([
        MISSING_CURSOR_ENDS,
        CURSOR_OPAQUE,
        prompts::CLIENT_PAGINATES,
    ]);
    suite.client(CURSOR_OPAQUE, odd_pages).also([NO_FIXED_PAGE_SIZE, EMPTY_CURSOR_CONTINUES]);
    suite.client(CURSOR_NOT_PERSISTED, session_ends_between_pages);
}

/// A page with more to come: how many items it has, and its `nextCursor`.
type Page = (usize, String);

pub fn even(count: usize) -> Vec<Page> {
    (0..count).map(|page| (3, format!("page-{}", page + 2))).collect()
}

fn item(list: List, page: usize, nth: usize) -> Value {
    let name = if (list, page, nth) == (List::Tools, 0, 0) {
        NEXT_STEP.into()
    } else {
        format!("item_{page}_{nth}")
    };
    match list {
        List::Tools => tool(json!({"name": name})),
        List::Resources | List::Skills => json!({"name": name, "uri": format!("test://pages/{name}")}),
        List::Templates => json!({"name": name, "uriTemplate": format!("test://pages/{name}/{{id}}")}),
        List::Prompts => json!({"name": name}),
    }
}

/// The request that uses an item of `list`, and an empty result of it.
fn usage(list: List) -> (Method, Value) {
    match list {
        List::Tools => (Method::CallTool, json!({"content": []})),
        List::Prompts => (Method::GetPrompt, json!({"messages": []})),
        List::Resources | List::Templates | List::Skills => (Method::ReadResource, json!({"contents": []})),
    }
}

/// Serves `list` as `pages` and then a last one, and lets every item be used.
pub fn paged(scripted: ScriptedServer, list: List, pages: Vec<Page>) -> ScriptedServer {
    let (usage, result) = usage(list);
    scripted.answering(usage, async move |_| Ok(result.clone())).answering(
        list.method(),
        async move |incoming| {
            let page = match &incoming.params()["cursor"] {
                Value::Null => 0,
                cursor => {
                    1 + pages
                        .iter()
                        .position(|(_, issued)| cursor == issued)
                        .ok_or(Refusal::invalid_params("Unknown cursor"))?
                }
            };
            let items = (0..pages.get(page).map_or(2, |(size, _)| *size)).map(|nth| item(list, page, nth));
            let mut result = json!({list.member(): items.collect::<Vec<_>>()});
            pages.get(page).into_iter().for_each(|(_, cursor)| result["nextCursor"] = json!(cursor));
            Ok(result)
        },
    )
}

/// How many of the cursors came back, in order.
fn followed(record: &LaunchRecord, list: List, pages: &[Page]) -> usize {
    let is_sent =
        |cursor: &str| record.of(list.method()).any(|request| request.params().get("cursor") == cursor);
    pages.iter().take_while(|(_, cursor)| is_sent(cursor)).count()
}

/// Fails if the client asked for a next page with anything but the cursor that it was given.
fn cursors_are_ours(record: &LaunchRecord, list: List, pages: &[Page]) -> Verdict {
    let reached = followed(record, list, pages);
    let Some((_, due)) = pages.get(reached) else { return Ok(()) };
    for request in record.of(list.method()) {
        let (cursor, misplaced) = (request.params().get("cursor"), request.json().get("cursor"));
        ensure(cursor.exists() || !misplaced.exists() || misplaced.is_null(), || {
            shown(
                format!(
                    "{} has its cursor beside params, not inside, so it asks for the first page again",
                    list.method()
                ),
                [request],
            )
        })?;
        ensure(
            !cursor.exists() || cursor.is_null() || pages.iter().any(|(_, issued)| cursor == issued.as_str()),
            || shown(format!("the cursor {due:?} came back as {cursor}"), [request]),
        )?;
    }
    Ok(())
}

async fn even_pages(c: &Client) -> Verdict {
    let pages = even(2);
    let record = c
        .launch(
            List::ALL
                .into_iter()
                .fold(ScriptedServer::new(), |scripted, list| paged(scripted, list, pages.clone())),
        )
        .await?;
    let asked: Vec<_> =
        List::ALL.into_iter().filter(|list| record.of(list.method()).next().is_some()).collect();
    if let Err(altered) = asked.iter().try_for_each(|list| cursors_are_ours(&record, *list, &pages)) {
        c.record(pagination::CURSOR_OPAQUE, Err(altered));
        return blocked_by(pagination::CURSOR_OPAQUE);
    }
    let Some(&first) = asked.first() else { return skip("the driver asks for no list") };
    if !went_on(c, &record) && first == List::Tools && followed(&record, first, &pages) < pages.len() {
        return expect_next_step(c, &record, "a list of tools with a nextCursor");
    }
    if asked.iter().all(|list| followed(&record, *list, &pages) == 0) {
        return fail(stops_early(c, &record, first));
    }
    for list in asked {
        let requirement =
            if list == List::Prompts { prompts::CLIENT_PAGINATES } else { pagination::BOTH_FLOWS };
        c.record(requirement, walks(c, &record, list, &pages));
        c.record(pagination::MISSING_CURSOR_ENDS, stops_at_the_end(c, &record, list, &pages));
    }
    skip("the driver never asks for a second page")
}

fn stops_early(c: &Client, record: &LaunchRecord, list: List) -> Violation {
    let (method, requests) = (list.method(), record.of(list.method()));
    if requests.clone().count() > c.plain().of(method).count() + 2 {
        let message = format!("given a nextCursor, the client kept asking for the same page of {method}");
        return shown(message, requests.take(3)).key(method.as_str());
    }
    let message =
        format!("the client did not follow a nextCursor of {method}, so it misses the rest of the list");
    shown(message, requests.filter_map(|request| record.response_to(request)).next_back())
        .showing([record.quote_end()])
        .key(method.as_str())
        .remedy(
            "send each nextCursor back as params.cursor, in the client or its driver, until there is none",
        )
}

/// For a client that follows the cursors of some list.
fn walks(c: &Client, record: &LaunchRecord, list: List, pages: &[Page]) -> Verdict {
    let is_used =
        |record: &LaunchRecord| list != List::Templates && record.of(usage(list).0).next().is_some();
    match followed(record, list, pages) {
        0 if !is_used(c.plain()) => skip("the driver never asks for a second page"),
        reached if reached < pages.len() => fail(stops_early(c, record, list).unconfirmed()),
        _ if list == List::Tools => keeps_every_page(c, record, pages),
        _ => Ok(()),
    }
}

fn keeps_every_page(c: &Client, record: &LaunchRecord, pages: &[Page]) -> Verdict {
    let calls_every_tool = c.plain().called(NEXT_STEP) && c.plain().of(Method::CallTool).count() > 1;
    let is_used =
        |page: &usize| item(List::Tools, *page, 1)["name"].as_str().is_some_and(|it| record.called(it));
    // A driver may use only the first few, but that leaves no gap ahead of a page that it does use.
    let Some(last) = (0..=pages.len()).rfind(is_used).filter(|_| calls_every_tool) else { return Ok(()) };
    (0..last).find(|page| !is_used(page)).map_or(Ok(()), |lost| {
        let message = format!("the client fetched every page of tools, and lost those of page {}", lost + 1);
        fail(record.violation(message).key("lost page"))
    })
}

fn stops_at_the_end(c: &Client, record: &LaunchRecord, list: List, pages: &[Page]) -> Verdict {
    skip_if(followed(record, list, pages) < pages.len(), "the driver never reaches the last page")?;
    let with_cursor =
        record.of(list.method()).filter(|request| request.params().get("cursor").as_str().is_some());
    let walks = record.of(list.method()).count() - with_cursor.clone().count();
    let is_endless = walks > c.plain().of(list.method()).count() + 5;
    ensure(with_cursor.count() <= walks * pages.len() && !is_endless, || {
        let last = record.of(list.method()).skip(pages.len()).take(2);
        shown(format!("the client went on with {} after a page that had no nextCursor", list.method()), last)
    })
}

/// Each page has one oddity, so the place where the client stops names the cause.
async fn odd_pages(c: &Client) -> Verdict {
    use pagination::{CURSOR_OPAQUE, EMPTY_CURSOR_CONTINUES, NO_FIXED_PAGE_SIZE};
    needs_request(c, Method::ListTools)?;
    let mut oddities = vec![
        (CURSOR_OPAQUE, 3, "page-2"),
        (CURSOR_OPAQUE, 3, " a+b/%2F== "),
        (CURSOR_OPAQUE, 3, "0"),
        (CURSOR_OPAQUE, 3, r#"{"after": "é😀"}"#),
        (NO_FIXED_PAGE_SIZE, 1, "page-6"),
        (NO_FIXED_PAGE_SIZE, 7, "page-7"),
        (NO_FIXED_PAGE_SIZE, 0, "page-8"),
    ];
    oddities.extend(c.revision().is_stateless().then_some((EMPTY_CURSOR_CONTINUES, 3, "")));
    let pages: Vec<Page> = oddities.iter().map(|(_, size, cursor)| (*size, cursor.to_string())).collect();
    let record = c.launch(paged(ScriptedServer::new(), List::Tools, pages.clone())).await?;
    let reached = followed(&record, List::Tools, &pages);
    skip_if(reached == 0, "the driver never asks for a second page")?;
    oddities[..reached].iter().for_each(|(requirement, ..)| c.record(*requirement, Ok(())));
    cursors_are_ours(&record, List::Tools, &pages)?;
    let Some(&(requirement, size, cursor)) = oddities.get(reached) else { return Ok(()) };
    let control = c.launch(paged(ScriptedServer::new(), List::Tools, even(reached + 1))).await?;
    if followed(&control, List::Tools, &even(reached + 1)) <= reached {
        return skip(format!("the driver stops after {} pages", reached + 1));
    }
    let last = record.of(Method::ListTools).filter_map(|request| record.response_to(request)).nth(reached);
    let message = format!(
        "the client follows other cursors, but not the nextCursor {cursor:?} of a page with {size} items"
    );
    c.record(requirement, fail(shown(message, last).unconfirmed()));
    blocked_by(requirement)
}

async fn session_ends_between_pages(c: &Client) -> Verdict {
    needs_request(c, Method::ListTools)?;
    let (scripted, has_ended) = (paged(ScriptedServer::new(), List::Tools, even(1)), Cell::new(false));
    let is_next_page = |request: &HttpRequest| request.message["params"]["cursor"].is_string();
    let scripted = match c.transport() {
        Transport::Http => scripted.layer(expiring(is_next_page)),
        Transport::Stdio => scripted.intercept(on_request(Method::ListTools, move |request, wire| {
            (request["params"]["cursor"].is_string() && !has_ended.replace(true)).then(|| wire.exit())
        })),
        Transport::Sse => scripted.layer(ending_the_stream(is_next_page)).unlawful(),
    };
    let record = c.launch(scripted.waiting(c.timing.timeout / 3)).await?;
    let has_cursor = |request: &Entry| request.params().get("cursor").as_str().is_some();
    let last = record
        .of(Method::ListTools)
        .find(|request| has_cursor(request))
        .or_skip("the driver never asks for a second page")?;
    match record.of(Method::ListTools).find(|request| request.connection > last.connection) {
        Some(first) => ensure(!has_cursor(first), || {
            shown("a cursor from an ended session was sent in a new one", [last, first])
        }),
        None => skip("the client did not list again in a new session"),
    }
}
