//! Capabilities.

pub(crate) mod missing;
mod requirements;
pub(crate) mod server;

pub use requirements::*;
