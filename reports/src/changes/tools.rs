//! What changed in one tool.

use protocol::change::Kind;
use serde_json::Value;

use super::differences::Differences;
use super::schemas::{self, Side};

/// An annotation, with the value that promises more. Without that value it has the other, whether it is there or not.
struct Hint {
    name: &'static str,
    safe: bool,
    /// Whether a read-only tool has it, whatever it says.
    follows_from_read_only: bool,
}

const HINTS: [Hint; 4] = [
    Hint { name: "readOnlyHint", safe: true, follows_from_read_only: true },
    Hint { name: "destructiveHint", safe: false, follows_from_read_only: true },
    Hint { name: "idempotentHint", safe: true, follows_from_read_only: true },
    Hint { name: "openWorldHint", safe: false, follows_from_read_only: false },
];

pub fn compare(name: &str, old: &Value, new: &Value, found: &mut Differences) {
    schemas::compare(Side::Input, name, &old["inputSchema"], &new["inputSchema"], found);
    match [old, new].map(|tool| Some(&tool["outputSchema"]).filter(|schema| !schema.is_null())) {
        [Some(was), Some(now)] => schemas::compare(Side::Output, name, was, now, found),
        [Some(_), None] => found.add(Kind::Breaking, name, "no longer has an outputSchema"),
        [None, Some(_)] => found.add(Kind::Compatible, name, "now has an outputSchema"),
        [None, None] => {}
    }
    compare_hints(name, &old["annotations"], &new["annotations"], found);
    let [was, now] = [old, new].map(|tool| tool["execution"]["taskSupport"].as_str().unwrap_or("forbidden"));
    if was != now {
        let kind = if now == "optional" { Kind::Compatible } else { Kind::Breaking };
        found.add(kind, name, format!("its taskSupport went from {was} to {now}"));
    }
}

fn compare_hints(name: &str, old: &Value, new: &Value, found: &mut Differences) {
    let is_read_only = |annotations: &Value| annotations["readOnlyHint"] == true;
    for (nth, Hint { name: hint, safe, follows_from_read_only }) in HINTS.into_iter().enumerate() {
        // A change of `readOnlyHint` says it all.
        if nth > 0 && follows_from_read_only && (is_read_only(old) || is_read_only(new)) {
            continue;
        }
        match (old[hint] == safe, new[hint] == safe) {
            (true, false) => {
                found.add(Kind::Breaking, name, format!("is less safe: its {hint} is no longer {safe}"))
            }
            (false, true) => found.add(Kind::Compatible, name, format!("its {hint} is now {safe}")),
            _ => {}
        }
    }
}
