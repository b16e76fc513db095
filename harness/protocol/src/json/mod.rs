//! A read-only view of JSON that a subject sent.
//!
//! Unlike `serde_json::Value` it tells a missing member from `null`, keeps repeated keys and their order,
//! and costs two allocations. Every step is total, so a path can be followed through anything:
//! `result.get("tools").at(0).get("name").as_str()`.

#[cfg(test)]
mod agreement;
mod document;
mod parse;
mod quick;
mod thorough;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::ops::Range;

use rustc_hash::FxHasher;
use serde::ser::{Serialize, Serializer};
use serde_json::{Map, Number, Value};
use strum::Display;

pub use document::{Document, MAX_DEPTH};

use document::Node;

/// The type of a [`Json`] value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Type {
    #[strum(to_string = "missing")]
    Missing,
    #[strum(to_string = "null")]
    Null,
    #[strum(to_string = "a boolean")]
    Boolean,
    #[strum(to_string = "a number")]
    Number,
    #[strum(to_string = "a string")]
    String,
    #[strum(to_string = "an array")]
    Array,
    #[strum(to_string = "an object")]
    Object,
    /// Nested deeper than [`MAX_DEPTH`], and so not read. Judge nothing about it.
    #[strum(to_string = "nested too deep to read")]
    Unread,
}

/// A value inside a parsed text, or the absence of one.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    /// This value's node and those of its descendants. Empty for a missing value.
    nodes: &'a [Node],
    strings: &'a str,
}

impl<'a> Json<'a> {
    pub const MISSING: Json<'static> = Json { nodes: &[], strings: "" };

    #[inline]
    pub fn type_of(self) -> Type {
        match self.nodes.first() {
            None => Type::Missing,
            Some(Node::Null) => Type::Null,
            Some(Node::Bool(_)) => Type::Boolean,
            Some(Node::Signed(_) | Node::Unsigned(_) | Node::Float(_)) => Type::Number,
            Some(Node::String { .. }) => Type::String,
            Some(Node::Array { .. }) => Type::Array,
            Some(Node::Object { .. }) => Type::Object,
            Some(Node::Unread) => Type::Unread,
        }
    }

    #[inline]
    pub fn exists(self) -> bool {
        !self.nodes.is_empty()
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.type_of() == Type::Null
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.type_of() == Type::Object
    }

    #[inline]
    pub fn is_array(self) -> bool {
        self.type_of() == Type::Array
    }

    /// Whether it is a number with no fraction, as JSON Schema has it: `1.0` is one.
    pub fn is_integer(self) -> bool {
        self.as_f64().is_some_and(|number| number.fract() == 0.0)
    }

    /// The memory that its parsed form takes.
    pub fn footprint(self) -> usize {
        size_of_val(self.nodes)
    }

