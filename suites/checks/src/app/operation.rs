//! Something that a server can be asked to do: a tool, a prompt, a resource template, a list or a completion.

use std::cell::OnceCell;

use engine::runner::ServerRun;
use protocol::calls::Outcome;
use protocol::gate::Guard;
use protocol::sequence::{Target, literal, map_text};
use protocol::text::{any_word_in, words};
use values::learned::{Meaning, Purpose, guesses, nouns};
use values::{Slot, Template, Values};

use crate::prelude::*;

/// In a step, our temporary folder.
pub const FOLDER: &str = "folder";

/// What its annotations promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Idempotent,
    Writes,
}

pub struct Operation {
    /// Its place in the application's list.
    pub index: usize,
    pub target: Target,
    pub effect: Effect,
    /// The words of its name, and those among them that may be a kind of record.
    pub words: Vec<String>,
    pub nouns: Vec<String>,
    /// Its plain arguments, as a step has them.
    pub plain: Value,
    pub values: Option<Values>,
    /// Those that are ours to fill.
    pub slots: Vec<(Slot, Purpose)>,
    pub(super) guesses: OnceCell<Vec<Vec<Value>>>,
    pub tool: Option<Tool>,
    pub template: Option<Template>,
    pub guard: Option<Rc<Guard>>,
    pub record: RefCell<Record>,
}

/// How its calls have gone.
#[derive(Debug, Default)]
pub struct Record {
    pub answered: u32,
    pub worked: u32,
    pub crashed: u32,
    /// How often it was not answered, or ended the server. That costs time, so it is then called less.
    pub setbacks: u32,
    pub slowest: Duration,
    pub total: Duration,
    /// The places in its results that change by themselves.
    pub volatile: FxHashSet<String>,
    /// Whether its results change so much by themselves that they cannot be compared.
    pub is_erratic: bool,
    /// Whether it lists things in no fixed order, so that a case cannot find one again.
    pub is_shuffled: bool,
    /// How often that has been looked into.
    pub order_checks: u32,
    /// How it has begun a failure that it did not flag.
    pub style: Option<String>,
}

impl Record {
    pub fn add(&mut self, outcome: Outcome, took: Duration) {
        self.worked += u32::from(outcome == Outcome::Worked);
        self.crashed += u32::from(outcome == Outcome::Crashed);
        if outcome != Outcome::Unanswered {
            self.answered += 1;
            (self.slowest, self.total) = (self.slowest.max(took), self.total + took);
        }
    }

    pub fn mean(&self) -> Duration {
        self.total / self.answered.max(1)
    }
}

impl Operation {
    /// One that only reads. `name` says what it is about.
    pub fn new(target: Target, name: &str, values: Option<Values>) -> Self {
        let nouns = nouns(name);
        let usable = values.iter().filter(|values| values.schema().accepts(values.plain()));
        let slots = usable.flat_map(Values::slots).map(|slot| (Purpose::of(&slot, &nouns), slot));
        Self {
            index: 0,
            target,
            effect: Effect::Reads,
            words: words(name),
            plain: values.as_ref().map_or(json!({}), |values| literal(values.plain())),
            slots: slots.map(|(purpose, slot)| (slot, purpose)).collect(),
            nouns,
            values,
            guesses: OnceCell::new(),
            tool: None,
            template: None,
            guard: None,
            record: RefCell::default(),
        }
    }

    pub fn of_tool(run: &ServerRun, tool: Tool) -> Self {
        let mut operation = Self::new(Target::Tool(tool.name.clone()), &tool.name, tool.values.clone());
        let (guard, folder) = (run.gate.guard(&tool.name), run.gate.folder().to_string_lossy());
        let given = run.options.settings.tools.get(&tool.name);
        operation.slots.retain(|(slot, _)| {
            !given.is_some_and(|given| given.arguments.contains_key(slot.argument()))
                && !guard.as_ref().is_some_and(|guard| guard.is_a_place(&slot.name))
        });
        let effect = match tool.listing["annotations"]["idempotentHint"] == true {
            _ if tool.read_only => Effect::Reads,
            true => Effect::Idempotent,
            false => Effect::Writes,
        };
        let plain =
            map_text(&literal(&tool.arguments), &|text| text.replace(&*folder, &format!("${{{FOLDER}}}")));
        Self { effect, plain, guard, tool: Some(tool), ..operation }
    }

    /// Leaves the arguments that the user has given as they are.
    pub fn keeping<'a>(mut self, given: impl Iterator<Item = &'a String> + Clone) -> Self {
        self.slots.retain(|(slot, _)| given.clone().all(|name| name != slot.argument()));
        self
    }

    pub fn guesses(&self, slot: usize) -> &[Value] {
        let of_each =
            || self.slots.iter().map(|(slot, purpose)| guesses(slot, purpose, !self.reads())).collect();
        &self.guesses.get_or_init(of_each)[slot]
    }

    pub fn reads(&self) -> bool {
        self.effect == Effect::Reads
    }

    /// Whether it may be given only made-up values, and the ids of records that we created.
    pub fn is_confined(&self) -> bool {
        !self.reads() && self.guard.is_some()
    }

    pub fn runs_a_handler(&self) -> bool {
        !matches!(self.target, Target::Request(method) if method != Method::Complete)
    }

    pub fn is_named(&self, any_of: &str) -> bool {
        any_word_in(&self.words, any_of)
    }

    pub fn is_hinted(&self, hint: Hint) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.is_hinted(hint))
    }

    pub fn annotation(&self, name: &str) -> Option<bool> {
        self.tool.as_ref()?.listing["annotations"][name].as_bool()
    }

    pub fn is_open_world(&self) -> bool {
        self.annotation("openWorldHint") == Some(true)
    }

    pub fn creates(&self) -> bool {
        !self.reads() && self.is_named("create new insert register add make post book submit upload schedule")
    }

    pub fn deletes(&self) -> bool {
        !self.reads() && self.is_named("delete remove drop destroy purge clear cancel close archive discard")
    }

    /// Whether it may rightly wait for something, however promptly it answers at other times.
    pub fn may_wait(&self) -> bool {
        self.is_hinted(Hint::Slow) || self.is_named("wait await poll watch listen sleep receive follow tail")
    }

    /// Whether it runs what it is given, so that a programming error may be ours.
    pub fn runs_code(&self) -> bool {
        self.slots.iter().any(|(_, purpose)| matches!(purpose.meaning, Meaning::Code | Meaning::Sql))
            || self.is_named("eval evaluate exec execute repl")
    }

    /// Whether what it shows should stay the same until something is changed. A log grows with every call.
    pub fn shows_state(&self) -> bool {
        const LOGS: &str = "log logs audit history activity recent events journal trace metrics usage cache health \
            time clock now random";
        self.reads() && !self.is_named(LOGS) && !self.is_open_world()
    }
}

/// As the subject of a sentence: `the tool "search"`, `resources/read`.
impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.target {
            Target::Tool(name) => write!(f, "the tool {:?}", clip(name, 60)),
            Target::Prompt(name) => write!(f, "the prompt {:?}", clip(name, 60)),
            Target::Resource(uri) if self.template.is_some() => {
                write!(f, "resources/read of {}", clip(uri, 60))
            }
            other => f.write_str(other.name()),
        }
    }
}
