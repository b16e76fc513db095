//! JSON-RPC towards a client: ids, unknown methods, invalid requests and batches.

use futures_util::future::join_all;

use crate::common::asking::{Answer, Asking, declared_questions};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    use jsonrpc::*;
    suite.client(REQUEST_ANSWERED, unusual_ids).shared();
    suite.client(REQUEST_ANSWERED, request_on_the_get_stream).shared();
    suite.client(REQUEST_ANSWERED, questions_at_once).shared();
    suite.client(HUGE_ID_NOT_ROUNDED, huge_id).shared();
    suite.client(UNKNOWN_METHOD_ERROR, unknown_method).also(UNKNOWN_METHOD_CODE).shared();
    suite.client(NOTIFICATION_NO_REPLY, notification_during_a_call).shared();
    suite.client(INVALID_PARAMS, ill_typed_params).shared();
    suite.client(PARSE_ERROR, unreadable_requests).also(INVALID_REQUEST);
    suite.client(BATCH_RECEIVE, batch_of_requests).also([BATCH_REPLY_EACH, BATCH_NOTIFICATIONS_ONLY]);
    suite.client(BATCH_EMPTY, empty_batch);
}

pub fn needs_server_requests(c: &Client) -> Verdict {
    match c.revision().is_stateless() {
        true => skip("in this revision a server sends no requests"),
        false => needs_calls(c),
    }
}

/// A rule judges the id that comes back; this sees to it that one does.
async fn unusual_ids(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let ids = || [json!(0), json!(-1), json!((1_i64 << 53) - 1), json!(""), json!("007"), json!("é \"😀\"")];
    let scripted = ScriptedServer::new().tool("unusual_ids", async move |incoming| {
        // Each side numbers its own requests, so the id of the call in hand is free for us.
        let mirrored = incoming.request().id.clone().filter(|id| !ids().contains(id));
        join_all(ids().into_iter().chain(mirrored).map(|id| incoming.ask_as(id, Method::Ping, Value::Null)))
            .await;
        done()
    });
    let record = c.launch(scripted).await?;
    let call = first_call(&record, "unusual_ids")?;
    let all: Vec<_> = ids().iter().map(|id| Id::parse(&id.to_string())).chain(call.id.clone()).collect();
    let answers = all.iter().map(|id| Answer::to_request(&record, id)).collect::<Verdict<Vec<_>>>()?;
    if answers.iter().all(|answer| answer.reply.is_none()) {
        return fail(answers[0].violation("no request from the server got a response"));
    }
    for (id, answer) in all.iter().zip(answers) {
        let what = if call.id.as_ref() == Some(id) {
            "the id of the client's own call".into()
        } else {
            format!("the id {id}")
        };
        let violation = || answer.violation(format!("a request with {what} got no response")).key(&what);
        c.record(jsonrpc::REQUEST_ANSWERED, ensure(answer.reply.is_some(), violation));
    }
    Ok(())
}

async fn request_on_the_get_stream(c: &Client) -> Verdict {
    const ID: &str = "on-the-get-stream";
    needs_server_requests(c)?;
    let is_listening = |record: &LaunchRecord| {
        let mut later = record
            .mcp_exchanges()
            .skip_while(|exchange| !(exchange.carries(Method::Initialize) && exchange.code() == Some(200)));
        later.any(|get| {
            get.request().method == "GET"
                && get.code() == Some(200)
                && get.end().is_none_or(|_| get.was_abandoned())
        })
    };
    skip_if(c.transport() != Transport::Http || !is_listening(c.plain()), "the client opens no GET stream")?;
    let scripted = ScriptedServer::new().tool("get_stream", async move |incoming| {
        let patience = incoming.answer_time();
        if incoming.launch.until(patience, is_listening).await {
            incoming.general().send(json!({"jsonrpc": "2.0", "id": ID, "method": Method::Ping.as_str()}));
            incoming
                .launch
                .until(patience, |record| record.by_client().any(|entry| entry.id == Some(ID.into())))
                .await;
        }
        done()
    });
    let record = c.launch(scripted).await?;
    let answer = Answer::to_request(&record, &ID.into())?;
    ensure(answer.reply.is_some(), || {
        answer.violation("a request on the GET stream got no response").key("GET stream")
    })
}

