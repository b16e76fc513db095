//! Whether an answer holds at least what a step expects.

use protocol::sequence::{fill, names_in};
use serde_json::Value;

/// A place in an answer that is not as expected.
#[derive(Debug, PartialEq)]
pub struct Mismatch {
    /// A JSON Pointer.
    pub path: String,
    /// As it is written, with its names.
    pub expected: Value,
    pub got: Got,
}

#[derive(Debug, PartialEq)]
pub enum Got {
    Scalar(Value),
    /// With the names of its members.
    Object(Vec<String>),
    /// With its length.
    List(usize),
    /// With the names of the members that stand beside the missing one.
    NoMember(Vec<String>),
    /// With the length of the list, which has no match for an item.
    NoItem(usize),
}

impl Got {
    fn of(value: &Value) -> Self {
        match value {
            Value::Object(members) => Self::Object(members.keys().cloned().collect()),
            Value::Array(items) => Self::List(items.len()),
            scalar => Self::Scalar(scalar.clone()),
        }
    }
}

/// `look_up` gives the value of a `${name}`.
pub fn mismatches(expected: &Value, got: &Value, look_up: &dyn Fn(&str) -> Option<Value>) -> Vec<Mismatch> {
    let mut found = Vec::new();
    Comparison { look_up }.compare(expected, got, "", &mut found);
    found
}

struct Comparison<'a> {
    look_up: &'a dyn Fn(&str) -> Option<Value>,
}

impl Comparison<'_> {
    fn holds(&self, expected: &Value, got: &Value) -> bool {
        match (expected, got) {
            (Value::Object(members), Value::Object(theirs)) => {
                members.iter().all(|(name, member)| theirs.get(name).is_some_and(|it| self.holds(member, it)))
            }
            // Any list holds at least nothing, which is not what `[]` is written for.
            (Value::Array(items), Value::Array(theirs)) if items.is_empty() => theirs.is_empty(),
            (Value::Array(items), Value::Array(theirs)) => {
                self.pair(items, theirs).iter().flatten().count() == items.len()
            }
            (Value::Object(_) | Value::Array(_), _) => {
                json_in(got).is_some_and(|got| self.holds(expected, &got))
            }
            (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
                one.as_f64() == other.as_f64()
            }
            _ if names_in(expected).is_empty() => fill(expected, &mut |_| None).as_ref() == Some(got),
            // An id may be text in one answer, and a number in the next.
            _ => fill(expected, &mut |name| (self.look_up)(name))
                .is_some_and(|it| text_of(&it) == text_of(got)),
        }
    }

    fn compare(&self, expected: &Value, got: &Value, path: &str, found: &mut Vec<Mismatch>) {
        if self.holds(expected, got) {
            return;
        }
        let mismatch = |path: &str, expected: &Value, got| Mismatch {
            path: path.into(),
            expected: expected.clone(),
            got,
        };
        match (expected, got) {
            (Value::Object(members), Value::Object(theirs)) => {
                for (name, member) in members {
                    let path = format!("{path}/{}", name.replace('~', "~0").replace('/', "~1"));
                    match theirs.get(name) {
                        Some(got) => self.compare(member, got, &path, found),
                        None => found.push(mismatch(
                            &path,
                            member,
                            Got::NoMember(theirs.keys().cloned().collect()),
                        )),
                    }
                }
            }
            (Value::Array(items), Value::Array(theirs)) if !items.is_empty() => {
                let partners = self.pair(items, theirs);
                let Some(single) = (0..items.len()).find(|item| !partners.contains(&Some(*item))) else {
                    return;
                };
                // The first item without a partner is shown against the free one that comes nearest.
                let against = |(index, got): (usize, &Value)| {
                    let mut found = Vec::new();
                    self.compare(&items[single], got, &format!("{path}/{index}"), &mut found);
                    ((found.len(), index != single), found)
                };
                let free = theirs.iter().enumerate().filter(|(index, _)| partners[*index].is_none());
                // Among many plain values, none is nearer than another.
                let has_a_nearest =
                    items[single].is_object() || items[single].is_array() || items.len() == theirs.len();
                match free.filter(|_| has_a_nearest).map(against).min_by_key(|(distance, _)| *distance) {
                    Some((_, nearest)) => found.extend(nearest),
                    None => found.push(mismatch(path, &items[single], Got::NoItem(theirs.len()))),
                }
            }
            _ => match json_in(got).filter(|_| expected.is_object() || expected.is_array()) {
                Some(inner) => self.compare(expected, &inner, path, found),
                None => found.push(mismatch(path, expected, Got::of(got))),
            },
        }
    }

    /// For each of `theirs`, the item that it stands for. A first choice could take what only a later item fits, so
    /// partners are exchanged until as many as possible have one.
    fn pair(&self, items: &[Value], theirs: &[Value]) -> Vec<Option<usize>> {
        fn seat(
            item: usize,
            fits: &[Vec<usize>],
            partners: &mut [Option<usize>],
            tried: &mut [bool],
        ) -> bool {
            let free = fits[item].iter().copied().find(|index| partners[*index].is_none());
            let place = free.or_else(|| {
                fits[item].iter().copied().find(|index| {
                    !std::mem::replace(&mut tried[*index], true)
                        && partners[*index].is_some_and(|other| seat(other, fits, partners, tried))
                })
            });
            place.inspect(|index| partners[*index] = Some(item)).is_some()
        }
        // With as many candidates as there are items, one is always free.
        let candidates = |item| {
            (0..theirs.len()).filter(|index| self.holds(item, &theirs[*index])).take(items.len()).collect()
        };
        let (fits, mut partners): (Vec<Vec<_>>, _) =
            (items.iter().map(candidates).collect(), vec![None; theirs.len()]);
        for item in 0..items.len() {
            seat(item, &fits, &mut partners, &mut vec![false; theirs.len()]);
        }
        partners
    }
}

