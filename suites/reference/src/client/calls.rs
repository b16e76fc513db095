//! From one operation to the requests that it takes: retries, rounds of input, and the cache.

use protocol::Method;
use protocol::wire::code;
use serde_json::Map;

use super::rpc::{Answer, Link};
use super::{Agent, Failure};
use crate::prelude::*;
use crate::server::intercept::remove;

impl Agent {
    pub(super) async fn operate(self: &Rc<Self>, method: Method, params: Value) -> Answer {
        if let Some(cached) = self.cache.get(method, &params) {
            return Ok(cached);
        }
        let mut retry = self.augmented(method, params.clone());
        for round in 0..self.habits.max_rounds {
            let result = self.recovering(method, &retry).await?;
            if let Some(task) = self.task_in(method, &retry, &result) {
                return self.follow_task(task).await;
            }
            match result.get("resultType").map(Value::as_str).filter(|_| self.is_stateless()) {
                None | Some(Some("complete")) => {
                    if round == 0 && self.is_stateless() {
                        self.cache.put(method, &params, &result);
                    }
                    return Ok(result);
                }
                Some(Some("input_required")) => retry = self.with_input(params.clone(), &result)?,
                Some(_) => break,
            }
        }
        Err(Failure::Invalid)
    }

    fn with_input(&self, mut params: Value, result: &Value) -> Answer {
        let mut responses = Map::new();
        for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
            let method = request["method"].as_str().and_then(Method::parse);
            responses.insert(key.clone(), self.answer(method, &request["params"]).map_err(Failure::Error)?);
        }
        if !responses.is_empty() {
            params["inputResponses"] = responses.into();
        }
        if let Some(state) = result.get("requestState") {
            params["requestState"] = state.clone();
        }
        Ok(params)
    }

    /// Sends a request, and once more if what went wrong can be mended.
    async fn recovering(self: &Rc<Self>, method: Method, params: &Value) -> Answer {
        if matches!(&self.link, Link::Stdio(stdio) if !stdio.is_running()) && self.habits.restarts {
            self.open().await?;
        }
        let failure = match self.exchange(method, params.clone()).await {
            Err(failure) => failure,
            done => return done,
        };
        let (Link::Http(http), mut params) = (&self.link, params.clone()) else { return Err(failure) };
        match failure {
            Failure::Status(404) if http.forget_session() => {
                self.initialize().await?;
                remove(&mut params, "cursor");
            }
            Failure::Broken if self.is_stateless() => {}
            _ if failure.code() == Some(code::HEADER_MISMATCH) && method == Method::CallTool => {
                self.cache.notice(Method::ToolsChanged, &json!({}));
                Box::pin(self.list_tools()).await?;
            }
            _ => return Err(failure),
        }
        self.exchange(method, params).await
    }
}
