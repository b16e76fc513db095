//! How a client of the stateless era finds out what the server speaks.

use engine::launch::End;
use reference::Flow;
use reference::intercept::{on_incoming, on_outgoing};

use crate::common::outcome::expect_success;
use crate::prelude::*;

pub const FUTURE_VERSION: &str = "2099-01-01";
/// More tries of one refused version than this are a loop.
const MAX_TRIES: usize = 10;

pub fn register(suite: &mut Suite) {
    use version::*;
    suite.client(FALLBACK_ON_SILENCE, unanswered_probe);
    suite.client(STDIO_PROBE_FIRST, first_request);
    suite.client(FALLBACK_ANY_ERROR, probe_refused_with_each_code);
    suite.client(HTTP_FALLBACK, probe_refused_with_400);
    suite.client(jsonrpc::RESULT_TYPE_ABSENT, handshake_server).also(ERA_CACHED);
    suite.client(NO_FALLBACK_ON_MODERN_ERROR, stateless_errors);
    suite.client(CLIENT_RETRIES, unsupported_version);
}

async fn first_request(c: &Client) -> Verdict {
    let first = c.plain().by_client().find(|entry| entry.is_request()).or_skip("it sent no request")?;
    ensure(first.is(Method::Discover), || {
        shown(format!("the client opened with {}, not server/discover", method_of(first)), [first])
    })
}

fn needs_both_eras(c: &Client) -> Verdict {
    match c.plain().by_client().next() {
        _ if !c.speaks(Era::Handshake) => skip("the client does not speak the handshake era"),
        Some(first) if is_stateless(first) => Ok(()),
        _ => skip("the client tries initialize first"),
    }
}

fn is_probe(message: &Value) -> bool {
    message.get("id").is_some() && message["params"]["_meta"].get(meta_key::PROTOCOL_VERSION).is_some()
}

/// A server that would take `initialize`, and refuses the first `times` stateless requests with `error`.
fn refusing(error: Value, times: usize) -> ScriptedServer {
    let left = Cell::new(times);
    let refusal = Rc::new(move |request: &Value| {
        let is_refused = is_probe(request) && left.replace(left.get().saturating_sub(1)) > 0;
        is_refused.then(|| json!({"jsonrpc": "2.0", "id": request["id"], "error": error}))
    });
    ScriptedServer::new().speaking(Revisions::ALL).unlawful().brief().prepare(move |scripted, launch| {
        match launch.setting.transport {
            Transport::Stdio => scripted.intercept(on_incoming(move |request, wire| {
                Flow::drop_if(refusal(request).map(|response| wire.send(response)).is_some())
            })),
            _ => scripted.layer(instead(move |request| {
                Some(Response::json(StatusCode::BAD_REQUEST, &refusal(&request.message)?))
            })),
        }
    })
}

fn old_server_refusing(code: i64) -> ScriptedServer {
    refusing(json!({"code": code, "message": "Not before initialize"}), usize::MAX)
}

fn version_error(c: &Client, supported: &str) -> Value {
    let data = json!({"supported": [supported], "requested": c.revision()});
    json!({"code": code::UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data})
}

fn expect_fallback(record: &LaunchRecord, what: &str) -> Verdict {
    ensure(record.of(Method::Initialize).next().is_some(), || {
        let message = format!("after {what}, the client did not fall back to initialize: it {}", record.end);
        record.violation(message).key(what).unconfirmed()
    })
}

async fn probe_refused_with_each_code(c: &Client) -> Verdict {
    needs_both_eras(c)?;
    let codes = [code::METHOD_NOT_FOUND, code::INVALID_PARAMS, code::INVALID_REQUEST, -32000];
    let records = try_join_all(codes.map(|code| c.launch(old_server_refusing(code)))).await?;
    for (code, record) in codes.iter().zip(&records) {
        c.record(
            version::FALLBACK_ANY_ERROR,
            expect_fallback(record, &format!("error {code} in answer to its probe")),
        );
    }
    Ok(())
}

async fn unanswered_probe(c: &Client) -> Verdict {
    needs_both_eras(c)?;
    let silent = on_incoming(|request, _| Flow::drop_if(is_probe(request)));
    // A probe is commonly given as long as our own time-out, which would make the outcome a toss-up.
    let scripted = ScriptedServer::new()
        .speaking(Revisions::HANDSHAKE)
        .intercept(silent)
        .waiting(c.timing.timeout * 5 / 4);
    let record = c.launch(scripted.unlawful().brief()).await?;
    if record.end == End::Quiet && record.of(Method::Initialize).next().is_none() {
        return skip("the client still waited for the answer to its probe; a longer --timeout may show more");
    }
    expect_fallback(&record, "a probe that got no answer")
}

