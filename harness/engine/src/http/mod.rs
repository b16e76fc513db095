//! HTTP/1.1 on sockets that we own.
//!
//! A tester has to choose the case of a header's name, send bytes that HTTP forbids, pause inside a body and
//! cut a stream, and its reference server has to see and do the same. So messages are written here and parsed
//! with `httparse`, below the level at which an HTTP library would tidy them.

#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod connect;
mod error;
#[cfg(feature = "http")]
mod listeners;
mod request;
#[cfg(test)]
mod tests;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
#[cfg(feature = "http")]
mod tls;
pub mod wire;

#[cfg(feature = "http")]
pub use client::{Client, Credentials, Response};
#[cfg(feature = "http")]
pub use connect::{Connector, InMemory, Network, is_loopback};
pub use error::Error;
pub use request::{Delivery, Request};
pub use wire::Socket;
