//! One tool that we may call.

use engine::runner::ServerRun;
use protocol::settings::Hint;
use protocol::text::words;
use values::{Unusable, Values};

use crate::common::base::*;

/// What the official conformance suite calls its fixtures. The names count as hints.
const FIXTURES: &[(&str, Hint)] = &[
    ("test_error_handling", Hint::Fails),
    ("test_tool_with_logging", Hint::Logs),
    ("test_tool_with_progress", Hint::Progress),
    ("test_sampling", Hint::Sampling),
    ("test_elicitation", Hint::Elicitation),
    ("test_elicitation_sep1034_defaults", Hint::Elicitation),
    ("test_elicitation_sep1330_enums", Hint::Elicitation),
    ("test_input_required_result_elicitation", Hint::Elicitation),
    ("test_input_required_result_list_roots", Hint::Roots),
    ("test_input_required_result_sampling", Hint::Sampling),
    ("test_input_required_result_tampered_state", Hint::Sensitive),
    ("test_logging_tool", Hint::Logs),
    ("test_trigger_prompt_change", Hint::ChangesPrompts),
    ("test_trigger_tool_change", Hint::ChangesTools),
];

/// How the survey's call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Result,
    /// A result with `isError`.
    ToolError,
    /// A JSON-RPC error or an HTTP error status.
    Refused,
    /// It was still running when the survey ended.
    Unfinished,
    /// It went unanswered, with a panic on stderr.
    Panicked,
    /// It is hinted to change something, so it is left to the scenario that watches for that.
    NotCalled,
}

impl Outcome {
    pub fn of(reply: &Reply) -> Self {
        match reply.is_result() {
            true if reply.result().get("isError").is_true() => Self::ToolError,
            true => Self::Result,
            false => Self::Refused,
        }
    }
}

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    /// Its entry in `tools/list`.
    pub listing: Value,
    pub read_only: bool,
    /// The plain ones, or the user's.
    pub arguments: Value,
    /// `None` if its schema is of no use to us, so that only the user's arguments are.
    pub values: Option<Values>,
    pub outcome: Outcome,
    /// The answer to the survey's call.
    pub reply: Option<Reply>,
    /// How long the call went on after a later request had been answered.
    pub took: Duration,
    pub(super) seen: Vec<Hint>,
    /// During how many of its calls the server asked for roots, with nothing to say on whose behalf.
    pub(super) calls_amid_roots: usize,
    hinted: Vec<Hint>,
}

impl Tool {
    pub fn new(run: &ServerRun, name: &str, listing: Json) -> Result<Self, Unusable> {
        let settings = run.options.settings.tools.get(name);
        if listing.get("inputSchema").has_unread() && settings.is_none() {
            return Err(Unusable::TooDeep);
        }
        let (read_only, listing) = (listing.path("annotations.readOnlyHint").is_true(), listing.to_value());
        let schema = Some(&listing["inputSchema"]).filter(|schema| schema.is_object());
        let values = match Values::new(schema.unwrap_or(&json!({"type": "object"}))) {
            Ok(values) if values.plain().is_object() => Some(values),
            _ if settings.is_some() => None,
            Ok(_) => return Err(Unusable::NoValue),
            Err(unusable) => return Err(unusable),
        };
        let mut arguments =
            values.as_ref().map_or(json!({}), |values| paced(values, &listing["inputSchema"]));
        for (name, value) in settings.iter().flat_map(|settings| &settings.arguments) {
            arguments[name] = value.clone();
        }
        let values = values
            .map(|values| values.with_plain(arguments.clone()).for_tool(&run.gate, name))
            .transpose()?;
        let fixtures = FIXTURES.iter().filter(|(fixture, _)| *fixture == name).map(|(_, hint)| hint);
        Ok(Self {
            name: name.into(),
            arguments: values.as_ref().map_or(arguments, |values| values.plain().clone()),
            values,
            hinted: settings.iter().flat_map(|settings| &settings.hints).chain(fixtures).copied().collect(),
            listing,
            read_only,
            outcome: Outcome::NotCalled,
            reply: None,
            took: Duration::ZERO,
            seen: Vec::new(),
            calls_amid_roots: 0,
        })
    }