    /// Whether any part of it is nested too deep, or has too many values, to read.
    pub fn has_unread(self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Unread))
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.as_bool() == Some(true)
    }

    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        match self.nodes.first()? {
            Node::Bool(value) => Some(*value),
            _ => None,
        }
    }

    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        match *self.nodes.first()? {
            Node::Signed(number) => Some(number),
            Node::Float(number) if number as i64 as f64 == number => Some(number as i64),
            _ => None,
        }
    }

    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        match *self.nodes.first()? {
            Node::Signed(number) => Some(number as f64),
            Node::Unsigned(number) => Some(number as f64),
            Node::Float(number) => Some(number),
            _ => None,
        }
    }

    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        self.strings.as_bytes().get(self.nodes.first()?.range()?)
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        self.strings.get(self.nodes.first()?.range()?)
    }

    /// The member named `key`. Of repeated keys the last counts, as in most parsers.
    #[inline]
    pub fn get(self, key: &str) -> Self {
        self.member(key.as_bytes())
    }

    fn member(self, key: &[u8]) -> Self {
        let mut found: &[Node] = &[];
        if let [Node::Object { .. }, members @ ..] = self.nodes {
            let mut rest = members;
            while let [Node::String { start, end }, value, ..] = rest {
                let Some((nodes, after)) = rest[1..].split_at_checked(value.extent()) else { break };
                let (start, strings) = (*start as usize, self.strings.as_bytes());
                // Both are much cheaper than comparing.
                let may_be_it = *end as usize - start == key.len()
                    && key.first().is_none_or(|it| strings.get(start) == Some(it));
                if may_be_it && strings.get(start..*end as usize) == Some(key) {
                    found = nodes;
                }
                rest = after;
            }
        }
        Self { nodes: found, ..self }
    }

    /// The member at a path of keys separated by dots.
    #[inline]
    pub fn path(self, keys: &str) -> Self {
        let mut keys = keys.as_bytes().split(|byte| *byte == b'.');
        keys.try_fold(self, |at, key| at.exists().then(|| at.member(key))).unwrap_or(Json::MISSING)
    }

    pub fn at(self, index: usize) -> Self {
        self.items().nth(index).unwrap_or(Json::MISSING)
    }

    /// An array's items; nothing for any other value.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.children(Type::Array)
    }

    /// An object's members in the order sent, repeats included; nothing for any other value.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        self.raw_entries().map(|(key, value)| (key.as_str().unwrap_or_default(), value))
    }

    /// An array's items, or the values of an object's members.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        self.items().chain(self.raw_entries().map(|(_, value)| value))
    }

    /// As [`Self::entries`], with each key left as a value.
    #[inline]
    pub fn raw_entries(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let mut children = self.children(Type::Object);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// Whether both have the same members in the same order. It is quick, and values that are equal may fail it.
    pub fn is_written_like(self, other: Json<'_>) -> bool {
        let is_alike = |(ours, theirs): (&Node, &Node)| match (ours.range(), theirs.range()) {
            (Some(ours), Some(theirs)) => {
                self.strings.as_bytes().get(ours) == other.strings.as_bytes().get(theirs)
            }
            _ => ours == theirs && *ours != Node::Unread,
        };
        self.nodes.len() == other.nodes.len() && self.nodes.iter().zip(other.nodes).all(is_alike)
    }

    /// A hash of all that [`Self::is_written_like`] compares.
    pub fn digest(self) -> u64 {
        let mut hasher = FxHasher::default();
        for node in self.nodes {
            discriminant(node).hash(&mut hasher);
            match *node {
                Node::String { .. } => {
                    node.range().and_then(|range| self.strings.get(range)).hash(&mut hasher)
                }
                Node::Bool(value) => value.hash(&mut hasher),
                Node::Signed(number) => number.hash(&mut hasher),
                Node::Unsigned(number) => number.hash(&mut hasher),
                Node::Float(number) => number.to_bits().hash(&mut hasher),
                _ => node.extent().hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    /// An owned copy. What is missing or unread becomes `null`.
    pub fn to_value(self) -> Value {
        match self.type_of() {
            Type::String => self.as_str().into(),
            Type::Array => self.items().map(Self::to_value).collect(),
            Type::Object => {
                // Collecting would sort them in a list of its own first.
                let mut members = Map::new();
                self.entries().for_each(|(name, value)| drop(members.insert(name.into(), value.to_value())));
                members.into()
            }
            _ => serde_json::to_value(self).unwrap_or_default(),
        }
    }

    #[inline]
    fn children(self, of: Type) -> impl Iterator<Item = Self> + Clone {
        let mut rest = if self.type_of() == of { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let (nodes, after) = rest.split_at_checked(rest.first()?.extent())?;
            rest = after;
            Some(Self { nodes, ..self })
        })
    }
}

/// Where a value is in its document, so that it need not be looked for again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place(Range<u32>);

impl Document {
    /// `value` must be a part of it.
    #[inline]
    pub(crate) fn place_of(&self, value: Json<'_>) -> Place {
        let Some(first) = value.nodes.first() else { return Place::default() };
        let start = (std::ptr::from_ref(first).addr() - self.nodes.as_ptr().addr()) / size_of::<Node>();
        Place(start as u32..(start + value.nodes.len()) as u32)
    }

    #[inline]
    pub(crate) fn at(&self, Place(place): &Place) -> Json<'_> {
        let nodes = self.nodes.get(place.start as usize..place.end as usize).unwrap_or_default();
        Json { nodes, strings: &self.strings }
    }
}

impl PartialEq<&str> for Json<'_> {
    #[inline]
    fn eq(&self, text: &&str) -> bool {
        self.as_bytes() == Some(text.as_bytes())
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.nodes.first() {
            None | Some(Node::Null | Node::Unread) => serializer.serialize_unit(),
            Some(Node::Bool(value)) => value.serialize(serializer),
            Some(Node::Signed(number)) => number.serialize(serializer),
            Some(Node::Unsigned(number)) => number.serialize(serializer),
            Some(Node::Float(number)) => {
                Number::from_f64(number.clamp(f64::MIN, f64::MAX)).serialize(serializer)
            }
            Some(Node::String { .. }) => self.as_str().serialize(serializer),
            Some(Node::Array { .. }) => serializer.collect_seq(self.items()),
            Some(Node::Object { .. }) => serializer.collect_map(self.entries()),
        }
    }
}

