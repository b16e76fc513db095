//! The status and content type of the answer to a POST.

use protocol::http::JSON;
use protocol::wire::{Flaw, Flawed, Item as Framed};

use crate::common::http::*;

const SINGLE_ENDPOINT: [Req; 2] = [http::SINGLE_ENDPOINT_LEGACY, http::SINGLE_ENDPOINT];
/// What a body or an event that holds no proper message breaks.
const CARRIES_MESSAGES: [Req; 2] = [http::RESPONSE_CONTENT_TYPE, sse::MESSAGE_EVENTS];

pub fn register(suite: &mut Suite) {
    suite.rule(SINGLE_ENDPOINT, Reads::Http, HttpRule(requests_are_served_here));
    suite.rule(http::RESPONSE_CONTENT_TYPE, Reads::Http, HttpRule(request_gets_json_or_a_stream));
    suite.rule(CARRIES_MESSAGES, Reads::Http, HttpRule(events_are_well_formed));
    suite.rule(CARRIES_MESSAGES, Reads::Frames, FramesAreMessages);
    let acknowledgements = [http::ACCEPTED_202, http::REFUSED_ERROR_STATUS];
    suite
        .rule(acknowledgements, Reads::Http, HttpRule(notification_gets_202))
        .needs("a notification that is accepted");
    suite.rule(http::ROUTINE_INPUT_ACCEPTED, Reads::Http, RoutineInput::default());
    suite.rule(http::ALLOW_ON_405, Reads::Http, HttpRule(refused_method_names_others)).needs("status 405");
    suite.server(http::REFUSED_ERROR_STATUS, unacceptable_notifications).also(http::ACCEPTED_202).alone();
    suite.server(http::UNKNOWN_METHOD_404, unknown_method_is_404);
    suite.server(http::MISSING_META_400, missing_meta_is_400);
    suite.server(http::MISSING_CAPABILITY_400, missing_capability_is_400).alone();
    suite.server(http::GET_DELETE_405, get_and_delete_are_405);
}

fn requests_are_served_here(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    let (Step::Head, Some(status), true) = (step, exchange.status(), is_ordinary_post(exchange)) else {
        return;
    };
    let Some(method) = exchange.requests().find_map(|request| request.envelope.known) else { return };
    if status.is_success() {
        out.pass(SINGLE_ENDPOINT);
    } else if status.is_redirection() {
        let message = format!("a POST of {method} is sent elsewhere with HTTP {}", status.as_u16());
        let location = exchange.response().and_then(|head| head.headers.text(header::LOCATION));
        let keeps_the_path = location.is_some_and(|location| location.ends_with(&exchange.request().target));
        // The same path on another host is no second path, and 302 and 303 most often lead to a login page.
        let warn_only = keeps_the_path || matches!(status.as_u16(), 302 | 303);
        out.fail(SINGLE_ENDPOINT, Violation::new(message).key(method.as_str()).warn_only_if(warn_only));
    }
}

fn request_gets_json_or_a_stream(exchange: &Exchange, step: Step, talk: &Conversation, out: &mut Checks) {
    let Some(head) =
        exchange.response().filter(|head| head.status.is_success() && is_ordinary_post(exchange))
    else {
        return;
    };
    let Some(id) = exchange.requests().find_map(|request| request.id.as_ref()) else { return };
    let problem = match step {
        _ if talk.is_cancelled(Role::Client, id) || talk.is_in_doubt(Role::Client, id) => return,
        Step::Head if head.is_stream() => None,
        Step::Head if !head.headers.content_is(JSON) => {
            Some(format!("a request got {}, not application/json or text/event-stream", head.summary()))
        }
        Step::Body(body) if head.headers.content_is(JSON) && body.trim_ascii().is_empty() => {
            Some(format!("a request got {} with an empty body", head.summary()))
        }
        Step::Message(message) if head.headers.content_is(JSON) => (message.envelope.method.is_some()
            && !message.is_response()
            && !message.batched)
            .then(|| "the JSON body that answers a request holds something other than its response".into()),
        _ => return,
    };
    out.check(http::RESPONSE_CONTENT_TYPE, problem.is_none(), || problem.unwrap_or_default());
}

