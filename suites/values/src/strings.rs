//! Arguments that are always strings: those of URI templates and of prompts.

use std::collections::BTreeMap;

use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateString;
use iri_string::template::simple_context::SimpleContext;
use protocol::Json;
use protocol::model::Choices;
use serde_json::{Value, json};

use crate::{NearMiss, Values, formats, text};

const MAX_ARGUMENTS: usize = 64;
const MAX_TEMPLATE_BYTES: usize = 4096;

type Given = BTreeMap<String, String>;

/// A digit serves a subject that wants text as well as one that parses a number.
fn plain_text(name: &str) -> &'static str {
    text::by_name(name).unwrap_or("1")
}

/// Values for an object of strings, each given by its name and whether it is required.
fn values<'a>(arguments: impl Iterator<Item = (&'a str, bool)>, given: &Given) -> Option<Values> {
    let arguments: BTreeMap<_, _> = arguments.take(MAX_ARGUMENTS).collect();
    let property = |name| json!({"type": "string", "examples": [plain_text(name)]});
    let properties: Value = arguments.keys().map(|name| (*name, property(name))).collect();
    let required: Vec<_> =
        arguments.iter().filter(|(_, required)| **required).map(|(name, _)| name).collect();
    let values =
        Values::new(&json!({"type": "object", "properties": properties, "required": required})).ok()?;
    let mut plain = values.plain().clone();
    given.iter().for_each(|(name, text)| plain[name] = text.as_str().into());
    Some(values.with_plain(plain))
}

/// The arguments of one listed prompt.
#[derive(Clone)]
pub struct PromptArguments(Values);

impl PromptArguments {
    /// `given` holds the user's own arguments, which the plain value takes over.
    pub fn new(prompt: Json, given: &Given) -> Option<Self> {
        let listed = prompt.get("arguments").items();
        values(listed.filter_map(|a| Some((a.get("name").as_str()?, a.get("required").is_true()))), given)
            .map(Self)
    }

    pub fn values(&self) -> &Values {
        &self.0
    }

    /// The plain arguments, less one required argument each.
    pub fn missing_required(&self) -> Vec<NearMiss> {
        self.0.near_misses().into_iter().filter(|miss| miss.wrong.is_none()).collect()
    }
}

/// An RFC 6570 URI template.
#[derive(Clone)]
pub struct Template {
    template: UriTemplateString,
    values: Values,
    given: Given,
}

impl Template {
    /// `None` if `text` is no template. `given` holds the user's own values, which the plain URI takes over.
    pub fn new(text: &str, given: &Given) -> Option<Self> {
        let template = formats::uri_template(Some(text).filter(|text| text.len() <= MAX_TEMPLATE_BYTES)?)?;
        let values = values(template.variables().map(|name| (name.as_str(), true)), given)?;
        Some(Self { template, values, given: given.clone() })
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.template.variables().map(|name| name.as_str())
    }

    /// Those of its variables, as an object.
    pub fn values(&self) -> &Values {
        &self.values
    }

    pub fn plain(&self) -> Option<String> {
        self.expand(self.values.plain())
    }

    pub fn boundaries(&self) -> Vec<String> {
        self.values.boundaries().iter().filter_map(|variables| self.expand(variables)).collect()
    }

    /// Any URI that the template gives, unless it is one that we may not use.
    pub fn draw(&self, choices: &mut Choices<'_>) -> Option<String> {
        self.expand(&self.values.draw(choices))
    }

    /// The URI for an object of strings, unless we would have made up the name of a real host in it.
    pub fn expand(&self, variables: &Value) -> Option<String> {
        let host_variables = self.host_variables();
        let mut context = SimpleContext::new();
        let mut made_up_host = false;
        for (name, value) in variables.as_object()? {
            let mut value = value.as_str()?;
            if host_variables.contains(&name.as_str())
                && self.given.get(name).is_none_or(|given| given != value)
            {
                (value, made_up_host) = ("caliper.invalid", true);
            }
            context.insert(name, value);
        }
        let uri = self.template.expand::<UriSpec, _>(&context).ok()?.to_string();
        (!made_up_host || text::is_harmless(&uri.as_str().into(), "")).then_some(uri)
    }

    /// The variables in the authority, if the scheme is one that a subject might connect to.
    fn host_variables(&self) -> Vec<&str> {
        let Some((scheme, rest)) = self.template.as_str().split_once("://") else { return Vec::new() };
        let networked = scheme.contains('{')
            || ["http", "https", "ws", "wss", "ftp", "sftp", "ssh", "git"].contains(&&*scheme.to_lowercase());
        let authority = rest.split(['/', '?', '#']).next().filter(|_| networked).unwrap_or_default();
        let expressions = authority.split('{').skip(1).filter_map(|part| part.split('}').next());
        let names = expressions.flat_map(|expression| expression.trim_start_matches(['+', '.']).split(','));
        names.filter_map(|name| name.split([':', '*']).next()).collect()
    }
}
