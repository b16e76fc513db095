//! JSON-RPC: what a receiver owes each request and notification.

use crate::prelude::*;

const UNKNOWN_METHOD: &str = "caliper/no-such-method";

pub fn register(suite: &mut Suite) {
    suite.server(jsonrpc::REQUEST_ANSWERED, pipelined_requests);
    suite.server(jsonrpc::REQUEST_ANSWERED, other_spellings_of_json);
    suite.server(jsonrpc::REQUEST_ANSWERED, blanks_around_a_request).disturbs();
    suite.server(jsonrpc::UNICODE_TEXT, line_separators_in_strings).disturbs();
    suite
        .server(jsonrpc::UNKNOWN_METHOD_ERROR, unknown_methods)
        .also([jsonrpc::UNKNOWN_METHOD_CODE, jsonrpc::RESPONSE_ID_ECHO])
        .disturbs();
    suite.server(jsonrpc::NOTIFICATION_NO_REPLY, notifications_get_no_reply).unopened();
    suite.server(jsonrpc::NOTIFICATION_NO_REPLY, request_without_an_id).disturbs();
}

async fn pipelined_requests(s: &Server) -> Verdict {
    let in_flight: Vec<_> = (0..20).map(|_| s.cheap_request().start()).collect::<Verdict<_>>()?;
    for request in in_flight {
        request.reply().await?;
    }
    Ok(())
}

/// A server that matches text instead of parsing it is found out by these. Each differs from the usual in one way.
async fn other_spellings_of_json(s: &Server) -> Verdict {
    let method = s.barrier_method().as_str();
    let escaped: String = method.chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect();
    for (what, order, space, method) in [
        ("its id as the last member", ["params", "method", "jsonrpc", "id"], "", method),
        ("blanks between its tokens", ["id", "jsonrpc", "method", "params"], " \t ", method),
        ("an escaped method", ["id", "jsonrpc", "method", "params"], "", &escaped),
    ] {
        let request = s.cheap_request().params(json!({})).into_json();
        let members = order.map(|name| {
            let value = if name == "method" { format!("\"{method}\"") } else { request[name].to_string() };
            format!("{space}\"{name}\"{space}:{space}{value}{space}")
        });
        is_served_as_usual(s, what, format!("{{{}}}", members.join(","))).await?;
    }
    Ok(())
}

/// JSON allows them. But on stdio only a newline is said to come between messages, so there a breach only warns.
async fn blanks_around_a_request(s: &Server) -> Verdict {
    for (what, before, after) in [("a blank before it", " ", ""), ("a blank after it", "", " ")] {
        let text = format!("{before}{}{after}", s.cheap_request().into_json());
        is_served_as_usual(s, what, text).await.map_err(|mut stop| {
            match &mut stop {
                Stop::Violation(violation) => violation.warn_only = s.transport() == Transport::Stdio,
                Stop::Lost(loss) => loss.violation.warn_only = s.transport() == Transport::Stdio,
                Stop::Skip(_) => {}
            }
            stop
        })?;
    }
    Ok(())
}

async fn is_served_as_usual(s: &Server, oddity: &str, text: String) -> Verdict {
    let (control, what) = (s.cheap_request().send().await?, format!("a request with {oddity}"));
    let reply = s.raw(Outgoing::lawful(text))?.or_silence().await.map_err(|stop| stop.after(&what))?;
    let Some(reply) = reply else {
        return fail(Violation::new(format!("{what} got no response")).key(oddity).unconfirmed());
    };
    ensure(reply.is_result() == control.is_result(), || {
        reply.violation(format!("{what} got {reply}")).key(oddity).unconfirmed()
    })?;
    s.still_serves(&what).await
}

