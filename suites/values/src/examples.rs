//! The fixed values of a shape: the plain one, and those at its edges.

use serde_json::{Map, Value};

use crate::facts::{MAX_SAFE_INTEGER, Number};
use crate::shape::{Kind, List, Object, Shape};

/// The most edges that one shape has.
const MAX_EDGES: usize = 48;

/// Whether `value` holds a number so large that, as a count or a duration, it could keep a tool busy for good.
pub fn is_extreme(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_some_and(|number| number.abs() > 1e4),
        Value::Array(items) => items.iter().any(is_extreme),
        Value::Object(members) => members.values().any(is_extreme),
        _ => false,
    }
}

#[derive(Clone, Copy, Default)]
struct Style {
    ignore_suggestions: bool,
    with_optional: bool,
    /// Values built with different numbers differ where they can.
    nth: usize,
}

/// In order of preference. A schema's own default may well be invalid, so some do without.
pub fn plain_candidates(shape: &Shape) -> impl Iterator<Item = Value> {
    let styles = [(false, false), (true, false), (false, true), (true, true)];
    let styles =
        styles.map(|(ignore_suggestions, with_optional)| Style { ignore_suggestions, with_optional, nth: 0 });
    let built = styles.into_iter().flat_map(|style| shape.kinds.iter().map(move |kind| of_kind(kind, style)));
    shape.suggested.iter().cloned().chain(built)
}

pub fn plain(shape: &Shape) -> Value {
    of_shape(shape, Style::default())
}

fn of_shape(shape: &Shape, style: Style) -> Value {
    let mut suggested = shape.suggested.iter().filter(|value| !value.is_null() && !style.ignore_suggestions);
    suggested.nth(style.nth).cloned().unwrap_or_else(|| of_kind(&shape.kinds[0], style))
}

fn of_kind(kind: &Kind, style: Style) -> Value {
    match kind {
        Kind::Listed(values) => values[style.nth % values.len()].clone(),
        Kind::Number(number) => {
            let first = number.snap(1.0);
            let offset = style.nth as f64 * number.step.unwrap_or(1.0);
            number.nearest(if first + offset <= number.max { first + offset } else { number.max - offset })
        }
        Kind::Text(text) => text.plain(style.nth).into(),
        Kind::List(list) => of_length(list, list.min.max(list.prefix.len()).max(1).min(list.max), style),
        Kind::Object(object) => {
            let wanted = object.members.iter().enumerate();
            let wanted = wanted
                .filter(|(index, member)| member.required || style.with_optional || *index < object.min);
            wanted.map(|(_, member)| (member.name.clone(), of_shape(&member.shape, style))).collect()
        }
    }
}

fn of_length(list: &List, length: usize, style: Style) -> Value {
    let shapes = list.prefix.iter().chain(list.item.as_deref().into_iter().cycle()).take(length);
    let nth = |index| style.nth + if list.unique { index } else { 0 };
    shapes.enumerate().map(|(index, shape)| of_shape(shape, Style { nth: nth(index), ..style })).collect()
}

impl Number {
    fn snap(&self, wanted: f64) -> f64 {
        let on_step =
            self.step.map(|step| (wanted / step).round() * step).filter(|number| number.is_finite());
        on_step.unwrap_or(wanted).clamp(self.min, self.max)
    }

    /// The allowed number that is closest to `wanted`.
    pub fn nearest(&self, wanted: f64) -> Value {
        number(self.snap(wanted))
    }

    pub fn edges(&self) -> Vec<Value> {
        let far = if self.integer { MAX_SAFE_INTEGER } else { 1e308 };
        let wanted = [far, 0.0, -far, -1.0, 0.5, 100.0, 2_147_483_648.0, 5e-324];
        let mut edges = Vec::new();
        for edge in wanted.map(|wanted| self.nearest(wanted)) {
            if !edges.contains(&edge) {
                edges.push(edge);
            }
        }
        edges
    }
}

/// A whole number is written without a fraction, which strict subjects need for an integer.
pub fn number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER {
        (number as i64).into()
    } else {
        number.into()
    }
}

/// Values at the edges of `shape`. Of an object, the members that are not being varied stay as in `base`.
pub fn edges(shape: &Shape, base: &Value) -> Vec<Value> {
    interleave(shape.kinds.iter().map(|kind| match kind {
        Kind::Listed(values) => values.iter().take(8).cloned().collect(),
        Kind::Number(number) => number.edges(),
        Kind::Text(text) => text.edges().into_iter().map(Value::from).collect(),
        Kind::List(list) => list_edges(list),
        Kind::Object(object) => object_edges(object, &members_for(kind, shape, base)),
    }))
}

/// The members of `base` if it can be of this `kind`, else plain ones.
pub fn members_for(kind: &Kind, shape: &Shape, base: &Value) -> Map<String, Value> {
    let mut objects = shape.kinds.iter().filter(|kind| matches!(kind, Kind::Object(_)));
    let is_first = objects.next().is_some_and(|first| std::ptr::eq(first, kind));
    let own = || of_kind(kind, Style::default()).as_object().cloned();
    base.as_object().filter(|_| is_first).cloned().or_else(own).unwrap_or_default()
}

fn list_edges(list: &List) -> Vec<Value> {
    let mut found = Vec::from([list.min, list.max].map(|length| of_length(list, length, Style::default())));
    if let Some(first) = list.prefix.first().or(list.item.as_deref()).filter(|_| list.max > 0) {
        let base = of_length(list, list.min.max(1), Style::default());
        found.extend(edges(first, &base[0]).into_iter().map(|edge| {
            let mut items = base.clone();
            items[0] = edge;
            items
        }));
    }
    found
}

/// First every member at an edge together, as that is what makes a sum overflow; then one at a time.
fn object_edges(object: &Object, base: &Map<String, Value>) -> Vec<Value> {
    let members = object.members.iter().take(MAX_EDGES);
    let by_member: Vec<_> =
        members.map(|m| (&m.name, edges(&m.shape, base.get(&m.name).unwrap_or(&Value::Null)))).collect();
    let changed = |changes: &mut dyn Iterator<Item = (&String, &Value)>| {
        base.clone().into_iter().chain(changes.map(|(name, value)| (name.clone(), value.clone()))).collect()
    };
    let full = object.members.iter().map(|m| (m.name.clone(), plain(&m.shape))).chain(base.clone()).collect();
    let together = (0..4)
        .map(|nth| changed(&mut by_member.iter().filter_map(|(name, edges)| Some((*name, edges.get(nth)?)))));
    let singly = (0..MAX_EDGES)
        .flat_map(|nth| by_member.iter().filter_map(move |(name, e)| Some((*name, e.get(nth)?))));
    let singly = singly.map(|change| changed(&mut std::iter::once(change)));
    std::iter::once(full).chain(together).chain(singly).take(MAX_EDGES).collect()
}

/// The first of each list, then the second of each, and so on.
fn interleave(lists: impl Iterator<Item = Vec<Value>>) -> Vec<Value> {
    let mut ranked: Vec<_> = lists.flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, value)| value).take(MAX_EDGES).collect()
}
