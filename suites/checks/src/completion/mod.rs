//! Completion.

pub(crate) mod client;
mod requirements;
pub(crate) mod server;

pub use requirements::*;
