//! Asking a client of 2025-11-25 to run our question as a task.

use protocol::Method;

use super::input::request;
use super::stop::{Outcome, Stop};
use super::{lifecycle, tasks};
use crate::Wire;
use crate::prelude::*;

const MAX_POLLS: usize = 100;

/// The client's answer, by way of a task if the client has declared that it runs them.
pub async fn ask(wire: &Wire, method: Method, mut params: Value) -> Outcome {
    let declared = &lifecycle::client_capabilities(wire)["tasks"]["requests"];
    let is_declared = match method {
        Method::Elicit => declared["elicitation"]["create"].is_object(),
        Method::CreateMessage => declared["sampling"]["createMessage"].is_object(),
        _ => false,
    };
    if !is_declared || !tasks::are_offered(wire) {
        return request(wire, method, params).await;
    }
    params["task"] = json!({});
    let mut task = request(wire, method, params).await?["task"].take();
    let named =
        json!({"taskId": task["taskId"].as_str().ok_or_else(|| Stop::failed("The client made no task."))?});
    for _ in 0..MAX_POLLS {
        if task["status"] != "working" {
            break;
        }
        tokio::time::sleep(Duration::from_millis(task["pollInterval"].as_u64().unwrap_or(500).min(60_000)))
            .await;
        task = request(wire, Method::GetTask, named.clone()).await?;
    }
    request(wire, Method::TaskResult, named).await
}
