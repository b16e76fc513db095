//! A schema boiled down to a finite tree that says how to build values.
//!
//! It may be too generous, as it leaves out `not`, `if` and the like: the validator has the last word.

use std::collections::BTreeSet;

use protocol::text::clip;
use serde_json::Value;

use crate::facts::{Facts, MAX_WEIGHT, Number};
use crate::graph::{Graph, Id, ROOT};
use crate::text::Text;

const MAX_SHAPES: usize = 2_000;
const MAX_ALTERNATIVES: usize = 8;
/// Below this depth only what is required is built, which is what ends a recursive schema.
const OPTIONAL_DEPTH: usize = 4;
const MAX_DEPTH: usize = 16;
const MAX_DESCRIPTION: usize = 400;

#[derive(Default)]
pub struct Shape {
    /// The schema's own default and examples.
    pub suggested: Vec<Value>,
    pub has_default: bool,
    pub description: String,
    pub format: String,
    /// The alternatives; never empty.
    pub kinds: Vec<Kind>,
    weight: usize,
}

pub enum Kind {
    /// Never empty.
    Listed(Vec<Value>),
    Number(Number),
    Text(Text),
    List(List),
    Object(Object),
}

pub struct List {
    pub prefix: Vec<Shape>,
    /// For the items after the prefix.
    pub item: Option<Box<Shape>>,
    pub min: usize,
    /// The most that we build, which may be less than the schema allows.
    pub max: usize,
    pub unique: bool,
}

pub struct Object {
    pub members: Vec<Member>,
    pub min: usize,
}

pub struct Member {
    pub name: String,
    pub required: bool,
    pub shape: Shape,
}

impl Shape {
    pub fn of(graph: &Graph) -> Option<Self> {
        Builder { graph, left: MAX_SHAPES }.shape(vec![ROOT], "", 0)
    }
}

impl Kind {
    fn weight(&self) -> usize {
        match self {
            Self::Listed(values) => values.iter().map(|value| value.to_string().len()).max().unwrap_or(1),
            Self::Number(_) => 8,
            Self::Text(text) => text.weight(),
            Self::List(list) => {
                let rest = list.item.as_ref().map_or(0, |item| item.weight.saturating_mul(list.max));
                rest.saturating_add(2 + list.prefix.iter().map(|item| item.weight).sum::<usize>())
            }
            Self::Object(object) => {
                2 + object.members.iter().map(|m| m.name.len() + m.shape.weight).sum::<usize>()
            }
        }
    }
}

struct Builder<'g> {
    graph: &'g Graph,
    left: usize,
}

