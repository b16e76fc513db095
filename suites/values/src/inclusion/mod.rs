//! Whether one schema, the outer, accepts every value of another, the inner.
//!
//! The values in question have only the properties that the inner schema declares, so that a further optional
//! property in the outer one leaves no gap. No gap is a proof. What can be neither proved nor refuted is
//! [`Lack::Unknown`].

mod alternative;
mod annotations;
mod containers;
mod scalars;
mod source;
#[cfg(test)]
mod tests;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

pub use alternative::Kind;
pub use annotations::{Annotation, annotations};

use crate::Unusable;
use alternative::Alternative;
use source::Source;

/// How many pairs of subschemas one comparison may look at, and how deep they may lie.
const MAX_STEPS: usize = 200_000;
const MAX_DEPTH: usize = 64;

/// A place where the outer schema falls short of the inner.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    /// Into the value, such as `filter.tags[]`. It is empty for the value itself.
    pub path: String,
    pub lack: Lack,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    /// The outer schema takes none of the `lost` kinds, only those `kept`.
    Kinds {
        lost: Vec<Kind>,
        kept: Vec<Kind>,
    },
    Values(Vec<Value>),
    /// The outer schema's keyword is stricter.
    Keyword {
        name: &'static str,
        inner: Option<Value>,
        outer: Value,
    },
    /// The outer schema requires a property, which the inner leaves optional or does not declare.
    Required {
        is_declared: bool,
    },
    /// The outer schema does not declare a property of the inner. Unless it forbids it, a validator does not mind.
    Undeclared {
        is_forbidden: bool,
    },
    /// One of the inner schema's alternatives has no counterpart. This is what tells it from the others.
    Alternative(Option<(String, Value)>),
    /// Why there is no telling, as the end of a sentence about the schema.
    Unknown(String),
}

impl Lack {
    /// Whether a validator rejects some value for it.
    pub fn rejects(&self) -> bool {
        !matches!(self, Self::Undeclared { is_forbidden: false } | Self::Unknown(_))
    }
}

pub fn gaps(inner: &Value, outer: &Value) -> Vec<Gap> {
    if inner == outer {
        return Vec::new();
    }
    let compare = || {
        let mut comparison = Comparison::new(Source::new(inner)?, Source::new(outer)?);
        Ok::<_, Unusable>(comparison.compare(&[inner], &[outer], &Place::default()))
    };
    let mut gaps = compare().unwrap_or_else(|why| vec![Place::default().gap(Lack::Unknown(why.to_string()))]);
    let mut seen = FxHashSet::default();
    gaps.retain(|gap| seen.insert(format!("{gap:?}")));
    gaps
}

#[derive(Clone, Default)]
struct Place {
    path: String,
    depth: usize,
}

impl Place {
    fn member(&self, name: &str) -> Self {
        self.below(&format!(
            "{}{}",
            if self.path.is_empty() { "" } else { "." },
            protocol::text::clip(name, 60)
        ))
    }

    fn below(&self, step: &str) -> Self {
        Self { path: format!("{}{step}", self.path), depth: self.depth + 1 }
    }

    fn gap(&self, lack: Lack) -> Gap {
        Gap { path: self.path.clone(), lack }
    }
}

/// The subschemas that apply to one place, on each side.
type Pair = (Vec<*const Value>, Vec<*const Value>);

struct Comparison<'s> {
    inner: Source<'s>,
    outer: Source<'s>,
    /// A pair that is met again has its gaps reported already, or is part of a cycle. The list has them in order.
    met: (FxHashSet<Pair>, Vec<Pair>),
    /// For each `oneOf` of the outer schema, whether no value of a kind fits two of its branches.
    exclusive: FxHashMap<(*const Value, Kind), bool>,
    steps: usize,
}

impl<'s> Comparison<'s> {
    fn new(inner: Source<'s>, outer: Source<'s>) -> Self {
        Self { inner, outer, met: Default::default(), exclusive: FxHashMap::default(), steps: 0 }
    }

    fn compare(&mut self, inner: &[&'s Value], outer: &[&'s Value], at: &Place) -> Vec<Gap> {
        let (inner, outer) = (self.inner.through_refs(inner), self.outer.through_refs(outer));
        let addresses = |schemas: &[&Value]| schemas.iter().map(|it| std::ptr::from_ref(*it)).collect();
        let pair = (addresses(&inner), addresses(&outer));
        if !self.met.0.insert(pair.clone()) {
            return Vec::new();
        }
        self.met.1.push(pair);
        self.steps += 1;
        if self.steps > MAX_STEPS || at.depth > MAX_DEPTH {
            return vec![Place::default().gap(Lack::Unknown(Unusable::TooCostly.to_string()))];
        }
        match (Alternative::all(self.inner, &inner), Alternative::all(self.outer, &outer)) {
            (Ok(ours), Ok(theirs)) => self.compare_alternatives(&ours, &theirs, at),
            _ if inner.len() == outer.len()
                && inner.iter().zip(&outer).all(|(one, other)| self.inner.same(one, self.outer, other)) =>
            {
                Vec::new()
            }
            (Err(why), _) | (_, Err(why)) => vec![at.gap(Lack::Unknown(why.to_string()))],
        }
    }

