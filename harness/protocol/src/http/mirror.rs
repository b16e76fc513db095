//! The headers that mirror a request's body, from 2026-07-28.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Headers, header};
use crate::Json;

const PREFIX: &str = "=?base64?";
const SUFFIX: &str = "?=";

/// The value of `Mcp-Name`, for the methods that have one.
pub fn name_of(request: Json<'_>) -> Option<&str> {
    match request.get("method").as_str()? {
        "tools/call" | "prompts/get" => request.path("params.name").as_str(),
        "resources/read" => request.path("params.uri").as_str(),
        _ => None,
    }
}

/// The value of `Mcp-Name` for the methods of the tasks extension.
pub fn task_of(request: Json<'_>) -> Option<&str> {
    let is_routed = matches!(request.get("method").as_str()?, "tasks/get" | "tasks/update" | "tasks/cancel");
    request.path("params.taskId").as_str().filter(|_| is_routed)
}

/// `text` as a header value: itself where that is safe, and otherwise wrapped.
pub fn encode(text: &str) -> String {
    let safe = text.bytes().all(is_allowed) && text.trim() == text && unwrapped(text).is_none();
    if safe { text.into() } else { wrap(text) }
}

pub fn wrap(text: &str) -> String {
    format!("{PREFIX}{}{SUFFIX}", STANDARD.encode(text))
}

/// The text that a header value stands for; `None` if it has invalid characters or invalid Base64.
pub fn decode(value: &[u8]) -> Option<String> {
    let value = str::from_utf8(value).ok().filter(|value| value.bytes().all(is_allowed))?;
    match unwrapped(value) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.into()),
    }
}

fn unwrapped(value: &str) -> Option<&str> {
    value.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)
}

fn is_allowed(byte: u8) -> bool {
    matches!(byte, b'\t' | b' '..=b'~')
}

/// A tool's parameter that `x-mcp-header` marks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// `Mcp-Param-` and the name.
    pub header: String,
    /// The keys that lead to it from the arguments.
    pub path: Vec<String>,
}

impl Param {
    /// Those of an input schema that have a usable name and are reached through `properties` alone.
    pub fn all_in(schema: Json<'_>) -> Vec<Self> {
        let mut params = Vec::new();
        for (key, property) in schema.get("properties").entries() {
            let name = property.get("x-mcp-header").as_str();
            let name = name.filter(|name| http::HeaderName::from_bytes(name.as_bytes()).is_ok());
            let own =
                name.map(|name| Self { header: [header::PARAM_PREFIX, name].concat(), path: Vec::new() });
            for mut param in own.into_iter().chain(Self::all_in(property)) {
                param.path.insert(0, key.into());
                params.push(param);
            }
        }
        params
    }

    pub fn value_in<'a>(&self, arguments: Json<'a>) -> Json<'a> {
        self.path.iter().fold(arguments, |value, key| value.get(key))
    }

    /// The text to mirror, before encoding; `None` where the header is left out.
    pub fn text_in(&self, arguments: Json<'_>) -> Option<String> {
        let value = self.value_in(arguments);
        let number =
            || value.as_i64().map(|n| n.to_string()).or_else(|| value.as_f64().map(|n| n.to_string()));
        value.as_str().map(String::from).or_else(|| value.as_bool().map(|b| b.to_string())).or_else(number)
    }
}

/// Adds `Mcp-Method`, `Mcp-Name` and a header for each of the called tool's `params`.
pub fn add_headers(headers: &mut Headers, request: Json<'_>, params: &[Param]) {
    if let Some(method) = request.get("method").as_str() {
        headers.set(header::METHOD, encode(method));
    }
    if let Some(name) = name_of(request).or(task_of(request)) {
        headers.set(header::NAME, encode(name));
    }
    for param in params {
        if let Some(text) = param.text_in(request.path("params.arguments")) {
            headers.set(param.header.clone(), encode(&text));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::json::Document;

    #[test]
    fn encodes_the_examples_of_the_specification() {
        for (text, value) in [
            ("us-west1", "us-west1"),
            ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
            (" padded ", "=?base64?IHBhZGRlZCA=?="),
            ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
            ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
        ] {
            assert_eq!(encode(text), value);
            assert_eq!(decode(value.as_bytes()).unwrap(), text);
        }
        assert_eq!(decode("é".as_bytes()), None);
    }

    #[test]
    fn mirrors_nested_parameters_and_omits_null_ones() {
        let schema = Document::from(&json!({"properties": {
            "a": {"properties": {"n": {"x-mcp-header": "N"}}},
            "gone": {"x-mcp-header": "Gone"},
            "unsafe": {"x-mcp-header": "X\r\nY"},
        }}));
        let arguments = json!({"a": {"n": 42.0}, "gone": null, "unsafe": "x"});
        let call =
            Document::from(&json!({"method": "tools/call", "params": {"name": "t", "arguments": arguments}}));
        let mut headers = Headers::default();
        add_headers(&mut headers, call.root(), &Param::all_in(schema.root()));
        assert_eq!(headers.to_string(), " | Mcp-Method: tools/call | Mcp-Name: t | Mcp-Param-N: 42");
    }
}
