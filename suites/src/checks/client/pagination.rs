//! How a client walks a list.

use std::cell::Cell;

use super::sessions::expiring;
use super::steps::{expect_next_step, needs_request, shown, went_on};
use crate::catalog::List;
use crate::prelude::*;
use crate::reference::intercept::on_request;
use crate::reference::stage::{Refusal, tool};

pub(super) fn register(suite: &mut Suite) {
    use pagination::*;
    suite.client(BOTH_FLOWS, even_pages).also([
        MISSING_CURSOR_ENDS,
        CURSOR_OPAQUE,
        prompts::CLIENT_PAGINATES,
    ]);
    suite.client(CURSOR_OPAQUE, odd_pages).also([NO_FIXED_PAGE_SIZE, EMPTY_CURSOR_CONTINUES]);
    suite.client(CURSOR_NOT_PERSISTED, session_ends_between_pages);
    suite.client(caching::BAD_CURSOR_RESTARTS, cursor_that_stops_working);
}

/// A page with more to come: how many items it has, and its `nextCursor`.
type Page = (usize, String);

fn even(count: usize) -> Vec<Page> {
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
        List::Resources => json!({"name": name, "uri": format!("test://pages/{name}")}),
        List::Templates => json!({"name": name, "uriTemplate": format!("test://pages/{name}/{{id}}")}),
        List::Prompts => json!({"name": name}),
    }
}

