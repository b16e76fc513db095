//! How long, and by whom, a result may be kept.

use protocol::Method;
use serde_json::{Map, Value};

const TTL_MS: u64 = 60_000;

/// Marks a cacheable result as public for a minute, unless it has hints of its own.
pub fn add_hints(result: &mut Map<String, Value>, method: Option<Method>) {
    use Method::*;
    if let Some(
        Discover
        | ListTools
        | ListResources
        | ListResourceTemplates
        | ListPrompts
        | ReadResource
        | ListSkills
        | GetSkill,
    ) = method
    {
        result.entry("ttlMs").or_insert(TTL_MS.into());
        result.entry("cacheScope").or_insert("public".into());
    }
}

/// Marks a result that depends on who asks, or on when.
pub fn keep_private(result: &mut Value) {
    result["ttlMs"] = 0.into();
    result["cacheScope"] = "private".into();
}
