//! The quick way to a document: jiter, which scans strings with the SIMD that every CPU of a family has.
//!
//! It only ever accepts. What it gives up on goes to serde_json, which has the last word on what is JSON.

use std::ops::Range;

use jiter::{Jiter, Peek};

use super::document::{Document, MAX_DEPTH, Node};
use crate::limits::FRAME_VALUES;

/// Parses `source`, and tells `member` where each value of a top-level object was written.
pub(super) fn parse(source: &str, member: impl FnMut(&[u8], Range<usize>)) -> Option<Document> {
    let mut reader =
        Reader { parser: Jiter::new(source.as_bytes()), source, document: Document::empty(source)? };
    match reader.parser.peek().ok()? {
        Peek::Object => reader.object(0, member)?,
        other => reader.value(other, 0)?,
    }
    reader.parser.finish().ok()?;
    Some(reader.document)
}

struct Reader<'a> {
    parser: Jiter<'a>,
    source: &'a str,
    document: Document,
}

impl Reader<'_> {
    #[inline(always)]
    fn value(&mut self, next: Peek, depth: usize) -> Option<()> {
        if self.document.nodes.len() >= FRAME_VALUES {
            return None;
        }
        let node = match next {
            Peek::String => self.document.string(self.source, self.parser.known_str().ok()?),
            Peek::Object => return self.inner_object(depth),
            Peek::Array => return self.array(depth),
            Peek::True | Peek::False => Node::Bool(self.parser.known_bool(next).ok()?),
            Peek::Null => self.parser.known_null().ok().map(|()| Node::Null)?,
            _ => self.number(next)?,
        };
        self.document.nodes.push(node);
        Some(())
    }

    fn number(&mut self, next: Peek) -> Option<Node> {
        let start = self.parser.current_index();
        self.parser.known_number_bytes(next).ok()?;
        Node::number(self.source.get(start..self.parser.current_index())?)
    }

    fn array(&mut self, depth: usize) -> Option<()> {
        let start = self.open(depth)?;
        let mut next = self.parser.known_array().ok()?;
        while let Some(item) = next {
            self.value(item, depth + 1)?;
            next = self.parser.array_step().ok()?;
        }
        self.document.close(start, |extent| Node::Array { extent });
        Some(())
    }

    fn inner_object(&mut self, depth: usize) -> Option<()> {
        self.object(depth, |_, _| ())
    }

    #[inline(always)]
    fn object(&mut self, depth: usize, mut member: impl FnMut(&[u8], Range<usize>)) -> Option<()> {
        let start = self.open(depth)?;
        let mut key = self.parser.known_object().ok()?;
        while let Some(name) = key {
            let name = self.document.string(self.source, name);
            self.document.nodes.push(name);
            let (next, from) = (self.parser.peek().ok()?, self.parser.current_index());
            self.value(next, depth + 1)?;
            member(self.document.bytes_of(name), from..self.parser.current_index());
            key = self.parser.next_key().ok()?;
        }
        self.document.close(start, |extent| Node::Object { extent });
        Some(())
    }

    fn open(&mut self, depth: usize) -> Option<usize> {
        (depth < MAX_DEPTH).then(|| self.document.open())
    }
}
