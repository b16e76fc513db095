//! Resuming an event stream.

pub(crate) mod client;
#[cfg(feature = "http")]
pub(crate) mod replay;
mod requirements;
#[cfg(feature = "http")]
pub(crate) mod rules;
#[cfg(feature = "http")]
pub(crate) mod server;

pub use requirements::*;
