//! What the lists of tools, resources and prompts have in common.

use futures_util::FutureExt;
use mcp_caliper_harness::text::clip;
use tokio::time::{Instant, sleep};

use super::prompts::get_each;
use super::resources::read_each;
use crate::catalog::{End, List, Listing};
use crate::prelude::*;
use crate::survey;

pub(super) fn register(suite: &mut Suite) {
    suite.server([tools::LIST_ANSWERED, tools::LIST_ANSWERED_LEGACY], tools_are_listed);
    suite.server(tools::CAPABILITY_DECLARED, tools_are_declared);
    suite.server([resources::LIST_ANSWERED, resources::LIST_ANSWERED_LEGACY], resources_are_listed);
    suite.server([prompts::LIST_ANSWERED, prompts::LIST_ANSWERED_LEGACY], prompts_are_listed);
    suite.server(resources::CAPABILITY_DECLARED, resources_are_declared);
    suite.server(prompts::CAPABILITY_DECLARED, prompts_are_declared);
    suite
        .server(resources::LIST_STATELESS, lists_on_two_connections)
        .also([prompts::LIST_STATELESS, tools::LIST_STATELESS])
        .fresh();
}

async fn tools_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Tools).await
}

async fn tools_are_declared(s: &Server) -> Verdict {
    is_declared(s, List::Tools).await
}

async fn resources_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Resources).await
}

async fn prompts_are_listed(s: &Server) -> Verdict {
    is_answered(s, List::Prompts).await
}

async fn resources_are_declared(s: &Server) -> Verdict {
    is_declared(s, List::Templates).await?;
    is_declared(s, List::Resources).await
}

async fn prompts_are_declared(s: &Server) -> Verdict {
    is_declared(s, List::Prompts).await
}

async fn is_answered(s: &Server, list: List) -> Verdict {
    list.declared(s).await?;
    let what = format!("{} is declared, but {}", list.capability(), list.method());
    list.page(s, None).send().await?.expect_result(&what).map(drop)
}

async fn is_declared(s: &Server, list: List) -> Verdict {
    if s.declares(list.capability()) {
        return list.listing(s).await.map(drop);
    }
    let Some(reply) = list.page(s, None).unlawful().probe().await? else { return Ok(()) };
    ensure(!reply.result().get(list.member()).at(0).exists(), || {
        format!("{} has items, but the {} capability is not declared", list.method(), list.capability())
    })
}

async fn lists_on_two_connections(s: &Server) -> Verdict {
    if !List::ALL.iter().any(|list| s.declares(list.capability())) {
        return skip("the server declares no tools, resources or prompts");
    }
    let mut lists = Vec::new();
    for (list, requirement) in [
        (List::Tools, tools::LIST_STATELESS),
        (List::Prompts, prompts::LIST_STATELESS),
        (List::Resources, resources::LIST_STATELESS),
    ] {
        lists.push((list, requirement, list.declared(s).await));
    }
    survey::of(s).await?;
    // Not the shared connection, where an allowed tool may rightly change a list.
    let mut used = s.another().await?;
    for (list, requirement, elsewhere) in lists {
        s.record(requirement, async { is_stateless(&mut used, list, &*elsewhere?).await }.await)?;
    }
    skip("the server does not declare resources")
}

/// If it takes a second connection, that one becomes `used`.
async fn is_stateless(used: &mut Server, list: List, elsewhere: &Listing) -> Verdict {
    let before = complete_walk(used, list).await?;
    // Under `--no-calls` the two connections are still compared.
    match list {
        _ if used.run().gate.is_shut() => {}
        List::Tools => call_each(used).await?,
        List::Prompts => drop(get_each(used).await?),
        _ => drop(read_each(used).await?),
    }
    let after = complete_walk(used, list).await?;
    if before.keys() == after.keys() && after.keys() == elsewhere.keys() {
        return Ok(());
    }
    // Taking turns tells a list that depends on the connection from one that changes with time. On stdio the first
    // process is gone by then, so the second is watched for as long as the change took.
    let (since, fresh) = (Instant::now(), used.another().await?);
    let first = complete_walk(&fresh, list).await?;
    let is_steady = match used.transport() {
        Transport::Stdio => sleep(since.elapsed()).map(|()| true).await,
        _ => complete_walk(used, list).await?.keys() == after.keys(),
    };
    let second = complete_walk(&fresh, list).await?;
    *used = fresh;
    if !is_steady || first.keys() != second.keys() {
        return skip(format!("{} changes from one moment to the next", list.method()));
    }
    let (ours, theirs) = (after.keys(), second.keys());
    let Some(odd) = ours.symmetric_difference(&theirs).next() else { return Ok(()) };
    let message = format!("{} has {:?} on only one of two connections", list.method(), clip(odd, 80));
    let violation =
        Violation::new(message).showing([&after, &second].iter().flat_map(|l| l.pages[0].evidence()));
    // On stdio two connections are two processes, and each may have something of its own to list.
    let is_proof = used.transport() != Transport::Stdio || (before.keys() != ours && before.keys() == theirs);
    fail(if is_proof { violation } else { violation.mild() })
}

/// Only read-only tools, as others may rightly change the list for everyone.
async fn call_each(s: &Server) -> Verdict {
    for tool in survey::of(s).await?.quick().filter(|tool| tool.read_only) {
        survey::briefly(tool.call(s)).await?;
    }
    Ok(())
}

async fn complete_walk(s: &Server, list: List) -> Verdict<Listing> {
    let listing = list.walk(s).await?;
    match listing.end {
        End::Complete => Ok(listing),
        _ => skip(format!("{} cannot be read to its end", list.method())),
    }
}
