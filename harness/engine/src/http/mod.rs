//! HTTP/1.1 on sockets that we own.
//!
//! A tester has to choose the case of a header's name, send bytes that HTTP forbids, pause inside a body and
//! cut a stream, and its reference server has to see and do the same. So messages are written here and parsed
//! with `httparse`, below the level at which an HTTP library would tidy them.

mod client;
mod connect;
mod error;
mod listeners;
#[cfg(test)]
mod tests;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
mod tls;
pub mod wire;

pub use client::{Client, Credentials, Delivery, Request, Response};
pub use connect::{Connector, InMemory, Network};
pub use error::Error;
pub use wire::Socket;
