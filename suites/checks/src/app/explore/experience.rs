//! Which ways to fill an argument have worked. It outlasts sequences and restarts.

use values::Holds;
use values::learned::{Field, Form, GOOD, Meaning, affinity};

use super::source_index::SourceIndex;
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
    pub index: SourceIndex,
    numbers: FxHashMap<(usize, bool), FxHashMap<Field, usize>>,
    affinities: RefCell<FxHashMap<(Place, usize), u32>>,
    scores: FxHashMap<(Place, Way), Score>,
    /// Those of all made-up values together.
    made_up: FxHashMap<Place, Score>,
    /// The prefixes of the ids that have worked, by what the slot is about. All tools share this.
    prefixes: FxHashMap<Vec<String>, FxHashSet<String>>,
    /// Whether each slot has taken a learned value, and whether it has refused any value.
    signs_of_links: FxHashMap<Place, (bool, bool)>,
    /// Whether any slot has done both.
    pub has_links: bool,
    /// For each operation, the ways of its latest call that worked.
    pub last_worked: FxHashMap<usize, Vec<(usize, Way)>>,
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
            self.index.add(self.sources.len(), operation, field);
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
        let by_names =
            *self.affinities.borrow_mut().entry((place, source)).or_insert_with(|| match from.is_offered {
                true => u32::from(
                    from.operation.index == operation.index
                        && ours.holds == Holds::Text
                        && purpose.takes_choices(),
                ),
                false => affinity(ours, purpose, &from.field, &from.operation.nouns),
            });
        let has_worked =
            || self.scores.get(&(place, Way::Learned(source))).is_some_and(|score| score.worked > 0);
        let prefixes =
            self.prefixes.get(&purpose.nouns).filter(|_| purpose.meaning == Meaning::Id && !from.is_ours);
        let affinity = match prefixes {
            _ if by_names == 0 => 0,
            _ if (from.is_offered || self.needs_real_values(place)) && has_worked() => by_names.max(2 * GOOD),
            Some(known) if known.contains(&from.field.prefix) => 100,
            Some(known) if by_names > GOOD / 4 && !self.stands_among(from, known) => GOOD / 4,
            _ => by_names,
        };
        if from.operation.record.borrow().is_shuffled { affinity.min(GOOD / 4) } else { affinity }
    }

    /// Whether its field has also held ids with one of these prefixes. Then they need not be the mark of a kind:
    /// `release-2` and `getting-started` are both pages.
    fn stands_among(
        &self,
        Source { operation, field, is_ours, .. }: &Source,
        prefixes: &FxHashSet<String>,
    ) -> bool {
        let fields = &self.numbers[&(operation.index, *is_ours)];
        let with = |prefix: &String| Field { form: Form::Opaque, prefix: prefix.clone(), ..field.clone() };
        !field.name.is_empty() && prefixes.iter().any(|prefix| fields.contains_key(&with(prefix)))
    }

    /// Whether made-up values have failed there.
    pub fn needs_real_values(&self, place: Place) -> bool {
        self.made_up.get(&place).is_some_and(|score| score.rate() < 0.34)
    }

    /// What to multiply the weight of a way by. It falls quickly with failures, and never to nothing.
    pub fn promise(&self, place: Place, way: Way) -> f64 {
        let own = self.scores.get(&(place, way)).copied().unwrap_or_default().rate().powi(2);
        if matches!(way, Way::Plain | Way::Fresh) && self.needs_real_values(place) { own / 4.0 } else { own }
    }

    pub fn learn(&mut self, operation: &Operation, slot: usize, way: Way, worked: bool) {
        let (place, purpose) = ((operation.index, slot), &operation.slots[slot].1);
        let made_up = matches!(way, Way::Plain | Way::Fresh).then(|| self.made_up.entry(place).or_default());
        for score in made_up.into_iter().chain([self.scores.entry((place, way)).or_default()]) {
            (score.worked, score.tried) = (score.worked + u32::from(worked), score.tried + 1);
        }
        let (has_taken, has_refused) = self.signs_of_links.entry(place).or_default();
        *has_taken |= worked && way.source().is_some();
        *has_refused |= !worked;
        self.has_links |= *has_taken && *has_refused;
        let prefix = way.source().map(|source| &self.sources[source].field.prefix);
        if let Some(prefix) = prefix.filter(|it| worked && !it.is_empty() && purpose.meaning == Meaning::Id) {
            self.prefixes.entry(purpose.nouns.clone()).or_default().insert(prefix.clone());
        }
    }
}
