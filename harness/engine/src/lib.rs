//! What drives a subject, on tokio: transports, processes, OAuth and the run loop. It knows no check.
//!
//! This crate is internal and has no stable API. Depend on `mcp-caliper` instead.

pub mod connection;
mod diagnosis;
pub mod http;
pub mod oauth;
pub mod peer;
pub mod proxy;
pub mod runner;
pub mod subject;
pub mod venue;
