//! Cancellation: what may be cancelled, and cancellations that come too late or make no sense.

use crate::common::work::Work;
use crate::prelude::*;

/// The calls of one round overlap, and each is cancelled at another moment.
const RACERS: usize = 4;

pub fn register(suite: &mut Suite) {
    let judges = [cancel::OWN_LIVE_REQUEST, cancel::SERVER_ONLY_FOR_LISTEN];
    suite
        .rule(judges, Reads::Methods(&[Method::Cancelled, Method::Listen]), NamesALiveRequest::default())
        .needs("a cancellation from the subject");
    // A race that is lost often kills the server.
    suite.server(cancel::RACE_SURVIVED, cancel_as_calls_end).disturbs();
}

#[derive(Clone, Default)]
struct NamesALiveRequest {
    /// Whether the client has sent `subscriptions/listen`, which a server of both eras may serve after a handshake too.
    has_listened: bool,
    /// Whether each side has cancelled a request. That can interrupt the other as it writes one of its own, which it
    /// then has to take for sent.
    has_cancelled: [bool; 2],
}

impl Rule for NamesALiveRequest {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        self.has_listened |= m.is(Method::Listen);
        if !m.is(Method::Cancelled) {
            return;
        }
        self.has_cancelled[m.sender() as usize] = true;
        let for_listen = m.sender() == Role::Server && m.revision.is_stateless();
        let (requirement, issuer) = match for_listen {
            true => (cancel::SERVER_ONLY_FOR_LISTEN, Role::Client),
            false => (cancel::OWN_LIVE_REQUEST, m.sender()),
        };
        let Some(id) = Id::of(m.params().get("requestId")) else {
            // Elsewhere the schema demands it, and the shape rule says so.
            if m.revision == Revision::V2025_11_25 {
                out.fail(requirement, "a cancellation has no requestId");
            }
            return;
        };
        // One that is no longer pending may have been answered as the cancellation was sent.
        let may_be_of = |role| m.talk.pending(role, &id).is_some() || m.talk.may_have_sent(role, &id);
        let may_end_a_listen = m.sender() == Role::Server && self.has_listened && may_be_of(Role::Client);
        // The request may be in a POST that was overtaken, or on a stream that was closed or never opened.
        let may_be_unseen = !for_listen
            && matches!(
                (m.talk.transport, m.sender()),
                (Transport::Http, _) | (Transport::Sse, Role::Client)
            );
        match m.talk.pending(issuer, &id) {
            Some(request) if for_listen && !request.stamp.lawful => {}
            Some(request) => out.check(requirement, !for_listen || request.is(Method::Listen), || {
                Violation::new(format!(
                    "the server cancelled request {id}, which is not a subscriptions/listen"
                ))
                .showing([request.quote(), m.quote()])
            }),
            None if may_be_of(issuer) || may_end_a_listen => {}
            None if !for_listen && self.has_cancelled[issuer.other() as usize] => {}
            None if may_be_unseen && m.talk.sent_unlawful(issuer.other()) => {}
            None => {
                let message =
                    format!("a cancellation names request {id}, which never came from the {issuer}");
                out.fail(requirement, Violation::new(message).warn_only_if(may_be_unseen));
            }
        }
    }
}

/// A race is rarely lost, so this makes many calls and spreads their cancellations over the time that one takes.
async fn cancel_as_calls_end(s: &Server) -> Verdict {
    const WHAT: &str = "cancellations that crossed their responses";
    let work = Work::quick(s).await?;
    let (rounds, budget) = match s.timing.confirming {
        true => (1000, s.timing.timeout / 2),
        false => (if work.is_a_call() { 150 } else { 20 }, s.timing.timeout / 5),
    };
    let race = async {
        let started = Instant::now();
        for round in (0..rounds).take_while(|round| *round < 20 || started.elapsed() < budget) {
            let calls: Vec<_> =
                (0..=round % RACERS).map(|_| work.request(s).start()).collect::<Verdict<_>>()?;
            for (nth, call) in calls.iter().enumerate() {
                match (round / RACERS + nth) % 5 {
                    0 => {}
                    1 => tokio::task::yield_now().await,
                    pause => sleep(Duration::from_millis(pause as u64 - 2)).await,
                }
                call.cancel()?;
            }
            s.barrier().await?;
        }
        Ok(())
    };
    race.await.map_err(|stop: Stop| stop.after(WHAT))?;
    s.still_serves(WHAT).await
}
