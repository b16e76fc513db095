//! `subscriptions/listen`.

pub(crate) mod audience;
pub(crate) mod cancelled;
pub(crate) mod changes;
pub(crate) mod client;
pub(crate) mod filters;
pub(crate) mod listening;
mod requirements;
pub(crate) mod rules;
pub(crate) mod server;
pub(crate) mod topics;

pub use requirements::*;
