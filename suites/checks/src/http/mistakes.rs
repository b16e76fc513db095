//! A client's mistake, which a server may serve or refuse, but should not take for a failure of its own.

use crate::common::http::*;

const NOT_500: [Req; 2] = [http::MISTAKE_NOT_500, sse::MISTAKE_NOT_500];

pub fn register(suite: &mut Suite) {
    suite.rule(NOT_500, Reads::Http, HttpRule(mistaken_message_gets_no_500));
    suite
        .server(NOT_500, mistakes_in_http)
        .also([robustness::INVALID_INPUT, http::SURVIVES_DISCONNECT])
        .alone();
}

fn blames_itself(what: &str) -> Violation {
    Violation::new(format!("{what} got HTTP 500, so clients retry it and monitoring counts a server failure"))
        .key(what)
        .remedy("answer a client's mistake with a 4xx status, or with a JSON-RPC error under 200")
}

/// A request whose HTTP a scenario has changed is left to that scenario.
fn mistaken_message_gets_no_500(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    let (Step::Body(body), Some(status), false) = (step, exchange.status(), exchange.is_probe) else {
        return;
    };
    let is_clients_fault = || {
        let code = serde_json::from_slice::<Value>(body).ok().and_then(|body| body["error"]["code"].as_i64());
        matches!(
            code,
            Some(code::PARSE_ERROR | code::INVALID_PARAMS..=code::INVALID_REQUEST | code::RESOURCE_NOT_FOUND)
        )
    };
    let is_unknown = |message: &Rc<Message>| !message.is_response() && message.envelope.known.is_none();
    let what = match &exchange.messages[..] {
        _ if status != 500 => return,
        [] if exchange.is(Verb::POST) => "a body that is no JSON-RPC message",
        // It may be refused for want of room, whatever else is wrong with it.
        [opening] if opening.is(Method::Initialize) => return,
        _ if !exchange.stamp.lawful => "an invalid message",
        messages if messages.iter().any(is_unknown) => "a message with an unknown method",
        _ if is_clients_fault() => "a request that the server itself calls invalid",
        _ => return,
    };
    out.fail(NOT_500, blames_itself(what));
}

async fn mistakes_in_http(s: &Server) -> Verdict {
    let with = |name: &str, value: &'static str| Overrides::default().header(name, value);
    let without = |name: &str| Overrides { remove: vec![name.into()], ..Overrides::default() };
    for (what, overrides) in [
        ("a POST without Accept", without(header::ACCEPT)),
        ("a POST that accepts only HTML", with(header::ACCEPT, "text/html")),
        ("a POST without Content-Type", without(header::CONTENT_TYPE)),
        ("a POST of text/plain", with(header::CONTENT_TYPE, "text/plain")),
        ("a POST with a malformed Content-Type", with(header::CONTENT_TYPE, ";=")),
    ] {
        judge(s, what, &*post(s, s.cheap_request().into_json().to_string(), overrides)?).await?;
    }
    let mut bare = vec![
        ("a HEAD request", Verb::HEAD, Overrides::default()),
        ("an OPTIONS request", Verb::OPTIONS, Overrides::default()),
    ];
    if s.transport() == Transport::Http && !s.revision().is_stateless() {
        mistaken_openings(s).await?;
        bare.push(("a GET that accepts only JSON", Verb::GET, with(header::ACCEPT, "application/json")));
        bare.push(("a GET with a made-up Last-Event-ID", Verb::GET, with(header::LAST_EVENT_ID, "made up")));
    }
    if s.http()?.session_id().is_some() {
        bare.push(("a GET without the session id", Verb::GET, without(header::SESSION_ID)));
        bare.push(("a DELETE without the session id", Verb::DELETE, without(header::SESSION_ID)));
    }
    for (what, verb, overrides) in bare {
        judge(s, what, &*start_bare(s, verb, overrides)?).await?;
    }
    skip("none of our mistaken requests got a status in time")
}

/// A POST with no session takes a path of its own through a server.
async fn mistaken_openings(s: &Server) -> Verdict {
    let (stranger, newest) = (s.unopened(s.revision()).await?, Era::Stateless.newest().as_str());
    let discover = (stranger.request(Method::Discover).meta(meta_key::PROTOCOL_VERSION, newest))
        .meta(meta_key::CLIENT_CAPABILITIES, json!({}));
    for (what, body) in [
        ("a first POST that is not JSON", "{".into()),
        // A client of both eras falls back to the handshake only on a 4xx.
        ("server/discover, with which newer clients open,", discover.into_json().to_string()),
        ("a ping ahead of initialize", stranger.request(Method::Ping).into_json().to_string()),
    ] {
        judge(s, what, &*post(&stranger, body, Overrides::default())?).await?;
    }
    Ok(())
}

fn post(s: &Peer, body: String, overrides: Overrides) -> Verdict<Rc<Exchange>> {
    let http = Some(Box::new(Overrides { unjudged: true, ..overrides }));
    let exchange = s.raw(Outgoing { http, ..Outgoing::unlawful(body) })?.exchange();
    exchange.or_skip("it needs an HTTP transport")
}

async fn judge(s: &Server, what: &str, exchange: &Exchange) -> Verdict {
    let outlived = async {
        // A POST that is served is read to its end: hanging up has a check of its own.
        let is_over = |exchange: &Exchange| exchange.response().is_some() && !exchange.is(Verb::POST);
        s.awaits(exchange, a_moment(s), is_over).await.map_err(|stop| stop.after(what))?;
        exchange.abandon();
        s.still_serves(what).await
    };
    let outlived = outlived.await;
    let we_hung_up = exchange.is_stream() && exchange.is(Verb::GET);
    s.record(if we_hung_up { http::SURVIVES_DISCONNECT } else { robustness::INVALID_INPUT }, outlived)?;
    let Some(status) = exchange.status() else { return Ok(()) };
    s.record(NOT_500, ensure(status != 500, || blames_itself(what).showing(exchange.evidence())))
}
