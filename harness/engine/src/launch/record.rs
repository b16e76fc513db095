//! The record of one launch: every message, HTTP exchange and server process.

use std::rc::Rc;
use std::time::Duration;

use protocol::judge::{Findings, Violation};
use protocol::recorder::Entry;
use protocol::report::Evidence;
use protocol::wire::{Exchange, Message, meta_key};
use protocol::{Json, Method, Role, Setting};
use strum::Display;

use crate::process::Exit;

/// Times are measured from the launch.
pub struct LaunchRecord {
    pub setting: Setting,
    pub origin: String,
    pub elsewhere: String,
    /// False where we broke or strained the protocol on purpose.
    pub lawful: bool,
    /// The messages of both sides, in order.
    pub entries: Vec<Entry>,
    /// All HTTP exchanges, in order.
    pub exchanges: Vec<Rc<Exchange>>,

    /// The server processes that the client started.
    pub processes: Vec<ProcessLife>,
    pub end: End,
    pub ended: Duration,
    pub stderr: Option<String>,
    /// What the rules found, about the client and about us.
    pub findings: Findings,
    pub own_findings: Findings,
}

/// What happened to a server process, and when.
#[derive(Clone, Debug, Default)]
pub struct ProcessLife {
    pub started: Duration,
    pub input_closed: Option<Duration>,
    /// Whether the client's system has a signal that a process can catch. Windows has none.
    pub has_signals: bool,
    /// The first signal that a process can catch.
    pub terminated: Option<Duration>,
    pub killed: Option<Duration>,
    pub ended: Option<Duration>,
}

/// Why a launch was over. It displays as the end of "the client …".
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum End {
    #[strum(to_string = "{0}")]
    Exited(Exit),
    /// The client did nothing more, and was stopped.
    #[strum(to_string = "did nothing more until we stopped it")]
    Quiet,
    /// The client never came to an end, and was stopped.
    #[strum(to_string = "kept going until we stopped it")]
    Busy,
    /// The host had seen enough.
    #[strum(to_string = "was stopped")]
    Dismissed,
    /// What the client did that ran into one of our limits.
    #[strum(to_string = "{0}")]
    Limit(String),
}

impl LaunchRecord {
    pub(super) fn new(setting: Setting, lawful: bool) -> Self {
        let (origin, elsewhere, entries, exchanges, processes, ended, stderr, findings, own_findings) =
            Default::default();
        let end = End::Quiet;
        Self {
            setting,
            origin,
            elsewhere,
            lawful,
            entries,
            exchanges,
            processes,
            end,
            ended,
            stderr,
            findings,
            own_findings,
        }
    }

    pub fn by_client(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| entry.sender() == Role::Client)
    }

    pub fn by_server(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| entry.sender() == Role::Server)
    }

    /// The client's requests or notifications of `method`.
    pub fn of(&self, method: Method) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.by_client().filter(move |entry| entry.is(method))
    }

    /// The client's calls of `tool`, retries included.
    pub fn calls<'a>(&'a self, tool: &str) -> impl DoubleEndedIterator<Item = &'a Entry> + Clone {
        self.of(Method::CallTool).filter(move |call| call.params().get("name") == tool)
    }

    pub fn called(&self, tool: &str) -> bool {
        self.calls(tool).next().is_some()
    }

    /// What the client sent after `earlier`.
    pub fn after<'a>(
        &'a self,
        earlier: &Entry,
    ) -> impl DoubleEndedIterator<Item = &'a Entry> + Clone + use<'a> {
        self.entries[earlier.index + 1..].iter().filter(|entry| entry.sender() == Role::Client)
    }

    pub fn response_to(&self, request: &Message) -> Option<&Entry> {
        self.entries
            .iter()
            .find(|entry| entry.answers.as_deref().is_some_and(|own| std::ptr::eq(own, request)))
    }

    /// The client's `notifications/cancelled` for `request`.
    pub fn cancellation_of(&self, request: &Entry) -> Option<&Entry> {
        let names_it = |entry: &&Entry| protocol::wire::Id::of(entry.params().get("requestId")) == request.id;
        self.after(request).filter(|entry| entry.is(Method::Cancelled)).find(names_it)
    }

    pub fn exchange_of(&self, entry: &Entry) -> Option<&Exchange> {
        self.exchanges.get(entry.exchange?).map(Rc::as_ref)
    }

    /// The exchanges that belong to the transport, rather than to authorization or a fetch.
    pub fn mcp_exchanges(&self) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.exchanges.iter().map(Rc::as_ref).filter(|exchange| exchange.is_mcp)
    }

    /// The first request for `path`, at either origin.
    pub fn fetched(&self, path: &str) -> Option<&Exchange> {
        self.exchanges.iter().map(Rc::as_ref).find(|exchange| exchange.request().path() == path)
    }

    /// Whether the client spoke to us at all.
    pub fn was_reached(&self) -> bool {
        self.by_client().next().is_some()
    }

    /// Whether the client went on after we had answered its first request in the run's revision.
    pub fn was_opened(&self) -> bool {
        let opens = |entry: &&Entry| entry.is_result() && entry.revision == Some(self.setting.revision);
        let Some(opening) = self.by_server().find(opens) else { return false };
        self.setting.revision.is_stateless() || self.after(opening).any(|entry| !entry.is(Method::Initialize))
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
            true => self.by_client().rev().map(|entry| entry.meta().get(key)).find(|value| value.exists()),
            false => self.of(Method::Initialize).next_back().map(|opening| opening.params().get(param)),
        };
        found.unwrap_or(Json::MISSING)
    }

    pub fn exit(&self) -> Option<Exit> {
        if let End::Exited(exit) = self.end { Some(exit) } else { None }
    }

    pub fn quote_end(&self) -> Evidence {
        Evidence::event(self.ended, format!("the client {}", self.end))
    }

    /// The last messages, and how the launch ended.
    pub fn tail(&self, count: usize) -> Vec<Evidence> {
        let last = self.entries[self.entries.len().saturating_sub(count)..].iter();
        last.map(|entry| entry.quote()).chain([self.quote_end()]).collect()
    }

    /// A breach that shows in how the client ended.
    pub fn violation(&self, message: impl Into<String>) -> Violation {
        Violation { stderr: self.stderr.clone(), ..Violation::new(message).showing(self.tail(4)) }
    }
}
