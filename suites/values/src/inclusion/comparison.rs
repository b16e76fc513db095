//! Walking two schemas side by side.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::alternative::{self, Alternative, Kind};
use super::gap::{Gap, Lack, MAX_DEPTH, Place};
use super::scalars;
use super::source::Source;
use crate::Unusable;

/// How many pairs of subschemas one comparison may look at.
const MAX_STEPS: usize = 200_000;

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

fn too_costly() -> Vec<Gap> {
    vec![Place::default().gap(Lack::Unknown(Unusable::TooCostly.to_string()))]
}

/// The subschemas that apply to one place, on each side.
type Pair = (Vec<*const Value>, Vec<*const Value>);

pub(super) struct Comparison<'s> {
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

    pub(super) fn compare(&mut self, inner: &[&'s Value], outer: &[&'s Value], at: &Place) -> Vec<Gap> {
        let (inner, outer) = (self.inner.through_refs(inner), self.outer.through_refs(outer));
        let addresses = |schemas: &[&Value]| schemas.iter().map(|it| std::ptr::from_ref(*it)).collect();
        let pair = (addresses(&inner), addresses(&outer));
        if !self.met.0.insert(pair.clone()) {
            return Vec::new();
        }
        self.met.1.push(pair);
        self.steps += 1;
        if self.steps > MAX_STEPS || at.depth > MAX_DEPTH {
            return too_costly();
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
        for (kind, ours) in Kind::ALL
            .into_iter()
            .flat_map(|kind| inner.iter().filter(move |it| it.takes(kind)).map(move |it| (kind, it)))
        {
            let theirs: Vec<_> = outer.iter().filter(|it| it.takes(kind)).collect();
            if self.steps > MAX_STEPS {
                gaps.extend(too_costly());
                break;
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
            if self.steps > MAX_STEPS {
                return too_costly();
            } else if gaps.is_empty() {
                return gaps;
            }
            self.met.1.drain(known..).for_each(|pair| _ = self.met.0.remove(&pair));
            tried.push(gaps);
        }
        if tried.len() > 1 && kind != Kind::Object {
            return vec![
                at.gap(Lack::Unknown("has alternatives that may cover each other only together".into())),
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
                outer: listed.values().copied().cloned().collect(),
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
        unproven.map(|(keyword, _)| Lack::Unknown(format!("changed in or beside {keyword}")))
    }
}
