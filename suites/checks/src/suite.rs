//! The list of all checks.

use engine::runner::{Basics, Rulebook};

use crate::prelude::*;
use crate::requirements;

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
        beyond_clients: beyond_clients(),
        basics,
        rules: Default::default(),
        client_side: crate::common::answers::CLIENT_SIDE,
        plain_server: || Box::new(ScriptedServer::plain()),
    });
    // Scenarios start in this order.
    register! { &mut suite =>
        jsonrpc::rules, jsonrpc::shapes, jsonrpc::ids, jsonrpc::error_codes, jsonrpc::batches,
        robustness::server, lifecycle::server, version::handshake, version::server, meta::server,
        lifecycle::stateless, capability::server, meta::keys, stdio::server, ping::server, jsonrpc::server,
        resources::stability, pagination::server, caching::rules, resources::server,
        resources::path_traversal, subscribe::rules, resources::updates, subscribe::changes,
        subscribe::cancelled, subscribe::server, prompts::server, completion::server, logging::rules,
        logging::per_request, logging::server, tools::listing, tools::headers, tools::calls,
        tools::validation, robustness::arguments, tools::results, tools::output, progress::server,
        cancel::server, cancel::stale, cancel::during, advice::server, advice::optional_arguments,
        tasks::creation, tasks::receiver, tasks::lifetime, tasks::requestor, tasks::augmented::follow,
        tasks::augmented, tasks::extension, tasks::isolation, tasks::leftovers, tasks::our_tasks,
        tasks::client::augmenting, tasks::client::extension, tasks::client::receiving, tasks::client,
        tasks::ids, caching::server, mrtr::rules, elicitation::capabilities, capability::missing,
        mrtr::server, mrtr::state,
        sampling::server, roots::server, elicitation::rules, elicitation::server, lifecycle::timeouts,
        meta::schemas, apps::tools, apps::views, apps::fallback, apps::client, skills::entries, skills::methods,
        skills::files, skills::directories,
    }
    #[cfg(feature = "http")]
    register! { &mut suite =>
        http::replies, http::bodies, http::security, http::cors, http::mistakes,
        http::versions, http::negotiation, http::mirrored, http::params, session::server, http::isolation,
        http::reused_ids, http::streams, resume::rules, http::routing, http::broadcast, http::disconnects,
        resume::server, resume::replay, http::buffering, sse::server, auth::server::discovery,
        auth::server::tokens, auth::server::scopes, auth::server::issuer, auth::server::issuer_flows,
        auth::server::issuer_extensions,
        auth::client::discovery, auth::client::registration, auth::client::requests, auth::client::responses,
        auth::client::scopes, auth::client::tokens, auth::client::credentials, auth::client::enterprise,
    }
    register! { &mut suite => app::server }
    // Those that mostly wait for a client come first.
    register! { &mut suite =>
        lifecycle::client_timeouts, stdio::client, resume::client, robustness::client_failures,
        version::client, discover::client, jsonrpc::client_results, robustness::client_results,
        robustness::client, http::client_framing, lifecycle::client, version::client_handshake,
        lifecycle::rules, http::client, robustness::client_optional, http::client_endpoints, sse::client,
        session::client, http::client_mirroring, jsonrpc::client, ping::client, cancel::client, roots::client,
        sampling::client, elicitation::client, mrtr::client, pagination::client, caching::client,
        subscribe::client, meta::client, meta::client_icons, completion::client, resources::client,
        tools::client, skills::client,
    }
    crate::common::saved_inventory::register(&mut suite);
    suite
}

/// A client sends no schema, and turns only tool calls into tasks. From 2026-07-28 it sends no response either.
fn beyond_clients() -> Vec<Req> {
    use jsonrpc::*;
    let codes = [CODE_OLD_SUBRANGE, CODE_SPEC_SUBRANGE, CODE_DEFINED_MEANING, CODE_RETIRED];
    let schemas = [meta::SCHEMA_VALID, meta::SCHEMA_PREFER_2020_12];
    [&codes[..], &schemas, &[capability::EXTENSION_FALLBACK, tasks::AUGMENT_ONLY_IF_DECLARED]].concat()
}
