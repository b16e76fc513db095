//! Writing the record of a launch, and keeping it within bounds.

use std::cell::{Cell, RefCell, RefMut};

use protocol::recorder::{Entry, Observer, Watched};
use protocol::{Method, Role, Setting, limits};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::{LaunchRecord, ProcessLife};

/// The most processes or sessions in one launch.
const MAX_CONNECTIONS: usize = 200;

pub(super) struct Log {
    pub record: RefCell<LaunchRecord>,
    /// When the client last did something other than keep the connection alive.
    pub stirred: Cell<Option<Instant>>,
    /// What the client did that ran into a limit.
    pub excess: RefCell<Option<String>>,
    /// Woken whenever anything is recorded.
    pub changed: Notify,
    bytes: Cell<usize>,
}

impl Log {
    pub fn new(setting: Setting, lawful: bool) -> Self {
        let (stirred, excess, changed, bytes) = Default::default();
        Self { record: LaunchRecord::new(setting, lawful).into(), stirred, excess, changed, bytes }
    }

    pub fn record(&self) -> RefMut<'_, LaunchRecord> {
        self.changed.notify_waiters();
        self.record.borrow_mut()
    }

    pub fn stir(&self) {
        self.stirred.set(Some(Instant::now()));
    }

    pub fn update_process(&self, number: usize, update: impl FnOnce(&mut ProcessLife)) {
        self.record().processes.get_mut(number).map(update);
    }

    /// Counts what the client has sent.
    pub fn charge(&self, bytes: usize, connections: usize) {
        let record = self.record();
        self.bytes.update(|sum| sum + bytes);
        let excess = if connections > MAX_CONNECTIONS {
            format!("connected more than {MAX_CONNECTIONS} times")
        } else if record.entries.len().max(record.exchanges.len()) > limits::WATCHED_MESSAGES {
            format!("drew more than {} messages in one run", limits::WATCHED_MESSAGES)
        } else if self.bytes.get() > limits::UNPROMPTED_BYTES {
            format!("sent more than {} MiB in one run", limits::UNPROMPTED_BYTES >> 20)
        } else {
            return;
        };
        self.excess.borrow_mut().get_or_insert(excess);
    }
}

impl Observer for Log {
    fn message(&self, _: &Watched, entry: Entry) {
        let keeps_alive =
            entry.is(Method::Ping) || entry.answers.as_ref().is_some_and(|it| it.is(Method::Ping));
        if !keeps_alive && !entry.is(Method::Progress) {
            self.stir();
        }
        if self.excess.borrow().is_none() {
            self.record().entries.push(entry);
            self.charge(0, 0);
        }
    }

    fn closed(&self, connection: &Watched) {
        let (mut record, mut recorder) = (self.record(), connection.recorder());
        // An `initialize` counts under the revision that it offers, whichever we then answer with.
        let own = record.setting.revision;
        let offers = record.of(Method::Initialize).filter_map(|opening| opening.revision);
        for revision in offers.filter(|offer| offer.era() == own.era()).chain([own]).collect::<Vec<_>>() {
            record.findings.merge(recorder.take_findings(Role::Client, revision));
        }
        record.own_findings.merge(recorder.take_findings(Role::Server, own));
    }

    fn too_long(&self, _: &Watched, sender: Role) {
        let excess = || format!("wrote a line longer than {} MiB", limits::FRAME_BYTES >> 20);
        self.excess.replace_with(|known| known.take().or((sender == Role::Client).then(excess)));
        self.changed.notify_waiters();
    }
}