/// Serves `list` as `pages` and then a last one, and lets every item be used.
fn paged(stage: Stage, list: List, pages: Vec<Page>) -> Stage {
    let (usage, result) = match list {
        List::Tools => (Method::CallTool, json!({"content": []})),
        List::Prompts => (Method::GetPrompt, json!({"messages": []})),
        List::Resources | List::Templates => (Method::ReadResource, json!({"contents": []})),
    };
    stage.answering(usage, async move |_| Ok(result.clone())).answering(list.method(), async move |cue| {
        let page = match &cue.params()["cursor"] {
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
    })
}

/// How many of the cursors came back, in order.
fn followed(visit: &Visit, list: List, pages: &[Page]) -> usize {
    let is_sent =
        |cursor: &str| visit.of(list.method()).any(|request| request.params().get("cursor") == cursor);
    pages.iter().take_while(|(_, cursor)| is_sent(cursor)).count()
}

/// Fails if the client asked for a next page with anything but the cursor that it was given.
fn cursors_are_ours(visit: &Visit, list: List, pages: &[Page]) -> Verdict {
    let reached = followed(visit, list, pages);
    let Some((_, due)) = pages.get(reached) else { return Ok(()) };
    for request in visit.of(list.method()) {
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
    let visit = c
        .visit(List::ALL.into_iter().fold(Stage::new(), |stage, list| paged(stage, list, pages.clone())))
        .await?;
    for list in List::ALL.into_iter().filter(|list| visit.of(list.method()).next().is_some()) {
        let cursors = cursors_are_ours(&visit, list, &pages);
        if cursors.is_err() {
            c.record(pagination::CURSOR_OPAQUE, cursors);
            return skip(format!("blocked by {}", pagination::CURSOR_OPAQUE.id));
        }
        let requirement =
            if list == List::Prompts { prompts::CLIENT_PAGINATES } else { pagination::BOTH_FLOWS };
        c.record(requirement, walks(c, &visit, list, &pages));
        c.record(pagination::MISSING_CURSOR_ENDS, stops_at_the_end(c, &visit, list, &pages));
    }
    if !went_on(c, &visit) && followed(&visit, List::Tools, &pages) < pages.len() {
        return expect_next_step(c, &visit, "a list of tools with a nextCursor");
    }
    skip("the driver never asks for a second page")
}

fn walks(c: &Client, visit: &Visit, list: List, pages: &[Page]) -> Verdict {
    let (method, usual) = (list.method(), c.plain().of(list.method()).count());
    let is_used = |visit: &Visit| list != List::Prompts || visit.of(Method::GetPrompt).next().is_some();
    ensure(is_used(visit) || !is_used(c.plain()), || {
        visit.violation("given a list of prompts with a nextCursor, the client used none of them").tentative()
    })?;
    match followed(visit, list, pages) {
        0 if visit.of(method).count() > usual + 2 => fail(shown(
            format!("given a nextCursor, the client kept asking for the first page of {method}"),
            visit.of(method).take(3),
        )),
        0 => skip("the driver never asks for a second page"),
        _ => Ok(()),
    }
}

fn stops_at_the_end(c: &Client, visit: &Visit, list: List, pages: &[Page]) -> Verdict {
    if followed(visit, list, pages) < pages.len() {
        return skip("the driver never reaches the last page");
    }
    let with_cursor =
        visit.of(list.method()).filter(|request| request.params().get("cursor").as_str().is_some());
    let walks = visit.of(list.method()).count() - with_cursor.clone().count();
    let is_endless = walks > c.plain().of(list.method()).count() + 5;
    ensure(with_cursor.count() <= walks * pages.len() && !is_endless, || {
        let last = visit.of(list.method()).skip(pages.len()).take(2);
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
    let visit = c.visit(paged(Stage::new(), List::Tools, pages.clone())).await?;
    let reached = followed(&visit, List::Tools, &pages);
    if reached == 0 {
        return skip("the driver never asks for a second page");
    }
    oddities[..reached].iter().for_each(|(requirement, ..)| c.record(*requirement, Ok(())));
    cursors_are_ours(&visit, List::Tools, &pages)?;
    let Some(&(requirement, size, cursor)) = oddities.get(reached) else { return Ok(()) };
    let control = c.visit(paged(Stage::new(), List::Tools, even(reached + 1))).await?;
    if followed(&control, List::Tools, &even(reached + 1)) <= reached {
        return skip(format!("the driver stops after {} pages", reached + 1));
    }
    let last = visit.of(Method::ListTools).filter_map(|request| visit.response_to(request)).nth(reached);
    let message = format!(
        "the client follows other cursors, but not the nextCursor {cursor:?} of a page with {size} items"
    );
    c.record(requirement, fail(shown(message, last).tentative()));
    skip(format!("blocked by {}", requirement.id))
}

async fn session_ends_between_pages(c: &Client) -> Verdict {
    needs_request(c, Method::ListTools)?;
    let (stage, has_ended) = (paged(Stage::new(), List::Tools, even(1)), Cell::new(false));
    let stage = match c.transport() {
        Transport::Http => stage.layer(expiring(|request| request.message["params"]["cursor"].is_string())),
        Transport::Stdio => stage.intercept(on_request(Method::ListTools, move |request, wire| {
            (request["params"]["cursor"].is_string() && !has_ended.replace(true)).then(|| wire.exit())
        })),
        Transport::Sse => return skip("a session on HTTP+SSE ends only with its stream"),
    };
    let visit = c.visit(stage.waiting(c.patience.timeout / 3)).await?;
    let has_cursor = |request: &Said| request.params().get("cursor").as_str().is_some();
    let Some(last) = visit.of(Method::ListTools).find(|request| has_cursor(request)) else {
        return skip("the driver never asks for a second page");
    };
    match visit.of(Method::ListTools).find(|request| request.connection > last.connection) {
        Some(first) => ensure(!has_cursor(first), || {
            shown("a cursor from an ended session was sent in a new one", [last, first])
        }),
        None => skip("the client did not list again in a new session"),
    }
}

async fn cursor_that_stops_working(c: &Client) -> Verdict {
    needs_request(c, Method::ListTools)?;
    let first_pages = Cell::new(0);
    let expire = on_request(Method::ListTools, move |request, wire| {
        first_pages.update(|count| count + usize::from(request["params"]["cursor"].is_null()));
        (request["params"]["cursor"] == "page-3" && first_pages.get() < 2)
            .then(|| wire.reply_error(code::INVALID_PARAMS, "The cursor has expired"))
    });
    let visit = c.visit(paged(Stage::new(), List::Tools, even(2)).intercept(expire)).await?;
    let has_a_cursor = |request: &Message| request.params().get("cursor") == "page-3";
    let Some(refusal) =
        visit.by_server().find(|said| said.is_error() && said.answers.as_deref().is_some_and(has_a_cursor))
    else {
        return skip("the driver never asks for a third page");
    };
    match visit.after(refusal).find(|said| said.is(Method::ListTools)) {
        Some(next) => ensure(next.params().get("cursor").as_str().is_none(), || {
            shown(
                "after a cursor was refused, the client went on from a cursor, not from the first page",
                [refusal, next],
            )
        }),
        None => skip("the driver does not list again after an error"),
    }
}