fn events_are_well_formed(_: &Exchange, step: Step, talk: &Conversation, out: &mut Checks) {
    let is_message = |bytes: &[u8]| memchr::memmem::find(bytes, b"\"jsonrpc\"").is_some();
    let violation = match step {
        Step::Item(Item::Ignored(line)) if is_message(line) => {
            Violation::new("a message on an event stream lacks `data:` at the start of its line")
                .key("no data field")
        }
        Step::Ended(End::InsideEvent) => Violation::new(
            "a stream ended without the blank line that closes its last event, so clients discard it",
        )
        .key("unfinished event"),
        Step::Item(Item::Event(event))
            if !event.is_named("message") && event.payload().is_some_and(|d| is_message(d)) =>
        {
            let name = String::from_utf8_lossy(event.name.as_deref().unwrap_or_default());
            let violation = Violation::new(format!(
                "a message came in an event of type {name:.40}, which clients ignore"
            ));
            // Only HTTP+SSE names the type of event.
            violation.warn_only_if(talk.transport == Transport::Http).key("event type")
        }
        _ => return,
    };
    out.fail(CARRIES_MESSAGES, violation);
}

#[derive(Clone)]
struct FramesAreMessages;

impl Rule for FramesAreMessages {
    fn see_frame(&mut self, item: &Framed, _: &Conversation, out: &mut Checks) {
        let Framed::Flawed(Flawed { flaw, .. }) = item else { return };
        let what = match flaw {
            Flaw::NotJson(why) => format!("is not JSON ({why})"),
            Flaw::NotMessage => "is JSON, but no JSON-RPC message".into(),
            Flaw::Prefixed => "has other text beside its message".into(),
            Flaw::Crowded => "holds several messages".into(),
            _ => return,
        };
        out.fail(
            CARRIES_MESSAGES,
            Violation::new(format!("a body or the data of an event {what}")).key("no message"),
        );
    }
}

fn notification_gets_202(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    let is_one_way = !exchange.messages.is_empty() && exchange.requests().next().is_none();
    let Some(status) = exchange.status().filter(|status| status.is_success() && is_one_way) else { return };
    let body = match step {
        Step::Body(body) => body,
        Step::Head if exchange.is_stream() => b"",
        _ => return,
    };
    let (status, what) =
        (status.as_u16(), if exchange.messages[0].is_response() { "response" } else { "notification" });
    if serde_json::from_slice::<Value>(body).is_ok_and(|body| body["error"].is_object()) {
        // Anything else that has no id may pass for a broken request, to which an error is a fair answer.
        if exchange.is_ordinary() {
            out.fail(
                http::REFUSED_ERROR_STATUS,
                format!("a {what} was refused with an error, but under HTTP {status}"),
            );
        }
    } else if exchange.is_ordinary() {
        out.check(http::ACCEPTED_202, status == 202 && body.is_empty(), || match status {
            202 => {
                format!("a {what} got HTTP 202 with a body of {} bytes, where there must be none", body.len())
            }
            _ => format!("a {what} got HTTP {status}, not 202"),
        });
    }
}

fn is_ordinary_post(exchange: &Exchange) -> bool {
    exchange.is_ordinary() && exchange.is(Verb::POST)
}

/// The id of the server's latest ping.
#[derive(Clone, Default)]
struct RoutineInput(Option<Id>);

