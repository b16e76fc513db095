//! The HTTP transports, as a server has to serve them.

pub(crate) mod bodies;
pub(crate) mod broadcast;
pub(crate) mod buffering;
pub(crate) mod client;
pub(crate) mod client_endpoints;
pub(crate) mod client_framing;
pub(crate) mod client_mirroring;
pub(crate) mod cors;
pub(crate) mod disconnects;
pub(crate) mod isolation;
pub(crate) mod mirrored;
pub(crate) mod mistakes;
pub(crate) mod negotiation;
pub(crate) mod params;
pub(crate) mod replies;
mod requirements;
pub(crate) mod reused_ids;
pub(crate) mod routing;
pub(crate) mod security;
pub(crate) mod streams;
pub(crate) mod versions;

pub use requirements::*;
