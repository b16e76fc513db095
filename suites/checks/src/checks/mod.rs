//! The rules and scenarios, one module per page of the specification.

mod advice;
mod asking;
mod auth;
mod batches;
mod caching;
mod cancellation;
mod capabilities;
pub mod client;
mod completion;
mod envelope;
mod error_codes;
mod handshake;
mod hard_input;
mod http;
mod identities;
mod ids;
mod internal_errors;
mod list_stability;
mod lists;
mod logging;
mod meta_keys;
mod optional_arguments;
mod pagination;
mod path_traversal;
mod ping;
mod progress;
mod prompts;
mod requests;
mod resources;
mod shapes;
mod stateless;
mod stdio;
mod subscriptions;
mod tasks;
mod tools;
mod work;

use engine::runner::{Basics, Rulebook, Suite};
use reference::scripted::ScriptedServer;

use crate::requirements::{self, jsonrpc, lifecycle, robustness, version};

/// Every check that we have.
pub fn suite() -> Suite {
    let basics = Basics {
        opens: [lifecycle::INITIALIZE_RESULT, version::DISCOVER_IMPLEMENTED],
        echoes: version::SERVER_ECHOES,
        exchanges: lifecycle::BASE_SUPPORT,
        answers: jsonrpc::REQUEST_ANSWERED,
        stays_up: robustness::STAYS_UP,
        within_limits: robustness::WITHIN_LIMITS,
    };
    let mut suite = Suite::new(Rulebook {
        requirements: requirements::all().collect(),
        third_party: Vec::new(),
        beyond_clients: Vec::new(),

        basics,
        rules: Default::default(),
        client_side: crate::answers::CLIENT_SIDE,
        plain_server: || Box::new(ScriptedServer::plain()),
    });
    // The base protocol.
    envelope::register(&mut suite);
    shapes::register(&mut suite);
    ids::register(&mut suite);
    error_codes::register(&mut suite);
    batches::register(&mut suite);
    hard_input::register(&mut suite);
    handshake::register(&mut suite);
    stateless::register(&mut suite);
    capabilities::register(&mut suite);
    meta_keys::register(&mut suite);
    stdio::register(&mut suite);
    ping::register(&mut suite);
    requests::register(&mut suite);

    // What a server offers.
    lists::register(&mut suite);
    list_stability::register(&mut suite);
    pagination::register(&mut suite);
    caching::register(&mut suite);
    resources::register(&mut suite);
    path_traversal::register(&mut suite);
    subscriptions::register(&mut suite);
    prompts::register(&mut suite);
    completion::register(&mut suite);
    logging::register(&mut suite);
    tools::register(&mut suite);
    progress::register(&mut suite);
    cancellation::register(&mut suite);
    advice::register(&mut suite);
    optional_arguments::register(&mut suite);
    tasks::register(&mut suite);
    identities::register(&mut suite);

    // What a server asks for.
    asking::register(&mut suite);

    // Transports.
    http::register(&mut suite);
    auth::register(&mut suite);

    client::register(&mut suite);
    suite
}
