//! The reference client: it lists what a server has and uses it all, as the specification asks.
//!
//! It has no faults of its own. A [`ClientInterceptor`] adds one by rewriting its traffic, and what no traffic can
//! express, such as how it treats a process, is a switch in its [`Habits`].

mod answers;
mod cache;
mod calls;
mod http;
pub mod intercept;
mod login;
mod opening;
mod own_tasks;
mod rpc;
mod skills;
mod stdio;
mod steps;
mod tasks;

use engine::launch::{Driver, InProcess, Net};

pub use intercept::ClientInterceptor;
pub use rpc::{Agent, Failure};
pub use skills::SkillHabits;

use crate::prelude::*;

#[derive(Clone, Debug)]
pub struct Habits {
    pub revisions: Revisions,
    pub capabilities: Value,
    pub reach: Reach,
    /// Whether it calls no more tools once one has failed.
    pub stops_at_failure: bool,
    /// For each request.
    pub timeout: Duration,
    pub progress_extends_timeout: bool,
    /// How often it answers `input_required` for one operation.
    pub max_rounds: usize,
    /// Whether its user turns down all sampling and elicitation.
    pub refuses: bool,
    pub reads_stderr: bool,
    pub notices_exit: bool,
    pub restarts: bool,
    pub shutdown: Shutdown,
    /// Whether it closes the stream of a request that it has given up.
    pub closes_streams: bool,
    pub skills: SkillHabits,
}

/// How much of a server it tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It opens a conversation, and ends it.
    Opens,
    Lists,
    /// It lists, and uses each item once.
    Uses,
}

/// How it ends a server's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    /// End of input, then TERM, then KILL.
    Orderly,
    SignalFirst,
    KillWithoutTerm,
    InputOnly,
}

impl Default for Habits {
    fn default() -> Self {
        Self {
            revisions: Revisions::ALL,
            capabilities: json!({
                "roots": {"listChanged": true},
                "sampling": {"tools": {}},
                "elicitation": {"form": {}, "url": {}},
            }),
            reach: Reach::Uses,
            stops_at_failure: false,
            timeout: Duration::from_secs(5),
            progress_extends_timeout: false,
            max_rounds: 10,
            refuses: false,
            reads_stderr: true,
            notices_exit: true,
            restarts: true,
            shutdown: Shutdown::Orderly,
            closes_streams: true,
            skills: SkillHabits::default(),
        }
    }
}

/// The client as the subject of a run, in memory. `intercept` is called once for each launch.
pub fn driver(intercept: impl Fn() -> ClientInterceptor + 'static) -> impl Driver {
    InProcess {
        net: Net::memory(),
        run: move |target, net, variables| Agent::new(target, net, &variables, intercept()).run(),
    }
}
