//! How we answer a server's own requests while we fuzz it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use engine::connection::Outgoing;
use engine::peer::{plain_answer, response_to};
use protocol::Method;
use protocol::wire::Message;
use rustc_hash::FxHashMap;
use serde_json::json;
use tokio::time::Instant;

#[derive(Debug, Default)]
pub struct Answers {
    /// By method: the members of the next response, besides `jsonrpc` and `id`.
    planned: RefCell<FxHashMap<String, String>>,
    /// When a planned answer was last given. The server may lawfully still be waiting for a better one.
    pub broke_at: Cell<Option<Instant>>,
}

impl Answers {
    pub fn plan(&self, method: &str, members: &str) {
        self.planned.borrow_mut().insert(method.into(), members.into());
    }

    pub fn give(&self, request: &Rc<Message>) -> Option<Outgoing> {
        if let Some(members) = self.planned.borrow_mut().remove(&*request.method_name()?) {
            self.broke_at.set(Some(Instant::now()));
            return Some(Outgoing::unlawful(format!(
                r#"{{"jsonrpc":"2.0","id":{},{members}}}"#,
                request.raw_id()?
            )));
        }
        let result = match request.envelope.known {
            Some(Method::Elicit) => json!({"action": "decline"}),
            Some(Method::ListRoots) => json!({"roots": []}),
            Some(Method::CreateMessage) => {
                json!({"role": "assistant", "model": "none", "content": {"type": "text", "text": "a"}})
            }
            _ => return plain_answer(request),
        };
        Some(response_to(request, Ok(result)))
    }
}
