//! Listing and calling tools. The tools themselves are in `toolbox`.

use std::sync::OnceLock;

use jsonschema::Validator;

use super::content;
use super::input::Answers;
use super::pagination::page;
use super::stop::{Members, Outcome, Stop, as_object};
use super::task::Task;
use super::tasks::{self, Support};
use super::toolbox::TOOLS;
use crate::Wire;
use crate::prelude::*;

pub enum Run {
    Now(fn(&Call) -> Outcome),
    Later(fn(&Call) -> LocalBoxFuture<'_, Outcome>),
}

pub struct Tool {
    name: &'static str,
    description: &'static str,
    run: Run,
    input: Value,
    output: Option<Value>,
    /// Its `_meta.ui`.
    ui: Option<Value>,
    read_only: bool,
    task_support: Support,
    revisions: Revisions,
    offered: fn(&Wire) -> bool,
    validator: OnceLock<Option<Validator>>,
}

impl Tool {
    /// A read-only tool of every revision that takes no arguments.
    pub fn new(name: &'static str, description: &'static str, run: Run) -> Self {
        Self {
            name,
            description,
            run,
            input: json!({"type": "object", "properties": {}}),
            output: None,
            ui: None,
            read_only: true,
            task_support: Support::Forbidden,
            revisions: Revisions::ALL,
            offered: |_| true,
            validator: OnceLock::new(),
        }
    }

    pub fn taking(self, properties: Value, required: &[&str]) -> Self {
        Self { input: json!({"type": "object", "properties": properties, "required": required}), ..self }
    }

    pub fn returning(self, schema: Value) -> Self {
        Self { output: Some(schema), ..self }
    }

    pub fn with_ui(self, ui: Value) -> Self {
        Self { ui: Some(ui), ..self }
    }

    pub fn writing(self) -> Self {
        Self { read_only: false, ..self }
    }

    pub fn with_tasks(self, task_support: Support) -> Self {
        Self { task_support, ..self.only_if(tasks::are_offered) }
    }

    pub fn only_in(self, revisions: Revisions) -> Self {
        Self { revisions, ..self }
    }

    pub fn only_if(self, offered: fn(&Wire) -> bool) -> Self {
        Self { offered, ..self }
    }

    fn describe(&self, revision: Revision) -> Value {
        let mut tool = json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.input,
            "annotations": {"readOnlyHint": self.read_only, "destructiveHint": false, "openWorldHint": false},
        });
        if let Some(schema) = self.output.as_ref().filter(|_| has_structured_output(revision)) {
            tool["outputSchema"] = schema.clone();
        }
        if let Some(ui) = &self.ui {
            tool["_meta"] = json!({"ui": ui});
        }
        if revision == Revision::V2025_11_25 && self.task_support != Support::Forbidden {
            tool["execution"] = json!({"taskSupport": self.task_support});
        }
        tool
    }

    /// Runs the tool, and reports a failure of its own as a result.
    pub async fn answer(&self, call: &Call) -> Outcome {
        match self.run(call).await {
            Err(Stop::Failed(why)) => Ok(json!({"content": [content::text(why)], "isError": true})),
            outcome => outcome,
        }
    }

    async fn run(&self, call: &Call) -> Outcome {
        self.validate(call.wire.params().get("arguments").unwrap_or(&json!({})))?;
        match self.run {
            Run::Now(run) => run(call),
            Run::Later(run) => run(call).await,
        }
    }

    fn validate(&self, arguments: &Value) -> Outcome<()> {
        let validator =
            self.validator.get_or_init(|| jsonschema::options().offline().build(&self.input).ok());
        let validator = validator.as_ref().ok_or_else(|| Stop::failed("The tool's schema is invalid"))?;
        validator.validate(arguments).map_err(|error| {
            Stop::failed(format!("Invalid arguments{}: {}", error.instance_path(), error.masked()))
        })
    }
}

/// One call of a tool, whose arguments fit its schema.
pub struct Call {
    pub wire: Wire,
    pub answers: Answers,
    pub task: Option<Rc<Task>>,
}

impl Call {
    pub fn argument(&self, name: &str) -> &Value {
        &self.wire.params()["arguments"][name]
    }

    /// A result with `value` as structured content, and as text for clients that know no better.
    pub fn structured(&self, value: Value) -> Value {
        let mut result = text_result(value.to_string());
        if has_structured_output(self.wire.revision()) {
            result["structuredContent"] = value;
        }
        result
    }
}

pub fn text_result(text: impl Into<String>) -> Value {
    json!({"content": [content::text(text)]})
}

pub fn list(wire: &Wire) -> Outcome {
    page(wire, "tools", &offered(wire).collect::<Vec<_>>(), |tool| tool.describe(wire.revision()))
}

pub async fn call(wire: &Wire) -> Outcome {
    let name = wire.params().required("name", Value::as_str)?;
    wire.params().optional("arguments", as_object)?;
    let tool =
        offered(wire).find(|tool| tool.name == name).ok_or_else(|| Stop::invalid_params("Unknown tool"))?;
    if tasks::are_wanted(wire, tool.task_support)? {
        return tasks::create(wire, tool);
    }
    tool.answer(&Call { wire: wire.clone(), answers: Answers::carried_by(wire)?, task: None }).await
}

pub fn input_schema(name: &str) -> Option<&'static Value> {
    TOOLS.iter().find(|tool| tool.name == name).map(|tool| &tool.input)
}

fn offered(wire: &Wire) -> impl Iterator<Item = &'static Tool> {
    let revision = wire.revision();
    TOOLS.iter().filter(move |tool| tool.revisions.contains(revision) && (tool.offered)(wire))
}

fn has_structured_output(revision: Revision) -> bool {
    revision >= Revision::V2025_06_18
}
