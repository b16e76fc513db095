//! The user's own code: the handlers of tools, prompts and resources.
//!
//! An [`Application`] is what a server offers. The [`Explorer`] makes up steps for it, from what earlier answers held.
//! A [`Player`] sends steps, keeps them in a [`Trace`] and judges each. It knows nothing of the explorer, so a saved
//! sequence is judged as it was when it was found. `server` explores briefly, and the fuzzer at length.

mod application;
mod explore;
mod facts;
mod growth;
mod operation;
mod ownership;
mod played;
mod player;
mod privacy;
mod requirements;
pub mod scenarios;
pub(crate) mod server;
mod suspects;
mod trace;

pub use application::Application;
pub use explore::{Budget, Explorer, Field, Recipes};
pub use player::{IDLE_SESSION, Patience, Player, Symptom};
pub use requirements::*;
pub use suspects::{Retarget, Suspects};
pub use trace::Trace;

/// The names that a step may use although none saves them.
pub const BUILT_IN: [&str; 2] = [trace::UNIQUE, operation::FOLDER];
