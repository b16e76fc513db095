//! Params and results made from the model: valid ones, hard ones, and near misses.

use serde_json::{Map, Value, json};

use super::shape::{Case, Number, Shape, Text, cases_in, fields_in};
use super::{Choices, Method, ShapeError, hard, messages};
use crate::json::Document;
use crate::{Json, Revision};

/// How unusual a valid value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Required members only, with plain values.
    Minimal,
    /// Optional members too.
    Plain,
    /// Boundary numbers, hard text and unknown members too.
    Hard,
}

/// A member that no revision defines, with a name that is lawful in `_meta` too.
pub const UNKNOWN_MEMBER: &str = "invalid.caliper/extra";

pub fn params(method: Method, revision: Revision, style: Style, choices: &mut Choices<'_>) -> Value {
    Generator { revision, style, choices }.value(&messages::params(method, revision))
}

/// A result that completes `method`.
pub fn result(method: Method, revision: Revision, style: Style, choices: &mut Choices<'_>) -> Value {
    Generator { revision, style, choices }.value(&messages::result(method, revision))
}

/// An `input_required` result of a stateless revision.
pub fn input_required(revision: Revision, style: Style, choices: &mut Choices<'_>) -> Value {
    Generator { revision, style, choices }.value(&messages::INPUT_REQUIRED)
}

