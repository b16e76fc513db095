//! Cancellation: what may be cancelled, and cancellations that come too late or make no sense.

mod during;

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::prelude::*;
use crate::survey::{self, Hint};

/// The calls of one round overlap, and each is cancelled at another moment.
const RACERS: usize = 4;

pub(super) fn register(suite: &mut Suite) {
    let judges = [cancel::OWN_LIVE_REQUEST, cancel::SERVER_ONLY_FOR_LISTEN];
    suite
        .rule(judges, Reads::Methods(&[Method::Cancelled]), names_a_live_request)
        .needs("a cancellation from the subject");
    // A race that is lost often kills the server.
    suite.server(cancel::RACE_SURVIVED, cancel_as_calls_end).disturbs();
    // On the shared connection, the harm could fall on the call of another scenario.
    suite.server(cancel::INVALID_IGNORED, invalid_cancellations).disturbs();
    during::register(suite);
}

fn names_a_live_request(m: &Seen, out: &mut Checks) {
    let for_listen = m.sender() == Role::Server && m.revision.is_stateless();
    let (requirement, issuer) = if for_listen {
        (cancel::SERVER_ONLY_FOR_LISTEN, Role::Client)
    } else {
        (cancel::OWN_LIVE_REQUEST, m.sender())
    };
    let Some(id) = Id::of(m.params().get("requestId")) else {
        // Elsewhere the schema demands it, and the shape rule says so.
        if m.revision == Revision::V2025_11_25 && !m.is_response() {
            out.fail(requirement, "a cancellation has no requestId");
        }
        return;
    };
    match m.talk.pending(issuer, &id) {
        Some(request) => out.check(requirement, !for_listen || request.is(Method::Listen), || {
            Violation::new(format!("the server cancelled request {id}, which is not a subscriptions/listen"))
                .showing([request.exhibit(), m.exhibit()])
        }),
        // It may have crossed the response.
        None if m.talk.may_have_sent(issuer, &id) => {}
        None => {
            out.fail(requirement, format!("a cancellation names request {id}, which the {issuer} never sent"))
        }
    }
}

/// A race is rarely lost, so this makes many calls and spreads their cancellations over the time that one takes.
async fn cancel_as_calls_end(s: &Server) -> Verdict {
    const WHAT: &str = "cancellations that crossed their responses";
    let survey = survey::of(s).await?;
    let tool = survey.quick().find(|tool| tool.read_only && !tool.is_open_world());
    let request = || tool.map_or_else(|| s.cheap_request(), |tool| tool.call(s));
    let (rounds, budget) = match s.patience.confirming {
        true => (1000, s.patience.timeout / 2),
        false => (if tool.is_some() { 150 } else { 20 }, s.patience.timeout / 5),
    };
    let race = async {
        let started = Instant::now();
        for round in (0..rounds).take_while(|round| *round < 20 || started.elapsed() < budget) {
            let calls: Vec<_> = (0..=round % RACERS).map(|_| request().start()).collect::<Verdict<_>>()?;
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

async fn invalid_cancellations(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let slow = survey.all(Hint::Slow).find(|tool| tool.outcome == survey::Outcome::Result && !tool.asks());
    let mut bystander = slow.map(|tool| tool.call(s).start()).transpose()?;
    let finished = s.barrier().await?.request().and_then(|request| request.id.clone());
    let cancellations = [
        ("an unknown request", json!({"requestId": "caliper-never-sent"})),
        ("a finished request", json!({"requestId": finished, "reason": "too late"})),
        ("no request", json!({})),
        ("a null id", json!({"requestId": null})),
        ("an object for its id", json!({"requestId": {}})),
    ];
    for (target, params) in cancellations {
        let what = format!("a cancellation of {target}");
        let mut sent = s.notification(Method::Cancelled).params(params).unlawful().start()?;
        s.still_serves(&what).await?;
        // HTTP may turn it down with a status.
        if let Some(reply) =
            sent.within(Duration::ZERO).await?.filter(|r| r.response.is_some() && r.http_status < Some(400))
        {
            return fail(reply.violation(format!("{what} got {reply}")).key(target).tentative());
        }
    }
    let Some((call, tool)) = bystander.as_mut().zip(slow) else { return Ok(()) };
    let harm = match call.within(tool.took * 3 + survey::PATIENCE).await? {
        Some(reply) if reply.is_result() => return Ok(()),
        Some(reply) => reply.to_string(),
        None => "no response".into(),
    };
    fail(
        Violation::new(format!("after cancellations that did not name it, a call of {tool} got {harm}"))
            .showing([call.exhibit()])
            .tentative(),
    )
}
