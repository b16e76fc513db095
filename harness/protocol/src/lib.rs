//! MCP without a runtime or a network: framing, JSON, the model, the recorder, the gate and the report.
//!
//! This crate is internal and has no stable API. Depend on `mcp-caliper` instead.

pub mod calls;
pub mod change;
mod deref;
pub mod framing;
pub mod gate;
pub mod habits;
pub mod hosts;
pub mod http;
pub mod inventory;
pub mod json;
pub mod judge;
pub mod layer;
pub mod limits;
pub mod model;
pub mod recorder;
pub mod report;
mod requirement;
mod revision;
pub mod secrets;
pub mod sequence;
pub mod settings;
mod spec_link;
pub mod text;
pub mod uri;
pub mod wire;

pub use json::Json;
pub use model::Method;
pub use requirement::{Binds, EarlierText, Level, Req, Requirement, Role, Setting, Transport, Unchecked};
pub use revision::{Era, Revision, Revisions, UnknownRevision};
