//! Streams that are held back on their way, most often by a proxy.

use engine::transport::http::BUFFERING_REMEDY;

use crate::common::http::*;

/// A shorter call says nothing about buffering.
const LEAST_DURATION: Duration = Duration::from_millis(80);

pub fn register(suite: &mut Suite) {
    suite.server(http::STREAM_NOT_BUFFERED, events_arrive_as_they_are_sent);
}

async fn events_arrive_as_they_are_sent(s: &Server) -> Verdict {
    let listening = s.http()?.listening();
    let timed = progress_is_spread_out(s).await;
    let Some(get) = listening.filter(|_| !matches!(timed, Err(Stop::Violation(_) | Stop::Lost(_)))) else {
        return timed;
    };
    let wait = (s.grace() * 3).max(Timing::FIRST_EVENT);
    if !s.awaits(&get, wait, |get| get.response().is_some() || get.end().is_some()).await? {
        return fail(held_back(s, &get, "not even the head of the GET stream arrives")?);
    }
    if get.is_stream() { Ok(()) } else { timed }
}

async fn progress_is_spread_out(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = progressing(&survey)?;
    let reply = call_with_progress(s, tool, "buffering").send().await?;
    let stream = reply
        .exchange
        .filter(|exchange| exchange.is_stream())
        .or_skip("the server answers with JSON, not with streams")?;
    let times: Vec<_> =
        stream.events().iter().filter(|a| a.event.payload().is_some()).map(|a| a.at).collect();
    let ([first, _, .., last], Some(sent)) = (&times[..], stream.sent_at()) else {
        return skip(format!("{tool} sent too few events to time"));
    };
    let took = last.saturating_sub(sent);
    skip_if(took < LEAST_DURATION, format!("{tool} ends too soon to time its events"))?;
    // A tool may report all its progress at the end, but then the head of its stream comes earlier.
    let start = stream
        .responded_at()
        .filter(|_| !stream.response().is_some_and(|head| head.is_proxied()))
        .unwrap_or(*first);
    if *last - start > took / 20 {
        return Ok(());
    }
    let what = format!(
        "all {} events of a call of {} ms arrived together at its end",
        times.len(),
        took.as_millis()
    );
    fail(held_back(s, &stream, &what)?)
}

fn held_back(s: &Peer, stream: &Exchange, what: &str) -> Verdict<Violation> {
    let (culprit, remedy) = match s.http()?.buffering_hint() {
        Some(_) => ("a buffering proxy holds the stream back", BUFFERING_REMEDY),
        None => (
            "the server, or a proxy before it, is buffering the stream",
            "flush the head and each event, and do not compress streams",
        ),
    };
    Ok(about(stream, format!("{what}: {culprit}")).remedy(remedy).unconfirmed())
}
