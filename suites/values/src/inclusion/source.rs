//! A whole schema, in which references are looked up.

use jsonschema::Draft;
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::{Schema, Undeclared, Unusable, dialect_of};

/// They say nothing about which values are valid.
const ANNOTATIONS: [&str; 11] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
    "$schema",
    "$defs",
    "definitions",
];
/// Their members have the user's names, not keywords.
const BY_NAME: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "dependencies"];
const DATA: [&str; 4] = ["const", "enum", "required", "dependentRequired"];

#[derive(Clone, Copy)]
pub struct Source<'s> {
    root: &'s Value,
    pub draft: Draft,
}

impl<'s> Source<'s> {
    /// It also refuses references that multiply, or that lead in a circle without a step into the value.
    pub fn new(root: &'s Value) -> Result<Self, Unusable> {
        let draft = dialect_of(root, Undeclared::AnyDraft)?;
        Schema::follow_refs(root, draft)?;
        Ok(Self { root, draft })
    }

    /// What the `$ref` of `schema` points to.
    pub fn target(self, schema: &Value) -> Result<Option<&'s Value>, Unusable> {
        let moves_the_base = schema["$id"].is_string() && !std::ptr::eq(schema, self.root);
        let is_dynamic = schema["$dynamicRef"].is_string() || schema["$recursiveRef"].is_string();
        let follow = |reference: &str| {
            self.root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
        };
        match schema["$ref"].as_str().map(follow) {
            None if !(moves_the_base || is_dynamic) => Ok(None),
            Some(Some(target)) if !(moves_the_base || is_dynamic) => Ok(Some(target)),
            _ => Err(Unusable::Unsupported("it refers by an id or an anchor".into())),
        }
    }

    /// Whether the keywords beside the `$ref` of `schema` have no effect.
    pub fn is_only_a_ref(self, schema: &Value) -> bool {
        let mut beside = schema.as_object().into_iter().flatten().map(|(keyword, _)| keyword.as_str());
        schema["$ref"].is_string()
            && (self.draft < Draft::Draft201909 || beside.all(|it| it == "$ref" || ANNOTATIONS.contains(&it)))
    }

    /// The same schemas, with its target for each one that is only a reference.
    pub fn through_refs(self, schemas: &[&'s Value]) -> Vec<&'s Value> {
        let next = |schema: &&'s Value| self.target(schema).ok()?.filter(|_| self.is_only_a_ref(schema));
        schemas.iter().filter_map(|schema| std::iter::successors(Some(*schema), next).last()).collect()
    }

    /// Whether two subschemas are written alike, but for annotations and the names of their references.
    pub fn same(self, ours: &'s Value, other: Self, theirs: &'s Value) -> bool {
        let (mut due, mut met) = (vec![(ours, theirs)], FxHashSet::default());
        while let Some((ours, theirs)) = due.pop() {
            let (ours, theirs) = (self.through_refs(&[ours])[0], other.through_refs(&[theirs])[0]);
            if !met.insert((std::ptr::from_ref(ours), std::ptr::from_ref(theirs))) {
                continue;
            }
            let (Some(one), Some(another)) = (self.parts(ours), other.parts(theirs)) else { return false };
            if one.0 != another.0 {
                return false;
            }
            due.extend(one.1.into_iter().zip(another.1));
        }
        true
    }

    /// What has to be equal in two schemas that are alike, and the subschemas that have to be alike in turn.
    fn parts(self, schema: &'s Value) -> Option<(Value, Vec<&'s Value>)> {
        let members = match schema {
            Value::Object(members) => members,
            Value::Array(items) => return Some((json!({"length": items.len()}), items.iter().collect())),
            scalar => return Some((scalar.clone(), Vec::new())),
        };
        let (mut plain, mut nested) = (Vec::new(), Vec::from_iter(self.target(schema).ok()?));
        for (keyword, value) in members.iter().filter(|(it, _)| self.heeds(it)) {
            plain.push(keyword.as_str().into());
            match value.as_object().filter(|_| BY_NAME.contains(&keyword.as_str())) {
                Some(by_name) => {
                    plain.push(by_name.keys().cloned().collect());
                    nested.extend(by_name.values());
                }
                None if DATA.contains(&keyword.as_str()) => plain.push(value.clone()),
                None => nested.extend((keyword != "$ref").then_some(value)),
            }
        }
        Some((Value::Array(plain), nested))
    }

    /// Whether `keyword` constrains a value in this dialect.
    pub fn heeds(self, keyword: &str) -> bool {
        !ANNOTATIONS.contains(&keyword) && (self.draft.is_known_keyword(keyword) || keyword == "dependencies")
    }
}
