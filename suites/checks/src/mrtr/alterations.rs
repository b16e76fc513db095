//! Ways to alter a `requestState`.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

/// A signature, a sealed payload or a random handle is at least this long.
const SEAL_LENGTH: usize = 16;
/// Longer state is not decoded.
const MAX_BYTES: usize = 16 << 10;

type Damage = fn(&str) -> String;

/// Those that need no knowledge of its format.
pub const DAMAGES: [(&str, Damage); 3] = [
    ("one character changed", |state| {
        let middle = state.chars().count() / 2;
        let flip = |c| if c == 'A' { 'B' } else { 'A' };
        state.chars().enumerate().map(|(index, c)| if index == middle { flip(c) } else { c }).collect()
    }),
    ("its second half cut off", |state| state.chars().take(state.chars().count() / 2).collect()),
    ("junk in its place", |_| "caliper junk".into()),
];

/// State that is still well-formed, with one value changed.
pub struct Edit {
    pub pointer: String,
    pub state: String,
    pub may_be_a_seal: bool,
}

/// An edit of each string and number, if the state is JSON, or has JSON in Base64 between its dots.
pub fn edits(state: &str) -> Vec<Edit> {
    if state.len() > MAX_BYTES {
        return Vec::new();
    }
    if let Some(json) = parse(state.as_bytes()) {
        return edits_of(&json, |text| text);
    }
    // The last such part of a JSON Web Token is its payload.
    let mut parts = state
        .rsplit('.')
        .flat_map(|part| [BASE64_URL_SAFE_NO_PAD, BASE64_STANDARD_NO_PAD].map(|it| (part, it)));
    let found = parts.find_map(|(part, base64)| {
        Some((part, parse(&base64.decode(part.trim_end_matches('=')).ok()?)?, base64))
    });
    let Some((part, json, base64)) = found else { return Vec::new() };
    edits_of(&json, |text| {
        // With a multiple of three bytes, it does not matter whether the server expects padding.
        let blanks = " ".repeat(text.len().next_multiple_of(3) - text.len());
        state.replacen(part, &base64.encode(text + &blanks), 1)
    })
}

fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes).ok().filter(|json: &Value| json.is_object() || json.is_array())
}

/// The new values are marked or large, so that they name nothing that exists.
fn edits_of(json: &Value, encode: impl Fn(String) -> String) -> Vec<Edit> {
    let edit = |pointer: String| {
        let mut edited = json.clone();
        let value = edited.pointer_mut(&pointer)?;
        let may_be_a_seal =
            value.as_str().is_some_and(|text| text.len() >= SEAL_LENGTH && !text.contains(' '));
        *value = match &*value {
            Value::String(text) => format!("{text}-caliper").into(),
            Value::Number(number) => number.as_i64().unwrap_or_default().wrapping_add(987_654_321).into(),
            _ => return None,
        };
        Some(Edit { pointer, state: encode(edited.to_string()), may_be_a_seal })
    };
    leaves(json, String::new()).into_iter().filter_map(edit).collect()
}

/// The JSON Pointer of each value in `json` that holds no others.
fn leaves(json: &Value, at: String) -> Vec<String> {
    match json {
        Value::Object(members) => {
            let escape = |key: &str| key.replace('~', "~0").replace('/', "~1");
            members.iter().flat_map(|(key, value)| leaves(value, format!("{at}/{}", escape(key)))).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| leaves(item, format!("{at}/{index}"))).collect()
        }
        _ => vec![at],
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_keeps_the_format_of_the_state() {
        let payload = json!({"order": {"id": "a"}, "paid": false}).to_string();
        let edited = json!({"order": {"id": "a-caliper"}, "paid": false});
        assert_eq!(edits(&payload)[0].state, edited.to_string());

        let header = BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"HS256"}"#);
        let [edit] = &edits(&format!("{header}.{}.mac", BASE64_STANDARD.encode(&payload)))[..] else {
            panic!()
        };
        let parts: Vec<_> = edit.state.split('.').collect();
        assert_eq!((parts[0], parts[2], &*edit.pointer), (&*header, "mac", "/order/id"));
        assert_eq!(parse(&BASE64_STANDARD.decode(parts[1]).unwrap()), Some(edited));
    }

    #[test]
    fn opaque_state_has_no_edits() {
        assert!(edits("v1.q83vEjRWeJA").is_empty());
    }
}