async fn probe_refused_with_400(c: &Client) -> Verdict {
    needs_both_eras(c)?;
    let empty =
        instead(|request| is_probe(&request.message).then(|| Response::empty(StatusCode::BAD_REQUEST)));
    let empty = ScriptedServer::new().speaking(Revisions::HANDSHAKE).layer(empty).brief();
    let (empty, coded) = tokio::try_join!(c.launch(empty), c.launch(old_server_refusing(-32000)))?;
    c.record(version::HTTP_FALLBACK, expect_fallback(&empty, "status 400 with an empty body"));
    expect_fallback(&coded, "status 400 with error -32000")
}

async fn handshake_server(c: &Client) -> Verdict {
    const WHAT: &str = "results with no resultType, from a server of the handshake era";
    needs_both_eras(c).and(needs_calls(c))?;
    let record = c.launch(ScriptedServer::plain().speaking(Revisions::HANDSHAKE).unlawful()).await?;
    let opening = record.of(Method::Initialize).next().or_skip("the client did not fall back")?;
    let probes: Vec<_> =
        record.after(opening).filter(|entry| entry.is_request() && is_stateless(entry)).collect();
    let message =
        format!("the client probed {} more times after it had fallen back to initialize", probes.len());
    c.record(version::ERA_CACHED, ensure(probes.len() < 2, || shown(message, probes.into_iter().take(3))));
    let verdict = expect_success(c, &record, WHAT);
    if !matches!(verdict, Err(Stop::Violation(_))) {
        return verdict;
    }
    // Only a client that takes the same results with a resultType is known to have missed it.
    let typed = on_outgoing(|message, _| {
        if let Some(result) = message.get_mut("result").and_then(Value::as_object_mut) {
            result.insert("resultType".into(), "complete".into());
        }
    });
    let control =
        c.launch(ScriptedServer::plain().speaking(Revisions::HANDSHAKE).intercept(typed).unlawful()).await?;
    match expect_success(c, &control, WHAT) {
        Ok(()) => verdict,
        Err(_) => skip("the client fails with a server of the handshake era, whatever its results hold"),
    }
}

async fn stateless_errors(c: &Client) -> Verdict {
    needs_both_eras(c)?;
    let mut errors = vec![version_error(c, FUTURE_VERSION)];
    if c.transport() == Transport::Http {
        let needed = json!({"requiredCapabilities": {"extensions": {"com.example/needed": {}}}});
        errors.push(json!({"code": code::HEADER_MISMATCH, "message": "A header does not match the body"}));
        errors.push(
            json!({"code": code::MISSING_CAPABILITY, "message": "A capability is missing", "data": needed}),
        );
    }
    let records =
        try_join_all(errors.iter().map(|error| c.launch(refusing(error.clone(), usize::MAX)))).await?;
    for (error, record) in errors.iter().zip(&records) {
        let proof = record.of(Method::Initialize).next().map(|opening| vec![opening.quote()]);
        let old_stream = record.mcp_exchanges().find(|exchange| exchange.request().method == Verb::GET);
        if let Some(proof) = proof.or(old_stream.map(|exchange| exchange.request_evidence())) {
            let message = format!(
                "the client fell back to the handshake era after error {}, which only a stateless server sends",
                error["code"]
            );
            let refusal = record.by_server().take(1).map(|refusal| refusal.quote());
            let violation =
                Violation::new(message).key(error["code"].to_string()).showing(refusal).showing(proof);
            c.record(version::NO_FALLBACK_ON_MODERN_ERROR, fail(violation));
        }
    }
    Ok(())
}

async fn unsupported_version(c: &Client) -> Verdict {
    let once = c.launch(refusing(version_error(c, c.revision().as_str()), 1));
    let (once, always) =
        tokio::try_join!(once, c.launch(refusing(version_error(c, FUTURE_VERSION), usize::MAX)))?;
    let tries = always.by_client().filter(|entry| entry.is_request() && is_stateless(entry));
    // A driver that does not probe asks for each list in turn.
    let repeats = tries.clone().filter(|entry| {
        tries.clone().next().is_some_and(|first| first.envelope.known == entry.envelope.known)
    });
    ensure(repeats.clone().count() <= MAX_TRIES, || {
        shown(format!("the client tried a refused version more than {MAX_TRIES} times"), repeats.take(3))
    })?;
    expect_an_end(c, &always, "error -32022 with no version in common")?;
    let refusal = once.by_server().find(|entry| entry.is_error());
    let retry = refusal.and_then(|refusal| once.after(refusal).find(|entry| entry.is_request()));
    ensure(retry.is_some(), || {
        once.violation(
            "after error -32022 that lists a version which it speaks, the client did not try again",
        )
        .key("no retry")
        .unconfirmed()
    })?;
    expect_an_end(c, &once, "error -32022 with a version in common")
}
