//! A request from the client, in the hands of the scenario that answers it.

use engine::launch::Launch;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::Outcome;
use crate::Wire;
use crate::prelude::*;
use crate::server::tools::text_result;

/// The result of a tool that went well.
pub fn done() -> Outcome {
    Ok(text_result("Done."))
}

/// The work on it is dropped if the client cancels it. See [`Wire`] for how to send.
pub struct Incoming {
    pub(super) wire: Wire,
    pub launch: Rc<Launch>,
}

protocol::deref!(Incoming => Wire: wire);

impl Incoming {
    /// Sends a request under a new id, and waits a while for the whole response.
    pub async fn ask(&self, method: impl Into<Value>, params: Value) -> Option<Value> {
        let id = format!("scripted-{}", self.server().serial());
        self.ask_as(id, method, params).await
    }

    pub async fn ask_as(
        &self,
        id: impl Into<Value>,
        method: impl Into<Value>,
        params: Value,
    ) -> Option<Value> {
        let (id, mut request) = (id.into(), crate::server::envelope::notification(method, params));
        request["id"] = id.clone();
        let (sender, response) = oneshot::channel();
        self.session().0.asked.borrow_mut().insert(id, sender);
        self.emit(request);
        timeout(self.answer_time(), response).await.ok()?.ok()
    }

    /// Returns once whatever the client had to say about earlier messages has arrived.
    pub async fn settle(&self) {
        if !self.revision().is_stateless() {
            self.ask("ping", json!({})).await;
        }
        sleep(Duration::from_millis(if self.launch.timing.confirming { 400 } else { 40 })).await;
    }

    /// The same, but sending on the stream that belongs to no request.
    pub fn aside(&self) -> Self {
        Self { wire: self.general(), launch: self.launch.clone() }
    }

    /// Never answers.
    pub async fn stall(&self) -> Outcome {
        std::future::pending().await
    }

    /// Short enough that a client's own time-out on the call does not run out first.
    pub fn answer_time(&self) -> Duration {
        self.launch.timing.timeout / if self.launch.timing.confirming { 3 } else { 10 }
    }
}
