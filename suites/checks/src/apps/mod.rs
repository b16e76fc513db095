//! MCP Apps: tools whose results a host shows in a view, which is an HTML resource.

pub(crate) mod client;
#[cfg(feature = "extensions")]
mod csp;
pub(crate) mod fallback;
#[cfg(feature = "extensions")]
mod loads;
#[cfg(feature = "extensions")]
mod page;
mod requirements;
mod settings;
pub mod tool;
pub(crate) mod tools;
pub(crate) mod views;

use protocol::model::APPS_EXTENSION;

pub use requirements::*;

use crate::common::base::*;

/// Whether a client with these capabilities shows views.
pub fn are_offered(capabilities: Json) -> bool {
    capabilities.get("extensions").get(APPS_EXTENSION).exists()
}

/// The same for the client that the response `m` is sent to.
pub fn are_shown_by_the_asker(m: &Seen) -> bool {
    let in_request = m.request().map(|request| request.meta().get(meta_key::CLIENT_CAPABILITIES));
    in_request.filter(|it| it.exists()).or(m.talk.capabilities(Role::Client)).is_some_and(are_offered)
}
