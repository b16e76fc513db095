//! Cancellations that name no running request. They must harm none that runs, and none that comes later.

use crate::common::work::Work;
use crate::jsonrpc::server::has_no_id;
use crate::prelude::*;

/// Far from the ids of all other sessions, in case the server keeps one table for them.
const UNUSED_IDS: i64 = 9_000_000;

pub fn register(suite: &mut Suite) {
    // On the shared connection, the harm could fall on the call of another scenario.
    suite
        .server(cancel::INVALID_IGNORED, invalid_cancellations)
        .also([cancel::RACE_SURVIVED, jsonrpc::NOTIFICATION_NO_REPLY])
        .disturbs();
}

async fn invalid_cancellations(s: &Server) -> Verdict {
    let (quick, work) = (Work::quick(s).await?, Work::longest(s).await?);
    let [finished, unknown] = [(); 2].map(|()| UNUSED_IDS + s.next_number());
    let answered = quick.request(s).id(finished).send().await;
    let answered = answered.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))?;
    let (mut bystander, mut namesake) = (work.request(s).start()?, work.request(s).start()?);

    // A server cannot tell this one from a cancellation that crossed the response.
    let late = cancel(s, "a finished request", json!({"requestId": finished, "reason": "too late"})).await;
    let late = late.map_err(|stop| stop.blaming(cancel::RACE_SURVIVED))?;
    let as_text = cancel(s, "an unknown string id", json!({"requestId": namesake.id().to_string()})).await?;
    let early = cancel(s, "an unknown request", json!({"requestId": unknown})).await?;
    for (target, params) in [
        ("no request", json!({})),
        ("a null id", json!({"requestId": null})),
        ("an object for its id", json!({"requestId": {}})),
    ] {
        cancel(s, target, params).await?;
    }
    s.settle().await.map_err(|stop| stop.after("cancellations that name no running request"))?;

    // Only 2026-07-28 lets an id be used again, and there only stdio cancels by notification.
    let may_reuse = s.revision().is_stateless() && s.transport() == Transport::Stdio;
    let reusing = may_reuse.then(|| work.request(s).id(finished).start()).transpose()?;
    let mut first_using = work.request(s).id(unknown).start()?;
    let control = work.request(s).send().await.map_err(|stop| stop.after("invalid cancellations"))?;
    skip_if(!control.is_result(), format!("even a request that no cancellation named gets {control}"))?;
    let forget = "ignore a cancellation whose request is not running, and keep no note of it";
    if let Some(mut request) = reusing
        && let Some(harm) = harm_to(&work, &mut request).await?
    {
        let message =
            format!("after a cancellation that came too late, the next request with that id got {harm}");
        let evidence = answered.evidence().into_iter().chain([late, request.quote()]);
        let violation = Violation::new(message).key("id used again").showing(evidence).remedy(forget);
        s.record(cancel::RACE_SURVIVED, fail(violation.unconfirmed()))?;
        return blocked_by(cancel::RACE_SURVIVED);
    }
    if let Some(harm) = harm_to(&work, &mut first_using).await? {
        let message =
            format!("after a cancellation of an unknown id, a later request with that id got {harm}");
        let violation = Violation::new(message).key("id used later").showing([early, first_using.quote()]);
        return fail(violation.remedy(forget).unconfirmed());
    }
    if let Some(harm) = harm_to(&work, &mut bystander).await? {
        let message = format!("after cancellations that did not name it, a running request got {harm}");
        return fail(Violation::new(message).showing([bystander.quote()]).unconfirmed());
    }
    harm_to(&work, &mut namesake).await?.map_or(Ok(()), |harm| {
        let id = namesake.id();
        let violation =
            Violation::new(format!("after a cancellation of the string \"{id}\", request {id} got {harm}"))
                .key("id of another type")
                .showing([namesake.quote(), as_text]);
        fail(
            violation
                .remedy("compare ids with their types: a number and a string are different ids")
                .unconfirmed(),
        )
    })
}

/// Sends a cancellation that is to be ignored, and returns it as evidence.
async fn cancel(s: &Server, target: &str, params: Value) -> Verdict<Evidence> {
    let (what, is_malformed) = (
        format!("a cancellation of {target}"),
        !matches!(params["requestId"], Value::Number(_) | Value::String(_)),
    );
    let mut sent = s.notification(Method::Cancelled).params(params).unlawful().start()?;
    s.still_serves(&what).await?;
    // HTTP may turn it down with a status.
    let is_answer =
        |reply: &Reply| reply.response.as_deref().is_some_and(has_no_id) && reply.http_status < Some(400);
    if let Some(reply) = sent.within(Duration::ZERO).await?.filter(is_answer) {
        // A malformed one may pass for an invalid request, and HTTP has a check of its own for an error under 2xx.
        let warn_only = is_malformed || s.transport() != Transport::Stdio;
        let violation = reply.violation(format!("{what} got {reply}")).key(target).unconfirmed();
        s.record(jsonrpc::NOTIFICATION_NO_REPLY, fail(violation.warn_only_if(warn_only)))?;
    }
    Ok(sent.quote())
}

async fn harm_to(work: &Work, request: &mut Pending<'_>) -> Verdict<Option<String>> {
    Ok(match work.outcome(request).await? {
        Some(reply) => (!reply.is_result()).then(|| reply.to_string()),
        None => Some("no response".into()),
    })
}
