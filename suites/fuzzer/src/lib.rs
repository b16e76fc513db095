//! Fuzzing and replay.
//!
//! A [`Case`] is a list of steps. The `search` makes rounds of them with the help of the `guide`, and
//! plays them in an [`FuzzTarget`]; `triage` turns a symptom into a finding. None of these knows which role the
//! subject has: `server` and `client` are the two fuzz targets. A server is first given `sequences` of valid calls,
//! which have their own search.

mod case;
mod case_format;
mod client;
mod fairness;
mod finding;
mod fuzz;
mod guide;
mod history;
mod ids;
mod libfuzzer;
mod malform;
mod mutate;
mod replay;
mod report;
mod results;
mod search;
mod sequence_file;
mod sequences;
mod server;
mod shrink;
mod signature;
pub mod step;
mod stream;
pub mod target;
mod transcript;
mod triage;
mod trigger;

pub use case::Case;
pub use case_format::CaseError;
pub use fuzz::{Fuzz, fuzz};
pub use libfuzzer::mutate;
pub use replay::replay;
pub use results::Bounds;
pub use stream::{Abilities, StreamPlayer};
pub use target::Mode;
