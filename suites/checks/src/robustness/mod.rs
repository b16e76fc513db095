//! Staying up under hard input.

pub(crate) mod arguments;
pub(crate) mod client;
pub(crate) mod client_failures;
pub(crate) mod client_optional;
pub(crate) mod client_results;
mod requirements;
pub(crate) mod server;

pub use requirements::*;
