//! The HTTP+SSE transport of 2024-11-05.

use crate::common::http::*;
use crate::http::isolation::two_clients;

pub fn register(suite: &mut Suite) {
    suite.rule(sse::TWO_ENDPOINTS, Reads::Http, HttpRule(endpoint_takes_posts));
    suite.rule(sse::ENDPOINT_EVENT, Reads::Http, HttpRule(stream_starts_with_the_endpoint));
    suite.rule(sse::MESSAGE_EVENTS, Reads::Http, HttpRule(messages_come_on_the_stream));
    suite.server(sse::CLOSED_ENDPOINT_REFUSED, post_after_the_stream_closed).alone();
    suite.server(sse::DEPRECATED, transport_is_deprecated);
    // Many such servers have one stream for all clients, and then scenarios would get each other's answers.
    suite.server(sse::CLIENTS_ISOLATED, two_clients).named("two-streams").prerequisite();
}

fn endpoint_takes_posts(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    let opens =
        exchange.is_ordinary() && exchange.messages.iter().any(|message| message.is(Method::Initialize));
    if let (Step::Head, Some(status), true) = (step, exchange.status(), opens)
        && (status.is_success() || status.is_redirection() || matches!(status.as_u16(), 404 | 405))
    {
        out.check(sse::TWO_ENDPOINTS, status.is_success(), || {
            Violation::new(format!(
                "a POST to the endpoint that the server announced got HTTP {}",
                status.as_u16()
            ))
            .remedy("behind a proxy or a path prefix, announce the path that clients see")
        });
    }
}

fn stream_starts_with_the_endpoint(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    if !exchange.is(Verb::GET) || exchange.events().iter().any(|earlier| earlier.event.is_named("endpoint")) {
        return;
    }
    match step {
        Step::Item(Item::Event(event)) if event.is_named("endpoint") => {
            let uri = String::from_utf8_lossy(event.payload().map_or(b"", |data| data.trim_ascii()));
            out.check(sse::ENDPOINT_EVENT, !uri.is_empty() && !uri.contains(['"', '{', ' ', '\n']), || {
                format!("the data of the endpoint event is not a URI: {uri:.80}")
            });
        }
        // Later revisions have clients expect it first, but this one gives no order.
        Step::Message(_) => out.fail(
            sse::ENDPOINT_EVENT,
            Violation::new("a message came before the endpoint event, which clients expect first")
                .warn_only(),
        ),
        Step::Unanswered => {
            let remedy = "send it first and flush it; a buffering proxy may hold it back, unless the stream has `X-Accel-Buffering: no`";
            out.fail(
                sse::ENDPOINT_EVENT,
                Violation::new("the stream opened, but no endpoint event came").remedy(remedy),
            );
        }
        _ => {}
    }
}

fn messages_come_on_the_stream(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    if matches!(step, Step::Message(message) if !message.stamp.in_refusal) {
        out.check(
            sse::MESSAGE_EVENTS,
            exchange.is(Verb::GET),
            || "a message came in the answer to a POST, where clients do not look",
        );
    }
}

async fn post_after_the_stream_closed(s: &Server) -> Verdict {
    let endpoint = async |client: &Peer| {
        let exchange = client.barrier().await?.exchange;
        Ok::<_, Stop>(exchange.map(|exchange| exchange.request().target.clone()))
    };
    let other = s.another().await?;
    let closed = endpoint(&other).await?;
    skip_if(closed == endpoint(s).await?, "the server names one endpoint for all clients")?;
    other.connection.close().await;
    s.settle().await?;
    let post = start(s.cheap_request().over_http(|http| (http.target, http.unjudged) = (closed, true)))?;
    let outcome = match prompt_status(s, &post).await? {
        Some(400..500) => return Ok(()),
        Some(status) => format!("HTTP {status}"),
        None => "no HTTP response".into(),
    };
    let message = format!(
        "a POST to the endpoint of a closed stream got {outcome}, so a client that has lost its stream is not told to open another"
    );
    fail(
        about(&post, message)
            .remedy("forget an endpoint when its stream closes, and answer 404")
            .unconfirmed(),
    )
}

async fn transport_is_deprecated(s: &Server) -> Verdict {
    let stream = s.http()?.listening().or_skip("the server opened no stream")?;
    let message =
        format!("the server speaks {} over HTTP+SSE, which that revision has deprecated", s.revision());
    fail(about(&stream, message).remedy("offer Streamable HTTP, and keep this URL only for old clients"))
}
