//! What `mcp-caliper` checks. Each id prefix has a folder, with its requirements and the code that judges them.
//!
//! This crate is internal and has no stable API. Depend on `mcp-caliper` instead.

#[macro_use]
mod declare;

pub mod advice;
pub mod app;
pub mod apps;
pub mod auth;
pub mod bench;
pub mod caching;
pub mod cancel;
pub mod capability;
pub mod common;
pub mod completion;
pub mod discover;
pub mod elicitation;
pub mod host;
pub mod http;
pub mod jsonrpc;
pub mod lifecycle;
pub mod logging;
pub mod meta;
pub mod mrtr;
pub mod pagination;
pub mod ping;
pub mod prelude;
pub mod progress;
pub mod prompts;
pub mod remedies;
pub mod requirements;
pub mod resources;
pub mod resume;
pub mod robustness;
pub mod roots;
pub mod sampling;
pub mod session;
pub mod skills;
pub mod sse;
pub mod stdio;
pub mod subscribe;
mod suite;
pub mod tasks;
pub mod tools;
pub mod version;

pub use suite::suite;
