//! A schema as a choice between alternatives, each of which is a list of subschemas that all apply.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::source::Source;
use crate::Unusable;

const MAX_ALTERNATIVES: usize = 256;

/// A type of JSON Schema, with the numbers in two parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    String,
    Integer,
    Fraction,
    Boolean,
    Array,
    Object,
    Null,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::String, Self::Integer, Self::Fraction, Self::Boolean, Self::Array, Self::Object, Self::Null];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() == 0.0) => Self::Integer,
            Value::Number(_) => Self::Fraction,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    fn is_named(self, name: &Value) -> bool {
        let own = match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Fraction => "number",
            Self::Boolean => "boolean",
            Self::Array => "array",
            Self::Object => "object",
            Self::Null => "null",
        };
        name == own || (self == Self::Integer && name == "number")
    }
}

/// The keywords that we do not reason about: the kind that each applies to, and the others that it reads. With none
/// named, it reads all of its schema.
const CONDITIONS: [(&str, Option<Kind>, &[&str]); 10] = [
    ("not", None, &["not"]),
    ("if", None, &["if", "then", "else"]),
    ("oneOf", None, &["oneOf"]),
    ("contains", Some(Kind::Array), &["contains", "minContains", "maxContains"]),
    ("unevaluatedItems", Some(Kind::Array), &[]),
    ("dependencies", Some(Kind::Object), &["dependencies"]),
    ("dependentRequired", Some(Kind::Object), &["dependentRequired"]),
    ("dependentSchemas", Some(Kind::Object), &["dependentSchemas"]),
    ("patternProperties", Some(Kind::Object), &[]),
    ("unevaluatedProperties", Some(Kind::Object), &[]),
];

/// Values by their [`spelling`].
pub type Listed<'s> = BTreeMap<String, &'s Value>;

/// The same for two values that JSON Schema takes for one, as 1 and 1.0.
pub fn spelling(value: &Value) -> String {
    value
        .as_f64()
        .filter(|_| value.is_f64())
        .map_or_else(|| value.to_string(), |number| (number + 0.0).to_string())
}

#[derive(Clone)]
pub struct Alternative<'s> {
    pub source: Source<'s>,
    pub parts: Vec<&'s Value>,
    listed: Option<Rc<Listed<'s>>>,
}

