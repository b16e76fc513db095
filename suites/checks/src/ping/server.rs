//! Ping.

use std::collections::VecDeque;

use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.server(ping::EMPTY_RESULT, ping_with_and_without_params);
    suite.rule(ping::EMPTY_RESULT, Reads::Methods(&[Method::Ping]), ping_result_is_empty);
    suite
        .rule(ping::NOT_EXCESSIVE, Reads::Methods(&[Method::Ping]), PingRate::default())
        .needs("pings from the subject");
}

async fn ping_with_and_without_params(s: &Server) -> Verdict {
    s.request(Method::Ping).send().await?.expect_result("a ping")?;
    s.request(Method::Ping).params(json!({})).send().await?.expect_result("a ping with empty params")?;
    let with_token = s.request(Method::Ping).meta(meta_key::PROGRESS_TOKEN, s.next_number());
    with_token.send().await?.expect_result("a ping with a progress token")?;
    Ok(())
}

/// Judges a ping that was sent `when` the handshake was not complete, once it is. The lifecycle lets a client send
/// one then. But it also puts the handshake first, so a refusal only warns.
pub async fn judge_early_ping(s: &Server, mut ping: Pending<'_>, when: &str) -> Verdict {
    let outcome = ping.or_silence().await;
    let reply = outcome.map_err(|stop| stop.blaming(lifecycle::SURVIVES_MISORDERING))?;
    // A server of both eras may take it for a request of 2026-07-28 that lacks its _meta.
    let asks_for_meta = |reply: &Reply| match reply.error_code() {
        Some(code::UNSUPPORTED_VERSION | code::HEADER_MISMATCH) => true,
        Some(code::INVALID_PARAMS) => s.run().profile.is_dual_era(),
        _ => false,
    };
    if reply.as_ref().is_some_and(asks_for_meta) {
        return Ok(());
    }
    let verdict = ensure(reply.as_ref().is_some_and(Reply::is_result), || {
        let violation = match &reply {
            Some(reply) => reply.violation(format!("a ping {when} got {reply}, not a result")),
            None => {
                Violation::new(format!("a ping {when} got no response")).showing([ping.quote()]).unconfirmed()
            }
        };
        violation
            .key(when)
            .remedy("answer a ping at any time: clients may send one during the handshake")
            .warn_only()
    });
    s.record(ping::EMPTY_RESULT, verdict)
}

fn ping_result_is_empty(m: &Seen, out: &mut Checks) {
    if m.is_result() {
        let extra = m.result().entries().find(|(name, _)| *name != "_meta");
        out.check(ping::EMPTY_RESULT, extra.is_none(), || {
            format!("a ping got {}, not an empty result", m.result())
        });
    }
}

/// When each side sent its latest pings.
#[derive(Clone, Default)]
struct PingRate([VecDeque<Duration>; 2]);

impl Rule for PingRate {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        const BURST: usize = 10;
        if !m.is_request() {
            return;
        }
        let times = &mut self.0[m.sender() as usize];
        times.push_back(m.stamp.at);
        let span = (times.len() > BURST).then(|| times.pop_front()).flatten().map(|first| m.stamp.at - first);
        out.check(ping::NOT_EXCESSIVE, span.is_none_or(|span| span > Duration::from_secs(2)), || {
            format!("more than {BURST} pings were sent within 2 s")
        });
    }
}
