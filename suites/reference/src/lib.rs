//! The reference server: every feature of every revision, done as the specification asks.
//!
//! A [`Server`] hands out a [`ServerSession`] for each connection, and a transport feeds that session frames.
//! The server itself has no faults. An [`Interceptor`] adds one by rewriting its traffic.
//!
//! Everything here runs on one thread, inside a [`tokio::task::LocalSet`].

pub mod client;
mod dispatch;
mod envelope;
mod features;
pub mod http;
pub mod intercept;
pub mod oauth;
pub mod scripted;
mod server;
mod session;
mod stdio;
mod stop;
mod subject;
#[cfg(test)]
mod tests;
mod wire;

pub use envelope::Request;
pub use intercept::{Flow, Interceptor};
pub use server::{Config, Features, Server};
pub use session::ServerSession;
pub use stdio::{Ending, serve_stdio};
pub use subject::{open_up, stdio_subject};
pub use wire::{Output, Sink, Wire};
