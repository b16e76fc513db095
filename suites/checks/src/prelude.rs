//! What nearly every rule and scenario needs.

pub use crate::requirements::*;
pub use engine::Timing;
pub use engine::connection::Outgoing;
pub use engine::launch::LaunchRecord;
pub use engine::peer::{Peer, Pending, Reply, Request};
pub use engine::runner::{Client, Server, Suite};
pub use protocol::json::Type;
pub use protocol::judge::{
    Checks, Reads, Rule, Seen, Skip, Stop, Verdict, Violation, blocked_by, ensure, fail, skip,
};
pub use protocol::recorder::Entry;
pub use protocol::text::clip;
pub use protocol::wire::{Id, Kind, Message, Pairing, code, meta_key};
pub use protocol::{Era, Json, Method, Req, Revision, Revisions, Role, Transport};
pub use reference::scripted::{NEXT_STEP, Refusal, ScriptedServer};
pub use serde_json::{Value, json};
pub use std::rc::Rc;
pub use std::time::Duration;
