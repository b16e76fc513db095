//! Suggestions for the arguments of prompts and the variables of templates.

use super::stop::{Members, Outcome, Stop, as_object, as_strings};
use super::{prompts, resources};
use crate::Wire;
use crate::prelude::*;

const MAX_VALUES: usize = 100;

pub fn complete(wire: &Wire) -> Outcome {
    let argument = wire.params().required("argument", as_object)?;
    let name = argument.required("name", Value::as_str)?;
    let typed = argument.required("value", Value::as_str)?.to_lowercase();
    if let Some(context) = wire.params().optional("context", as_object)? {
        context.optional("arguments", as_strings)?;
    }
    let known = has_argument(wire, wire.params().required("ref", as_object)?, name)?;
    let mut values = if known { candidates(name) } else { Vec::new() };
    values.retain(|value| value.contains(&typed));
    values.sort_by_key(|value| !value.starts_with(&typed));
    let total = values.len();
    values.truncate(MAX_VALUES);
    Ok(json!({"completion": {"values": values, "total": total, "hasMore": total > MAX_VALUES}}))
}

fn has_argument(wire: &Wire, reference: &Value, name: &str) -> Outcome<bool> {
    let features = wire.server().config().features;
    match reference.required("type", Value::as_str)? {
        "ref/prompt" if features.prompts => {
            let prompt = prompts::find(wire, reference.required("name", Value::as_str)?)?;
            Ok(prompt.arguments().any(|argument| argument == name))
        }
        "ref/resource" if features.resources => {
            let uri = reference.required("uri", Value::as_str)?;
            if !resources::TEMPLATES.iter().any(|(template, _)| *template == uri) {
                return Err(Stop::invalid_params("Unknown resource template"));
            }
            Ok(uri.contains(&format!("{{{name}}}")))
        }
        _ => Err(Stop::invalid_params("Nothing of that type can be completed")),
    }
}

fn candidates(argument: &str) -> Vec<String> {
    let words: &[&str] = match argument {
        "number" => return (1..=250).map(|number| number.to_string()).collect(),
        "name" => &["everyone", "reader", "world"],
        "colour" => &["blue", "green", "grey", "red"],
        _ => &["main.txt"],
    };
    words.iter().map(ToString::to_string).collect()
}
