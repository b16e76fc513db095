//! The places in a tool's arguments that each hold one string, number or flag.

use serde_json::Value;

use crate::examples;
use crate::shape::{Kind, Shape};

/// Further places keep their plain values. The required ones come first.
const MAX_SLOTS: usize = 48;

/// What a slot holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Holds {
    Text,
    Number,
    /// One of these.
    Choice(Vec<Value>),
}

#[derive(Clone, Debug)]
enum Key {
    Member(String),
    FirstItem,
}

#[derive(Clone, Debug)]
pub struct Slot {
    /// A JSON Pointer into the arguments. In a list it leads to the first item.
    pub pointer: String,
    pub name: String,
    /// The name of the argument that it is part of, if any.
    pub parent: String,
    pub description: String,
    pub format: String,
    pub holds: Holds,
    pub is_required: bool,
    pub plain: Value,
    /// The schema's own default and examples.
    pub suggested: Vec<Value>,
    pub edges: Vec<Value>,
    /// The way to it, with the plain value of each place on the way.
    path: Vec<(Key, Value)>,
}

impl Slot {
    pub(crate) fn all(shape: &Shape) -> Vec<Self> {
        let root = Self {
            pointer: String::new(),
            name: String::new(),
            parent: String::new(),
            description: String::new(),
            format: String::new(),
            holds: Holds::Text,
            is_required: true,
            plain: Value::Null,
            suggested: Vec::new(),
            edges: Vec::new(),
            path: Vec::new(),
        };
        let mut found = Vec::new();
        root.collect(shape, &mut found);
        found
    }

    fn collect(mut self, shape: &Shape, found: &mut Vec<Self>) {
        if found.len() >= MAX_SLOTS {
            return;
        }
        // A list's description is that of its items too.
        self.description = format!("{} {}", self.description, shape.description).trim().into();
        self.holds = match &shape.kinds[0] {
            Kind::Object(object) => {
                for member in &object.members {
                    let escaped = member.name.replace('~', "~0").replace('/', "~1");
                    let mut inner = self.within(Key::Member(member.name.clone()), &escaped, &member.shape);
                    (inner.name, inner.parent) = (member.name.clone(), self.name.clone());
                    inner.is_required &= member.required;
                    inner.description.clear();
                    inner.collect(&member.shape, found);
                }
                return;
            }
            Kind::List(list) => {
                let item = list.item.as_deref().filter(|_| list.prefix.is_empty() && list.max > 0);
                return item.map_or((), |item| self.within(Key::FirstItem, "0", item).collect(item, found));
            }
            Kind::Listed(values) => Holds::Choice(values.clone()),
            Kind::Number(_) => Holds::Number,
            Kind::Text(_) => Holds::Text,
        };
        (self.plain, self.edges) = (examples::plain(shape), examples::edges(shape, &Value::Null));
        (self.suggested, self.format) = (shape.suggested.clone(), shape.format.clone());
        found.extend((!self.path.is_empty()).then_some(self));
    }

    fn within(&self, key: Key, token: &str, shape: &Shape) -> Self {
        let mut inner = self.clone();
        inner.pointer = format!("{}/{token}", self.pointer);
        inner.path.push((key, examples::plain(shape)));
        inner
    }

    /// Puts `value` into `arguments`, with plain values for whatever is missing on the way to it.
    pub fn set(&self, arguments: &mut Value, value: Value) {
        let place = self.path.iter().try_fold(arguments, |place, (key, plain)| match (key, place) {
            (Key::Member(name), Value::Object(members)) => Some(members.entry(name).or_insert(plain.clone())),
            (Key::FirstItem, Value::Array(items)) => {
                items.extend(items.is_empty().then(|| plain.clone()));
                items.first_mut()
            }
            _ => None,
        });
        if let Some(place) = place {
            *place = value;
        }
    }

    /// The name of the top-level argument that holds it.
    pub fn argument(&self) -> &str {
        match self.path.first() {
            Some((Key::Member(name), _)) => name,
            _ => "",
        }
    }

    /// The pointer to the innermost list that holds it.
    pub fn list(&self) -> Option<&str> {
        let depth = self.path.iter().rposition(|(key, _)| matches!(key, Key::FirstItem))?;
        Some(&self.pointer[..self.pointer.match_indices('/').nth(depth)?.0])
    }

    /// `value` as its own type has it: an id may be a number in one answer, and text in an argument.
    pub fn convert(&self, value: Value) -> Value {
        match (&self.holds, &value) {
            (Holds::Text, Value::Number(number)) => number.to_string().into(),
            (Holds::Number, Value::String(text)) => text.parse::<i64>().map_or(value, Value::from),
            _ => value,
        }
    }
}
