//! Whether a list depends on the connection, or on the requests that were made over it.

use std::collections::BTreeMap;

use super::server::read_each;
use crate::common::inventory::{End, Listing};
use crate::prelude::*;
use crate::prompts::server::get_each;
use crate::tools::listing::same_order;

pub fn register(suite: &mut Suite) {
    suite
        .server(resources::LIST_STATELESS, lists_on_two_connections)
        .also([prompts::LIST_STATELESS, tools::LIST_STATELESS, tools::LIST_ORDER])
        .fresh();
}

/// One list, as it stood at each step.
struct History {
    requirement: Req,
    /// On the shared connection.
    elsewhere: Entries,
    /// On a connection of our own, before and after it was used.
    before: Entries,
    after: Entries,
}

/// The items of a complete listing by name or URI, each with the part of it that a caller relies on.
struct Entries {
    listing: Rc<Listing>,
    items: BTreeMap<String, [Value; 2]>,
}

impl Entries {
    fn new(listing: impl Into<Rc<Listing>>) -> Verdict<Self> {
        let listing = listing.into();
        if !matches!(listing.end, End::Complete) {
            return skip(format!("{} cannot be read to its end", listing.list.method()));
        }
        let takes = |item: Json| ["inputSchema", "arguments"].map(|member| item.get(member).to_value());
        let items = listing.distinct().map(|(key, item)| (key.into(), takes(item))).collect();
        Ok(Self { listing, items })
    }

    async fn walk(s: &Server, list: List) -> Verdict<Self> {
        Self::new(list.walk(s).await?)
    }

    /// An item that only one of them has.
    fn odd_one<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let only_in =
            |one: &'a Self, other: &Self| one.items.keys().find(|key| !other.items.contains_key(*key));
        only_in(self, other).or_else(|| only_in(other, self)).map(String::as_str)
    }

    /// An item that takes other arguments in the one than in the other.
    fn redefined<'a>(&'a self, other: &Self) -> Option<&'a str> {
        self.items.iter().find(|(key, item)| other.items.get(*key) != Some(item)).map(|(key, _)| key.as_str())
    }

    fn differing(&self, other: &Self, message: String) -> Violation {
        let firsts = [self, other].into_iter().filter_map(|entries| entries.listing.pages.first());
        Violation::new(message).showing(firsts.flat_map(Reply::evidence))
    }
}

