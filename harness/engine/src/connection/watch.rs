//! Collecting the messages that cross a connection from some moment on.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use protocol::wire::Message;
use protocol::{Method, limits};

use super::Connection;

#[derive(Default)]
pub(super) struct Seen {
    messages: RefCell<Vec<Rc<Message>>>,
    bytes: Cell<usize>,
}

impl Seen {
    pub(super) fn push(&self, message: &Rc<Message>) {
        let mut messages = self.messages.borrow_mut();
        if messages.len() < limits::WATCHED_MESSAGES && self.bytes.get() < limits::WATCHED_BYTES {
            self.bytes.set(self.bytes.get() + message.text().len());
            messages.push(message.clone());
        }
    }
}

/// The messages since it was made. On a shared connection they include those of other scenarios.
pub struct Watch {
    connection: Rc<Connection>,
    seen: Rc<Seen>,
}

impl Watch {
    pub(super) fn new(connection: Rc<Connection>) -> Self {
        Self { connection, seen: Rc::default() }
    }

    pub(super) fn downgrade(&self) -> Weak<Seen> {
        Rc::downgrade(&self.seen)
    }

    /// The messages of both sides, in order.
    pub fn all(&self) -> Vec<Rc<Message>> {
        self.seen.messages.borrow().clone()
    }

    /// As [`Self::all`], and forgets them.
    pub fn take(&self) -> Vec<Rc<Message>> {
        self.seen.bytes.take();
        self.seen.messages.take()
    }

    /// The subject's messages that `wanted` accepts.
    pub fn received(&self, wanted: impl Fn(&Message) -> bool) -> Vec<Rc<Message>> {
        let subject = self.connection.setting().role;
        self.seen.messages.borrow().iter().filter(|m| m.sender() == subject && wanted(m)).cloned().collect()
    }

    /// The subject's requests or notifications of `method`.
    pub fn of(&self, method: Method) -> Vec<Rc<Message>> {
        self.received(|message| message.is(method))
    }

    /// The subject's first message that `wanted` accepts, waiting up to `limit` or until the connection ends.
    pub async fn first(&self, limit: Duration, wanted: impl Fn(&Message) -> bool) -> Option<Rc<Message>> {
        let subject = self.connection.setting().role;
        let mut checked = 0;
        let search = async {
            loop {
                let found = {
                    let messages = self.seen.messages.borrow();
                    let unchecked = &messages[std::mem::replace(&mut checked, messages.len())..];
                    unchecked.iter().find(|message| message.sender() == subject && wanted(message)).cloned()
                };
                if found.is_some() || self.connection.ending().is_some() {
                    return found;
                }
                self.connection.changed.notified().await;
            }
        };
        self.connection.patiently(None, limit, search).await?
    }
}
