//! JSON-RPC: ids, and the pairing of responses with requests.

use protocol::model::hard::MAX_SAFE_INTEGER;

use crate::common::work::Work;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    use jsonrpc::*;
    suite.server(RESPONSE_ID_ECHO, unusual_ids).also(HUGE_ID_NOT_ROUNDED).fresh();
    suite.server(RESPONSE_ID_ECHO, ids_that_differ_only_in_type);
    let pairing = [RESPONSE_ID_ECHO, RESPONSE_SOLICITED, ERROR_UNREADABLE_ID, NOTIFICATION_NO_REPLY];
    suite.rule(pairing, Reads::Messages, response_has_its_request).only(&[Form::Result, Form::Error]);
    suite.rule(REQUEST_ID_UNIQUE, Reads::Messages, id_is_not_in_use).only(&[Form::Call]);
    suite
        .rule(REQUEST_ID_UNIQUE_LEGACY, Reads::Messages, UsedIds::default())
        .only(&[Form::Call])
        .needs("two requests from the subject in one session");
    suite.server(RESPONSE_ID_ECHO, refusals_keep_the_id);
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
    s.record(jsonrpc::HUGE_ID_NOT_ROUNDED, huge_id(s).await)
}

async fn answered(mut request: Pending<'_>) -> Verdict {
    let id = request.id();
    let reply =
        request.or_silence().await.map_err(|stop| stop.after(&format!("a request with the id {id}")))?;
    let response = reply.as_ref().and_then(|reply| reply.response.as_ref());
    ensure(response.is_some_and(|response| response.id.as_ref().is_some_and(|id| *id != Id::Null)), || {
        let outcome = reply.map_or("no response".into(), |reply| format!("{reply} that has no id"));
        Violation::new(format!("a request with the id {id} got {outcome}")).key(id.to_string()).unconfirmed()
    })
}

/// A server that files its requests under the text of their ids takes `7` and `"7"` for one. That shows only while
/// both are in flight, which a call makes likelier than a ping does.
async fn ids_that_differ_only_in_type(s: &Server) -> Verdict {
    in_flight_together(s, &Work::CHEAP).await?;
    let work = Work::longest(s).await?;
    if work.is_a_call() { in_flight_together(s, &work).await } else { Ok(()) }
}

async fn in_flight_together(s: &Server, work: &Work) -> Verdict {
    let twins = |number: i64| [json!(number), json!(number.to_string())];
    let ([first, second], [fourth, third]) = (twins(s.next_number()), twins(s.next_number()));
    let start = |id| work.request(s).id(id).start();
    let mut pairs = [[start(first)?, start(second)?], [start(third)?, start(fourth)?]];
    let control = work.request(s).send().await.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))?;
    for [earlier, later] in &mut pairs {
        let replies = [work.outcome(earlier).await?, work.outcome(later).await?];
        let is_lost = |reply: &Option<Reply>| reply.is_none();
        let is_refused =
            |reply: &Option<Reply>| control.is_result() && reply.as_ref().is_some_and(Reply::is_refusal);
        let Some(harmed) = replies.iter().position(is_lost).or_else(|| replies.iter().position(is_refused))
        else {
            continue;
        };
        let (ids, outcome) = ([earlier.id(), later.id()], replies[harmed].as_ref());
        let message = format!(
            "with the ids {} and {} both in flight, request {} got {}",
            ids[0],
            ids[1],
            ids[harmed],
            outcome.map_or("no response".into(), Reply::to_string)
        );
        let responses = replies.iter().flatten().filter_map(|reply| Some(reply.response.as_ref()?.quote()));
        let violation = Violation::new(message)
            .key("ids that differ in type")
            .showing([earlier.quote(), later.quote()].into_iter().chain(responses))
            .remedy(
                "file requests under the id itself, not its text: a number and a string are different ids",
            );
        // A refusal is a response, and may have another reason.
        return fail(violation.warn_only_if(outcome.is_some()).unconfirmed());
    }
    Ok(())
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
        // An invented id such as 0 may be one that an earlier request had.
        Pairing::Repeats if !(is_about_unreadable_input(m) && m.talk.sent_unlawful(m.sender().other())) => {
            out.fail(jsonrpc::RESPONSE_SOLICITED, format!("request id {} was answered twice", id()))
        }
        Pairing::Repeats | Pairing::Anonymous | Pairing::Unsolicited => judge_stray_response(m, out),
        Pairing::Uncertain if id() == Id::Null && m.error_code() == Some(code::PARSE_ERROR) => {
            out.pass(jsonrpc::ERROR_UNREADABLE_ID);
        }
        _ => {}
    }
}

fn is_about_unreadable_input(m: &Seen) -> bool {
    matches!(m.error_code(), Some(code::PARSE_ERROR | code::INVALID_REQUEST))
}

