//! What a listen asks for, and how its notifications are told apart.

use protocol::Method::ResourceUpdated;
use protocol::Method::*;

use crate::prelude::*;

pub const NEVER_ENDED: &str = "the server never ended a subscription; allow a tool that does with --call";
pub const ENDED_BY_THE_SERVER: [Req; 2] = [subscribe::GRACEFUL_RESULT, subscribe::TEARDOWN_CANCELLED];

pub fn announces_a_list(s: &Peer) -> bool {
    ["tools.listChanged", "prompts.listChanged", "resources.listChanged"].iter().any(|path| s.declares(path))
}

pub fn has_changes_to_tell(s: &Peer) -> bool {
    announces_a_list(s) || s.declares("resources.subscribe")
}

pub fn every_list() -> Value {
    json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true})
}

pub fn everything(uris: &[&str]) -> Value {
    with_resources(every_list(), uris)
}

pub fn with_resources(mut filter: Value, uris: &[&str]) -> Value {
    if !uris.is_empty() {
        filter["resourceSubscriptions"] = uris.into();
    }
    filter
}

/// Past this many subscriptions on one connection, the rules stop judging it.
pub const MAX_SUBSCRIPTIONS: usize = 1024;
/// How long after the end of a subscription a message for it may still be on its way.
pub const IN_FLIGHT: Duration = Duration::from_secs(1);

/// The member of a filter that asks for notifications of `method`.
pub fn filter_key(method: Method) -> Option<&'static str> {
    match method {
        ToolsChanged => Some("toolsListChanged"),
        PromptsChanged => Some("promptsListChanged"),
        ResourcesChanged => Some("resourcesListChanged"),
        ResourceUpdated => Some("resourceSubscriptions"),
        TaskChanged => Some("taskIds"),
        _ => None,
    }
}

pub fn tag_of(message: &Message) -> Option<Id> {
    Id::of(message.meta().get(meta_key::SUBSCRIPTION_ID))
}

/// Whether two URIs may name one resource, or one a part of the other. A server may normalise them.
pub fn are_related(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|uri| {
        let path = uri.split(['?', '#']).next().unwrap_or_default();
        let normal =
            protocol::uri::parse(path).map_or_else(|_| path.into(), |uri| uri.normalize().to_string());
        normal.trim_end_matches('/').to_lowercase()
    });
    let is_within = |part: &str, whole: &str| {
        part.strip_prefix(whole).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    is_within(&one, &other) || is_within(&other, &one)
}
