//! The state of one run: one server, on one revision.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use protocol::calls::CallLog;
use protocol::gate::Gate;
use protocol::judge::{Skip, Stop};
use protocol::wire::Message;
use protocol::{Method, Revision, Role, Setting, report};
use tokio::sync::OnceCell;

use super::{Launcher, Profile};
use crate::connection::Connection;
use crate::peer::{Blocked, Peer};
use crate::runner::Run;
use crate::runner::run::Once;
use crate::transport::ServerSubject;
use crate::{Timing, Unreachable};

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

pub struct ServerRun {
    run: Run,
    pub subject: Rc<dyn ServerSubject>,
    pub profile: Rc<Profile>,
    pub gate: Rc<Gate>,
    pub measured: RefCell<Measured>,
    pub calls: RefCell<CallLog>,
    pub(super) launcher: Rc<Launcher>,
    pub(super) blocked: Blocked,
    /// The connection of the run's opening. Closed or not, it tells what the server declares.
    pub(super) first: RefCell<Option<Rc<Peer>>>,
    /// The values of `once` that a rate limit or a cap kept from being worked out.
    pub(super) stopped: RefCell<Vec<TypeId>>,
    pub(super) barrier: Cell<Option<Method>>,
    /// How many time-outs have been confirmed.
    pub(super) time_outs: Cell<usize>,
    open: RefCell<Vec<Rc<Connection>>>,
    declaration: RefCell<Option<Rc<Message>>>,
}

protocol::deref!(ServerRun => Run: run);

impl ServerRun {
    pub(super) fn new(launcher: &Rc<Launcher>, profile: Rc<Profile>, revision: Revision) -> Rc<Self> {
        let (subject, gate) = (launcher.subject.clone(), launcher.safeguards.gate.clone());
        let run = Run::new(
            &launcher.context,
            Setting { role: Role::Server, revision, transport: subject.transport() },
        );
        let (launcher, (measured, calls, blocked, first, stopped, barrier, time_outs, open, declaration)) =
            (launcher.clone(), Default::default());
        Rc::new(Self {
            run,
            subject,
            profile,
            gate,
            measured,
            calls,
            launcher,
            blocked,
            first,
            stopped,
            barrier,
            time_outs,
            open,
            declaration,
        })
    }

    /// Once the run is over: the answer in which the server declared its capabilities.
    pub fn declaration(&self) -> Option<Rc<Message>> {
        self.declaration.borrow().clone()
    }

    /// A connection that no scenario has used. What the rules find on it counts only while the run's own revision is
    /// in force.
    pub async fn connect(&self, revision: Revision, timing: Timing) -> Result<Peer, Unreachable> {
        let connection = self.launcher.connect(revision).await?;
        Ok(self.adopt(Peer::new(connection, timing, self.blocked.clone())))
    }

    /// The last process of detection, if it is ready for this run's opening.
    pub(super) fn take_spare(&self) -> Option<Peer> {
        Some(self.adopt(self.launcher.take_spare(self.setting.revision)?.successor(self.blocked.clone())))
    }

    fn adopt(&self, peer: Peer) -> Peer {
        self.open.borrow_mut().push(peer.connection.clone());
        peer.offer((self.rulebook.client_side.capabilities)(peer.revision()));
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
    pub(super) fn give_up_losses(&self, reason: &Skip) {
        for once in self.once.borrow_mut().values_mut().filter(|once| is_lost(once)) {
            *once = Rc::new(OnceCell::from(Err(Stop::Skip(reason.clone()))));
        }
    }

    pub(in crate::runner) fn report(&self) -> report::Run {
        self.open.take().iter().for_each(|connection| self.collect(connection));
        let first = self.first.take();
        self.declaration
            .replace(first.and_then(|it| it.connection.talk().declaration(Role::Server).cloned()));
        let calls = self.calls.take().rows(&self.gate);
        let mut run = report::Run { tools: self.gate.listed(), calls, ..self.run.report() };
        let is_limited = self.launcher.safeguards.throttle.was_met();
        run.notes.extend(is_limited.then(|| {
            "the server limits requests or sessions, so we slowed down; what it still refused is skipped"
                .into()
        }));
        run.notes.extend(self.subject.note());
        let Measured { loads, start_up, memory_bytes } = self.measured.take();
        run.start_up_ms = start_up.map(|time| time.as_micros() as f64 / 1000.0);
        (run.loads, run.memory_bytes) = (loads, memory_bytes);
        run
    }

    fn collect(&self, connection: &Connection) {
        self.sent.update(|sent| sent + connection.sent());
        let mut recorder = connection.recorder();
        recorder.end(connection.elapsed());
        self.findings.borrow_mut().merge(recorder.take_findings(Role::Server, self.setting.revision));
        self.note_own_faults(&recorder.take_findings(Role::Client, self.setting.revision), "the opening");
        if let Some(identity) = recorder.talk().identity(Role::Server) {
            self.identity.borrow_mut().get_or_insert(identity);
        }
    }
}