impl<'s> Alternative<'s> {
    /// The ways to fit all of `schemas`. A `oneOf` is read as an `anyOf`, and is also one of the conditions.
    pub fn all(source: Source<'s>, schemas: &[&'s Value]) -> Result<Vec<Self>, Unusable> {
        schemas.iter().try_fold(vec![Self { source, parts: Vec::new(), listed: None }], |all, it| {
            Self::narrow(source, all, it)
        })
    }

    fn narrow(source: Source<'s>, mut all: Vec<Self>, schema: &'s Value) -> Result<Vec<Self>, Unusable> {
        if !schema.is_object() || all.is_empty() {
            return Ok(if schema == false { Vec::new() } else { all });
        }
        if let Some(target) = source.target(schema)? {
            all = Self::narrow(source, all, target)?;
            if source.is_only_a_ref(schema) {
                return Ok(all);
            }
        }
        all.iter_mut().for_each(|alternative| alternative.parts.push(schema));
        let only = schema.get("const").filter(|_| source.heeds("const")).map(std::slice::from_ref);
        for values in schema["enum"].as_array().map(Vec::as_slice).into_iter().chain(only) {
            let own = Rc::new(Listed::from_iter(values.iter().map(|value| (spelling(value), value))));
            for Self { listed, .. } in &mut all {
                match listed {
                    Some(listed) => Rc::make_mut(listed).retain(|value, _| own.contains_key(value)),
                    None => *listed = Some(own.clone()),
                }
            }
        }
        all = items(&schema["allOf"]).try_fold(all, |all, part| Self::narrow(source, all, part))?;
        for branches in ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()) {
            let mut chosen = Vec::new();
            for branch in branches {
                chosen.extend(Self::narrow(source, all.clone(), branch)?);
                if chosen.len() > MAX_ALTERNATIVES {
                    return Err(Unusable::TooCostly);
                }
            }
            all = chosen;
        }
        Ok(all)
    }

    /// Each value that `keyword` has.
    pub fn each(&self, keyword: &str) -> impl Iterator<Item = &'s Value> {
        self.parts
            .iter()
            .filter_map(move |part| part.get(keyword))
            .filter(move |_| self.source.heeds(keyword))
    }

    pub fn takes(&self, kind: Kind) -> bool {
        let is_named = |names: &Value| kind.is_named(names) || items(names).any(|name| kind.is_named(name));
        let is_whole = |step: &Value| Kind::of(step) == Kind::Integer;
        self.each("type").all(is_named)
            && self.listed().is_none_or(|listed| listed.values().any(|value| Kind::of(value) == kind))
            && !(kind == Kind::Fraction && self.each("multipleOf").any(is_whole))
    }

    /// The values that `enum` and `const` leave.
    pub fn listed(&self) -> Option<&Listed<'s>> {
        self.listed.as_deref()
    }

    pub fn required(&self) -> BTreeSet<&'s str> {
        self.each("required").flat_map(items).filter_map(Value::as_str).collect()
    }

    /// The properties that it names.
    pub fn declared(&self) -> BTreeSet<&'s str> {
        let properties = self.each("properties").filter_map(Value::as_object).flatten();
        properties.map(|(name, _)| name.as_str()).chain(self.required()).collect()
    }

    /// The schemas that apply to a property.
    pub fn member(&self, name: &str) -> Vec<&'s Value> {
        let otherwise = |part: &'s Value| {
            part.get("additionalProperties").filter(|_| part["patternProperties"].is_null())
        };
        self.parts
            .iter()
            .filter_map(|part| part["properties"].get(name).or_else(|| otherwise(part)))
            .collect()
    }

    /// For each part, the schemas of an array's first items and that of the others.
    fn tuples(&self) -> impl Iterator<Item = (&'s [Value], Option<&'s Value>)> {
        self.parts.iter().map(|part| match (&part["items"], &part["prefixItems"]) {
            (Value::Array(first), _) => (first.as_slice(), part.get("additionalItems")),
            (_, Value::Array(first)) if self.source.heeds("prefixItems") => {
                (first.as_slice(), part.get("items"))
            }
            _ => (&[][..], part.get("items")),
        })
    }

    pub fn tuple_length(&self) -> usize {
        self.tuples().map(|(first, _)| first.len()).max().unwrap_or_default()
    }

    /// The schemas that apply to an item.
    pub fn item(&self, index: usize) -> Vec<&'s Value> {
        self.tuples().filter_map(|(first, others)| first.get(index).or(others)).collect()
    }

    /// The only values of a property, if it lists them.
    fn listed_for(&self, name: &str) -> Option<Listed<'s>> {
        let alternatives = Self::all(self.source, &self.member(name)).ok()?;
        let lists = alternatives.iter().map(|it| it.listed().cloned()).collect::<Option<Vec<_>>>()?;
        Some(lists.into_iter().flatten().collect())
    }

    /// A property with only one value, as in a tagged union.
    pub fn tag(&self) -> Option<(String, Value)> {
        self.declared().into_iter().find_map(|name| {
            match Vec::from_iter(self.listed_for(name)?.into_values())[..] {
                [only] => Some((name.into(), only.clone())),
                _ => None,
            }
        })
    }

    /// Whether it is plain that no value of `kind` fits both.
    pub fn excludes(&self, other: &Self, kind: Kind) -> bool {
        let are_apart = |ours: Option<&Listed>, theirs: Option<&Listed>| match (ours, theirs) {
            (Some(ours), Some(theirs)) => !ours.keys().any(|value| theirs.contains_key(value)),
            (one, other) => one.is_some_and(Listed::is_empty) || other.is_some_and(Listed::is_empty),
        };
        let mut required = self.required().into_iter().chain(other.required());
        !(self.takes(kind) && other.takes(kind))
            || are_apart(self.listed(), other.listed())
            || (kind == Kind::Object
                && required
                    .any(|name| are_apart(self.listed_for(name).as_ref(), other.listed_for(name).as_ref())))
    }

    /// Each keyword that we do not reason about, with the part that has it.
    pub fn conditions(&self, kind: Kind) -> impl Iterator<Item = (&'static str, &'s Value)> {
        let applying = CONDITIONS
            .iter()
            .filter(move |(it, of, _)| of.is_none_or(|of| of == kind) && self.source.heeds(it));
        let pairs = applying.flat_map(|(keyword, ..)| self.parts.iter().map(move |part| (*keyword, *part)));
        pairs.filter(|(keyword, part)| part.get(keyword).is_some())
    }

    /// Whether it has the condition that `keyword` makes in `theirs`.
    pub fn has_the_same(&self, keyword: &str, source: Source<'s>, theirs: &'s Value) -> bool {
        let reads = CONDITIONS.iter().find(|(it, ..)| *it == keyword).map_or(&[][..], |(.., reads)| reads);
        // A list of names is no schema, and a map of schemas has no keywords.
        let is_alike = |keyword: &str, ours: &'s Value| match (&ours[keyword], &theirs[keyword]) {
            (Value::Object(ours), Value::Object(theirs)) if keyword.starts_with("depend") => {
                ours.keys().eq(theirs.keys())
                    && ours
                        .values()
                        .zip(theirs.values())
                        .all(|(one, other)| self.source.same(one, source, other))
            }
            (ours, theirs) => {
                self.source.same(ours, source, theirs)
                    && (ours.is_null() || self.source.heeds(keyword) == source.heeds(keyword))
            }
        };
        self.source.heeds(keyword)
            && self.parts.iter().any(|ours| match reads {
                [] => self.source.same(ours, source, theirs),
                _ => reads.iter().all(|keyword| is_alike(keyword, ours)),
            })
    }
}

/// Whether no value of `kind` fits two of `branches`, so that `oneOf` means no more than `anyOf`.
pub fn are_exclusive<'s>(source: Source<'s>, branches: &'s Value, kind: Kind) -> bool {
    let Ok(branches) =
        items(branches).map(|it| Alternative::all(source, &[it])).collect::<Result<Vec<_>, _>>()
    else {
        return false;
    };
    branches.iter().enumerate().all(|(nth, branch)| {
        branch.iter().all(|one| branches[..nth].iter().flatten().all(|other| one.excludes(other, kind)))
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
