//! Asking the client for something in the middle of a call.
//!
//! In the handshake era that is a request of our own. After it, the call stops with `input_required`
//! and runs again from the start on each retry, with the answers so far carried in `requestState`.

use protocol::Method;
use serde_json::Map;
use tokio::sync::oneshot;

use super::session::Phase;
use super::stop::{MISSING_CAPABILITY, Members, Outcome, Stop};
use super::task::Question;
use super::tools::Call;
use super::{envelope, lifecycle, request_state, task_requestor};
use crate::Wire;
use crate::prelude::*;

const PATIENCE: Duration = Duration::from_secs(120);

/// A client capability that a question relies on.
#[derive(Clone, Copy)]
pub enum Need {
    Roots,
    Sampling,
    SamplingTools,
    Form,
    Url,
}

impl Need {
    fn method(self) -> Method {
        match self {
            Self::Roots => Method::ListRoots,
            Self::Sampling | Self::SamplingTools => Method::CreateMessage,
            Self::Form | Self::Url => Method::Elicit,
        }
    }

    /// Refuses the call unless the client declared this.
    pub fn require(self, wire: &Wire) -> Outcome<()> {
        let declared = lifecycle::client_capabilities(wire);
        let elicitation = &declared["elicitation"];
        let (found, required) = match self {
            Self::Roots => (&declared["roots"], json!({"roots": {}})),
            Self::Sampling => (&declared["sampling"], json!({"sampling": {}})),
            Self::SamplingTools => (&declared["sampling"]["tools"], json!({"sampling": {"tools": {}}})),
            // A client that names no mode has forms.
            Self::Form if elicitation.get("url").is_none() => {
                (elicitation, json!({"elicitation": {"form": {}}}))
            }
            Self::Form => (&elicitation["form"], json!({"elicitation": {"form": {}}})),
            Self::Url => (&elicitation["url"], json!({"elicitation": {"url": {}}})),
        };
        if found.is_object() {
            Ok(())
        } else if wire.revision().is_stateless() {
            let data = json!({"requiredCapabilities": required});
            Err(Stop::with_data(MISSING_CAPABILITY, "The client lacks a capability that this needs", data))
        } else {
            Err(Stop::failed(format!("This tool needs the client capability {required}.")))
        }
    }
}

/// What the client has answered so far, by key.
#[derive(Default)]
pub struct Answers(Map<String, Value>);

impl Answers {
    /// The answers in the request's state, and the new one to the question that the state was sent with.
    pub fn carried_by(wire: &Wire) -> Outcome<Self> {
        if !wire.revision().is_stateless() {
            return Ok(Self::default());
        }
        let all_objects = |value| Value::as_object(value).filter(|map| map.values().all(Value::is_object));
        let responses = wire.params().optional("inputResponses", all_objects)?;
        let Some(sealed) = wire.params().optional("requestState", Value::as_str)? else {
            return Ok(Self::default());
        };
        let mut state = request_state::open(sealed, wire)?;
        if let Some(answer) = responses.and_then(|responses| responses.get(&state.asked)) {
            state.answers.insert(state.asked, answer.clone());
        }
        Ok(Self(state.answers))
    }
}

impl Call {
    /// The client's answer to one question, if `is_valid` holds for it. `key` is unique within the call.
    pub async fn ask(
        &self,
        key: &str,
        need: Need,
        params: Value,
        is_valid: impl Fn(&Value) -> bool,
    ) -> Outcome {
        need.require(&self.wire)?;
        let malformed = || format!("The client's answer to {} is malformed", need.method());
        if self.task.is_some() || !self.wire.revision().is_stateless() {
            let answer = match &self.task {
                Some(task) => task.ask(Question { key: key.into(), method: need.method(), params }).await?,
                None => task_requestor::ask(&self.wire, need.method(), params).await?,
            };
            return if is_valid(&answer) { Ok(answer) } else { Err(Stop::failed(malformed())) };
        }
        match self.answers.0.get(key) {
            Some(answer) if is_valid(answer) => Ok(answer.clone()),
            Some(_) => Err(Stop::invalid_params(malformed())),
            None => Err(Stop::InputRequired(json!({
                "resultType": "input_required",
                "inputRequests": {key: {"method": need.method().as_str(), "params": params}},
                "requestState": request_state::seal(key, &self.answers.0, &self.wire),
            }))),
        }
    }
}

/// Sends a request of our own and waits for its result.
pub async fn request(wire: &Wire, method: Method, params: Value) -> Outcome {
    let gone = || Stop::failed(format!("The client did not answer {method}."));
    let mut phase = wire.session.0.phase.subscribe();
    if !phase.wait_for(|phase| *phase != Phase::Opening).await.is_ok_and(|phase| *phase == Phase::Running) {
        return Err(gone());
    }
    let id = Value::from(format!("server-{}", wire.server().serial()));
    let (sender, response) = oneshot::channel();
    wire.session.0.asked.borrow_mut().retain(|_, waiting| !waiting.is_closed());
    wire.session.0.asked.borrow_mut().insert(id.clone(), sender);
    let mut message = envelope::notification(method, params);
    message["id"] = id.clone();
    wire.emit(message);
    let Ok(response) = tokio::time::timeout(PATIENCE, response).await else {
        wire.emit_notification(
            Method::Cancelled,
            json!({"requestId": id, "reason": "No answer came in time"}),
        );
        return Err(gone());
    };
    let result = response.map_err(|_| gone())?.get_mut("result").map(Value::take);
    result.ok_or_else(|| Stop::failed(format!("The client refused {method}.")))
}
