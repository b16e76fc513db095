//! What carries the bytes of one connection.

use std::any::Any;
use std::rc::Rc;

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use protocol::gate::Author;
use protocol::http::Method as Verb;
use protocol::wire::{Exchange, Message, Stamp, Ticket};
use strum::Display;
use tokio::time::Instant;

use super::Overrides;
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

/// Our side of a connection to an HTTP server, as scenarios and the run loop see it.
pub trait HttpClient {
    fn session_id(&self) -> Option<Bytes>;

    /// Whether the connection ended because the server no longer knows its session.
    fn lost_session(&self) -> bool;

    /// The GET that follows the handshake, or on HTTP+SSE the one stream.
    fn listening(&self) -> Option<Rc<Exchange>>;

    /// Whether an HTTP+SSE server has opened its stream and named no endpoint, with no proxy to blame.
    fn withholds_endpoint(&self) -> bool;

    /// The exchange that carries what was sent under `ticket`, until it is over.
    fn exchange(&self, ticket: Ticket) -> Option<Rc<Exchange>>;

    /// Every exchange that is not over.
    fn open_exchanges(&self) -> Vec<Rc<Exchange>>;

    /// Starts a request with no body, such as a GET or a DELETE, with the session's headers.
    fn request(&self, verb: Verb, stamp: Stamp, overrides: Overrides) -> Rc<Exchange>;

    /// Whether the server takes no more sessions.
    fn is_full(&self) -> LocalBoxFuture<'_, bool>;

    /// Ends sessions that we no longer need. Returns whether there were any.
    fn make_room(&self) -> LocalBoxFuture<'_, bool>;

    fn has_sessions(&self) -> bool;

    /// Whether a limit kept `exchange` from opening a session.
    fn was_kept_out(&self, exchange: &Exchange) -> bool;

    /// What may explain a stream that stays silent.
    fn buffering_hint(&self) -> Option<String>;

    /// Whether anything that we send says who we are.
    fn has_credentials(&self) -> bool;

    fn max_message_bytes(&self) -> usize;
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
    /// What the recorder reads in place of `bytes`, for an unlawful probe whose bulk means nothing. It saves a copy.
    pub abridged: Option<Vec<u8>>,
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
            abridged: None,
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
