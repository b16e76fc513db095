//! Which ways to fill an argument have worked. It outlasts sequences and restarts.

use values::learned::{Field, GOOD, affinity};

use crate::app::operation::Operation;
use crate::prelude::*;

/// A server whose keys are data has no end of fields.
const MAX_SOURCES: usize = 4000;

/// Where values come from: one field in the answers of one operation, or one of its arguments.
pub struct Source {
    pub operation: Rc<Operation>,
    pub field: Field,
    /// Whether its values are ours: made up by us, or the ids of records that we created.
    pub is_ours: bool,
    /// Whether they are the choices that a refusal offered.
    pub is_offered: bool,
}

/// How a slot gets its value. A `usize` is the number of a source, or of a guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    Omit,
    Plain,
    /// A name that nothing has yet.
    Fresh,
    Guess(usize),
    Learned(usize),
    /// A learned name, behind the path of the folder that listed it.
    Joined(usize),
    /// A fresh name, in a learned folder.
    Within(usize),
}

impl Way {
    pub fn source(self) -> Option<usize> {
        match self {
            Self::Learned(source) | Self::Joined(source) | Self::Within(source) => Some(source),
            _ => None,
        }
    }
}

/// An operation, and one of its slots.
pub type Place = (usize, usize);

#[derive(Clone, Copy, Default)]
struct Score {
    worked: u32,
    tried: u32,
}

impl Score {
    /// A half before any try.
    fn rate(self) -> f64 {
        f64::from(self.worked + 1) / f64::from(self.tried + 2)
    }
}

#[derive(Default)]
pub struct Experience {
    pub sources: Vec<Source>,
    numbers: FxHashMap<(usize, bool), FxHashMap<Field, usize>>,
    affinities: RefCell<FxHashMap<(Place, usize), u32>>,
    scores: FxHashMap<(Place, Way), Score>,
    /// Those of all made-up values together.
    made_up: FxHashMap<Place, Score>,
}

impl Experience {
    pub fn source(
        &mut self,
        operation: &Rc<Operation>,
        field: &Field,
        is_ours: bool,
        is_offered: bool,
    ) -> Option<usize> {
        let numbers = self.numbers.entry((operation.index, is_ours)).or_default();
        if !numbers.contains_key(field) && self.sources.len() < MAX_SOURCES {
            numbers.insert(field.clone(), self.sources.len());
            self.sources.push(Source {
                operation: operation.clone(),
                field: field.clone(),
                is_ours,
                is_offered,
            });
        }
        numbers.get(field).copied()
    }

    /// How well a source suits a slot: by its names, or because it has worked where made-up values do not.
    pub fn affinity(&self, operation: &Operation, slot: usize, source: usize) -> u32 {
        let (place, (ours, purpose), from) =
            ((operation.index, slot), &operation.slots[slot], &self.sources[source]);
        let by_names = *self.affinities.borrow_mut().entry((place, source)).or_insert_with(|| {
            let affinity = affinity(ours, purpose, &from.field, &from.operation.nouns);
            match from.is_offered && from.operation.index == operation.index {
                true if affinity > 0 || ours.holds == values::Holds::Text && purpose.takes_choices() => {
                    affinity.max(GOOD)
                }
                _ => affinity,
            }
        });
        let score = self.scores.get(&(place, Way::Learned(source))).copied().unwrap_or_default();
        if score.worked > 0 && self.needs_real_values(place) { by_names.max(GOOD) } else { by_names }
    }

    /// Whether made-up values have failed there.
    pub fn needs_real_values(&self, place: Place) -> bool {
        self.made_up.get(&place).is_some_and(|score| score.tried >= 2 && score.rate() <= 0.25)
    }

    /// What to multiply the weight of a way by. It falls quickly with failures, and never to nothing.
    pub fn promise(&self, place: Place, way: Way) -> f64 {
        self.scores.get(&(place, way)).copied().unwrap_or_default().rate().powi(2)
    }

    pub fn learn(&mut self, place: Place, way: Way, worked: bool) {
        let made_up = matches!(way, Way::Plain | Way::Fresh).then(|| self.made_up.entry(place).or_default());
        for score in made_up.into_iter().chain([self.scores.entry((place, way)).or_default()]) {
            (score.worked, score.tried) = (score.worked + u32::from(worked), score.tried + 1);
        }
    }

    /// Whether any learned value has worked where made-up ones do not.
    pub fn has_links(&self) -> bool {
        let is_a_link = |((place, way), score): (&(Place, Way), &Score)| {
            way.source().is_some()
                && score.worked > 0
                && self.made_up.get(place).is_none_or(|it| it.worked == 0)
        };
        self.scores.iter().any(is_a_link)
    }
}
