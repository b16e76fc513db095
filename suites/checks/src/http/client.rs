//! Streamable HTTP and HTTP+SSE: what every request of a client looks like.

use protocol::http::{EVENT_STREAM, JSON};
use protocol::wire::Step;
use reference::http::{MESSAGES_PATH, SSE_PATH};

use crate::prelude::*;

static BODY_RULES: [Req; 2] = [http::POST_BODY, http::POST_BODY_LEGACY];

pub fn register(suite: &mut Suite) {
    use crate::http::*;
    let judges =
        [POST_EACH_MESSAGE, POST_ACCEPT, POST_BODY, POST_BODY_LEGACY, GET_ACCEPT, advice::POST_CONTENT_TYPE];
    suite.rule(judges, Reads::Http, RequestForm::default());
    suite.client(SSE_FALLBACK, server_on_the_old_transport);
}

/// The path of the connection's first request, until a redirect allows any.
#[derive(Clone, Default)]
struct RequestForm {
    endpoint: Option<String>,
    is_redirected: bool,
}

impl Rule for RequestForm {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, out: &mut Checks) {
        self.is_redirected |= matches!(exchange.code(), Some(300..400));
        // Before its first message, a client may only be drawing a challenge, or looking for HTTP+SSE.
        let is_looking = exchange.messages.is_empty()
            && (talk.declaration(Role::Client).is_none() || (exchange.is(Verb::GET) && !talk.negotiated));
        if !matches!(step, Step::Request)
            || !exchange.is_ordinary()
            || is_looking
            || talk.transport != Transport::Http
        {
            return;
        }
        let (verb, path) = (&exchange.request().method, exchange.request().path());
        let endpoint = self.endpoint.get_or_insert_with(|| path.into()).trim_end_matches('/');
        if verb == Verb::POST {
            accepts(exchange, http::POST_ACCEPT, &[JSON, EVENT_STREAM], out);
            judge_body(exchange, talk, out);
        } else if verb == Verb::GET {
            accepts(exchange, http::GET_ACCEPT, &[EVENT_STREAM], out);
        }
        if !exchange.messages.is_empty() && !exchange.is_resumption() {
            let is_right =
                verb == Verb::POST && (self.is_redirected || path.trim_end_matches('/') == endpoint);
            out.check(http::POST_EACH_MESSAGE, is_right, || {
                exchange
                    .violation(format!("a message was sent by {verb} to {path}, not by POST to the endpoint"))
            });
        }
    }
}

fn accepts(exchange: &Exchange, requirement: Req, types: &[&str], out: &mut Checks) {
    let lists = |media_type: &str| exchange.request().headers.lists(header::ACCEPT, media_type);
    let missing = types.iter().find(|media_type| !lists(media_type));
    out.check(requirement, missing.is_none(), || {
        let found = exchange
            .header(header::ACCEPT)
            .map_or("no Accept header".into(), |found| format!("Accept: {found}"));
        let message =
            format!("{} has {found}, which does not list {}", exchange.describe(), missing.unwrap_or(&""));
        // A wildcard is not what the text asks for, but HTTP gives it the same meaning.
        exchange.violation(message).key(exchange.describe()).warn_only_if(lists("*/*"))
    });
}

fn judge_body(exchange: &Exchange, talk: &Conversation, out: &mut Checks) {
    let is_stateless = talk.revision.is_some_and(Revision::is_stateless);
    let may_batch = talk.revision == Some(Revision::V2025_03_26);
    let is_array =
        exchange.body.trim_ascii_start().starts_with(b"[") || exchange.messages.iter().any(|it| it.batched);
    let flaw = match &exchange.messages[..] {
        _ if is_array && may_batch => None,
        _ if is_array => Some("an array"),
        [] if exchange.body.is_empty() => Some("empty"),
        [] => Some("not a JSON-RPC message"),
        [only] if only.is_response() && is_stateless => Some("a response"),
        [_] => None,
        _ => Some("more than one message"),
    };
    out.check(BODY_RULES, flaw.is_none(), || {
        exchange.violation(format!("the body of a POST is {}", flaw.unwrap_or_default()))
    });
    out.check(advice::POST_CONTENT_TYPE, exchange.request().headers.content_is(JSON), || {
        exchange.violation(format!("{} does not have Content-Type: {JSON}", exchange.describe()))
    });
}

async fn server_on_the_old_transport(c: &Client) -> Verdict {
    let refusing = async |status: StatusCode| {
        let refuse = instead(move |request| {
            (request.head.method == Verb::POST && request.head.path() == SSE_PATH)
                .then(|| Response::empty(status))
        });
        c.launch(
            ScriptedServer::new()
                .at(SSE_PATH)
                .speaking(Revisions::HANDSHAKE)
                .layer(refuse)
                .unlawful()
                .brief(),
        )
        .await
    };
    let fell_back = |record: &LaunchRecord| record.fetched(MESSAGES_PATH).is_some();
    let statuses = [StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST];
    if !fell_back(&*refusing(statuses[0]).await?) {
        return skip("the client does not fall back to HTTP+SSE, which it need not support");
    }
    for (status, record) in
        statuses[1..].iter().zip(try_join_all(statuses[1..].iter().copied().map(refusing)).await?)
    {
        ensure(fell_back(&record), || {
            record
                .violation(format!(
                    "the client falls back to HTTP+SSE after status 405, but not after {}",
                    status.as_u16()
                ))
                .unconfirmed()
        })?;
    }
    Ok(())
}

/// Whether an exchange is a GET for the stream that belongs to no request.
pub fn is_bare_get(exchange: &Exchange) -> bool {
    exchange.request().method == Verb::GET && !exchange.request().headers.has(header::LAST_EVENT_ID)
}

pub fn needs_get_stream(c: &Client) -> Verdict {
    if c.plain().mcp_exchanges().any(is_bare_get) { Ok(()) } else { skip("the client opens no GET stream") }
}
