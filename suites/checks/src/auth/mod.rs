//! Authorization: protected servers, their authorization servers, and clients.

#[cfg(feature = "http")]
pub(crate) mod client;
mod requirements;
#[cfg(feature = "http")]
pub(crate) mod server;

pub use requirements::*;
