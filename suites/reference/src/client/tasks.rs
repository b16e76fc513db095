//! How the reference client follows a server's task, in either design.

use protocol::Method;
use protocol::model::TASKS_EXTENSION;
use serde_json::Map;
use tokio::time::{Instant, sleep};

use super::rpc::Answer;
use super::{Agent, Failure};
use crate::prelude::*;

const DEFAULT_INTERVAL_MS: u64 = 500;

impl Agent {
    /// Asks for a task where the server and its tool allow that.
    pub(super) fn augmented(&self, method: Method, mut params: Value) -> Value {
        let is_offered = method == Method::CallTool
            && self.revision.get() == Some(Revision::V2025_11_25)
            && self.offered.borrow()["tasks"]["requests"]["tools"]["call"].is_object();
        let allows =
            |tool: &Value| matches!(tool["execution"]["taskSupport"].as_str(), Some("optional" | "required"));
        if is_offered
            && params["name"].as_str().is_some_and(|name| self.tools.borrow().get(name).is_some_and(allows))
        {
            params["task"] = json!({});
        }
        params
    }

    /// The task that `result` hands out, if the request was open to one.
    pub(super) fn task_in(&self, method: Method, params: &Value, result: &Value) -> Option<Value> {
        if !self.is_stateless() {
            return params.get("task").and(result.get("task")).cloned();
        }
        let is_declared = self.habits.capabilities["extensions"][TASKS_EXTENSION].is_object();
        (is_declared && method == Method::CallTool && result["resultType"] == "task").then(|| result.clone())
    }

    /// The outcome of the request that became `task`.
    pub(super) async fn follow_task(self: &Rc<Self>, mut task: Value) -> Answer {
        let (named, started) = (json!({"taskId": task["taskId"]}), Instant::now());
        let mut answered = Vec::new();
        loop {
            if started.elapsed() > self.habits.timeout {
                if self.is_stateless() || self.offered.borrow()["tasks"]["cancel"].is_object() {
                    self.exchange(Method::CancelTask, named).await?;
                }
                return Err(Failure::TimedOut);
            }
            let interval = task["pollInterval"].as_u64().or(task["pollIntervalMs"].as_u64());
            sleep(Duration::from_millis(interval.unwrap_or(DEFAULT_INTERVAL_MS)).min(self.habits.timeout))
                .await;
            task = self.exchange(Method::GetTask, named.clone()).await?;
            match task["status"].as_str() {
                Some("working") => {}
                _ if !self.is_stateless() => return self.exchange(Method::TaskResult, named).await,
                Some("input_required") => self.update_task(&task, &mut answered).await?,
                Some("completed") => return Ok(task["result"].take()),
                Some("failed") => return Err(Failure::Error(task["error"].take())),
                _ => return Err(Failure::Invalid),
            }
        }
    }

    async fn update_task(self: &Rc<Self>, task: &Value, answered: &mut Vec<String>) -> Answer<()> {
        let mut responses = Map::new();
        let requests = task["inputRequests"].as_object().into_iter().flatten();
        for (key, request) in requests.filter(|(key, _)| !answered.contains(key)) {
            let method = request["method"].as_str().and_then(Method::parse);
            responses.insert(key.clone(), self.answer(method, &request["params"]).map_err(Failure::Error)?);
        }
        answered.extend(responses.keys().cloned());
        if !responses.is_empty() {
            self.exchange(Method::UpdateTask, json!({"taskId": task["taskId"], "inputResponses": responses}))
                .await?;
        }
        Ok(())
    }
}