impl PartialEq for Entries {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

async fn lists_on_two_connections(s: &Server) -> Verdict {
    let mut shared = Vec::new();
    for (list, requirement) in [
        (List::Tools, tools::LIST_STATELESS),
        (List::Prompts, prompts::LIST_STATELESS),
        (List::Resources, resources::LIST_STATELESS),
    ] {
        let entries = list.declared(s).await.and_then(Entries::new);
        shared.extend(unless_skipped(s, requirement, entries)?.map(|entries| (requirement, entries)));
    }
    if !shared.is_empty() {
        survey::of(s).await?;
        // Not the shared connection, where an allowed tool may rightly change a list.
        let used = s.another().await?;
        let mut changed = Vec::new();
        for history in histories(&used, shared).await? {
            if history.requirement == tools::LIST_STATELESS {
                for later in [&history.before, &history.after] {
                    s.record(tools::LIST_ORDER, same_order(&history.elsewhere.listing, &later.listing))?;
                }
            }
            match history.before == history.after && history.after == history.elsewhere {
                true => s.record(history.requirement, Ok(()))?,
                false => changed.push(history),
            }
        }
        explain(s, &used, changed).await?;
    }
    skip("the server does not declare resources")
}

fn unless_skipped<T>(s: &Server, requirement: Req, value: Verdict<T>) -> Verdict<Option<T>> {
    value.map(Some).or_else(|stop| s.record(requirement, Err(stop)).map(|()| None))
}

/// Every list is read before and after every kind of request, since a read may change the list of tools.
async fn histories(used: &Server, shared: Vec<(Req, Entries)>) -> Verdict<Vec<History>> {
    let mut begun = Vec::new();
    for (requirement, elsewhere) in shared {
        let before = Entries::walk(used, elsewhere.listing.list).await;
        begun.extend(
            unless_skipped(used, requirement, before)?.map(|before| (requirement, elsewhere, before)),
        );
    }
    // Under `--no-calls` the two connections are still compared.
    for (requirement, elsewhere, _) in begun.iter().filter(|_| !used.run().gate.is_shut()) {
        let requests = match elsewhere.listing.list {
            List::Tools => call_each(used).await,
            List::Prompts => get_each(used).await.map(drop),
            _ => read_each(used).await.map(drop),
        };
        unless_skipped(used, requirement, requests)?;
    }
    let mut histories = Vec::new();
    for (requirement, elsewhere, before) in begun {
        let after = unless_skipped(used, requirement, Entries::walk(used, elsewhere.listing.list).await)?;
        histories.extend(after.map(|after| History { requirement, elsewhere, before, after }));
    }
    Ok(histories)
}

/// Only read-only tools, as others may rightly change the list for everyone.
async fn call_each(s: &Server) -> Verdict {
    for tool in survey::of(s).await?.quick().filter(|tool| tool.read_only) {
        survey::briefly(tool.call(s)).await?;
    }
    Ok(())
}

/// A third connection tells a list that depends on the connection from one that changes with time.
async fn explain(s: &Server, used: &Server, changed: Vec<History>) -> Verdict {
    if changed.is_empty() {
        return Ok(());
    }
    let (since, fresh) = (Instant::now(), used.another().await?);
    for history in changed {
        s.record(history.requirement, compare(used, &fresh, since, &history).await)?;
    }
    Ok(())
}

async fn compare(used: &Server, fresh: &Server, since: Instant, history: &History) -> Verdict {
    let History { before, after, .. } = history;
    let (list, is_stdio) = (after.listing.list, used.transport() == Transport::Stdio);
    let method = list.method();
    let first = Entries::walk(fresh, list).await?;
    // On stdio the first process is gone by now, so the second is watched for as long as the change took.
    let is_steady = if is_stdio {
        sleep(since.elapsed()).await;
        true
    } else {
        Entries::walk(used, list).await? == *after
    };
    let second = Entries::walk(fresh, list).await?;
    if !is_steady || first != second {
        return restless(fresh, second).await;
    }
    if let Some(odd) = after.odd_one(&second) {
        let message = format!("{method} has {:?} on only one of two connections", clip(odd, 80));
        // On stdio two connections are two processes, and each may have something of its own to list.
        let is_proof = !is_stdio || (before.odd_one(after).is_some() && before.odd_one(&second).is_none());
        return fail(after.differing(&second, message).warn_only_if(!is_proof));
    }
    let Some(name) = after.redefined(&second) else { return Ok(()) };
    // The text speaks of the set, which may be taken for the names alone.
    let message = format!("in {method}, {:?} takes other arguments on another connection", clip(name, 80));
    fail(after.differing(&second, message).warn_only())
}

/// Resources may come and go at any rate. Tools or prompts that differ on every request do so because of it.
async fn restless(s: &Server, mut last: Entries) -> Verdict {
    const REQUESTS: usize = 3;
    let list = last.listing.list;
    let with_time = skip(format!("{} changes from one moment to the next", list.method()));
    let mut verdict = with_time.clone();
    for _ in (0..REQUESTS).filter(|_| list != List::Resources) {
        let next = Entries::walk(s, list).await?;
        let Some(odd) = last.odd_one(&next) else { return with_time };
        let message = format!("{} differs on every request, such as in {:?}", list.method(), clip(odd, 80));
        verdict = fail(last.differing(&next, message).warn_only());
        last = next;
    }
    verdict
}
