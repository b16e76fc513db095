//! Elicitation.

pub(crate) mod capabilities;
pub(crate) mod client;
mod requirements;
pub(crate) mod rules;
pub(crate) mod server;

pub use requirements::*;
