//! Resources.

pub(crate) mod client;
pub(crate) mod path_traversal;
mod requirements;
pub(crate) mod server;
pub(crate) mod stability;
pub(crate) mod updates;

pub use requirements::*;
