//! The state of one run: one server, on one revision.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use protocol::gate::Gate;
use protocol::judge::{Findings, Stop, Verdict};
use protocol::report::{self, Identity};
use protocol::{Method, Revision, Role, Setting};
use rustc_hash::FxHashMap;
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::{Launcher, Options, Profile, Suite, Tally};
use crate::connection::Connection;
use crate::peer::{Blocked, Patience, Peer};
use crate::subject::{Subject, Unreachable};

/// A value that is worked out once, for all the scenarios that need it.
pub(super) type Once = Rc<OnceCell<Verdict<Rc<dyn Any>>>>;

fn is_lost(once: &Once) -> bool {
    matches!(once.get(), Some(Err(Stop::Lost(_))))
}

/// What `bench` has measured so far.
#[derive(Default)]
pub struct Measured {
    pub loads: Vec<report::Load>,
    pub start_up: Option<Duration>,
    pub memory_bytes: Option<u64>,
}

impl Measured {
    pub fn add(&mut self, load: report::Load, memory_bytes: Option<u64>) {
        self.loads.push(load);
        self.memory_bytes = self.memory_bytes.max(memory_bytes);
    }
}

pub struct Run {
    pub subject: Rc<dyn Subject>,
    pub suite: Rc<Suite>,
    pub options: Rc<Options>,
    pub profile: Rc<Profile>,
    pub gate: Rc<Gate>,
    pub setting: Setting,
    pub findings: RefCell<Findings>,
    pub measured: RefCell<Measured>,
    pub(super) launcher: Rc<Launcher>,
    pub(super) blocked: Blocked,
    /// The connection of the run's opening. Closed or not, it tells what the server declares.
    pub(super) first: RefCell<Option<Rc<Peer>>>,
    pub(super) once: RefCell<FxHashMap<TypeId, Once>>,
    /// The values of `once` that a rate limit or a cap kept from being worked out.
    pub(super) stopped: RefCell<Vec<TypeId>>,
    pub(super) barrier: Cell<Option<Method>>,
    /// How many time-outs have been confirmed.
    pub(super) time_outs: Cell<usize>,
    pub(super) jobs: Arc<Semaphore>,
    /// Why whatever has no verdict has none, if the run was cut short.
    pub(super) abandoned: RefCell<Option<String>>,
    notes: RefCell<Vec<String>>,
    open: RefCell<Vec<Rc<Connection>>>,
    identity: RefCell<Option<Identity>>,
    sent: Cell<u64>,
    started: Instant,
}

impl Run {
    pub fn new(launcher: &Rc<Launcher>, profile: Rc<Profile>, revision: Revision) -> Rc<Self> {
        Rc::new(Self {
            setting: Setting { role: Role::Server, revision, transport: launcher.subject.transport() },
            jobs: Arc::new(Semaphore::new(launcher.options.sessions())),
            subject: launcher.subject.clone(),
            suite: launcher.suite.clone(),
            options: launcher.options.clone(),
            gate: launcher.safeguards.gate.clone(),
            launcher: launcher.clone(),
            profile,
            findings: RefCell::default(),
            measured: RefCell::default(),
            blocked: Blocked::default(),
            first: RefCell::default(),
            once: RefCell::default(),
            stopped: RefCell::default(),
            barrier: Cell::default(),
            time_outs: Cell::default(),
            abandoned: RefCell::default(),
            notes: RefCell::default(),
            open: RefCell::default(),
            identity: RefCell::default(),
            sent: Cell::default(),
            started: Instant::now(),
        })
    }

