//! A scenario of `caliper.toml`, once it is known to make sense.

use std::collections::{BTreeMap, BTreeSet};

use protocol::sequence::{Save, json_object, names_in};
use protocol::settings::{ScenarioSettings, StepSettings};
use toml::Spanned;
use values::Template;

use crate::app::BUILT_IN;
use crate::prelude::*;

const MAX_SCENARIOS: usize = 1000;
const MAX_STEPS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Script {
    pub id: String,
    /// Where the id stands, as `file:line`.
    pub place: String,
    /// With none, all.
    pub(super) revisions: Vec<Revision>,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub place: String,
    pub action: Action,
    pub arguments: Value,
    pub save: BTreeMap<String, Save>,
    pub expect: Expect,
    pub pause: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Call(String),
    /// A URI or, with arguments, a URI template.
    Read(String),
    Prompt(String),
    /// Any method, the server's own too.
    Request(String),
}

/// What an answer has to hold, at the least.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expect {
    Success,
    Result(Value),
    Error(Value),
}

impl Expect {
    pub fn is_a_failure(&self) -> bool {
        match self {
            Self::Success => false,
            Self::Result(expected) => expected["isError"] == true,
            Self::Error(_) => true,
        }
    }
}

impl Action {
    pub fn name(&self) -> &str {
        let (Self::Call(name) | Self::Read(name) | Self::Prompt(name) | Self::Request(name)) = self;
        name
    }

    pub fn method(&self) -> &str {
        match self {
            Self::Call(_) => Method::CallTool.as_str(),
            Self::Read(_) => Method::ReadResource.as_str(),
            Self::Prompt(_) => Method::GetPrompt.as_str(),
            Self::Request(method) => method,
        }
    }
}

/// As the subject of a sentence.
impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Call(name) => write!(f, "the tool {:?}", clip(name, 60)),
            Self::Read(uri) => write!(f, "the resource {:?}", clip(uri, 60)),
            Self::Prompt(name) => write!(f, "the prompt {:?}", clip(name, 60)),
            Self::Request(method) => f.write_str(&clip(method, 60)),
        }
    }
}

impl Script {
    /// `written` was parsed from `text`, which is that of `file`. An error begins with `file:line`.
    pub fn read_all(written: &[ScenarioSettings], file: &str, text: &str) -> Result<Vec<Self>, String> {
        let source = Source { file, line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() };
        if let Some(excess) = written.get(MAX_SCENARIOS) {
            return Err(source.mistake(&excess.id, format!("a file has at most {MAX_SCENARIOS} scenarios")));
        }
        written.iter().map(|scenario| source.script(scenario)).collect()
    }
}

struct Source<'a> {
    file: &'a str,
    line_ends: Vec<usize>,
}

