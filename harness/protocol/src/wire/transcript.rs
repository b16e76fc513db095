//! The latest of what crossed one connection.

use std::collections::VecDeque;
use std::rc::Rc;

use super::Message;
use crate::report::Evidence;

const ENTRIES: usize = 256;
/// A longer message is kept as evidence: its head and its length.
const WHOLE_BYTES: usize = 16 << 10;

#[derive(Debug)]
enum Entry {
    Whole(Rc<Message>),
    Excerpt(Evidence),
}

/// A bounded window, so that a connection of any length costs the same memory.
#[derive(Debug, Default)]
pub struct Transcript {
    entries: VecDeque<Entry>,
}

impl Transcript {
    pub fn record(&mut self, message: &Rc<Message>) {
        match message.text().len() {
            ..=WHOLE_BYTES => self.push(Entry::Whole(message.clone())),
            length => {
                let head = message.brief();
                self.note(Evidence { text: format!("{} ({length} bytes)", head.text), ..head });
            }
        }
    }

    /// Records a flawed frame or an event.
    pub fn note(&mut self, quote: Evidence) {
        self.push(Entry::Excerpt(quote));
    }

    /// The last `count` entries, oldest first.
    pub fn tail(&self, count: usize) -> Vec<Evidence> {
        let entries = self.entries.iter().skip(self.entries.len().saturating_sub(count));
        entries
            .map(|entry| match entry {
                Entry::Whole(message) => message.quote(),
                Entry::Excerpt(quote) => quote.clone(),
            })
            .collect()
    }

    /// Keeps all so far out of later evidence.
    pub fn forget(&mut self) {
        self.entries.clear();
    }

    fn push(&mut self, entry: Entry) {
        if self.entries.len() == ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
    }
}
