//! The call gate, against a subject that reads whatever serde_json can make of our bytes.

use protocol::gate::{Author, Gate, GatedStream};
use protocol::json::Document;
use serde_json::{Deserializer, Value, json};

use super::piece_sizes;

/// No bytes that get through call the tool `wipe`, however they are cut into writes.
pub fn gate(input: &[u8]) {
    let gate = Gate::default();
    let tools = json!({"tools": [{"name": "read", "annotations": {"readOnlyHint": true}}, {"name": "wipe"}]});
    gate.learn_tools(protocol::Json::MISSING, Document::from(&tools).root());
    assert!(!(gate.admit(input, Author::Caliper).is_ok() && wipes(input)));
    assert!(!(gate.admit_http([("Mcp-Method", "ping")], input, Author::Caliper).is_ok() && wipes(input)));
    for size in piece_sizes(input) {
        let mut stream = GatedStream::default();
        let admitted: Vec<_> =
            input.chunks(size).filter(|write| stream.admit(&gate, write, Author::Caliper).is_ok()).collect();
        assert!(!wipes(&admitted.concat()), "in writes of {size}");
    }
}

/// The subject takes the bytes as one run of values, or line by line.
fn wipes(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let calls = |message: &Value| message["method"] == "tools/call" && message["params"]["name"] == "wipe";
    let mut values = text
        .lines()
        .chain([&*text])
        .flat_map(|frame| Deserializer::from_str(frame).into_iter().map_while(Result::ok));
    values.any(|value: Value| calls(&value) || value.as_array().is_some_and(|batch| batch.iter().any(calls)))
}
