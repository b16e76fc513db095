//! Session ids, and the end of a session.

use bytes::Bytes;

use crate::common::http::*;
use crate::common::requests::ordinary;

const SAMPLES: usize = 4;
/// Well below what a random UUID or 64 random bits show, and well above a counter or a clock.
const LEAST_BITS: f64 = 52.0;
const REMEDY_404: &str = "answer 404, which tells the client to start a new session";

pub fn register(suite: &mut Suite) {
    suite
        .rule(session::ID_VISIBLE_ASCII, Reads::Http, HttpRule(id_is_visible_ascii))
        .needs("a server that issues session ids");
    suite.server(session::ID_UNGUESSABLE, several_session_ids);
    suite.server(session::MISSING_ID_400, request_without_session_id).alone();
    suite
        .server(session::ENDED_404, ended_session)
        .also([session::DELETE_OK_OR_405, session::UNKNOWN_404])
        .alone();
    suite.server(session::ID_IGNORED, stray_session_id);
}

fn id_is_visible_ascii(exchange: &Exchange, step: Step, _: &Conversation, out: &mut Checks) {
    if let (Step::Head, Some(id)) =
        (step, exchange.response().and_then(|head| head.headers.get(header::SESSION_ID)))
    {
        let odd = id.iter().find(|byte| !byte.is_ascii_graphic());
        out.check(session::ID_VISIBLE_ASCII, odd.is_none(), || {
            format!("a session id has the byte {:#04x}", odd.unwrap_or(&0))
        });
    }
}

fn session_id(s: &Peer) -> Verdict<Bytes> {
    s.http()?.session_id().or_skip("the server issues no session id")
}

async fn several_session_ids(s: &Server) -> Verdict {
    let (mut ids, mut evidence) = (vec![session_id(s)?], Vec::new());
    while ids.len() <= SAMPLES {
        let other = s.another().await?;
        ids.push(session_id(&other)?);
        let opening = other.connection.talk().declaration(Role::Server).map(|opening| opening.stamp.clone());
        let text = format!("{}: {}", header::SESSION_ID, session_id(&other)?.escape_ascii());
        evidence.extend(opening.map(|stamp| Evidence::sent(&stamp, text)));
    }
    let problem = match varying_bits(&ids) {
        _ if (1..ids.len()).any(|at| ids[..at].contains(&ids[at])) => "two sessions got the same id".into(),
        bits if bits < LEAST_BITS => {
            format!("{} session ids differ in no more than {bits:.0} bits", ids.len())
        }
        _ => return Ok(()),
    };
    fail(
        Violation::new(problem)
            .showing(evidence)
            .remedy("use a random UUID, or 128 bits from a secure generator"),
    )
}

/// An upper bound on the randomness of ids, from the places in which they differ.
fn varying_bits(ids: &[Bytes]) -> f64 {
    let longest = ids.iter().map(Bytes::len).max().unwrap_or_default();
    let places: Vec<_> =
        (0..longest).filter(|at| ids.iter().any(|id| id.get(*at) != ids[0].get(*at))).collect();
    let all = |holds: fn(&u8) -> bool| {
        ids.iter().flat_map(|id| places.iter().filter_map(|at| id.get(*at))).all(holds)
    };
    let alphabet: f64 = if all(u8::is_ascii_digit) {
        10.0
    } else if all(u8::is_ascii_hexdigit) {
        16.0
    } else {
        64.0
    };
    places.len() as f64 * alphabet.log2()
}

async fn request_without_session_id(s: &Server) -> Verdict {
    session_id(s)?;
    // A server may take a ping from anyone, and want a session for the rest.
    for request in [s.cheap_request(), ordinary(s, s)] {
        let reply = request.without_header(header::SESSION_ID).unlawful().send().await?;
        if !reply.is_result() {
            return expect_status(&reply, 400, "a request without the session id");
        }
    }
    skip("the server issues a session id, but does not require it")
}

async fn ended_session(s: &Server) -> Verdict {
    let id = session_id(s)?;
    let has_get = get_stream(s).await.is_ok();
    let unknown = unknown_session(s, &id).await;
    let ended = end_and_return(s, &id, has_get).await;
    match (&ended, unknown) {
        (Err(Stop::Violation(_)), Err(Stop::Violation(_))) => {
            s.record(session::UNKNOWN_404, blocked_by(session::ENDED_404))?;
        }
        (_, unknown) => s.record(session::UNKNOWN_404, unknown)?,
    }
    ended
}

async fn unknown_session(s: &Server, known: &Bytes) -> Verdict {
    let (status, exchange) = refusal_under(s, look_alike(known))
        .await?
        .or_skip("the server serves a session id that it never issued")?;
    ensure(status == 404, || {
        let message = format!("a request with an unknown session id was refused with HTTP {status}, not 404");
        about(&exchange, format!("{message}, so clients do not recover after a restart")).remedy(REMEDY_404)
    })
}

