//! A stage that hands out tasks, in either design.

use std::cell::RefCell;
use std::rc::Rc;

use protocol::model::TASKS_EXTENSION;
use reference::intercept::on_capabilities;
use reference::stage::{Cue, Outcome, Refusal, done};

use super::job::{Beat, Job, POLL_INTERVAL};
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Desk {
    jobs: Rc<RefCell<Vec<Rc<Job>>>>,
    question: Option<(Method, Value)>,
    /// 2025-11-25: whether it asks on the stream that belongs to no request.
    pub asks_aside: bool,
    /// 2025-11-25: whether a task soon completes by itself, with a notification.
    pub announces: bool,
}

impl Desk {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn asking(question: (Method, Value)) -> Self {
        Self { question: Some(question), ..Self::default() }
    }

    pub fn jobs(&self) -> Vec<Rc<Job>> {
        self.jobs.borrow().clone()
    }

    /// A stage that declares tasks and serves their methods.
    pub fn stage(&self) -> Stage {
        let methods = [Method::GetTask, Method::TaskResult, Method::UpdateTask, Method::CancelTask];
        let serve = |stage: Stage, method| {
            let desk = self.clone();
            stage.answering(method, async move |cue| desk.manage(method, &cue).await)
        };
        methods.into_iter().fold(Stage::new(), serve).prepare(|stage, venue| {
            let is_extension = venue.setting.revision.is_stateless();
            stage.intercept(on_capabilities(move |declared| match is_extension {
                true => declared["extensions"] = json!({TASKS_EXTENSION: {}}),
                false => declared["tasks"] = json!({"cancel": {}, "requests": {"tools": {"call": {}}}}),
            }))
        })
    }

    /// Adds a tool whose calls become tasks for a client that wants them. `support` is its `taskSupport`.
    pub fn offer(
        &self,
        stage: Stage,
        name: &'static str,
        support: &'static str,
        beats: &'static [Beat],
    ) -> Stage {
        let desk = self.clone();
        stage.prepare(move |stage, venue| {
            let (mut tool, is_extension) = (json!({"name": name}), venue.setting.revision.is_stateless());
            if !is_extension {
                tool["execution"] = json!({"taskSupport": support});
            }
            stage.defined_tool(tool, async move |cue| match is_wanted(&cue) {
                true => Ok(desk.create(&cue, beats)),
                false if is_extension || support != "required" => done(),
                false => Err(Refusal::error(code::METHOD_NOT_FOUND, "This tool runs only as a task")),
            })
        })
    }

    /// The result that hands out a new task.
    pub fn create(&self, cue: &Cue, beats: &'static [Beat]) -> Value {
        let job = Rc::new(Job::new(cue.revision(), beats, self.question.clone()));
        self.jobs.borrow_mut().push(job.clone());
        let mut task = job.summary();
        if self.announces {
            cue.general().after(POLL_INTERVAL * 5, move |wire| {
                job.end(&[Beat::Completed]);
                wire.notify(Method::TaskStatus, job.summary());
            });
        }
        if !cue.revision().is_stateless() {
            return json!({"task": task});
        }
        task["resultType"] = "task".into();
        task
    }

    async fn manage(&self, method: Method, cue: &Cue) -> Outcome {
        if !method.sent_by(Role::Client, cue.revision()) {
            return Err(Refusal::error(code::METHOD_NOT_FOUND, "Method not found"));
        }
        let job = self.jobs().into_iter().find(|job| cue.params()["taskId"] == job.id);
        let job = job.ok_or_else(|| Refusal::invalid_params("No such task exists"))?;
        match method {
            Method::GetTask => job.poll(cue),
            Method::CancelTask => job.cancel(),
            Method::TaskResult => job.result(cue, self.asks_aside).await,
            _ => job.update(&cue.params()["inputResponses"]),
        }
    }
}

/// Whether the request in hand may be answered with a task.
pub fn is_wanted(cue: &Cue) -> bool {
    match cue.revision().is_stateless() {
        true => {
            cue.params()["_meta"][meta_key::CLIENT_CAPABILITIES]["extensions"][TASKS_EXTENSION].is_object()
        }
        false => cue.params()["task"].is_object(),
    }
}
