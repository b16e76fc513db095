//! Why an HTTP exchange did not complete.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection to {address} was refused; is the server running, and on that port?")]
    Refused { address: String },
    #[error("cannot connect to {address}: {cause}")]
    Unreachable { address: String, cause: io::Error },
    #[error("the certificate of {host} was rejected: {cause}; to trust a private authority, pass --ca-file")]
    Certificate { host: String, cause: String },
    #[error("the TLS handshake with {host} failed: {cause}; does it serve https on that port?")]
    Tls { host: String, cause: String },
    #[error("{0}")]
    Setup(String),
    #[error("the proxy {proxy} answered HTTP {status} when asked to connect to {address}")]
    Proxy { proxy: String, address: String, status: u16 },
    #[error("the connection was closed before an HTTP response")]
    NoResponse,
    #[error("the connection was cut in the middle of an HTTP message")]
    Cut,
    #[error("what arrived is not HTTP/1.1 ({cause}): {start}")]
    Malformed { cause: String, start: String },
    #[error("{what} is longer than the limit of {limit} bytes")]
    TooLong { what: &'static str, limit: usize },
    #[error("the body has a Content-Encoding of {0}, which we do not ask for and never unpack")]
    Compressed(String),
    #[error(
        "the server keeps asking us to wait (HTTP 429, 503 or Retry-After); try again later, or with --jobs 1"
    )]
    RateLimited,
}

impl Error {
    pub(super) fn malformed(cause: impl ToString, bytes: &[u8]) -> Self {
        Self::Malformed {
            cause: cause.to_string(),
            start: bytes[..bytes.len().min(60)].escape_ascii().to_string(),
        }
    }
}
