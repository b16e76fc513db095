//! The names from other crates that nearly every file here needs.

pub use futures_util::future::LocalBoxFuture;
pub use protocol::http::{StatusCode, header};
pub use protocol::wire::meta_key;
pub use protocol::{Era, Revision, Revisions};
pub use rustc_hash::FxHashMap;
pub use serde_json::{Value, json};
pub use std::cell::{Cell, RefCell};
pub use std::rc::Rc;
pub use std::time::Duration;
