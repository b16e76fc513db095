//! The reference server: every feature of every revision, done as the specification asks.
//!
//! A [`Server`] hands out a [`ServerSession`] for each connection, and a transport feeds that session frames.
//! The server itself has no faults. An [`Interceptor`] adds one by rewriting its traffic.
//!
//! Everything here runs on one thread, inside a [`tokio::task::LocalSet`].

#[cfg(feature = "http")]
pub mod client;
pub mod http;
#[cfg(feature = "http")]
pub mod oauth;
mod prelude;
pub mod scripted;
mod server;
mod stdio;
mod subject;
#[cfg(test)]
mod tests;

pub use server::envelope::Request;
pub use server::instance::{Config, Features, Server};
pub use server::intercept::{self, Flow, Interceptor};
pub use server::session::ServerSession;
pub use server::wire::{Output, Sink, Wire};
pub use server::{skills, views};
pub use stdio::{Ending, serve_stdio};
pub use subject::{open_up, stdio_subject};
