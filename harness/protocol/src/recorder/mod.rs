//! Bytes of both directions go in; messages, pairings and findings come out.
//!
//! A [`Recorder`] follows one connection. Checking a server, checking a client, fuzzing, replay and `watch` all use it,
//! so a rule is written once and runs everywhere. Where it is not we who connect, [`Traffic`] first sorts what passes
//! into connections.

mod connection;
mod http;
mod sessions;
mod traffic;

pub use connection::{Observed, Recorder};
pub use http::Passage;
pub use sessions::Sessions;
pub use traffic::{Clients, Entry, Gap, Observer, Traffic, Watched};
