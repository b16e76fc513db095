//! One try at one scenario: the connections that it gets, and whether its verdicts count.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::join_all;
use protocol::Revision;
use protocol::judge::{Findings, Loss, LossKind, Stop, Verdict, Violation};
use tokio::sync::{OnceCell, OwnedSemaphorePermit};

use super::lane::{Lane, State};
use crate::Timing;
use crate::connection::Connection;
use crate::peer::Peer;

pub struct Attempt {
    pub lane: Rc<Lane>,
    pub scenario: Option<Rc<str>>,
    pub timing: Timing,
    pub findings: RefCell<Findings>,
    /// The HTTP sessions that end with it. A process stays with the lane.
    sessions: RefCell<Vec<Rc<Connection>>>,
    /// Its place among the `--jobs`, taken with its first session.
    job: OnceCell<Option<OwnedSemaphorePermit>>,
    /// Whether it runs on a process that an earlier scenario has disturbed.
    pub is_disturbed: Cell<bool>,
}

impl Attempt {
    pub fn new(lane: &Rc<Lane>, scenario: Option<Rc<str>>, confirming: bool) -> Rc<Self> {
        Rc::new(Self {
            lane: lane.clone(),
            scenario,
            timing: Timing { timeout: lane.run.options.timeout, confirming },
            findings: RefCell::default(),
            sessions: RefCell::default(),
            job: OnceCell::new(),
            is_disturbed: Cell::new(lane.state() == State::Disturbed),
        })
    }

    pub fn run(&self) -> &super::ServerRun {
        &self.lane.run
    }

    pub fn is_stdio(&self) -> bool {
        self.run().launcher.is_stdio()
    }

    /// Lets it connect without waiting for a place, because those who hold the places are waiting for it.
    pub fn outside_the_jobs(self: Rc<Self>) -> Rc<Self> {
        let _ = self.job.set(None);
        self
    }

    pub fn borrow(&self, peer: &Peer) -> Peer {
        peer.handle_for(self.scenario.clone(), self.timing)
    }

    /// Opens the conversation where that is only a preliminary: a failure is not the scenario's to report.
    pub async fn open_as_before(&self, peer: &Peer) -> Verdict {
        peer.open().await.map(drop).map_err(|stop| match stop {
            Stop::Lost(loss) => self.unopened(loss.kind, loss.violation),
            Stop::Violation(violation) => self.unopened(LossKind::Refusing, *violation),
            skipped => skipped,
        })
    }

    /// A connection on which nothing has been said. On stdio, the lane's process is stopped first.
    pub async fn connect(&self, revision: Revision) -> Verdict<Peer> {
        if self.is_stdio() {
            self.lane.close().await;
            self.is_disturbed.set(false);
        } else {
            self.job.get_or_init(async || self.run().jobs.clone().acquire_owned().await.ok()).await;
        }
        let peer = self.run().connect(revision, self.timing).await;
        Ok(self
            .adopt(&peer.map_err(|cause| self.unopened(LossKind::Gone, Violation::new(cause.to_string())))?))
    }

    pub fn adopt(&self, peer: &Peer) -> Peer {
        match self.is_stdio() {
            true => self.lane.hold(peer),
            false => self.sessions.borrow_mut().push(peer.connection.clone()),
        }
        self.take_over(peer)
    }

    /// Makes a connection the scenario's own, whoever had it before.
    fn take_over(&self, peer: &Peer) -> Peer {
        peer.connection.recorder().attribute_to(self.scenario.clone());
        let server = self.borrow(peer);
        peer.connection.respond_with((self.run().rulebook.client_side.responder)(&server));
        server
    }

    /// An open connection to itself. The lane's process will do if it is no more worn than `worst`.
    pub async fn own(&self, worst: State) -> Verdict<Peer> {
        let server = match self.lane.peer().filter(|_| self.is_stdio() && self.lane.state() <= worst) {
            Some(peer) => self.take_over(&peer),
            None => {
                let server = self.connect(self.run().setting.revision).await?;
                self.open_as_before(&server).await?;
                if self.is_stdio() {
                    self.lane.mark_open();
                }
                server
            }
        };
        if self.is_stdio() {
            self.lane.wear(State::Used);
        }
        Ok(server)
    }

    /// The lane's connection, opened if need be.
    pub async fn shared(&self) -> Verdict<Peer> {
        let server = match self.lane.open_peer() {
            Some(peer) => self.borrow(&peer),
            None => self.own(State::Fresh).await.inspect(|server| self.share(server))?,
        };
        self.lane.wear(State::Used);
        Ok(server)
    }

    /// Makes its connection the lane's, which outlives it.
    pub fn share(&self, server: &Peer) {
        self.sessions.borrow_mut().retain(|own| !Rc::ptr_eq(own, &server.connection));
        server.connection.recorder().attribute_to(None);
        self.lane.hold(server);
        self.lane.mark_open();
    }

    pub async fn close(&self) {
        let sessions = self.sessions.take();
        join_all(sessions.iter().map(|connection| self.run().close(connection))).await;
    }

    pub fn unopened(&self, kind: LossKind, violation: Violation) -> Stop {
        let message = format!("a further connection could not be opened: {}", violation.message);
        let violation = Violation { message, ..violation }.key("a further connection");
        let blame = Some(self.run().rulebook.basics.stays_up);
        Stop::Lost(Box::new(Loss { kind, violation, request: None, blame }))
    }
}
