//! The HTTP transports, as a server has to serve them.

#[cfg(feature = "http")]
pub(crate) mod bodies;
#[cfg(feature = "http")]
pub(crate) mod broadcast;
#[cfg(feature = "http")]
pub(crate) mod buffering;
pub(crate) mod client;
pub(crate) mod client_endpoints;
pub(crate) mod client_framing;
pub(crate) mod client_mirroring;
#[cfg(feature = "http")]
pub(crate) mod cors;
#[cfg(feature = "http")]
pub(crate) mod disconnects;
#[cfg(feature = "http")]
pub(crate) mod isolation;
#[cfg(feature = "http")]
pub(crate) mod mirrored;
#[cfg(feature = "http")]
pub(crate) mod mistakes;
#[cfg(feature = "http")]
pub(crate) mod negotiation;
#[cfg(feature = "http")]
pub(crate) mod params;
#[cfg(feature = "http")]
pub(crate) mod replies;
mod requirements;
#[cfg(feature = "http")]
pub(crate) mod reused_ids;
#[cfg(feature = "http")]
pub(crate) mod routing;
#[cfg(feature = "http")]
pub(crate) mod security;
#[cfg(feature = "http")]
pub(crate) mod streams;
#[cfg(feature = "http")]
pub(crate) mod versions;

pub use requirements::*;
