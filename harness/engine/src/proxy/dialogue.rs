//! One connection or session between host and server.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use protocol::judge::{Findings, Monitor, Observed, Violation};
use protocol::wire::{Message, Stamp};
use protocol::{Era, Method, Req, Revision, Role, Transport};

use super::witness::{Passing, Testimony, Witness};

/// Tool names past this many are not remembered.
const MAX_TOOLS: usize = 10_000;

/// When it is dropped, the witness is given what it showed.
pub struct Dialogue {
    witness: Rc<Witness>,
    number: u64,
    opened: Instant,
    monitor: RefCell<Monitor>,
    /// The revisions under which the server has given a result. A host may try others first.
    agreed: RefCell<BTreeSet<Revision>>,
    /// By role.
    testimony: RefCell<[Testimony; 2]>,
    /// Set once a message was too long to read, after which the rest would be misjudged.
    lost_track: Cell<bool>,
}

impl Dialogue {
    pub fn new(witness: &Rc<Witness>, transport: Transport) -> Self {
        Self {
            witness: witness.clone(),
            number: witness.next_number(),
            opened: Instant::now(),
            monitor: RefCell::new(Monitor::new(&witness.suite.rules, Era::Handshake.newest(), transport)),
            agreed: RefCell::default(),
            testimony: RefCell::default(),
            lost_track: Cell::new(false),
        }
    }

    pub fn stamp(&self, from: Role) -> Stamp {
        Stamp::new(from, self.opened.elapsed())
    }

    pub fn monitor(&self) -> RefMut<'_, Monitor> {
        self.monitor.borrow_mut()
    }

    /// Reads the next bytes of a newline-delimited stream.
    pub fn stream(&self, from: Role, chunk: &[u8]) {
        if self.lost_track.get() {
            return;
        }
        let mut seen = Vec::new();
        let framed = self.monitor().stream(chunk, &self.stamp(from), |observed| seen.extend(own(observed)));
        self.take_note(seen);
        if let Err(too_long) = framed {
            self.overflow(from, too_long.limit);
        }
    }

    /// Reads an HTTP body or the data of an event, and returns its messages.
    pub fn frame(&self, frame: &[u8], stamp: &Stamp) -> Vec<Rc<Message>> {
        let mut seen = Vec::new();
        if !self.lost_track.get() {
            self.monitor().frame(frame, stamp, |observed| seen.extend(own(observed)));
        }
        self.take_note(seen)
    }

    pub fn end_stream(&self, from: Role, interrupted: bool) {
        if !self.lost_track.get() {
            self.monitor().end_stream(&self.stamp(from), interrupted);
        }
    }

    /// Stops judging, since `from` sent a message of more than `limit` bytes.
    pub fn overflow(&self, from: Role, limit: usize) {
        let message =
            format!("the {from} sent a message of over {} MiB; nothing after it is judged", limit >> 20);
        self.lost_track.set(true);
        self.blame(from, self.witness.suite.basics.within_limits, Violation::new(message));
    }

    /// Records a breach that no rule can see, with the latest messages as its evidence.
    pub fn blame(&self, role: Role, requirement: Req, violation: Violation) {
        let violation = violation.showing(self.monitor().transcript().tail(5));
        self.testimony.borrow_mut()[role as usize].findings.breach(requirement, violation, |_| ());
    }

    fn take_note(&self, seen: Vec<(Rc<Message>, Option<Rc<Message>>)>) -> Vec<Rc<Message>> {
        let revision = self.monitor().talk().revision;
        let mut testimony = self.testimony.borrow_mut();
        for (message, request) in &seen {
            testimony[message.sender().other() as usize].received += 1;
            if message.sender() == Role::Server && message.is_result() {
                self.agreed.borrow_mut().extend(revision);
                if request.as_ref().is_some_and(|request| request.is(Method::ListTools)) {
                    let tools = &mut testimony[Role::Server as usize].tools;
                    let names =
                        message.result().get("tools").items().filter_map(|tool| tool.get("name").as_str());
                    let room = MAX_TOOLS.saturating_sub(tools.len());
                    tools.extend(names.take(room).map(|name| protocol::text::clip(name, 200).into()));
                }
            }
            (self.witness.onlooker)(Passing { dialogue: self.number, revision, message });
        }
        seen.into_iter().map(|(message, _)| message).collect()
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        let (monitor, agreed) = (self.monitor.get_mut(), self.agreed.take());
        let (transport, latest) = (monitor.talk().transport, monitor.talk().revision);
        let main = agreed.first().copied().or(latest).unwrap_or(Era::Handshake.newest());
        for (role, mut testimony) in [Role::Server, Role::Client].into_iter().zip(self.testimony.take()) {
            testimony.identity = monitor.talk().identity(role);
            for &revision in Revision::ALL {
                let findings: Findings = monitor.take_findings(role, revision);
                if revision != main && agreed.contains(&revision) {
                    let further =
                        Testimony { findings, identity: testimony.identity.clone(), ..Testimony::default() };
                    self.witness.hear(role, revision, transport, true, further);
                } else {
                    // Such as a log line on stdout, written before any revision was agreed.
                    testimony.findings.merge(findings);
                }
            }
            self.witness.hear(role, main, transport, !agreed.is_empty(), testimony);
        }
    }
}

/// A message, and the request that it answers.
fn own(observed: Observed) -> Option<(Rc<Message>, Option<Rc<Message>>)> {
    observed.map(|(message, pairing)| (message.clone(), pairing.request().cloned()))
}
