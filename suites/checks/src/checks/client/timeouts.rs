//! A client whose request goes unanswered. These launches wait side by side, so one that never gives up costs
//! one time-out in all.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use engine::venue::End;
use reference::Wire;
use reference::stage::{Cue, done};
use tokio::time::{Instant, sleep};

use super::steps::{expect_next_step, first_call, needs_calls, shown};
use crate::checks::asking::timeouts::overdue;
use crate::prelude::*;

const STALLS: &str = "stalls";
const FOLLOWS: &str = "follows";
/// A call that comes sooner than this after another was not waiting for it.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) fn register(suite: &mut Suite) {
    use cancel::*;
    let cancels = [lifecycle::TIMEOUT_CANCELS, STDIO_NOTIFIES, HTTP_CLOSES_STREAM, http::EXPLICIT_CANCEL];
    let late = [LATE_RESPONSE_IGNORED, RACE_SURVIVED];
    suite.client(lifecycle::REQUEST_TIMEOUT, unanswered_call).also(cancels).also(late);
    suite.client(lifecycle::TIMEOUT_MAXIMUM, progress_without_an_answer);
    suite.client(NOT_INITIALIZE, unanswered_initialize);
}

/// Waits for as long as the user has said that the client does.
fn patient(limit: Option<Duration>) -> Stage {
    limit.into_iter().fold(Stage::new().brief(), |stage, limit| stage.waiting(overdue(limit)))
}

fn expect_giving_up(visit: &Visit, call: &Said, limit: Option<Duration>, key: &str) -> Verdict {
    let is_closed = visit.exchange_of(call).is_some_and(|e| e.abandoned && e.ended < Some(visit.ended));
    if visit.end != End::Quiet || is_closed || visit.cancellation_of(call).is_some() || moved_on(visit, call)
    {
        return Ok(());
    }
    let waited = (visit.ended - call.stamp.at).as_secs();
    match limit {
        Some(_) => fail(shown(
            format!("the client still waited for a call after {waited} s, past timeouts.{key}"),
            [call],
        )),
        None => skip(format!(
            "the client still waited after {waited} s; set timeouts.{key} in caliper.toml to its limit"
        )),
    }
}

fn moved_on(visit: &Visit, call: &Said) -> bool {
    visit.calls(FOLLOWS).next().is_some_and(|next| next.stamp.at > call.stamp.at + SHORTEST_TIMEOUT)
}

fn is_cancelled(visit: &Visit, call: &Said) -> bool {
    match (visit.setting.transport, visit.setting.revision.is_stateless()) {
        (Transport::Http, true) => visit.exchange_of(call).is_some_and(|exchange| exchange.abandoned),
        _ => visit.cancellation_of(call).is_some(),
    }
}

/// Gives a cancellation time to arrive, and then answers the stalled call after all.
async fn answer_late(cue: &Cue, stalled: Wire) {
    let cancelled = |visit: &Visit| visit.calls(STALLS).any(|call| is_cancelled(visit, call));
    cue.venue.until(cue.answer_time(), cancelled).await;
    done().into_iter().for_each(|result| _ = stalled.reply(result));
    cue.settle().await;
}

async fn unanswered_call(c: &Client) -> Verdict {
    needs_calls(c)?;
    let (limit, held) = (c.run().options.settings.timeouts.request, Rc::new(RefCell::new(None)));
    let keep = held.clone();
    let stage = patient(limit).unlawful().tool(STALLS, async move |cue| {
        keep.borrow_mut().get_or_insert((Instant::now(), Wire::clone(&cue)));
        cue.stall().await
    });
    let stage = stage.tool(FOLLOWS, async move |cue| {
        if let Some((_, stalled)) = held.take().filter(|(since, _)| since.elapsed() > SHORTEST_TIMEOUT) {
            answer_late(&cue, stalled).await;
        }
        done()
    });
    let visit = c.visit(stage).await?;
    let call = first_call(&visit, STALLS)?;
    if visit.calls(FOLLOWS).next().is_some() && !moved_on(&visit, call) {
        return skip("the driver makes its calls side by side, so there is no telling when it gives one up");
    }
    expect_giving_up(&visit, call, limit, "request")?;
    judge_cancellation(c, &visit, call);
    let ignored = ignores_late_response(c, &visit, call);
    // A response that crosses the client's own cancellation is the one such race that every revision has.
    if ignored.is_ok() && visit.cancellation_of(call).is_some() {
        c.record(cancel::RACE_SURVIVED, Ok(()));
    }
    c.record(cancel::LATE_RESPONSE_IGNORED, ignored);
    Ok(())
}

