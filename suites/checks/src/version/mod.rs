//! Agreeing on a revision.

pub(crate) mod client;
pub(crate) mod client_handshake;
pub(crate) mod handshake;
mod requirements;
pub(crate) mod server;

pub use requirements::*;
