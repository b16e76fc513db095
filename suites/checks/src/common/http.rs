//! What the checks of HTTP servers have in common.

pub use crate::prelude::*;
pub use engine::connection::{Cut, Overrides};
pub use protocol::framing::sse::{Event, Item};
pub use protocol::judge::HttpRule;
pub use protocol::wire::{End, Step};

pub use super::exchanges::about;
use super::survey::Survey;

/// Sends a request, and returns its exchange without waiting.
pub fn start(request: Request) -> Verdict<Rc<Exchange>> {
    request.start()?.exchange().or_skip("it needs an HTTP transport")
}

/// The status, which is owed within the time-out.
pub async fn status_of(s: &Peer, exchange: &Exchange) -> Verdict<u16> {
    Ok(s.head_of(exchange).await?.status.as_u16())
}

/// Sends a GET or DELETE, and hangs up once its status is in.
pub async fn knock(s: &Peer, verb: Verb, overrides: Overrides) -> Verdict<(u16, Rc<Exchange>)> {
    let exchange = start_bare(s, verb, overrides)?;
    let status = status_of(s, &exchange).await?;
    exchange.abandon();
    Ok((status, exchange))
}

/// How long a prompt server takes to begin or end a response. A verdict that rests on it is unconfirmed.
pub fn a_moment(s: &Peer) -> Duration {
    (s.grace() * 2).max(Timing::MOMENT)
}

/// Hangs up once the status is in, or after a moment: some servers send the head of a stream only with its
/// first event.
pub async fn prompt_status(s: &Peer, exchange: &Exchange) -> Verdict<Option<u16>> {
    s.awaits_head(exchange, a_moment(s)).await?;
    exchange.abandon();
    Ok(exchange.status().map(u16::from))
}

/// Starts a request with no body, whose answer the rules do not read as messages.
pub fn start_bare(s: &Peer, verb: Verb, overrides: Overrides) -> Verdict<Rc<Exchange>> {
    s.http_request(verb, Overrides { unjudged: true, ..overrides })
}

/// The first request of a conversation.
pub fn opening(s: &Peer) -> Request<'_> {
    if s.revision().is_stateless() {
        s.request(Method::Discover)
    } else {
        s.initialize(s.revision().as_str())
    }
}

/// The session's GET stream, if the server offers one.
pub async fn get_stream(s: &Peer) -> Verdict<Rc<Exchange>> {
    // The GET leaves ahead of any later request.
    s.barrier().await?;
    let stream = s.http()?.listening().filter(|stream| stream.is_stream());
    stream.or_skip("the server offers no GET stream")
}

/// Makes a breach only warn if `is_weak`.
pub fn warn_only_if(is_weak: bool, verdict: Verdict) -> Verdict {
    verdict.map_err(|stop| match stop {
        Stop::Violation(violation) => violation.warn_only_if(is_weak).into(),
        stop => stop,
    })
}

pub fn expect_status(reply: &Reply, status: u16, what: &str) -> Verdict {
    ensure(reply.http_status == Some(status), || {
        reply.violation(format!("{what} got {}, not HTTP {status}", told(reply))).key(what)
    })
}

pub fn expect_status_and_code(reply: &Reply, status: u16, code: i64, what: &str) -> Verdict {
    ensure(reply.http_status == Some(status) && reply.error_code() == Some(code), || {
        reply.violation(format!("{what} got {}, not HTTP {status} with error {code}", told(reply))).key(what)
    })
}

/// A reply in words, with its status even where that is 200.
pub fn told(reply: &Reply) -> String {
    match reply.http_status {
        Some(status @ ..300) if reply.response.is_some() => format!("HTTP {status} with {reply}"),
        _ => reply.to_string(),
    }
}

/// The message in an event; `Null` if there is none.
pub fn message_in(event: &Event) -> Value {
    event.payload().and_then(|data| serde_json::from_slice(data).ok()).unwrap_or_default()
}

pub fn is_response(message: &Value) -> bool {
    message.get("result").or(message.get("error")).is_some()
}

pub fn has_response(exchange: &Exchange) -> bool {
    exchange.events().iter().rev().any(|arrival| is_response(&message_in(&arrival.event)))
}

/// Whether the stream has had the response to the request with this id.
pub fn answers(stream: &Exchange, id: &str) -> bool {
    let is_answer = |message: Value| is_response(&message) && message["id"] == id;
    stream.events().iter().any(|arrival| is_answer(message_in(&arrival.event)))
}

/// Resumes a stream, and hangs up after `wait` or once `suffices`. The rules do not see what is replayed.
pub async fn resume_from(
    s: &Peer,
    last_id: bytes::Bytes,
    cut: Option<Cut>,
    wait: Duration,
    suffices: impl Fn(&Exchange) -> bool,
) -> Verdict<Rc<Exchange>> {
    let overrides =
        Overrides { cut, unjudged: true, ..Overrides::default() }.header(header::LAST_EVENT_ID, last_id);
    let mut tries = 0;
    loop {
        let exchange = s.http_request(Verb::GET, overrides.clone())?;
        s.awaits(&exchange, wait, &suffices).await?;
        exchange.abandon();
        tries += 1;
        // The server may not have noticed yet that the first socket is closed.
        if exchange.status().is_none_or(|status| status != 409) || tries == 3 {
            return Ok(exchange);
        }
        sleep(s.grace()).await;
    }
}

/// A tool that reports progress, and that can be called several times at once.
pub fn progressing(survey: &Survey) -> Verdict<&Tool> {
    let tool = survey.all(Hint::Progress).find(|tool| tool.is_self_contained());
    tool.ok_or_else(|| survey.lacks("reports progress and ends soon"))
}

/// A tool whose call can be caught while it runs.
pub fn lasting(survey: &Survey) -> Option<&Tool> {
    progressing(survey).ok().or_else(|| survey.all(Hint::Slow).find(|tool| tool.is_self_contained()))
}

pub fn call_with_progress<'a>(s: &'a Peer, tool: &Tool, token: &str) -> Request<'a> {
    tool.call(s).meta(meta_key::PROGRESS_TOKEN, token)
}

/// Skips what binds only a server with no handshake revision.
pub fn needs_stateless_only(s: &Server) -> Verdict {
    skip_if(s.run().profile.is_dual_era(), "it binds only a server that speaks no revision before 2026-07-28")
}
