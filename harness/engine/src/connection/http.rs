//! What a connection does only on HTTP.

use std::rc::Rc;
use std::time::Duration;

use protocol::Role;
use protocol::wire::{Exchange, Stamp, Step};
use tokio::time::{Instant, timeout};

use super::{Connection, HttpClient};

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