/// Compact JSON, cut short so that it fits in a message; `missing` where there is no value.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.exists() {
            return f.write_str("missing");
        }
        let text = serde_json::to_string(self).map_err(|_| fmt::Error)?;
        f.write_str(&crate::text::clip(&text, f.precision().unwrap_or(80)))
    }
}

impl fmt::Debug for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Document {
    #[inline]
    pub fn root(&self) -> Json<'_> {
        Json { nodes: &self.nodes, strings: &self.strings }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_can_be_followed_through_anything() {
        let document = Document::parse(r#"{"a":[1,{"b":"x\ny"}],"n":null}"#).unwrap();
        let root = document.root();
        assert_eq!(root.get("a").at(1).get("b").as_str(), Some("x\ny"));
        assert_eq!(root.get("n").type_of(), Type::Null);
        assert_eq!(root.path("n.deeper").at(3).type_of(), Type::Missing);
        assert_eq!(root.to_value(), json!({"a": [1, {"b": "x\ny"}], "n": null}));
    }

    #[test]
    fn only_the_container_with_too_many_values_is_left_unread() {
        let zeros = "0,".repeat(crate::limits::FRAME_VALUES);
        let document = Document::parse(&*format!(r#"{{"many":[{zeros}[1]],"after":[7]}}"#)).unwrap();
        assert_eq!(document.root().get("many").type_of(), Type::Unread);
        assert_eq!(document.root().get("after").at(0).as_i64(), Some(7));
    }

    #[test]
    fn repeated_keys_are_kept_and_the_last_one_counts() {
        let document = Document::parse(r#"{"a":1,"a":2}"#).unwrap();
        assert_eq!(document.root().entries().count(), 2);
        assert_eq!(document.root().get("a").as_i64(), Some(2));
    }

    #[test]
    fn everything_grammatical_is_read() {
        let document =
            Document::parse(r#"{"\udc00":0,"lone":"a\ud800","huge":1e999,"ok":[true,-1]}"#).unwrap();
        assert!(document.root().get("lone").as_str().unwrap().starts_with("a\u{fffd}"));
        assert_eq!(document.root().get("huge").as_f64(), Some(f64::INFINITY));
        assert_eq!(document.root().get("ok").to_value(), json!([true, -1]));

        let deep = format!(r#"{{"deep":{}{},"after":1}}"#, "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(Document::parse(deep).unwrap().root().get("after").as_i64(), Some(1));
        assert!(Document::parse("{\"a\":}").is_err());
    }
}
