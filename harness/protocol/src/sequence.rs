//! The steps of a sequence: requests that name values by where an earlier answer had them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Method;

/// The methods that `request` may name. None changes anything.
const REQUESTS: [Method; 7] = [
    Method::Ping,
    Method::Discover,
    Method::ListTools,
    Method::ListPrompts,
    Method::ListResources,
    Method::ListResourceTemplates,
    Method::Complete,
];

/// What a step asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Tool(String),
    /// A URI or, with arguments, a URI template.
    Resource(String),
    Prompt(String),
    /// The step's arguments are its params.
    Request(Method),
}

impl Target {
    pub fn method(&self) -> Method {
        match self {
            Self::Tool(_) => Method::CallTool,
            Self::Resource(_) => Method::ReadResource,
            Self::Prompt(_) => Method::GetPrompt,
            Self::Request(method) => *method,
        }
    }

    /// The name of a tool or prompt, or else the method.
    pub fn name(&self) -> &str {
        match self {
            Self::Tool(name) | Self::Prompt(name) => name,
            _ => self.method().as_str(),
        }
    }
}

/// Where a value is in a result, or in an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a JSON Pointer, or a table with `at` and `match`")]
pub enum Save {
    /// A JSON Pointer. It goes on into a string that holds JSON. In an object, `*2` is the third member and `@2` its name.
    At(String),
    /// The first group of a regular expression, in the text at a pointer.
    Matched {
        at: String,
        #[serde(rename = "match")]
        pattern: String,
    },
}

impl Save {
    pub fn pointer(&self) -> &String {
        let (Self::At(at) | Self::Matched { at, .. }) = self;
        at
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Step {
    pub target: Target,
    /// An object. In its strings and in a URI, `${name}` is a saved value, and `$${` is `${`.
    pub arguments: Value,
    pub save: BTreeMap<String, Save>,
    /// Milliseconds that pass before it is sent.
    pub pause: u16,
    /// Whether it is sent without waiting for the answer to the step before it.
    pub overlap: bool,
    /// How often it is sent, at most, while the server's use of memory, descriptors and processes is watched.
    pub repeat: u32,
    /// HTTP: whether it opens a session that has no GET stream, in which later steps go on.
    pub new_session: bool,
}

impl Step {
    pub fn new(target: Target, arguments: Value) -> Self {
        Self {
            target,
            arguments,
            save: BTreeMap::new(),
            pause: 0,
            overlap: false,
            repeat: 1,
            new_session: false,
        }
    }

    /// The same request, sent once and by itself.
    pub fn again(&self) -> Self {
        Self::new(self.target.clone(), self.arguments.clone())
    }

    /// The names of the values that it needs.
    pub fn uses(&self) -> Vec<String> {
        let mut names = names_in(&self.arguments);
        if let Target::Resource(uri) = &self.target {
            names.extend(names_in(&uri.as_str().into()));
        }
        names
    }
}

/// The name of each `${name}` in it.
pub fn names_in(template: &Value) -> Vec<String> {
    let mut names = Vec::new();
    fill(template, &mut |name| {
        names.push(name.to_owned());
        Some(Value::Null)
    });
    names
}

/// `template` with what `look_up` gives for each `${name}`, or `None` if one is missing. A string that is nothing
/// but a name takes the type of the value.
pub fn fill(template: &Value, look_up: &mut impl FnMut(&str) -> Option<Value>) -> Option<Value> {
    match template {
        Value::String(text) if text.contains("${") => fill_text(text, look_up),
        Value::Array(items) => items.iter().map(|item| fill(item, look_up)).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| Some((name.clone(), fill(member, look_up)?))).collect()
        }
        other => Some(other.clone()),
    }
}

fn fill_text(text: &str, look_up: &mut impl FnMut(&str) -> Option<Value>) -> Option<Value> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        filled += before;
        let Some((name, after)) = after.split_once('}').filter(|_| !before.ends_with('$')) else {
            filled += if before.ends_with('$') { "{" } else { "${" };
            rest = after;
            continue;
        };
        match look_up(name)? {
            value if name.len() + "${}".len() == text.len() => return Some(value),
            Value::String(value) => filled += &value,
            value => filled += &value.to_string(),
        }
        rest = after;
    }
    Some((filled + rest).into())
}

/// The template that gives `value`.
pub fn literal(value: &Value) -> Value {
    map_text(value, &|text| text.replace("${", "$${"))
}

pub fn map_text(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, it)| (name.clone(), map_text(it, change))).collect()
        }
        other => other.clone(),
    }
}

