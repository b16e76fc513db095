//! Tasks, in two designs that do not interoperate: that of 2025-11-25, and the extension that replaced it.

pub(crate) mod augmented;
pub(crate) mod client;
pub(crate) mod creation;
pub(crate) mod extension;
pub(crate) mod ids;
pub(crate) mod isolation;
pub(crate) mod leftovers;
pub(crate) mod lifetime;
pub(crate) mod our_tasks;
pub(crate) mod receiver;
pub(crate) mod requestor;
mod requirements;
pub(crate) mod running;
pub(crate) mod state;

pub use requirements::*;
