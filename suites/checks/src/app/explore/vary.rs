//! A call that worked, with one thing changed.

use std::collections::BTreeSet;

use protocol::model::hard;
use protocol::sequence::{Step, literal};
use values::learned::Meaning;
use values::{Holds, is_extreme};

use super::Sequence;
use super::planning::Aim;
use crate::app::operation::Operation;
use crate::prelude::*;

#[derive(Clone, Copy)]
enum Change {
    /// Any value from the pool, however unlikely.
    OtherWay,
    /// An edge of what the schema allows.
    Edge,
    /// A number at the end of the data that the answer showed.
    Boundary,
    HardText,
    /// The value of another argument, as when a folder is moved into itself.
    Sibling,
    /// The two the other way round, which may close a circle.
    Swap,
    /// One more item in its list, or none at all.
    List,
    Null,
}

impl Sequence<'_, '_, '_> {
    pub(super) fn varied(&mut self, step: usize) -> Option<Step> {
        let (operation, base) = (self.played(step).operation.clone(), self.played(step).step.again());
        (0..6).find_map(|_| {
            let (slot, mut arguments) = (self.choices().below(operation.slots.len()), base.arguments.clone());
            let is_changed =
                self.change(&operation, slot, step, &mut arguments)? && arguments != base.arguments;
            is_changed.then(|| Step { arguments, ..base.clone() })
        })
    }

    fn change(
        &mut self,
        operation: &Operation,
        slot: usize,
        step: usize,
        arguments: &mut Value,
    ) -> Option<bool> {
        use Change::*;
        let (ours, purpose) = operation.slots.get(slot)?;
        let is_fixed = matches!(purpose.meaning, Meaning::Host | Meaning::Pace);
        let is_free_text =
            ours.holds == Holds::Text && ours.format.is_empty() && purpose.meaning != Meaning::Date;
        let siblings = (0..operation.slots.len())
            .filter(|other| *other != slot && operation.slots[*other].1.meaning == purpose.meaning);
        let has_siblings =
            usize::from(purpose.meaning != Meaning::Other && siblings.clone().next().is_some());
        let change = self.choices().weighted(&[
            (6, OtherWay),
            (6, Edge),
            (12 * usize::from(ours.holds == Holds::Number), Boundary),
            (3 * usize::from(is_free_text), HardText),
            (8 * has_siblings, Sibling),
            (8 * has_siblings, Swap),
            (12 * usize::from(ours.list().is_some()), List),
            (1, Null),
        ]);
        let template = match change {
            _ if is_fixed => return None,
            OtherWay => {
                let ways =
                    self.ways(operation, slot, true).into_iter().map(|(weight, way)| (weight.sqrt(), way));
                let way = self.weighted(&ways.collect::<Vec<_>>())?;
                return Some(self.fill(operation, slot, way, Aim::Any, arguments));
            }
            // A huge amount has kept it busy before.
            Edge => literal(
                self.choices()
                    .pick(&ours.edges)
                    .filter(|it| !is_extreme(it) || operation.record.borrow().setbacks == 0)?,
            ),
            Boundary => {
                let ends = Vec::from_iter(self.ends(step));
                (*self.choices().pick(&ends)?).into()
            }
            HardText => literal(&hard::text(self.choices()).into()),
            Sibling | Swap => {
                let is_given =
                    |other: &usize| arguments.pointer(&operation.slots[*other].0.pointer).is_some();
                let siblings: Vec<_> = siblings.filter(is_given).collect();
                let other = &operation.slots[*self.choices().pick(&siblings)?].0;
                let (theirs, own) =
                    (arguments.pointer(&other.pointer)?.clone(), arguments.pointer(&ours.pointer).cloned());
                own.filter(|_| matches!(change, Swap)).into_iter().for_each(|own| other.set(arguments, own));
                theirs
            }
            List => return self.change_list(operation, slot, arguments),
            Null => Value::Null,
        };
        Some(self.set(operation, slot, template, arguments))
    }

    fn change_list(&mut self, operation: &Operation, slot: usize, arguments: &mut Value) -> Option<bool> {
        let (list, other) = (operation.slots[slot].0.list()?, self.plan(operation, Aim::Any).step.arguments);
        let items = arguments.pointer_mut(list)?.as_array_mut()?;
        match self.choices().below(5) {
            0 => items.clear(),
            1 | 2 => items.push(items.first()?.clone()),
            _ => items.push(other.pointer(list)?.get(0)?.clone()),
        }
        Some(self.may_be_sent(operation, arguments))
    }

    /// The numbers around each count that an answer shows: of its lines, of the values in a field, or outright.
    pub(super) fn ends(&self, step: usize) -> BTreeSet<i64> {
        let played = self.played(step);
        let mut counts = FxHashMap::<_, i64>::default();
        played.found.iter().for_each(|found| *counts.entry(&found.field).or_default() += 1);
        let lines =
            played.answer().get("content").at(0).get("text").as_str().map(|text| text.lines().count() as i64);
        let stated = played
            .found
            .iter()
            .filter_map(|found| found.value.as_i64().or_else(|| found.value.as_str()?.parse().ok()));
        let all = counts
            .into_values()
            .chain(lines)
            .chain(stated.take(8).filter(|number| (0..1000).contains(number)));
        all.chain([0]).flat_map(|count| [count - 1, count, count + 1]).collect()
    }
}
