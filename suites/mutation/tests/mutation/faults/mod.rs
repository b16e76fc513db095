//! The faults, in modules named after those of the checks that find them.

mod advice;
pub mod asking;
mod auth;
mod batches;
mod caching;
mod cancellation;
mod capabilities;
pub mod client;
mod client_auth;
mod completion;
mod envelope;
mod error_codes;
mod handshake;
mod hard_input;
pub mod http;
mod identities;
mod ids;
mod lifecycle;
pub mod lists;
mod logging;
mod meta_keys;
pub mod pagination;
mod ping;
mod process;
mod progress;
pub mod prompts;
mod reported;
mod requests;
pub mod resources;
pub mod retries;
mod shapes;
mod stateless;
mod stdio;
pub mod subscriptions;
mod task_extension;
pub mod task_tools;
mod tasks;
pub mod tools;

use crate::mutant::{Kind, Mutant, Mutants};

pub mod prelude {
    pub use std::time::Duration;

    pub use checks::prelude::*;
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
    // The base protocol.
    envelope::register(&mut faults);
    shapes::register(&mut faults);
    ids::register(&mut faults);
    requests::register(&mut faults);
    error_codes::register(&mut faults);
    batches::register(&mut faults);
    hard_input::register(&mut faults);
    handshake::register(&mut faults);
    stateless::register(&mut faults);
    capabilities::register(&mut faults);
    meta_keys::register(&mut faults);
    stdio::register(&mut faults);
    lifecycle::register(&mut faults);
    ping::register(&mut faults);
    process::register(&mut faults);

    // What a server offers.
    tools::register(&mut faults);
    progress::register(&mut faults);
    cancellation::register(&mut faults);
    advice::register(&mut faults);
    lists::register(&mut faults);
    pagination::register(&mut faults);
    caching::register(&mut faults);
    resources::register(&mut faults);
    subscriptions::register(&mut faults);
    prompts::register(&mut faults);
    completion::register(&mut faults);
    logging::register(&mut faults);
    tasks::register(&mut faults);
    task_extension::register(&mut faults);
    identities::register(&mut faults);

    // What a server asks for.
    asking::register(&mut faults);
    retries::register(&mut faults);

    // Transports.
    http::register(&mut faults);
    auth::register(&mut faults);
    client_auth::register(&mut faults);

    client::register(&mut faults);
    reported::register(&mut faults);
    faults.0
}
