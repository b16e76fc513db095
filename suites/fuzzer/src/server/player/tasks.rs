//! The tasks that our calls have created. A step can name them, no step touches another, and none is left running.

use std::borrow::Cow;
use std::collections::VecDeque;

use engine::connection::Watch;
use engine::peer::Peer;
use protocol::model::TASKS_EXTENSION;
use protocol::wire::{Message, meta_key};
use protocol::{Json, Method, Role};
use serde_json::{Value, json};

use crate::step::{LATEST_QUESTION, LATEST_TASK, NO_SUCH_TASK, Send};

/// Past this many, the oldest are cancelled and forgotten.
pub const MAX_TASKS: usize = 64;

#[derive(Default)]
pub struct Tasks {
    /// Oldest first, each with whether it may still be running.
    pub ids: VecDeque<(String, bool)>,
    question: Option<String>,
    traffic: Option<Watch>,
}

impl Tasks {
    /// A task may come in answer to a call that we no longer wait for, so all traffic is searched for them.
    pub fn watch(&mut self, peer: &Peer) {
        let offers =
            |all: Json| all.get("tasks").exists() || all.get("extensions").get(TASKS_EXTENSION).exists();
        let is_offered = peer.connection.talk().capabilities(Role::Server).is_none_or(offers);
        self.traffic = is_offered.then(|| peer.watch());
    }

    pub fn notice_new(&mut self) {
        for response in self.traffic.iter().flat_map(Watch::take).filter(|m| m.sender() == Role::Server) {
            let result = response.result();
            let task = if result.get("resultType") == "task" { result } else { result.get("task") };
            self.ids.extend(task.get("taskId").as_str().map(|id| (id.into(), true)));
        }
    }

    pub fn learn(&mut self, request: &Message, response: &Message) {
        self.notice_new();
        let result = response.result();
        if request.is(Method::CancelTask) && response.is_result() {
            let named = request.params().get("taskId");
            self.ids.iter_mut().filter(|(id, _)| named == id.as_str()).for_each(|(_, runs)| *runs = false);
        } else if let Some((key, _)) = result.get("inputRequests").entries().next() {
            self.question = Some(key.into());
        }
    }

    /// `send` with its placeholders filled in, or `None` if it could change a task that is not ours.
    pub fn resolve<'s>(&self, send: &'s Send, method: Option<Method>) -> Option<Cow<'s, Send>> {
        let mut send = Cow::Borrowed(send);
        for (mark, real) in
            [(LATEST_TASK, self.ids.back().map(|(id, _)| id)), (LATEST_QUESTION, self.question.as_ref())]
        {
            if let Some(real) = real.filter(|_| send.text.contains(mark)) {
                send.to_mut().text = send.text.replace(&format!("\"{mark}\""), &json!(real).to_string());
            }
        }
        let writes = [Method::CancelTask, Method::UpdateTask];
        if !writes.iter().any(|write| method == Some(*write) || send.text.contains(write.as_str())) {
            return Some(send);
        }
        let is_harmless = |message: &Value| match &message["params"]["taskId"] {
            Value::String(named) => {
                [NO_SUCH_TASK, LATEST_TASK].iter().any(|mark| named.contains(mark))
                    || self.ids.iter().any(|(id, _)| id == named)
            }
            // A lenient server may read a number, or a list of one, as an id.
            other => other.is_null() && !message["params"].is_array(),
        };
        let whole: Value = serde_json::from_slice(&send.bytes()).ok()?;
        whole.as_array().map_or(is_harmless(&whole), |batch| batch.iter().all(is_harmless)).then_some(send)
    }
}

pub fn cancellation(peer: &Peer, id: &str) -> Option<impl Future + Unpin + use<>> {
    let mut request = peer.request(Method::CancelTask).param("taskId", id).unlawful();
    if peer.revision().is_stateless() {
        request = request.meta(meta_key::CLIENT_CAPABILITIES, json!({"extensions": {TASKS_EXTENSION: {}}}));
    }
    peer.connection.send(request.into_outgoing(), None).ok().map(|sent| sent.answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cancel(id: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": 1, "method": "tasks/cancel", "params": {"taskId": id}})
    }

    #[test]
    fn cancels_only_tasks_that_are_ours_or_cannot_exist() {
        let tasks = Tasks { ids: [("a\"b".into(), true)].into(), ..Tasks::default() };
        let resolved =
            |message: Value| tasks.resolve(&Send::of(&message), None).and_then(|send| send.value());
        assert_eq!(resolved(cancel(LATEST_TASK.into())), Some(cancel("a\"b".into())));
        assert!(resolved(cancel(format!("{NO_SUCH_TASK}1").into())).is_some());
        assert_eq!(resolved(cancel("1".into())), None);
        assert_eq!(resolved(cancel(1.into())), None);
        assert_eq!(resolved(json!([cancel(LATEST_TASK.into()), cancel("1".into())])), None);
    }
}
