//! The ledger: every requirement that we know, one file per area.
//!
//! Levels and wording are a model-labelled reading of the specification, which wins any dispute.
//! An entry reads `NAME = id, level, who is bound, transport, revisions, page`, and its doc comment is the
//! text that users see. The page has the anchor of the sentence. `until REVISION "page"` after it says where
//! older revisions have that sentence, and `until REVISION Should "page"` that they ask less.
//! One without a check ends in `because("why")` or `same_as(other::NAME)`.

// The doc comments are plain text for users, in which brackets and URLs are not markup.
#![allow(rustdoc::all)]

use protocol::{Req, Unchecked};

const NOT_ON_THE_WIRE: &str = "nothing that crosses the wire shows whether it is met";

const fn because(reason: &'static str) -> Unchecked {
    Unchecked::Because(reason)
}

const fn same_as(other: Req) -> Unchecked {
    Unchecked::SameAs(other)
}

macro_rules! requirements {
    ($(
        $(#[doc = $text:literal])+
        $name:ident = $id:literal, $level:ident, $binds:ident, $transport:ident, $revisions:ident
            $(($($bound:ident),+))?, $page:tt $(! $anchor:tt)?
            $(until $until:ident $($weaker:ident)? $earlier:literal)* $(, $unchecked:expr)?;
    )+) => {
        #[allow(unused_imports)]
        use super::*;

        $(
            $(#[doc = $text])+
            pub static $name: Req = {
                static REQUIREMENT: protocol::Requirement = protocol::Requirement {
                    id: $id,
                    level: protocol::Level::$level,
                    binds: protocol::Binds::$binds,
                    transport: requirements!(@transport $transport),
                    revisions: protocol::Revisions::$revisions $(($(protocol::Revision::$bound),+))?,
                    page: $page $(! $anchor)?,
                    earlier: &[$(protocol::EarlierText {
                        until: protocol::Revision::$until,
                        level: requirements!(@option $(protocol::Level::$weaker)?),
                        page: $earlier,
                    }),*],
                    text: concat!($($text),+).trim_ascii(),
                    unchecked: requirements!(@option $($unchecked)?),
                };
                &REQUIREMENT
            };
        )+

        pub(super) static AREA: &[Req] = &[$($name),+];
    };
    (@transport Any) => { None };
    (@transport $transport:ident) => { Some(protocol::Transport::$transport) };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}

pub mod advice;
pub mod auth;
pub mod bench;
pub mod caching;
pub mod cancel;
pub mod capability;
pub mod completion;
pub mod discover;
pub mod elicitation;
pub mod http;
pub mod jsonrpc;
pub mod lifecycle;
pub mod logging;
pub mod meta;
pub mod mrtr;
pub mod pagination;
pub mod ping;
pub mod progress;
pub mod prompts;
pub mod resources;
pub mod resume;
pub mod robustness;
pub mod roots;
pub mod sampling;
pub mod session;
pub mod sse;
pub mod stdio;
pub mod subscribe;
pub mod tasks;
pub mod tools;
pub mod version;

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
