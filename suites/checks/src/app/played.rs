//! One step that was sent, and what it drew.

use protocol::calls::Outcome;
use protocol::sequence::Step;
use values::learned::Found;

use super::operation::Operation;
use crate::prelude::*;

pub struct Played {
    pub step: Step,
    pub operation: Rc<Operation>,
    /// As they were sent. Those of a read are its `uri`.
    pub arguments: Value,
    pub outcome: Outcome,
    pub reply: Option<Reply>,
    /// What it said, unless it worked.
    pub error: String,
    /// On the clock of its connection.
    pub sent_at: Duration,
    pub took: Duration,
    pub found: Vec<Found>,
    /// Which of those is the id of a record that it created.
    pub created: Option<usize>,
}

impl Played {
    pub fn worked(&self) -> bool {
        self.outcome == Outcome::Worked
    }

    pub fn is_same_request(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.operation, &other.operation) && self.arguments == other.arguments
    }

    /// The records that its arguments name.
    pub fn references(&self) -> Vec<&Value> {
        let slots = self.operation.slots.iter().filter(|(_, purpose)| purpose.is_a_reference());
        slots.filter_map(|(slot, _)| self.arguments.pointer(&slot.pointer)).collect()
    }

    /// Its result, or its error.
    pub fn answer(&self) -> Json<'_> {
        self.reply.as_ref().map_or(Json::MISSING, Reply::answer)
    }
}
