//! The record of one launch: every message, HTTP exchange and server process.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use protocol::framing::sse::Event;
use protocol::http::{RequestHead, ResponseHead};
use protocol::judge::{Findings, Violation};
use protocol::report::Exhibit;
use protocol::text::clip;
use protocol::wire::{Message, Stamp, meta_key};
use protocol::{Json, Method, Revision, Role, Setting};

use crate::subject::Exit;

/// Times are measured from the launch.
pub struct Visit {
    pub setting: Setting,
    pub origin: String,
    pub elsewhere: String,
    /// False where we broke or strained the protocol on purpose.
    pub lawful: bool,
    /// The messages of both sides, in order.
    pub said: Vec<Said>,
    pub exchanges: Vec<Exchange>,
    /// The server processes that the client started.
    pub processes: Vec<Life>,
    pub end: End,
    pub ended: Duration,
    pub stderr: Option<String>,
    /// What the rules found, about the client and about us.
    pub findings: Findings,
    pub own_findings: Findings,
}

/// A message in its place.
#[derive(Clone, Debug)]
pub struct Said {
    pub message: Rc<Message>,
    /// Where it stands in [`Visit::said`].
    pub index: usize,
    /// The number of its process or session.
    pub connection: usize,
    /// For a response, its request.
    pub answers: Option<Rc<Message>>,
    /// Where the HTTP exchange that carried it stands in [`Visit::exchanges`].
    pub exchange: Option<usize>,
    /// The revision that was in force, as the wire showed it.
    pub revision: Option<Revision>,
}

impl Deref for Said {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.message
    }
}

#[derive(Clone, Debug)]
pub struct Exchange {
    pub at: Duration,
    pub request: RequestHead,
    pub body: Bytes,
    /// Whether it is aimed at the URL that the client was given, or carries JSON-RPC.
    pub is_mcp: bool,
    /// The client's messages in the body.
    pub messages: Vec<Rc<Message>>,
    /// The number of the session that was current, or that it named.
    pub connection: usize,
    /// The revision that a handshake had settled on when the request arrived.
    pub negotiated: Option<Revision>,
    pub response: Option<ResponseHead>,
    /// The events that we sent, each with its time.
    pub events: Vec<(Duration, Event)>,
    pub ended: Option<Duration>,
    /// Whether it was the client that ended it, by closing the socket.
    pub abandoned: bool,
}

/// What happened to a server process, and when.
#[derive(Clone, Debug, Default)]
pub struct Life {
    pub started: Duration,
    pub input_closed: Option<Duration>,
    /// The first signal that a process can catch.
    pub terminated: Option<Duration>,
    pub killed: Option<Duration>,
    pub ended: Option<Duration>,
}

/// Why a launch was over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Exited(Exit),
    /// The client did nothing more, and was stopped.
    Quiet,
    /// The client never came to an end, and was stopped.
    Busy,
    /// The host had seen enough.
    Dismissed,
    /// What the client did that ran into one of our limits.
    Limit(String),
}

/// Completes "the client …".
impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(exit) => exit.fmt(f),
            Self::Quiet => f.write_str("did nothing more until we stopped it"),
            Self::Busy => f.write_str("kept going until we stopped it"),
            Self::Dismissed => f.write_str("was stopped"),
            Self::Limit(what) => f.write_str(what),
        }
    }
}

impl Visit {
    pub fn by_client(&self) -> impl DoubleEndedIterator<Item = &Said> + Clone {
        self.said.iter().filter(|said| said.sender() == Role::Client)
    }

    pub fn by_server(&self) -> impl DoubleEndedIterator<Item = &Said> + Clone {
        self.said.iter().filter(|said| said.sender() == Role::Server)
    }

    /// The client's requests or notifications of `method`.
    pub fn of(&self, method: Method) -> impl DoubleEndedIterator<Item = &Said> + Clone {
        self.by_client().filter(move |said| said.is(method))
    }

