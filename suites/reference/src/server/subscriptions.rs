//! Telling clients of changes: by session in the handshake era, and by `subscriptions/listen` after it.

use std::rc::Weak;

use protocol::Method;
use tokio::sync::Notify;

use super::session::{Phase, State};
use super::stop::{Members, Outcome, as_object};
use super::task::Task;
use super::{resources, tasks};
use crate::prelude::*;
use crate::{ServerSession, Wire};

const RESOURCE_FILTER: &str = "resourceSubscriptions";
const TASK_FILTER: &str = "taskIds";

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Tools,
    Resources,
    Prompts,
    /// The resource with this URI.
    Updated(&'a str),
    /// A task of the extension.
    Task(&'a Task),
}

impl Change<'_> {
    fn method(self) -> Method {
        match self {
            Self::Tools => Method::ToolsChanged,
            Self::Resources => Method::ResourcesChanged,
            Self::Prompts => Method::PromptsChanged,
            Self::Updated(_) => Method::ResourceUpdated,
            Self::Task(_) => Method::TaskChanged,
        }
    }

    fn params(self) -> Value {
        match self {
            Self::Updated(uri) => json!({"uri": uri}),
            Self::Task(task) => task.describe(),
            _ => Value::Null,
        }
    }

    fn filter_key(self) -> &'static str {
        match self {
            Self::Tools => "toolsListChanged",
            Self::Resources => "resourcesListChanged",
            Self::Prompts => "promptsListChanged",
            Self::Updated(_) => RESOURCE_FILTER,
            Self::Task(_) => TASK_FILTER,
        }
    }
}

#[derive(Default)]
pub struct Subscribers {
    sessions: Living<State>,
    listens: Living<Listen>,
}

impl Subscribers {
    pub fn add_session(&self, session: &ServerSession) {
        self.sessions.add(&session.0);
    }

    pub fn announce(&self, change: Change<'_>) {
        for state in self.sessions.all() {
            let wanted = match change {
                Change::Updated(uri) => state.watched.borrow().contains(uri),
                Change::Task(_) => false,
                _ => true,
            };
            if wanted && *state.phase.borrow() != Phase::Ended {
                ServerSession(state).general().emit_notification(change.method(), change.params());
            }
        }
        for listen in self.listens.all().iter().filter(|listen| listen.wants(change)) {
            listen.notify(change.method(), change.params());
        }
    }

    /// Ends every listen gracefully, as a shutdown would.
    pub fn end_listens(&self) {
        self.listens.all().iter().for_each(|listen| listen.ended.notify_one());
    }
}

/// A list that does not keep its members alive.
struct Living<T>(RefCell<Vec<Weak<T>>>);

impl<T> Default for Living<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T> Living<T> {
    fn add(&self, member: &Rc<T>) {
        let mut members = self.0.borrow_mut();
        if members.len() == members.capacity() {
            members.retain(|member| member.strong_count() > 0);
        }
        members.push(Rc::downgrade(member));
    }

    fn all(&self) -> Vec<Rc<T>> {
        self.0.borrow().iter().filter_map(Weak::upgrade).collect()
    }
}

pub fn subscribe(wire: &Wire) -> Outcome {
    let uri = resources::requested_uri(wire)?;
    resources::contents(wire, uri)?;
    wire.session.0.watched.borrow_mut().insert(uri.into());
    Ok(json!({}))
}

pub fn unsubscribe(wire: &Wire) -> Outcome {
    wire.session.0.watched.borrow_mut().remove(resources::requested_uri(wire)?);
    Ok(json!({}))
}

struct Listen {
    wire: Wire,
    /// The part of the client's filter that we honour.
    filter: Value,
    ended: Notify,
}

impl Listen {
    fn wants(&self, change: Change<'_>) -> bool {
        match (change, &self.filter[change.filter_key()]) {
            (Change::Updated(uri), Value::Array(uris)) => uris.iter().any(|watched| watched == uri),
            (Change::Task(task), Value::Array(ids)) => ids.iter().any(|id| *id == task.id),
            (_, wanted) => wanted == true,
        }
    }

    fn notify(&self, method: Method, mut params: Value) {
        params["_meta"] = self.tag();
        self.wire.emit_notification(method, params);
    }

    fn tag(&self) -> Value {
        json!({meta_key::SUBSCRIPTION_ID: self.wire.request().id})
    }
}

pub async fn listen(wire: &Wire) -> Outcome {
    let listen = Rc::new(Listen { wire: wire.clone(), filter: honoured_filter(wire)?, ended: Notify::new() });
    listen.notify(Method::ListenAcknowledged, json!({"notifications": listen.filter}));
    wire.server().0.subscribers.listens.add(&listen);
    let mut phase = wire.session.0.phase.subscribe();
    tokio::select! {
        () = listen.ended.notified() => {}
        _ = phase.wait_for(|phase| *phase == Phase::Ended) => {}
    }
    listen.notify(
        Method::Cancelled,
        json!({"requestId": wire.request().id, "reason": "The server is closing"}),
    );
    Ok(json!({"_meta": listen.tag()}))
}

fn honoured_filter(wire: &Wire) -> Outcome {
    let asked = wire.params().required("notifications", as_object)?;
    let features = wire.server().config().features;
    let mut filter = json!({});
    for (list, offered) in [
        (Change::Tools, features.tools),
        (Change::Resources, features.resources),
        (Change::Prompts, features.prompts),
    ] {
        if asked.optional(list.filter_key(), Value::as_bool)? == Some(true) && offered {
            filter[list.filter_key()] = true.into();
        }
    }
    if let Some(uris) = asked.optional(RESOURCE_FILTER, as_string_list)?.filter(|_| features.resources) {
        filter[RESOURCE_FILTER] =
            uris.into_iter().filter(|uri| resources::contents(wire, uri).is_ok()).collect();
    }
    if let Some(ids) = asked.optional(TASK_FILTER, as_string_list)?.filter(|_| tasks::are_offered(wire)) {
        tasks::require_extension(wire)?;
        filter[TASK_FILTER] = ids.into_iter().filter(|id| tasks::find(wire, id).is_some()).collect();
    }
    Ok(filter)
}

fn as_string_list(value: &Value) -> Option<Vec<&str>> {
    value.as_array()?.iter().map(Value::as_str).collect()
}
