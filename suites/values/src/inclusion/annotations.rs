//! What a schema says of each place in a value without constraining it.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::gap::{MAX_DEPTH, Place};
use super::source::Source;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotation<'s> {
    /// Those of all the alternatives and references for the place.
    pub descriptions: Vec<&'s str>,
    pub default: Option<&'s Value>,
}

/// By path, as in a [`Gap`](super::Gap). A definition that is used twice stands under the first of its shortest paths.
pub fn annotations(schema: &Value) -> BTreeMap<String, Annotation<'_>> {
    let (mut found, mut met) = (BTreeMap::<_, Annotation>::new(), FxHashSet::default());
    let Ok(source) = Source::new(schema) else { return found };
    let mut due = VecDeque::from([(schema, Place::default())]);
    while let Some((schema, at)) = due.pop_front() {
        if at.depth > MAX_DEPTH || !met.insert(std::ptr::from_ref(schema)) {
            continue;
        }
        let annotation = found.entry(at.path.clone()).or_default();
        annotation.descriptions.extend(schema["description"].as_str());
        annotation.default = annotation.default.or(schema.get("default").filter(|it| !it.is_null()));
        let branches =
            ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|it| schema[it].as_array()).flatten();
        for in_place in branches.chain(source.target(schema).ok().flatten()).rev() {
            due.push_front((in_place, at.clone()));
        }
        due.extend(
            schema["properties"].as_object().into_iter().flatten().map(|(name, it)| (it, at.member(name))),
        );
        due.extend(schema.get("additionalProperties").map(|it| (it, at.member("*"))));
        due.extend(schema.get("items").map(|it| (it, at.below("[]"))));
    }
    found
}
