//! All that a server offers, and what a run has come to know of it.

use std::cell::Cell;

use engine::runner::ServerRun;
use protocol::sequence::{Step, Target};
use values::learned::Vocabulary;
use values::{PromptArguments, Template, Values};

use super::operation::Operation;
use super::ownership::Ownership;
use crate::common::inventory::Listing;
use crate::prelude::*;

/// The most prompts that are asked for, and the most templates.
const MAX_OTHERS: usize = 25;

pub struct Application {
    pub run: Rc<ServerRun>,
    /// Those that the explorer chooses among come first.
    pub(super) operations: Vec<Rc<Operation>>,
    pub(super) explored: usize,
    by_target: FxHashMap<Target, Rc<Operation>>,
    pub(super) vocabulary: Vocabulary,
    /// The schemes of its resources and templates.
    pub(super) schemes: FxHashSet<String>,
    pub(super) ownership: RefCell<Ownership>,
    /// The lines of successful results that read like a programming error, and so are the user's data.
    pub(super) quoted_errors: RefCell<FxHashSet<String>>,
    /// The most bytes for each call by which a search has seen its memory grow.
    pub(super) heap_growth: Cell<f64>,
}

impl Application {
    /// Asks the server for its lists.
    pub async fn read(run: &Rc<ServerRun>, peer: &Peer) -> Verdict<Self> {
        let mut listings = Vec::new();
        for list in List::ALL.into_iter().filter(|list| peer.declares(list.capability())) {
            listings.push(Rc::new(list.walk(peer).await?));
        }
        Ok(Self::new(run, peer, &listings, &[]))
    }

    /// `surveyed` are tools whose schemas have been read already.
    pub(super) fn new(run: &Rc<ServerRun>, peer: &Peer, listings: &[Rc<Listing>], surveyed: &[Tool]) -> Self {
        let of = |list| listings.iter().filter(move |it| it.list == list && !it.pages.is_empty());
        let surveyed: FxHashMap<_, _> = surveyed.iter().map(|tool| (&*tool.name, tool)).collect();
        let tools = of(List::Tools).flat_map(|listing| listing.distinct());
        let tools = tools.filter_map(|(name, entry)| callable(run, name, entry, surveyed.get(name).copied()));
        let mut all: Vec<_> = tools.map(|tool| Operation::of_tool(run, tool)).collect();
        if !run.gate.is_shut() {
            let sample = |list| of(list).flat_map(|listing| listing.sample(MAX_OTHERS));
            let mut others: Vec<_> =
                sample(List::Templates).filter_map(|(text, _)| template(run, text)).collect();
            others.extend(sample(List::Prompts).map(|(name, entry)| prompt(run, name, entry)));
            if peer.declares("completions") {
                all.extend(others.iter().flat_map(completions));
            }
            all.extend(others.into_iter().chain(of(List::Resources).map(|_| resource_list())));
        }
        let explored = all.len();
        let bare = [Target::Resource(String::new()), Target::Request(peer.barrier_method())];
        all.extend(bare.map(|target| Operation::new(target, "resource", None)));
        let operations: Vec<_> =
            all.into_iter().enumerate().map(|(index, it)| Rc::new(Operation { index, ..it })).collect();
        let pages = listings.iter().filter(|it| it.list != List::Resources).flat_map(|it| &it.pages);
        let uris = of(List::Resources).chain(of(List::Templates)).flat_map(|listing| listing.distinct());
        Self {
            run: run.clone(),
            by_target: operations.iter().map(|it| (it.target.clone(), it.clone())).collect(),
            operations,
            explored,
            vocabulary: Vocabulary::new(pages.filter_map(|page| Some(page.response.as_ref()?.text()))),
            schemes: uris.filter_map(|(uri, _)| Some(uri.split_once(':')?.0.into())).collect(),
            ownership: RefCell::default(),
            quoted_errors: RefCell::default(),
            heap_growth: Cell::default(),
        }
    }

    /// Whether there is any handler that we may run.
    pub fn is_empty(&self) -> bool {
        self.explored == 0
    }

    pub(super) fn lists_resources(&self) -> bool {
        self.by_target.contains_key(&Target::Request(Method::ListResources))
    }

    /// What a step asks for, or why it cannot be sent.
    pub(super) fn operation(&self, step: &Step) -> Result<Rc<Operation>, String> {
        let known = match &step.target {
            Target::Resource(_) if step.arguments == json!({}) => self.operations.get(self.explored),
            Target::Request(Method::Complete) => self.operations.iter().find(|it| it.plain == step.arguments),
            target => self.by_target.get(target),
        };
        match (known, &step.target) {
            (Some(known), _) => Ok(known.clone()),
            (None, Target::Tool(name)) if !self.run.gate.allows(name) => {
                Err(protocol::gate::Refused::Tool(name.clone()).to_string())
            }
            (None, Target::Tool(name)) => {
                Err(format!("the server lists no tool {name:?} that can be called"))
            }
            (None, Target::Resource(text)) => template(&self.run, text)
                .map(Rc::new)
                .ok_or_else(|| format!("{text:?} is not a URI template")),
            (None, target) => Ok(Rc::new(Operation::new(target.clone(), target.name(), None))),
        }
    }