/// `valid` with exactly one fault in it, if a few tries find one. `check` is, say, `check_params`.
pub fn near_miss(
    valid: &Value,
    check: impl Fn(Json<'_>) -> Vec<ShapeError>,
    choices: &mut Choices<'_>,
) -> Option<(Value, ShapeError)> {
    (0..8).find_map(|_| {
        let mut value = valid.clone();
        mutate(&mut value, choices);
        let [error] = check(Document::from(&value).root()).try_into().ok()?;
        Some((value, error))
    })
}

/// Removes or replaces one thing inside `value`, with no regard for its shape.
pub fn mutate(value: &mut Value, choices: &mut Choices<'_>) {
    let inner = match value {
        Value::Object(members) => {
            let key = members.keys().nth(choices.below(members.len())).cloned();
            key.and_then(|key| {
                if choices.one_in(5) { members.remove(&key).and(None) } else { members.get_mut(&key) }
            })
        }
        Value::Array(items) => {
            let index = choices.below(items.len());
            items.get_mut(index)
        }
        _ => None,
    };
    let Some(inner) = inner else { return };
    let has_members = inner.as_object().is_some_and(|members| !members.is_empty())
        || inner.as_array().is_some_and(|items| !items.is_empty());
    if has_members && !choices.one_in(3) {
        return mutate(inner, choices);
    }
    *inner = match choices.below(9) {
        0 => Value::Null,
        1 => json!("a"),
        2 => json!(choices.of(&[7.0, -1.0, 1.5])),
        3 => json!(true),
        4 => json!([]),
        5 => json!({}),
        6 => json!([inner.take()]),
        7 => inner.as_str().map_or_else(|| inner.to_string(), str::to_uppercase).into(),
        _ => hard::value(choices, 2),
    };
}

struct Generator<'a, 'b> {
    revision: Revision,
    style: Style,
    choices: &'a mut Choices<'b>,
}

impl Generator<'_, '_> {
    fn value(&mut self, shape: &Shape) -> Value {
        match *shape {
            Shape::Any if self.hard() => hard::value(self.choices, 2),
            Shape::Any => self.text(Text::Free).into(),
            Shape::Subschema => json!({"type": self.choices.of(&["string", "number", "object"])}),
            Shape::Null => Value::Null,
            Shape::Boolean => self.choices.one_in(2).into(),
            Shape::Number(kind) => self.number(kind),
            Shape::Text(kind) => self.text(kind).into(),
            Shape::Choice(allowed) => self.choices.of(allowed).into(),
            Shape::Capped(item, most) if self.hard() => vec![self.value(item); most].into(),
            Shape::List(item) | Shape::Capped(item, _) => {
                (0..self.length()).map(|_| self.value(item)).collect()
            }
            Shape::Map(key, member) => {
                (0..self.length()).map(|_| (self.text(key), self.value(member))).collect()
            }
            Shape::Object(groups) => {
                let mut members = Map::new();
                for field in fields_in(groups, self.revision) {
                    if field.required || self.style != Style::Minimal && self.choices.one_in(3) {
                        members.insert(field.name.into(), self.value(&field.shape));
                    }
                }
                if self.hard() && self.choices.one_in(4) {
                    members.insert(UNKNOWN_MEMBER.into(), self.text(Text::Free).into());
                }
                members.into()
            }
            Shape::ByType(shapes) => {
                let shape = self.choices.of(shapes);
                self.value(&shape)
            }
            Shape::ByTag(tagged) => {
                let case = self.case(tagged.cases);
                let mut value = self.value(&case.shape);
                if tagged.default != Some(case.name) || self.choices.one_in(2) {
                    value[tagged.tag] = case.name.into();
                }
                value
            }
            Shape::ByKey(cases) => {
                let case = self.case(cases);
                self.value(&case.shape)
            }
        }
    }

    /// Half the parts of a hard value stay plain, so that the hard ones are reached.
    fn hard(&mut self) -> bool {
        self.style == Style::Hard && self.choices.one_in(2)
    }

    fn length(&mut self) -> usize {
        if self.style == Style::Minimal { 0 } else { self.choices.below(3) }
    }

    fn case(&mut self, cases: &'static [Case]) -> &'static Case {
        let mut available = cases_in(cases, self.revision);
        let index = self.choices.below(available.clone().count());
        available.nth(index).unwrap_or(&cases[0])
    }

    fn number(&mut self, kind: Number) -> Value {
        match (kind, self.hard()) {
            (Number::Fraction, _) => self.choices.of(&[0.5, 0.0, 1.0, 1e-9]).into(),
            (_, false) => (1 + self.choices.below(100)).into(),
            (Number::Any, true) => hard::number(self.choices),
            (Number::Integer, true) => hard::integer(self.choices).into(),
            (Number::Amount | Number::Count, true) => hard::integer(self.choices).abs().into(),
        }
    }

    /// Hosts end in `.invalid` and paths name nothing, so that no value leads a peer anywhere.
    fn text(&mut self, kind: Text) -> String {
        let hard = self.hard();
        let forms: &[&str] = match kind {
            Text::Free | Text::Name if hard => return hard::text(self.choices),
            Text::Version => return self.revision.as_str().into(),
            Text::Free => &["a", "hello", "two words"],
            Text::Name => &["a", "b", "some_name", "Some-Name.2"],
            Text::PrefixedKey => &[UNKNOWN_MEMBER],
            Text::Uri => &[
                "caliper://a.invalid/a",
                "https://a.invalid/a",
                "file:///caliper.invalid/a",
                "urn:caliper:a",
                "a:",
                "CALIPER://A.invalid:0/%41%00?a=%20&b#c",
                "caliper://user@a.invalid//a;b=c/%F0%9F%98%80",
                "x-a+b.c:%25",
            ],
            Text::WebUrl => {
                &["https://a.invalid/a", "https://a.invalid", "https://xn--9ca.invalid:8443/%20?a#b"]
            }
            Text::FileUri => &["file:///caliper.invalid/a", "file:///caliper.invalid/a%20b/%C3%A9/"],
            Text::UriTemplate => {
                &["caliper://a.invalid/{a}", "caliper://a.invalid{/a*}{?b,c}", "caliper:{+a}{#b:3}"]
            }
            Text::Base64 => &["YQ==", "", "YWI=", "YWJj", "+/+/"],
            Text::MimeType => &["text/plain", "image/png", "application/vnd.a+json; charset=\"utf-8\""],
            Text::Timestamp => {
                &["2025-01-12T15:00:58Z", "1970-01-01T00:00:00.000000001+14:00", "9999-12-31T23:59:59Z"]
            }
            Text::Dialect => &["https://json-schema.org/draft/2020-12/schema"],
        };
        let usual = if hard { forms.len() } else { forms.len().div_ceil(2) };
        self.choices.of(&forms[..usual]).into()
    }
}
