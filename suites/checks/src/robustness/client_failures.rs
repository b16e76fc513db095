//! A call, stream or process that misbehaves: the client has to notice, and to lose no more than that call.

use futures_util::{StreamExt, stream};
use reference::http::layer::around;
use reference::http::{Layer, Piece, Request as HttpRequest};
use reference::scripted::Outcome;
use tokio::sync::Notify;

use super::SURVIVES_FAILED_CALL;
use crate::common::outcome::after_error;
use crate::common::quirks::understands;
use crate::prelude::*;
use crate::stdio::client::logging;

const TOOL: &str = "fails";
/// A client that does nothing for this long after a failure is waiting for its own time-out.
const LONG_WAIT: Duration = Duration::from_millis(1500);
/// A GET that comes sooner than this after a call was already under way.
const UNDER_WAY: Duration = Duration::from_millis(100);

static NOTICES: [Req; 2] = [robustness::NOTICES_FAILED_EXCHANGE, sse::CLIENT_NOTICES_FAILURE];

pub fn register(suite: &mut Suite) {
    suite.client(NOTICES, failed_exchanges).also(SURVIVES_FAILED_CALL);
    suite.client(SURVIVES_FAILED_CALL, each_kind_of_error);
    suite.client(robustness::DRAINS_STDERR, flood_on_stderr);
    suite.client(robustness::STAYS_UP, subscription_that_ends);
}

/// On HTTP+SSE, ends the stream at the first POST for which `fatal` holds.
pub fn ending_the_stream(fatal: fn(&HttpRequest) -> bool) -> impl Layer {
    let (end, has_ended) = (Rc::new(Notify::new()), Cell::new(false));
    around(async move |request, next| {
        if fatal(&request) && !has_ended.replace(true) {
            end.notify_waiters();
            return Response::empty(StatusCode::ACCEPTED);
        }
        let (mut response, end) = (next.run(request).await, end.clone());
        response.map_stream(|pieces| pieces.take_until(async move { end.notified().await }));
        response
    })
}

fn is_the_call(request: &HttpRequest) -> bool {
    request.message["params"]["name"] == TOOL
}

/// What goes wrong, and the scripted server that does it.
fn failures(transport: Transport) -> Vec<(&'static str, ScriptedServer)> {
    let with = |response: fn() -> Response| {
        ScriptedServer::new().layer(instead(move |it| is_the_call(it).then(response)))
    };
    let gateway = (
        "status 502 in answer to a call",
        with(|| Response::whole(StatusCode::BAD_GATEWAY, "text/html", "<h1>Bad gateway</h1>")),
    );
    if transport == Transport::Sse {
        let ending = ScriptedServer::new().layer(ending_the_stream(is_the_call));
        return vec![gateway, ("the end of its stream during a call", ending)];
    }
    vec![
        gateway,
        (
            "status 400 with an error that has no id",
            with(|| Response::refusal(StatusCode::BAD_REQUEST, "This request is not allowed")),
        ),
        (
            "a stream that ended without the response",
            with(|| Response::stream(stream::iter([Piece::Raw(": working\n\n".into())]))),
        ),
        (
            "a connection that broke inside the response",
            with(|| Response::stream(stream::iter([Piece::Raw("data: {\"jso".into()), Piece::Cut]))),
        ),
        (
            "an HTML page in answer to a call",
            with(|| Response::whole(StatusCode::OK, "text/html", "<h1>Please log in</h1>")),
        ),
        (
            "JSON that is no response in answer to a call",
            with(|| Response::json(StatusCode::OK, &json!({"message": "Please log in"}))),
        ),
    ]
}

async fn failed_exchanges(c: &Client) -> Verdict {
    needs_calls(c)?;
    let judge = async |(what, scripted): (&str, ScriptedServer)| {
        let record = c.launch(scripted.listing(json!({"name": TOOL})).unlawful().brief()).await?;
        let call = first_call(&record, TOOL)?;
        let noticed = notices(c, &record, call, what);
        if noticed.is_ok() && record.exchange_of(call).and_then(|exchange| exchange.code()) >= Some(400) {
            let survived = needs_persistence(c).await.and_then(|()| expect_next_step(c, &record, what));
            c.record(SURVIVES_FAILED_CALL, survived);
        }
        c.record(NOTICES, noticed);
        Ok::<_, Stop>(())
    };
    try_join_all(failures(c.transport()).into_iter().map(judge)).await?;
    skip("the driver never exits")
}

