//! What nearly every rule and scenario needs.

pub use crate::requirements::*;
pub use engine::peer::{Peer, Pending, Reply, Request};
pub use engine::runner::{Client, Server, Suite};
pub use engine::subject::Outgoing;
pub use engine::venue::{Said, Visit};
pub use protocol::json::Type;
pub use protocol::judge::{Checks, Reads, Rule, Seen, Stop, Verdict, Violation, ensure, fail, skip};
pub use protocol::wire::{Id, Kind, Message, Pairing, code, meta_key};
pub use protocol::{Era, Json, Method, Req, Revision, Revisions, Role, Transport};
pub use reference::stage::{NEXT_STEP, Stage};
pub use serde_json::{Value, json};
