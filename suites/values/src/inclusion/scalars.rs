//! Comparing what two alternatives ask of strings and numbers, and any limit on a count.

use serde_json::Value;

use super::alternative::{Alternative, Kind, spelling};
use super::gap::Lack;
use crate::ecma::Regex;
use crate::pattern::Pattern;
use crate::sampling;

/// A range of at most so many integers is tried one by one against an `enum`.
const FEW: f64 = 100.0;
/// A pattern that all of these match is hardly one.
const ODD_STRINGS: [&str; 7] = ["", "a", "Z", "0", " ", "é", "~\n"];
const LONGEST_TRIED: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Lower,
    Upper,
}

/// A limit, turned so that it is a lower one.
#[derive(Clone, Copy)]
struct Bound<'s> {
    keyword: &'static str,
    written: &'s Value,
    least: f64,
    is_exclusive: bool,
}

impl Bound<'_> {
    /// The higher it is, the fewer values of `kind` pass.
    fn rank(self, kind: Kind) -> (f64, bool) {
        match kind {
            Kind::Fraction => (self.least, self.is_exclusive || self.least.fract() == 0.0),
            _ if self.is_exclusive => (self.least.floor() + 1.0, false),
            _ => (self.least.ceil(), false),
        }
    }
}

impl End {
    fn turn(self, number: f64) -> f64 {
        if self == Self::Lower { number } else { -number }
    }

    fn of_numbers(self) -> [&'static str; 2] {
        if self == Self::Lower { ["minimum", "exclusiveMinimum"] } else { ["maximum", "exclusiveMaximum"] }
    }

