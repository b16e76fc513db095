//! Prompts, with and without arguments.

use super::content;
use super::pagination::page;
use super::stop::{Members, Outcome, Stop, as_strings};
use crate::Wire;
use crate::prelude::*;

pub struct Prompt {
    name: &'static str,
    description: &'static str,
    required: &'static [&'static str],
    optional: &'static [&'static str],
}

static PROMPTS: [Prompt; 4] = [
    Prompt { name: "greet", description: "Greet someone.", required: &["name"], optional: &["colour"] },
    Prompt { name: "plain", description: "Say something pleasant.", required: &[], optional: &[] },
    Prompt { name: "media", description: "Describe each of these.", required: &[], optional: &[] },
    Prompt { name: "factor", description: "Factor a number.", required: &["number"], optional: &[] },
];
static EXTRA: Prompt = Prompt { name: "extra", description: "Come and go.", required: &[], optional: &[] };

impl Prompt {
    pub fn arguments(&self) -> impl Iterator<Item = &'static str> {
        self.required.iter().chain(self.optional).copied()
    }

    fn describe(&self) -> Value {
        let argument = |name| json!({"name": name, "required": self.required.contains(&name)});
        let arguments: Value = self.arguments().map(argument).collect();
        json!({"name": self.name, "description": self.description, "arguments": arguments})
    }
}

fn offered(wire: &Wire) -> impl Iterator<Item = &'static Prompt> {
    PROMPTS.iter().chain(wire.server().0.data.extra_prompt.get().then_some(&EXTRA))
}

pub fn find(wire: &Wire, name: &str) -> Outcome<&'static Prompt> {
    offered(wire).find(|prompt| prompt.name == name).ok_or_else(|| Stop::invalid_params("Unknown prompt"))
}

pub fn list(wire: &Wire) -> Outcome {
    page(wire, "prompts", &offered(wire).collect::<Vec<_>>(), |prompt| prompt.describe())
}

pub fn get(wire: &Wire) -> Outcome {
    let prompt = find(wire, wire.params().required("name", Value::as_str)?)?;
    let arguments = wire.params().optional("arguments", as_strings)?.unwrap_or(&Value::Null);
    for name in prompt.required {
        arguments.required(name, Value::as_str)?;
    }
    let given =
        prompt.arguments().filter_map(|name| Some(format!("The {name} is {}.", arguments.get(name)?)));
    let mut blocks: Vec<_> =
        [prompt.description.into()].into_iter().chain(given).map(content::text).collect();
    if prompt.name == "media" {
        blocks.extend(content::samples(wire));
    }
    let messages: Value = blocks.into_iter().map(|block| json!({"role": "user", "content": block})).collect();
    Ok(json!({"description": prompt.description, "messages": messages}))
}
