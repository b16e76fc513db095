//! A report of `mcp-caliper`, rendered for people and for other tools.
//!
//! This crate is internal and has no stable API. Depend on `mcp-caliper` instead.

mod answers;
#[cfg(feature = "formats")]
mod axis;
#[cfg(feature = "formats")]
pub mod badge;
mod baseline;
mod calls;
pub mod changes;
mod file_error;
mod files;
mod finding;
#[cfg(feature = "formats")]
mod folder;
pub mod github;
mod hosts;
#[cfg(feature = "formats")]
pub mod html;
pub mod inherited;
#[cfg(feature = "formats")]
pub mod junit;
mod loads;
pub mod markdown;
mod merge;
mod outcome;
mod output;
mod ownership;
mod tally;
pub mod terminal;
mod text;

pub use baseline::{Baseline, Update};
pub use file_error::FileError;
pub use files::{ensure_writable_folder, read_json, render_json, write, write_json};
#[cfg(feature = "formats")]
pub use folder::{rehearse_folder, write_folder};
pub use merge::{merge, whole_runs};
pub use outcome::Outcome;
pub use output::Output;
pub use text::loggable;

/// The JSON Schema of a saved report.
pub const SCHEMA: &str = include_str!("../report.schema.json");
