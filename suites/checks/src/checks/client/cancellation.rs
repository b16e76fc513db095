//! A server that cancels a request of its own.

use std::time::Duration;

use reference::stage::{Cue, done};

use super::questions::{Answer, declared_questions};
use super::requests::needs_server_requests;
use super::steps::{expect_next_step, first_call};
use crate::prelude::*;

/// An answer within this time of a cancellation may have crossed it.
const CROSSING: Duration = Duration::from_secs(1);
/// The same, for a client that is known to take at least this long over such a question.
const SLOW: Duration = Duration::from_millis(250);

pub(super) fn register(suite: &mut Suite) {
    suite.client(cancel::RACE_SURVIVED, cancellations_that_cross).shared();
    suite.client(cancel::INVALID_IGNORED, cancellation_ahead_of_its_request).shared();
    suite.client(cancel::NO_RESPONSE_LEGACY, cancelled_question).also(cancel::RECEIVER_STOPS);
    suite.client(cancel::SAME_ID_UNAFFECTED, cancellation_with_the_id_of_a_call);
}

fn ask_and_cancel(cue: &Cue, id: impl Into<Value>, method: Method, params: &Value) {
    let id: Value = id.into();
    cue.send(json!({"jsonrpc": "2.0", "id": id, "method": method.as_str(), "params": params}));
    cue.notify(Method::Cancelled, json!({"requestId": id, "reason": "No longer needed"}));
}

async fn cancellations_that_cross(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let (method, params) = declared_questions(c).pop().unwrap_or((Method::Ping, json!({})));
    let stage = Stage::new().unlawful().tool("cancels", async move |cue| {
        (0..3).for_each(|round| ask_and_cancel(&cue, format!("race-{round}"), method, &params));
        cue.ask_as("answered", method, params.clone()).await;
        cue.notify(Method::Cancelled, json!({"requestId": "answered"}));
        cue.settle().await;
        done()
    });
    let visit = c.visit(stage).await?;
    first_call(&visit, "cancels")?;
    expect_next_step(c, &visit, "cancellations that crossed its responses")
}

/// A cancellation of an unknown id is ignored, not kept for the request that takes that id later.
async fn cancellation_ahead_of_its_request(c: &Client) -> Verdict {
    const ID: &str = "cancelled-early";
    const CONTROL: &str = "never-cancelled";
    needs_server_requests(c)?;
    let stage = Stage::new().unlawful().tool("cancels_early", async |cue| {
        cue.notify(Method::Cancelled, json!({"requestId": ID}));
        cue.ask_as(CONTROL, Method::Ping, json!({})).await;
        cue.ask_as(ID, Method::Ping, json!({})).await;
        done()
    });
    let visit = c.visit(stage).await?;
    if !Answer::to_request(&visit, &CONTROL.into())?.result.exists() {
        return skip("the client answers no ping");
    }
    let answer = Answer::to_request(&visit, &ID.into())?;
    ensure(answer.result.exists(), || {
        let cancellation = visit.by_server().find(|said| said.params().get("requestId") == ID);
        let mut violation =
            answer.violation(format!("a ping got {answer}, as its id had been cancelled while unknown"));
        violation.evidence.splice(..0, cancellation.map(|said| said.exhibit()));
        violation.key("remembered")
    })
}

/// Each side numbers its own requests. A driver that waits for each call shows that it has given one up by
/// making the next too soon.
async fn cancellation_with_the_id_of_a_call(c: &Client) -> Verdict {
    const WHAT: &str = "the server cancelled a request of its own that had the id of the client's call";
    needs_server_requests(c)?;
    let cancelling = |id: fn(&Cue) -> Value| {
        async move |cue: Cue| {
            ask_and_cancel(&cue, id(&cue), Method::Ping, &json!({}));
            cue.settle().await;
            done()
        }
    };
    let stage = Stage::new()
        .brief()
        .tool("other_id", cancelling(|_| "unrelated".into()))
        .tool("same_id", cancelling(|cue| cue.request().id.clone().unwrap_or_default()));
    let visit = c.visit(stage).await?;
    let waited = |call: &Said, next: &Said| {
        visit.response_to(call).is_some_and(|response| response.stamp.at <= next.stamp.at)
    };
    let (control, call) = (first_call(&visit, "other_id")?, first_call(&visit, "same_id")?);
    if !waited(control, call) {
        return skip("the driver does not wait for one call before it makes the next");
    }
    expect_next_step(c, &visit, WHAT)?;
    ensure(waited(call, first_call(&visit, NEXT_STEP)?), || {
        visit.violation(format!("after {WHAT}, the client gave up that call")).tentative()
    })
}

async fn cancelled_question(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let questions = declared_questions(c);
    let stage = questions.iter().cloned().fold(Stage::new().brief(), |stage, (method, params)| {
        stage.tool(&format!("withdraws_{}", method.as_str().replace('/', "_")), async move |cue| {
            let id = format!("cancelled {method}");
            cue.ask_as(format!("control {method}"), method, params.clone()).await;
            ask_and_cancel(&cue, id.as_str(), method, &params);
            let is_answered =
                |visit: &Visit| visit.by_client().any(|said| said.id == Some(id.as_str().into()));
            cue.venue.until(CROSSING * 2, is_answered).await;
            done()
        })
    });
    if questions.is_empty() {
        return skip("the client declares nothing that a server could ask for");
    }
    let visit = c.visit(stage).await?;
    for (method, _) in questions {
        c.record(cancel::NO_RESPONSE_LEGACY, heeds_cancellation(c, &visit, method));
    }
    skip("the client answers too quickly for a cancellation to reach it")
}

fn heeds_cancellation(c: &Client, visit: &Visit, method: Method) -> Verdict {
    let to = |which: &str| Answer::to_request(visit, &format!("{which} {method}").as_str().into());
    let (control, answer) = (to("control")?.given()?, to("cancelled")?);
    // The cancellation left with the question.
    let crossing = if control.delay() >= Some(SLOW) { SLOW } else { CROSSING };
    match (answer.reply, answer.delay()) {
        (None, _) => {
            c.record(cancel::RECEIVER_STOPS, Ok(()));
            Ok(())
        }
        (_, Some(delay)) if delay > crossing => {
            let message = format!("{method} was answered {} ms after it was cancelled", delay.as_millis());
            c.record(cancel::RECEIVER_STOPS, fail(answer.violation(message).tentative()));
            skip(format!("blocked by {}", cancel::RECEIVER_STOPS.id))
        }
        // An error where there would have been a result shows that the cancellation was read in time.
        (Some(reply), _) if reply.is_error() && control.result.exists() => {
            c.record(cancel::RECEIVER_STOPS, Ok(()));
            fail(answer.violation(format!("a cancelled {method} got {answer}, where no response is due")))
        }
        _ => skip("the client answers too quickly for a cancellation to reach it"),
    }
}
