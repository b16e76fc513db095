//! The results that the reference client keeps, for as long as their hints allow.

use protocol::Method;
use tokio::time::Instant;

use crate::prelude::*;

/// When it came, how long it lasts, and the result.
type Entry = (Instant, Duration, Value);

#[derive(Default)]
pub(super) struct Cache(RefCell<FxHashMap<(Method, Value), Entry>>);

impl Cache {
    pub fn get(&self, method: Method, params: &Value) -> Option<Value> {
        let kept = self.0.borrow();
        let (since, lifetime, result) = kept.get(&(method, params.clone()))?;
        (since.elapsed() < *lifetime).then(|| result.clone())
    }

    pub fn put(&self, method: Method, params: &Value, result: &Value) {
        if let Some(lifetime) = result["ttlMs"].as_u64().map(Duration::from_millis) {
            self.0.borrow_mut().insert((method, params.clone()), (Instant::now(), lifetime, result.clone()));
        }
    }

    pub fn forget(&self, stale: Method) {
        self.0.borrow_mut().retain(|(method, _), _| *method != stale);
    }

    /// Drops what a notification makes stale.
    pub fn notice(&self, notification: Method, params: &Value) {
        match notification {
            Method::ToolsChanged => self.forget(Method::ListTools),
            Method::ResourcesChanged => self.forget(Method::ListResources),
            Method::PromptsChanged => self.forget(Method::ListPrompts),
            Method::ResourceUpdated => {
                self.0.borrow_mut().retain(|(_, asked), _| asked["uri"] != params["uri"])
            }
            _ => {}
        }
    }
}
