//! Cancellation.

pub(crate) mod client;
pub(crate) mod during;
mod requirements;
pub(crate) mod server;
pub(crate) mod stale;

pub use requirements::*;
