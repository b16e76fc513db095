//! The faults of servers, each in a file named after the prefix of the id that it breaks.

mod advice;
pub mod app;
pub mod apps;
pub mod asking;
mod auth;
mod auth_client;
pub mod auth_extensions;
mod caching;
mod cancel;
mod capability;
pub mod client;
mod completion;
pub mod http;
mod jsonrpc;
mod jsonrpc_requests;
mod lifecycle;
pub mod lists;
mod logging;
mod meta;
pub mod mrtr;
pub mod pagination;
mod ping;
mod progress;
pub mod prompts;
mod reported;
pub mod resources;
mod robustness;
pub mod skills;
mod stdio;
pub mod subscribe;
pub mod task_tools;
mod tasks;
mod tasks_extension;
pub mod tools;
mod version;

use crate::mutant::{Kind, Mutant, Mutants};

pub mod prelude {

    pub use checks::prelude::*;
    pub use reference::http::Layer;
    pub use reference::http::layer::{after, around, before};
    pub use reference::intercept::*;
    pub use reference::{Config, Features, Wire};

    pub use crate::mutant::Mutants;

    /// The newest revision of the handshake era.
    pub const LEGACY: Revision = Era::Handshake.newest();

    /// Sends `message` once, as soon as the conversation is open.
    pub fn injecting(message: Value) -> impl Interceptor {
        let mut message = Some(message);
        on_incoming(move |_, wire| {
            if wire.is_for(Method::Initialized) || wire.is_for(Method::Discover) {
                message.take().into_iter().for_each(|message| wire.general().send(message));
            }
        })
    }

    /// Sees the `error` of every refused request.
    pub fn on_any_error(mut hook: impl FnMut(&mut Value) + 'static) -> impl Interceptor {
        on_outgoing(move |message, _| message.get_mut("error").into_iter().for_each(&mut hook))
    }
}

pub fn all() -> Vec<Mutant> {
    let mut faults = Mutants::of(Kind::Breach);
    checks::register! { &mut faults =>
        jsonrpc, jsonrpc_requests, robustness, version, capability, meta, stdio, lifecycle, ping, tools,
        progress, cancel, advice, lists, pagination, caching, resources, subscribe, prompts, completion,
        logging, tasks, tasks_extension, asking, mrtr, http, auth, auth_client, client, reported, app,
        apps, skills, auth_extensions,
    }
    faults.0
}
