//! Two clients of one server, which must not get each other's messages.

use crate::common::http::*;
use crate::resume::replay::event_ids;

pub fn register(suite: &mut Suite) {
    suite.server(http::CLIENTS_ISOLATED, two_clients).alone();
    suite.server([http::CLIENTS_ISOLATED, sse::CLIENTS_ISOLATED], two_clients_with_one_id).alone();
    suite.server(http::CLIENTS_ISOLATED, resume_in_another_session).alone();
}

pub async fn two_clients(first: &Server) -> Verdict {
    const ID: &str = "for-the-first-client";
    let second = first.another().await?;
    let overheard = second.watch();
    let pending = first.cheap_request().id(ID).start()?;
    let asked = pending.quote();
    let reply = tokio::select! {
        biased;
        Some(stray) = overheard.first(first.timing.timeout, |message| message.json().get("id") == ID) => {
            let message = "once a second client has connected, the response for the first goes to the second client's stream";
            return fail(Violation::new(message).showing([asked, stray.quote()]).remedy("keep a transport for each client"));
        }
        reply = pending.reply() => reply.map_err(|stop| stop.after("a second client connected"))?,
    };
    reply.expect_result("once a second client had connected, a request of the first")?;
    second.connection.close().await;
    first.still_serves("a second client left").await
}

/// A server that keeps one table of requests for all clients mixes these up.
async fn two_clients_with_one_id(first: &Server) -> Verdict {
    const TOKEN: &str = "for-the-first-client";
    let survey = survey::of(first).await?;
    let tool = lasting(&survey).or_else(|| survey.quick().next());
    let (tool, second) = (tool.ok_or_else(|| survey.lacks("gives a result"))?, first.another().await?);
    let (heard, overheard) = (first.watch(), second.watch());
    let is_progress = |message: &Message| message.params().get("progressToken") == TOKEN;
    let call = call_with_progress(first, tool, TOKEN).id(7).start()?;
    if lasting(&survey).is_some() {
        heard.first(tool.took / 2, is_progress).await;
    }
    let after = |stop: Stop| stop.after("two clients used the same request id");
    let other = second.cheap_request().id(7).send().await.map_err(after)?;
    ensure(!other.result().get("content").exists(), || {
        other.violation("a second client got the result of the first client's call")
    })?;
    let own = call.reply().await.map_err(after)?;
    let is_own = !own.is_result() || own.result().to_value() != other.result().to_value();
    ensure(is_own, || {
        own.violation("a client's call got the response to another client's request with the same id")
    })?;
    match overheard.received(is_progress).first() {
        Some(stray) => fail(
            Violation::new("a second client got the progress of the first client's call")
                .showing([stray.quote()]),
        ),
        None => Ok(()),
    }
}

async fn resume_in_another_session(first: &Server) -> Verdict {
    const ID: &str = "for-the-first-session";
    let survey = survey::of(first).await?;
    let request =
        progressing(&survey).map_or_else(|_| first.cheap_request(), |t| call_with_progress(first, t, ID));
    let stream = request.id(ID).send().await?.exchange;
    let ids = stream.as_deref().map(event_ids).unwrap_or_default();
    let (Some(_), [from, _, ..]) = (first.http()?.session_id(), &ids[..]) else {
        return skip("it needs sessions, and an event id before a response");
    };
    let second = first.another().await?;
    let resumed =
        resume_from(&second, from.clone(), None, second.grace() * 2, |stream| answers(stream, ID)).await?;
    ensure(!answers(&resumed, ID), || {
        about(&resumed, "with an event id of another session, a client is replayed that session's messages")
            .key("replay")
            .remedy("keep an event store for each session")
    })
}
