//! One load: the same request again and again, with a fixed number in flight.

use std::io::Write;

use engine::connection::Answer;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use hdrhistogram::Histogram;
use protocol::judge::LossKind;
use tokio::time::timeout;

use crate::prelude::*;

/// A request that is written once, and then sent under one id after another.
pub struct Work {
    pub name: String,
    /// Its text, up to where the id goes.
    head: Vec<u8>,
}

impl Work {
    pub fn new(name: impl Into<String>, request: Request) -> Self {
        let mut message = request.into_json();
        message.as_object_mut().map(|members| members.remove("id"));
        let mut head = message.to_string().into_bytes();
        head.pop();
        head.extend(br#","id":"#);
        Self { name: name.into(), head }
    }

    /// The length of the request, but for its id.
    pub fn bytes(&self) -> usize {
        self.head.len()
    }

    fn under(&self, id: i64) -> Outgoing {
        let mut bytes = Vec::with_capacity(self.head.len() + 24);
        bytes.extend_from_slice(&self.head);
        let _ = write!(bytes, "{id}}}");
        Outgoing::lawful(bytes)
    }
}

/// When to stop sending. What is in flight by then is still waited for.
#[derive(Clone, Copy, Debug)]
pub enum Until {
    Elapsed(Duration),
    Sent(u64),
}

pub struct Measure {
    pub elapsed: Duration,
    /// In nanoseconds, of the answers that count.
    latencies: Histogram<u64>,
    /// Errors, and results that break a rule.
    pub discounted: u64,
    /// The first answer that was an error.
    pub refusal: Option<Evidence>,
}

impl Measure {
    pub fn served(&self) -> u64 {
        self.latencies.len()
    }

    pub fn per_second(&self) -> f64 {
        self.served() as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }

    /// Zero if no answer counted.
    pub fn latency(&self, quantile: f64) -> Duration {
        Duration::from_nanos(self.latencies.value_at_quantile(quantile))
    }

    fn add(&mut self, answer: Answer, sent: Duration, now: Duration) {
        match answer.response {
            Some(response) if response.broke_a_rule() => {}
            Some(response) if response.is_result() && !response.result().get("isError").is_true() => {
                // The histogram grows to fit, so no value is refused.
                let _ = self.latencies.record(now.saturating_sub(sent).as_nanos() as u64);
                return;
            }
            Some(error) => _ = self.refusal.get_or_insert_with(|| error.quote()),
            None => {
                let status = answer.http_status.unwrap_or_default();
                self.refusal.get_or_insert_with(|| Evidence::event(now, format!("HTTP {status}")));
            }
        }
        self.discounted += 1;
    }
}

/// Sends a new request whenever one is answered. All of it passes the gate and the rules, as any traffic does.
pub async fn drive(peer: &Peer, work: &Work, in_flight: usize, until: Until) -> Verdict<Measure> {
    let latencies = Histogram::new(3).expect("three significant figures are within its range");
    let mut measure = Measure { elapsed: Duration::ZERO, latencies, discounted: 0, refusal: None };
    let (connection, patience) = (&peer.connection, peer.timing.timeout);
    let (started, mut sent, mut waiting) = (connection.elapsed(), 0, FuturesUnordered::new());
    loop {
        while waiting.len() < in_flight && until.is_ahead(sent, measure.elapsed) {
            let request = connection.send(work.under(peer.next_number()), None);
            let request = request.map_err(|refused| Stop::Skip(Skip::NotAllowed(refused)))?;
            let at = request.stamp.at;
            waiting.push(request.answer.map(move |answer| answer.map(|answer| (at, answer))));
            sent += 1;
        }
        // Answers come in bursts, so a timer is needed only after the last of each.
        let next = match waiting.next().now_or_never() {
            Some(next) => Ok(next),
            None => timeout(patience, waiting.next()).await,
        };
        match next {
            Ok(None) => return Ok(measure),
            Ok(Some(Ok((at, answer)))) => {
                let now = answer.response.as_ref().map_or_else(|| connection.elapsed(), |it| it.stamp.at);
                measure.add(answer, at, now);
                measure.elapsed = measure.elapsed.max(now.saturating_sub(started));
            }
            Ok(Some(Err(_))) => return Err(peer.gone().after(&format!("{sent} requests of {}", work.name))),
            Err(_) => {
                let (name, left, seconds) = (&work.name, waiting.len(), patience.as_secs_f64());
                let silence =
                    format!("{left} of {sent} requests of {name} got no response in {seconds:.0} s");
                return Err(peer.loss(LossKind::Silent, silence));
            }
        }
    }
}

impl Until {
    fn is_ahead(self, sent: u64, elapsed: Duration) -> bool {
        match self {
            Self::Elapsed(limit) => elapsed <= limit,
            Self::Sent(limit) => sent < limit,
        }
    }
}
