//! Sequences whose choices are a coverage-guided fuzzer's bytes.
//!
//! The explorer learns as it goes, so the same choices would not give the same steps twice. Here a tour learns once
//! which answers feed which calls, and the bytes only choose among those calls and fill in their other arguments.

use std::collections::BTreeSet;

use protocol::model::Choices;
use protocol::sequence::{Step, literal, names_in};
use values::learned::{Meaning, Purpose};
use values::{Slot, is_harmless};

use super::arguments::may_be_sent;
use super::field::Field;
use crate::app::{Application, Trace};
use crate::prelude::*;

/// The most steps that one call may need before it.
const MAX_SOURCES: usize = 5;

/// One way to call each operation, in the order of the tour.
#[derive(Default)]
pub struct Recipes(Vec<Recipe>);

struct Recipe {
    trace: Rc<Trace>,
    /// The places in the trace of the steps that gave the call its values, and of the call.
    sources: BTreeSet<usize>,
    call: usize,
}

impl Recipes {
    /// Takes each operation's first call that worked or, until there is one, its first try.
    pub fn learn(&mut self, trace: Trace) {
        let trace = Rc::new(trace);
        for (call, played) in trace.played.iter().enumerate() {
            let mut sources = trace.with_sources([call]);
            sources.remove(&call);
            let (is_short, recipe) =
                (sources.len() <= MAX_SOURCES, Recipe { trace: trace.clone(), sources, call });
            match self
                .0
                .iter_mut()
                .find(|known| known.trace.played[known.call].operation.index == played.operation.index)
            {
                Some(known) if is_short && played.worked() && !known.has_worked() => *known = recipe,
                None if is_short => self.0.push(recipe),
                _ => {}
            }
        }
    }

    /// The operations that have worked.
    pub fn working(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|it| it.has_worked()).map(|it| it.trace.played[it.call].operation.to_string())
    }

    /// Up to `most` calls, each after the steps that it needs. It is empty if no handler may run. The first field of
    /// `bytes` chooses the calls, and each other one an argument.
    pub fn sequence(&self, app: &Application, bytes: &[u8], most: usize) -> Vec<Step> {
        let (calls, arguments) = bytes.split_at(bytes.len().min(Field::BYTES));
        // Its first two bytes have chosen the kind of stream and the revision.
        let (mut choices, mut arguments) =
            (Choices::Bytes(calls.get(2..).unwrap_or_default()), Choices::Bytes(arguments));
        let (mut steps, mut made) = (Vec::new(), Vec::new());
        for _ in 0..choices.weighted(&[(8, 1), (4, 2), (2, 3), (1, 6), (1, Field::BYTES - 3)]).min(most) {
            let Some(Recipe { trace, sources, call }) = choices.pick(&self.0) else { break };
            let missing = sources.iter().filter(|source| !made.contains(&(Rc::as_ptr(trace), **source)));
            for place in missing.chain([call]).copied().collect::<Vec<_>>() {
                made.push((Rc::as_ptr(trace), place));
                steps.push(vary(app, trace, place, &mut arguments));
            }
        }
        let used: FxHashSet<_> = steps.iter().flat_map(Step::uses).collect();
        steps.iter_mut().for_each(|step| step.save.retain(|name, _| used.contains(name)));
        steps
    }
}

impl Recipe {
    fn has_worked(&self) -> bool {
        self.trace.played[self.call].worked()
    }
}

/// A step of the trace, with each change to its arguments that fits and is safe to send.
fn vary(app: &Application, trace: &Trace, place: usize, choices: &mut Choices<'_>) -> Step {
    let (operation, base) = (&trace.played[place].operation, &trace.played[place].step);
    let mut step = Step { save: base.save.clone(), ..base.again() };
    for (slot, purpose) in &operation.slots {
        let is_learned = base
            .arguments
            .pointer(&slot.pointer)
            .is_some_and(|template| names_in(template).iter().any(|name| trace.saved.contains_key(name)));
        if let Some(value) = choose(slot, purpose, is_learned, !operation.reads(), &Field::read(choices))
            .filter(|it| is_harmless(it, &slot.name))
        {
            let mut changed = step.arguments.clone();
            slot.set(&mut changed, literal(&value));
            if may_be_sent(app, trace, operation, &changed) {
                step.arguments = changed;
            }
        }
    }
    step
}

/// `None` leaves the argument as it was.
fn choose(slot: &Slot, purpose: &Purpose, is_learned: bool, writes: bool, field: &Field) -> Option<Value> {
    match purpose.meaning {
        Meaning::Host | Meaning::Pace => None,
        // Most other ids name nothing, and end the call at its first line.
        _ if is_learned => field.edge(slot),
        // Guided by coverage, text could come to name a real file, or to be a command that does something.
        Meaning::Code | Meaning::Sql => field.value(slot, false),
        Meaning::Path => field.value(slot, !writes),
        _ => field.value(slot, true),
    }
}
