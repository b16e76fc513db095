//! `server/discover`.

pub(crate) mod client;
mod requirements;

pub use requirements::*;