/// The value of `key` in a file: a table or, since TOML has no null, JSON in a string.
pub fn json_object(key: &str, written: toml::Value) -> Result<Map<String, Value>, String> {
    match written {
        toml::Value::Table(table) => Ok(table_to_json(table)),
        toml::Value::String(json) => {
            serde_json::from_str(&json).map_err(|cause| format!("`{key}` is not a JSON object: {cause}"))
        }
        _ => Err(format!("`{key}` is a table, or a string that holds a JSON object")),
    }
}

/// What [`json_object`] reads as `object`.
pub fn toml_object(object: &Value) -> toml::Value {
    let is_exact = |table: &toml::Table| Value::from(table_to_json(table.clone())) == *object;
    toml::Table::try_from(object).ok().filter(is_exact).map_or_else(|| object.to_string().into(), Into::into)
}

pub(crate) fn table_to_json(table: toml::Table) -> Map<String, Value> {
    table.into_iter().map(|(key, value)| (key, to_json(value))).collect()
}

/// Unlike serde's conversion, this gives a date as the text that was written.
fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table_to_json(table).into(),
    }
}

/// A step as a file has it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    call: Option<String>,
    read: Option<String>,
    prompt: Option<String>,
    request: Option<String>,
    arguments: Option<toml::Value>,
    save: Option<BTreeMap<String, Save>>,
    pause: Option<u16>,
    overlap: Option<bool>,
    repeat: Option<u32>,
    new_session: Option<bool>,
}

impl TryFrom<Written> for Step {
    type Error = String;

    fn try_from(step: Written) -> Result<Self, String> {
        let target = match (step.call, step.read, step.prompt, step.request) {
            (Some(name), None, None, None) => Target::Tool(name),
            (None, Some(uri), None, None) => Target::Resource(uri),
            (None, None, Some(name), None) => Target::Prompt(name),
            (None, None, None, Some(name)) => Method::parse(&name)
                .filter(|method| REQUESTS.contains(method))
                .map(Target::Request)
                .ok_or_else(|| {
                    format!("`request` takes one of {}", REQUESTS.map(Method::as_str).join(", "))
                })?,
            _ => return Err("a step has exactly one of `call`, `read`, `prompt` and `request`".into()),
        };
        let arguments =
            step.arguments.map(|it| json_object("arguments", it)).transpose()?.unwrap_or_default();
        Ok(Self {
            target,
            arguments: arguments.into(),
            save: step.save.unwrap_or_default(),
            pause: step.pause.unwrap_or_default(),
            overlap: step.overlap.unwrap_or_default(),
            repeat: step.repeat.unwrap_or(1).max(1),
            new_session: step.new_session.unwrap_or_default(),
        })
    }
}

impl From<Step> for Written {
    fn from(step: Step) -> Self {
        let mut written = Self {
            arguments: (step.arguments != Value::from(Map::new())).then(|| toml_object(&step.arguments)),
            save: Some(step.save).filter(|save| !save.is_empty()),
            pause: Some(step.pause).filter(|pause| *pause > 0),
            overlap: step.overlap.then_some(true),
            repeat: Some(step.repeat).filter(|repeat| *repeat > 1),
            new_session: step.new_session.then_some(true),
            ..Self::default()
        };
        match step.target {
            Target::Tool(name) => written.call = Some(name),
            Target::Resource(uri) => written.read = Some(uri),
            Target::Prompt(name) => written.prompt = Some(name),
            Target::Request(method) => written.request = Some(method.as_str().into()),
        }
        written
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_alone_keeps_its_type_and_a_literal_stays_as_it_is() {
        let mut look_up = |name: &str| (name == "id").then(|| json!(7));
        let filled = fill(&json!(["${id}", "a/${id}/${id}", "${", "$${id}"]), &mut look_up);
        assert_eq!(filled, Some(json!([7, "a/7/7", "${", "${id}"])));
        assert_eq!(fill(&json!({"a": "${other}"}), &mut look_up), None);
        let awkward = json!(["${id}", "$${id}", "$$${", "{{x}}${x}", "$"]);
        assert_eq!(fill(&literal(&awkward), &mut look_up), Some(awkward));
    }

    #[test]
    fn arguments_that_toml_cannot_hold_are_saved_whole() {
        for arguments in
            [json!({"a": null}), json!({"a": u64::MAX}), json!({"a": [1, "\0"], "b": {"c": 0.5}})]
        {
            let step = Step::new(Target::Tool("t".into()), arguments);
            assert_eq!(toml::from_str::<Step>(&toml::to_string(&step).unwrap()).unwrap(), step);
        }
    }
}
