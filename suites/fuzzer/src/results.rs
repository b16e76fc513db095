//! How far a search may go, and what it has come up with.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use engine::runner::{Context, Event, Searched};
use protocol::Req;
use protocol::judge::Violation;
use protocol::text::clip;

use crate::finding::Finding;
use crate::step::Step;

/// How far a search goes.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub time: Duration,
    pub messages: u64,
    /// For confirming and shrinking in each revision, on top of `time`.
    pub shrink_time: Duration,
    pub findings: usize,
}

impl Bounds {
    /// The part that falls to each of several runs.
    pub fn shared_among(self, runs: usize) -> Self {
        let runs = runs.max(1) as u32;
        Self { time: self.time / runs, messages: self.messages / u64::from(runs), ..self }
    }
}

/// All that a search has come up with. It outlives the search, which may be dropped at any moment.
#[derive(Debug, Default)]
pub struct Results {
    pub findings: RefCell<Vec<Finding>>,
    /// The finding that is being worked on.
    pub unfinished: RefCell<Option<Finding>>,
    /// Episodes that drew a new kind of answer.
    pub inputs: RefCell<Vec<Rc<[Step]>>>,
    pub notes: RefCell<Vec<String>>,
    /// The time and the messages of the search proper.
    pub searched: Cell<(Duration, u64)>,
    /// The time spent on confirming and shrinking.
    pub examined: Cell<Duration>,
    /// Whether the subject is down for good.
    pub ended: Cell<bool>,
}

impl Results {
    pub fn charge(&self, time: Duration, sent: u64) {
        self.searched.update(|before| (before.0 + time, before.1 + sent));
    }

    pub fn is_over(&self, bounds: Bounds) -> bool {
        let (searched, sent) = self.searched.get();
        self.has_found_enough(bounds)
            || searched + self.examined.get().saturating_sub(bounds.shrink_time) >= bounds.time
            || sent >= bounds.messages
    }

    pub fn has_found_enough(&self, bounds: Bounds) -> bool {
        self.ended.get() || self.findings.borrow().len() >= bounds.findings
    }

    pub fn show_progress(&self, context: &Context, bounds: Bounds, kept: usize, examining: Option<Req>) {
        let ((time, sent), findings) = (self.searched.get(), self.findings.borrow().len());
        context.emit(Event::Searching(Searched { time, of: bounds.time, sent, kept, findings, examining }));
    }

    pub fn note_unconfirmed(&self, requirement: Req, violation: &Violation) {
        let note = format!(
            "seen, but not again on a fresh start: {}: {}",
            requirement.id,
            clip(&violation.message, 160)
        );
        let mut notes = self.notes.borrow_mut();
        if notes.len() < 10 && !notes.contains(&note) {
            notes.push(note);
        }
    }
}
