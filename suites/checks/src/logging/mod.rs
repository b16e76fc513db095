//! Logging.

pub(crate) mod per_request;
mod requirements;
pub(crate) mod rules;
pub(crate) mod server;

pub use requirements::*;
