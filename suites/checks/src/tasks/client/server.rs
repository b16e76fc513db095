//! A scripted server that hands out tasks, in either design.

use protocol::model::TASKS_EXTENSION;
use reference::intercept::on_capabilities;
use reference::scripted::Outcome;

use super::job::{Job, POLL_INTERVAL, Poll};
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct TaskServer {
    jobs: Rc<RefCell<Vec<Rc<Job>>>>,
    question: Option<(Method, Value)>,
    /// 2025-11-25: whether it asks on the stream that belongs to no request.
    pub asks_aside: bool,
    /// 2025-11-25: whether a task soon completes by itself, with a notification.
    pub announces: bool,
}

impl TaskServer {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn asking(question: (Method, Value)) -> Self {
        Self { question: Some(question), ..Self::default() }
    }

    pub fn jobs(&self) -> Vec<Rc<Job>> {
        self.jobs.borrow().clone()
    }

    /// A scripted server that declares tasks and serves their methods.
    pub fn scripted(&self) -> ScriptedServer {
        let methods = [Method::GetTask, Method::TaskResult, Method::UpdateTask, Method::CancelTask];
        let serve = |scripted: ScriptedServer, method| {
            let server = self.clone();
            scripted.answering(method, async move |incoming| server.manage(method, &incoming).await)
        };
        methods.into_iter().fold(ScriptedServer::new(), serve).prepare(|scripted, launch| {
            let is_extension = launch.setting.revision.is_stateless();
            scripted.intercept(on_capabilities(move |declared| match is_extension {
                true => declared["extensions"] = json!({TASKS_EXTENSION: {}}),
                false => declared["tasks"] = json!({"cancel": {}, "requests": {"tools": {"call": {}}}}),
            }))
        })
    }

    /// Adds a tool whose calls become tasks for a client that wants them. `support` is its `taskSupport`.
    pub fn offer(
        &self,
        scripted: ScriptedServer,
        name: &'static str,
        support: &'static str,
        script: &'static [Poll],
    ) -> ScriptedServer {
        let server = self.clone();
        scripted.prepare(move |scripted, launch| {
            let (mut tool, is_extension) = (json!({"name": name}), launch.setting.revision.is_stateless());
            if !is_extension {
                tool["execution"] = json!({"taskSupport": support});
            }
            scripted.defined_tool(tool, async move |incoming| match is_wanted(&incoming) {
                true => Ok(server.create(&incoming, script)),
                false if is_extension || support != "required" => done(),
                false => Err(Refusal::error(code::METHOD_NOT_FOUND, "This tool runs only as a task")),
            })
        })
    }

    /// The result that hands out a new task.
    pub fn create(&self, incoming: &Incoming, script: &'static [Poll]) -> Value {
        let job = Rc::new(Job::new(incoming.revision(), script, self.question.clone()));
        self.jobs.borrow_mut().push(job.clone());
        let mut task = job.summary();
        if self.announces {
            incoming.general().after(POLL_INTERVAL * 5, move |wire| {
                job.end(&[Poll::Completed]);
                wire.notify(Method::TaskStatus, job.summary());
            });
        }
        if !incoming.revision().is_stateless() {
            return json!({"task": task});
        }
        task["resultType"] = "task".into();
        task
    }

    async fn manage(&self, method: Method, incoming: &Incoming) -> Outcome {
        if !method.sent_by(Role::Client, incoming.revision()) {
            return Err(Refusal::error(code::METHOD_NOT_FOUND, "Method not found"));
        }
        let job = self.jobs().into_iter().find(|job| incoming.params()["taskId"] == job.id);
        let job = job.ok_or_else(|| Refusal::invalid_params("No such task exists"))?;
        match method {
            Method::GetTask => job.poll(incoming),
            Method::CancelTask => job.cancel(),
            Method::TaskResult => job.result(incoming, self.asks_aside).await,
            _ => job.update(&incoming.params()["inputResponses"]),
        }
    }
}

/// Whether the request in hand may be answered with a task.
pub fn is_wanted(incoming: &Incoming) -> bool {
    match incoming.revision().is_stateless() {
        true => incoming.params()["_meta"][meta_key::CLIENT_CAPABILITIES]["extensions"][TASKS_EXTENSION]
            .is_object(),
        false => incoming.params()["task"].is_object(),
    }
}
