//! `Last-Event-ID` where it names no request's stream of this session: the GET stream, or another session's.

use bytes::Bytes;

use super::common::*;
use crate::survey::Hint;

pub fn register(suite: &mut Suite) {
    suite.server(resume::ACCEPTED, resume_the_get_stream).also(resume::NO_CROSS_STREAM_REPLAY).alone();
    suite.server(http::CLIENTS_ISOLATED, resume_in_another_session).alone();
}

fn event_ids(stream: &Exchange) -> Vec<Bytes> {
    stream
        .events()
        .iter()
        .filter_map(|arrival| arrival.event.id.clone())
        .filter(|id| !id.is_empty())
        .collect()
}

async fn resume_the_get_stream(s: &Server) -> Verdict {
    let get = get_stream(s).await?;
    if let Some(tool) = survey_of(s).await?.quick().find(|tool| tool.does(Hint::Logs)) {
        tool.call(s).send().await?;
    }
    let Some(from) = event_ids(&get).pop() else { return skip("no event of the GET stream has an id") };
    get.abandon();
    let input = "a client closed its GET stream";
    s.barrier().await.map_err(|stop| stop.after(input).blaming(http::SURVIVES_DISCONNECT))?;
    let resumed = resume_from(s, from, None, s.grace() * 2, has_response).await?;
    let Some(head) = resumed.response() else { return skip("the resumed GET stream stayed silent") };
    ensure(head.is_stream(), || about(&resumed, format!("resuming the GET stream got {}", head.summary())))?;
    let strayed =
        || about(&resumed, "on resuming the GET stream, the server replayed the response to a POST");
    s.record(resume::NO_CROSS_STREAM_REPLAY, ensure(!has_response(&resumed), strayed))
}

async fn resume_in_another_session(first: &Server) -> Verdict {
    const ID: &str = "for-the-first-session";
    let survey = survey_of(first).await?;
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