/// A client with one place for the question in hand loses one of two.
async fn questions_at_once(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let questions = declared_questions(c);
    let id = |method: Method, nth: &str| format!("{nth} {method}");
    let asked = questions.clone();
    let scripted = ScriptedServer::new().tool("asks_at_once", async move |incoming| {
        let twice = asked.iter().flat_map(|question| [("first", question), ("second", question)]);
        join_all(
            twice.map(|(nth, (method, params))| incoming.ask_as(id(*method, nth), *method, params.clone())),
        )
        .await;
        done()
    });
    let record = c.launch(scripted).await?;
    for (method, _) in questions {
        let answer = |nth| Answer::to_request(&record, &id(method, nth).as_str().into());
        if let (lost @ Answer { reply: None, .. }, Answer { reply: Some(_), .. })
        | (Answer { reply: Some(_), .. }, lost @ Answer { reply: None, .. }) =
            (answer("first")?, answer("second")?)
        {
            // It may still be before a person.
            return fail(
                lost.violation(format!("of two {method} at once, one got no response"))
                    .key("at once")
                    .warn_only(),
            );
        }
    }
    skip("the client lost none of the questions that it was asked at once")
}

/// Many runtimes cannot hold it, and may drop or refuse it. Rounding it answers some other request.
async fn huge_id(c: &Client) -> Verdict {
    const ID: i64 = (1 << 53) + 1;
    needs_server_requests(c)?;
    let scripted = ScriptedServer::new().unlawful().tool("huge_id", async |incoming| {
        incoming.send(json!({"jsonrpc": "2.0", "id": ID, "method": Method::Ping.as_str()}));
        incoming.settle().await;
        done()
    });
    let record = c.launch(scripted).await?;
    let is_near =
        |entry: &&Entry| entry.json().get("id").as_f64().is_some_and(|id| (id - ID as f64).abs() < 1e6);
    let rounded = record
        .after(first_call(&record, "huge_id")?)
        .filter(is_near)
        .find(|entry| entry.id != Some(ID.into()));
    rounded.map_or(Ok(()), |echo| {
        fail(shown(format!("request id {ID} was answered with id {}", echo.json().get("id")), [echo]))
    })
}

async fn unknown_method(c: &Client) -> Verdict {
    const WHAT: &str = "a request of an unknown method";
    needs_server_requests(c)?;
    let record =
        c.launch(ScriptedServer::new().asking("unknown_method", "caliper/no-such-method", json!({}))).await?;
    let answer = Answer::to(&record, "unknown_method")?;
    if answer.reply.is_some_and(|reply| reply.is_error()) {
        c.record(jsonrpc::UNKNOWN_METHOD_CODE, answer.expect_error(code::METHOD_NOT_FOUND, WHAT));
        return Ok(());
    }
    fail(answer.violation(format!("{WHAT} got {answer}, not an error")))
}

async fn notification_during_a_call(c: &Client) -> Verdict {
    let scripted = ScriptedServer::new().tool("notifies", async |incoming| {
        incoming.notify("notifications/com.example/unheard-of", json!({}));
        incoming.settle().await;
        done()
    });
    let record = c.launch(scripted).await?;
    let call = first_call(&record, "notifies")?;
    let mut during = record.after(call).take_while(|entry| !entry.is_request());
    let reply = during.find(|entry| entry.is_response() && matches!(entry.id, None | Some(Id::Null)));
    reply.map_or(Ok(()), |reply| fail(shown("an unknown notification was answered", [reply]).unconfirmed()))
}

async fn ill_typed_params(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let Some((method, _)) =
        declared_questions(c).into_iter().find(|(method, _)| *method != Method::ListRoots)
    else {
        return skip("the client declares neither sampling nor elicitation");
    };
    let params = json!({"messages": 7, "message": 7});
    let record = c.launch(ScriptedServer::new().unlawful().asking("ill_typed", method, params)).await?;
    let answer = Answer::to(&record, "ill_typed")?;
    if answer.code() == Some(code::INVALID_REQUEST) {
        return Ok(());
    }
    answer.expect_error(code::INVALID_PARAMS, &format!("{method} with ill-typed params"))
}

