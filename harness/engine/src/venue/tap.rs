//! Recording a launch, without I/O. Each process or session gets a monitor of its own.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use protocol::framing::sse::{Item, Parser};
use protocol::http::{RequestHead, ResponseHead, header};
use protocol::json::Document;
use protocol::judge::{Findings, Monitor, Observed, Rules};
use protocol::wire::{Message, Stamp};
use protocol::{Method, Revision, Role, Setting, Transport, limits};
use rustc_hash::FxHashMap;
use tokio::time::Instant;

use super::{Conduct, End, Exchange, Life, Said, Signal, Visit};

/// The most processes or sessions in one launch.
const MAX_CONNECTIONS: usize = 200;

pub struct Tap {
    pub(super) visit: Visit,
    /// When the client last did something other than keep the connection alive.
    pub(super) stirred: Option<Instant>,
    /// What the client did that ran into a limit.
    pub(super) excess: Option<String>,
    started: Instant,
    rules: Rules,
    endpoint: String,
    scenario: Option<Rc<str>>,
    monitors: Vec<Monitor>,
    /// The number of each session id that we have issued.
    sessions: FxHashMap<Bytes, usize>,
    /// By exchange.
    streams: FxHashMap<usize, Parser>,
    bytes: usize,
}

impl Tap {
    pub(super) fn new(rules: &Rules, setting: Setting, conduct: &Conduct, scenario: Option<Rc<str>>) -> Self {
        Self {
            visit: empty_visit(setting, !conduct.unlawful),
            stirred: None,
            excess: None,
            started: Instant::now(),
            rules: rules.clone(),
            endpoint: conduct.path_on(setting.transport).split('?').next().unwrap_or_default().into(),
            scenario,
            monitors: Vec::new(),
            sessions: FxHashMap::default(),
            streams: FxHashMap::default(),
            bytes: 0,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Returns the number by which the later steps of the exchange name it.
    pub fn request(&mut self, head: &RequestHead, body: &Bytes) -> usize {
        let number = self.visit.exchanges.len();
        let holds_rpc = memchr::memmem::find(body, b"\"jsonrpc\"").is_some();
        let is_mcp =
            self.visit.setting.transport != Transport::Stdio && (holds_rpc || head.path() == self.endpoint);
        // After a challenge or a redirect, the same body is the same message.
        let is_turned_away = |earlier: &&Exchange| earlier.status() >= Some(300) && earlier.body == body;
        let earlier = self.visit.exchanges.iter().rev().take(32).filter(is_turned_away);
        let repeated = earlier.into_iter().find(|earlier| self.is_unanswered(earlier)).cloned();
        let connection = match &repeated {
            Some(earlier) => earlier.connection,
            None if is_mcp => self.connection_of(head, body),
            None => 0,
        };
        let talk = self.monitors.get(connection).map(Monitor::talk);
        self.visit.exchanges.push(Exchange {
            at: self.elapsed(),
            request: head.clone(),
            body: body.clone(),
            is_mcp,
            messages: repeated.as_ref().map(|earlier| earlier.messages.clone()).unwrap_or_default(),
            connection,
            negotiated: talk.filter(|talk| talk.negotiated).and_then(|talk| talk.revision),
            response: None,
            events: Vec::new(),
            ended: None,
            abandoned: false,
        });
        if is_mcp && repeated.is_none() && !body.is_empty() {
            self.visit.exchanges[number].messages = self.read(connection, Role::Client, body, Some(number));
        } else if !is_mcp
            || head.method != protocol::http::Method::GET
            || head.headers.has(header::LAST_EVENT_ID)
        {
            self.stirred = Some(Instant::now());
        }
        self.stirred.get_or_insert_with(Instant::now);
        self.charge(0);
        number
    }

    pub fn head(&mut self, number: usize, head: &ResponseHead) {
        let Some(exchange) = self.visit.exchanges.get_mut(number) else { return };
        exchange.response = Some(head.clone());
        if let Some(id) = head.headers.get(header::SESSION_ID).filter(|_| exchange.is(Method::Initialize)) {
            self.sessions.insert(id.clone(), exchange.connection);
        }
    }

    /// A response body that is not streamed.
    pub fn body(&mut self, number: usize, body: &[u8]) {
        let Some(exchange) = self.visit.exchanges.get(number).filter(|exchange| exchange.is_mcp) else {
            return;
        };
        // A refusal by the transport answers no message.
        let parsed = Document::parse(String::from_utf8_lossy(body)).ok();
        let has_id =
            parsed.is_some_and(|body| body.root().get("id").exists() && !body.root().get("id").is_null());
        if has_id || (exchange.status() == Some(200) && !body.is_empty()) {
            self.read(exchange.connection, Role::Server, body, Some(number));
        }
    }

    /// The next bytes of an event stream.
    pub fn streamed(&mut self, number: usize, bytes: Bytes) {
        let parser = self.streams.entry(number).or_insert_with(|| Parser::new(limits::FRAME_BYTES));
        parser.push(bytes);
        let items: Vec<_> = std::iter::from_fn(|| parser.next_item().ok().flatten()).collect();
        for item in items {
            let at = self.elapsed();
            let (Item::Event(event), Some(exchange)) = (item, self.visit.exchanges.get_mut(number)) else {
                continue;
            };
            exchange.events.push((at, event.clone()));
            let (connection, is_message) =
                (exchange.connection, exchange.is_mcp && event.is_named("message"));
            if let Some(data) = event.payload().filter(|_| is_message) {
                self.read(connection, Role::Server, data, Some(number));
            }
        }
    }

    pub fn exchange_ended(&mut self, number: usize, abandoned: bool) {
        let at = self.elapsed();
        self.streams.remove(&number);
        let Some(exchange) = self.visit.exchanges.get_mut(number) else { return };
        (exchange.ended, exchange.abandoned) = (Some(at), abandoned);
        // Without sessions, a request does not outlive its exchange.
        let (monitor, id) =
            (self.monitors.get_mut(exchange.connection), exchange.message().and_then(|m| m.id.clone()));
        if let (Some(monitor), Some(id)) = (monitor.filter(|monitor| !monitor.talk().negotiated), id) {
            monitor.talk_mut().cancel(Role::Client, &id);
        }
    }

    pub(super) fn process_started(&mut self) -> usize {
        self.visit.processes.push(Life { started: self.elapsed(), ..Life::default() });
        self.stirred = Some(Instant::now());
        self.connect()
    }

    pub(super) fn stdin(&mut self, process: usize, bytes: &[u8]) {
        self.read(process, Role::Client, bytes, None);
    }

    pub(super) fn stdout(&mut self, process: usize, bytes: &[u8]) {
        self.read(process, Role::Server, bytes, None);
    }

    pub(super) fn input_closed(&mut self, process: usize) {
        let stamp = self.stamp(Role::Client);
        self.monitors[process].end_stream(&stamp, true);
        self.visit.processes[process].input_closed = Some(stamp.at);
        self.stirred = Some(Instant::now());
    }

    pub(super) fn signalled(&mut self, process: usize, signal: Signal) {
        let (at, life) = (self.started.elapsed(), &mut self.visit.processes[process]);
        match signal {
            Signal::Terminate => life.terminated.get_or_insert(at),
            Signal::Kill => life.killed.get_or_insert(at),
        };
        self.stirred = Some(Instant::now());
    }

    pub(super) fn process_ended(&mut self, process: usize) {
        self.visit.processes[process].ended = Some(self.elapsed());
    }

    pub(super) fn client_ended(&mut self) {
        self.visit.ended = self.elapsed();
    }

    pub(super) fn finish(&mut self, end: End) -> Visit {
        let fresh = empty_visit(self.visit.setting, self.visit.lawful);
        let mut visit = Visit { end, ..std::mem::replace(&mut self.visit, fresh) };
        // An `initialize` counts under the revision that it offers, whichever we then answer with.
        let own = visit.setting.revision;
        let offers = visit.of(Method::Initialize).filter_map(|opening| opening.revision);
        let revisions: Vec<Revision> = offers.filter(|offer| offer.era() == own.era()).chain([own]).collect();
        for monitor in &mut self.monitors {
            for revision in &revisions {
                visit.findings.merge(monitor.take_findings(Role::Client, *revision));
            }
            visit.own_findings.merge(monitor.take_findings(Role::Server, own));
        }
        // Whatever still runs has its processes' numbers in hand.
        self.visit.processes.clone_from(&visit.processes);
        visit
    }

    fn connection_of(&mut self, head: &RequestHead, body: &Bytes) -> usize {
        let opens = match self.visit.setting.transport {
            Transport::Sse => head.method == protocol::http::Method::GET,
            _ => Document::parse(String::from_utf8_lossy(body))
                .is_ok_and(|body| body.root().get("method") == Method::Initialize.as_str()),
        };
        if opens || self.monitors.is_empty() {
            return self.connect();
        }
        let named = head.headers.get(header::SESSION_ID).and_then(|id| self.sessions.get(id));
        named.copied().unwrap_or(self.monitors.len() - 1)
    }

    fn is_unanswered(&self, exchange: &Exchange) -> bool {
        let is_current = exchange.connection + 1 == self.monitors.len();
        is_current && exchange.message().is_some_and(|message| self.visit.response_to(message).is_none())
    }

    fn connect(&mut self) -> usize {
        let Setting { revision, transport, .. } = self.visit.setting;
        let mut monitor = Monitor::new(&self.rules, revision, transport);
        monitor.attribute_to(self.scenario.clone());
        self.monitors.push(monitor);
        if self.monitors.len() > MAX_CONNECTIONS {
            self.excess = Some(format!("connected more than {MAX_CONNECTIONS} times"));
        }
        self.monitors.len() - 1
    }

    fn stamp(&self, from: Role) -> Stamp {
        Stamp { lawful: from == Role::Client || self.visit.lawful, ..Stamp::new(from, self.elapsed()) }
    }

    /// Reads a frame of an exchange, or with none the next bytes of a pipe.
    fn read(
        &mut self,
        connection: usize,
        from: Role,
        bytes: &[u8],
        exchange: Option<usize>,
    ) -> Vec<Rc<Message>> {
        let (stamp, mut found) = (self.stamp(from), Vec::new());
        let Some(monitor) = self.monitors.get_mut(connection).filter(|_| self.excess.is_none()) else {
            return Vec::new();
        };
        let collect = |observed: Observed| {
            found.extend(observed.map(|(message, pairing)| (message.clone(), pairing.request().cloned())));
        };
        if exchange.is_some() {
            monitor.frame(bytes, &stamp, collect);
        } else if monitor.stream(bytes, &stamp, collect).is_err() && from == Role::Client {
            self.excess = Some(format!("wrote a line longer than {} MiB", limits::FRAME_BYTES >> 20));
        }
        let revision = monitor.talk().revision;
        for (message, answers) in found.iter().cloned() {
            let keeps_alive =
                message.is(Method::Ping) || answers.as_ref().is_some_and(|r| r.is(Method::Ping));
            if !keeps_alive && !message.is(Method::Progress) {
                self.stirred = Some(Instant::now());
            }
            let index = self.visit.said.len();
            self.visit.said.push(Said { message, index, connection, answers, exchange, revision });
        }
        self.charge(if from == Role::Client { bytes.len() } else { 0 });
        found.into_iter().map(|(message, _)| message).collect()
    }

    fn charge(&mut self, bytes: usize) {
        self.bytes += bytes;
        if self.visit.said.len().max(self.visit.exchanges.len()) > limits::WATCHED_MESSAGES {
            self.excess = Some(format!("drew more than {} messages in one run", limits::WATCHED_MESSAGES));
        } else if self.bytes > limits::UNPROMPTED_BYTES {
            self.excess = Some(format!("sent more than {} MiB in one run", limits::UNPROMPTED_BYTES >> 20));
        }
    }
}

fn empty_visit(setting: Setting, lawful: bool) -> Visit {
    Visit {
        setting,
        origin: String::new(),
        elsewhere: String::new(),
        lawful,
        said: Vec::new(),
        exchanges: Vec::new(),
        processes: Vec::new(),
        end: End::Quiet,
        ended: Duration::ZERO,
        stderr: None,
        findings: Findings::default(),
        own_findings: Findings::default(),
    }
}
