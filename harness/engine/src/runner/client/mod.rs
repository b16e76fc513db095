//! Running scenarios against a client, by launching it for each.

mod detect;
mod handle;
mod run;
mod schedule;
mod shared;

pub use detect::runs;
pub use handle::Client;
pub use run::ClientRun;
pub use schedule::execute;
