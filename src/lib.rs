#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

#[macro_use]
mod options;

mod client;
mod in_process;
#[cfg(feature = "criterion")]
mod loads;
#[cfg(feature = "bench")]
mod measure;
#[doc(hidden)]
pub mod plan;
mod player;
mod report;
mod scenario;
mod server;
#[cfg(feature = "http")]
mod server_http;
mod stream;
mod test_run;
#[cfg(feature = "test-main")]
mod trials;

pub use client::Client;
pub use player::Player;
pub use protocol::layer::Layer;
pub use protocol::report::Evidence;
pub use protocol::{Level, Role, Transport};
pub use report::{Changes, Check, Report, Status};
pub use scenario::{Failure, Reply, Session};
pub use server::Server;
pub use stream::Stream;
