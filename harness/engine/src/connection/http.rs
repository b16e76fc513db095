//! What a connection does only on HTTP.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use protocol::Role;
use protocol::http::Method as Verb;
use protocol::wire::{Exchange, Stamp, Step, Ticket};
use tokio::time::{Instant, timeout};

use super::{Connection, Overrides};

/// Our side of a connection to an HTTP server, as scenarios and the run loop see it.
pub trait HttpClient {
    fn session_id(&self) -> Option<Bytes>;

    /// Whether the connection ended because the server no longer knows its session.
    fn lost_session(&self) -> bool;

    /// The GET that follows the handshake, or on HTTP+SSE the one stream.
    fn listening(&self) -> Option<Rc<Exchange>>;

    /// Whether an HTTP+SSE server has opened its stream and named no endpoint, with no proxy to blame.
    fn withholds_endpoint(&self) -> bool;

    /// The exchange that carries what was sent under `ticket`, until it is over.
    fn exchange(&self, ticket: Ticket) -> Option<Rc<Exchange>>;

    /// Every exchange that is not over.
    fn open_exchanges(&self) -> Vec<Rc<Exchange>>;

    /// Starts a request with no body, such as a GET or a DELETE, with the session's headers.
    fn request(&self, verb: Verb, stamp: Stamp, overrides: Overrides) -> Rc<Exchange>;

    /// Whether the server takes no more sessions.
    fn is_full(&self) -> LocalBoxFuture<'_, bool>;

    /// Ends sessions that we no longer need. Returns whether there were any.
    fn make_room(&self) -> LocalBoxFuture<'_, bool>;

    fn has_sessions(&self) -> bool;

    /// Whether a limit kept `exchange` from opening a session.
    fn was_kept_out(&self, exchange: &Exchange) -> bool;

    /// What may explain a stream that stays silent.
    fn buffering_hint(&self) -> Option<String>;

    /// Whether anything that we send says who we are.
    fn has_credentials(&self) -> bool;

    fn max_message_bytes(&self) -> usize;
}

impl Connection {
    pub fn http(&self) -> Option<&dyn HttpClient> {
        self.link()?.http()
    }

    /// Shows the rules one step of an exchange, whichever side we play.
    pub fn receive_http(&self, exchange: &Rc<Exchange>, step: Step) {
        match step {
            Step::Request => self.recorder().http(exchange, step, &exchange.stamp),
            _ => self.recorder().http(exchange, step, &Stamp::new(Role::Server, self.elapsed())),
        }
    }

    /// Counts towards the limit on floods something that holds no message.
    pub fn count_unprompted(&self, bytes: usize) {
        self.dispatch(vec![None], bytes, None);
    }

    /// Waits up to `limit`, not counting the time that the server starts or rate-limits us, or that `exchange` queues.
    pub async fn patiently<T>(
        &self,
        exchange: Option<&Exchange>,
        limit: Duration,
        awaited: impl Future<Output = T>,
    ) -> Option<T> {
        let excused_until = || {
            let left = exchange.filter(|exchange| exchange.end().is_none() && self.ending().is_none());
            let left =
                left.map(|exchange| exchange.sent_at().map_or_else(Instant::now, |at| self.opened + at));
            left.max(self.link()?.throttled_until()).max(self.start_up().map(|time| self.opened + time))
        };
        let (mut awaited, mut since) = (std::pin::pin!(awaited), Instant::now());
        loop {
            let left = limit.saturating_add(since - Instant::now()).saturating_sub(since.elapsed());
            if let Ok(output) = timeout(left, &mut awaited).await {
                return Some(output);
            }
            since = excused_until().filter(|until| *until > since)?;
        }
    }
}
