//! The executable that a stdio client starts as its server.
//!
//! It gets no argument and no variable, and under `cargo test` there is no `mcp-caliper` command. So it is the running
//! executable under another name, which passes its streams to the socket that a file beside it names.

mod program;
mod run;

pub use run::Relays;
