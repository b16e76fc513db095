//! Streams that end before their response: resumed in the handshake era, and sent anew after it.

use futures_util::stream;
use protocol::framing::sse::Event;
use reference::http::Piece;

use crate::common::outcome::after_error;
use crate::http::client::{is_bare_get, needs_get_stream};
use crate::prelude::*;

const TOOL: &str = "interrupted";
const FIRST_ID: &str = "stream/7:a+b=";
const SECOND_ID: &str = "stream/7:c";
/// Longer than the second that clients commonly wait by default.
const LONG_RETRY: Duration = Duration::from_millis(1500);

pub fn register(suite: &mut Suite) {
    use resume::*;
    suite.client(CLIENT_POLLS, stream_closed_with_retry).also([CLIENT_HONOURS_RETRY, CLIENT_LAST_EVENT_ID]);
    suite.client(CLIENT_LAST_EVENT_ID, stream_closed_again_and_again);
    suite.client(CLIENT_HONOURS_RETRY, get_stream_closed_with_retry);
    suite.client(CLIENT_STOPS_WHEN_ANSWERED, streams_that_are_over).also(robustness::NEEDS_NO_EXTRAS);
    suite.client(REISSUE_NEW_ID, broken_stream);
}

/// An event that gives a stream a place to resume from. Only 2025-11-25 has one with empty data.
fn marker(revision: Revision, id: &'static str, retry: Duration) -> Piece {
    let log = json!({"jsonrpc": "2.0", "method": Method::Log.as_str(), "params": {"level": "info", "data": "Working."}});
    let data = if revision == Revision::V2025_11_25 { String::new() } else { log.to_string() };
    Piece::Event(Event {
        id: Some(id.into()),
        retry: u64::try_from(retry.as_millis()).ok(),
        ..Event::message(data)
    })
}

/// The first call of the tool gets the first of `parts` as its stream, each resumption the next, and the one
/// after those the response. There is no other GET stream.
fn interrupting(parts: Vec<Vec<Piece>>) -> ScriptedServer {
    let (parts, id) = (RefCell::new(parts.into_iter()), Cell::new(None));
    let layer = instead(move |request| {
        let is_first = request.message["params"]["name"] == TOOL
            && id.replace(Some(request.message["id"].clone())).is_none();
        if !is_first && !request.head.headers.has(header::LAST_EVENT_ID) {
            return None;
        }
        let response = || {
            let response =
                json!({"jsonrpc": "2.0", "id": id.replace(Some(Value::Null)), "result": done().ok()});
            vec![Piece::Event(Event {
                id: Some("stream/7:end".into()),
                ..Event::message(response.to_string())
            })]
        };
        Some(Response::stream(stream::iter(parts.borrow_mut().next().unwrap_or_else(response))))
    });
    ScriptedServer::new()
        .listing(json!({"name": TOOL}))
        .layer(layer)
        .http_with(|http| http.get_stream = false)
        .unlawful()
        .brief()
}

/// The exchange of the call, and each try to resume it.
fn attempts<'v>(c: &Client, record: &'v LaunchRecord) -> Verdict<(&'v Exchange, Vec<&'v Exchange>)> {
    let at = first_call(record, TOOL)?.exchange.or_skip("the call came by no exchange")?;
    // As many as in the plain run are for the stream that belongs to no request. One may have come too late for it.
    let mut usual = c.plain().mcp_exchanges().filter(|exchange| is_bare_get(exchange)).count().max(1);
    let mut attempts = Vec::new();
    for (index, exchange) in record.exchanges.iter().enumerate().filter(|(_, exchange)| exchange.is_mcp) {
        if is_bare_get(exchange) && usual > 0 {
            usual -= 1;
        } else if index > at
            && (is_bare_get(exchange) || exchange.request().headers.has(header::LAST_EVENT_ID))
        {
            attempts.push(&**exchange);
        }
    }
    Ok((&record.exchanges[at], attempts))
}

