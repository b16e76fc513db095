//! Progress.

mod requirements;
pub(crate) mod server;

pub use requirements::*;
