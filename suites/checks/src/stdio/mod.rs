//! The stdio transport.

pub(crate) mod client;
mod requirements;
pub(crate) mod server;

pub use requirements::*;
