//! Connections that someone else opens: those of a client under test, or of a real host.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::{Observed, Recorder};
use crate::judge::Rules;
use crate::wire::{Message, Stamp};
use crate::{Revision, Role, Transport};

/// Whose traffic it is.
pub enum Clients {
    /// That of one client, from its start. We play the server, and may break the protocol on purpose.
    One { transport: Transport, scenario: Option<Rc<str>>, is_server_lawful: bool },
    /// That of any number of hosts, which may have been at work before we began to look.
    Any,
}

/// A message in its place.
#[derive(Clone, Debug)]
pub struct Entry {
    pub message: Rc<Message>,
    /// How many came before it, on any connection.
    pub index: usize,
    /// The number of its process or session.
    pub connection: usize,
    /// For a response, its request.
    pub answers: Option<Rc<Message>>,
    /// The number of the HTTP exchange that carried it.
    pub exchange: Option<usize>,
    /// The revision that was in force, as the wire showed it.
    pub revision: Option<Revision>,
}

crate::deref!(Entry => Message: message);

/// Why some traffic was not judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    StartNotSeen,
    Compressed,
}

/// Takes what comes out of [`Traffic`].
pub trait Observer {
    fn message(&self, connection: &Watched, entry: Entry);

    /// The rules have had their last word on `connection`.
    fn closed(&self, connection: &Watched);

    /// `sender` has passed the limit on one message, and nothing more is read on `connection`.
    fn too_long(&self, connection: &Watched, sender: Role);

    fn missed(&self, _gap: Gap) {}
}

pub struct Traffic {
    pub(super) clients: Clients,
    pub(super) observer: Rc<dyn Observer>,
    rules: Rules,
    /// Assumed until the wire shows another.
    revision: Revision,
    clock: Box<dyn Fn() -> Duration>,
    open: RefCell<Vec<Weak<Watched>>>,
    connections: Cell<usize>,
    messages: Cell<usize>,
}

impl Traffic {
    pub fn new(
        rules: &Rules,
        revision: Revision,
        clients: Clients,
        observer: Rc<dyn Observer>,
        clock: impl Fn() -> Duration + 'static,
    ) -> Rc<Self> {
        let (rules, clock, (open, connections, messages)) =
            (rules.clone(), Box::new(clock), Default::default());
        Rc::new(Self { clients, observer, rules, revision, clock, open, connections, messages })
    }

    pub fn now(&self) -> Duration {
        (self.clock)()
    }

    pub fn connections(&self) -> usize {
        self.connections.get()
    }

    pub fn connect(self: &Rc<Self>, transport: Transport) -> Rc<Watched> {
        let mut recorder = Recorder::new(&self.rules, self.revision, transport);
        let (scenario, began) = match &self.clients {
            Clients::One { scenario, .. } => (scenario.clone(), Duration::ZERO),
            Clients::Any => (None, self.now()),
        };
        recorder.attribute_to(scenario);
        let connection = Rc::new(Watched {
            number: self.connections.replace(self.connections.get() + 1),
            traffic: self.clone(),
            began,
            recorder: RefCell::new(recorder),
            state: Cell::new(State::Followed),
        });
        let mut open = self.open.borrow_mut();
        open.retain(|earlier| earlier.strong_count() > 0);
        open.push(Rc::downgrade(&connection));
        connection
    }

    /// Closes the connections that are still held somewhere.
    pub fn close(&self) {
        self.open.take().iter().filter_map(Weak::upgrade).for_each(|connection| connection.close());
    }

    pub(super) fn has_one_client(&self) -> bool {
        matches!(self.clients, Clients::One { .. })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Followed,
    /// A message was too long to read, so the rest would be misjudged.
    Lost,
    Closed,
}

/// One process or session. Dropping it closes it.
pub struct Watched {
    pub number: usize,
    traffic: Rc<Traffic>,
    /// What its times are measured from.
    began: Duration,
    recorder: RefCell<Recorder>,
    state: Cell<State>,
}

impl Watched {
    pub fn recorder(&self) -> RefMut<'_, Recorder> {
        self.recorder.borrow_mut()
    }

    pub fn stamp(&self, from: Role) -> Stamp {
        let is_ours = matches!(self.traffic.clients, Clients::One { is_server_lawful: false, .. });
        Stamp {
            lawful: from == Role::Client || !is_ours,
            ..Stamp::new(from, self.traffic.now() - self.began)
        }
    }

    /// Reads the next bytes of a newline-delimited stream.
    pub fn stream(&self, from: Role, chunk: &[u8]) {
        let mut framed = Ok(());
        self.read(None, |recorder, each| framed = recorder.stream(chunk, &self.stamp(from), each));
        if framed.is_err() {
            self.lose_track(from);
        }
    }

    pub fn end_stream(&self, from: Role, interrupted: bool) {
        self.read(None, |recorder, _| recorder.end_stream(&self.stamp(from), interrupted));
    }

    /// Returns the messages that `feed` gives the recorder.
    pub(super) fn read(
        &self,
        exchange: Option<usize>,
        feed: impl FnOnce(&mut Recorder, &mut dyn FnMut(Observed)),
    ) -> Vec<Rc<Message>> {
        let mut found = Vec::new();
        if self.state.get() == State::Followed {
            feed(&mut self.recorder(), &mut |observed| {
                found
                    .extend(observed.map(|(message, pairing)| (message.clone(), pairing.request().cloned())));
            });
        }
        let (revision, Traffic { messages, observer, .. }) =
            (self.recorder().talk().revision, &*self.traffic);
        for (message, answers) in found.iter().cloned() {
            let index = messages.replace(messages.get() + 1);
            observer.message(
                self,
                Entry { message, index, connection: self.number, answers, exchange, revision },
            );
        }
        found.into_iter().map(|(message, _)| message).collect()
    }

    pub(super) fn lose_track(&self, sender: Role) {
        if self.state.get() == State::Followed {
            self.state.set(State::Lost);
            self.traffic.observer.too_long(self, sender);
        }
    }

    /// Takes back what the rules have found, as it rests on a guess.
    pub(super) fn discard(&self) {
        self.state.set(State::Closed);
        self.traffic.observer.missed(Gap::StartNotSeen);
    }

    fn close(&self) {
        match self.state.replace(State::Closed) {
            State::Closed => return,
            State::Followed => self.recorder().end(self.traffic.now() - self.began),
            State::Lost => {}
        }
        self.traffic.observer.closed(self);
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.close();
    }
}
