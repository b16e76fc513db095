//! The names that nearly every rule and scenario needs, apart from those of this folder.

pub use crate::{
    advice, app, apps, auth, bench, caching, cancel, capability, completion, discover, elicitation, host,
    http, jsonrpc, lifecycle, logging, meta, mrtr, pagination, ping, progress, prompts, resources, resume,
    robustness, roots, sampling, session, skills, sse, stdio, subscribe, tasks, tools, version,
};
pub use engine::Timing;
pub use engine::connection::Outgoing;
pub use engine::launch::LaunchRecord;
pub use engine::peer::{Peer, Pending, Reply, Request};
pub use engine::runner::{Client, Server, Suite};
pub use futures_util::future::try_join_all;
pub use protocol::http::{Method as Verb, StatusCode, header};
pub use protocol::json::Type;
pub use protocol::judge::{
    Checks, Form, OrSkip, Reads, Rule, Seen, Skip, Stop, Verdict, Violation, blocked_by, ensure, fail, skip,
    skip_if,
};
pub use protocol::recorder::Entry;
pub use protocol::report::Evidence;
pub use protocol::text::clip;
pub use protocol::wire::{Conversation, Exchange, Id, Kind, Message, Pairing, code, meta_key};
pub use protocol::{Era, Json, Method, Req, Revision, Revisions, Role, Transport};
pub use reference::http::Response;
pub use reference::http::layer::instead;
pub use reference::intercept::{on_request, on_result, remove};
pub use reference::scripted::{Incoming, NEXT_STEP, Refusal, ScriptedServer, done};
pub use rustc_hash::{FxHashMap, FxHashSet};
pub use serde_json::{Value, json};
pub use std::cell::{Cell, RefCell};
pub use std::rc::Rc;
pub use std::time::Duration;
pub use tokio::time::{Instant, sleep};