    /// Adds a line to the summary, once.
    pub fn note(&self, note: impl Into<String>) {
        let (mut notes, note) = (self.notes.borrow_mut(), note.into());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// A connection that no scenario has used. What the rules find on it counts only while the run's own revision is
    /// in force.
    pub async fn connect(&self, revision: Revision, patience: Patience) -> Result<Peer, Unreachable> {
        let connection = self.launcher.connect(revision).await?;
        Ok(self.adopt(Peer::new(connection, patience, self.blocked.clone())))
    }

    /// The last process of detection, if it is ready for this run's opening.
    pub(super) fn take_spare(&self) -> Option<Peer> {
        Some(self.adopt(self.launcher.take_spare(self.setting.revision)?.successor(self.blocked.clone())))
    }

    fn adopt(&self, peer: Peer) -> Peer {
        self.open.borrow_mut().push(peer.connection.clone());
        peer.offer((self.suite.client_side.capabilities)(peer.revision()));
        if let Some(method) = self.barrier.get().filter(|_| peer.revision() == self.setting.revision) {
            peer.use_as_barrier(method);
        }
        peer
    }

    /// Closes a connection and takes over what the rules found on it.
    pub async fn close(&self, connection: &Rc<Connection>) {
        self.launcher.close(connection).await;
        self.discard(connection);
    }

    /// As [`Self::close`], without waiting. A stdio server is gone before its next copy starts.
    pub fn discard(&self, connection: &Rc<Connection>) {
        let position = self.open.borrow().iter().position(|open| Rc::ptr_eq(open, connection));
        if let Some(position) = position {
            self.open.borrow_mut().swap_remove(position);
            self.collect(connection);
            self.launcher.dismiss(connection);
        }
    }

    /// Lets a shared value be worked out again, if its connection was lost or a limit stopped it.
    pub(super) fn forget_losses(&self) {
        let stopped = self.stopped.take();
        self.once.borrow_mut().retain(|kind, once| !is_lost(once) && !stopped.contains(kind));
    }

    /// Makes those who ask for such a value skip instead.
    pub(super) fn give_up_losses(&self, reason: &str) {
        for once in self.once.borrow_mut().values_mut().filter(|once| is_lost(once)) {
            *once = Rc::new(OnceCell::from(Err(Stop::Skip(reason.into()))));
        }
    }

    pub fn report(&self, interrupted: bool) -> report::Run {
        self.open.take().iter().for_each(|connection| self.collect(connection));
        self.first.take();
        let abandoned =
            self.abandoned.take().or_else(|| interrupted.then(|| "the run was interrupted".into()));
        let tally = Tally { suite: &self.suite, options: &self.options, setting: self.setting, abandoned };
        let unnamed =
            || Identity { role: Role::Server, name: self.options.label.clone(), version: String::new() };
        let mut run = tally.run(self.identity.take().unwrap_or_else(unnamed), &self.findings.borrow());
        run.seconds = self.started.elapsed().as_millis() as f64 / 1000.0;
        run.sent = self.sent.get();
        run.partial |= interrupted;
        run.tools = self.gate.listed();
        run.notes = self.notes.take();
        let is_limited = self.launcher.safeguards.throttle.was_met();
        run.notes.extend(is_limited.then(|| {
            "the server limits requests or sessions, so we slowed down; what it still refused is skipped"
                .into()
        }));
        run.notes.extend(self.subject.http().and_then(|http| http.note()));
        let Measured { loads, start_up, memory_bytes } = self.measured.take();
        run.start_up_ms = start_up.map(|time| time.as_micros() as f64 / 1000.0);
        (run.loads, run.memory_bytes) = (loads, memory_bytes);
        run
    }

    fn collect(&self, connection: &Connection) {
        self.sent.update(|sent| sent + connection.sent());
        let mut monitor = connection.monitor();
        self.findings.borrow_mut().merge(monitor.take_findings(Role::Server, self.setting.revision));
        for (requirement, violation) in
            monitor.take_findings(Role::Client, self.setting.revision).violations()
        {
            if requirement.level == protocol::Level::Must {
                let scenario = violation.scenario.as_deref().unwrap_or("the opening");
                self.note(format!("{OWN_FAULT} {} in {scenario}: {}", requirement.id, violation.message));
            }
        }
        if let Some(identity) = monitor.talk().identity(Role::Server) {
            self.identity.borrow_mut().get_or_insert(identity);
        }
    }
}

/// How a note about our own traffic begins.
pub const OWN_FAULT: &str = "mcp-caliper's own fault, please report it: it broke";
