//! Changing the reference client from outside.
//!
//! ```text
//! client → sending → sending_frame → requesting → bytes
//! bytes → responded → reading → event → receiving → client
//! ```
//!
//! A closure may keep state. Where it returns a [`Flow`], `Drop` swallows what is in hand.
//!
//! ```
//! # use protocol::Method; use protocol::http::header;
//! # use mcp_caliper_reference::client::intercept::*;
//! sending_of(Method::ListTools, |request, _| request["params"]["cursor"] = 7.into());
//! requesting(|request, _| request.head.headers.remove(header::ACCEPT)).and(habits(|h| h.restarts = false));
//! ```

use engine::http::Request;
use protocol::Method;
use protocol::framing::sse::Event;
use protocol::http::ResponseHead;

use super::{Agent, Habits};
use crate::Flow;
use crate::http::Layer;
use crate::prelude::*;

/// What a hook is shown.
pub(super) enum Passing<'a> {
    Sending(&'a mut Value),
    SendingFrame(&'a mut Vec<u8>),
    Requesting(&'a mut Request),
    Responded(&'a mut ResponseHead),
    Reading(&'a mut Vec<u8>),
    ReadingStderr(&'a mut Vec<u8>),
    Event(&'a mut Event),
    Receiving(&'a mut Value),
}

type Change = Box<dyn FnOnce(&mut Habits)>;
type Hook = Box<dyn FnMut(&mut Passing, &Rc<Agent>) -> Flow>;

/// The default changes nothing.
#[derive(Default)]
pub struct ClientInterceptor {
    hooks: Vec<Hook>,
    habits: Vec<Change>,
    pub(super) layers: Vec<Rc<dyn Layer>>,
}

impl ClientInterceptor {
    /// This one, and then `next` on whatever is not dropped.
    pub fn and(mut self, next: Self) -> Self {
        self.hooks.extend(next.hooks);
        self.habits.extend(next.habits);
        self.layers.extend(next.layers);
        self
    }

    pub(super) fn take_habits(&mut self) -> Habits {
        let mut habits = Habits::default();
        self.habits.drain(..).for_each(|change| change(&mut habits));
        habits
    }

    pub(super) fn see(&mut self, mut passing: Passing, agent: &Rc<Agent>) -> Flow {
        let mut flows = self.hooks.iter_mut().map(|hook| hook(&mut passing, agent));
        flows.find(|flow| *flow != Flow::Pass).unwrap_or_default()
    }
}

pub fn habits(change: impl FnOnce(&mut Habits) + 'static) -> ClientInterceptor {
    ClientInterceptor { habits: vec![Box::new(change)], ..ClientInterceptor::default() }
}

/// Puts a proxy between the client and every server. Unlike a hook, it sees the requests of OAuth too.
pub fn through(layer: impl Layer) -> ClientInterceptor {
    ClientInterceptor { layers: vec![Rc::new(layer)], ..ClientInterceptor::default() }
}

macro_rules! hooks {
    ($($(#[$doc:meta])* $name:ident, $variant:ident($item:ty);)+) => {$(
        $(#[$doc])*
        pub fn $name<R: Into<Flow>>(mut hook: impl FnMut(&mut $item, &Rc<Agent>) -> R + 'static) -> ClientInterceptor {
            let hook: Hook = Box::new(move |passing, agent| match passing {
                Passing::$variant(item) => hook(item, agent).into(),
                _ => Flow::Pass,
            });
            ClientInterceptor { hooks: vec![hook], ..ClientInterceptor::default() }
        }
    )+};
}

hooks! {
    /// Sees each message that the client sends. It may be delayed.
    sending, Sending(Value);
    /// Sees each message as JSON text.
    sending_frame, SendingFrame(Vec<u8>);
    /// Sees each HTTP request.
    requesting, Requesting(Request);
    /// Sees the head of each HTTP response. `Drop` makes the exchange fail.
    responded, Responded(ResponseHead);
    /// Sees bytes from stdout or a response body, as one read gave them.
    reading, Reading(Vec<u8>);
    reading_stderr, ReadingStderr(Vec<u8>);
    /// Sees each server-sent event.
    event, Event(Event);
    /// Sees each message from the server.
    receiving, Receiving(Value);
}

/// Sees each request or notification of `method` that the client sends.
pub fn sending_of<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Rc<Agent>) -> R + 'static,
) -> ClientInterceptor {
    sending(move |message, agent| (message["method"] == method.as_str()).then(|| hook(message, agent).into()))
}

/// Sees each request or notification of `method` from the server.
pub fn receiving_of<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Rc<Agent>) -> R + 'static,
) -> ClientInterceptor {
    receiving(move |message, agent| {
        (message["method"] == method.as_str()).then(|| hook(message, agent).into())
    })
}

/// Sees the `result` of each of the client's requests of `method`.
pub fn receiving_result<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Rc<Agent>) -> R + 'static,
) -> ClientInterceptor {
    receiving(move |message, agent| {
        let is_wanted = agent.method_answered_by(message) == Some(method);
        message.get_mut("result").filter(|_| is_wanted).map(|result| hook(result, agent).into())
    })
}

/// Sees each whole response of the client's to a request of `method`.
pub fn answering<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Rc<Agent>) -> R + 'static,
) -> ClientInterceptor {
    sending(move |message, agent| {
        let is_wanted = message.get("method").is_none() && agent.last_asked()["method"] == method.as_str();
        is_wanted.then(|| hook(message, agent).into())
    })
}

/// Crashes on the first message from the server for which `fatal` holds.
pub fn dying_on(mut fatal: impl FnMut(&Value) -> bool + 'static) -> ClientInterceptor {
    receiving(move |message, agent| fatal(message).then(|| agent.exit()))
}
