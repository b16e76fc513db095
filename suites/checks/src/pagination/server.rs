//! Walks over every list that the server declares.

use crate::common::inventory::{End, Listing};
use crate::prelude::*;

const ONE_PAGE: &str = "every list fits on one page";
/// How many cursors of a list are sent a second time.
const MAX_REUSED: usize = 4;

pub fn register(suite: &mut Suite) {
    suite.server(pagination::CURSOR_ADVANCES, walk_each_list).also(robustness::WITHIN_LIMITS);
    suite.server(pagination::STABLE_CURSORS, reuse_cursors);
    suite.server(pagination::INVALID_CURSOR_CODE, made_up_cursor);
    suite.server(pagination::INVALID_CURSOR_SURVIVES, hostile_cursors);
}

async fn walk_each_list(s: &Server) -> Verdict {
    for listing in paged(s).await? {
        s.record(pagination::CURSOR_ADVANCES, advances(s, &listing).await)?;
    }
    Ok(())
}

async fn advances(s: &Server, listing: &Listing) -> Verdict {
    let method = listing.list.method();
    if let (End::Loop, Some(last)) = (&listing.end, listing.pages.last()) {
        let violation =
            last.violation(format!("{method} never ends: its cursors lead back to items already listed"));
        return fail(
            match cursor_after(last) {
                Some("") => {
                    violation.remedy("leave nextCursor out of the last page: an empty string is a cursor")
                }
                _ => violation,
            }
            .key(method.as_str()),
        );
    }
    if let (End::Limit, Some(last)) = (&listing.end, listing.pages.last()) {
        let violation = last
            .violation(format!("{method} still had a cursor at page {}, past our limit", listing.pages.len()))
            .remedy(
                "leave nextCursor out of the last page; if the list is that long, offer a search instead",
            );
        s.record(robustness::WITHIN_LIMITS, fail(violation.key(method.as_str())))?;
    }
    // Pages may overlap while the list changes, so it counts only if it happens twice.
    if overlap(listing).is_some()
        && let Some(violation) = overlap(&listing.list.walk(s).await?)
    {
        return fail(violation);
    }
    if listing.pages.len() > 1 { Ok(()) } else { blocked_by(pagination::STABLE_CURSORS) }
}

/// The first item that is on two pages, letter for letter.
fn overlap(listing: &Listing) -> Option<Violation> {
    let mut first_seen = FxHashMap::default();
    listing.pages.iter().enumerate().find_map(|(number, page)| {
        listing.items_on(page).find_map(|item| {
            let key = listing.list.key_of(item)?;
            let (earlier, original) = *first_seen.entry(key).or_insert((number, item));
            (earlier != number && original.to_value() == item.to_value()).then(|| {
                let (method, key) = (listing.list.method(), clip(key, 80));
                let message =
                    format!("{method} has {key:?} on page {} and again on page {}", earlier + 1, number + 1);
                page.violation(message).key(method.as_str())
            })
        })
    })
}

async fn reuse_cursors(s: &Server) -> Verdict {
    for listing in paged(s).await? {
        s.record(pagination::STABLE_CURSORS, is_stable(s, &listing).await)?;
    }
    Ok(())
}

async fn is_stable(s: &Server, listing: &Listing) -> Verdict {
    let (list, method) = (listing.list, listing.list.method());
    if let End::Loop = listing.end {
        return blocked_by(pagination::CURSOR_ADVANCES);
    }
    if let End::Refused(refusal) = &listing.end {
        return fail(
            refusal
                .violation(format!("{method} with the server's own cursor got {refusal}"))
                .key(method.as_str()),
        );
    }
    let mut pages = vec![list.page(s, None).send().await?];
    while let Some(cursor) = pages.last().and_then(cursor_after).filter(|_| pages.len() <= MAX_REUSED) {
        pages.push(list.page(s, Some(cursor)).send().await?);
    }
    let keys = |page: &Reply| {
        listing.items_on(page).map(|item| list.key_of(item).map(String::from)).collect::<Vec<_>>()
    };
    // Another walk begins in between, which must not move this one.
    list.page(s, None).send().await?;
    for (before, page) in pages.iter().zip(&pages[1..]).rev() {
        let again = list.page(s, cursor_after(before)).send().await?;
        if again.is_result() && keys(&again) == keys(page) {
            continue;
        }
        // One change excuses it. In a list that never holds still, such a cursor loses or repeats items.
        let now = list.walk(s).await?;
        if now.keys() != listing.keys() && list.walk(s).await?.keys() == now.keys() {
            return skip(format!("{method} changed while it was being read"));
        }
        let got = if again.is_result() { "a different page".into() } else { again.to_string() };
        let violation = Violation::new(format!("a cursor of {method}, sent a second time, got {got}"));
        return fail(violation.showing(page.evidence()).showing(again.evidence()).key(method.as_str()));
    }
    if pages.len() > 1 { Ok(()) } else { skip(ONE_PAGE) }
}

async fn made_up_cursor(s: &Server) -> Verdict {
    let mut wrong = Vec::new();
    for listing in served(s).await? {
        let reply = listing.list.page(s, Some("caliper-no-such-cursor")).unlawful().send().await?;
        if reply.error_code() != Some(code::INVALID_PARAMS) {
            wrong.push((listing.list.method().as_str(), reply));
        }
    }
    let Some((_, first)) = wrong.first() else { return Ok(()) };
    let alike = wrong.iter().filter(|(_, reply)| reply.error_code() == first.error_code());
    let methods = alike.map(|(method, _)| *method).collect::<Vec<_>>().join(", ");
    fail(first.violation(format!("a made-up cursor for {methods} got {first}, not error -32602")))
}

async fn hostile_cursors(s: &Server) -> Verdict {
    let long = "A".repeat(20_000);
    let listings = served(s).await?;
    let genuine: Vec<_> = listings.iter().filter_map(|listing| cursor_after(&listing.pages[0])).collect();
    let halved = genuine.iter().filter_map(|cursor| cursor.get(..cursor.len() / 2));
    let made_up = ["", "-1", "99999999999999999999", "LTE=", "e30=", "%", "\u{0}", "é😀", &long];
    let cursors: Vec<_> = made_up.into_iter().chain(genuine.iter().copied()).chain(halved).collect();
    for Listing { list, .. } in listings.iter().map(Rc::as_ref) {
        let input = format!("an invalid cursor for {}", list.method());
        let probes = cursors.iter().map(|cursor| list.page(s, Some(cursor)).unlawful().send());
        try_join_all(probes).await.map_err(|stop| stop.after(&input))?;
        let plain = list.page(s, None).send().await.map_err(|stop| stop.after(&input))?;
        ensure(plain.is_result(), || format!("after {input}, the first page got {plain}"))?;
    }
    Ok(())
}

fn cursor_after(page: &Reply) -> Option<&str> {
    page.result().get("nextCursor").as_str()
}

/// The lists that have a first page.
async fn served(s: &Server) -> Verdict<Vec<Rc<Listing>>> {
    let mut listings = try_join_all(List::WITH_EXTENSIONS.map(|list| list.listing(s))).await?;
    listings.retain(|listing| !listing.pages.is_empty());
    if listings.is_empty() { skip("the server lists no tools, resources or prompts") } else { Ok(listings) }
}

async fn paged(s: &Server) -> Verdict<Vec<Rc<Listing>>> {
    let mut listings = served(s).await?;
    listings.retain(|listing| cursor_after(&listing.pages[0]).is_some());
    if listings.is_empty() { skip(ONE_PAGE) } else { Ok(listings) }
}
