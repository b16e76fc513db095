//! The thorough way to a document: serde_json, made to read all that the grammar allows.

use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::value::RawValue;

use super::document::{Document, MAX_DEPTH, Node};

/// Once a text has too many values, a container with more than this many is left unread as well.
const LARGE_CONTAINER: usize = 1024;

pub(super) fn parse(source: &str) -> serde_json::Result<Document> {
    build(source, Mode::Direct).or_else(|_| build(source, Mode::Tolerant))
}

fn build(source: &str, mode: Mode) -> serde_json::Result<Document> {
    let mut document =
        Document::empty(source).ok_or_else(|| serde_json::Error::custom("the text is too long"))?;
    let mut parser = serde_json::Deserializer::from_str(source);
    Builder { document: &mut document, source, depth: 0, mode }.deserialize(&mut parser)?;
    parser.end()?;
    Ok(document)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Direct,
    /// serde_json refuses lone surrogates and numbers beyond `f64`, though both are grammatical JSON.
    /// This slower mode looks at each value before it asks for it in a form that is not refused.
    Tolerant,
}

struct Builder<'t> {
    document: &'t mut Document,
    source: &'t str,
    depth: usize,
    mode: Mode,
}

impl Builder<'_> {
    fn push<E>(self, node: Node) -> Result<(), E> {
        self.document.nodes.push(node);
        Ok(())
    }

    fn child(&mut self) -> Builder<'_> {
        Builder { document: self.document, source: self.source, depth: self.depth + 1, mode: self.mode }
    }

    fn container<E>(
        mut self,
        node: fn(u32) -> Node,
        mut next: impl FnMut(&mut Self) -> Result<bool, E>,
    ) -> Result<(), E> {
        let start = self.document.open();
        while next(&mut self)? {
            let length = self.document.nodes.len();
            if length > crate::limits::FRAME_VALUES && length - start > LARGE_CONTAINER {
                self.depth = MAX_DEPTH;
                while next(&mut self)? {
                    self.document.nodes.truncate(start);
                }
                self.document.nodes.truncate(start);
                return self.push(Node::Unread);
            }
        }
        self.document.close(start, node);
        Ok(())
    }

    fn tolerate(self, text: &str) -> serde_json::Result<()> {
        let mut parser = serde_json::Deserializer::from_str(text);
        match text.as_bytes().first() {
            Some(b'"') => parser.deserialize_bytes(self),
            Some(b'-' | b'0'..=b'9') if text.parse().is_ok_and(f64::is_infinite) => {
                self.push(Node::Float(if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY }))
            }
            _ => parser.deserialize_any(self),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        if self.depth > MAX_DEPTH {
            IgnoredAny::deserialize(parser)?;
            return self.push(Node::Unread);
        }
        match self.mode {
            Mode::Direct => parser.deserialize_any(self),
            Mode::Tolerant => {
                self.tolerate(<&RawValue>::deserialize(parser)?.get()).map_err(D::Error::custom)
            }
        }
    }
}

struct Key<'t>(Builder<'t>);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        match self.0.mode {
            Mode::Direct => parser.deserialize_str(self.0),
            Mode::Tolerant => parser.deserialize_bytes(self.0),
        }
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Node::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.push(Node::Bool(value))
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.push(Node::Signed(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.push(i64::try_from(number).map_or(Node::Unsigned(number), Node::Signed))
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.push(Node::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        let node = self.document.string(self.source, text);
        self.push(node)
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<(), E> {
        self.visit_str(&String::from_utf8_lossy(bytes))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.container(
            |extent| Node::Array { extent },
            |array| Ok(items.next_element_seed(array.child())?.is_some()),
        )
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.container(
            |extent| Node::Object { extent },
            |object| match members.next_key_seed(Key(object.child()))? {
                Some(()) => members.next_value_seed(object.child()).map(|()| true),
                None => Ok(false),
            },
        )
    }
}