    /// The arguments of a step, each time with one of them left out or made plain.
    pub fn plainer_arguments(&self, step: &Step) -> Vec<Value> {
        let (Ok(operation), Some(given)) = (self.operation(step), step.arguments.as_object()) else {
            return Vec::new();
        };
        let plainer = |name: &String| {
            let mut arguments = given.clone();
            arguments.remove(name);
            arguments.extend(operation.plain.get(name).map(|plain| (name.clone(), plain.clone())));
            Value::from(arguments)
        };
        given.keys().map(plainer).filter(|arguments| *arguments != step.arguments).collect()
    }

    /// The plain call of the first tool that only reads, and does so at once.
    pub fn first_read(&self) -> Option<Step> {
        let is_fit = |it: &&Rc<Operation>| it.tool.is_some() && it.reads() && !it.may_wait();
        self.operations.iter().find(is_fit).map(|it| Step::new(it.target.clone(), it.plain.clone()))
    }

    /// The tools that have cost a time-out or a restart.
    pub fn costly_tools(&self) -> impl Iterator<Item = &str> {
        let costly = self.operations.iter().filter(|it| it.record.borrow().setbacks > 0);
        costly.filter_map(|it| Some(&*it.tool.as_ref()?.name))
    }
}

/// The tool, if we may call it and can. The table of tools is told why not, or what the user could give it.
fn callable(run: &ServerRun, name: &str, entry: Json, surveyed: Option<&Tool>) -> Option<Tool> {
    let mut log = run.calls.borrow_mut();
    let row = &mut log.of(name).counts;
    let tool = match entry.path("annotations.readOnlyHint").exists() {
        _ if run.gate.is_shut() => Err("--no-calls is set".into()),
        true if !run.gate.allows(name) => Err("it may change data; allow it with --call NAME or --call '*'".into()),
        false if !run.gate.allows(name) => {
            Err("nothing says that it only reads; annotate it with readOnlyHint: true, or allow it with --call NAME"
                .into())
        }
        _ if entry.path("execution.taskSupport") == "required" => {
            Err("it runs only as a task, which is for the tasks.* checks".into())
        }
        _ => {
            row.settings = settings_for(name, entry.get("inputSchema"));
            let tool = surveyed.cloned().map_or_else(|| Tool::new(run, name, entry), Ok);
            tool.map_err(|why| format!("its inputSchema {why}"))
        }
    };
    tool.map_err(|why: String| row.why_not = Some(format!("not called: {why}"))).ok()
}

/// The lines of `caliper.toml` for its required arguments, with the values left to the user.
fn settings_for(name: &str, schema: Json) -> Option<String> {
    let arguments = blank_arguments(schema);
    (!arguments.is_empty())
        .then(|| format!("[tools.{}]\narguments = {}", toml_key(name), toml::Value::from(arguments)))
}

pub(super) fn blank_arguments(schema: Json) -> toml::Table {
    let blank = |argument: &str| match schema.get("properties").get(argument).get("type").as_str() {
        Some("integer" | "number") => toml::Value::Integer(0),
        Some("boolean") => false.into(),
        Some("array") => toml::Value::Array(Vec::new()),
        Some("object") => toml::Table::new().into(),
        _ => "…".into(),
    };
    let required = schema.get("required").items().filter_map(Json::as_str);
    let required =
        required.filter(|name| !schema.get("properties").get(name).get("default").exists()).take(20);
    required.map(|argument| (argument.into(), blank(argument))).collect()
}

/// The lines of `caliper.toml` that give a tool the whole time-out.
pub(super) fn slow_hint(tool: &str) -> String {
    format!("[tools.{}]\nhints = [\"slow\"]", toml_key(tool))
}

pub(super) fn toml_key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare { name.into() } else { json!(name).to_string() }
}

fn prompt(run: &ServerRun, name: &str, entry: Json) -> Operation {
    let given = run.options.settings.prompts.get(name).cloned().unwrap_or_default().arguments;
    let values = PromptArguments::new(entry, &given).map(|arguments| arguments.values().clone());
    Operation::new(Target::Prompt(name.into()), name, values).keeping(given.keys())
}

fn template(run: &ServerRun, text: &str) -> Option<Operation> {
    let given = run.options.settings.templates.get(text).cloned().unwrap_or_default().arguments;
    let template = Template::new(text, &given).filter(|it| it.variables().next().is_some())?;
    let name = text.split('{').next().unwrap_or_default();
    let operation = Operation::new(Target::Resource(text.into()), name, Some(template.values().clone()));
    Some(Operation { template: Some(template), ..operation.keeping(given.keys()) })
}

fn completions(of: &Operation) -> impl Iterator<Item = Operation> {
    let reference = match &of.target {
        Target::Resource(uri) => json!({"type": "ref/resource", "uri": uri}),
        other => json!({"type": "ref/prompt", "name": other.name()}),
    };
    of.slots.iter().take(4).map(move |(slot, purpose)| Operation {
        plain: json!({"ref": reference, "argument": {"name": slot.name, "value": ""}}),
        ..Operation::new(Target::Request(Method::Complete), &purpose.nouns.join(" "), None)
    })
}

fn resource_list() -> Operation {
    let schema = json!({"type": "object", "properties": {"cursor": {"type": "string"}}});
    Operation::new(Target::Request(Method::ListResources), "resources", Values::new(&schema).ok())
}
