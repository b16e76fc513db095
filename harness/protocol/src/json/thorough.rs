//! The thorough way to a document: serde_json, made to read all that the grammar allows.
//!
//! serde_json refuses to decode lone surrogates and numbers beyond `f64`, though both are grammatical JSON. So each
//! value is first taken as raw text, and then read in a form that is not refused.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::document::{Document, MAX_DEPTH, Node};
use crate::limits::FRAME_VALUES;

/// Once a text has too many values, a container with more than this many is left unread as well.
const LARGE_CONTAINER: usize = 1024;

/// As the quick parser's.
pub(super) fn parse(source: &str, member: Member) -> serde_json::Result<Document> {
    let mut document = Document::empty(source).ok_or_else(|| Error::custom("the text is too long"))?;
    Builder { document: &mut document, source, depth: 0, member: Some(member) }
        .read(serde_json::from_str(source)?)?;
    Ok(document)
}

type Member<'m> = &'m mut dyn FnMut(&[u8], Range<usize>);

struct Builder<'t, 'm> {
    document: &'t mut Document,
    source: &'t str,
    depth: usize,
    member: Option<Member<'m>>,
}

impl Builder<'_, '_> {
    fn read(self, value: &RawValue) -> serde_json::Result<()> {
        let text = value.get();
        let mut parser = serde_json::Deserializer::from_str(text);
        let node = match text.as_bytes() {
            _ if self.depth > MAX_DEPTH => Node::Unread,
            [b'"', ..] => return parser.deserialize_bytes(self),
            [b'[' | b'{', ..] => return parser.deserialize_any(self),
            b"true" | b"false" => Node::Bool(text == "true"),
            _ => Node::number(text).unwrap_or(Node::Null),
        };
        self.document.nodes.push(node);
        Ok(())
    }

    /// `next` gives each item, with its key if it has one.
    fn container<'de, E: Error>(
        self,
        node: fn(u32) -> Node,
        mut next: impl FnMut() -> Result<Option<(Option<&'de RawValue>, &'de RawValue)>, E>,
    ) -> Result<(), E> {
        let Self { document, source, depth, .. } = self;
        let start = document.open();
        while let Some((key, value)) = next()? {
            for (part, depth) in key.map(|key| (key, depth)).into_iter().chain([(value, depth + 1)]) {
                Builder { document, source, depth, member: None }.read(part).map_err(E::custom)?;
            }
            if document.nodes.len() > FRAME_VALUES.max(start + LARGE_CONTAINER) {
                while next()?.is_some() {}
                document.nodes.splice(start.., [Node::Unread]);
                return Ok(());
            }
        }
        document.close(start, node);
        Ok(())
    }
}

impl<'de> Visitor<'de> for Builder<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, array or object")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<(), E> {
        let node = self.document.string(self.source, &String::from_utf8_lossy(bytes));
        self.document.nodes.push(node);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.container(|extent| Node::Array { extent }, || Ok(items.next_element()?.map(|item| (None, item))))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let (source, mut member) = (self.source, self.member.take());
        let mut note = |(key, value): (&'de RawValue, &'de RawValue)| {
            if let (Some(member), Ok(name)) = (&mut member, serde_json::from_str::<String>(key.get())) {
                let start = value.get().as_ptr().addr() - source.as_ptr().addr();
                member(name.as_bytes(), start..start + value.get().len());
            }
            (Some(key), value)
        };
        let next = || Ok(members.next_entry()?.map(&mut note));
        self.container(|extent| Node::Object { extent }, next)
    }
}
