//! The deprecated HTTP+SSE transport.

pub(crate) mod client;
mod requirements;
#[cfg(feature = "http")]
pub(crate) mod server;

pub use requirements::*;
