//! A client that hangs up in the middle of an exchange.

use engine::http::Delivery;

use crate::common::http::*;

/// The server may not have noticed yet that the socket of the last GET is closed.
const TRIES: usize = 3;

pub fn register(suite: &mut Suite) {
    let survives = [http::SURVIVES_DISCONNECT, sse::SURVIVES_DISCONNECT];
    suite.server(survives, client_hangs_up).alone();
    suite.server(survives, client_leaves_during_a_call).only_in(Era::Handshake).alone();
    suite
        .server(http::GET_STREAM_REOPENS, get_stream_closed_and_reopened)
        .also(http::SURVIVES_DISCONNECT)
        .alone();
}

async fn client_hangs_up(s: &Server) -> Verdict {
    let half =
        start(s.cheap_request().over_http(|http| http.delivery = Some(Delivery::Truncated(20))).unlawful())?;
    s.awaits_head(&half, s.grace()).await?;
    half.abandon();
    s.still_serves("a client hung up inside a request's body").await?;

    let survey = survey::of(s).await?;
    // On HTTP+SSE the answer does not come on the socket of the POST.
    let Some(tool) = lasting(&survey).filter(|_| s.transport() == Transport::Http) else { return Ok(()) };
    let call =
        start(call_with_progress(s, tool, "hung-up").over_http(|http| http.cut = Some(Cut::After(0))))?;
    s.awaits(&call, tool.took / 2, |_| false).await?;
    call.abandon();
    // By the end of a second call, the first has tried to write to its closed socket.
    let input = "a client hung up during a call";
    tool.call(s).send().await.map_err(|stop| stop.after(input))?;
    s.still_serves(input).await
}

/// It ends its session, or on HTTP+SSE closes its stream, so that the result has nowhere to go.
async fn client_leaves_during_a_call(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = lasting(&survey).ok_or_else(|| survey.lacks("is slow and ends soon"))?;
    let leaving = s.another().await?;
    start(call_with_progress(&leaving, tool, "left").over_http(|http| http.unjudged = true))?;
    leaving.barrier().await?;
    let has_session = leaving.http()?.session_id().is_some();
    if has_session {
        prompt_status(&leaving, &*start_bare(&leaving, Verb::DELETE, Overrides::default())?).await?;
    } else {
        leaving.connection.close().await;
    }
    let input = "another client left during a call";
    let survived = async {
        tool.call(s).send().await.map_err(|stop| stop.after(input))?;
        s.still_serves(input).await
    };
    // Any DELETE may be the cause, whether or not a call is running.
    survived.await.map_err(|stop| if has_session { stop.blaming(robustness::STAYS_UP) } else { stop })
}

async fn get_stream_closed_and_reopened(s: &Server) -> Verdict {
    get_stream(s).await?.abandon();
    let mut tries = 0;
    loop {
        let input = "a client closed its GET stream";
        let survived = async {
            s.settle().await.map_err(|stop| stop.after(input))?;
            s.still_serves(input).await
        };
        s.record(http::SURVIVES_DISCONNECT, survived.await)?;
        let verdict = reopen(s).await;
        tries += 1;
        if tries == TRIES || !matches!(verdict, Err(Stop::Violation(_))) {
            return verdict;
        }
    }
}

async fn reopen(s: &Server) -> Verdict {
    let get = s.http_request(Verb::GET, Overrides::default())?;
    s.awaits_head(&get, a_moment(s)).await?;
    s.settle().await?;
    let is_dead = get.end().is_some() && get.events().is_empty();
    get.abandon();
    let outcome = match get.response() {
        None => return skip("the head of the second GET stream did not come"),
        Some(head) if !head.is_stream() => format!("got {}", head.summary()),
        Some(_) if is_dead => "got a stream that ended at once, with no event".into(),
        Some(_) => return Ok(()),
    };
    let message =
        format!("after the client closed its GET stream, a new GET {outcome}, so it hears nothing more");
    let remedy = "forget a stream when its socket closes, or let a new GET replace it; with no stream to offer, answer 405";
    fail(about(&get, message).remedy(remedy).unconfirmed())
}
