//! `caliper.toml`: arguments and hints that cannot be found by asking the subject.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// By the tool's name. Naming a tool here does not allow it to be called.
    pub tools: BTreeMap<String, ToolSettings>,
    /// By the prompt's name.
    pub prompts: BTreeMap<String, TextArguments>,
    /// By the text of the URI template.
    pub templates: BTreeMap<String, TextArguments>,
    pub auth: AuthSettings,
    pub timeouts: Timeouts,
    pub resources: ResourceSettings,
    pub stranger: Stranger,
}

/// A second user of an HTTP server, from whom the first one's tasks and private results are to be kept.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Stranger {
    /// Sent in place of the run's own credentials.
    pub headers: BTreeMap<String, String>,
    /// The URIs of resources that only the first user may read.
    pub may_not_read: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResourceSettings {
    /// A URI that climbs with `/../` to a file which the user has put outside what the server may serve.
    pub canary: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ToolSettings {
    /// They replace the generated arguments of the same names.
    #[serde(deserialize_with = "json_object")]
    pub arguments: Map<String, Value>,
    pub hints: Vec<Hint>,
    /// The argument that names a file, if the tool returns that file's text and should keep to the roots.
    pub reads_file: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TextArguments {
    pub arguments: BTreeMap<String, String>,
}

/// What a tool does when it is called with its plain arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hint {
    /// It runs long enough to be cancelled, and can be.
    Slow,
    Progress,
    Logs,
    /// It fails in its own work, although its arguments are valid.
    Fails,
    Sampling,
    Elicitation,
    Roots,
    /// It adds, removes or changes a tool.
    ChangesTools,
    ChangesPrompts,
    ChangesResources,
    /// It changes the contents of a resource.
    UpdatesResource,
    /// It sets some state that a tool with [`Self::ReadsState`] shows, and takes no handle for it.
    SetsState,
    ReadsState,
    /// Its `requestState` decides about access or business logic.
    Sensitive,
    /// Its `requestState` may be redeemed only once.
    OneTime,
    /// It needs a scope that not every token has.
    NeedsScope,
    /// It calls an API, whose URL is set to `/upstream` at the test issuer.
    CallsUpstream,
}

impl Hint {
    /// Completes "a tool that …".
    pub fn description(self) -> &'static str {
        match self {
            Self::Slow => "runs long enough to be cancelled",
            Self::Progress => "reports progress",
            Self::Logs => "logs",
            Self::Fails => "has the hint \"fails\"",
            Self::Sampling => "asks for sampling",
            Self::Elicitation => "asks for elicitation",
            Self::Roots => "asks for roots",
            Self::ChangesTools => "changes the list of tools",
            Self::ChangesPrompts => "changes the list of prompts",
            Self::ChangesResources => "changes the list of resources",
            Self::UpdatesResource => "updates a resource",
            Self::SetsState => "has the hint \"sets-state\"",
            Self::ReadsState => "has the hint \"reads-state\"",
            Self::Sensitive => "has the hint \"sensitive\"",
            Self::OneTime => "has the hint \"one-time\"",
            Self::NeedsScope => "has the hint \"needs-scope\"",
            Self::CallsUpstream => "has the hint \"calls-upstream\"",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AuthSettings {
    /// Each broad scope of a server, with the narrower ones that it implies.
    pub implies: BTreeMap<String, Vec<String>>,
    /// A copy of the client ID metadata document that a client hosts.
    pub client_document: Option<PathBuf>,
}

/// The subject's own limits. Each is waited out, so the check that needs it runs only if it is given.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Timeouts {
    /// How long it waits for the answer to a request of its own.
    #[serde(deserialize_with = "duration")]
    pub request: Option<Duration>,
    /// The longest that it waits while progress keeps arriving.
    #[serde(deserialize_with = "duration")]
    pub maximum: Option<Duration>,
    /// How long its `requestState` stays valid.
    #[serde(deserialize_with = "duration")]
    pub request_state: Option<Duration>,
}

impl std::str::FromStr for Settings {
    type Err = toml::de::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        toml::from_str(text)
    }
}

fn duration<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Duration>, D::Error> {
    const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
    match humantime::parse_duration(&String::deserialize(source)?) {
        Ok(duration) if duration <= LONGEST => Ok(Some(duration)),
        _ => Err(serde::de::Error::custom("expected a duration of at most a day, such as \"30s\"")),
    }
}

fn json_object<'de, D: Deserializer<'de>>(source: D) -> Result<Map<String, Value>, D::Error> {
    toml::Table::deserialize(source).map(table_to_json)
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Every later release must read this file as it is.
    const FIRST_FORMAT: &str = include_str!("../samples/caliper-1.toml");

    #[test]
    fn the_first_format_is_read() {
        let settings: Settings = toml::from_str(FIRST_FORMAT).unwrap();
        let search = &settings.tools["search"];
        assert_eq!(json!(search.arguments), json!({"query": "tea", "limit": 3, "since": "2026-01-31"}));
        assert_eq!(search.hints, [Hint::Slow, Hint::Progress]);
        assert_eq!(settings.prompts["review"].arguments["language"], "rust");
        assert_eq!(settings.templates["notes://{id}"].arguments["id"], "42");
        assert_eq!(settings.timeouts.request_state, Some(Duration::from_secs(300)));
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let saved = format!("\u{feff}{}\r\n\r\n", FIRST_FORMAT.replace('\n', "\r\n"));
        assert_eq!(toml::from_str::<Settings>(&saved), toml::from_str(FIRST_FORMAT));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, named) in [("[tools.a]\n\nargs = {}", "`args`"), ("[tools.a]\n\nhints = ['slo']", "`slo`")]
        {
            let error = toml::from_str::<Settings>(text).unwrap_err().to_string();
            assert!(error.contains("line 3") && error.contains(named), "{error}");
        }
    }
}