    /// A call with its plain arguments, to adjust and then send.
    pub fn call<'a>(&self, s: &'a Peer) -> Request<'a> {
        self.call_with(s, self.arguments.clone())
    }

    pub fn call_with<'a>(&self, s: &'a Peer, arguments: Value) -> Request<'a> {
        s.request(Method::CallTool).param("name", &*self.name).param("arguments", arguments)
    }

    pub fn does(&self, what: Hint) -> bool {
        self.is_hinted_or_seen(what) || (what == Hint::Roots && self.calls_amid_roots > 0)
    }

    fn is_hinted_or_seen(&self, what: Hint) -> bool {
        self.is_hinted(what) || self.seen.contains(&what)
    }

    /// Whether the user says that it does `what`. Without that, a miss only warns.
    pub fn is_hinted(&self, what: Hint) -> bool {
        self.hinted.contains(&what)
    }

    /// Whether it asks us for sampling, roots or elicitation. Servers also ask for roots of their own accord, so
    /// one such request during one call does not count.
    pub fn asks(&self) -> bool {
        [Hint::Sampling, Hint::Elicitation, Hint::Roots].into_iter().any(|what| self.is_hinted_or_seen(what))
            || self.calls_amid_roots > 1
    }

    /// Whether a request for roots came during one call only: by chance, or as the server keeps the answer.
    pub(super) fn may_ask_once(&self) -> bool {
        self.does(Hint::Roots) && !self.asks()
    }

    pub fn changes_something(&self) -> bool {
        use Hint::*;
        [ChangesTools, ChangesPrompts, ChangesResources, UpdatesResource, SetsState]
            .into_iter()
            .any(|h| self.does(h))
    }

    /// Whether a call ends in a result by itself, and leaves the server as it was.
    pub fn is_self_contained(&self) -> bool {
        self.outcome == Outcome::Result && !self.asks() && !self.changes_something()
    }

    /// Whether it can be called again and again at little cost.
    pub fn is_undemanding(&self) -> bool {
        !(self.does(Hint::Slow) || self.does(Hint::OneTime) || self.asks() || self.changes_something())
    }

    /// Whether it says that it reaches outside the server, where each call may cost something.
    pub fn is_open_world(&self) -> bool {
        self.listing["annotations"]["openWorldHint"] == true
    }

    /// A breach that this tool showed.
    pub fn violation(&self, reply: &Reply, message: impl Into<String>) -> Violation {
        reply.violation(message).key(&*self.name)
    }
}

/// Its name, in quotes.
impl std::fmt::Display for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", clip(&self.name, 60))
    }
}

/// The plain arguments, with any that says how long to run set to about half a second: long enough to be
/// cancelled, and short enough to wait for.
fn paced(values: &Values, schema: &Value) -> Value {
    let mut arguments = values.plain().clone();
    for (name, property) in schema["properties"].as_object().into_iter().flatten().take(64) {
        let words = words(name);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let usual = arguments.get(name).unwrap_or(&property["default"]).as_f64();
        let in_milliseconds = has(&["ms", "millis", "milliseconds"]);
        let is_pace = in_milliseconds || has(&["duration", "delay", "sleep", "wait", "seconds", "secs"]);
        let Some(usual) = usual.filter(|usual| is_pace && *usual > 0.0 && !has(&["timeout"])) else {
            continue;
        };
        let paces =
            if in_milliseconds || usual >= 100.0 { vec![json!(500)] } else { vec![json!(0.5), json!(1)] };
        let mut candidates = paces.into_iter().map(|pace| {
            let mut candidate = arguments.clone();
            candidate[name] = pace;
            candidate
        });
        let is_shorter =
            |candidate: &Value| arguments.get(name).is_some() || candidate[name].as_f64() < Some(usual);
        if let Some(paced) =
            candidates.find(|candidate| is_shorter(candidate) && values.schema().accepts(candidate))
        {
            arguments = paced;
        }
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_that_sets_the_pace_is_kept_short() {
        let schema = json!({"type": "object", "required": ["sleepMs"], "properties": {
            "duration": {"type": "number", "default": 10},
            "wait_seconds": {"type": "integer", "default": 30},
            "sleepMs": {"type": "integer"},
            "delay": {"type": "number", "default": 0.1},
            "timeout_seconds": {"type": "number", "default": 60},
        }});
        let arguments = paced(&Values::new(&schema).unwrap(), &schema);
        assert_eq!(arguments, json!({"duration": 0.5, "wait_seconds": 1, "sleepMs": 500}));
    }
}
