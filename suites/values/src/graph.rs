//! A schema with its references resolved, and what it would cost to validate a value against it.
//!
//! A few lines of `anyOf` and `$ref` can ask a validator for 2^50 steps, and it cannot be interrupted.
//! So we count the steps first, up to a limit, along every branch that it might take.

use std::collections::{BTreeMap, BTreeSet};

use referencing::{Draft, Registry, Resolver};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use crate::{Unusable, ecma};

const MAX_SUBSCHEMAS: usize = 10_000;
const MAX_PATTERNS: usize = 200;
const MAX_DEPTH: usize = 250;
const BASE_STEPS: usize = 20_000;
const STEPS_PER_VALUE: usize = 100;
/// What one match of a pattern that needs backtracking counts as.
const BACKTRACKING_STEPS: usize = 500;

pub type Id = usize;
pub const ROOT: Id = 0;

#[derive(Default)]
pub struct Node {
    /// The schema `false`.
    pub never: bool,
    /// The keywords that hold no subschema.
    pub own: Map<String, Value>,
    /// `allOf` and references.
    pub all: Vec<Id>,
    /// `anyOf` and `oneOf`.
    pub choices: Vec<Vec<Id>>,
    pub properties: BTreeMap<String, Id>,
    pub additional: Option<Id>,
    pub prefix: Vec<Id>,
    pub items: Option<Id>,
    /// What else may be applied to the value itself, such as `not` and `if`.
    conditions: Vec<Id>,
    /// What else may be applied to each member or item.
    on_each: Vec<Id>,
    /// Whether `unevaluated…` makes the validator go through the subschemas again.
    revisits: bool,
    /// Whether fitting a subschema can make a value fit less: `not`, `if`, `oneOf`, `maxContains`.
    negates: bool,
    /// Whether a pattern for the names of members has a spelling that the validator misreads.
    misreads_names: bool,
    steps: usize,
}

pub struct Graph(Vec<Node>);

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.0[id]
    }
}

impl Graph {
    pub fn new(schema: &Value, draft: Draft) -> Result<Self, Unusable> {
        const BASE: &str = "json-schema:///";
        let registry =
            Registry::new().draft(draft).add(BASE, draft.create_resource_ref(schema))?.prepare()?;
        let resolver = registry.resolver(referencing::uri::from_str(BASE)?);
        let mut builder =
            Builder { draft, found: Vec::new(), ids: FxHashMap::default(), patterns: BTreeSet::new() };
        builder.subschema(schema, &resolver)?;
        let mut nodes = Vec::new();
        while let Some((schema, resolver)) = builder.found.get(nodes.len()).cloned() {
            nodes.push(builder.node(schema, &resolver)?);
        }
        let graph = Self(nodes);
        // Compiling can expand what applies to one and the same value, so that must be affordable everywhere.
        let mut steps = BASE_STEPS + STEPS_PER_VALUE * graph.0.len() + BACKTRACKING_STEPS * MAX_PATTERNS;
        let affordable = (0..graph.0.len()).all(|id| graph.spend(id, &Value::Null, 0, &mut steps).is_some());
        if affordable && builder.patterns.len() <= MAX_PATTERNS {
            Ok(graph)
        } else {
            Err(Unusable::TooCostly)
        }
    }

    pub fn can_afford(&self, value: &Value) -> bool {
        self.spend(ROOT, value, 0, &mut (BASE_STEPS + STEPS_PER_VALUE * size(value))).is_some()
    }

    pub fn negates(&self) -> bool {
        self.0.iter().any(|node| node.negates)
    }

    pub fn misreads_names(&self) -> bool {
        self.0.iter().any(|node| node.misreads_names)
    }

    fn spend(&self, id: Id, value: &Value, depth: usize, steps: &mut usize) -> Option<()> {
        let node = &self[id];
        *steps = steps.checked_sub(1 + node.steps).filter(|_| depth < MAX_DEPTH)?;
        let mut apply = |id: &Id, value: &Value| self.spend(*id, value, depth + 1, steps);
        for _ in 0..=usize::from(node.revisits) {
            let in_place = node.all.iter().chain(node.choices.iter().flatten()).chain(&node.conditions);
            in_place.into_iter().try_for_each(|id| apply(id, value))?;
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            let own = node.properties.get(key).or(node.additional.as_ref());
            own.into_iter().chain(&node.on_each).try_for_each(|id| apply(id, member))?;
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            let own = node.prefix.get(index).or(node.items.as_ref());
            own.into_iter().chain(&node.on_each).try_for_each(|id| apply(id, item))?;
        }
        Some(())
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(members) => 1 + members.values().map(size).sum::<usize>(),
        _ => 1,
    }
}