/// The object or list in a string, as tools put it into a text block.
fn json_in(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?).ok().filter(|inner: &Value| inner.is_object() || inner.is_array())
}

/// A string as it is, and anything else as JSON.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(expected: Value, got: Value) -> Vec<(String, Got)> {
        let look_up = |name: &str| (name == "id").then(|| json!("7"));
        mismatches(&expected, &got, &look_up).into_iter().map(|it| (it.path, it.got)).collect()
    }

    #[test]
    fn an_answer_may_hold_more_than_is_expected() {
        for (expected, got) in [
            (json!({"a": {"b": 1}}), json!({"a": {"b": 1.0, "c": 2}, "d": 3})),
            (json!(["b", "a"]), json!(["a", "c", "b"])),
            (json!([{"k": 1}, {"k": 1, "l": 2}]), json!([{"k": 1, "l": 2}, {"k": 1}])),
            (json!({"text": {"title": "tea"}}), json!({"text": r#"{"id": 1, "title": "tea"}"#})),
            (json!(["${id}", "note ${id}", "$${id}"]), json!([7, "note 7", "${id}"])),
            (json!({"a": null, "b": []}), json!({"a": null, "b": []})),
        ] {
            assert_eq!(found(expected.clone(), got), [], "{expected}");
        }
    }

    #[test]
    fn each_mismatch_has_its_path_and_what_came() {
        let scalar = |value| Got::Scalar(value);
        for (expected, got, path, came) in [
            (json!({"a/b": "tea"}), json!({"a/b": "teas"}), "/a~1b", scalar(json!("teas"))),
            (json!({"a": 7}), json!({"a": "7"}), "/a", scalar(json!("7"))),
            (json!({"a": "${id}"}), json!({"a": 8}), "/a", scalar(json!(8))),
            (json!({"a": null}), json!({"b": 1}), "/a", Got::NoMember(vec!["b".into()])),
            (json!({"a": []}), json!({"a": [1]}), "/a", Got::List(1)),
            (json!({"a": [3]}), json!({"a": [1, 2]}), "/a", Got::NoItem(2)),
            (json!({"a": [1, 1]}), json!({"a": [1]}), "/a", Got::NoItem(1)),
            (
                json!([{"k": 1, "l": 2}]),
                json!([{"k": 0, "l": 0}, {"k": 1, "l": 3}]),
                "/1/l",
                scalar(json!(3)),
            ),
            (json!({"text": {"n": 1}}), json!({"text": r#"{"n": 2}"#}), "/text/n", scalar(json!(2))),
            (
                json!([9007199254740993_u64]),
                json!([9007199254740992_u64]),
                "/0",
                scalar(json!(9007199254740992_u64)),
            ),
        ] {
            assert_eq!(found(expected, got), [(path.into(), came)]);
        }
    }
}
