//! A transparent proxy between a real host and a real server, with the rules looking on.
//!
//! The relays move bytes and never wait for a verdict on them. [`Observations`] reports on both sides.

#[cfg(feature = "http")]
mod http;
mod observations;
mod stdio;
pub mod transcript;

#[cfg(feature = "http")]
pub use http::{Upstream, relay_http};
pub use observations::Observations;
pub use stdio::relay_stdio;