impl Source<'_> {
    fn place<T>(&self, of: &Spanned<T>) -> String {
        format!("{}:{}", self.file, self.line_ends.partition_point(|end| *end < of.span().start) + 1)
    }

    fn mistake<T>(&self, at: &Spanned<T>, cause: impl std::fmt::Display) -> String {
        format!("{}: {cause}", self.place(at))
    }

    fn script(&self, ScenarioSettings { id, revisions, steps }: &ScenarioSettings) -> Result<Script, String> {
        let name = id.get_ref();
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_fit_for_an_id) {
            let rule = "an id begins with a letter or digit, and has only those, `.`, `-` and `_`";
            return Err(self.mistake(id, format!("{rule}, as in \"notes.round-trip\"")));
        }
        if !(1..=MAX_STEPS).contains(&steps.len()) {
            return Err(self.mistake(id, format!("a scenario has 1 to {MAX_STEPS} of `[[scenario.step]]`")));
        }
        let mut known = BTreeSet::from(BUILT_IN);
        let steps = steps.iter().map(|step| self.step(step, &mut known)).collect::<Result<_, _>>()?;
        Ok(Script { id: name.clone(), place: self.place(id), revisions: revisions.clone(), steps })
    }

    /// `known` are the names that earlier steps have saved.
    fn step<'s>(&self, at: &'s Spanned<StepSettings>, known: &mut BTreeSet<&'s str>) -> Result<Step, String> {
        let step = at.get_ref();
        let arguments = self.object("arguments", step.arguments.as_ref(), known)?.unwrap_or(json!({}));
        let action = self.action(at, &arguments, known)?;
        if action.name().is_empty() {
            return Err(self.mistake(at, "this step names nothing to ask for"));
        }
        for (name, save) in &step.save {
            let is_a_name = !name.is_empty() && name.chars().all(is_fit_for_an_id);
            let misnamed = (!is_a_name).then(|| format!("{name:?} cannot be written as ${{name}}"));
            if let Some(flaw) = misnamed.or_else(|| values::learned::flaw_of(save.get_ref())) {
                return Err(self.mistake(save, flaw));
            }
        }
        // What a step saves may stand in its own `expect`, to say that a value comes twice.
        known.extend(step.save.keys().map(String::as_str));
        let result = self.object("expect", step.expect.as_ref(), known)?;
        let expect = match (result, self.object("expect-error", step.expect_error.as_ref(), known)?) {
            (Some(_), Some(_)) => {
                return Err(self.mistake(at, "a step has `expect` or `expect-error`, not both"));
            }
            (None, Some(error)) => Expect::Error(error),
            (Some(result), None) if result != json!({}) => Expect::Result(result),
            _ => Expect::Success,
        };
        let save = step.save.iter().map(|(name, save)| (name.clone(), save.get_ref().clone())).collect();
        let pause = Duration::from_millis(step.pause.into());
        Ok(Step { place: self.place(at), action, arguments, save, expect, pause })
    }

    fn action(
        &self,
        at: &Spanned<StepSettings>,
        arguments: &Value,
        known: &BTreeSet<&str>,
    ) -> Result<Action, String> {
        let StepSettings { call, read, prompt, request, .. } = at.get_ref();
        match (call, read, prompt, request) {
            (Some(name), None, None, None) => Ok(Action::Call(name.clone())),
            (None, None, Some(name), None) => Ok(Action::Prompt(name.clone())),
            (None, Some(uri), None, None) if *arguments == json!({}) => {
                self.ensure_saved(uri, &uri.get_ref().as_str().into(), known)?;
                Ok(Action::Read(uri.get_ref().clone()))
            }
            (None, Some(uri), None, None) => {
                let template = Template::new(uri.get_ref(), &BTreeMap::new());
                let has = |name: &str| template.iter().flat_map(Template::variables).any(|it| it == name);
                match arguments.as_object().into_iter().flatten().find(|(name, _)| !has(name)) {
                    Some((name, _)) => {
                        Err(self.mistake(uri, format!("this is no URI template with {{{name}}}")))
                    }
                    None => Ok(Action::Read(uri.get_ref().clone())),
                }
            }
            (None, None, None, Some(method)) => match method.get_ref().as_str() {
                "initialize" => Err(self.mistake(method, "the handshake is made before the first step")),
                name if name.starts_with("notifications/") => {
                    Err(self.mistake(method, "a notification has no answer, so `request` cannot send one"))
                }
                name => Ok(Action::Request(name.into())),
            },
            _ => Err(self.mistake(at, "a step has exactly one of `call`, `read`, `prompt` and `request`")),
        }
    }

    fn object(
        &self,
        key: &str,
        written: Option<&Spanned<toml::Value>>,
        known: &BTreeSet<&str>,
    ) -> Result<Option<Value>, String> {
        let Some(at) = written else { return Ok(None) };
        let object = json_object(key, at.get_ref().clone()).map_err(|cause| self.mistake(at, cause))?.into();
        self.ensure_saved(at, &object, known).map(|()| Some(object))
    }

    fn ensure_saved<T>(
        &self,
        at: &Spanned<T>,
        template: &Value,
        known: &BTreeSet<&str>,
    ) -> Result<(), String> {
        let unknown = names_in(template).into_iter().find(|name| !known.contains(&**name));
        unknown.map_or(Ok(()), |name| {
            Err(self.mistake(
                at,
                format!("no step before this one saves {name:?}; for the text `${{`, write `$${{`"),
            ))
        })
    }
}

pub(super) fn is_fit_for_an_id(c: char) -> bool {
    c.is_alphanumeric() || ".-_".contains(c)
}
