//! What both transports serve, and the choices that they have.

use std::hash::{BuildHasher, RandomState};
use std::net::Ipv4Addr;

use crate::server::intercept::SharedInterceptor;
use crate::{Server, ServerSession, Sink};

pub const STREAMABLE_PATH: &str = "/mcp";
pub const SSE_PATH: &str = "/sse";
/// Where HTTP+SSE takes messages.
pub const MESSAGES_PATH: &str = "/messages";

/// The choices that the specification leaves to a server.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without session ids, each request is taken to come from the client that initialized last.
    pub session_ids: bool,
    /// Whether events have ids, and streams can be resumed.
    pub event_ids: bool,
    /// Whether GET opens a stream, rather than getting 405.
    pub get_stream: bool,
    /// Whether DELETE ends a session, rather than getting 405.
    pub delete: bool,
    pub replies: Replies,
    /// The host in its URL, where it is reached in memory.
    pub host: &'static str,
    /// The address that it is taken to listen on, where it is reached in memory.
    pub address: Ipv4Addr,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            session_ids: true,
            event_ids: true,
            get_stream: true,
            delete: true,
            replies: Replies::Usual,
            host: "localhost",
            address: Ipv4Addr::LOCALHOST,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replies {
    /// `Stream` in the handshake era and `Json` after it, as the official SDKs have it.
    Usual,
    /// JSON, unless other messages come before the response.
    Json,
    /// A stream, unless the status has to be an error.
    Stream,
}

/// 128 bits, from the system's randomness by way of the standard library's hash keys.
pub fn unguessable_id() -> String {
    let keys = RandomState::new();
    format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1))
}

pub struct Endpoint {
    pub server: Server,
    pub options: Options,
    pub interceptor: SharedInterceptor,
}

impl Endpoint {
    pub fn open_session(&self, general: Sink) -> ServerSession {
        self.server.session(self.interceptor.clone(), general)
    }
}
