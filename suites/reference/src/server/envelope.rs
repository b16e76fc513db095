//! JSON-RPC envelopes: reading one, and writing one with the id that was sent.

use protocol::Method;
use protocol::json::Document;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Map;
use serde_json::value::RawValue;

use super::stop::as_id;
use crate::prelude::*;

/// A request or notification from the client.
#[derive(Debug, Default)]
pub struct Request {
    /// `None` for a notification.
    pub id: Option<Value>,
    /// `None` for a method that no revision has.
    pub method: Option<Method>,
    /// `Null` if there are none.
    pub params: Value,
    /// The id's own text, where a `Value` would spell it differently.
    pub(crate) exact_id: Option<Box<RawValue>>,
    pub(crate) cancelled: Cell<bool>,
}

impl Request {
    /// The member `key` of `params._meta`, or `Null`.
    pub fn meta(&self, key: &str) -> &Value {
        &self.params["_meta"][key]
    }

    /// Takes what it can from `message`, valid or not.
    pub(crate) fn of(mut message: Value, exact_id: Option<Box<RawValue>>) -> Self {
        Self {
            method: message["method"].as_str().and_then(Method::parse),
            id: message.get_mut("id").map(Value::take).filter(|id| id.is_string() || id.is_number()),
            params: message.get_mut("params").map(Value::take).unwrap_or_default(),
            exact_id,
            cancelled: Cell::new(false),
        }
    }
}

pub enum Kind {
    Request,
    Notification,
    Response,
    /// Not JSON-RPC, for this reason.
    Invalid(&'static str),
    /// A broken notification, which nobody waits to hear about.
    Ignored,
}

pub fn classify(message: &Value) -> Kind {
    let has = |key| message.get(key).is_some();
    if !has("method") && (has("result") || has("error")) {
        return Kind::Response;
    }
    if message["jsonrpc"] != "2.0" {
        return Kind::Invalid("jsonrpc must be \"2.0\"");
    }
    if !message["method"].is_string() {
        return Kind::Invalid("method must be a string");
    }
    let structured = message.get("params").is_none_or(|params| params.is_object() || params.is_array());
    match message.get("id") {
        None if structured => Kind::Notification,
        None => Kind::Ignored,
        Some(id) if as_id(id).is_none() => Kind::Invalid("id must be a string or an integer"),
        Some(_) if structured => Kind::Request,
        Some(_) => Kind::Invalid("params must be an object"),
    }
}

/// Reads any grammatical JSON. What is nested too deep to read safely becomes `null`.
pub fn parse(frame: &[u8]) -> Option<Value> {
    let text = str::from_utf8(frame).ok()?;
    serde_json::from_str(text).ok().or_else(|| Some(Document::parse(text).ok()?.root().to_value()))
}

/// The text of the id in `frame`, if reading it as `id` lost something.
pub fn exact_id(frame: &[u8], id: &Value) -> Option<Box<RawValue>> {
    #[derive(Deserialize)]
    struct WithId {
        id: Box<RawValue>,
    }
    let lossy = id.is_f64() || id.as_str().is_some_and(|id| id.contains(char::REPLACEMENT_CHARACTER));
    lossy.then(|| serde_json::from_slice::<WithId>(frame).ok()).flatten().map(|message| message.id)
}

/// `message` as one line of JSON. A response to `request` repeats its id letter for letter.
pub fn encode(message: &Value, request: &Request) -> Vec<u8> {
    let encoded = match (&request.exact_id, message.as_object()) {
        (Some(id), Some(members)) if members.get("id") == request.id.as_ref() => {
            serde_json::to_vec(&WithExactId { members, id })
        }
        _ => serde_json::to_vec(message),
    };
    encoded.unwrap_or_default()
}

struct WithExactId<'a> {
    members: &'a Map<String, Value>,
    id: &'a RawValue,
}

impl Serialize for WithExactId<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.members.len()))?;
        for (key, value) in self.members {
            if key == "id" { map.serialize_entry(key, self.id) } else { map.serialize_entry(key, value) }?;
        }
        map.end()
    }
}

/// A notification, or with an `id` added a request.
pub fn notification(method: impl Into<Value>, params: Value) -> Value {
    let mut message = json!({"jsonrpc": "2.0", "method": method.into()});
    if !params.is_null() {
        message["params"] = params;
    }
    message
}
