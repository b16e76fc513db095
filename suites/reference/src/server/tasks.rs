//! Tasks in both designs: the requests that create and manage them.

use protocol::model::TASKS_EXTENSION;

use super::input::{self, Answers};
use super::pagination::page;
use super::stop::{METHOD_NOT_FOUND, MISSING_CAPABILITY, Members, Outcome, Stop, as_object};
use super::task::{Progress, Task};
use super::tools::{Call, Tool, text_result};
use super::{elicitation, lifecycle};
use crate::Wire;
use crate::prelude::*;

const MAX_TTL: Duration = Duration::from_secs(60);
const MAX_TASKS: usize = 4096;
const JOB_TIME: Duration = Duration::from_millis(200);

/// Whether a tool runs as a task.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    Forbidden,
    Optional,
    Required,
}

/// The tasks that have not expired, oldest first.
#[derive(Default)]
pub struct Store(RefCell<Vec<Rc<Task>>>);

pub fn are_offered(wire: &Wire) -> bool {
    let features = wire.server().config().features;
    features.tasks && features.tools && wire.revision() >= Revision::V2025_11_25
}

/// Whether this call of a tool is to become a task.
pub fn are_wanted(wire: &Wire, support: Support) -> Outcome<bool> {
    if !are_offered(wire) {
        return Ok(false);
    }
    if wire.revision().is_stateless() {
        return match support {
            Support::Forbidden => Ok(false),
            Support::Optional => Ok(require_extension(wire).is_ok()),
            Support::Required => require_extension(wire).map(|()| true),
        };
    }
    match (support, wire.params().optional("task", as_object)?.is_some()) {
        (Support::Forbidden, true) => Err(Stop::error(METHOD_NOT_FOUND, "This tool cannot run as a task")),
        (Support::Required, false) => Err(Stop::error(METHOD_NOT_FOUND, "This tool runs only as a task")),
        (_, augmented) => Ok(augmented),
    }
}

pub fn require_extension(wire: &Wire) -> Outcome<()> {
    if lifecycle::client_capabilities(wire)["extensions"][TASKS_EXTENSION].is_object() {
        return Ok(());
    }
    let data = json!({"requiredCapabilities": {"extensions": {TASKS_EXTENSION: {}}}});
    Err(Stop::with_data(MISSING_CAPABILITY, "The client has not declared the tasks extension", data))
}

pub fn create(wire: &Wire, tool: &'static Tool) -> Outcome {
    let stateless = wire.revision().is_stateless();
    let asked = if stateless { None } else { wire.params()["task"].optional("ttl", Value::as_u64)? };
    let ttl = asked.map_or(MAX_TTL, Duration::from_millis).min(MAX_TTL);
    let mut tasks = wire.server().0.tasks.0.borrow_mut();
    tasks.retain(|task| !task.has_expired());
    if tasks.len() >= MAX_TASKS {
        return Err(Stop::failed("There are too many tasks"));
    }
    let task = Task::start(wire, ttl, async move |wire, task| {
        tool.answer(&Call { wire, answers: Answers::default(), task: Some(task) }).await
    });
    let mut handle = task.describe();
    tasks.push(task);
    if stateless {
        handle["resultType"] = "task".into();
        return Ok(handle);
    }
    Ok(json!({"task": handle}))
}

pub fn get(wire: &Wire) -> Outcome {
    Ok(named(wire)?.describe())
}

pub fn list(wire: &Wire) -> Outcome {
    let mut tasks = wire.server().0.tasks.0.borrow().clone();
    tasks.retain(|task| task.is_visible_to(wire));
    page(wire, "tasks", &tasks, |task| task.describe())
}

pub fn cancel(wire: &Wire) -> Outcome {
    let task = named(wire)?;
    match (task.cancel(), wire.revision().is_stateless()) {
        (_, true) => Ok(json!({})),
        (true, false) => Ok(task.describe()),
        (false, false) => Err(Stop::invalid_params("The task has already ended")),
    }
}

pub fn update(wire: &Wire) -> Outcome {
    let task = named(wire)?;
    let responses = wire.params().required("inputResponses", as_object)?;
    if let Progress::Asking(question) = task.progress()
        && let Some(answer) = responses.optional(&question.key, as_object)?
    {
        task.answer(Ok(answer.clone()));
    }
    Ok(json!({}))
}

/// Waits for the task to end. Meanwhile its questions go out on this request's stream.
pub async fn result(wire: &Wire) -> Outcome {
    let task = named(wire)?;
    let related = |mut value: Value| {
        value["_meta"][meta_key::RELATED_TASK] = json!({"taskId": task.id});
        value
    };
    loop {
        let changed = task.next_change();
        match task.progress() {
            Progress::Working => changed.await,
            Progress::Asking(question) => tokio::select! {
                () = changed => {}
                answer = input::request(wire, question.method, related(question.params)) => task.answer(answer),
            },
            Progress::Done(outcome) => return outcome.map(related),
            Progress::Cancelled => return Err(Stop::invalid_params("The task was cancelled")),
        }
    }
}

pub fn find(wire: &Wire, id: &str) -> Option<Rc<Task>> {
    wire.server().0.tasks.0.borrow().iter().find(|task| task.id == id && task.is_visible_to(wire)).cloned()
}

fn named(wire: &Wire) -> Outcome<Rc<Task>> {
    if wire.revision().is_stateless() {
        require_extension(wire)?;
    }
    let id = wire.params().required("taskId", Value::as_str)?;
    find(wire, id).ok_or_else(|| Stop::invalid_params("No such task exists"))
}

/// Takes a while, and then ends as told.
pub async fn job(outcome: Outcome<&str>) -> Outcome {
    tokio::time::sleep(JOB_TIME).await;
    outcome.map(text_result)
}

pub async fn asking_job(call: &Call) -> Outcome {
    let answered = elicitation::form(call).await;
    tokio::time::sleep(JOB_TIME).await;
    answered
}