fn name_the_last_event(call: &Exchange, attempts: &[&Exchange]) -> Verdict {
    let last_in = |exchange: &Exchange| exchange.events().iter().rev().find_map(|it| it.event.id.clone());
    let mut last = last_in(call).unwrap_or_default();
    // A client that never names an event may only be trying the other stream again.
    if !attempts.iter().any(|attempt| attempt.request().headers.has(header::LAST_EVENT_ID)) {
        return skip("the client does not resume a stream");
    }
    for (nth, attempt) in attempts
        .iter()
        .enumerate()
        .take_while(|(_, attempt)| attempt.header(header::LAST_EVENT_ID) != Some("stream/7:end"))
    {
        let (sent, wanted) =
            (attempt.header(header::LAST_EVENT_ID), String::from_utf8_lossy(&last).into_owned());
        ensure(attempt.request().method == Verb::GET, || {
            attempt.violation(format!("the client tried to resume a stream by {}", attempt.request().method))
        })?;
        ensure(sent == Some(&wanted), || {
            let found = sent.map_or("no Last-Event-ID".into(), |sent| format!("Last-Event-ID: {sent}"));
            attempt
                .violation(format!(
                    "try {} to resume a stream has {found}, but the last event had the id {wanted}",
                    nth + 1
                ))
                .unconfirmed()
        })?;
        match last_in(attempt) {
            Some(id) if id == "stream/7:end" => break,
            newer => last = newer.unwrap_or(last),
        }
    }
    Ok(())
}

async fn stream_closed_with_retry(c: &Client) -> Verdict {
    needs_calls(c)?;
    let record = c.launch(interrupting(vec![vec![marker(c.revision(), FIRST_ID, LONG_RETRY)]])).await?;
    let (call, attempts) = attempts(c, &record)?;
    c.record(resume::CLIENT_LAST_EVENT_ID, name_the_last_event(call, &attempts));
    let Some(first) = attempts.iter().find(|attempt| attempt.request().headers.has(header::LAST_EVENT_ID))
    else {
        c.record(resume::CLIENT_HONOURS_RETRY, skip("the client does not resume a stream"));
        return fail(
            call.violation(
                "the server closed a stream after an event with an id, and the client did not resume it",
            )
            .unconfirmed(),
        );
    };
    c.record(resume::CLIENT_HONOURS_RETRY, honours_retry(call, first));
    expect_next_step(c, &record, "a response on a resumed stream")
}

fn honours_retry(closed: &Exchange, next: &Exchange) -> Verdict {
    // Counted from when the field was sent, which is before the client can have read it.
    let waited = next.stamp.at.saturating_sub(closed.events().first().map_or(closed.stamp.at, |it| it.at));
    ensure(waited >= LONG_RETRY * 9 / 10, || {
        let message = format!(
            "the client reconnected to the stream of {} after {} ms, despite retry: {}",
            closed.describe(),
            waited.as_millis(),
            LONG_RETRY.as_millis()
        );
        closed.violation(message).showing(next.request_evidence())
    })
}

fn gets(record: &LaunchRecord) -> impl Iterator<Item = &Exchange> + Clone {
    record.mcp_exchanges().filter(|exchange| exchange.request().method == Verb::GET)
}

async fn get_stream_closed_with_retry(c: &Client) -> Verdict {
    needs_calls(c).and(needs_get_stream(c))?;
    let (usual, mut only) = (gets(c.plain()).count(), Some(marker(c.revision(), FIRST_ID, LONG_RETRY)));
    let once = instead(move |request| {
        (request.head.method == Verb::GET).then(|| match only.take() {
            Some(marker) => Response::stream(stream::iter([marker])),
            None => Response::empty(StatusCode::METHOD_NOT_ALLOWED),
        })
    });
    let scripted =
        ScriptedServer::new().layer(once).unlawful().brief().tool("pauses", async move |incoming| {
            incoming.launch.until(LONG_RETRY * 4 / 3, |record| gets(record).count() > usual).await;
            done()
        });
    let record = c.launch(scripted).await?;
    match (gets(&record).next(), gets(&record).nth(usual)) {
        (Some(closed), Some(next)) => honours_retry(closed, next),
        _ => skip("the client does not reconnect to its GET stream"),
    }
}

