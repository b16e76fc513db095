//! What carries the bytes of one connection.

use std::any::Any;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use protocol::gate::Author;
use protocol::wire::{Message, Stamp, Ticket};
use strum::Display;
use tokio::time::Instant;

use super::{HttpClient, Overrides};
use crate::process::{Exit, Process};

/// The transport of one connection.
pub trait Link: Any {
    /// Queues bytes and returns at once. `messages` are those that the bytes hold or complete.
    fn send(&self, outgoing: Outgoing, stamp: Stamp, messages: &[Rc<Message>]);

    fn http(&self) -> Option<&dyn HttpClient> {
        None
    }

    /// Cancels a request by closing its stream, where the transport and revision cancel that way.
    fn abandon(&self, _ticket: Ticket) -> bool {
        false
    }

    /// Tells the subject that nothing more will come, as closing its stdin does.
    fn close_input(&self) {}

    fn is_input_closed(&self) -> bool {
        false
    }

    /// The subject's process, if it serves this connection alone.
    fn process(&self) -> Option<&Process> {
        None
    }

    /// The subject's process, if we started it, although it may serve other connections too.
    fn serving_process(&self) -> Option<&Process> {
        self.process()
    }

    /// Until when the subject has asked us to wait.
    fn throttled_until(&self) -> Option<Instant> {
        None
    }

    /// Ends the connection politely, then by force, and returns when nothing of it is left.
    fn close(&self) -> LocalBoxFuture<'_, ()>;
}

/// Bytes to send: on stdio a line, on HTTP a body.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub bytes: Vec<u8>,
    /// False for a probe that breaks or strains the protocol on purpose.
    pub lawful: bool,
    /// Whether a newline follows on stdio.
    pub terminated: bool,
    /// Ascending offsets at which the bytes are split into separate writes.
    pub cuts: Vec<usize>,
    pub http: Option<Box<Overrides>>,
    pub author: Author,
    /// Whether a large answer is handed over whole even past the budget, as a comparison needs.
    pub wants_whole_answer: bool,
}

impl Outgoing {
    pub fn lawful(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            lawful: true,
            terminated: true,
            cuts: Vec::new(),
            http: None,
            author: Author::Caliper,
            wants_whole_answer: false,
        }
    }

    pub fn unlawful(bytes: impl Into<Vec<u8>>) -> Self {
        Self { lawful: false, ..Self::lawful(bytes) }
    }

    pub fn unterminated(self) -> Self {
        Self { terminated: false, ..self }
    }

    pub fn cut_at(self, cuts: impl IntoIterator<Item = usize>) -> Self {
        Self { cuts: cuts.into_iter().collect(), ..self }
    }
}

/// Why a connection ended. It displays as the end of "the server …".
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Ending {
    #[strum(to_string = "{0}")]
    Exited(Exit),
    /// The subject closed its end and did not exit.
    #[strum(to_string = "closed its output")]
    Closed,
    /// What the subject did, as in "the server …": `panicked: oops`, `reset the connection`.
    #[strum(to_string = "{0}")]
    Broke(String),
    /// What the subject did that ran into one of our limits.
    #[strum(to_string = "{0}")]
    Limit(String),
}
