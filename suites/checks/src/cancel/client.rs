//! A server that cancels a request of its own, and what a client may not cancel.

use engine::launch::End;

use crate::common::asking::{Answer, declared_questions};
use crate::jsonrpc::client::needs_server_requests;
use crate::lifecycle::client_timeouts::patient;
use crate::prelude::*;

/// An answer within this time of a cancellation may have crossed it.
const CROSSING: Duration = Duration::from_secs(1);
/// The same, for a client that is known to take at least this long over such a question.
const SLOW: Duration = Duration::from_millis(250);

pub fn register(suite: &mut Suite) {
    suite.client(cancel::RACE_SURVIVED, cancellations_that_cross).shared();
    suite.client(cancel::INVALID_IGNORED, cancellation_ahead_of_its_request).shared();
    suite.client(cancel::NO_RESPONSE_LEGACY, cancelled_question).also(cancel::RECEIVER_STOPS);
    suite.client(cancel::SAME_ID_UNAFFECTED, cancellation_with_the_id_of_a_call);
    suite.client(cancel::NOT_INITIALIZE, unanswered_initialize);
}

fn ask_and_cancel(incoming: &Incoming, id: impl Into<Value>, method: Method, params: &Value) {
    let id: Value = id.into();
    incoming.send(json!({"jsonrpc": "2.0", "id": id, "method": method.as_str(), "params": params}));
    incoming.notify(Method::Cancelled, json!({"requestId": id, "reason": "No longer needed"}));
}

async fn cancellations_that_cross(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let (method, params) = declared_questions(c).pop().unwrap_or((Method::Ping, json!({})));
    let scripted = ScriptedServer::new().unlawful().tool("cancels", async move |incoming| {
        (0..3).for_each(|round| ask_and_cancel(&incoming, format!("race-{round}"), method, &params));
        incoming.ask_as("answered", method, params.clone()).await;
        incoming.notify(Method::Cancelled, json!({"requestId": "answered"}));
        incoming.settle().await;
        done()
    });
    let record = c.launch(scripted).await?;
    first_call(&record, "cancels")?;
    expect_next_step(c, &record, "cancellations that crossed its responses")
}

/// A cancellation of an unknown id is ignored, not kept for the request that takes that id later.
async fn cancellation_ahead_of_its_request(c: &Client) -> Verdict {
    const ID: &str = "cancelled-early";
    const CONTROL: &str = "never-cancelled";
    needs_server_requests(c)?;
    let scripted = ScriptedServer::new().unlawful().tool("cancels_early", async |incoming| {
        incoming.notify(Method::Cancelled, json!({"requestId": ID}));
        incoming.ask_as(CONTROL, Method::Ping, json!({})).await;
        incoming.ask_as(ID, Method::Ping, json!({})).await;
        done()
    });
    let record = c.launch(scripted).await?;
    skip_if(!Answer::to_request(&record, &CONTROL.into())?.result.exists(), "the client answers no ping")?;
    let answer = Answer::to_request(&record, &ID.into())?;
    ensure(answer.result.exists(), || {
        let cancellation = record.by_server().find(|entry| entry.params().get("requestId") == ID);
        let mut violation =
            answer.violation(format!("a ping got {answer}, as its id had been cancelled while unknown"));
        violation.evidence.splice(..0, cancellation.map(|entry| entry.quote()));
        violation.key("remembered")
    })
}

/// Each side numbers its own requests. A driver that waits for each call shows that it has given one up by
/// making the next too soon.
async fn cancellation_with_the_id_of_a_call(c: &Client) -> Verdict {
    const WHAT: &str = "the server cancelled a request of its own that had the id of the client's call";
    needs_server_requests(c)?;
    let cancelling = |id: fn(&Incoming) -> Value| {
        async move |incoming: Incoming| {
            ask_and_cancel(&incoming, id(&incoming), Method::Ping, &json!({}));
            incoming.settle().await;
            done()
        }
    };
    let scripted = ScriptedServer::new()
        .brief()
        .tool("other_id", cancelling(|_| "unrelated".into()))
        .tool("same_id", cancelling(|incoming| incoming.request().id.clone().unwrap_or_default()));
    let record = c.launch(scripted).await?;
    let waited = |call: &Entry, next: &Entry| {
        record.response_to(call).is_some_and(|response| response.stamp.at <= next.stamp.at)
    };
    let (control, call) = (first_call(&record, "other_id")?, first_call(&record, "same_id")?);
    skip_if(!waited(control, call), "the driver does not wait for one call before it makes the next")?;
    expect_next_step(c, &record, WHAT)?;
    ensure(waited(call, first_call(&record, NEXT_STEP)?), || {
        record.violation(format!("after {WHAT}, the client gave up that call")).unconfirmed()
    })
}

async fn cancelled_question(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let questions = declared_questions(c);
    let scripted =
        questions.iter().cloned().fold(ScriptedServer::new().brief(), |scripted, (method, params)| {
            scripted.tool(
                &format!("withdraws_{}", method.as_str().replace('/', "_")),
                async move |incoming| {
                    let id = format!("cancelled {method}");
                    incoming.ask_as(format!("control {method}"), method, params.clone()).await;
                    ask_and_cancel(&incoming, id.as_str(), method, &params);
                    let is_answered = |record: &LaunchRecord| {
                        record.by_client().any(|entry| entry.id == Some(id.as_str().into()))
                    };
                    incoming.launch.until(CROSSING * 2, is_answered).await;
                    done()
                },
            )
        });
    skip_if(questions.is_empty(), "the client declares nothing that a server could ask for")?;
    let record = c.launch(scripted).await?;
    for (method, _) in questions {
        c.record(cancel::NO_RESPONSE_LEGACY, heeds_cancellation(c, &record, method));
    }
    skip("the client answers too quickly for a cancellation to reach it")
}

fn heeds_cancellation(c: &Client, record: &LaunchRecord, method: Method) -> Verdict {
    let to = |which: &str| Answer::to_request(record, &format!("{which} {method}").as_str().into());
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
            c.record(cancel::RECEIVER_STOPS, fail(answer.violation(message).unconfirmed()));
            blocked_by(cancel::RECEIVER_STOPS)
        }
        // An error where there would have been a result shows that the cancellation was read in time.
        (Some(reply), _) if reply.is_error() && control.result.exists() => {
            c.record(cancel::RECEIVER_STOPS, Ok(()));
            fail(answer.violation(format!("a cancelled {method} got {answer}, where no response is due")))
        }
        _ => skip("the client answers too quickly for a cancellation to reach it"),
    }
}

async fn unanswered_initialize(c: &Client) -> Verdict {
    let scripted = patient(c.run().options.settings.timeouts.request);
    let record =
        c.launch(scripted.answering(Method::Initialize, async |incoming| incoming.stall().await)).await?;
    let cancelled =
        record.of(Method::Initialize).find_map(|opening| Some([opening, record.cancellation_of(opening)?]));
    match cancelled {
        Some(proof) => fail(
            shown("the client cancelled its initialize request", proof)
                .remedy("give up on initialize by disconnecting"),
        ),
        None if record.end == End::Quiet => skip("the client never gave up waiting for initialize"),
        None => Ok(()),
    }
}
