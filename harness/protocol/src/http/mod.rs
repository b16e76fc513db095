//! The heads of HTTP messages, kept as they were sent.

mod head;
pub mod mirror;

pub use head::{EVENT_STREAM, Headers, JSON, RequestHead, ResponseHead, header};
pub use http::{Method, StatusCode};
