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

use protocol::Json;
use protocol::model::APPS_EXTENSION;

pub use requirements::*;

/// Whether a client with these capabilities shows views.
pub fn are_offered(capabilities: Json) -> bool {
    capabilities.get("extensions").get(APPS_EXTENSION).exists()
}
