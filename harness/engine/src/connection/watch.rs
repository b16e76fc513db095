//! Collecting the messages that cross a connection from some moment on.

use std::rc::{Rc, Weak};
use std::time::Duration;

use protocol::Method;
use protocol::wire::Message;

use super::Connection;
use super::collected::Collected;

/// The messages since it was made. On a shared connection they include those of other scenarios.
pub struct Watch {
    connection: Rc<Connection>,
    seen: Rc<Collected>,
}

impl Watch {
    pub(super) fn new(connection: Rc<Connection>) -> Self {
        Self { connection, seen: Rc::default() }
    }

    pub(super) fn downgrade(&self) -> Weak<Collected> {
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

impl Connection {
    /// Starts to collect the messages of both sides.
    pub fn watch(self: &Rc<Self>) -> Watch {
        let watch = Watch::new(self.clone());
        let mut watches = self.watches.borrow_mut();
        watches.retain(|seen| seen.strong_count() > 0);
        watches.push(watch.downgrade());
        watch
    }
}
