//! The checks of clients. Rules that bind both roles are beside those of servers.

mod caching;
mod cancellation;
mod elicitation;
mod endpoints;
mod eras;
mod failures;
mod features;
mod framing;
mod http;
mod icons;
mod input_required;
mod mirroring;
mod opening;
mod order;
mod outcome;
mod pagination;
mod process;
mod questions;
mod quirks;
mod requests;
mod results;
mod resuming;
mod roots;
mod sampling;
mod schemas;
mod sessions;
pub mod steps;
mod subscriptions;
mod timeouts;
mod tolerance;

use crate::prelude::*;

/// Launches start in this order, so those that mostly wait come first.
pub(super) fn register(suite: &mut Suite) {
    suite.beyond_clients = beyond_clients();
    timeouts::register(suite);
    process::register(suite);
    resuming::register(suite);
    failures::register(suite);
    eras::register(suite);
    results::register(suite);
    tolerance::register(suite);
    framing::register(suite);
    opening::register(suite);
    order::register(suite);
    http::register(suite);
    endpoints::register(suite);
    sessions::register(suite);
    mirroring::register(suite);
    requests::register(suite);
    cancellation::register(suite);
    roots::register(suite);
    sampling::register(suite);
    elicitation::register(suite);
    input_required::register(suite);
    pagination::register(suite);
    caching::register(suite);
    subscriptions::register(suite);
    schemas::register(suite);
    icons::register(suite);
    features::register(suite);
}

/// A client sends no schema, and turns only tool calls into tasks. From 2026-07-28 it sends no response either.
fn beyond_clients() -> Vec<Req> {
    use jsonrpc::{CODE_DEFINED_MEANING, CODE_OLD_SUBRANGE, CODE_RETIRED, CODE_SPEC_SUBRANGE};
    let in_responses = [
        CODE_OLD_SUBRANGE,
        CODE_SPEC_SUBRANGE,
        CODE_DEFINED_MEANING,
        CODE_RETIRED,
        capability::EXTENSION_FALLBACK,
    ];
    let others = [meta::SCHEMA_VALID, meta::SCHEMA_PREFER_2020_12, tasks::AUGMENT_ONLY_IF_DECLARED];
    [&in_responses[..], &others].concat()
}
