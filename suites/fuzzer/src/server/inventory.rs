//! What a server has listed or handed out, so that generated requests reach its handlers.

use std::collections::BTreeMap;
use std::rc::Rc;

use engine::runner::{Options, ServerRun};
use protocol::gate::Guard;
use protocol::secrets::{Learned, Secrets};
use protocol::settings::TextArguments;
use protocol::wire::Message;
use protocol::{Json, Method};
use serde_json::{Value, json};
use values::{PromptArguments, Template, Values, samples};

/// How many of each kind of thing we remember.
const MAX_ITEMS: usize = 64;
const FILES_PER_SKILL: usize = 4;
const SAMPLES: usize = 32;

#[derive(Debug, Default)]
pub struct Inventory {
    seed: u64,
    /// Only those that the gate allows.
    pub tools: Vec<Offer>,
    pub prompts: Vec<Offer>,
    pub templates: Vec<Offer>,
    pub uris: Vec<String>,
    pub cursors: Vec<String>,
    /// The methods of the skills extension that the server declares.
    pub extension_methods: Vec<Method>,
    /// The URIs of skills, and of the directories that they are in.
    pub skills: Vec<String>,
    pub directories: Vec<String>,
}

/// A tool, prompt or URI template.
#[derive(Debug)]
pub struct Offer {
    pub name: String,
    pub variables: Vec<String>,
    /// Arguments that fit, or for a template URIs. The first is the plainest.
    pub fitting: Vec<Value>,
    pub near_misses: Vec<Value>,
    /// Whether waiting for it would eat the budget.
    pub slow: bool,
    /// Whether a call of it may become a task.
    pub makes_tasks: bool,
    pub asked: Option<Asked>,
    pub guard: Option<Rc<Guard>>,
}

/// The input that a tool last asked for.
#[derive(Debug)]
pub struct Asked {
    pub state: Option<String>,
    pub requests: Vec<(String, Method)>,
}

impl Inventory {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Takes in a page of a list. The gate must have seen it first.
    pub fn learn_list(&mut self, method: Method, result: Json<'_>, run: &ServerRun) {
        let (seed, gate, Options { settings, secrets, .. }) = (self.seed, &run.gate, &run.options);
        let given = |table: &BTreeMap<String, TextArguments>, name: &str| {
            table.get(name).map(|given| given.arguments.clone()).unwrap_or_default()
        };
        remember(&mut self.cursors, result.get("nextCursor").as_str(), secrets);
        match method {
            Method::ListTools => {
                for tool in result.get("tools").items() {
                    let view =
                        tool.path("_meta.ui.resourceUri").as_str().filter(|uri| uri.starts_with("ui://"));
                    remember(&mut self.uris, view, secrets);
                }
                let allowed =
                    |tool: &Json<'_>| tool.get("name").as_str().is_some_and(|name| gate.allows(name));
                offer(&mut self.tools, result.get("tools").items().filter(allowed), "name", |name, tool| {
                    let values = Values::new(&tool.get("inputSchema").to_value()).ok().map(|values| {
                        let mut plain = values.plain().as_object().cloned().unwrap_or_default();
                        plain.extend(
                            settings.tools.get(name).into_iter().flat_map(|given| given.arguments.clone()),
                        );
                        values.with_plain(plain.into()).for_tool(gate, name)
                    });
                    let support = tool.path("execution.taskSupport");
                    let makes_tasks = support == "optional" || support == "required";
                    let offer = Offer::of(name, values.and_then(Result::ok).as_ref(), seed);
                    Offer { makes_tasks, guard: gate.guard(name), ..offer }
                });
            }
            Method::ListPrompts => {
                offer(&mut self.prompts, result.get("prompts").items(), "name", |name, prompt| {
                    let arguments = PromptArguments::new(prompt, &given(&settings.prompts, name));
                    let variables =
                        prompt.get("arguments").items().filter_map(|argument| argument.get("name").as_str());
                    Offer {
                        variables: variables.take(MAX_ITEMS).map(String::from).collect(),
                        ..Offer::of(name, arguments.as_ref().map(PromptArguments::values), seed)
                    }
                })
            }
            Method::ListResourceTemplates => {
                offer(
                    &mut self.templates,
                    result.get("resourceTemplates").items(),
                    "uriTemplate",
                    |text, _| {
                        Offer::of_template(text, Template::new(text, &given(&settings.templates, text)), seed)
                    },
                );
            }
            Method::ListResources => {
                result
                    .get("resources")
                    .items()
                    .for_each(|resource| remember(&mut self.uris, resource.get("uri").as_str(), secrets));
            }
            Method::ListSkills => {
                for skill in result.get("skills").items() {
                    let uri = skill.get("uri").as_str();
                    let root = uri.and_then(|uri| uri.strip_suffix("/SKILL.md"));
                    root.inspect(|root| secrets.learn(Learned::Resource, root, !gate.is_disposable()));
                    remember(&mut self.skills, uri, secrets);
                    remember(&mut self.directories, root, secrets);
                    let files = skill.get("resources").items().take(FILES_PER_SKILL);
                    files.for_each(|file| remember(&mut self.uris, file.get("uri").as_str(), secrets));
                }
            }
            _ => {}
        }
    }

