//! Values that fit a subject's JSON Schemas, URI templates and prompts, values that just miss, and values that
//! are learned from its answers.
//!
//! Schemas come from the subject, so all work here is bounded, and nothing is fetched. A generated URL or
//! host name ends in `.invalid`.

mod ecma;
mod examples;
mod facts;
pub mod foreign;
pub mod formats;
mod graph;
pub mod inclusion;
mod keywords;
pub mod learned;
mod misses;
mod own_regex;
mod pattern;
mod random;
mod sampling;
mod schema;
mod shape;
mod slots;
mod strings;
mod text;
mod unusable;

use std::path::PathBuf;
use std::rc::Rc;

use protocol::gate::{Gate, Guard};
use protocol::model::Choices;
use serde_json::Value;

pub use examples::is_extreme;
pub use jsonschema::Draft;
pub use misses::{Miss, NearMiss};
pub use own_regex::own_regex;
pub use sampling::samples;
pub use schema::{Fit, Misfit, Schema, Undeclared, dialect_of, metaschema_flaw};
pub use slots::{Holds, Slot};
pub use strings::{PromptArguments, Template};
pub use text::is_harmless;
pub use unusable::Unusable;

use shape::Shape;

/// Values for one schema. Each has been confirmed by the `jsonschema` crate: to fit, or to miss.
#[derive(Clone)]
pub struct Values {
    schema: Rc<Schema>,
    shape: Rc<Shape>,
    plain: Value,
    /// For a tool's arguments: what limits them, and the folder that it may write to.
    guard: Option<(Rc<Guard>, PathBuf)>,
}

impl Values {
    pub fn new(schema: &Value) -> Result<Self, Unusable> {
        let schema = Schema::new(schema)?;
        let shape = Shape::of(schema.graph()).ok_or(Unusable::NoValue)?;
        let plain = examples::plain_candidates(&shape)
            .chain(sampling::some(|choices| random::value(&shape, choices)))
            .find(|value| schema.accepts(value))
            .ok_or(Unusable::NoValue)?;
        Ok(Self { schema: Rc::new(schema), shape: Rc::new(shape), plain, guard: None })
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The least surprising value: only what is required, from the schema's own defaults and examples.
    pub fn plain(&self) -> &Value {
        &self.plain
    }

    pub fn slots(&self) -> Vec<Slot> {
        Slot::all(&self.shape)
    }

    /// The same values, built around another plain one.
    pub fn with_plain(self, plain: Value) -> Self {
        Self { plain, ..self }
    }

    /// The same values as arguments of a tool, but only such as the gate admits.
    pub fn for_tool(mut self, gate: &Gate, name: &str) -> Result<Self, Unusable> {
        let Some(guard) = gate.guard(name) else { return Ok(self) };
        self.guard = Some((guard.clone(), gate.folder_for(&guard).into()));
        let plain = self.made_safe(self.plain.clone());
        // The user's own arguments need not fit.
        match self.is_safe(&plain) && (self.schema.accepts(&plain) || !self.schema.accepts(&self.plain)) {
            true => Ok(self.with_plain(plain)),
            false => Err(Unusable::NoSafeValue),
        }
    }

    fn made_safe(&self, mut value: Value) -> Value {
        self.guard.iter().for_each(|(guard, folder)| guard.make_safe(&mut value, folder));
        value
    }

    fn is_safe(&self, value: &Value) -> bool {
        self.guard.iter().all(|(guard, folder)| guard.admits(value, folder))
    }

    fn is_usable(&self, value: &Value) -> bool {
        self.schema.accepts(value) && self.is_safe(value)
    }

    /// Valid values at the edges of what the schema allows, the most telling first.
    pub fn boundaries(&self) -> Vec<Value> {
        let mut found = Vec::new();
        for value in examples::edges(&self.shape, &self.plain).into_iter().map(|value| self.made_safe(value))
        {
            if value != self.plain && !found.contains(&value) && self.is_usable(&value) {
                found.push(value);
            }
        }
        found
    }

    /// The plain value with one thing wrong in each. Those that no subject can use come first.
    pub fn near_misses(&self) -> Vec<NearMiss> {
        let mut found = misses::of(&self.shape, &self.plain);
        found.retain(|miss| {
            matches!(self.schema.check(&miss.value), Fit::Breaks(_)) && self.is_safe(&miss.value)
        });
        found.sort_by_key(|miss| (!miss.kind.is_unusable(), !miss.is_required));
        found
    }

    /// Any valid value.
    pub fn draw(&self, choices: &mut Choices<'_>) -> Value {
        let value = self.made_safe(random::value(&self.shape, choices));
        if self.is_usable(&value) { value } else { self.plain.clone() }
    }
}

#[cfg(test)]
mod tests;
