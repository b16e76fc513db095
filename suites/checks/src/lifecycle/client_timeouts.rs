//! A client whose request goes unanswered. These launches wait side by side, so one that never gives up costs
//! one time-out in all.

use engine::launch::End;
use reference::Wire;

use super::timeouts::overdue;
use crate::prelude::*;

const STALLS: &str = "stalls";
const FOLLOWS: &str = "follows";
/// A call that comes sooner than this after another was not waiting for it.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(200);

pub fn register(suite: &mut Suite) {
    use cancel::*;
    let cancels = [lifecycle::TIMEOUT_CANCELS, STDIO_NOTIFIES, HTTP_CLOSES_STREAM, http::EXPLICIT_CANCEL];
    let late = [LATE_RESPONSE_IGNORED, RACE_SURVIVED];
    suite.client(lifecycle::REQUEST_TIMEOUT, unanswered_call).also(cancels).also(late);
    suite.client(lifecycle::TIMEOUT_MAXIMUM, progress_without_an_answer);
}

/// Waits for as long as the user has said that the client does.
pub fn patient(limit: Option<Duration>) -> ScriptedServer {
    limit.into_iter().fold(ScriptedServer::new().brief(), |scripted, limit| scripted.waiting(overdue(limit)))
}

fn expect_giving_up(record: &LaunchRecord, call: &Entry, limit: Option<Duration>, key: &str) -> Verdict {
    let is_closed =
        record.exchange_of(call).is_some_and(|e| e.was_abandoned() && e.ended_at.get() < Some(record.ended));
    if record.end != End::Quiet
        || is_closed
        || record.cancellation_of(call).is_some()
        || moved_on(record, call)
    {
        return Ok(());
    }
    let waited = (record.ended - call.stamp.at).as_secs();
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

fn moved_on(record: &LaunchRecord, call: &Entry) -> bool {
    record.calls(FOLLOWS).next().is_some_and(|next| next.stamp.at > call.stamp.at + SHORTEST_TIMEOUT)
}

fn is_cancelled(record: &LaunchRecord, call: &Entry) -> bool {
    match (record.setting.transport, record.setting.revision.is_stateless()) {
        (Transport::Http, true) => record.exchange_of(call).is_some_and(|exchange| exchange.was_abandoned()),
        _ => record.cancellation_of(call).is_some(),
    }
}

/// Gives a cancellation time to arrive, and then answers the stalled call after all.
async fn answer_late(incoming: &Incoming, stalled: Wire) {
    let cancelled = |record: &LaunchRecord| record.calls(STALLS).any(|call| is_cancelled(record, call));
    incoming.launch.until(incoming.answer_time(), cancelled).await;
    done().into_iter().for_each(|result| _ = stalled.reply(result));
    incoming.settle().await;
}

async fn unanswered_call(c: &Client) -> Verdict {
    needs_calls(c)?;
    let (limit, held) = (c.run().options.settings.timeouts.request, Rc::new(RefCell::new(None)));
    let keep = held.clone();
    let scripted = patient(limit).unlawful().tool(STALLS, async move |incoming| {
        keep.borrow_mut().get_or_insert((Instant::now(), Wire::clone(&incoming)));
        incoming.stall().await
    });
    let scripted = scripted.tool(FOLLOWS, async move |incoming| {
        if let Some((_, stalled)) = held.take().filter(|(since, _)| since.elapsed() > SHORTEST_TIMEOUT) {
            answer_late(&incoming, stalled).await;
        }
        done()
    });
    let record = c.launch(scripted).await?;
    let call = first_call(&record, STALLS)?;
    if record.calls(FOLLOWS).next().is_some() && !moved_on(&record, call) {
        return skip("the driver makes its calls side by side, so there is no telling when it gives one up");
    }
    expect_giving_up(&record, call, limit, "request")?;
    judge_cancellation(c, &record, call);
    let ignored = ignores_late_response(c, &record, call);
    // A response that crosses the client's own cancellation is the one such race that every revision has.
    if ignored.is_ok() && record.cancellation_of(call).is_some() {
        c.record(cancel::RACE_SURVIVED, Ok(()));
    }
    c.record(cancel::LATE_RESPONSE_IGNORED, ignored);
    Ok(())
}

/// A breach is filed once, under the transport's own requirement where that says the same.
fn judge_cancellation(c: &Client, record: &LaunchRecord, call: &Entry) {
    let specific = [cancel::STDIO_NOTIFIES, cancel::HTTP_CLOSES_STREAM, http::EXPLICIT_CANCEL];
    let (general, is_stateless) = (lifecycle::TIMEOUT_CANCELS, c.revision().is_stateless());
    let is_closed =
        record.exchange_of(call).is_some_and(|e| e.was_abandoned() && e.ended_at.get() < Some(record.ended));
    let answered =
        record.calls(FOLLOWS).find_map(|next| record.response_to(next)).map(|entry| entry.stamp.at);
    let closed_at = record.exchange_of(call).and_then(|exchange| exchange.ended_at.get());
    let by_closing = is_stateless && c.transport() == Transport::Http;
    let in_time = !by_closing || answered.is_none() || closed_at <= answered;
    let breach =
        |message: &str| shown(message, [call].into_iter().chain(record.calls(FOLLOWS))).unconfirmed();
    let names_a_request = |entry: &Entry| {
        let id = Id::of(entry.params().get("requestId"));
        record.by_client().any(|request| request.is_request() && request.id == id)
    };
    let misnamed = record.after(call).find(|entry| entry.is(Method::Cancelled) && !names_a_request(entry));
    let (own, overall) = match misnamed {
        _ if is_cancelled(record, call) && in_time => (Ok(()), Ok(())),
        _ if !moved_on(record, call) => {
            let why = "the driver stops at a time-out, so it has nothing to cancel";
            (skip(why), skip(why))
        }
        _ if by_closing => (
            fail(breach("the client gave a call up, but left its response stream open")),
            blocked_by(cancel::HTTP_CLOSES_STREAM),
        ),
        Some(wrong) if is_stateless => (
            fail(shown("the cancellation of a call does not name its id", [call, wrong])),
            blocked_by(cancel::STDIO_NOTIFIES),
        ),
        None if is_closed && c.transport() == Transport::Http => (
            fail(breach(
                "the client gave a call up by closing its stream, and sent no notifications/cancelled",
            )),
            blocked_by(http::EXPLICIT_CANCEL),
        ),
        _ => (
            blocked_by(lifecycle::TIMEOUT_CANCELS),
            fail(breach("the client gave a call up, and sent no notifications/cancelled for it")),
        ),
    };
    c.record(specific, own);
    c.record(general, overall);
}

fn ignores_late_response(c: &Client, record: &LaunchRecord, call: &Entry) -> Verdict {
    let late = record.response_to(call).or_skip("no late response could reach the client")?;
    let own = record.calls(FOLLOWS).find_map(|next| record.response_to(next));
    let hasty = record
        .calls(NEXT_STEP)
        .find(|next| next.index > late.index && own.is_none_or(|own| next.index < own.index));
    if let Some(hasty) = hasty {
        return fail(
            shown("the client took a late response for the answer to a newer call", [late, hasty])
                .unconfirmed(),
        );
    }
    expect_next_step(c, record, "a response to a call that it had given up")
}

async fn progress_without_an_answer(c: &Client) -> Verdict {
    needs_calls(c)?;
    if !c.plain().of(Method::CallTool).any(|call| call.meta().get(meta_key::PROGRESS_TOKEN).exists()) {
        return skip("the driver does not ask for progress");
    }
    let limit = c.run().options.settings.timeouts.maximum;
    let scripted = patient(limit).tool(STALLS, async |incoming| {
        let token = incoming.request().meta(meta_key::PROGRESS_TOKEN).clone();
        for step in 1_u32.. {
            incoming.notify(Method::Progress, json!({"progressToken": token, "progress": step}));
            sleep(Timing::LONG_DELAY).await;
        }
        done()
    });
    let record = c.launch(scripted.unlawful().listing(json!({"name": FOLLOWS}))).await?;
    let call = first_call(&record, STALLS)?;
    if record.called(FOLLOWS) && !moved_on(&record, call) {
        return skip("the driver makes its calls side by side, so there is no telling when it gives one up");
    }
    expect_giving_up(&record, call, limit, "maximum")
}