impl Builder<'_> {
    fn shape(&mut self, ids: Vec<Id>, name: &str, depth: usize) -> Option<Shape> {
        self.left = self.left.checked_sub(1).filter(|_| depth <= MAX_DEPTH)?;
        let mut shape = Shape::default();
        for ids in self.alternatives(ids) {
            let facts = Facts { graph: self.graph, ids: &ids };
            if shape.suggested.is_empty() {
                let examples = facts.each("examples").filter_map(Value::as_array).flatten();
                let suggested = facts.each("default").chain(examples).take(4);
                shape.suggested =
                    suggested.filter(|value| crate::text::is_harmless(value, name)).cloned().collect();
            }
            for (known, keyword) in [(&mut shape.description, "description"), (&mut shape.format, "format")] {
                if let Some(text) = facts.each(keyword).find_map(Value::as_str).filter(|_| known.is_empty()) {
                    *known = clip(text, MAX_DESCRIPTION).into();
                }
            }
            shape.has_default |= facts.each("default").next().is_some();
            shape
                .kinds
                .extend(self.kinds(facts, name, depth).into_iter().filter(|k| k.weight() <= MAX_WEIGHT));
        }
        shape.kinds.sort_by_key(|kind| matches!(kind, Kind::Listed(values) if values[0].is_null()));
        shape.weight = shape.kinds.iter().map(Kind::weight).max()?;
        Some(shape)
    }

    /// The ways to satisfy all of `ids`, each with one branch of every `anyOf` and `oneOf` picked.
    fn alternatives(&self, ids: Vec<Id>) -> Vec<Vec<Id>> {
        let mut done = Vec::new();
        // What applies so far, and the choices still to make. A plain subschema is a choice of one.
        let mut partial = vec![(Vec::new(), ids.iter().map(std::slice::from_ref).collect::<Vec<_>>())];
        for _ in 0..500 {
            let Some((applied, mut choices)) = partial.pop().filter(|_| done.len() < MAX_ALTERNATIVES) else {
                break;
            };
            let Some(branches) = choices.pop() else {
                done.push(applied);
                continue;
            };
            for &id in branches.iter().take(MAX_ALTERNATIVES).rev().filter(|id| !self.graph[**id].never) {
                let (mut applied, mut choices) = (applied.clone(), choices.clone());
                if !applied.contains(&id) {
                    applied.push(id);
                    choices.extend(self.graph[id].choices.iter().map(Vec::as_slice));
                    choices.extend(self.graph[id].all.iter().map(std::slice::from_ref));
                }
                partial.push((applied, choices));
            }
        }
        done
    }

    fn kinds(&mut self, facts: Facts, name: &str, depth: usize) -> Vec<Kind> {
        if let Some(values) = facts.listed() {
            return Vec::from_iter((!values.is_empty()).then_some(Kind::Listed(values)));
        }
        let mut types = ["string", "integer", "boolean", "object", "array", "null"];
        let describes_members = |id: &Id| !self.graph[*id].properties.is_empty();
        if depth == 0 || facts.ids.iter().any(describes_members) {
            types.swap(0, 3);
        } else if facts.allows("boolean") && !facts.allows("integer") {
            // Beside a flag, text is most often that flag spelled out.
            types.swap(0, 2);
        }
        let allowed = types.into_iter().filter(|type_name| facts.allows(type_name));
        let kinds = allowed.filter_map(|type_name| match type_name {
            "string" => Text::new(facts, name).map(Kind::Text),
            "integer" => facts.number().map(Kind::Number),
            "boolean" => Some(Kind::Listed(vec![false.into(), true.into()])),
            "object" => self.object(facts, depth).map(Kind::Object),
            "array" => self.list(facts, name, depth).map(Kind::List),
            _ => Some(Kind::Listed(vec![Value::Null])),
        });
        kinds.collect()
    }

    fn object(&mut self, facts: Facts, depth: usize) -> Option<Object> {
        let nodes = || facts.ids.iter().map(|id| &facts.graph[*id]);
        let required = facts.each("required").filter_map(Value::as_array).flatten();
        let required: BTreeSet<&str> = required.filter_map(Value::as_str).collect();
        let declared = nodes().flat_map(|node| node.properties.keys().map(String::as_str));
        let mut optional: BTreeSet<&str> = declared.filter(|name| !required.contains(name)).collect();
        let min = facts.at_least("minProperties");
        let invented = ["a", "b", "c"].into_iter().filter(|name| !required.contains(name));
        optional.extend(invented.take(min.saturating_sub(required.len() + optional.len())));
        if depth >= OPTIONAL_DEPTH && min <= required.len() {
            optional.clear();
        }
        let mut members = Vec::new();
        for &name in required.iter().chain(&optional) {
            let ids = nodes().filter_map(|node| node.properties.get(name).copied().or(node.additional));
            // An optional member gets a share of what is left, so that it cannot starve a required one.
            let reserved = if required.contains(name) { 0 } else { self.left / 2 };
            self.left -= reserved;
            let shape = self.shape(ids.collect(), name, depth + 1);
            self.left += reserved;
            match (shape, required.contains(name)) {
                (Some(shape), required) => members.push(Member { name: name.to_owned(), required, shape }),
                (None, true) => return None,
                (None, false) => {}
            }
        }
        Some(Object { members, min })
    }

    fn list(&mut self, facts: Facts, name: &str, depth: usize) -> Option<List> {
        let nodes = || facts.ids.iter().map(|id| &facts.graph[*id]);
        let (min, allowed) = (facts.at_least("minItems"), facts.at_most("maxItems"));
        let at = |index| nodes().filter_map(|node| node.prefix.get(index).copied().or(node.items)).collect();
        let tuple = nodes().map(|node| node.prefix.len()).max().unwrap_or(0).min(allowed);
        let prefix: Vec<_> = (0..tuple).map_while(|index| self.shape(at(index), name, depth + 1)).collect();
        let described = nodes().any(|node| node.items.is_some());
        let wanted = min > prefix.len() || (described && depth < OPTIONAL_DEPTH);
        let item = wanted.then(|| self.shape(at(usize::MAX), name, depth + 1)).flatten().map(Box::new);
        let max = match &item {
            Some(item) if allowed.saturating_mul(item.weight) <= MAX_WEIGHT / 16 => allowed,
            Some(item) => {
                allowed.min(min.max(prefix.len() + if item.weight < MAX_WEIGHT / 64 { 3 } else { 1 }))
            }
            None => prefix.len(),
        };
        let unique = facts.each("uniqueItems").any(|flag| flag == true);
        (min <= max).then_some(List { prefix, item, min, max, unique })
    }
}
