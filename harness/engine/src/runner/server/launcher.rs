//! One server under test: every connection to it is opened here, and no more copies run than the user allows.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use protocol::judge::Rules;
use protocol::{Revision, Role, Setting, limits};

use crate::Unreachable;
use crate::connection::{Connection, Ending, Safeguards};
use crate::peer::Peer;
use crate::process::allow_open_files;
use crate::runner::Context;
use crate::transport::ServerSubject;

pub struct Launcher {
    pub subject: Rc<dyn ServerSubject>,
    pub context: Rc<Context>,
    pub safeguards: Rc<Safeguards>,
    /// The stdio servers that may still be running, oldest first. They outlive a future that is dropped.
    running: RefCell<Vec<Rc<Connection>>>,
    /// The last process of detection, if a run can go on with it.
    spare: RefCell<Option<Peer>>,
}

protocol::deref!(Launcher => Context: context);

impl Launcher {
    pub fn new(subject: Rc<dyn ServerSubject>, context: &Rc<Context>) -> Rc<Self> {
        let (context, options) = (context.clone(), &context.options);
        let safeguards = Rc::new(Safeguards::new(&options.calls, &options.settings, options.secrets.clone()));
        Rc::new(Self { subject, context, safeguards, running: RefCell::default(), spare: RefCell::default() })
    }

    /// Whether each connection is a copy of the server.
    pub fn is_stdio(&self) -> bool {
        !self.subject.is_shared()
    }

    /// Readies the subject. With too few files, sockets would fail to open and checks be lost without a word.
    pub(super) async fn prepare(&self) -> Result<(), Unreachable> {
        allow_open_files(match self.is_stdio() {
            true => limits::LEAST_OPEN_FILES_ON_STDIO * self.options.copies() as u64,
            false => limits::LEAST_OPEN_FILES_ON_HTTP,
        })?;
        self.subject.prepare().await
    }

    /// A new connection. On stdio the oldest copy is stopped first, if as many run as may.
    pub async fn connect(&self, revision: Revision) -> Result<Rc<Connection>, Unreachable> {
        self.connect_to(&*self.subject, &self.rulebook.rules, revision).await
    }

    /// As [`Self::connect`], where the server is reached in another way.
    pub(super) async fn connect_to(
        &self,
        subject: &dyn ServerSubject,
        rules: &Rules,
        revision: Revision,
    ) -> Result<Rc<Connection>, Unreachable> {
        let spare = self.spare.take();
        if let Some(spare) = spare {
            self.close(&spare.connection).await;
        }
        while let Some(oldest) = self.one_too_many() {
            self.close(&oldest).await;
        }
        let setting = Setting { role: Role::Server, revision, transport: self.subject.transport() };
        let connection =
            Connection::open(setting, rules, self.safeguards.clone(), async |it| subject.connect(it).await)
                .await?;
        self.running.borrow_mut().extend(self.is_stdio().then(|| connection.clone()));
        Ok(connection)
    }

    fn one_too_many(&self) -> Option<Rc<Connection>> {
        let running = self.running.borrow();
        running.first().filter(|_| running.len() >= self.options.copies()).cloned()
    }

    /// Returns when the process, if the connection has one, is gone.
    pub async fn close(&self, connection: &Rc<Connection>) {
        connection.close().await;
        self.running.borrow_mut().retain(|running| !Rc::ptr_eq(running, connection));
    }

    /// Tells a stdio server to leave, without waiting. A disposable one is killed.
    pub fn dismiss(&self, connection: &Connection) {
        let Some(link) = connection.link().filter(|_| self.is_stdio()) else { return };
        link.close_input();
        if self.options.calls.disposable {
            link.process().inspect(|process| process.kill());
            connection.end(Ending::Closed);
        }
    }

    /// Stops the server. Up to `patience` is spent on ending our sessions.
    pub async fn release(&self, patience: Duration) {
        self.spare.take();
        let running = self.running.borrow().clone();
        join_all(running.iter().map(|connection| self.close(connection))).await;
        self.subject.release(patience).await;
    }

    pub(super) fn keep_spare(&self, peer: Peer) {
        self.spare.replace(Some(peer));
    }

    pub(super) fn spare_revision(&self) -> Option<Revision> {
        self.spare.borrow().as_ref().map(Peer::revision)
    }

    pub(super) fn take_spare(&self, revision: Revision) -> Option<Peer> {
        self.spare.borrow_mut().take_if(|spare| spare.revision() == revision)
    }
}
