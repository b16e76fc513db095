//! Reading a request whose params matter. It counts only if every parser would read it the same way.

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::Json;
use crate::json::Document;

/// The params of a single request in plain JSON.
pub fn params(bytes: &[u8]) -> Option<Value> {
    let document = Document::parse(str::from_utf8(bytes).ok()?).ok()?;
    let (message, params) = (document.root(), document.root().get("params"));
    let is_plain = params.is_object()
        && !message.has_unread()
        && has_distinct_keys(message)
        && params.entries().all(|(key, _)| key == "arguments" || fold(key) != fold("arguments"));
    is_plain.then(|| params.to_value())
}

/// Parsers differ in which of two keys they take, and in whether letter case tells them apart.
fn has_distinct_keys(json: Json) -> bool {
    let mut keys = FxHashSet::default();
    json.entries().all(|(key, member)| keys.insert(fold(key)) && has_distinct_keys(member))
        && json.items().all(has_distinct_keys)
}

fn fold(key: &str) -> String {
    key.to_uppercase()
}
