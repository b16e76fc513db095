//! Both ways to open a conversation, and what each asks of every request and result.

use protocol::Method;
use protocol::model::{SKILLS_EXTENSION, TASKS_EXTENSION};

use super::logging::Level;
use super::stop::{INVALID_REQUEST, Members, Outcome, Stop, UNSUPPORTED_VERSION, as_id, as_object};
use super::{caching, tasks};
use crate::prelude::*;
use crate::{Config, Request, ServerSession, Wire};

const INSTRUCTIONS: &str = "A server with one of every feature. Its read-only tools are safe to call.";

/// What `initialize` settled.
pub struct Handshake {
    pub revision: Revision,
    client_capabilities: Value,
}

/// A request that names its version is stateless. Any other belongs to the handshake, if there is one.
pub fn revision_of(request: &Request, session: &ServerSession) -> Revision {
    let config = session.server().config();
    let era =
        match (request.params["_meta"].get(meta_key::PROTOCOL_VERSION), session.negotiated(), request.method)
        {
            (None, Some(_), _) | (None, _, Some(Method::Initialize | Method::Ping)) => Era::Handshake,
            _ => Era::Stateless,
        };
    let stateless = config.newest(Era::Stateless).filter(|_| era == Era::Stateless);
    stateless
        .or(session.negotiated())
        .or_else(|| config.newest(Era::Handshake))
        .unwrap_or(config.revisions.last)
}

pub fn client_capabilities(wire: &Wire) -> &Value {
    match wire.session.0.handshake.get() {
        Some(handshake) if !wire.revision().is_stateless() => &handshake.client_capabilities,
        _ => wire.request().meta(meta_key::CLIENT_CAPABILITIES),
    }
}

/// Refuses a request that comes too early, or lacks what every request must carry.
pub fn admit(wire: &Wire) -> Outcome<()> {
    if wire.params().is_array() {
        return Err(Stop::invalid_params("params must be an object"));
    }
    if let Some(fields) = wire.params().optional("_meta", as_object)? {
        fields.optional("progressToken", as_id)?;
    }
    if wire.revision().is_stateless() {
        admit_stateless(wire)
    } else if wire.session.negotiated().is_some()
        || wire.is_for(Method::Initialize)
        || wire.is_for(Method::Ping)
    {
        Ok(())
    } else {
        Err(Stop::error(INVALID_REQUEST, "Send initialize first"))
    }
}

fn admit_stateless(wire: &Wire) -> Outcome<()> {
    let config = wire.server().config();
    if wire.is_for(Method::Initialize) && config.newest(Era::Handshake).is_none() {
        return Err(unsupported_version(config, wire.params().required("protocolVersion", Value::as_str)?));
    }
    let fields = wire.params().required("_meta", as_object)?;
    let version = fields.required(meta_key::PROTOCOL_VERSION, Value::as_str)?;
    if version != wire.revision().as_str() {
        return Err(unsupported_version(config, version));
    }
    fields.required(meta_key::CLIENT_CAPABILITIES, as_object)?;
    fields.optional(meta_key::CLIENT_INFO, as_implementation)?;
    fields.optional(meta_key::LOG_LEVEL, Level::read)?;
    Ok(())
}

fn unsupported_version(config: &Config, requested: &str) -> Stop {
    // A handshake revision named in `_meta` is refused, so offering it again would send the client in circles.
    let supported: Vec<_> = versions(config).filter(|version| *version != requested).collect();
    let data = json!({"supported": supported, "requested": requested});
    Stop::with_data(UNSUPPORTED_VERSION, "Unsupported protocol version", data)
}

pub fn initialize(wire: &Wire) -> Outcome {
    let (config, params) = (wire.server().config(), wire.params());
    let offered = params.required("protocolVersion", Value::as_str)?.parse().ok();
    let client_capabilities = params.required("capabilities", as_object)?.clone();
    params.required("clientInfo", as_implementation)?;
    let spoken = |revision: &Revision| config.revisions.contains(*revision) && !revision.is_stateless();
    let revision = offered.filter(spoken).unwrap_or_else(|| wire.revision());
    if wire.session.0.handshake.set(Handshake { revision, client_capabilities }).is_err() {
        return Err(Stop::error(INVALID_REQUEST, "The session is already initialized"));
    }
    wire.server().0.subscribers.add_session(&wire.session);
    Ok(json!({
        "protocolVersion": revision,
        "capabilities": capabilities(wire),
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    }))
}

pub fn discover(wire: &Wire) -> Value {
    let config = wire.server().config();
    json!({
        "supportedVersions": versions(config).collect::<Vec<_>>(),
        "capabilities": capabilities(wire),
        "instructions": INSTRUCTIONS,
    })
}

/// Adds what a stateless revision asks of every result, where it is not there already.
pub fn finish_result(mut result: Value, wire: &Wire) -> Value {
    if let Some(members) = result.as_object_mut().filter(|_| wire.revision().is_stateless()) {
        if members.entry("resultType").or_insert_with(|| "complete".into()) == "complete" {
            caching::add_hints(members, wire.request().method);
        }
        if let Some(fields) = members.entry("_meta").or_insert_with(|| json!({})).as_object_mut() {
            fields.insert(meta_key::SERVER_INFO.into(), server_info());
        }
    }
    result
}

fn versions(config: &Config) -> impl Iterator<Item = &'static str> {
    config.revisions.iter().rev().map(Revision::as_str)
}

fn capabilities(wire: &Wire) -> Value {
    let (features, revision) = (wire.server().config().features, wire.revision());
    let tasks = tasks::are_offered(wire);
    let all = [
        ("tools", features.tools, json!({"listChanged": true})),
        ("resources", features.resources, json!({"listChanged": true, "subscribe": true})),
        ("prompts", features.prompts, json!({"listChanged": true})),
        ("completions", features.completions && revision >= Revision::V2025_03_26, json!({})),
        ("logging", features.logging, json!({})),
        (
            "tasks",
            tasks && !revision.is_stateless(),
            json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}),
        ),
        ("extensions", tasks && revision.is_stateless(), json!({TASKS_EXTENSION: {}})),
    ];
    let offered = all.into_iter().filter(|(_, offered, _)| *offered);
    let mut declared: Value = offered.map(|(name, _, settings)| (name, settings)).collect();
    if wire.server().config().has_extensions {
        declared["extensions"][SKILLS_EXTENSION] = json!({"directoryRead": true});
    }
    declared
}

fn server_info() -> Value {
    json!({"name": "caliper-reference", "version": env!("CARGO_PKG_VERSION")})
}

fn as_implementation(value: &Value) -> Option<&Value> {
    (value["name"].is_string() && value["version"].is_string()).then_some(value)
}
