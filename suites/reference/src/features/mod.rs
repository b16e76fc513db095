//! What the reference server offers, one feature to a file.

mod caching;
pub mod completion;
mod content;
mod elicitation;
mod input;
pub mod lifecycle;
pub mod logging;
mod pagination;
mod progress;
pub mod prompts;
mod request_state;
pub mod resources;
mod roots;
mod sampling;
pub mod subscriptions;
mod task;
mod task_requestor;
pub mod tasks;
mod toolbox;
pub mod tools;
