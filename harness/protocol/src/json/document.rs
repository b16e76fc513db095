//! A parsed text, laid out as one flat list of nodes.

use std::ops::Range;

/// Values nested deeper than this are checked for grammar but not read.
pub const MAX_DEPTH: usize = 100;
/// Offsets have 32 bits, and a text is followed by its unescaped strings.
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Node {
    Null,
    Bool(bool),
    Signed(i64),
    /// Above `i64::MAX`.
    Unsigned(u64),
    Float(f64),
    /// A range of [`Document::strings`].
    String {
        start: u32,
        end: u32,
    },
    /// `extent` counts this node and its descendants, which follow it.
    Array {
        extent: u32,
    },
    /// Keys and values follow in turn.
    Object {
        extent: u32,
    },
    Unread,
}

impl Node {
    #[inline]
    pub(super) fn number(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(integer) if text != "-0" => Some(Self::Signed(integer)),
            _ => text.parse().map(Self::Unsigned).or_else(|_| text.parse().map(Self::Float)).ok(),
        }
    }

    #[inline]
    pub(super) fn extent(&self) -> usize {
        match *self {
            Self::Array { extent } | Self::Object { extent } => extent as usize,
            _ => 1,
        }
    }

    /// Where a string's text is.
    #[inline]
    pub(super) fn range(&self) -> Option<Range<usize>> {
        match *self {
            Self::String { start, end } => Some(start as usize..end as usize),
            _ => None,
        }
    }
}

/// JSON text together with its parsed form.
#[derive(Debug, Default)]
pub struct Document {
    pub(super) nodes: Vec<Node>,
    /// The text, and after it each of its strings that had escapes, decoded.
    pub(super) strings: String,
    length: usize,
}

impl Document {
    #[inline]
    pub fn text(&self) -> &str {
        &self.strings[..self.length]
    }

    /// One with no nodes yet, unless the text is too long.
    #[inline]
    pub(super) fn empty(text: &str) -> Option<Self> {
        let nodes = Vec::with_capacity((text.len() / 5).clamp(8, 64));
        // Room for decoded strings, where that is cheaper than moving the text later.
        let is_escaped =
            (256..=16 << 10).contains(&text.len()) && memchr::memchr(b'\\', text.as_bytes()).is_some();
        (text.len() <= MAX_BYTES).then(|| {
            let mut strings = String::with_capacity(text.len() << usize::from(is_escaped));
            strings.push_str(text);
            Self { nodes, strings, length: text.len() }
        })
    }

    /// The node for a string that a parser found in `source`, which it has either borrowed or decoded.
    #[inline(always)]
    pub(super) fn string(&mut self, source: &str, string: &str) -> Node {
        let mut start = string.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
        if start >= source.len() {
            start = self.strings.len();
            self.strings.push_str(string);
        }
        Node::String { start: start as u32, end: (start + string.len()) as u32 }
    }

    #[inline]
    pub(super) fn bytes_of(&self, string: Node) -> &[u8] {
        string.range().and_then(|range| self.strings.as_bytes().get(range)).unwrap_or_default()
    }

    /// Keeps a place for a container, whose extent is known only when it is closed.
    #[inline]
    pub(super) fn open(&mut self) -> usize {
        self.nodes.push(Node::Null);
        self.nodes.len() - 1
    }

    #[inline]
    pub(super) fn close(&mut self, place: usize, container: impl FnOnce(u32) -> Node) {
        self.nodes[place] = container((self.nodes.len() - place) as u32);
    }
}
