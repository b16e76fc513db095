//! The tasks that the reference client runs for a server of 2025-11-25, if it has declared them.

use std::time::SystemTime;

use protocol::Method;
use protocol::wire::code;

use super::Agent;
use crate::prelude::*;

/// A result, or an error object.
type Outcome = Result<Value, Value>;

/// It works until its result is asked for.
pub(super) struct OwnTask {
    state: Value,
    outcome: Outcome,
}

impl Agent {
    /// Answers a server's request, which may ask for a task, manage one, or belong to one of the server's.
    pub(super) fn serve(&self, method: Option<Method>, params: &Value) -> Outcome {
        let declares = |path| self.habits.capabilities["tasks"].pointer(path).is_some();
        let is_augmented = params["task"].is_object();
        match method {
            Some(Method::Elicit) if is_augmented && declares("/requests/elicitation/create") => {
                Ok(self.create_task(self.answer(method, params)))
            }
            Some(Method::CreateMessage) if is_augmented && declares("/requests/sampling/createMessage") => {
                Ok(self.create_task(self.answer(method, params)))
            }
            Some(Method::GetTask) if declares("/requests") => {
                self.with_task(params, |task| Ok(task.state.clone()))
            }
            Some(Method::TaskResult) if declares("/requests") => self.with_task(params, OwnTask::result),
            Some(Method::CancelTask) if declares("/cancel") => self.with_task(params, OwnTask::cancel),
            Some(Method::ListTasks) if declares("/list") => match params.get("cursor") {
                Some(_) => Err(refusal("No such cursor exists")),
                None => Ok(
                    json!({"tasks": self.own_tasks.borrow().iter().map(|task| &task.state).collect::<Vec<_>>()}),
                ),
            },
            _ => self
                .answer(method, params)
                .map(|result| related(result, &params["_meta"][meta_key::RELATED_TASK]["taskId"])),
        }
    }

    fn create_task(&self, outcome: Outcome) -> Value {
        let (id, now) = (
            format!("{:032x}", fastrand::u128(..)),
            humantime::format_rfc3339(SystemTime::now()).to_string(),
        );
        let state =
            json!({"taskId": id, "status": "working", "createdAt": now, "lastUpdatedAt": now, "ttl": null});
        self.own_tasks.borrow_mut().push(OwnTask { state: state.clone(), outcome });
        json!({"task": state})
    }

    fn with_task(&self, params: &Value, act: impl FnOnce(&mut OwnTask) -> Outcome) -> Outcome {
        let mut tasks = self.own_tasks.borrow_mut();
        let task = tasks.iter_mut().find(|task| task.state["taskId"] == params["taskId"]);
        act(task.ok_or_else(|| refusal("No such task exists"))?)
    }
}

impl OwnTask {
    fn result(&mut self) -> Outcome {
        match &self.outcome {
            _ if self.state["status"] != "working" => {}
            Ok(_) => self.state["status"] = "completed".into(),
            Err(error) => {
                (self.state["status"], self.state["statusMessage"]) =
                    ("failed".into(), error["message"].clone())
            }
        }
        self.outcome.clone().map(|result| related(result, &self.state["taskId"]))
    }

    fn cancel(&mut self) -> Outcome {
        if self.state["status"] != "working" {
            return Err(refusal("The task has already ended"));
        }
        (self.state["status"], self.outcome) = ("cancelled".into(), Err(refusal("The task was cancelled")));
        Ok(self.state.clone())
    }
}

fn related(mut result: Value, task: &Value) -> Value {
    if task.is_string() {
        result["_meta"][meta_key::RELATED_TASK] = json!({"taskId": task});
    }
    result
}

fn refusal(message: &str) -> Value {
    json!({"code": code::INVALID_PARAMS, "message": message})
}
