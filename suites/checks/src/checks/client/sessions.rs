//! Streamable HTTP in the handshake era: the session and version headers, and the end of a session.

use std::cell::RefCell;
use std::time::Duration;

use bytes::Bytes;
use engine::venue::Exchange;
use protocol::http::{Method as Verb, StatusCode, header};
use reference::http::layer::around;
use reference::http::{Layer, Request as HttpRequest, Response};

use super::http::streamable;
use super::outcome::{after_error, succeeded};
use super::steps::{first_call, is_operation, is_stateless, needs_calls};
use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    let judges = [session::ID_SENT_BACK, http::VERSION_HEADER_LEGACY, http::VERSION_HEADER_NEGOTIATED];
    suite.review(judges, headers_follow_the_handshake);
    suite.client(session::ID_SENT_BACK, unusual_session_id).shared();
    suite.client(session::REINITIALIZE_ON_404, session_that_expires);
    suite.client(session::DELETE_WHEN_DONE, end_of_the_plain_run);
}

fn issued_by(exchange: &Exchange) -> Option<&Bytes> {
    exchange.response.as_ref().filter(|_| exchange.is(Method::Initialize))?.headers.get(header::SESSION_ID)
}

fn headers_follow_the_handshake(visit: &Visit, out: &mut Checks) {
    let (mut issued, mut is_open, mut has_expired) = (Vec::new(), false, false);
    for exchange in streamable(visit) {
        if exchange.is(Method::Initialize) {
            issued.extend(issued_by(exchange));
            (is_open, has_expired) = (false, false);
            continue;
        }
        let Some(negotiated) = exchange.negotiated else { continue };
        // A GET may have left before the answer to `initialize` arrived.
        is_open |= !exchange.messages.is_empty();
        if !is_open || has_expired || exchange.message().is_some_and(|message| is_stateless(message)) {
            continue;
        }
        if !issued.is_empty() {
            names_its_session(exchange, &issued, out);
        }
        if negotiated >= Revision::V2025_06_18 {
            names_its_version(exchange, negotiated, out);
        }
        has_expired = exchange.status() == Some(404) && exchange.request.headers.has(header::SESSION_ID);
    }
}

fn names_its_session(exchange: &Exchange, issued: &[&Bytes], out: &mut Checks) {
    let sent = exchange.request.headers.get(header::SESSION_ID);
    out.check(session::ID_SENT_BACK, sent.is_some_and(|id| issued.contains(&id)), || {
        let flaw =
            if sent.is_some() { "a session id that the server did not issue" } else { "no Mcp-Session-Id" };
        exchange.violation(format!("{} has {flaw}", exchange.describe())).key(exchange.describe())
    });
}

fn names_its_version(exchange: &Exchange, negotiated: Revision, out: &mut Checks) {
    let (what, sent) = (exchange.describe(), exchange.header(header::VERSION));
    out.check(http::VERSION_HEADER_LEGACY, sent.is_some(), || {
        exchange.violation(format!("{what} has no {}", header::VERSION)).key(&what)
    });
    if let Some(sent) = sent {
        out.check(http::VERSION_HEADER_NEGOTIATED, sent == negotiated.as_str(), || {
            exchange
                .violation(format!("{what} has {}: {sent}, but {negotiated} was negotiated", header::VERSION))
        });
    }
}

/// The review judges what comes back.
async fn unusual_session_id(c: &Client) -> Verdict {
    const PREFIX: &[u8] = br#"Aa!"%2F+,/:;=?@[\]~"#;
    let decorate = around(async |mut request, next| {
        let headers = &mut request.head.headers;
        if let Some(id) = headers.get(header::SESSION_ID).and_then(|id| id.strip_prefix(PREFIX)) {
            headers.set(header::SESSION_ID, id.to_vec());
        }
        let mut response = next.run(request).await;
        if let Some(id) = response.head.headers.get(header::SESSION_ID) {
            response.head.headers.set(header::SESSION_ID, [PREFIX, id].concat());
        }
        response
    });
    c.visit(Stage::new().layer(decorate)).await?;
    skip("the client sent nothing after initialize")
}

/// Ends the session of the first request for which `fatal` holds.
pub fn expiring(fatal: fn(&HttpRequest) -> bool) -> impl Layer {
    let ended = RefCell::new(None::<Bytes>);
    around(async move |request, next| {
        let id = request.head.headers.get(header::SESSION_ID).cloned();
        if fatal(&request) && ended.borrow().is_none() {
            ended.replace(id.clone());
            // Requests that are already under way arrive in this time, and are not held against the client.
            tokio::time::sleep(Duration::from_millis(200)).await;
        } else if id.is_none() || id != *ended.borrow() {
            return next.run(request).await;
        }
        Response::refusal(StatusCode::NOT_FOUND, "There is no such session")
    })
}

async fn session_that_expires(c: &Client) -> Verdict {
    needs_calls(c)?;
    let stage = Stage::new().listing(json!({"name": "expires"})).brief();
    let visit =
        c.visit(stage.layer(expiring(|request| request.message["params"]["name"] == "expires"))).await?;
    // A client may be gone by the time that its call is refused, as its GET met the 404 first.
    let mut candidates =
        visit.exchange_of(first_call(&visit, "expires")?).into_iter().chain(visit.mcp_exchanges());
    let refused = candidates
        .find(|exchange| exchange.status() == Some(404) && exchange.request.headers.has(header::SESSION_ID));
    let Some(refused) = refused else { return skip("the call named no session") };
    let mut later = visit
        .mcp_exchanges()
        .skip_while(|exchange| !std::ptr::eq(*exchange, refused))
        .skip(1)
        .filter(|exchange| Some(exchange.at) >= refused.ended);
    let opening = later.clone().find(|exchange| exchange.is(Method::Initialize));
    let (next, flaw) =
        match (opening, later.find(|exchange| exchange.message().is_some_and(|m| is_operation(m)))) {
            (Some(opening), _) if !opening.request.headers.has(header::SESSION_ID) => return Ok(()),
            (Some(opening), _) => (opening, "sent initialize with the id of the ended session"),
            (None, Some(next)) if next.request.headers.has(header::SESSION_ID) => {
                (next, "went on with the same session id, and never sent a new initialize")
            }
            (None, Some(next)) => (next, "went on without a new initialize"),
            (None, None) => return gave_up_its_session(c, &visit, refused).await,
        };
    let violation = refused.violation(format!("after status 404 for its session, the client {flaw}"));
    fail(violation.showing(refused.response_exhibit()).showing(next.evidence()))
}

/// A driver that stops at every failed call may have a client that would open a session for the next one.
async fn gave_up_its_session(c: &Client, visit: &Visit, refused: &Exchange) -> Verdict {
    let message =
        format!("after status 404 for its session, the client started no new one: it {}", visit.end);
    let violation =
        refused.violation(message).showing(refused.response_exhibit()).showing([visit.end_exhibit()]);
    let violation = violation.remedy("send a new initialize with no session id, and go on").tentative();
    fail(if after_error(c).await?.goes_on { violation } else { violation.mild() })
}

async fn end_of_the_plain_run(c: &Client) -> Verdict {
    let visit = c.plain();
    if !visit.was_opened() || visit.exit().is_none() {
        return skip("the driver does not come to an end by itself");
    }
    if !succeeded(visit) && !visit.called(NEXT_STEP) {
        return skip("the driver fails before it is done");
    }
    ensure(visit.mcp_exchanges().any(|exchange| exchange.request.method == Verb::DELETE), || {
        visit.violation("the client exited without ending its session by DELETE")
    })
}
