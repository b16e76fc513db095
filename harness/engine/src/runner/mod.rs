//! Running a job against a subject: detect what it speaks, then do the job on each revision and transport.
//!
//! Everything here runs on one thread, inside a tokio `LocalSet`.

mod check;
mod client;
mod context;
mod options;
mod rulebook;
mod run;
mod run_loop;
mod scenario;
mod server;
mod suite;

pub use check::check;
pub use client::{Client, ClientRun};
pub use context::{Context, Event, Events, Searched};
pub use options::{ConfigEntry, Options, RevisionChoice, Selection};
pub use rulebook::{Basics, ClientSide, Rulebook};
pub use run::{OWN_FAULT, Run};
pub use run_loop::{Interrupt, Job, Runs, Subject, SubjectRun, block_on, run_loop};
pub use scenario::{Leaves, Needs, Scenario, Turn};
pub use server::{Measured, Profile, Server, ServerRun};
pub use suite::Suite;
