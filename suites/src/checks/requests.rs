//! JSON-RPC: what a receiver owes each request and notification.

use crate::prelude::*;

const UNKNOWN_METHOD: &str = "caliper/no-such-method";

pub(super) fn register(suite: &mut Suite) {
    suite.server(jsonrpc::REQUEST_ANSWERED, pipelined_requests);
    suite.server(jsonrpc::REQUEST_ANSWERED, other_spellings_of_json);
    suite.server(jsonrpc::UNICODE_TEXT, line_separators_in_strings).disturbs();
    suite
        .server(jsonrpc::UNKNOWN_METHOD_ERROR, unknown_methods)
        .also(jsonrpc::UNKNOWN_METHOD_CODE)
        .disturbs();
    suite.server(jsonrpc::NOTIFICATION_NO_REPLY, notifications_get_no_reply).unopened();
}

async fn pipelined_requests(s: &Server) -> Verdict {
    let in_flight: Vec<_> = (0..20).map(|_| s.cheap_request().start()).collect::<Verdict<_>>()?;
    for request in in_flight {
        request.reply().await?;
    }
    Ok(())
}

/// A server that matches text instead of parsing it is found out by these.
async fn other_spellings_of_json(s: &Server) -> Verdict {
    let method = s.barrier_method().as_str();
    let escaped: String = method.chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect();
    for (what, space, method) in
        [("spaces between its tokens", " \t ", method), ("an escaped method", "", &escaped)]
    {
        let request = s.cheap_request().params(json!({})).into_json();
        let (id, params) = (&request["id"], &request["params"]);
        let (params, method, id) = (params.to_string(), format!("\"{method}\""), id.to_string());
        let members = [("params", &*params), ("method", &method), ("jsonrpc", "\"2.0\""), ("id", &id)];
        let members = members.map(|(name, value)| format!("{space}\"{name}\"{space}:{space}{value}{space}"));
        let text = format!("{space}{{{}}}{space}", members.join(","));
        let (control, what) = (s.cheap_request().send().await?, format!("a request with {what}"));
        let reply = s.raw(Outgoing::lawful(text))?.or_silence().await.map_err(|stop| stop.after(&what))?;
        let Some(reply) = reply else {
            return fail(Violation::new(format!("{what} got no response")).tentative());
        };
        ensure(reply.is_result() == control.is_result(), || reply.violation(format!("{what} got {reply}")))?;
    }
    Ok(())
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
            |outcome: String| Violation::new(format!("{what} got {outcome}")).key(name).tentative();
        let Some(reply) = reply else { return fail(violation("no response".into())) };
        ensure(reply.is_result() == control.is_result(), || violation(reply.to_string()))?;
    }
    Ok(())
}

/// Besides a made-up name: near misses, and names that a lookup in a JavaScript object would find.
async fn unknown_methods(s: &Server) -> Verdict {
    for method in [UNKNOWN_METHOD, "tools/caliper-no-such-method", "constructor", "__proto__"] {
        let what = format!("a request for the unknown method {method:?}");
        let reply = s.request(method).probe().await.map_err(|stop| stop.after(&what))?;
        let Some(reply) = reply else {
            return fail(Violation::new(format!("{what} got no response")).tentative());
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
    let asked: Vec<_> =
        watch.all().into_iter().filter(|m| m.sender() == Role::Client && m.is_request()).collect();
    let answers = |m: &Message, request: &Message| {
        m.id.as_ref().zip(request.id.as_ref()).is_some_and(|(got, sent)| got == sent || got.is_mangled(sent))
    };
    // An HTTP error status may carry an error with no id.
    let is_refusal = |m: &Message| m.is_error() && s.transport() != Transport::Stdio;
    let replies = watch
        .received(|m| m.is_response() && !is_refusal(m) && !asked.iter().any(|request| answers(m, request)));
    let Some(reply) = replies.first() else { return Ok(()) };
    let sent =
        watch.all().into_iter().filter(|m| m.sender() == Role::Client && m.kind() == Kind::Notification);
    fail(
        Violation::new("a notification was answered")
            .showing(sent.chain([reply.clone()]).map(|m| m.exhibit())),
    )
}
