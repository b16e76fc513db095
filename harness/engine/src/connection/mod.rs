//! One connection to a subject. Everything that crosses it passes the gate, the recorder and the waiters.

mod budget;
mod collected;
mod http;
mod link;
mod overrides;
mod refusal;
mod safeguards;
mod throttle;
mod watch;

use std::cell::{Cell, OnceCell, Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::Duration;

use protocol::gate::{GatedStream, Refused};
use protocol::judge::Rules;
use protocol::recorder::{Observed, Recorder};
use protocol::report::Evidence;
use protocol::wire::{Conversation, Message, Pairing, Stamp, Ticket};
use protocol::{Revision, Role, Setting, Transport, limits};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

pub use link::{Ending, HttpClient, Link, Outgoing};
pub use overrides::{Cut, Overrides};
pub use refusal::Refusal;
pub use safeguards::Safeguards;
pub use throttle::{Hindrance, Persistence, Throttle};
pub use watch::Watch;

use crate::Unreachable;
use crate::process::Process;
use collected::Collected;

/// Answers a request from the subject with a whole response, or leaves it unanswered.
pub type Responder = Rc<dyn Fn(&Rc<Message>) -> Option<Outgoing>>;

/// What came back for something that we sent.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// Only on HTTP can there be an answer without one.
    pub response: Option<Rc<Message>>,
    pub http_status: Option<u16>,
}

/// Something that we sent.
#[derive(Debug)]
pub struct Sent {
    pub stamp: Stamp,
    /// The messages in it; none for bytes that are not JSON.
    pub messages: Vec<Rc<Message>>,
    /// Fails when the connection ends.
    pub answer: oneshot::Receiver<Answer>,
}

struct Waiter {
    reply: oneshot::Sender<Answer>,
    /// Whether a response without an id may be meant for it, as it has no id that must be echoed.
    takes_anonymous: bool,
    wants_whole: bool,
}

pub struct Connection {
    setting: Cell<Setting>,
    pub safeguards: Rc<Safeguards>,
    opened: Instant,
    link: OnceCell<Box<dyn Link>>,
    recorder: RefCell<Recorder>,
    gated: RefCell<GatedStream>,
    waiters: RefCell<BTreeMap<Ticket, Waiter>>,
    watches: RefCell<Vec<Weak<Collected>>>,
    responder: RefCell<Option<Responder>>,
    /// While a line of ours is unfinished, the responses that would otherwise land inside it.
    held_responses: RefCell<Vec<Outgoing>>,
    ending: RefCell<Option<Ending>>,
    /// Woken when a message arrives or the connection ends.
    changed: Notify,
    has_answered: Cell<bool>,
    tickets: Cell<u64>,
    sent: Cell<u64>,
    /// Frames and bytes received since the last answer to one of our requests.
    unprompted: Cell<(u64, usize)>,
}

impl Connection {
    pub async fn open(
        setting: Setting,
        rules: &Rules,
        safeguards: Rc<Safeguards>,
        connect: impl AsyncFnOnce(Weak<Self>) -> Result<Box<dyn Link>, Unreachable>,
    ) -> Result<Rc<Self>, Unreachable> {
        let connection = Rc::new(Self {
            setting: Cell::new(setting),
            safeguards,
            opened: Instant::now(),
            link: OnceCell::new(),
            recorder: RefCell::new(Recorder::new(rules, setting.revision, setting.transport)),
            gated: RefCell::default(),
            waiters: RefCell::default(),
            watches: RefCell::default(),
            responder: RefCell::default(),
            held_responses: RefCell::default(),
            ending: RefCell::default(),
            changed: Notify::new(),
            has_answered: Cell::new(false),
            tickets: Cell::new(0),
            sent: Cell::new(0),
            unprompted: Cell::default(),
        });
        let link = connect(Rc::downgrade(&connection)).await?;
        connection.link.get_or_init(|| link);
        Ok(connection)
    }

    /// The role is the subject's, and the revision is the one that we mean to speak.
    pub fn setting(&self) -> Setting {
        self.setting.get()
    }

    /// Goes on in another revision, as a client does whose `server/discover` was refused.
    pub(crate) fn switch_to(&self, revision: Revision) {
        self.setting.set(Setting { revision, ..self.setting() });
    }

    pub fn link(&self) -> Option<&dyn Link> {
        self.link.get().map(AsRef::as_ref)
    }

    /// The subject's process, if we started it.
    pub fn process(&self) -> Option<&Process> {
        self.link()?.serving_process()
    }

    pub fn elapsed(&self) -> Duration {
        self.opened.elapsed()
    }

    /// The time for its start, if this is a process that has not answered yet.
    pub fn start_up(&self) -> Option<Duration> {
        let is_starting = self.setting().transport == Transport::Stdio && !self.has_answered.get();
        Some(self.safeguards.start_up.get()).filter(|time| is_starting && !time.is_zero())
    }

