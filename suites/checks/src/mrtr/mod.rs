//! Multi round-trip requests: a server that asks for input in its result.

pub(crate) mod alterations;
pub(crate) mod askers;
pub(crate) mod client;
mod requirements;
pub(crate) mod rules;
pub(crate) mod server;
pub(crate) mod state;

pub use requirements::*;
