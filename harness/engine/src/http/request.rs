//! A request, and how it is written.

use bytes::Bytes;
use protocol::http::RequestHead;

/// How a request's body is written.
#[derive(Clone, Debug, Default)]
pub enum Delivery {
    #[default]
    Whole,
    /// With `Content-Length`, pausing at each of these offsets.
    Pieces(Vec<usize>),
    /// With chunked encoding, starting a new chunk at each of these offsets.
    Chunks(Vec<usize>),
    /// Only this many bytes of the announced length; then we stop writing.
    Truncated(usize),
}

#[derive(Clone, Debug)]
pub struct Request {
    /// `Host` and the length of the body are added where they are missing.
    pub head: RequestHead,
    pub body: Bytes,
    pub delivery: Delivery,
    /// Whether to leave the credentials out.
    pub anonymous: bool,
}

impl Request {
    pub fn new(head: RequestHead, body: impl Into<Bytes>) -> Self {
        Self { head, body: body.into(), delivery: Delivery::Whole, anonymous: false }
    }
}
