//! Streamable HTTP in the handshake era: the session and version headers, and the end of a session.

use bytes::Bytes;
use protocol::wire::Step;
use reference::http::layer::around;
use reference::http::{Layer, Request as HttpRequest};

use crate::common::outcome::{after_error, succeeded};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    let judges = [session::ID_SENT_BACK, http::VERSION_HEADER_LEGACY, http::VERSION_HEADER_NEGOTIATED];
    suite.rule(judges, Reads::Http, SessionHeaders::default());
    suite.client(session::ID_SENT_BACK, unusual_session_id).shared();
    suite.client(session::REINITIALIZE_ON_404, session_that_expires);
    suite.client(session::DELETE_WHEN_DONE, end_of_the_plain_run);
}

#[derive(Clone, Default)]
struct SessionHeaders {
    issued: Option<Bytes>,
    is_open: bool,
    has_expired: bool,
}

impl Rule for SessionHeaders {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, out: &mut Checks) {
        if exchange.carries(Method::Initialize) {
            let issued = exchange.response().and_then(|head| head.headers.get(header::SESSION_ID));
            return self.issued = issued.cloned().or(self.issued.take());
        }
        self.has_expired |=
            exchange.code() == Some(404) && exchange.request().headers.has(header::SESSION_ID);
        let Some(negotiated) = talk.revision.filter(|_| talk.negotiated && matches!(step, Step::Request))
        else {
            return;
        };
        // A GET may have left before the answer to `initialize` arrived.
        self.is_open |= !exchange.messages.is_empty();
        if !self.is_open
            || self.has_expired
            || !exchange.is_ordinary()
            || exchange.message().is_some_and(|it| is_stateless(it))
        {
            return;
        }
        self.issued.iter().for_each(|issued| names_its_session(exchange, issued, out));
        if negotiated >= Revision::V2025_06_18 {
            names_its_version(exchange, negotiated, out);
        }
    }
}

fn names_its_session(exchange: &Exchange, issued: &Bytes, out: &mut Checks) {
    let sent = exchange.request().headers.get(header::SESSION_ID);
    out.check(session::ID_SENT_BACK, sent == Some(issued), || {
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

/// A rule judges what comes back.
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
    c.launch(ScriptedServer::new().layer(decorate)).await?;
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
            sleep(Timing::REQUESTS_UNDER_WAY).await;
        } else if id.is_none() || id != *ended.borrow() {
            return next.run(request).await;
        }
        Response::refusal(StatusCode::NOT_FOUND, "There is no such session")
    })
}

async fn session_that_expires(c: &Client) -> Verdict {
    needs_calls(c)?;
    let scripted = ScriptedServer::new().listing(json!({"name": "expires"})).brief();
    let record =
        c.launch(scripted.layer(expiring(|request| request.message["params"]["name"] == "expires"))).await?;
    // A client may be gone by the time that its call is refused, as its GET met the 404 first.
    let mut candidates =
        record.exchange_of(first_call(&record, "expires")?).into_iter().chain(record.mcp_exchanges());
    let refused = candidates
        .find(|exchange| exchange.code() == Some(404) && exchange.request().headers.has(header::SESSION_ID));
    let refused = refused.or_skip("the call named no session")?;
    let mut later = record
        .mcp_exchanges()
        .skip_while(|exchange| !std::ptr::eq(*exchange, refused))
        .skip(1)
        .filter(|exchange| exchange.sent_at() >= refused.ended_at.get());
    let opening = later.clone().find(|exchange| exchange.carries(Method::Initialize));
    let (next, flaw) =
        match (opening, later.find(|exchange| exchange.message().is_some_and(|m| is_operation(m)))) {
            (Some(opening), _) if !opening.request().headers.has(header::SESSION_ID) => return Ok(()),
            (Some(opening), _) => (opening, "sent initialize with the id of the ended session"),
            (None, Some(next)) if next.request().headers.has(header::SESSION_ID) => {
                (next, "went on with the same session id, and never sent a new initialize")
            }
            (None, Some(next)) => (next, "went on without a new initialize"),
            (None, None) => return gave_up_its_session(c, &record, refused).await,
        };
    let violation = refused.violation(format!("after status 404 for its session, the client {flaw}"));
    fail(violation.showing(refused.quote_response()).showing(next.request_evidence()))
}

/// A driver that stops at every failed call may have a client that would open a session for the next one.
async fn gave_up_its_session(c: &Client, record: &LaunchRecord, refused: &Exchange) -> Verdict {
    let message =
        format!("after status 404 for its session, the client started no new one: it {}", record.end);
    let violation =
        refused.violation(message).showing(refused.quote_response()).showing([record.quote_end()]);
    let violation = violation.remedy("send a new initialize with no session id, and go on").unconfirmed();
    fail(if after_error(c).await?.goes_on { violation } else { violation.warn_only() })
}

async fn end_of_the_plain_run(c: &Client) -> Verdict {
    let record = c.plain();
    skip_if(!record.was_opened() || record.exit().is_none(), "the driver does not come to an end by itself")?;
    skip_if(!succeeded(record) && !record.called(NEXT_STEP), "the driver fails before it is done")?;
    ensure(record.mcp_exchanges().any(|exchange| exchange.request().method == Verb::DELETE), || {
        record.violation("the client exited without ending its session by DELETE")
    })
}
