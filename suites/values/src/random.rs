//! A shape as a proptest strategy.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use serde_json::Value;

use crate::examples::number;
use crate::facts::Number;
use crate::shape::{Kind, List, Member, Shape};

pub fn strategy(shape: &Shape) -> BoxedStrategy<Value> {
    Union::new(shape.kinds.iter().map(|kind| match kind {
        Kind::Listed(values) => select(values.clone()).boxed(),
        Kind::Number(bounds) => numbers(bounds),
        Kind::Text(text) => {
            let edges: Vec<_> = std::iter::once(text.plain(0)).chain(text.edges()).collect();
            prop_oneof![select(edges), text.strategy()].prop_map(Value::from).boxed()
        }
        Kind::List(list) => lists(list),
        Kind::Object(object) => {
            let members: Vec<_> = object.members.iter().map(member).collect();
            members.prop_map(|members| members.into_iter().flatten().collect()).boxed()
        }
    }))
    .boxed()
}

fn numbers(bounds: &Number) -> BoxedStrategy<Value> {
    // A thousand steps from the allowed number that is nearest to zero, each way.
    let (min, max, origin) = (bounds.min, bounds.max, 0.0_f64.clamp(bounds.min, bounds.max));
    let step = bounds.step.unwrap_or(((max - min) / 1024.0).min(0.125));
    let steps = ((min - origin) / step).max(-1000.0) as i32..=((max - origin) / step).min(1000.0) as i32;
    let near = steps.prop_map(move |steps| number((origin + f64::from(steps) * step).clamp(min, max)));
    prop_oneof![near, select(bounds.edges())].boxed()
}

fn lists(list: &List) -> BoxedStrategy<Value> {
    let prefix: Vec<_> = list.prefix.iter().map(strategy).collect();
    let more = list.min.saturating_sub(prefix.len())..=list.max.saturating_sub(prefix.len());
    let rest = match &list.item {
        Some(item) => proptest::collection::vec(strategy(item), more).boxed(),
        None => Just(Vec::new()).boxed(),
    };
    (prefix, rest).prop_map(|(prefix, rest)| prefix.into_iter().chain(rest).collect()).boxed()
}

fn member(Member { name, required, shape }: &Member) -> BoxedStrategy<Option<(String, Value)>> {
    let name = name.clone();
    let member = strategy(shape).prop_map(move |value| (name.clone(), value));
    if *required { member.prop_map(Some).boxed() } else { proptest::option::of(member).boxed() }
}
