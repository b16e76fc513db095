//! `_meta`, icons and JSON Schema.

pub(crate) mod client;
pub(crate) mod client_icons;
pub(crate) mod keys;
mod requirements;
pub(crate) mod schemas;
pub(crate) mod server;

pub use requirements::*;
