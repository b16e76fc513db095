//! What crosses the wire, without I/O: frames, messages, and the state that they add up to.

mod conversation;
mod envelope;
mod evidence;
mod exchange;
mod frame;
mod id;
mod message;
mod transcript;

pub use conversation::{Conversation, Pairing};
pub use envelope::{Envelope, Kind, Unpacked};
pub use exchange::{Arrival, End, Exchange, Step};
pub use frame::{Decoder, Flaw, Flawed, Item};
pub use id::Id;
pub use message::{Message, Stamp, Ticket};
pub use transcript::Transcript;

/// The error codes that JSON-RPC and MCP define.
pub mod code {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    /// Handshake era only.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// 2025-11-25 only.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
}

/// The `_meta` keys that the specification defines.
pub mod meta_key {
    pub const PROGRESS_TOKEN: &str = "progressToken";
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
}
