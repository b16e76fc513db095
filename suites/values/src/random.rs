//! Any value of a shape.

use protocol::model::Choices;
use serde_json::Value;

use crate::examples::number;
use crate::facts::Number;
use crate::shape::{Kind, List, Member, Shape};

pub fn value(shape: &Shape, choices: &mut Choices<'_>) -> Value {
    match choices.pick(&shape.kinds) {
        None => Value::Null,
        Some(Kind::Listed(values)) => choices.pick(values).cloned().unwrap_or_default(),
        Some(Kind::Number(bounds)) => any_number(bounds, choices),
        Some(Kind::Text(text)) if choices.one_in(2) => text.draw(choices).into(),
        Some(Kind::Text(text)) => choices.pick(&[vec![text.plain(0)], text.edges()].concat()).cloned().into(),
        Some(Kind::List(list)) => items(list, choices),
        Some(Kind::Object(object)) => object.members.iter().filter_map(|it| member(it, choices)).collect(),
    }
}

fn any_number(bounds: &Number, choices: &mut Choices<'_>) -> Value {
    if choices.one_in(2) {
        return choices.pick(&bounds.edges()).cloned().unwrap_or_default();
    }
    // A thousand steps from the allowed number that is nearest to zero, each way.
    let (min, max, origin) = (bounds.min, bounds.max, 0.0_f64.clamp(bounds.min, bounds.max));
    let step = bounds.step.unwrap_or(((max - min) / 1024.0).min(0.125));
    let [down, up] = [origin - min, max - origin].map(|room| ((room / step) as usize).min(1000));
    let steps = choices.within(0..=up + down);
    let steps = if steps <= up { steps as f64 } else { -((steps - up) as f64) };
    number((origin + steps * step).clamp(min, max))
}

fn items(list: &List, choices: &mut Choices<'_>) -> Value {
    let [least, most] = [list.min, list.max].map(|count| count.saturating_sub(list.prefix.len()));
    let more = list.item.as_deref().map(|item| std::iter::repeat_n(item, choices.within(least..=most)));
    list.prefix.iter().chain(more.into_iter().flatten()).map(|item| value(item, choices)).collect()
}

fn member(Member { name, required, shape }: &Member, choices: &mut Choices<'_>) -> Option<(String, Value)> {
    (*required || choices.one_in(2)).then(|| (name.clone(), value(shape, choices)))
}
