//! JSON-RPC: ids, and the pairing of responses with requests.

use mcp_caliper_harness::model::hard::MAX_SAFE_INTEGER;
use rustc_hash::FxHashSet;

use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    use jsonrpc::*;
    suite.server(RESPONSE_ID_ECHO, unusual_ids).also(HUGE_ID_NOT_ROUNDED).fresh();
    let pairing = [RESPONSE_ID_ECHO, RESPONSE_SOLICITED, ERROR_UNREADABLE_ID, NOTIFICATION_NO_REPLY];
    suite.rule(pairing, Reads::Messages, response_has_its_request);
    suite.rule(REQUEST_ID_UNIQUE, Reads::Messages, id_is_not_in_use);
    suite
        .rule(REQUEST_ID_UNIQUE_LEGACY, Reads::Messages, UsedIds::default())
        .needs("requests from the subject");
}

/// The rule below judges the id that comes back; this sees to it that one does.
async fn unusual_ids(s: &Server) -> Verdict {
    // An id may be used only once in a session, and another scenario has some of these.
    let s = &s.another().await?;
    let uuid = "123e4567-e89b-42d3-a456-426614174000";
    let numbers = [0, -1, 1 << 31, 1 << 32, MAX_SAFE_INTEGER].map(Value::from);
    let strings =
        ["", "1", "007", "null", uuid, " a \"b\" \\ \n", "é-日本-😀", &"x".repeat(200)].map(Value::from);
    for id in numbers.into_iter().chain(strings) {
        answered(s.cheap_request().id(id).start()?).await?;
    }
    let (number, string) = (s.cheap_request().id(7).start()?, s.cheap_request().id("7").start()?);
    answered(number).await?;
    answered(string).await?;
    s.record(jsonrpc::HUGE_ID_NOT_ROUNDED, huge_id(s).await)
}

async fn answered(mut request: Pending<'_>) -> Verdict {
    let id = request.id();
    let reply =
        request.or_silence().await.map_err(|stop| stop.after(&format!("a request with the id {id}")))?;
    let response = reply.as_ref().and_then(|reply| reply.response.as_ref());
    ensure(response.is_some_and(|response| response.id.as_ref().is_some_and(|id| *id != Id::Null)), || {
        let outcome = reply.map_or("no response".into(), |reply| format!("{reply} that has no id"));
        Violation::new(format!("a request with the id {id} got {outcome}")).key(id.to_string()).tentative()
    })
}

/// Many runtimes cannot hold it, and may drop or refuse it. Rounding it answers some other request.
async fn huge_id(s: &Server) -> Verdict {
    let id = Id::from(MAX_SAFE_INTEGER + 2);
    let reply = s.cheap_request().id(&id).unlawful().probe().await?;
    match reply.and_then(|reply| reply.response?.id.clone()) {
        Some(echo @ (Id::Integer(_) | Id::Other(_))) if echo != id => {
            fail(format!("request id {id} was answered with id {echo}"))
        }
        _ => Ok(()),
    }
}

fn response_has_its_request(m: &Seen, out: &mut Checks) {
    let id = || m.id.clone().unwrap_or(Id::Null);
    match m.pairing {
        Pairing::Answers(_) => {
            out.pass(jsonrpc::RESPONSE_SOLICITED);
            out.pass(jsonrpc::RESPONSE_ID_ECHO);
        }
        Pairing::Mangles(request) if request.stamp.lawful => {
            let sent = request.id.clone().unwrap_or(Id::Null);
            out.fail(
                jsonrpc::RESPONSE_ID_ECHO,
                format!("request id {sent} was answered with a different id, {}", id()),
            );
        }
        Pairing::Repeats => {
            out.fail(jsonrpc::RESPONSE_SOLICITED, format!("request id {} was answered twice", id()))
        }
        Pairing::Anonymous | Pairing::Unsolicited => judge_stray_response(m, out),
        _ => {}
    }
}

/// Works out, from what the other side has sent, what a response to no request was meant to answer.
fn judge_stray_response(m: &Seen, out: &mut Checks) {
    let (asker, id) = (m.sender().other(), m.id.clone().unwrap_or(Id::Null));
    let is_anonymous = id == Id::Null;
    let waiting = m.talk.all_pending(asker).next();
    if m.talk.sent_unlawful(asker) && m.is_error() {
        out.check(jsonrpc::ERROR_UNREADABLE_ID, is_anonymous, || {
            format!("an error about bad input has the id {id}, which no request had; it must be the request's or null")
        });
    } else if is_anonymous
        && (m.talk.sent_unlawful(asker) || (m.is_error() && m.talk.transport != Transport::Stdio))
    {
        // It may answer a request whose id was null, or be the body of an HTTP error.
    } else if is_anonymous && matches!(m.error_code(), Some(code::PARSE_ERROR | code::INVALID_REQUEST)) {
        // It could not read something lawful, which the scenario that sent it will report.
    } else if let (Some(request), false) = (waiting, m.talk.sent_notification(asker)) {
        let sent = request.id.clone().unwrap_or(Id::Null);
        let violation =
            Violation::new(format!("request id {sent} was answered with id {}", m.json().get("id")));
        out.fail(jsonrpc::RESPONSE_ID_ECHO, violation.showing([request.exhibit(), m.exhibit()]));
    } else if is_anonymous && waiting.is_none() && m.talk.sent_notification(asker) {
        out.fail(
            jsonrpc::NOTIFICATION_NO_REPLY,
            "a response was sent when only a notification was outstanding",
        );
    } else if !is_anonymous {
        out.fail(jsonrpc::RESPONSE_SOLICITED, format!("a response has the id {id}, which no request had"));
    }
}

fn id_is_not_in_use(m: &Seen, out: &mut Checks) {
    match m.pairing {
        Pairing::Clashes(earlier) => {
            let violation =
                Violation::new(format!("two unanswered requests have the id {}", m.json().get("id")));
            out.fail(jsonrpc::REQUEST_ID_UNIQUE, violation.showing([earlier.exhibit(), m.exhibit()]));
        }
        _ if m.is_request() => out.pass(jsonrpc::REQUEST_ID_UNIQUE),
        _ => {}
    }
}

/// The first ids that each side has used. A counter that restarts or sticks shows within them.
#[derive(Clone, Default)]
struct UsedIds([FxHashSet<Id>; 2]);

impl Rule for UsedIds {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let Some(id) = m.id.as_ref().filter(|id| m.is_request() && id.is_lawful()) else { return };
        if m.is(Method::Initialize) {
            // A new session starts afresh.
            *self = Self::default();
        }
        let used = &mut self.0[m.sender() as usize];
        out.check(
            jsonrpc::REQUEST_ID_UNIQUE_LEGACY,
            !used.contains(id) || m.talk.was_refused(m.sender(), id),
            || format!("the request id {id} was used twice"),
        );
        if used.len() < 1024 && m.raw_id().is_some_and(|raw| raw.len() <= 256) {
            used.insert(id.clone());
        }
    }
}
