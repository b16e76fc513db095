//! The ledger: every requirement that we know.

use protocol::Req;

pub use crate::{
    advice, auth, bench, caching, cancel, capability, completion, discover, elicitation, http, jsonrpc,
    lifecycle, logging, meta, mrtr, pagination, ping, progress, prompts, resources, resume, robustness,
    roots, sampling, session, sse, stdio, subscribe, tasks, tools, version,
};

static AREAS: &[&[Req]] = &[
    jsonrpc::AREA,
    robustness::AREA,
    meta::AREA,
    lifecycle::AREA,
    version::AREA,
    capability::AREA,
    stdio::AREA,
    http::AREA,
    session::AREA,
    resume::AREA,
    sse::AREA,
    ping::AREA,
    cancel::AREA,
    progress::AREA,
    mrtr::AREA,
    subscribe::AREA,
    auth::AREA,
    discover::AREA,
    tools::AREA,
    resources::AREA,
    prompts::AREA,
    completion::AREA,
    logging::AREA,
    pagination::AREA,
    caching::AREA,
    roots::AREA,
    sampling::AREA,
    elicitation::AREA,
    tasks::AREA,
    advice::AREA,
    bench::AREA,
];

/// Every requirement, in the order of reports.
pub fn all() -> impl Iterator<Item = Req> {
    AREAS.iter().flat_map(|area| area.iter().copied())
}

pub fn find(id: &str) -> Option<Req> {
    all().find(|requirement| requirement.id == id)
}