impl Rule for RoutineInput {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, out: &mut Checks) {
        let (status, sent) = match (step, exchange.status(), &exchange.messages[..]) {
            _ if talk.deleted => return,
            (Step::Message(message), ..) if message.is_request() && message.is(Method::Ping) => {
                return self.0.clone_from(&message.id);
            }
            (Step::Head, Some(status), [sent]) if exchange.is_ordinary() => (status.as_u16(), sent),
            _ => return,
        };
        let what = match &sent.id {
            None if sent.is(Method::Initialized) => "notifications/initialized",
            Some(_) if sent.is_response() && sent.id == self.0 => "the response to the server's own ping",
            _ => return,
        };
        // The others are about the credentials, the session or a gateway.
        if matches!(status, 200..300 | 400 | 405 | 406 | 415 | 422 | 500 | 501) {
            out.check(http::ROUTINE_INPUT_ACCEPTED, status < 300, || {
                Violation::new(format!("{what} got HTTP {status}, at which clients give up the session"))
                    .key(what)
                    .remedy("answer it with 202 and no body, even if there is nothing to do")
            });
        }
    }
}

fn refused_method_names_others(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    if let (Step::Head, Some(head)) = (step, exchange.response().filter(|head| head.status == 405)) {
        out.check(http::ALLOW_ON_405, head.headers.has(header::ALLOW), || {
            let verb = &exchange.request().method;
            Violation::new(format!(
                "a {verb} got HTTP 405 with no Allow header, which some gateways turn into 502"
            ))
            .remedy("list the methods that are served, as in `Allow: POST`")
        });
    }
}

async fn unacceptable_notifications(s: &Server) -> Verdict {
    let unknown = || s.notification("notifications/caliper/unknown");
    let notifications = [
        ("an unknown notification", unknown()),
        (
            "a malformed notification",
            s.notification(Method::Cancelled).param("requestId", json!({})).unlawful(),
        ),
        ("a notification of an unknown version", unknown().header(header::VERSION, "1900-01-01").unlawful()),
    ];
    for (what, notification) in notifications {
        let reply = notification.send().await.map_err(|stop| stop.blaming(http::ACCEPTED_202))?;
        if reply.is_refusal() {
            let verdict = ensure(reply.http_status >= Some(400), || {
                reply.violation(format!("{what} got {}, not an error status", told(&reply)))
            });
            s.record(http::REFUSED_ERROR_STATUS, verdict)?;
        }
    }
    skip("the server accepted every notification that we sent")
}

async fn unknown_method_is_404(s: &Server) -> Verdict {
    let reply = s.request("caliper/no-such-method").send().await?;
    expect_status_and_code(&reply, 404, code::METHOD_NOT_FOUND, "an unknown method")?;
    // A server may still implement what the revision has removed.
    for method in [Method::Ping, Method::SetLevel, Method::Subscribe] {
        let reply = s.request(method).unlawful().send().await?;
        if reply.error_code() == Some(code::METHOD_NOT_FOUND) {
            expect_status(&reply, 404, &format!("the removed method {method}"))?;
        }
    }
    Ok(())
}

async fn missing_meta_is_400(s: &Server) -> Verdict {
    let reply = s.cheap_request().without_meta(meta_key::CLIENT_CAPABILITIES).unlawful().send().await?;
    skip_if(!reply.is_refusal(), "the server does not refuse a request without client capabilities")?;
    expect_status(&reply, 400, "a request without client capabilities")
}

async fn missing_capability_is_400(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    s.offer(json!({}));
    for tool in survey.asking().take(3) {
        let reply = tool.call(s).send().await?;
        if reply.error_code() == Some(code::MISSING_CAPABILITY) {
            // A stream that has carried other messages had its status before the need arose.
            let had_begun = reply.exchange.as_ref().is_some_and(|exchange| {
                exchange.events().iter().any(|arrival| message_in(&arrival.event).get("method").is_some())
            });
            return warn_only_if(
                had_begun,
                expect_status(&reply, 400, "a call that needs an undeclared capability"),
            );
        }
    }
    Err(survey.lacks("refuses with -32021 when the client lacks a capability"))
}

async fn get_and_delete_are_405(s: &Server) -> Verdict {
    needs_stateless_only(s)?;
    for verb in [Verb::GET, Verb::DELETE] {
        let (status, exchange) = knock(s, verb.clone(), Overrides::default()).await?;
        ensure(status == 405, || about(&exchange, format!("a {verb} got HTTP {status}, not 405")))?;
    }
    Ok(())
}
