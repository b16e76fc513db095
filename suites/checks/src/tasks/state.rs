//! Reading a task out of a message, in either design.

use protocol::model::TASKS_EXTENSION;

use crate::prelude::*;

/// The requests that can become tasks, and the messages that manage them.
pub const METHODS: &[Method] = {
    use Method::*;
    &[
        CallTool,
        CreateMessage,
        Elicit,
        GetTask,
        CancelTask,
        UpdateTask,
        TaskResult,
        ListTasks,
        TaskStatus,
        TaskChanged,
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

impl Status {
    const ALL: [Self; 5] =
        [Self::Working, Self::InputRequired, Self::Completed, Self::Failed, Self::Cancelled];

    pub fn of(task: Json) -> Option<Self> {
        Self::ALL.into_iter().find(|status| task.get("status") == status.as_str())
    }

    pub fn is_terminal(self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired)
    }

    pub fn as_str(self) -> &'static str {
        ["working", "input_required", "completed", "failed", "cancelled"][self as usize]
    }
}

/// A tool's `execution.taskSupport`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Forbidden,
    Optional,
    Required,
}

impl Support {
    pub fn of(tool: Json) -> Self {
        match tool.path("execution.taskSupport").as_str() {
            Some("optional") => Self::Optional,
            Some("required") => Self::Required,
            _ => Self::Forbidden,
        }
    }
}

/// What the lists on one connection have said of each tool.
#[derive(Clone, Default)]
pub struct ListedSupport(FxHashMap<String, Support>);

impl ListedSupport {
    const MAX_TOOLS: usize = 4096;

    /// It has to see `tools/list` and `notifications/tools/list_changed`.
    pub fn learn(&mut self, m: &Seen) {
        if m.is(Method::ToolsChanged) || self.0.len() > Self::MAX_TOOLS {
            self.0.clear();
        }
        if m.is_result_of(Method::ListTools) {
            let entry = |tool: Json| Some((tool.get("name").as_str()?.into(), Support::of(tool)));
            self.0.extend(m.result().get("tools").items().filter_map(entry));
        }
    }

    pub fn of_call(&self, call: &Message) -> Option<Support> {
        self.0.get(call.params().get("name").as_str().filter(|_| call.is(Method::CallTool))?).copied()
    }
}

/// The task that a result hands out in place of the real result.
pub fn handle(result: Json<'_>, revision: Revision) -> Option<Json<'_>> {
    let (task, is_one) = match revision.is_stateless() {
        true => (result, result.get("resultType") == "task"),
        false => {
            (result.get("task"), result.path("task.taskId").exists() && !result.get("content").at(0).exists())
        }
    };
    is_one.then_some(task)
}

/// The task that `m` creates.
pub fn created<'a>(m: &'a Seen) -> Option<Json<'a>> {
    handle(m.result(), m.revision).filter(|_| m.method().is_some_and(|method| augmenting(method).is_some()))
}

/// The one task that `m` creates or reports on.
pub fn reported<'a>(m: &'a Seen) -> Option<Json<'a>> {
    let task = match m.method()? {
        Method::TaskStatus | Method::TaskChanged => m.params(),
        Method::GetTask => m.result(),
        Method::CancelTask if !m.revision.is_stateless() => m.result(),
        _ => created(m)?,
    };
    task.is_object().then_some(task)
}

/// The capability with which a receiver of 2025-11-25 lets `method` become a task.
pub fn augmenting(method: Method) -> Option<&'static str> {
    match method {
        Method::CallTool => Some("tasks.requests.tools.call"),
        Method::CreateMessage => Some("tasks.requests.sampling.createMessage"),
        Method::Elicit => Some("tasks.requests.elicitation.create"),
        _ => None,
    }
}

/// The specification's prose calls such an entry a boolean, and its schema an object.
pub fn is_declared(entry: Json) -> bool {
    entry.is_object() || entry.is_true()
}

/// Whether `request` asks for a task of 2025-11-25.
pub fn is_augmented(request: &Message) -> bool {
    request.params().get("task").is_object()
}

pub fn has_extension(capabilities: Json) -> bool {
    capabilities.get("extensions").get(TASKS_EXTENSION).exists()
}

pub fn related_task(message: &Message) -> Json<'_> {
    message.meta().get(meta_key::RELATED_TASK)
}

pub fn poll_interval(task: Json) -> Option<Duration> {
    milliseconds(task, ["pollInterval", "pollIntervalMs"])
}

pub fn ttl(task: Json) -> Option<Duration> {
    milliseconds(task, ["ttl", "ttlMs"])
}

fn milliseconds(task: Json, names: [&str; 2]) -> Option<Duration> {
    Duration::try_from_secs_f64(names.iter().find_map(|name| task.get(name).as_f64())? / 1000.0).ok()
}
