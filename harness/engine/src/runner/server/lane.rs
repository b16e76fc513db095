//! The open connection that scenarios are given, and what has happened on it.
//!
//! On HTTP there is one lane, with the session that harmless scenarios share. On stdio there is one for each copy
//! that may run, and it holds one process after another.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use protocol::Role;

use super::ServerRun;
use crate::peer::Peer;
use crate::runner::Leaves;

/// What a lane can offer the next scenario.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// Open, and not used since.
    Fresh,
    Used,
    /// Used by a scenario that may have confused or changed the server.
    Disturbed,
    /// No connection, or one that is not known to be open.
    #[default]
    Empty,
}

pub(super) struct Lane {
    pub run: Rc<ServerRun>,
    peer: RefCell<Option<Rc<Peer>>>,
    state: Cell<State>,
    /// The scenarios that have run on this process.
    users: RefCell<Vec<Rc<str>>>,
}

impl Lane {
    pub fn new(run: &Rc<ServerRun>) -> Rc<Self> {
        Rc::new(Self {
            run: run.clone(),
            peer: RefCell::default(),
            state: Cell::default(),
            users: RefCell::default(),
        })
    }

    pub fn state(&self) -> State {
        self.state.get()
    }

    /// Its connection, open or not.
    pub fn peer(&self) -> Option<Rc<Peer>> {
        self.peer.borrow().clone()
    }

    pub fn open_peer(&self) -> Option<Rc<Peer>> {
        self.peer().filter(|_| self.state() != State::Empty)
    }

    /// Takes a connection. It has to be empty.
    pub fn hold(&self, peer: &Peer) {
        self.peer.replace(Some(Rc::new(peer.handle_for(None, peer.timing))));
    }

    pub fn mark_open(&self) {
        self.state.set(State::Fresh);
    }

    pub fn wear(&self, to: State) {
        self.state.update(|state| state.max(to));
    }

    pub fn add_user(&self, scenario: Rc<str>) {
        self.users.borrow_mut().push(scenario);
    }

    pub async fn close(&self) {
        self.state.take();
        self.users.take();
        if let Some(peer) = self.peer.take() {
            self.run.close(&peer.connection).await;
        }
    }

    /// After a scenario, keeps the connection if the next one can use it, and closes it otherwise. If it should have
    /// gone on serving and does not, returns the scenarios that used it.
    pub async fn hand_on(&self, leaves: Leaves) -> Option<Vec<Rc<str>>> {
        let peer = self.peer()?;
        let was_open = self.state() != State::Empty;
        let is_ended_by_us = peer.connection.link().is_some_and(|link| link.is_input_closed());
        if is_ended_by_us || !(was_open || (leaves != Leaves::Closed && self.is_opened_as_usual(&peer))) {
            self.close().await;
            return None;
        }
        let serves = match was_open {
            true => peer.barrier().await.is_ok(),
            // Its answer also tells the rules what the server declares.
            false if peer.revision().is_stateless() => peer.open().await.is_ok(),
            false => peer.still_serves("its opening").await.is_ok(),
        };
        if !serves {
            let users = self.users.take();
            self.close().await;
            return was_open.then_some(users);
        }
        if !was_open {
            self.mark_open();
        }
        peer.connection.recorder().attribute_to(None);
        peer.connection.respond_with((self.run.rulebook.client_side.responder)(&peer));
        if leaves == Leaves::Disturbed && self.state() != State::Fresh {
            self.wear(State::Disturbed);
        }
        None
    }

    /// Whether a connection that a scenario opened itself is as good as one that we would open.
    fn is_opened_as_usual(&self, peer: &Peer) -> bool {
        let revision = self.run.setting.revision;
        let (usual, offered) = ((self.run.rulebook.client_side.capabilities)(revision), peer.offered());
        let talk = peer.connection.talk();
        (peer.revision(), talk.revision) == (revision, Some(revision))
            && talk.declaration(Role::Client).is_some()
            && (revision.is_stateless() || (talk.negotiated && talk.initialized))
            && usual.as_object().into_iter().flatten().all(|(name, capability)| offered[name] == *capability)
    }
}
