//! Values that break a schema in one place.

use std::fmt;

use serde_json::{Value, json};

use crate::examples::{members_for, number, plain};
use crate::facts::MAX_WEIGHT;
use crate::shape::{Kind, Member, Shape};

const MAX_MISSES: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    MissingRequired,
    /// A value that no coercion could turn into the right type, such as `"x"` for a number.
    Uncoercible,
    /// A wrong type that a subject may coerce or replace with a default, or an absence that it may fill.
    Coercible,
    /// The right type, but outside its bounds, list or pattern.
    OutOfRange,
    ExtraProperty,
}

impl Miss {
    /// Whether a subject can only refuse the value or do without it.
    pub fn is_unusable(self) -> bool {
        matches!(self, Self::MissingRequired | Self::Uncoercible)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NearMiss {
    pub kind: Miss,
    /// The member that is wrong, such as `filter.limit`; empty for the value as a whole.
    pub path: String,
    /// Whether the schema requires that member, and each one on the way to it.
    pub is_required: bool,
    /// What stands at `path`, if anything.
    pub wrong: Option<Value>,
    /// The whole value.
    pub value: Value,
}

impl fmt::Display for NearMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clip = |text: &str| protocol::text::clip(text, 60).into_owned();
        match &self.wrong {
            Some(wrong) => write!(f, "{} set to {}", clip(&self.path), clip(&wrong.to_string())),
            None => write!(f, "the required {} left out", clip(&self.path)),
        }
    }
}

/// Misses inside `base`. The type of `base` itself is kept, since arguments have to be an object.
pub fn of(shape: &Shape, base: &Value) -> Vec<NearMiss> {
    let mut found = Vec::new();
    let Some((kind, object)) = shape.kinds.iter().find_map(|kind| match kind {
        Kind::Object(object) => Some((kind, object)),
        _ => None,
    }) else {
        return found;
    };
    let base = members_for(kind, shape, base);
    let mut add = |kind, name: &str, required: bool, inner: Option<NearMiss>| {
        let mut members = base.clone();
        match &inner {
            Some(inner) => members.insert(name.to_owned(), inner.value.clone()),
            None => members.remove(name),
        };
        let is_required = required && inner.as_ref().is_none_or(|inner| inner.is_required);
        let (path, wrong) = inner.map_or_else(Default::default, |inner| (inner.path, inner.wrong));
        let path = if path.is_empty() { name.to_owned() } else { format!("{name}.{path}") };
        found.push(NearMiss { kind, path, is_required, wrong, value: members.into() });
    };
    for Member { name, required, shape } in object.members.iter().take(MAX_MISSES / 4) {
        let may_be_filled = shape.has_default || allows_null(shape);
        if *required {
            add(if may_be_filled { Miss::Coercible } else { Miss::MissingRequired }, name, true, None);
        }
        let own = base.get(name).cloned().unwrap_or_else(|| plain(shape));
        let nested = of(shape, &own).into_iter().take(8);
        for miss in wrong_values(shape).into_iter().map(whole).chain(nested) {
            let excused = miss.kind.is_unusable() && may_be_filled;
            add(if excused { Miss::Coercible } else { miss.kind }, name, *required, Some(miss));
        }
    }
    add(Miss::ExtraProperty, "caliperExtra", false, Some(whole((Miss::ExtraProperty, true.into()))));
    found.truncate(MAX_MISSES);
    found
}

fn whole((kind, value): (Miss, Value)) -> NearMiss {
    NearMiss { kind, path: String::new(), is_required: true, wrong: Some(value.clone()), value }
}

fn allows_null(shape: &Shape) -> bool {
    shape.kinds.iter().any(|kind| matches!(kind, Kind::Listed(values) if values.contains(&Value::Null)))
}

fn wrong_values(shape: &Shape) -> Vec<(Miss, Value)> {
    let never_text = shape.kinds.iter().all(|kind| matches!(kind, Kind::Number(_) | Kind::Object(_)));
    let mut wrong = vec![(if never_text { Miss::Uncoercible } else { Miss::Coercible }, json!("x"))];
    if matches!(&shape.kinds[0], Kind::Listed(values) if values[0].is_string())
        || matches!(&shape.kinds[0], Kind::Text(_))
    {
        wrong.clear();
    }
    let out_of_range = match &shape.kinds[0] {
        Kind::Listed(values) if values[0].is_string() => vec![json!("caliper-not-listed")],
        Kind::Number(bounds) => {
            let outside = [bounds.min - 1.0, bounds.max + 1.0].into_iter();
            outside.filter(|number| number.is_finite()).map(number).collect()
        }
        Kind::Text(text) => {
            let lengths =
                [text.min.checked_sub(1), text.max.checked_add(1).filter(|length| *length < MAX_WEIGHT)];
            let sized =
                lengths.into_iter().flatten().filter(|_| text.is_free()).map(|n| json!("x".repeat(n)));
            sized.chain(text.has_pattern().then(|| json!("¿ no match ?"))).collect()
        }
        Kind::List(list) => Vec::from_iter((list.min > 0).then(|| json!([]))),
        _ => Vec::new(),
    };
    wrong.extend(out_of_range.into_iter().map(|value| (Miss::OutOfRange, value)));
    wrong.extend([json!({"caliper": []}), json!(1.5), Value::Null].map(|value| (Miss::Coercible, value)));
    wrong
}
