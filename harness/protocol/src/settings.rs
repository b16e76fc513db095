//! `caliper.toml`: arguments and hints that cannot be found by asking the subject, and the user's own scenarios.
//!
//! `caliper.schema.json` describes each key to editors.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use toml::Spanned;

use crate::Revision;
use crate::sequence::{Save, table_to_json};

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
    #[serde(rename = "scenario")]
    pub scenarios: Vec<ScenarioSettings>,
}

/// The JSON Schema of the file.
pub const SCHEMA: &str = include_str!("../caliper.schema.json");

/// A scenario as it is written. Its spans give a mistake its line.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScenarioSettings {
    pub id: Spanned<String>,
    #[serde(default)]
    pub revisions: Vec<Revision>,
    #[serde(default, rename = "step")]
    pub steps: Vec<Spanned<StepSettings>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct StepSettings {
    pub call: Option<String>,
    pub read: Option<Spanned<String>>,
    pub prompt: Option<String>,
    pub request: Option<Spanned<String>>,
    pub arguments: Option<Spanned<toml::Value>>,
    pub save: BTreeMap<String, Spanned<Save>>,
    pub expect: Option<Spanned<toml::Value>>,
    pub expect_error: Option<Spanned<toml::Value>>,
    /// Milliseconds that pass before it is sent.
    pub pause: u16,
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    /// Every later release must read this file as it is.
    const FIRST_FORMAT: &str = include_str!("../samples/caliper-1.toml");
    const SCENARIOS: &str = include_str!("../samples/caliper-scenarios.toml");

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
    fn scenarios_are_read() {
        let settings: Settings = SCENARIOS.parse().unwrap();
        let steps: Vec<_> = settings.scenarios[0].steps.iter().map(Spanned::get_ref).collect();
        assert_eq!((steps.len(), steps[1].pause), (4, 20));
        assert_eq!(*steps[0].save["note"].get_ref(), Save::At("/structuredContent/id".into()));
    }

    #[test]
    fn the_schema_takes_the_samples_and_offers_just_the_keys_that_are_read() {
        let schema: Value = serde_json::from_str(SCHEMA).unwrap();
        let validator = jsonschema::validator_for(&schema).unwrap();
        let is_valid = |text: &str| validator.is_valid(&table_to_json(text.parse().unwrap()).into());
        assert!(is_valid(FIRST_FORMAT) && is_valid(SCENARIOS));
        for (place, pointer) in [
            ("x = 1", "/properties"),
            ("tools.a.x = 1", "/definitions/tool/properties"),
            ("tools.a.hints = ['x']", "/definitions/tool/properties/hints/items/enum"),
            ("prompts.a.x = 1", "/definitions/textArguments/properties"),
            ("auth.x = 1", "/properties/auth/properties"),
            ("timeouts.x = 1", "/properties/timeouts/properties"),
            ("resources.x = 1", "/properties/resources/properties"),
            ("stranger.x = 1", "/properties/stranger/properties"),
            ("scenario = [{ x = 1 }]", "/definitions/scenario/properties"),
            ("scenario = [{ step = [{ x = 1 }] }]", "/definitions/step/properties"),
        ] {
            // The error for an unknown name lists the known ones.
            let error = place.parse::<Settings>().unwrap_err();
            let read: BTreeSet<_> = error.message().split('`').skip(3).step_by(2).collect();
            let offered = match schema.pointer(pointer).unwrap() {
                Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
                keys => keys.as_object().unwrap().keys().map(String::as_str).collect(),
            };
            assert_eq!((read, is_valid(place)), (offered, false), "{pointer}");
        }
        let revisions = schema.pointer("/definitions/scenario/properties/revisions/items/enum");
        assert_eq!(revisions, Some(&json!(Revision::ALL)));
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