/// The first GET that names an event of a stream which had delivered its response, and that stream.
fn needless_resumption(record: &LaunchRecord) -> Option<(&Exchange, &Exchange)> {
    gets(record).find_map(|get| {
        let named = get.request().headers.get(header::LAST_EVENT_ID)?;
        let ends_with_it =
            |post: &&Exchange| post.events().last().is_some_and(|last| last.event.id.as_ref() == Some(named));
        let post = record.mcp_exchanges().find(ends_with_it)?;
        record.response_to(post.message()?).map(|_| (get, post))
    })
}

/// Each stream of a POST ends with its response, and each GET stream at once.
async fn streams_that_are_over(c: &Client) -> Verdict {
    /// More than this in one pause is a loop with no delay.
    const MAX_GETS: usize = 30;
    let mut scripted = ScriptedServer::new().listing(json!({"name": "succeeds"}));
    if after_error(c).await?.goes_on {
        scripted = scripted.tool("fails", async |_| Err(Refusal::invalid_params("No")));
    }
    let empty =
        instead(|request| (request.head.method == Verb::GET).then(|| Response::stream(stream::empty())));
    let scripted = scripted.layer(empty).unlawful().brief().tool("pauses", async |incoming| {
        let has_shown =
            |record: &LaunchRecord| gets(record).count() > MAX_GETS || needless_resumption(record).is_some();
        incoming.launch.until(LONG_RETRY, has_shown).await;
        done()
    });
    let record = c.launch(scripted).await?;
    first_call(&record, "pauses")?;
    if let Some((get, post)) = needless_resumption(&record) {
        let message =
            format!("the client tried to resume the stream of {} after its response", post.describe());
        return fail(
            post.violation(message).showing(get.evidence()).remedy("resume only while a response is due"),
        );
    }
    if let Some(excess) = gets(&record).nth(MAX_GETS) {
        let message =
            format!("when its GET stream ended at once, the client opened it {MAX_GETS} times with no delay");
        c.record(robustness::NEEDS_NO_EXTRAS, fail(excess.violation(message).key("reconnects")));
    }
    Ok(())
}

async fn stream_closed_again_and_again(c: &Client) -> Verdict {
    needs_calls(c)?;
    let marked = |id| vec![marker(c.revision(), id, Duration::from_millis(50))];
    let record = c.launch(interrupting(vec![marked(FIRST_ID), marked(SECOND_ID), Vec::new()])).await?;
    let (call, attempts) = attempts(c, &record)?;
    name_the_last_event(call, &attempts)
}

/// The stream has no event id and no retry field, since either would invite the client to resume it.
async fn broken_stream(c: &Client) -> Verdict {
    needs_calls(c)?;
    let news = json!({"jsonrpc": "2.0", "method": "notifications/com.example/working"});
    let record = c
        .launch(interrupting(vec![vec![Piece::Event(Event::message(news.to_string())), Piece::Cut]]))
        .await?;
    let (call, attempts) = attempts(c, &record)?;
    let calls: Vec<_> = record.calls(TOOL).take(2).collect();
    match (&calls[..], attempts.first()) {
        ([first, second], _) => ensure(first.id != second.id, || {
            shown("a request whose stream broke was sent again with the same id", [*first, *second])
        }),
        (_, Some(attempt)) => {
            let message =
                "the client tried to pick up a broken stream by GET, and did not send its request again";
            fail(call.violation(message).showing(attempt.evidence()).key("resumed").warn_only())
        }
        _ => skip("the client leaves it to its caller to send a request again"),
    }
}
