//! What the subschemas of one value say about it together.

use serde_json::Value;

use crate::graph::{Graph, Id};

/// Roughly the bytes of the largest value that we build.
pub const MAX_WEIGHT: usize = 64 * 1024;

/// Subschemas that all apply to one value.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub graph: &'a Graph,
    pub ids: &'a [Id],
}

impl<'a> Facts<'a> {
    pub fn each(self, keyword: &'a str) -> impl Iterator<Item = &'a Value> {
        self.ids.iter().filter_map(move |id| self.graph[*id].own.get(keyword))
    }

    pub fn numbers(self, keyword: &'a str) -> impl Iterator<Item = f64> {
        self.each(keyword).filter_map(Value::as_f64)
    }

    pub fn at_least(self, keyword: &'a str) -> usize {
        self.numbers(keyword).fold(0.0, f64::max) as usize
    }

    pub fn at_most(self, keyword: &'a str) -> usize {
        self.numbers(keyword).fold(f64::INFINITY, f64::min) as usize
    }

    pub fn allows(self, type_name: &str) -> bool {
        let names = |name: &Value| name == type_name || (name == "number" && type_name == "integer");
        self.each("type").all(|types| types.as_array().map_or(names(types), |types| types.iter().any(names)))
    }

    pub fn listed(self) -> Option<Vec<Value>> {
        let mut lists = self.each("enum").filter_map(Value::as_array);
        let constant = self.each("const").next().map(|value| vec![value.clone()]);
        let mut values = constant.or_else(|| Some(lists.next()?.iter().take(64).cloned().collect()))?;
        lists.for_each(|list| values.retain(|value| list.contains(value)));
        Some(values)
    }

    pub fn number(self) -> Option<Number> {
        let integer = !self.allows("number");
        let step = self.numbers("multipleOf").next().or(integer.then_some(1.0));
        // Draft 4 spells an exclusive bound as a flag beside the inclusive one.
        let excluded = |keyword, inclusive| {
            let flagged = self.each(keyword).any(|flag| flag == true);
            self.numbers(keyword).chain(self.numbers(inclusive).filter(move |_| flagged))
        };
        let above = excluded("exclusiveMinimum", "minimum").map(|bound| bound + margin(bound));
        let below = excluded("exclusiveMaximum", "maximum").map(|bound| bound - margin(bound));
        let min = self.numbers("minimum").chain(above).fold(f64::NEG_INFINITY, f64::max);
        let max = self.numbers("maximum").chain(below).fold(f64::INFINITY, f64::min);
        let (min, max) =
            step.map_or((min, max), |step| ((min / step).ceil() * step, (max / step).floor() * step));
        (min <= max).then_some(Number { min, max, step, integer })
    }
}

/// The largest integer that every JSON parser keeps exact.
pub const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub struct Number {
    /// Inclusive, and infinite where the schema sets no bound.
    pub min: f64,
    pub max: f64,
    pub step: Option<f64>,
    pub integer: bool,
}

pub fn margin(bound: f64) -> f64 {
    (bound.abs() * 1e-12).max(1e-9)
}
