//! Opening, timeouts and statelessness.

pub(crate) mod client;
pub(crate) mod client_timeouts;
mod requirements;
pub(crate) mod rules;
pub(crate) mod server;
pub(crate) mod stateless;
pub(crate) mod timeouts;

pub use requirements::*;
