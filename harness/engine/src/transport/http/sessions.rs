//! The sessions that we have on a server: ending them, and keeping under a cap on their number.

use std::collections::VecDeque;
use std::rc::Weak;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use protocol::http::{Method, ResponseHead, StatusCode, header};
use protocol::{Revision, Transport};
use tokio::time::timeout;

use super::instance::OpenSession;
use super::{Instance, Source};
use crate::connection::Connection;
use crate::http::{Error, Request, Response};

impl Instance {
    /// Remembers to end the session that `response` opens, if it opens one.
    pub fn note_session(&self, response: &ResponseHead, user: Weak<Connection>) {
        let mut sessions = self.sessions.open.borrow_mut();
        let is_new = |id: &&Bytes| !sessions.iter().any(|session| session.id == id);
        let id = response.headers.get(header::SESSION_ID).filter(is_new).cloned();
        sessions.extend(id.map(|id| OpenSession { id, revision: None, user }));
    }

    pub fn forget_session(&self, id: &Bytes) {
        self.sessions.open.borrow_mut().retain(|session| session.id != id);
    }

    /// A session is not ended at once, as some servers die of that and would take other scenarios with them.
    pub async fn retire_session(&self, id: &Bytes, revision: Option<Revision>) {
        let most = if matches!(self.site.target.source, Source::Running) { 16 } else { 512 };
        let oldest = {
            let mut sessions = self.sessions.open.borrow_mut();
            for session in sessions.iter_mut().filter(|session| session.id == id) {
                (session.user, session.revision) = (Weak::new(), revision);
            }
            let oldest = sessions.iter().position(OpenSession::is_idle).filter(|_| sessions.len() > most);
            oldest.and_then(|index| sessions.remove(index))
        };
        if let Some(session) = oldest {
            self.end_session(session).await;
        }
    }

    /// Of no use if we are about to stop the server.
    pub async fn end_sessions(&self) {
        if self.process.is_none() {
            self.end_each(self.sessions.open.take()).await;
        }
    }

    /// Ends the sessions that nothing uses, as it will before each new one. Returns whether there were any.
    pub async fn make_room(&self) -> bool {
        let (idle, used): (VecDeque<_>, _) =
            self.sessions.open.take().into_iter().partition(OpenSession::is_idle);
        self.sessions.open.replace(used);
        self.sessions.is_capped.set(true);
        let has_idle = !idle.is_empty();
        self.end_each(idle).await;
        has_idle
    }

    /// Whether some of ours may count towards a cap.
    pub fn has_sessions(&self) -> bool {
        let has_streams = self.site.transport() == Transport::Sse && self.has_open_links();
        has_streams || self.sessions.keeps_some.get() || !self.sessions.open.borrow().is_empty()
    }

    /// Sends a request that opens a session. Waiting does not help where our own sessions are in the way.
    pub async fn send_opening(&self, request: &Request) -> Result<Response, Error> {
        if self.sessions.is_capped.get() {
            self.make_room().await;
        }
        while self.has_sessions() && self.client.throttled_until().is_none() {
            let response = self.client.send_without_waiting(request).await?;
            if !response.head.asks_to_wait() {
                return Ok(response);
            }
            if !self.make_room().await && self.has_sessions() {
                return Err(Error::RateLimited);
            }
        }
        let outcome = self.client.send(request).await;
        if self.sessions.is_capped.get() && matches!(outcome, Err(Error::RateLimited)) {
            self.sessions.keeps_some.set(true);
        }
        outcome
    }

    /// Whether the opening that the server once served is now refused, and our own sessions explain that.
    pub async fn is_full(&self) -> bool {
        let Some(found) = self.site.found.get().filter(|_| self.has_sessions()) else { return false };
        let opens = async || {
            let answer = self.ask(&found.canary).await.and_then(Result::ok);
            answer.is_some_and(|it| it.head.status.is_success() && it.head.headers.has(header::SESSION_ID))
        };
        !opens().await && self.is_up() && ((self.make_room().await && opens().await) || self.has_sessions())
    }

    /// Whether `status`, which `opening` has just got, is how the server says that it has too many sessions.
    pub async fn is_capped_with(&self, status: StatusCode, opening: &Request) -> bool {
        if self.sessions.cap_status.get() != Some(status) && self.make_room().await {
            let is_served =
                matches!(self.ask(opening).await, Some(Ok(answer)) if answer.head.status.is_success());
            self.sessions.cap_status.set(is_served.then_some(status));
        }
        self.sessions.cap_status.get() == Some(status) && self.has_sessions()
    }

    async fn end_each(&self, sessions: VecDeque<OpenSession>) {
        stream::iter(sessions)
            .for_each_concurrent(self.site.load.in_flight, |session| self.end_session(session))
            .await;
    }

    async fn end_session(&self, session: OpenSession) {
        let mut head = self.head(Method::DELETE);
        head.headers.set(header::SESSION_ID, session.id);
        crate::transport::http::compose::add_version(&mut head.headers, session.revision);
        if self.is_up() {
            let answer = timeout(self.site.target.timeout, self.client.send(&Request::new(head, ""))).await;
            self.sessions
                .keeps_some
                .update(|kept| kept || matches!(answer, Ok(Ok(it)) if it.head.status == 405));
        }
    }
}