/// Works out, from what the other side has sent, what a response to no request was meant to answer.
fn judge_stray_response(m: &Seen, out: &mut Checks) {
    let (asker, id) = (m.sender().other(), m.id.clone().unwrap_or(Id::Null));
    let is_anonymous = id == Id::Null;
    let is_refusal_of_input = m.stamp.in_refusal || is_about_unreadable_input(m);
    let misaddressed = |request: &Rc<Message>| {
        let sent = request.id.clone().unwrap_or(Id::Null);
        Violation::new(format!("request id {sent} got a response whose id is {}", m.json().get("id")))
            .showing([request.quote(), m.quote()])
    };
    if let Some(request) = carrier_of(m).filter(|_| !is_refusal_of_input) {
        // An error with no id may come from a layer that never read the request.
        let warn_only = is_anonymous && m.is_error();
        return out.fail(jsonrpc::RESPONSE_ID_ECHO, misaddressed(request).warn_only_if(warn_only));
    }
    let waiting = oldest_owed(m, asker);
    if m.is_error() && (is_refusal_of_input || m.talk.sent_unlawful(asker)) {
        // If the input was lawful, the scenario that sent it reports the refusal.
        out.check(jsonrpc::ERROR_UNREADABLE_ID, is_anonymous, || {
            Violation::new(format!(
                "an error has the id {id}, which is not that of the input that it refuses"
            ))
            .remedy("give an error the id of its request, or null where that cannot be read")
        });
    } else if is_anonymous
        && (m.talk.sent_unlawful(asker) || (m.is_error() && m.talk.transport != Transport::Stdio))
    {
        // It may answer a request whose id was null, or be the body of an HTTP error.
    } else if let (Some(request), false) = (waiting, m.talk.sent_notification(asker)) {
        out.fail(jsonrpc::RESPONSE_ID_ECHO, misaddressed(request));
    } else if is_anonymous && waiting.is_none() && m.talk.sent_notification(asker) {
        out.fail(
            jsonrpc::NOTIFICATION_NO_REPLY,
            "a response was sent when only a notification was outstanding",
        );
    } else if !is_anonymous {
        out.fail(jsonrpc::RESPONSE_SOLICITED, format!("a response has the id {id}, which no request had"));
    }
}

/// The lawful request in answer to whose POST a server sent `response`.
fn carrier_of<'a>(response: &Seen<'a>) -> Option<&'a Rc<Message>> {
    let is_posted = response.talk.transport == Transport::Http && response.sender() == Role::Server;
    let ticket = response.stamp.ticket.filter(|_| is_posted)?;
    let mut pending = response.talk.all_pending(Role::Client);
    pending.find(|request| request.stamp.ticket == Some(ticket) && request.stamp.lawful && !request.batched)
}

/// A request that was cancelled, or that listens, stays pending although no response is due.
fn oldest_owed<'a>(m: &Seen<'a>, asker: Role) -> Option<&'a Rc<Message>> {
    let is_owed = |request: &&Rc<Message>| {
        !request.is(Method::Listen) && request.id.as_ref().is_some_and(|id| !m.talk.is_cancelled(asker, id))
    };
    m.talk.all_pending(asker).filter(is_owed).min_by_key(|request| (request.stamp.at, request.stamp.ticket))
}

fn id_is_not_in_use(m: &Seen, out: &mut Checks) {
    match m.pairing {
        Pairing::Clashes(earlier) => {
            let violation =
                Violation::new(format!("two unanswered requests have the id {}", m.json().get("id")));
            out.fail(jsonrpc::REQUEST_ID_UNIQUE, violation.showing([earlier.quote(), m.quote()]));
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
        if !used.is_empty() {
            out.check(
                jsonrpc::REQUEST_ID_UNIQUE_LEGACY,
                !used.contains(id) || m.talk.was_refused(m.sender(), id),
                || format!("the request id {id} was used twice"),
            );
        }
        if used.len() < 1024 && m.raw_id().is_some_and(|raw| raw.len() <= 256) {
            used.insert(id.clone());
        }
    }
}

/// A refusal that comes from reading the body cannot plead that the id was unreadable.
async fn refusals_keep_the_id(s: &Server) -> Verdict {
    if s.transport() != Transport::Http || !s.revision().is_stateless() {
        return skip("only Streamable HTTP from 2026-07-28 pairs errors with statuses");
    }
    for request in [
        s.request("caliper/no-such-method"),
        s.cheap_request().without_meta(meta_key::CLIENT_CAPABILITIES).unlawful(),
        s.cheap_request().header(header::METHOD, Method::ListPrompts.as_str()).unlawful(),
    ] {
        let reply = request.send().await?;
        let codes = [code::METHOD_NOT_FOUND, code::INVALID_PARAMS, code::HEADER_MISMATCH];
        let has_id = reply.response.as_ref().is_some_and(|r| r.id.as_ref().is_some_and(|id| *id != Id::Null));
        ensure(has_id || !reply.error_code().is_some_and(|code| codes.contains(&code)), || {
            reply.violation(format!("a request was read and got {reply}, but without its id")).key("refusal")
        })?;
    }
    Ok(())
}