/// An id of the same form, since a server may refuse another form as malformed.
fn look_alike(id: &[u8]) -> Bytes {
    const CHANGED: usize = 12;
    let (kept, changed) = id.split_at(id.len().saturating_sub(CHANGED));
    let next = |byte: &u8| match byte {
        b'9' => b'0',
        b'f' | b'z' => b'a',
        b'F' | b'Z' => b'A',
        byte if byte.is_ascii_alphanumeric() => byte + 1,
        byte => *byte,
    };
    kept.iter().copied().chain(changed.iter().map(next)).collect()
}

/// The status with which a request under `id` is refused, or `None` if it is served.
async fn refusal_under(s: &Server, id: Bytes) -> Verdict<Option<(u16, Rc<Exchange>)>> {
    let mut pending = s.cheap_request().header(header::SESSION_ID, id).unlawful().start()?;
    let exchange = pending.exchange().or_skip("it needs an HTTP transport")?;
    let status = status_of(s, &exchange).await?;
    let is_served = status < 300
        && pending
            .within(s.timing.timeout)
            .await?
            .is_some_and(|reply| reply.is_result() || reply.error_code() == Some(code::METHOD_NOT_FOUND));
    Ok((!is_served).then_some((status, exchange)))
}

async fn end_and_return(s: &Server, id: &Bytes, has_get: bool) -> Verdict {
    let (status, delete) = knock(s, Verb::DELETE, Overrides::default()).await?;
    if !matches!(status, 401 | 403 | 502..=504) {
        let verdict = ensure(status < 300 || status == 405, || {
            about(
                &delete,
                format!("a DELETE of the session got HTTP {status}, which clients report as an error"),
            )
            .remedy("end the session, or answer 405; a DELETE need not have Accept or Content-Type")
        });
        s.record(session::DELETE_OK_OR_405, verdict)?;
    }
    if status >= 300 {
        return skip(format!("the server does not let a client end its session: DELETE got HTTP {status}"));
    }
    let Some((refusal, post)) = refusal_under(s, id.clone()).await? else {
        // No MUST makes a DELETE end the session, and only an ended one is owed a 404.
        let message =
            format!("a DELETE got HTTP {status}, yet the session's id is still served, and gets no 404");
        let violation = about(&delete, message).showing(s.evidence(false));
        return fail(violation.remedy("end the session, or answer the DELETE with 405").warn_only());
    };
    let expect_404 = |what: &str, status: u16, exchange: &Exchange| {
        let message =
            format!("after DELETE ended the session, {what} with its id got HTTP {status}, not 404");
        ensure(status == 404, || about(&delete, message).showing(exchange.evidence()).remedy(REMEDY_404))
    };
    expect_404("a POST", refusal, &post)?;
    if has_get {
        let (status, get) = knock(s, Verb::GET, Overrides::default()).await?;
        expect_404("a GET", status, &get)?;
    }
    // Neither is a request of JSON-RPC, and neither leaves a client waiting.
    let late = start(s.notification(Method::Initialized).header(header::SESSION_ID, id.clone()).unlawful())?;
    warn_only_if(true, expect_404("a notification", status_of(s, &late).await?, &late))?;
    let (status, again) = knock(s, Verb::DELETE, Overrides::default()).await?;
    warn_only_if(true, expect_404("a second DELETE", status, &again))
}

async fn stray_session_id(s: &Server) -> Verdict {
    needs_stateless_only(s)?;
    for request in [s.cheap_request(), s.cheap_request().header(header::SESSION_ID, "caliper-made-up")] {
        let reply = request.send().await?;
        reply.expect_result("a request with a made-up session id")?;
        let head = reply.exchange.as_ref().and_then(|exchange| exchange.response());
        ensure(!head.is_some_and(|head| head.headers.has(header::SESSION_ID)), || {
            Violation::new("a response has Mcp-Session-Id")
                .showing(reply.exchange.iter().flat_map(|e| e.evidence()))
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_alike_of_a_uuid_is_another_uuid() {
        assert_eq!(
            look_alike(b"019b5661-7a00-4c3e-9d41-52be09a1c6f3"),
            "019b5661-7a00-4c3e-9d41-63cf10b2d7a4"
        );
    }

    #[test]
    fn counters_and_clocks_are_told_from_random_ids() {
        let is_weak = |ids: [&'static str; 3]| varying_bits(&ids.map(Bytes::from)) < LEAST_BITS;
        assert!(is_weak(["session-9", "session-10", "session-11"]));
        assert!(is_weak(["1766682000123", "1766682000207", "1766682001311"]));
        assert!(is_weak([
            "c232ab00-9414-11ec-b3c8-9f6bdeced846",
            "c2a41c7e-9414-11ec-b3c8-9f6bdeced846",
            "c31007d2-9414-11ec-b3c8-9f6bdeced846"
        ]));
        assert!(!is_weak([
            "019b5661-7a00-7c3e-9d41-52be07a1c6f3",
            "019b5661-7a02-71f9-a6e0-c9134d8b207e",
            "019b5661-7a05-7e84-83b7-6f2a91e0d45c"
        ]));
    }
}