/// Servers print all sorts of things, and a client that answered each line would only add to the noise. So
/// silence passes no judgement, and only the code of an error that does come is judged.
async fn unreadable_requests(c: &Client) -> Verdict {
    needs_server_requests(c)?;
    let inputs = [
        (jsonrpc::PARSE_ERROR, code::PARSE_ERROR, "truncated_json", r#"{"jsonrpc":"2.0","method":"pi"#),
        (
            jsonrpc::INVALID_REQUEST,
            code::INVALID_REQUEST,
            "numeric_method",
            r#"{"jsonrpc":"2.0","id":"bad","method":1}"#,
        ),
    ];
    let scripted =
        inputs.iter().fold(ScriptedServer::new().unlawful().brief(), |scripted, &(.., tool, text)| {
            sending(scripted, tool, text)
        });
    let record = c.launch(scripted).await?;
    for (requirement, code, tool, text) in inputs {
        let verdict = replies_during(&record, tool).and_then(|replies| match replies.first() {
            Some(reply) => ensure(reply.error_code() == Some(code), || {
                shown(format!("the answer to {text} is not error {code}"), [*reply]).unconfirmed()
            }),
            None => skip("the client drops such input without an answer"),
        });
        c.record(requirement, verdict);
    }
    skip("the client drops such input without an answer")
}

/// Adds a tool whose call sends `frame`, and waits for what the client has to say to it.
fn sending(scripted: ScriptedServer, tool: &str, frame: impl ToString) -> ScriptedServer {
    let frame = frame.to_string();
    scripted.tool(tool, async move |incoming| {
        incoming.send_frame(frame.clone());
        incoming.settle().await;
        done()
    })
}

/// The client's responses during the call of `tool`, but for those to our barrier.
fn replies_during<'v>(record: &'v LaunchRecord, tool: &str) -> Verdict<Vec<&'v Entry>> {
    let during = record.after(first_call(record, tool)?).take_while(|entry| !entry.is(Method::CallTool));
    let is_barrier =
        |entry: &Entry| entry.json().get("id").as_str().is_some_and(|id| id.starts_with("scripted-"));
    Ok(during.filter(|entry| entry.is_response() && !is_barrier(entry)).collect())
}

async fn batch_of_requests(c: &Client) -> Verdict {
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/com.example/unheard-of"});
    let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": Method::Ping.as_str()});
    let scripted = sending(
        ScriptedServer::new().brief(),
        "mixed_batch",
        json!([ping("first"), notification, ping("second")]),
    );
    let record = c.launch(sending(scripted, "notification_batch", json!([notification]))).await?;
    first_call(&record, "mixed_batch")?;
    let answers =
        [Answer::to_request(&record, &"first".into())?, Answer::to_request(&record, &"second".into())?];
    ensure(answers.iter().any(|answer| answer.reply.is_some()), || {
        answers[0].violation("a batch of two requests and a notification got no response")
    })?;
    let dropped = answers.iter().find(|answer| answer.reply.is_none());
    c.record(
        jsonrpc::BATCH_REPLY_EACH,
        dropped.map_or(Ok(()), |one| fail(one.violation("one request of a batch got no response"))),
    );
    // A rule sees an empty array if one comes back.
    c.record(jsonrpc::BATCH_NOTIFICATIONS_ONLY, first_call(&record, "notification_batch").map(drop));
    Ok(())
}

async fn empty_batch(c: &Client) -> Verdict {
    let record = c.launch(sending(ScriptedServer::new().unlawful().brief(), "empty_batch", "[]")).await?;
    match replies_during(&record, "empty_batch")?.first() {
        Some(reply) => ensure(reply.is_error() && !reply.batched, || {
            shown("an empty batch did not get a single error", [*reply])
        }),
        None => skip("the client drops such input without an answer"),
    }
}
