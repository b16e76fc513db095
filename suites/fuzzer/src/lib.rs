//! Fuzzing and replay.
//!
//! A [`Case`] is a list of steps. The `search` makes rounds of them with the help of the `guide`, and
//! plays them in an [`Arena`]; `triage` turns a symptom into a finding. None of these knows which role the
//! subject has: `server` and `client` are the two arenas.

pub mod arena;
mod bend;
mod case;
mod client;
mod command;
mod drive;
mod fairness;
mod finding;
mod guide;
mod history;
mod ids;
mod mutate;
mod replay;
mod search;
mod server;
mod shrink;
mod signature;
pub mod step;
mod transcript;
mod triage;
mod trigger;

pub use case::{Case, CaseError};
pub use command::{Plan, fuzz_client, fuzz_server};
pub use replay::{Session, replay_client, replay_server};
pub use search::{Bounds, Status};
