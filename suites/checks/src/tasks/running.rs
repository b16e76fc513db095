//! Finding the tools that run as tasks, and keeping hold of a task that we have started.

use protocol::model::TASKS_EXTENSION;

use super::receiver::NEEDS;
use super::state::{self, Status, Support, has_extension};
use crate::common::answers;
use crate::common::survey::Outcome;
use crate::prelude::*;

/// The most tools whose tasks are followed.
pub const MAX_TASK_TOOLS: usize = 6;
/// The time to live that we ask for, so that a task which cannot be cancelled does not linger.
const TTL_MS: u64 = 30_000;

pub struct TaskTool {
    pub tool: Rc<Tool>,
    /// Whether a call that is not to become a task should be refused.
    pub only_as_task: bool,
}

pub fn declared(s: &Server) -> Verdict {
    let talk = s.connection.talk();
    match s.revision().is_stateless() {
        true if talk.capabilities(Role::Server).is_some_and(has_extension) => Ok(()),
        true => skip("the server does not list the tasks extension"),
        false if s.declares("tasks") => Ok(()),
        false => skip("the server does not declare tasks"),
    }
}

/// The run's task tools that the gate allows. There is at least one.
pub async fn task_tools(s: &Server) -> Verdict<Rc<Vec<TaskTool>>> {
    s.once(async |s| {
        let mut tools = if s.revision().is_stateless() { by_trying(s).await? } else { by_listing(s).await? };
        tools.truncate(MAX_TASK_TOOLS);
        if tools.is_empty() {
            declared(s)?;
            return skip(format!("it needs {NEEDS}"));
        }
        Ok(tools)
    })
    .await
}

async fn by_listing(s: &Server) -> Verdict<Vec<TaskTool>> {
    let listing = List::Tools.listing(s).await?;
    let read = |(name, listed): (&str, Json)| {
        let support = Support::of(listed);
        let is_usable = support != Support::Forbidden && s.run().gate.allows(name);
        let tool = is_usable.then(|| Tool::new(s.run(), name, listed))?.ok()?;
        (!tool.does(Hint::OneTime))
            .then(|| TaskTool { tool: tool.into(), only_as_task: support == Support::Required })
    };
    Ok(listing.distinct().filter(|_| s.declares("tasks.requests.tools.call")).filter_map(read).collect())
}

/// The extension has no listing: only a call shows whether a tool becomes a task.
async fn by_trying(s: &Server) -> Verdict<Vec<TaskTool>> {
    let survey = survey::of(s).await?;
    let is_listed = declared(s).is_ok();
    let is_worth_trying = |tool: &&Tool| match is_listed {
        true => !tool.changes_something() && !tool.does(Hint::OneTime),
        false => tool.read_only && (tool.outcome == Outcome::Refused || tool.does(Hint::Slow)),
    };
    let tried = survey.tools.iter().filter(is_worth_trying).map(async |tool| {
        let becomes_task = Running::start(s, tool).await?.is_some();
        let only_as_task = matches!(tool.outcome, Outcome::Refused | Outcome::ToolError);
        Verdict::Ok(becomes_task.then(|| TaskTool { tool: Rc::new(tool.clone()), only_as_task }))
    });
    Ok(try_join_all(tried).await?.into_iter().flatten().collect())
}

/// Adds the extension to the capabilities of a stateless request.
pub fn declaring<'a>(s: &Peer, request: Request<'a>) -> Request<'a> {
    if !s.revision().is_stateless() {
        return request;
    }
    let mut capabilities = s.offered();
    capabilities["extensions"][TASKS_EXTENSION] = json!({});
    request.meta(meta_key::CLIENT_CAPABILITIES, capabilities)
}

/// A request about the task `id`, valid for its method.
pub fn about<'a>(s: &'a Peer, method: Method, id: &str) -> Request<'a> {
    let request = declaring(s, s.request(method).param("taskId", id));
    if method == Method::UpdateTask { request.param("inputResponses", json!({})) } else { request }
}

/// A task that we created. Unless it is known to have ended, dropping it cancels it.
pub struct Running<'a> {
    s: &'a Peer,
    pub id: String,
    pub creation: Reply,
    pub poll_interval: Duration,
    status: Cell<Option<Status>>,
}

impl<'a> Running<'a> {
    /// `None` if the call does not become a task.
    pub async fn start(s: &'a Peer, tool: &Tool) -> Verdict<Option<Self>> {
        Self::send(s, tool.call(s)).await
    }

    pub async fn send(s: &'a Peer, call: Request<'a>) -> Verdict<Option<Self>> {
        let stateless = s.revision().is_stateless();
        let mut call =
            if stateless { declaring(s, call) } else { call.param("task", json!({"ttl": TTL_MS})) }
                .start()?;
        let Some(reply) = call.within(Timing::TASK_FOLLOWED.min(s.timing.timeout)).await? else {
            return call.cancel().map(|()| None);
        };
        let creation = answers::follow(s, reply).await?;
        let Some(task) = state::handle(creation.result(), s.revision()) else { return Ok(None) };
        let Some(id) = task.get("taskId").as_str().map(String::from) else { return Ok(None) };
        let poll_interval = state::poll_interval(task)
            .unwrap_or_default()
            .clamp(Timing::TASK_POLLS[0], Timing::TASK_POLLS[1]);
        let status = Cell::new(Status::of(task));
        Ok(Some(Self { s, id, creation, poll_interval, status }))
    }

    /// A task of the first tool that gives one.
    pub async fn first(s: &'a Peer, tools: &[TaskTool]) -> Verdict<Self> {
        for TaskTool { tool, .. } in tools {
            if let Some(task) = Self::start(s, tool).await? {
                return Ok(task);
            }
        }
        skip("no call was answered with a task")
    }

    pub fn request(&self, method: Method) -> Request<'a> {
        about(self.s, method, &self.id)
    }

    /// As of the latest answer.
    pub fn status(&self) -> Option<Status> {
        self.status.get()
    }

    pub fn has_ended(&self) -> bool {
        self.status().is_some_and(Status::is_terminal)
    }

    pub async fn get(&self) -> Verdict<Reply> {
        let reply = self.request(Method::GetTask).send().await?;
        self.status.set(Status::of(reply.result()));
        Ok(reply)
    }

    pub async fn cancel(&self) -> Verdict<Reply> {
        let reply = self.request(Method::CancelTask).send().await?;
        if reply.is_result() {
            self.status.set(Some(Status::Cancelled));
        }
        Ok(reply)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.has_ended() && (self.s.revision().is_stateless() || self.s.declares("tasks.cancel")) {
            self.request(Method::CancelTask).start().ok();
        }
    }
}
