//! JSON-RPC: messages, ids, errors and batches.

pub(crate) mod batches;
pub(crate) mod client;
pub(crate) mod client_results;
pub(crate) mod error_codes;
pub(crate) mod ids;
mod requirements;
pub(crate) mod rules;
pub(crate) mod server;
pub(crate) mod shapes;

pub use requirements::*;