/// A client with a time-out comes to an end either way, and gives itself away by how long that takes.
fn notices(c: &Client, record: &LaunchRecord, call: &Entry, what: &str) -> Verdict {
    let Some(next) = record.cancellation_of(call).or(record.calls(NEXT_STEP).next()) else {
        return expect_an_end(c, record, what);
    };
    let meanwhile = call.stamp.at + UNDER_WAY..next.stamp.at;
    let has_tried_again = record.mcp_exchanges().any(|exchange| {
        meanwhile.contains(&exchange.stamp.at)
            && (exchange.request().method == Verb::GET || exchange.body == body_of(record, call))
    }) || record.calls(TOOL).count() > 1;
    let waited = next.stamp.at.saturating_sub(call.stamp.at);
    ensure(waited < LONG_WAIT || has_tried_again, || {
        let message = format!("after {what}, the client waited {} s more for the response", waited.as_secs());
        shown(message, [call, next])
            .key(what)
            .remedy("fail the request as soon as its response can no longer come")
            .unconfirmed()
    })
}

fn body_of<'v>(record: &'v LaunchRecord, call: &Entry) -> &'v [u8] {
    record.exchange_of(call).map_or(&[], |exchange| &exchange.body)
}

async fn needs_persistence(c: &Client) -> Verdict {
    if after_error(c).await?.goes_on { Ok(()) } else { skip("the driver stops at the first call that fails") }
}

/// Each has a tool of its own, so the place where the client stops names the cause.
async fn each_kind_of_error(c: &Client) -> Verdict {
    needs_persistence(c).await?;
    let error =
        |code: i64, data: Value| Err(Refusal::Error(json!({"code": code, "message": "No", "data": data})));
    let mut kinds: Vec<(&str, Outcome)> = vec![
        ("a result with isError", Ok(json!({"content": [{"type": "text", "text": "No"}], "isError": true}))),
        ("error -32602 with text as its data", error(code::INVALID_PARAMS, json!("Try another"))),
        ("an error with a code of the server's own", error(4001, json!([1, {"a": null}]))),
        ("error -32601 in answer to a call", error(code::METHOD_NOT_FOUND, Value::Null)),
    ];
    if c.revision().is_stateless() {
        let needed = json!({"requiredCapabilities": {"extensions": {"com.example/needed": {}}}});
        kinds.push(("error -32021 in answer to a call", error(code::MISSING_CAPABILITY, needed)));
    }
    let tool = |nth: usize| format!("{TOOL}_{nth}");
    let scripted =
        kinds.iter().cloned().enumerate().fold(ScriptedServer::new(), |scripted, (nth, (_, outcome))| {
            scripted.tool(&tool(nth), async move |_| outcome.clone())
        });
    let record = c.launch(scripted.unlawful().brief()).await?;
    match kinds.iter().enumerate().rfind(|(nth, _)| record.called(&tool(*nth))) {
        Some((_, (what, _))) => expect_next_step(c, &record, what),
        None => skip("the driver did not call the tools that fail"),
    }
}

async fn flood_on_stderr(c: &Client) -> Verdict {
    let text = || format!("{}\n", "debug ".repeat(40)).repeat(4400);
    understands(
        c,
        ScriptedServer::new,
        vec![logging(robustness::DRAINS_STDERR, "1 MB of logs on the server's stderr", text)],
    )
    .await
}

async fn subscription_that_ends(c: &Client) -> Verdict {
    needs_request(c, Method::Listen)?;
    let open = Rc::new(RefCell::new(Vec::new()));
    let opened = open.clone();
    let keep = on_request(Method::Listen, move |_, wire| opened.borrow_mut().push(wire.clone()));
    let scripted = ScriptedServer::new().intercept(keep).unlawful().brief().tool(
        "unsubscribes",
        async move |incoming| {
            incoming.settle().await;
            for listen in open.take() {
                let id = &listen.request().id;
                listen.reply(json!({"_meta": {meta_key::SUBSCRIPTION_ID: id}}));
                listen.notify(Method::Cancelled, json!({"requestId": id}));
            }
            incoming.settle().await;
            done()
        },
    );
    let record = c.launch(scripted).await?;
    if !record.by_server().any(|entry| entry.is(Method::Cancelled)) {
        return skip("the driver had no subscription open during its calls");
    }
    expect_next_step(c, &record, "the server had ended its subscription")
}
