//! `Last-Event-ID` on the GET stream, and where it has no meaning.

use bytes::Bytes;

use crate::common::http::*;

pub fn register(suite: &mut Suite) {
    suite.server(resume::ACCEPTED, resume_the_get_stream).also(resume::NO_CROSS_STREAM_REPLAY).alone();
    suite.server(resume::LAST_EVENT_ID_IGNORED, stray_last_event_id);
}

pub fn event_ids(stream: &Exchange) -> Vec<Bytes> {
    stream
        .events()
        .iter()
        .filter_map(|arrival| arrival.event.id.clone())
        .filter(|id| !id.is_empty())
        .collect()
}

async fn resume_the_get_stream(s: &Server) -> Verdict {
    let get = get_stream(s).await?;
    if let Some(tool) = survey::of(s).await?.quick().find(|tool| tool.does(Hint::Logs)) {
        tool.call(s).send().await?;
    }
    let from = event_ids(&get).pop().or_skip("no event of the GET stream has an id")?;
    get.abandon();
    let input = "a client closed its GET stream";
    s.barrier().await.map_err(|stop| stop.after(input).blaming(http::SURVIVES_DISCONNECT))?;
    let resumed = resume_from(s, from, None, s.grace() * 2, has_response).await?;
    let head = resumed.response().or_skip("the resumed GET stream stayed silent")?;
    ensure(head.is_stream(), || about(&resumed, format!("resuming the GET stream got {}", head.summary())))?;
    let strayed =
        || about(&resumed, "on resuming the GET stream, the server replayed the response to a POST");
    s.record(resume::NO_CROSS_STREAM_REPLAY, ensure(!has_response(&resumed), strayed))
}

async fn stray_last_event_id(s: &Server) -> Verdict {
    needs_stateless_only(s)?;
    let reply = s.cheap_request().header(header::LAST_EVENT_ID, "1").send().await?;
    reply.expect_result("a request with Last-Event-ID").map(drop)
}
