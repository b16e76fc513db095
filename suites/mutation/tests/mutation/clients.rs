//! Running the suite against the reference client, in memory and on a paused clock.

use engine::runner::{Options, Selection};
use libtest_mimic::{Failed, Trial};
use protocol::report::{Check, Status};
use protocol::{Era, Revision, Revisions, Transport};
use reference::client::{Habits, Reach, intercept};
use serde_json::json;

use crate::run::check_client;

type Change = fn(&mut Habits);

/// Clients that differ only in what the specification leaves to them.
const CORRECT: [(&str, Change); 4] = [
    ("full", |_| ()),
    ("bare", |habits| habits.capabilities = json!({})),
    ("refusing", |habits| habits.refuses = true),
    ("one-mode", |habits| habits.capabilities = json!({"sampling": {}, "elicitation": {}})),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |name: &str, change: fn(&mut Habits), transport: Transport, revision: Revision| {
        let name = format!("reference::client::{name}::{transport}::{revision}");
        trials.push(Trial::test(name, move || passes(change, transport, revision)));
    };
    for transport in [Transport::Stdio, Transport::Http] {
        Revisions::ALL.iter().for_each(|revision| add(CORRECT[0].0, CORRECT[0].1, transport, revision));
    }
    for era in [Era::Handshake, Era::Stateless] {
        add("tasks", crate::faults::client::tasks::with_tasks, Transport::Http, era.newest());
    }
    add(CORRECT[0].0, CORRECT[0].1, Transport::Sse, Revision::V2024_11_05);
    for era in [Era::Handshake, Era::Stateless] {
        CORRECT[1..].iter().for_each(|(name, change)| add(name, *change, Transport::Stdio, era.newest()));
    }
    add(
        "one-era",
        |habits| habits.revisions = Revisions::HANDSHAKE,
        Transport::Stdio,
        Era::Handshake.newest(),
    );
    add(
        "one-era",
        |habits| habits.revisions = Revisions::STATELESS,
        Transport::Http,
        Era::Stateless.newest(),
    );
    for (transport, era) in [
        (Transport::Stdio, Era::Handshake),
        (Transport::Stdio, Era::Stateless),
        (Transport::Http, Era::Handshake),
        (Transport::Http, Era::Stateless),
        (Transport::Sse, Era::Handshake),
    ] {
        for reach in [Reach::Opens, Reach::Lists] {
            let name = format!("reference::client::idle::{reach:?}::{transport}::{era:?}").to_lowercase();
            trials.push(Trial::test(name, move || earns_its_passes(reach, transport, era)));
        }
    }
    trials
}

/// The prefixes of what a client shows by opening a conversation and ending it.
const SHOWN_BY_OPENING: &[&str] = &[
    "jsonrpc.version-field",
    "jsonrpc.utf8",
    "jsonrpc.method-string",
    "jsonrpc.params-object",
    "jsonrpc.rpc-prefix-reserved",
    "jsonrpc.matches-schema",
    "jsonrpc.request-id-",
    "jsonrpc.notification-no-id",
    "jsonrpc.no-",
    "robustness.within-limits",
    "meta.key-",
    "meta.reserved-prefix",
    "meta.request-required-fields",
    "meta.client-info",
    "lifecycle.base-support",
    "lifecycle.initialize",
    "lifecycle.handshake-failures",
    "version.client-",
    "version.respect-negotiated",
    "version.stdio-probe-first",
    "version.fallback-",
    "version.no-fallback-",
    "version.http-fallback",
    "discover.shape",
    "cancel.not-initialize",
    "stdio.one-line-per-message",
    "stdio.stdin-clean",
    "stdio.shutdown-",
    "http.post-",
    "http.get-accept",
    "http.version-header",
    "http.method-header",
    "http.sse-fallback",
    "session.id-sent-back",
    "session.delete-when-done",
    "sse.client-posts-to-endpoint",
    "advice.post-content-type",
];
/// The same, for what it shows by listing.
const SHOWN_BY_LISTING: &[&str] = &[
    "skills.shape",
    "skills.client-no-prefetch",
    "lifecycle.client-waits",
    "capability.negotiated-only",
    "discover.client-picks-listed",
    "ping.not-excessive",
    "tools.shape",
    "resources.shape",
    "prompts.",
    "pagination.",
    "caching.bad-cursor-restarts",
];

/// A client that declares nothing and uses nothing passes only what it had a chance to fail.
fn earns_its_passes(reach: Reach, transport: Transport, era: Era) -> Result<(), Failed> {
    let idle =
        move || intercept::habits(move |habits| (habits.reach, habits.capabilities) = (reach, json!({})));
    let only = Selection { skip: vec!["auth.*".into()], ..Selection::default() };
    let report =
        check_client(idle, transport, era.newest(), Options { selection: only, ..Options::default() })?;
    let shown = SHOWN_BY_OPENING.iter().chain(SHOWN_BY_LISTING.iter().filter(|_| reach == Reach::Lists));
    let is_earned = |check: &Check| shown.clone().any(|prefix| check.id.starts_with(prefix));
    let unearned = report.checks().filter(|check| check.status == Status::Pass && !is_earned(check));
    crate::verdicts::complain(unearned.map(|check| format!("unearned: {}", check.id)))?;
    crate::verdicts::passes(report)
}

fn passes(change: fn(&mut Habits), transport: Transport, revision: Revision) -> Result<(), Failed> {
    crate::verdicts::passes(check_client(
        move || intercept::habits(change),
        transport,
        revision,
        Options::default(),
    )?)
}