struct Builder<'r> {
    draft: Draft,
    /// Every subschema met so far, by id.
    found: Vec<(&'r Value, Resolver<'r>)>,
    ids: FxHashMap<*const Value, Id>,
    patterns: BTreeSet<&'r str>,
}

impl<'r> Builder<'r> {
    fn id(&mut self, schema: &'r Value, resolver: Resolver<'r>) -> Result<Id, Unusable> {
        let id = *self.ids.entry(schema).or_insert(self.found.len());
        if id == self.found.len() {
            self.found.push((schema, resolver));
        }
        if id < MAX_SUBSCHEMAS { Ok(id) } else { Err(Unusable::TooCostly) }
    }

    fn subschema(&mut self, schema: &'r Value, parent: &Resolver<'r>) -> Result<Id, Unusable> {
        self.id(schema, parent.in_subresource(self.draft.create_resource_ref(schema))?)
    }

    fn each(
        &mut self,
        schemas: impl IntoIterator<Item = &'r Value>,
        parent: &Resolver<'r>,
    ) -> Result<Vec<Id>, Unusable> {
        schemas.into_iter().map(|schema| self.subschema(schema, parent)).collect()
    }

    fn node(&mut self, schema: &'r Value, at: &Resolver<'r>) -> Result<Node, Unusable> {
        let mut node = Node { never: schema == false, ..Node::default() };
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            node.negates |= matches!(keyword.as_str(), "not" | "if" | "oneOf" | "maxContains");
            match (keyword.as_str(), value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(reference)) => {
                    let (target, resolver, _) = at.lookup(reference)?.into_inner();
                    node.all.push(self.id(target, resolver)?);
                }
                ("allOf", Value::Array(all)) => node.all.extend(self.each(all, at)?),
                ("anyOf" | "oneOf", Value::Array(any)) => node.choices.push(self.each(any, at)?),
                ("not" | "if" | "then" | "else", _) => node.conditions.push(self.subschema(value, at)?),
                ("dependentSchemas" | "dependencies", Value::Object(by_name)) => {
                    node.conditions.extend(self.each(by_name.values(), at)?);
                }
                ("properties", Value::Object(by_name)) => {
                    node.properties = by_name.keys().cloned().zip(self.each(by_name.values(), at)?).collect();
                }
                ("additionalProperties", _) => node.additional = Some(self.subschema(value, at)?),
                ("patternProperties", Value::Object(by_pattern)) => {
                    node.steps += by_pattern.keys().map(|pattern| self.pattern(pattern)).sum::<usize>();
                    node.misreads_names =
                        by_pattern.keys().any(|key| ecma::portable(key).as_ref() != Some(key));
                    node.on_each.extend(self.each(by_pattern.values(), at)?);
                }
                ("prefixItems" | "items", Value::Array(tuple)) => node.prefix = self.each(tuple, at)?,
                ("items", _) => node.items = Some(self.subschema(value, at)?),
                ("additionalItems" | "contains" | "propertyNames", _) => {
                    node.on_each.push(self.subschema(value, at)?);
                }
                ("unevaluatedProperties" | "unevaluatedItems", _) => {
                    node.revisits = true;
                    node.on_each.push(self.subschema(value, at)?);
                }
                ("$defs" | "definitions" | "title", _) => {}
                _ => {
                    node.steps += match (keyword.as_str(), value) {
                        ("pattern", Value::String(pattern)) => self.pattern(pattern),
                        ("enum" | "required", Value::Array(listed)) => listed.len() / 64,
                        _ => 0,
                    };
                    node.own.insert(keyword.clone(), value.clone());
                }
            }
        }
        Ok(node)
    }

    /// Notes a pattern, and gives the steps that one match counts as.
    fn pattern(&mut self, pattern: &'r str) -> usize {
        self.patterns.insert(pattern);
        let parses = |pattern: String| regex_syntax::ast::parse::Parser::new().parse(&pattern).is_ok();
        if ecma::portable(pattern).is_some_and(parses) { 1 } else { BACKTRACKING_STEPS }
    }
}