    /// The client's calls of `tool`, retries included.
    pub fn calls<'a>(&'a self, tool: &str) -> impl DoubleEndedIterator<Item = &'a Said> + Clone {
        self.of(Method::CallTool).filter(move |call| call.params().get("name") == tool)
    }

    pub fn called(&self, tool: &str) -> bool {
        self.calls(tool).next().is_some()
    }

    /// What the client sent after `earlier`.
    pub fn after<'a>(
        &'a self,
        earlier: &Said,
    ) -> impl DoubleEndedIterator<Item = &'a Said> + Clone + use<'a> {
        self.said[earlier.index + 1..].iter().filter(|said| said.sender() == Role::Client)
    }

    pub fn response_to(&self, request: &Message) -> Option<&Said> {
        self.said.iter().find(|said| said.answers.as_deref().is_some_and(|own| std::ptr::eq(own, request)))
    }

    /// The client's `notifications/cancelled` for `request`.
    pub fn cancellation_of(&self, request: &Said) -> Option<&Said> {
        let names_it = |said: &&Said| protocol::wire::Id::of(said.params().get("requestId")) == request.id;
        self.after(request).filter(|said| said.is(Method::Cancelled)).find(names_it)
    }

    pub fn exchange_of(&self, said: &Said) -> Option<&Exchange> {
        self.exchanges.get(said.exchange?)
    }

    /// The exchanges that belong to the transport, rather than to authorization or a fetch.
    pub fn mcp_exchanges(&self) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.exchanges.iter().filter(|exchange| exchange.is_mcp)
    }

    /// The first request for `path`, at either origin.
    pub fn fetched(&self, path: &str) -> Option<&Exchange> {
        self.exchanges.iter().find(|exchange| exchange.request.path() == path)
    }

    /// Whether the client spoke to us at all.
    pub fn was_reached(&self) -> bool {
        self.by_client().next().is_some()
    }

    /// Whether the client went on after we had answered its first request in the run's revision.
    pub fn was_opened(&self) -> bool {
        let opens = |said: &&Said| said.is_result() && said.revision == Some(self.setting.revision);
        let Some(opening) = self.by_server().find(opens) else { return false };
        self.setting.revision.is_stateless() || self.after(opening).any(|said| !said.is(Method::Initialize))
    }

    /// What the client declared in the run's era.
    pub fn capabilities(&self) -> Json<'_> {
        self.declaration("capabilities", meta_key::CLIENT_CAPABILITIES)
    }

    pub fn client_info(&self) -> Json<'_> {
        self.declaration("clientInfo", meta_key::CLIENT_INFO)
    }

    fn declaration(&self, param: &str, key: &str) -> Json<'_> {
        let found = match self.setting.revision.is_stateless() {
            true => self.by_client().rev().map(|said| said.meta().get(key)).find(|value| value.exists()),
            false => self.of(Method::Initialize).next_back().map(|opening| opening.params().get(param)),
        };
        found.unwrap_or(Json::MISSING)
    }

    pub fn exit(&self) -> Option<Exit> {
        if let End::Exited(exit) = self.end { Some(exit) } else { None }
    }

    pub fn end_exhibit(&self) -> Exhibit {
        Exhibit::event(self.ended, format!("the client {}", self.end))
    }

    /// The last messages, and how the launch ended.
    pub fn tail(&self, count: usize) -> Vec<Exhibit> {
        let last = self.said[self.said.len().saturating_sub(count)..].iter();
        last.map(|said| said.exhibit()).chain([self.end_exhibit()]).collect()
    }

    /// A breach that shows in how the client ended.
    pub fn violation(&self, message: impl Into<String>) -> Violation {
        Violation { stderr: self.stderr.clone(), ..Violation::new(message).showing(self.tail(4)) }
    }
}

impl Exchange {
    /// The client's first message in the body.
    pub fn message(&self) -> Option<&Rc<Message>> {
        self.messages.first()
    }

    pub fn is(&self, method: Method) -> bool {
        self.messages.iter().any(|message| message.is(method))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.text(name)
    }

    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|head| head.status.as_u16())
    }

    /// Such as "the POST of tools/list".
    pub fn describe(&self) -> String {
        match self.message() {
            Some(message) if message.is_response() => format!("the {} of a response", self.request.method),
            Some(message) => {
                format!(
                    "the {} of {}",
                    self.request.method,
                    clip(&message.method_name().unwrap_or_default(), 60)
                )
            }
            None => format!("a {}", self.request.method),
        }
    }

    /// The head of the request, and the envelope in its body.
    pub fn evidence(&self) -> Vec<Exhibit> {
        let head = Exhibit::sent(&Stamp::new(Role::Client, self.at), clip(&self.request.to_string(), 600));
        [head].into_iter().chain(self.message().map(|message| message.brief())).collect()
    }

    pub fn response_exhibit(&self) -> Option<Exhibit> {
        let stamp = Stamp::new(Role::Server, self.at);
        self.response.as_ref().map(|head| Exhibit::sent(&stamp, clip(&head.to_string(), 600)))
    }

    pub fn violation(&self, message: impl Into<String>) -> Violation {
        Violation::new(message).showing(self.evidence())
    }
}