    /// The strictest of `keywords`, of which a second one is exclusive.
    fn bound<'s>(self, of: &Alternative<'s>, keywords: &[&'static str], kind: Kind) -> Option<Bound<'s>> {
        let bounds = of.parts.iter().flat_map(|part| {
            keywords.iter().enumerate().filter_map(move |(nth, keyword)| {
                // In draft 4, the second keyword is a flag on the first.
                let is_exclusive = nth == 1 || keywords.get(1).is_some_and(|flag| part[flag] == true);
                let written = part.get(keyword)?;
                Some(Bound { keyword, written, least: self.turn(written.as_f64()?), is_exclusive })
            })
        });
        bounds.reduce(|one, other| if other.rank(kind) > one.rank(kind) { other } else { one })
    }

    /// `implied` is a limit that `ours` has without saying so.
    fn stricter(
        self,
        (ours, theirs): (&Alternative, &Alternative),
        keywords: &[&'static str],
        kind: Kind,
        implied: Option<f64>,
    ) -> Option<Lack> {
        let (inner, outer) = (self.bound(ours, keywords, kind), self.bound(theirs, keywords, kind)?);
        let mut ranks =
            inner.map(|it| it.rank(kind)).into_iter().chain(implied.map(|it| (self.turn(it), false)));
        ranks.all(|rank| rank < outer.rank(kind)).then(|| Lack::Keyword {
            name: outer.keyword,
            inner: inner.filter(|it| it.keyword == outer.keyword).map(|it| it.written.clone()),
            outer: outer.written.clone(),
        })
    }

    /// As for numbers, with a keyword such as `maxItems`.
    pub fn stricter_count(
        self,
        pair: (&Alternative, &Alternative),
        keyword: &'static str,
        implied: Option<usize>,
    ) -> Option<Lack> {
        self.stricter(pair, &[keyword], Kind::Integer, implied.map(|it| it as f64))
    }

    fn admits(self, of: &Alternative, keywords: &[&'static str], number: f64) -> bool {
        let kind = if number.fract() == 0.0 { Kind::Integer } else { Kind::Fraction };
        self.bound(of, keywords, kind).is_none_or(|bound| bound.rank(kind) <= (self.turn(number), false))
    }

    pub fn count(self, of: &Alternative, keyword: &'static str) -> Option<f64> {
        self.bound(of, &[keyword], Kind::Integer).map(|bound| self.turn(bound.least))
    }
}

/// All the values of `kind` that `ours` takes, if it is better to try them than to reason.
pub fn few_values(ours: &Alternative, kind: Kind, theirs: &[&Alternative]) -> Option<Vec<Value>> {
    let edge = |end: End| Some(end.turn(end.bound(ours, &end.of_numbers(), kind)?.rank(kind).0));
    let mut values: Vec<Value> = match (ours.listed(), kind) {
        (Some(listed), _) => listed.values().copied().filter(|it| Kind::of(it) == kind).cloned().collect(),
        (None, Kind::Null) => vec![Value::Null],
        (None, Kind::Boolean) => vec![false.into(), true.into()],
        (None, Kind::Integer) if theirs.iter().any(|it| it.listed().is_some()) => {
            let (least, most) =
                edge(End::Lower).zip(edge(End::Upper)).filter(|(least, most)| most - least < FEW)?;
            (least as i64..=most as i64).map(Value::from).collect()
        }
        _ => return None,
    };
    values.retain(|value| admits(ours, value) != Some(false));
    Some(values)
}

/// Whether `value`, of a kind that it takes, meets all but its conditions. `None` if there is no telling.
pub fn admits(alternative: &Alternative, value: &Value) -> Option<bool> {
    if alternative.listed().is_some_and(|listed| !listed.contains_key(&spelling(value))) {
        return Some(false);
    }
    let within = |[lower, upper]: [&[&'static str]; 2], number| {
        End::Lower.admits(alternative, lower, number) && End::Upper.admits(alternative, upper, number)
    };
    match value {
        Value::String(text) if !within([&["minLength"], &["maxLength"]], text.chars().count() as f64) => {
            Some(false)
        }
        Value::String(_) => all(alternative.each("pattern").map(|pattern| matches(pattern, value))),
        Value::Number(number)
            if !within([&End::Lower.of_numbers(), &End::Upper.of_numbers()], number.as_f64()?) =>
        {
            Some(false)
        }
        Value::Number(_) => all(alternative.each("multipleOf").map(|step| is_multiple(value, step))),
        Value::Array(_) | Value::Object(_) => {
            let keywords = alternative.parts.iter().filter_map(|part| part.as_object()).flatten();
            let mut asked =
                keywords.map(|(keyword, _)| keyword.as_str()).filter(|it| alternative.source.heeds(it));
            asked.all(|it| ["type", "enum", "const", "anyOf", "allOf", "$ref"].contains(&it)).then_some(true)
        }
        Value::Null | Value::Bool(_) => Some(true),
    }
}

fn all(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let answers: Vec<_> = answers.collect();
    if answers.contains(&Some(false)) {
        Some(false)
    } else {
        answers.iter().all(Option::is_some).then_some(true)
    }
}

fn matches(pattern: &Value, text: &Value) -> Option<bool> {
    Regex::new(pattern.as_str()?)?.matches(text)
}

/// Validators disagree about a step such as 0.1, which no float holds exactly.
fn is_multiple(number: &Value, step: &Value) -> Option<bool> {
    let (number, step) = (number.as_f64()?, step.as_f64()?);
    let is_exact = [number, step].iter().all(|it| (it * 1024.0).fract() == 0.0);
    if number == step { Some(true) } else { is_exact.then_some(number % step == 0.0) }
}

/// What `theirs` asks of a string or number, and `ours` does not.
pub fn stricter(ours: &Alternative, theirs: &Alternative, kind: Kind) -> Vec<Lack> {
    if kind == Kind::String {
        return stricter_for_strings(ours, theirs);
    }
    let ends =
        [End::Lower, End::Upper].map(|end| end.stricter((ours, theirs), &end.of_numbers(), kind, None));
    let one = Value::from(1);
    let steps = theirs.each("multipleOf").filter_map(|outer| {
        let own = ours.each("multipleOf").chain((kind == Kind::Integer).then_some(&one));
        let lack = || Lack::Keyword {
            name: "multipleOf",
            inner: ours.each("multipleOf").next().cloned(),
            outer: outer.clone(),
        };
        match all(own.map(|step| is_multiple(step, outer).map(|divides| !divides))) {
            Some(false) => None,
            Some(true) => Some(lack()),
            None => Some(Lack::Unknown("changed in multipleOf".into())),
        }
    });
    ends.into_iter().flatten().chain(steps).collect()
}

fn stricter_for_strings(ours: &Alternative, theirs: &Alternative) -> Vec<Lack> {
    let added = |name: &'static str| {
        let new = theirs.each(name).filter(move |outer| ours.each(name).all(|inner| inner != *outer));
        new.map(move |outer| Lack::Keyword {
            name,
            inner: ours.each(name).next().cloned(),
            outer: outer.clone(),
        })
    };
    let shortest = End::Lower.stricter_count((ours, theirs), "minLength", Some(0));
    let lengths = shortest.into_iter().chain(End::Upper.stricter_count((ours, theirs), "maxLength", None));
    let mut lacks: Vec<_> = lengths.chain(added("pattern")).collect();
    // Two patterns can say the same, and one can imply a length. Only a string that shows a difference proves it.
    let has_patterns = ours.each("pattern").chain(theirs.each("pattern")).next().is_some();
    let needs_proof = ours.each("pattern").next().is_some() || lacks.len() == added("pattern").count();
    if !lacks.is_empty() && has_patterns && needs_proof && !some_string_is_lost(ours, theirs) {
        lacks = vec![Lack::Unknown("changed in or beside pattern".into())];
    }
    // A validator need not assert a format, but those of the SDKs do.
    lacks.extend(added("format"));
    lacks
}

fn some_string_is_lost(ours: &Alternative, theirs: &Alternative) -> bool {
    let length =
        |end: End, of, keyword| end.count(of, keyword).unwrap_or_default().min(LONGEST_TRIED) as usize;
    let lengths = [1, length(End::Lower, ours, "minLength"), length(End::Upper, theirs, "maxLength") + 1];
    let odd = lengths.into_iter().flat_map(|times| ODD_STRINGS.map(|text| text.repeat(times)));
    let patterns = ours.each("pattern").filter_map(|source| Pattern::new(source.as_str()?, lengths[1]));
    let fitting = patterns.flat_map(|pattern| sampling::some(move |choices| pattern.draw(choices)));
    odd.chain(fitting)
        .map(Value::from)
        .any(|it| admits(ours, &it) == Some(true) && admits(theirs, &it) == Some(false))
}
