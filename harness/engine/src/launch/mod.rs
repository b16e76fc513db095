//! One launch of a client under test, against the server that we play.
//!
//! A [`Driver`] starts the client, a [`TestServer`] serves it, and a [`LaunchRecord`] holds what happened.

mod child;
mod driver;
mod live;
mod log;
mod net;
mod process;
#[cfg(feature = "http")]
mod program;
mod record;
#[cfg(feature = "http")]
mod relay;
#[cfg(feature = "http")]
mod route;
mod server;
mod setup;

pub use child::{Child, Signal, Spawner};
pub use driver::{Driver, InProcess, Running, Target};
pub use live::{Launch, Variables};
pub use net::Net;
#[cfg(feature = "http")]
pub use program::Program;
pub use record::{End, LaunchRecord, ProcessLife};
pub use server::{Behaviour, Service, TestServer};
pub use setup::Setup;
