//! The messages that a watch has collected, within bounds.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use protocol::limits;
use protocol::wire::Message;

#[derive(Default)]
pub struct Collected {
    pub messages: RefCell<Vec<Rc<Message>>>,
    pub bytes: Cell<usize>,
}

impl Collected {
    pub(super) fn push(&self, message: &Rc<Message>) {
        let mut messages = self.messages.borrow_mut();
        if messages.len() < limits::WATCHED_MESSAGES && self.bytes.get() < limits::WATCHED_BYTES {
            self.bytes.set(self.bytes.get() + message.text().len());
            messages.push(message.clone());
        }
    }
}
