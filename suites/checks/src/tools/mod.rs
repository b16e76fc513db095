//! Tools: how they are listed, how they take calls, and what they return.

pub(crate) mod calls;
pub(crate) mod client;
pub(crate) mod headers;
pub(crate) mod listing;
pub(crate) mod messages;
pub(crate) mod output;
mod requirements;
pub(crate) mod results;
pub(crate) mod validation;

pub use requirements::*;