async fn line_separators_in_strings(s: &Server) -> Verdict {
    for (name, character) in
        [("U+2028", '\u{2028}'), ("U+2029", '\u{2029}'), ("U+0085", '\u{85}'), ("U+FEFF", '\u{feff}')]
    {
        let what = format!("a request with the character {name} in a string");
        let request = s.cheap_request().meta("dev.caliper/text", format!("a{character}b"));
        let control = s.cheap_request().meta("dev.caliper/text", "ab").send().await?;
        let reply = request.probe().await.map_err(|stop| stop.after(&what))?;
        let violation =
            |outcome: String| Violation::new(format!("{what} got {outcome}")).key(name).unconfirmed();
        let Some(reply) = reply else { return fail(violation("no response".into())) };
        ensure(reply.is_result() == control.is_result(), || violation(reply.to_string()))?;
    }
    Ok(())
}

/// Besides a made-up name: near misses, and names that a lookup in a JavaScript object would find.
async fn unknown_methods(s: &Server) -> Verdict {
    for method in [UNKNOWN_METHOD, "tools/caliper-no-such-method", "constructor", "__proto__"] {
        let what = format!("a request for the unknown method {method:?}");
        let (watch, mut request) = (s.watch(), s.request(method).start()?);
        let Some(reply) = request.or_silence().await.map_err(|stop| stop.after(&what))? else {
            let Some(error) = watch.received(|m| m.is_error() && has_no_id(m)).pop() else {
                return fail(Violation::new(format!("{what} got no response")).unconfirmed());
            };
            let violation =
                Violation::new(format!("{what} got an error without its id, so a client waits on"))
                    .key("error without an id")
                    .showing([request.quote(), error.quote()]);
            s.record(jsonrpc::RESPONSE_ID_ECHO, fail(violation.unconfirmed()))?;
            return blocked_by(jsonrpc::RESPONSE_ID_ECHO);
        };
        reply.expect_refusal(&what)?;
        s.record(jsonrpc::UNKNOWN_METHOD_CODE, reply.expect_error(code::METHOD_NOT_FOUND, &what))?;
        s.still_serves(&what).await?;
    }
    Ok(())
}

async fn notifications_get_no_reply(s: &Server) -> Verdict {
    let watch = s.watch();
    s.open_as_before().await?;
    s.notification("notifications/caliper-no-such-thing").start()?;
    s.notification(UNKNOWN_METHOD).params(json!({})).start()?;
    s.notification(Method::Cancelled).param("requestId", "never-sent").unlawful().start()?;
    s.settle()
        .await
        .map_err(|stop| stop.after("notifications that it does not know").blaming(robustness::STAYS_UP))?;
    // An HTTP error status may carry an error with no id. A response that has an id is for the rules to judge.
    let is_refusal = |m: &Message| m.is_error() && s.transport() != Transport::Stdio;
    let replies = watch.received(|m| m.is_response() && has_no_id(m) && !is_refusal(m));
    let Some(reply) = replies.first() else { return Ok(()) };
    let sent =
        watch.all().into_iter().filter(|m| m.sender() == Role::Client && m.kind() == Kind::Notification);
    fail(
        Violation::new("a notification was answered").showing(sent.chain([reply.clone()]).map(|m| m.quote())),
    )
}

/// To JSON-RPC it is a notification. MCP would have it a broken request, to which an error is a fair answer.
async fn request_without_an_id(s: &Server) -> Verdict {
    let what = format!("a {} with no id", s.barrier_method());
    let (watch, message) =
        (s.watch(), s.cheap_request().edit(|m| drop(m.as_object_mut().map(|m| m.remove("id")))));
    let mut sent = message.unlawful().start()?;
    sent.or_silence().await.map_err(|stop| stop.after(&what).blaming(robustness::INVALID_INPUT))?;
    watch.received(|m| m.is_result() && has_no_id(m)).first().map_or(Ok(()), |result| {
        let violation = Violation::new(format!("{what} is a notification, yet it got a result"))
            .key("no id")
            .showing([sent.quote(), result.quote()]);
        fail(violation.remedy("answer only messages that have an id").warn_only())
    })
}

pub fn has_no_id(response: &Message) -> bool {
    matches!(response.id, None | Some(Id::Null))
}