    /// Takes in the answer to a call, which may have created a task or asked for input.
    pub fn learn_answer(&mut self, request: &Message, response: Option<&Message>) {
        let Some(result) = response.filter(|_| request.is(Method::CallTool)).map(Message::result) else {
            return;
        };
        if result.get("resultType") == "task" {
            let called = self.tools.iter_mut().filter(|tool| request.params().get("name") == &*tool.name);
            called.for_each(|tool| tool.makes_tasks = true);
        }
        if result.get("resultType") == "input_required" {
            let method = |request: Json<'_>| Method::parse(request.get("method").as_str()?);
            let requests = result.get("inputRequests").entries().take(8);
            let requests =
                requests.filter_map(|(key, request)| Some((key.to_owned(), method(request)?))).collect();
            let state =
                result.get("requestState").as_str().filter(|state| state.len() < 4096).map(String::from);
            if let Some(tool) = self.tools.iter_mut().find(|tool| request.params().get("name") == &*tool.name)
            {
                tool.asked = Some(Asked { state, requests });
            }
        }
    }

    pub fn mark_slow(&mut self, tool: &str) {
        self.tools.iter_mut().filter(|offer| offer.name == tool).for_each(|offer| offer.slow = true);
    }
}

/// Keeps the stand-in of a private value, so that no step holds the value or a mutation of it.
fn remember(known: &mut Vec<String>, value: Option<&str>, secrets: &Secrets) {
    let shown = value.filter(|text| known.len() < MAX_ITEMS && text.len() < 4096).map(|it| secrets.shown(it));
    known.extend(shown.filter(|text| !known.contains(text)));
}

fn offer<'a>(
    known: &mut Vec<Offer>,
    listed: impl Iterator<Item = Json<'a>>,
    key: &str,
    make: impl Fn(&str, Json<'a>) -> Offer,
) {
    for item in listed {
        let is_new = |name: &&str| known.len() < MAX_ITEMS && known.iter().all(|offer| offer.name != *name);
        known.extend(item.get(key).as_str().filter(is_new).map(|name| make(name, item)));
    }
}

impl Offer {
    fn named(name: &str, fitting: Vec<Value>) -> Self {
        Self {
            name: name.into(),
            variables: Vec::new(),
            fitting,
            near_misses: Vec::new(),
            slow: false,
            makes_tasks: false,
            asked: None,
            guard: None,
        }
    }

    fn of(name: &str, values: Option<&Values>, seed: u64) -> Self {
        let Some(values) = values else { return Self::named(name, vec![json!({})]) };
        let random = samples(seed, SAMPLES, |choices| values.draw(choices));
        let fitting = [values.plain().clone()].into_iter().chain(values.boundaries()).chain(random).collect();
        let near_misses = values.near_misses().into_iter().map(|miss| miss.value).collect();
        Self { near_misses, ..Self::named(name, fitting) }
    }

    fn of_template(text: &str, template: Option<Template>, seed: u64) -> Self {
        let Some(template) = template else { return Self::named(text, Vec::new()) };
        let random = samples(seed, SAMPLES, |choices| template.draw(choices)).flatten();
        let uris = template.plain().into_iter().chain(template.boundaries()).chain(random);
        Self {
            variables: template.variables().map(String::from).collect(),
            ..Self::named(text, uris.map(Value::from).collect())
        }
    }
}
