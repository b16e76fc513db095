//! The reference server without its transports: its sessions, and a file for each feature.

mod caching;
pub mod completion;
mod content;
pub mod dispatch;
mod elicitation;
pub mod envelope;
mod input;
pub mod instance;
pub mod intercept;
pub mod lifecycle;
pub mod logging;
mod pagination;
mod progress;
pub mod prompts;
mod request_state;
pub mod resources;
mod roots;
mod sampling;
pub mod session;
pub mod stop;
pub mod subscriptions;
mod task;
mod task_requestor;
pub mod tasks;
mod toolbox;
pub mod tools;
pub mod wire;
