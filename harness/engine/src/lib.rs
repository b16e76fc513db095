//! What drives a subject, on tokio: transports, processes, OAuth and the run loop. It knows no check.
//!
//! This crate is internal and has no stable API. Depend on `mcp-caliper` instead.

pub mod connection;
pub mod diagnosis;
pub mod http;
pub mod launch;
mod memory;
#[cfg(feature = "http")]
pub mod oauth;
pub mod peer;
pub mod process;
pub mod proxy;
pub mod runner;
mod timing;
pub mod transport;
mod unreachable;

pub use memory::release_free_memory;
pub use timing::Timing;
pub use unreachable::Unreachable;
