//! Holding a value against its shape. Nothing is allocated until there is an error.

use std::fmt;

use super::shape::{Case, Fields, Number, Shape, Tagged, cases_in, fields_in};
use super::{Problem, ShapeError};
use crate::json::Type;
use crate::text::clip;
use crate::{Json, Revision};

/// The most errors that are reported for one value.
pub const MAX_ERRORS: usize = 16;

pub fn check(shape: &Shape, revision: Revision, value: Json<'_>, root: &'static str) -> Vec<ShapeError> {
    let mut checker = Checker { revision, errors: Vec::new() };
    checker.value(shape, value, &Path::Root(root));
    checker.errors
}

/// The way down to a value, kept on the stack.
enum Path<'a> {
    Root(&'static str),
    Field(&'a Path<'a>, &'static str),
    Key(&'a Path<'a>, Json<'a>),
    Index(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root(name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
            Self::Key(parent, key) => write!(f, "{parent}.{}", clip(key.as_str().unwrap_or_default(), 60)),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

struct Checker {
    revision: Revision,
    errors: Vec<ShapeError>,
}

impl Checker {
    #[cold]
    fn report(&mut self, path: &Path<'_>, problem: impl FnOnce() -> Problem) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(ShapeError { path: path.to_string(), problem: problem() });
        }
    }

    /// A missing value is read as an object without members, which is what absent params are.
    fn value(&mut self, shape: &Shape, value: Json<'_>, path: &Path<'_>) {
        let found = match value.type_of() {
            Type::Unread => return,
            Type::Missing => Type::Object,
            found => found,
        };
        if !shape.admits(found) {
            return self.report(path, || Problem::WrongType { expected: shape.expected(), found });
        }
        match *shape {
            Shape::Any | Shape::Null | Shape::Boolean | Shape::Text(_) | Shape::Subschema => {}
            Shape::Number(kind) => self.number(kind, value, path),
            Shape::Choice(allowed) => {
                if !allowed.iter().any(|choice| value == *choice) {
                    self.report(path, || Problem::NotOneOf {
                        allowed: allowed.into(),
                        found: value.to_string(),
                    });
                }
            }
            Shape::List(item) => self.list(item, usize::MAX, value, path),
            Shape::Capped(item, most) => self.list(item, most, value, path),
            Shape::Map(_, Shape::Any) | Shape::Object([]) => {}
            Shape::Map(_, member) => {
                value.raw_entries().for_each(|(key, value)| self.value(member, value, &Path::Key(path, key)));
            }
            Shape::Object(groups) => self.object(groups, value, path),
            Shape::ByType(shapes) => {
                if let Some(shape) = shapes.iter().find(|shape| shape.admits(found)) {
                    self.value(shape, value, path);
                }
            }
            Shape::ByTag(tagged) => self.by_tag(tagged, value, path),
            Shape::ByKey(cases) => self.by_key(cases, value, path),
        }
    }

    fn number(&mut self, kind: Number, value: Json<'_>, path: &Path<'_>) {
        let number = value.as_f64().unwrap_or_default();
        // A literal too large for a double is read as infinite, and has no fraction.
        let whole = number.is_infinite() || value.is_integer();
        let expected = match kind {
            Number::Integer | Number::Count if !whole => "an integer",
            Number::Count if number < 0.0 => "zero or more",
            Number::Fraction if !(0.0..=1.0).contains(&number) => "from 0 to 1",
            _ => return,
        };
        self.report(path, || Problem::OutOfRange { expected, found: value.to_string() });
    }

    fn list(&mut self, item: &Shape, most: usize, value: Json<'_>, path: &Path<'_>) {
        let mut found = 0;
        for value in value.items() {
            self.value(item, value, &Path::Index(path, found));
            found += 1;
        }
        if found > most {
            self.report(path, || Problem::TooMany { most, found });
        }
    }

    fn object(&mut self, groups: &'static [Fields], value: Json<'_>, path: &Path<'_>) {
        let mut seen = 0_u64;
        for (key, member) in value.raw_entries() {
            let key = key.as_bytes().unwrap_or_default();
            let mut fields = fields_in(groups, self.revision).enumerate();
            if let Some((index, field)) = fields.find(|(_, field)| {
                field.name.as_bytes().first() == key.first() && field.name.as_bytes() == key
            }) {
                seen |= 1 << index;
                self.value(&field.shape, member, &Path::Field(path, field.name));
            }
        }
        for (index, field) in fields_in(groups, self.revision).enumerate() {
            if field.required && seen & (1 << index) == 0 {
                self.report(&Path::Field(path, field.name), || Problem::Missing);
            }
        }
    }

    fn by_tag(&mut self, tagged: &Tagged, value: Json<'_>, path: &Path<'_>) {
        let (revision, tag) = (self.revision, value.get(tagged.tag));
        let name = if tag.exists() { tag.as_bytes() } else { tagged.default.map(str::as_bytes) };
        let case = tagged.cases.iter().find(|case| Some(case.name.as_bytes()) == name);
        if let Some(case) = case.filter(|case| case.revisions.contains(revision)) {
            return self.value(&case.shape, value, path);
        }
        if tag.type_of() == Type::Unread {
            return;
        }
        self.report(&Path::Field(path, tagged.tag), || match case {
            Some(case) => Problem::OtherRevision { found: tag.to_string(), revisions: case.revisions },
            None if !tag.exists() => Problem::Missing,
            None => Problem::NotOneOf {
                allowed: cases_in(tagged.cases, revision).map(|case| case.name).collect(),
                found: tag.to_string(),
            },
        });
    }

    fn by_key(&mut self, cases: &'static [Case], value: Json<'_>, path: &Path<'_>) {
        let (revision, before) = (self.revision, self.errors.len());
        let mut present = cases_in(cases, revision).filter(|case| value.get(case.name).exists());
        let Some(first) = present.next() else {
            let members = || cases_in(cases, revision).map(|case| case.name).collect();
            return self.report(path, || Problem::NeedsOneOf { members: members() });
        };
        self.value(&first.shape, value, path);
        if self.errors.len() > before
            && present.any(|case| check(&case.shape, revision, value, "").is_empty())
        {
            self.errors.truncate(before);
        }
    }
}