    /// How many messages we have sent.
    pub fn sent(&self) -> u64 {
        self.sent.get()
    }

    /// Do not hold it across an `await`.
    pub fn recorder(&self) -> RefMut<'_, Recorder> {
        self.recorder.borrow_mut()
    }

    /// Do not hold it across an `await`.
    pub fn talk(&self) -> Ref<'_, Conversation> {
        Ref::map(self.recorder.borrow(), Recorder::talk)
    }

    pub fn respond_with(&self, responder: Responder) {
        self.responder.replace(Some(responder));
    }

    pub fn send(&self, mut outgoing: Outgoing, scenario: Option<Rc<str>>) -> Result<Sent, Refused> {
        let is_stream = self.setting().transport == Transport::Stdio;
        if is_stream && outgoing.terminated {
            outgoing.abridged.iter_mut().chain([&mut outgoing.bytes]).for_each(|bytes| bytes.push(b'\n'));
        }
        let (gate, author) = (&self.safeguards.gate, outgoing.author);
        match (is_stream, &outgoing.http) {
            (true, _) => self.gated.borrow_mut().admit(gate, &outgoing.bytes, author)?,
            (false, Some(overrides)) => gate.admit_http(overrides.set.iter(), &outgoing.bytes, author)?,
            (false, None) => gate.admit(&outgoing.bytes, author)?,
        }
        let (ticket, stamp) = (Ticket(self.tickets.get()), self.departure(outgoing.lawful, scenario));
        let mut messages = Vec::new();
        let collect = |observed: Observed| messages.extend(observed.map(|(message, _)| message.clone()));
        let recorded = outgoing.abridged.as_ref().unwrap_or(&outgoing.bytes);
        match is_stream {
            // The limit on length protects us from the subject; what we send is ours to choose.
            true => drop(self.recorder().stream(recorded, &stamp, collect)),
            false => self.recorder().frame(recorded, &stamp, collect),
        }
        messages.iter().for_each(|message| self.show_watchers(message));
        self.sent.set(self.sent.get() + messages.len().max(usize::from(outgoing.terminated)) as u64);

        let (reply, answer) = oneshot::channel();
        if let (None, Some(link)) = (self.ending(), self.link()) {
            let is_plain = |message: &Rc<Message>| message.is_request() && !message.batched;
            self.await_answer(
                ticket,
                Waiter {
                    reply,
                    takes_anonymous: !outgoing.lawful || !messages.iter().any(is_plain),
                    wants_whole: outgoing.wants_whole_answer,
                },
            );
            link.send(outgoing, stamp.clone(), &messages);
        }
        self.held_responses.take().into_iter().for_each(|response| self.respond(response));
        Ok(Sent { stamp, messages, answer })
    }

    fn respond(&self, response: Outgoing) {
        if self.recorder().unfinished_bytes(self.setting().role.other()) > 0 {
            return self.held_responses.borrow_mut().push(response);
        }
        self.send(response, None).ok();
    }

    /// A stamp, with a new ticket, for what we send now.
    pub fn departure(&self, lawful: bool, scenario: Option<Rc<str>>) -> Stamp {
        let ticket = Some(Ticket(self.tickets.replace(self.tickets.get() + 1)));
        Stamp { lawful, ticket, scenario, ..Stamp::new(self.setting().role.other(), self.elapsed()) }
    }

    /// A stamp for what arrives now.
    pub fn arrival(&self) -> Stamp {
        Stamp::new(self.setting().role, self.elapsed())
    }

    /// Takes the next bytes of the subject's newline-delimited output.
    pub fn receive_stream(&self, chunk: &[u8]) {
        let mut arrived = Vec::new();
        let framed = self.recorder().stream(chunk, &self.arrival(), |observed| arrived.push(own(observed)));
        self.dispatch(arrived, chunk.len(), None);
        if let Err(too_long) = framed {
            self.end(Ending::Limit(format!("wrote a line longer than {} MiB", too_long.limit >> 20)));
        }
    }

    /// Takes one HTTP body or event. The stamp's ticket names the exchange that carried it, if any.
    pub fn receive_frame(&self, frame: &[u8], stamp: &Stamp, http_status: Option<u16>) -> Vec<Rc<Message>> {
        let mut arrived = Vec::new();
        self.recorder().frame(frame, stamp, |observed| arrived.push(own(observed)));
        let messages = arrived.iter().flatten().map(|(message, _)| message.clone()).collect();
        self.dispatch(arrived, frame.len(), http_status);
        messages
    }

    /// Gives the answer for `ticket`, unless it has had one.
    pub fn conclude(&self, ticket: Ticket, answer: Answer) {
        if let Some(waiter) = self.waiters.borrow_mut().remove(&ticket) {
            let _ = waiter.reply.send(answer);
        }
    }

    /// Judges what is left of the subject's output.
    pub fn stream_ended(&self, interrupted: bool) {
        self.recorder().end_stream(&self.arrival(), interrupted);
    }

    /// Records why the connection is over, and fails all that waits on it.
    pub fn end(&self, ending: Ending) {
        if self.ending().is_none() {
            let event = Evidence::event(self.elapsed(), format!("the {} {ending}", self.setting().role));
            self.recorder().transcript().note(event);
            self.ending.replace(Some(ending));
            self.waiters.take();
            self.changed.notify_waiters();
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending.borrow().clone()
    }

    pub async fn ended(&self) -> Ending {
        loop {
            match self.ending() {
                Some(ending) => return ending,
                None => self.changed.notified().await,
            }
        }
    }

    pub async fn close(&self) {
        if let Some(link) = self.link() {
            link.close().await;
        }
        self.end(Ending::Closed);
        // A responder may hold this connection.
        self.responder.take();
    }

    fn await_answer(&self, ticket: Ticket, waiter: Waiter) {
        let mut waiters = self.waiters.borrow_mut();
        // Nothing answers a notification, so its waiter goes once nobody listens.
        if ticket.0.is_multiple_of(1024) {
            waiters.retain(|_, waiter| !waiter.reply.is_closed());
        }
        waiters.insert(ticket, waiter);
    }

    fn dispatch(&self, arrived: Vec<Option<(Rc<Message>, Pairing)>>, bytes: usize, http_status: Option<u16>) {
        let (frames, volume) = self.unprompted.get();
        self.unprompted.set((frames + arrived.len() as u64, volume + bytes));
        self.enforce_limits();
        for (message, pairing) in arrived.into_iter().flatten() {
            if let Some(request) = pairing.request() {
                self.safeguards.learn(request, &message);
                if let Some(refusal) = Refusal::of(Some(request), Some(&message), http_status) {
                    self.safeguards.throttle.note(&request.stamp.scenario, refusal);
                }
            }
            let ticket = self.ticket_answered_by(&message, &pairing);
            let wants_whole = |ticket| self.waiters.borrow().get(&ticket).is_some_and(|it| it.wants_whole);
            let message = match message.is_response() && !ticket.is_some_and(wants_whole) {
                true => self.safeguards.answers.admit(message),
                false => message,
            };
            self.show_watchers(&message);
            if let Some(ticket) = ticket {
                self.unprompted.take();
                self.has_answered.set(true);
                self.conclude(ticket, Answer { response: Some(message), http_status });
            } else if message.is_request() && self.may_respond() {
                let responder = self.responder.borrow().clone();
                if let Some(response) = responder.and_then(|respond| respond(&message)) {
                    self.respond(response);
                }
            }
        }
        self.changed.notify_waiters();
    }

    fn ticket_answered_by(&self, response: &Message, pairing: &Pairing) -> Option<Ticket> {
        let waiters = self.waiters.borrow();
        let oldest_without_id = || {
            let mut open =
                waiters.iter().filter(|(_, waiter)| waiter.takes_anonymous && !waiter.reply.is_closed());
            open.next().map(|(ticket, _)| *ticket)
        };
        match pairing {
            Pairing::Answers(request) | Pairing::Mangles(request) => request.stamp.ticket,
            Pairing::Fresh | Pairing::Clashes(_) | Pairing::Repeats => None,
            Pairing::Anonymous | Pairing::Unsolicited if response.is_result() => response.stamp.ticket,
            _ => {
                response.stamp.ticket.or_else(oldest_without_id).filter(|ticket| waiters.contains_key(ticket))
            }
        }
    }

    /// In 2026-07-28 a client sends no responses, whatever a server asks.
    fn may_respond(&self) -> bool {
        self.setting().role == Role::Client || !self.talk().revision.is_some_and(Revision::is_stateless)
    }

    fn enforce_limits(&self) {
        let excess = match self.unprompted.get() {
            (frames, _) if frames > limits::UNPROMPTED_FRAMES => {
                format!("{} frames", limits::UNPROMPTED_FRAMES)
            }
            (_, bytes) if bytes > limits::UNPROMPTED_BYTES => {
                format!("{} MiB", limits::UNPROMPTED_BYTES >> 20)
            }
            _ => return,
        };
        self.end(Ending::Limit(format!("flooded its output with more than {excess} that answer nothing")));
    }

    fn show_watchers(&self, message: &Rc<Message>) {
        self.watches.borrow().iter().filter_map(Weak::upgrade).for_each(|seen| seen.push(message));
    }
}

fn own(observed: Observed) -> Option<(Rc<Message>, Pairing)> {
    observed.map(|(message, pairing)| (message.clone(), pairing.clone()))
}
