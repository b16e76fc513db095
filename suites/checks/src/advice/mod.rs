//! Advice that the specification does not give, but that hosts reward.

pub(crate) mod optional_arguments;
mod requirements;
pub(crate) mod server;

pub use requirements::*;