    fn compare_alternatives(
        &mut self,
        inner: &[Alternative<'s>],
        outer: &[Alternative<'s>],
        at: &Place,
    ) -> Vec<Gap> {
        let (mut gaps, mut lost, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (kind, ours) in Kind::ALL.into_iter().flat_map(|kind| inner.iter().map(move |it| (kind, it))) {
            let theirs: Vec<_> = outer.iter().filter(|it| it.takes(kind)).collect();
            if !ours.takes(kind) {
                continue;
            } else if theirs.is_empty() {
                lost.push(kind);
            } else if let Some(listed) = scalars::few_values(ours, kind, &theirs) {
                for value in listed {
                    match self.is_among(&value, ours, &theirs) {
                        Ok(is_there) => values.extend((!is_there).then_some(value)),
                        Err(lack) => gaps.push(at.gap(lack)),
                    }
                }
            } else {
                gaps.extend(self.compare_with_the_nearest(ours, &theirs, kind, at));
            }
        }
        lost.dedup();
        let kept = Kind::ALL.into_iter().filter(|kind| outer.iter().any(|it| it.takes(*kind))).collect();
        gaps.extend((!lost.is_empty()).then(|| at.gap(Lack::Kinds { lost, kept })));
        gaps.extend((!values.is_empty()).then(|| at.gap(Lack::Values(values))));
        gaps
    }

    fn is_among(
        &mut self,
        value: &Value,
        ours: &Alternative<'s>,
        theirs: &[&Alternative<'s>],
    ) -> Result<bool, Lack> {
        let mut doubt = None;
        for other in theirs {
            match scalars::admits(other, value) {
                Some(true) => match self.unproven_condition(ours, other, Kind::of(value)) {
                    None => return Ok(true),
                    lack => doubt = lack,
                },
                Some(false) => {}
                None => doubt = Some(Lack::Unknown("lists a value that we cannot judge".into())),
            }
        }
        doubt.map_or(Ok(false), Err)
    }

    /// One alternative has to cover `ours` by itself. If none does, the gaps are those of the one that comes nearest.
    fn compare_with_the_nearest(
        &mut self,
        ours: &Alternative<'s>,
        theirs: &[&Alternative<'s>],
        kind: Kind,
        at: &Place,
    ) -> Vec<Gap> {
        if let [only] = theirs {
            return self.compare_kind(ours, only, kind, at);
        }
        self.steps += theirs.len();
        let mut tried = Vec::new();
        for other in theirs.iter().filter(|other| !ours.excludes(other, kind)) {
            let known = self.met.1.len();
            let gaps = self.compare_kind(ours, other, kind, at);
            if gaps.is_empty() {
                return gaps;
            }
            self.met.1.drain(known..).for_each(|pair| _ = self.met.0.remove(&pair));
            tried.push(gaps);
        }
        if tried.len() > 1 && kind != Kind::Object {
            return vec![
                at.gap(Lack::Unknown("has alternatives that may cover the old ones only together".into())),
            ];
        }
        let distance = |gaps: &Vec<Gap>| (gaps.iter().any(|gap| gap.lack.rejects()), gaps.len());
        tried.into_iter().min_by_key(distance).unwrap_or_else(|| vec![at.gap(Lack::Alternative(ours.tag()))])
    }

    fn compare_kind(
        &mut self,
        ours: &Alternative<'s>,
        theirs: &Alternative<'s>,
        kind: Kind,
        at: &Place,
    ) -> Vec<Gap> {
        if let Some(listed) = theirs.listed() {
            return vec![at.gap(Lack::Keyword {
                name: "enum",
                inner: None,
                outer: listed.into_iter().cloned().collect(),
            })];
        }
        let mut gaps = match kind {
            Kind::Object => self.compare_objects(ours, theirs, at),
            Kind::Array => self.compare_arrays(ours, theirs, at),
            _ => scalars::stricter(ours, theirs, kind).into_iter().map(|lack| at.gap(lack)).collect(),
        };
        gaps.extend(self.unproven_condition(ours, theirs, kind).map(|lack| at.gap(lack)));
        gaps
    }

    /// A keyword that we do not reason about is met only where the inner schema has the very same.
    fn unproven_condition(
        &mut self,
        ours: &Alternative<'s>,
        theirs: &Alternative<'s>,
        kind: Kind,
    ) -> Option<Lack> {
        self.steps += 1;
        let (mut unmatched, outer) = (theirs.conditions(kind), self.outer);
        let unproven = unmatched.find(|(keyword, part)| {
            let mut is_exclusive = || {
                let branches = &part[*keyword];
                let known = self.exclusive.entry((std::ptr::from_ref(branches), kind));
                *known.or_insert_with(|| alternative::are_exclusive(outer, branches, kind))
            };
            !(*keyword == "oneOf" && is_exclusive() || ours.has_the_same(keyword, outer, part))
        });
        // These admit properties that are not declared.
        let mut widening = ours.conditions(kind).filter(|(keyword, _)| *keyword == "patternProperties");
        let unproven =
            unproven.or_else(|| widening.find(|(it, part)| !theirs.has_the_same(it, self.inner, part)));
        unproven.map(|(keyword, _)| Lack::Unknown(format!("has a change in or beside {keyword}")))
    }
}
