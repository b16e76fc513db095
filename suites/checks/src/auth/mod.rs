//! Authorization: protected servers, their authorization servers, and clients.

pub(crate) mod client;
mod requirements;
pub(crate) mod server;

pub use requirements::*;
