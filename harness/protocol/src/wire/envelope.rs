//! Envelope dispatch: what kind of message a frame holds.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::Method;
use crate::json::{Document, Type};

/// What a frame that is JSON holds.
#[derive(Debug)]
pub enum Unpacked<'a> {
    Object(Envelope, Document),
    /// The text of each item of an array, as far as it takes to see that they are a flood.
    Array(Vec<&'a RawValue>),
    Scalar,
}

impl<'a> Unpacked<'a> {
    /// Checks the grammar of the whole text, at any depth.
    #[inline]
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        match text.as_bytes().trim_ascii_start().first() {
            Some(b'{') => {
                let mut envelope = Envelope::EMPTY;
                let document = Document::parse_noting(text, |name, place| envelope.note(name, text, place))?;
                Ok(Self::Object(envelope, document))
            }
            Some(b'[') => serde_json::from_str(text).map(|Items(items)| Self::Array(items)),
            _ => serde_json::from_str(text).map(|IgnoredAny| Self::Scalar),
        }
    }
}

struct Items<'a>(Vec<&'a RawValue>);

impl<'a> Deserialize<'a> for Items<'a> {
    fn deserialize<D: Deserializer<'a>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_seq(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Items<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            if self.0.len() as u64 <= crate::limits::UNPROMPTED_FRAMES {
                self.0.push(item);
            }
        }
        Ok(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Request,
    Notification,
    Response,
    /// It has no method, result or error.
    Unclear,
}

/// The top-level members of a message. Ranges point into the text that was parsed.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub jsonrpc: Option<Range<usize>>,
    pub id: Option<Range<usize>>,
    pub method: Option<Range<usize>>,
    /// The method, if any revision defines it.
    pub known: Option<Method>,
    pub params: Type,
    pub result: Type,
    pub error: Type,
}

impl Envelope {
    const EMPTY: Self = Self {
        jsonrpc: None,
        id: None,
        method: None,
        known: None,
        params: Type::Missing,
        result: Type::Missing,
        error: Type::Missing,
    };

    /// Takes note of a top-level member, whose value is at `place` in `text`.
    #[inline]
    fn note(&mut self, name: &[u8], text: &str, place: Range<usize>) {
        let first = text.as_bytes().get(place.start);
        match name {
            b"jsonrpc" => self.jsonrpc = Some(place),
            b"id" => self.id = Some(place),
            b"method" => (self.known, self.method) = (known_method(&text[place.clone()]), Some(place)),
            b"params" => self.params = type_of(first),
            b"result" => self.result = type_of(first),
            b"error" => self.error = type_of(first),
            _ => {}
        }
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        // Peers that use one struct for all messages add a method to responses, or a null result to calls.
        let counts = |member| member != Type::Missing && (member != Type::Null || self.method.is_none());
        let answers = counts(self.result) || counts(self.error);
        match (&self.method, &self.id) {
            _ if answers => Kind::Response,
            (Some(_), Some(_)) => Kind::Request,
            (Some(_), None) => Kind::Notification,
            (None, _) => Kind::Unclear,
        }
    }

    /// Whether the object was meant as a message, rather than as a log record or other stray JSON.
    pub fn is_message(&self) -> bool {
        self.jsonrpc.is_some() || self.known.is_some() || (self.id.is_some() && self.kind() != Kind::Unclear)
    }
}

fn known_method(json: &str) -> Option<Method> {
    let name = json.strip_prefix('"')?.strip_suffix('"')?;
    // PHP, for one, writes `tools\/list`.
    let unescaped = || Method::parse(&serde_json::from_str::<String>(json).ok()?);
    Method::parse(name).or_else(|| name.contains('\\').then(unescaped)?)
}

fn type_of(first_byte: Option<&u8>) -> Type {
    match first_byte {
        Some(b'{') => Type::Object,
        Some(b'[') => Type::Array,
        Some(b'"') => Type::String,
        Some(b'n') => Type::Null,
        Some(b't' | b'f') => Type::Boolean,
        _ => Type::Number,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn envelope_of(text: &str) -> Envelope {
        let Ok(Unpacked::Object(envelope, _)) = Unpacked::parse(text) else { panic!("{text} is an object") };
        envelope
    }

    #[test]
    fn the_id_is_kept_as_it_was_sent() {
        let text = r#" { "id" : 1.50e0 , "method":"tools\/list", "params":null, "x":["\ud800"] }"#;
        let envelope = envelope_of(text);
        assert_eq!(&text[envelope.id.clone().unwrap()], "1.50e0");
        assert_eq!((envelope.kind(), envelope.known), (Kind::Request, Some(Method::ListTools)));
        assert_eq!((envelope.params, envelope.result), (Type::Null, Type::Missing));
    }

    #[test]
    fn grammar_is_checked_at_any_depth() {
        let nested = |closing| format!(r#"{{"result":{}{}}}"#, "[".repeat(100_000), "]".repeat(closing));
        assert!(Unpacked::parse(&nested(100_000)).is_ok());
        assert!(Unpacked::parse(&nested(99_999)).is_err());
        assert!(Unpacked::parse(r#"{"id":1} trailing"#).is_err());
    }

    #[test]
    fn a_log_record_is_not_taken_for_a_message() {
        let is_message = |text| envelope_of(text).is_message();
        assert!(!is_message(r#"{"level":"error","error":"disk full"}"#));
        assert!(!is_message(r#"{"method":"GET","path":"/"}"#));
        assert!(is_message(r#"{"id":1,"result":{}}"#));
    }
}