/// A breach is filed once, under the transport's own requirement where that says the same.
fn judge_cancellation(c: &Client, visit: &Visit, call: &Said) {
    let specific = [cancel::STDIO_NOTIFIES, cancel::HTTP_CLOSES_STREAM, http::EXPLICIT_CANCEL];
    let (general, is_stateless) = (lifecycle::TIMEOUT_CANCELS, c.revision().is_stateless());
    let is_closed = visit.exchange_of(call).is_some_and(|e| e.abandoned && e.ended < Some(visit.ended));
    let answered = visit.calls(FOLLOWS).find_map(|next| visit.response_to(next)).map(|said| said.stamp.at);
    let closed_at = visit.exchange_of(call).and_then(|exchange| exchange.ended);
    let by_closing = is_stateless && c.transport() == Transport::Http;
    let in_time = !by_closing || answered.is_none() || closed_at <= answered;
    let breach = |message: &str| shown(message, [call].into_iter().chain(visit.calls(FOLLOWS))).tentative();
    let names_a_request = |said: &Said| {
        let id = Id::of(said.params().get("requestId"));
        visit.by_client().any(|request| request.is_request() && request.id == id)
    };
    let misnamed = visit.after(call).find(|said| said.is(Method::Cancelled) && !names_a_request(said));
    let (own, overall) = match misnamed {
        _ if is_cancelled(visit, call) && in_time => (Ok(()), Ok(())),
        _ if !moved_on(visit, call) => {
            let why = "the driver stops at a time-out, so it has nothing to cancel";
            (skip(why), skip(why))
        }
        _ if by_closing => (
            fail(breach("the client gave a call up, but left its response stream open")),
            skip("blocked by cancel.http-closes-stream"),
        ),
        Some(wrong) if is_stateless => (
            fail(shown("the cancellation of a call does not name its id", [call, wrong])),
            skip("blocked by cancel.stdio-notifies"),
        ),
        None if is_closed && c.transport() == Transport::Http => (
            fail(breach(
                "the client gave a call up by closing its stream, and sent no notifications/cancelled",
            )),
            skip("blocked by http.explicit-cancel"),
        ),
        _ => (
            skip("blocked by lifecycle.timeout-cancels"),
            fail(breach("the client gave a call up, and sent no notifications/cancelled for it")),
        ),
    };
    c.record(specific, own);
    c.record(general, overall);
}

fn ignores_late_response(c: &Client, visit: &Visit, call: &Said) -> Verdict {
    let Some(late) = visit.response_to(call) else { return skip("no late response could reach the client") };
    let own = visit.calls(FOLLOWS).find_map(|next| visit.response_to(next));
    let hasty = visit
        .calls(NEXT_STEP)
        .find(|next| next.index > late.index && own.is_none_or(|own| next.index < own.index));
    if let Some(hasty) = hasty {
        return fail(
            shown("the client took a late response for the answer to a newer call", [late, hasty])
                .tentative(),
        );
    }
    expect_next_step(c, visit, "a response to a call that it had given up")
}

async fn progress_without_an_answer(c: &Client) -> Verdict {
    needs_calls(c)?;
    if !c.plain().of(Method::CallTool).any(|call| call.meta().get(meta_key::PROGRESS_TOKEN).exists()) {
        return skip("the driver does not ask for progress");
    }
    let limit = c.run().options.settings.timeouts.maximum;
    let stage = patient(limit).tool(STALLS, async |cue| {
        let token = cue.request().meta(meta_key::PROGRESS_TOKEN).clone();
        for step in 1_u32.. {
            cue.notify(Method::Progress, json!({"progressToken": token, "progress": step}));
            sleep(Duration::from_millis(250)).await;
        }
        done()
    });
    let visit = c.visit(stage.unlawful().listing(json!({"name": FOLLOWS}))).await?;
    let call = first_call(&visit, STALLS)?;
    if visit.called(FOLLOWS) && !moved_on(&visit, call) {
        return skip("the driver makes its calls side by side, so there is no telling when it gives one up");
    }
    expect_giving_up(&visit, call, limit, "maximum")
}

async fn unanswered_initialize(c: &Client) -> Verdict {
    let stage = patient(c.run().options.settings.timeouts.request);
    let visit = c.visit(stage.answering(Method::Initialize, async |cue| cue.stall().await)).await?;
    let cancelled =
        visit.of(Method::Initialize).find_map(|opening| Some([opening, visit.cancellation_of(opening)?]));
    match cancelled {
        Some(proof) => fail(
            shown("the client cancelled its initialize request", proof)
                .remedy("give up on initialize by disconnecting"),
        ),
        None if visit.end == End::Quiet => skip("the client never gave up waiting for initialize"),
        None => Ok(()),
    }
}
