//! One launch of a client under test, against the server that we play.
//!
//! A [`Driver`] starts the client, a [`TestServer`] serves it, and a [`LaunchRecord`] holds what happened.

mod child;
mod driver;
mod live;
mod log;
mod net;
mod process;
mod record;
mod relay;
mod server;
mod setup;

pub use child::{Child, Signal, Spawner};
pub use driver::{Driver, InProcess, Program, Running, Target};
pub use live::{Launch, Variables};
pub use net::Net;
pub use record::{End, LaunchRecord, ProcessLife};
pub use server::{Behaviour, Service, TestServer};
pub use setup::Setup;
