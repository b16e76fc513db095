//! Resuming an event stream.

pub(crate) mod client;
pub(crate) mod replay;
mod requirements;
pub(crate) mod rules;
pub(crate) mod server;

pub use requirements::*;
