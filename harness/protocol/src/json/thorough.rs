//! The thorough way to a document, which reads all that the grammar allows.
//!
//! serde_json checks the grammar at any depth, but refuses to decode lone surrogates and numbers beyond `f64`. So once
//! it has accepted a text, we step over the punctuation, and take each other value from it as raw text.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer as _, Error, IgnoredAny, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Result};

use super::document::{Document, MAX_DEPTH, Node};
use crate::limits::FRAME_VALUES;

/// Once a text has too many values, a container with more than this many is left unread as well.
const LARGE_CONTAINER: usize = 1024;

/// Parses `source`, and tells `member` where each value of a top-level object was written.
pub(super) fn parse(source: &str, member: impl FnMut(&[u8], Range<usize>)) -> Result<Document> {
    serde_json::from_str::<IgnoredAny>(source)?;
    let document = Document::empty(source).ok_or_else(|| Error::custom("the text is too long"))?;
    let mut reader = Reader { source, at: 0, document, member };
    reader.value(0)?;
    Ok(reader.document)
}

struct Reader<'a, F> {
    source: &'a str,
    at: usize,
    document: Document,
    member: F,
}

impl<F: FnMut(&[u8], Range<usize>)> Reader<'_, F> {
    /// Steps to the next value or closing bracket, and gives its first byte.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.source[self.at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.at = self.source.len() - rest.len();
        rest.bytes().next()
    }

    fn value(&mut self, depth: usize) -> Result<Range<usize>> {
        let (first, start) = (self.peek(), self.at);
        if matches!(first, Some(b'[' | b'{')) && depth <= MAX_DEPTH {
            return self.container(first == Some(b'{'), depth).map(|()| start..self.at);
        }
        let text = <&RawValue>::deserialize(&mut Deserializer::from_str(&self.source[start..]))?.get();
        let node = match first {
            _ if depth > MAX_DEPTH => Node::Unread,
            Some(b'"') => {
                Deserializer::from_str(text).deserialize_bytes(Lossy(&mut self.document, self.source))?
            }
            Some(b't' | b'f') => Node::Bool(text == "true"),
            _ => Node::number(text).unwrap_or(Node::Null),
        };
        self.document.nodes.push(node);
        self.at += text.len();
        Ok(start..self.at)
    }

    fn container(&mut self, is_object: bool, depth: usize) -> Result<()> {
        let (start, mut is_unread) = (self.document.open(), false);
        self.at += 1;
        while !matches!(self.peek(), Some(b']' | b'}') | None) {
            let key = self.document.nodes.len();
            is_object.then(|| self.value(depth)).transpose()?;
            let place = self.value(if is_unread { MAX_DEPTH + 1 } else { depth + 1 })?;
            if is_object && depth == 0 {
                (self.member)(self.document.bytes_of(self.document.nodes[key]), place);
            }
            is_unread |= self.document.nodes.len() > FRAME_VALUES.max(start + LARGE_CONTAINER);
            if is_unread {
                self.document.nodes.truncate(start + 1);
            }
        }
        self.at += 1;
        self.document.close(start, |extent| match (is_unread, is_object) {
            (true, _) => Node::Unread,
            (_, true) => Node::Object { extent },
            _ => Node::Array { extent },
        });
        Ok(())
    }
}

/// Adds a string of the source to the document, with U+FFFD for a lone surrogate.
struct Lossy<'a>(&'a mut Document, &'a str);

impl Visitor<'_> for Lossy<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> std::result::Result<Node, E> {
        Ok(self.0.string(self.1, &String::from_utf8_lossy(bytes)))
    }
}
