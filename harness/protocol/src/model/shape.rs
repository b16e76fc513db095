//! The vocabulary in which params and results are described.

use crate::json::Type;
use crate::{Revision, Revisions};

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Any,
    Null,
    Boolean,
    Number(Number),
    Text(Text),
    /// One of these strings.
    Choice(&'static [&'static str]),
    List(&'static Shape),
    /// A list of at most so many items.
    Capped(&'static Shape, usize),
    /// An object whose keys are the sender's to choose.
    Map(Text, &'static Shape),
    /// Known members, in groups so that shapes can share them. Other members are lawful.
    Object(&'static [Fields]),
    /// Alternatives, each of another JSON type.
    ByType(&'static [Shape]),
    /// A JSON Schema inside another. schema.ts has only objects there, but the prose asks for JSON
    /// Schema, where `true` is one too. So a boolean is accepted, and never generated.
    Subschema,
    /// Objects told apart by the value of one member.
    ByTag(&'static Tagged),
    /// Objects of which one must fit. The first whose case names a member that is there takes the blame.
    ByKey(&'static [Case]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Any,
    /// Meant to be whole, but schema.ts says `number`, so a fraction is no error.
    Amount,
    Integer,
    /// An integer, zero or more.
    Count,
    /// From 0 to 1.
    Fraction,
}

/// What a string is for. This guides generation only: each format has a requirement of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text {
    Free,
    Name,
    PrefixedKey,
    Uri,
    WebUrl,
    FileUri,
    UriTemplate,
    Base64,
    MimeType,
    Timestamp,
    Version,
    Dialect,
}

pub type Fields = &'static [Field];

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub revisions: Revisions,
}

#[derive(Debug)]
pub struct Tagged {
    pub tag: &'static str,
    /// The case of an object that has no tag, where that is lawful.
    pub default: Option<&'static str>,
    pub cases: &'static [Case],
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub name: &'static str,
    pub shape: Shape,
    pub revisions: Revisions,
}

pub const fn need(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: true, revisions: Revisions::ALL }
}

pub const fn may(name: &'static str, shape: Shape) -> Field {
    Field { required: false, ..need(name, shape) }
}

pub const fn case(name: &'static str, shape: Shape) -> Case {
    Case { name, shape, revisions: Revisions::ALL }
}

impl Field {
    pub const fn since(mut self, first: Revision) -> Self {
        self.revisions.first = first;
        self
    }

    pub const fn until(mut self, last: Revision) -> Self {
        self.revisions.last = last;
        self
    }

    pub const fn only(self, revision: Revision) -> Self {
        self.since(revision).until(revision)
    }
}

impl Case {
    pub const fn since(self, first: Revision) -> Self {
        Self { revisions: Revisions::since(first), ..self }
    }
}

pub fn fields_in(groups: &'static [Fields], revision: Revision) -> impl Iterator<Item = &'static Field> {
    groups.iter().copied().flatten().filter(move |field| field.revisions.contains(revision))
}

pub fn cases_in(cases: &'static [Case], revision: Revision) -> impl Iterator<Item = &'static Case> + Clone {
    cases.iter().filter(move |case| case.revisions.contains(revision))
}

impl Shape {
    pub fn admits(&self, found: Type) -> bool {
        match self {
            Self::Any => true,
            Self::Null => found == Type::Null,
            Self::Boolean => found == Type::Boolean,
            Self::Number(_) => found == Type::Number,
            Self::Text(_) | Self::Choice(_) => found == Type::String,
            Self::List(_) | Self::Capped(..) => found == Type::Array,
            Self::Map(..) | Self::Object(_) | Self::ByTag(_) | Self::ByKey(_) => found == Type::Object,
            Self::Subschema => matches!(found, Type::Object | Type::Boolean),
            Self::ByType(shapes) => shapes.iter().any(|shape| shape.admits(found)),
        }
    }

    /// The types that it admits, in words.
    pub fn expected(&self) -> String {
        let types = [Type::String, Type::Number, Type::Boolean, Type::Object, Type::Array, Type::Null];
        let admitted = types.into_iter().filter(|found| self.admits(*found));
        admitted.map(|found| found.to_string()).collect::<Vec<_>>().join(" or ")
    }
}
