//! What `mcp-caliper` checks: requirements, rules, scenarios, and the reference peers.
//!
//! This crate is internal and has no stable API. Depend on `mcp-caliper` instead.

pub mod answers;
pub mod bench;
mod checks;
pub mod inventory;
pub mod prelude;
mod prose;
pub mod requirements;
pub mod survey;
mod words;

pub use checks::suite;
