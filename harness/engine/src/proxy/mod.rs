//! A transparent proxy between a real host and a real server, with the rules looking on.
//!
//! The relays move bytes and never wait for a verdict on them. A [`Witness`] gathers what each [`Dialogue`]
//! shows, and reports on both sides.

mod dialogue;
mod http;
mod sessions;
mod stdio;
pub mod transcript;
mod witness;

pub use dialogue::Dialogue;
pub use http::{Upstream, relay_http};
pub use stdio::relay_stdio;
pub use witness::{Passing, Witness};
