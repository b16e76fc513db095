//! What only scenarios about HTTP itself need.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use protocol::http::{Method, ResponseHead};
use protocol::judge::{LossKind, Stop, Verdict, skip};
use protocol::wire::{End, Exchange};

use super::{Peer, Request};
use crate::connection::{HttpClient, Overrides};

impl Peer {
    pub fn http(&self) -> Verdict<&dyn HttpClient> {
        self.connection.http().map_or_else(|| skip("it needs an HTTP transport"), Ok)
    }

    /// Starts a GET or DELETE with the session's headers, changed by `overrides`.
    pub fn http_request(&self, method: Method, overrides: Overrides) -> Verdict<Rc<Exchange>> {
        self.connection.ending().map_or(Ok(()), |_| Err(self.gone()))?;
        Ok(self.http()?.request(method, self.connection.departure(true, self.scenario.clone()), overrides))
    }

    /// Whether `holds` comes true within `limit`, before the exchange ends.
    pub async fn awaits(
        &self,
        exchange: &Exchange,
        limit: Duration,
        holds: impl Fn(&Exchange) -> bool,
    ) -> Verdict<bool> {
        let reached = async {
            tokio::select! {
                biased;
                () = exchange.until(&holds) => {}
                _ = self.connection.ended() => {}
            }
        };
        self.connection.patiently(Some(exchange), limit, reached).await;
        match exchange.end() {
            _ if holds(exchange) => Ok(true),
            _ if self.connection.ending().is_some() => Err(self.gone()),
            Some(End::RateLimited) => Err(self.gave_up(exchange)),
            _ => Ok(false),
        }
    }

    /// Whether the head of the response comes within `limit`.
    pub async fn awaits_head(&self, exchange: &Exchange, limit: Duration) -> Verdict<bool> {
        self.awaits(exchange, limit, |exchange| exchange.response().is_some()).await
    }

    /// The head of the response, which is owed within the time-out.
    pub async fn head_of<'a>(&self, exchange: &'a Exchange) -> Verdict<&'a ResponseHead> {
        self.awaits_head(exchange, self.timing.timeout).await?;
        exchange.response().ok_or_else(|| {
            let mut stop =
                self.loss(LossKind::Silent, format!("a {} got no HTTP response", exchange.request().method));
            if let Stop::Lost(loss) = &mut stop {
                loss.violation.evidence = exchange.evidence();
            }
            stop
        })
    }

    /// Skips where HTTP kept a request from being judged, which is the server's right.
    pub(super) fn unless_turned_away(&self, exchange: &Exchange) -> Verdict {
        match exchange.status().map(u16::from) {
            _ if exchange.end() == Some(&End::RateLimited) => Err(self.gave_up(exchange)),
            Some(status @ (401 | 403)) if exchange.is_ordinary() => {
                skip(format!("the server answered HTTP {status}; it takes credentials that allow more"))
            }
            Some(status @ 300..=399) if exchange.is_ordinary() => {
                skip(format!("the server redirected the request (HTTP {status})"))
            }
            Some(413) if exchange.stamp.lawful => skip("the server takes no body of this size (HTTP 413)"),
            Some(503) if exchange.stamp.lawful => Err(self.stopped_by_limit(None)),
            _ => Ok(()),
        }
    }

    pub(super) fn gave_up(&self, exchange: &Exchange) -> Stop {
        match self.connection.http().is_some_and(|link| link.was_kept_out(exchange) && link.has_sessions()) {
            true => self.stopped_by_limit(None),
            false => Stop::Skip(crate::http::Error::RateLimited.to_string().into()),
        }
    }
}

impl Request<'_> {
    /// Sets or replaces a header. On HTTP, the rules then leave the status to the scenario.
    pub fn header(self, name: &str, value: impl Into<Bytes>) -> Self {
        self.over_http(|http| http.set.set(name.to_owned(), value))
    }

    pub fn without_header(self, name: &str) -> Self {
        self.over_http(|http| http.remove.push(name.into()))
    }
}
