//! The lifecycle of the handshake era, and its version negotiation.

use protocol::http::header;

use super::ping::judge_early_ping;
use super::stateless::ordinary;
use crate::prelude::*;

/// A server that compares versions as text treats these two differently.
pub(super) const PAST_VERSION: &str = "1900-01-01";
pub(super) const FUTURE_VERSION: &str = "2099-01-01";

pub(super) fn register(suite: &mut Suite) {
    suite
        .server(lifecycle::SERVER_WAITS, initialized_held_back)
        .also([lifecycle::SURVIVES_MISORDERING, ping::EMPTY_RESULT])
        .unopened();
    suite.server(lifecycle::SURVIVES_MISORDERING, handshake_out_of_order).also(ping::EMPTY_RESULT).unopened();
    suite
        .server(version::SERVER_COUNTER_OFFERS, every_version_offered)
        .also([version::SERVER_ECHOES, version::SERVER_OFFERS_LATEST])
        .own_opening();
}

async fn initialized_held_back(s: &Server) -> Verdict {
    let watch = s.watch();
    s.negotiate().await.map_err(|stop| stop.blaming(robustness::STAYS_UP))?;
    // Only a ping is lawful here.
    let mut ping = s.request(Method::Ping).start()?;
    ping.within(s.grace() * 5).await.map_err(|stop| stop.blaming(lifecycle::SURVIVES_MISORDERING))?;
    let early = watch.first(s.grace() * 2, |m| m.is_request() && !m.is(Method::Ping)).await;
    s.record(lifecycle::SURVIVES_MISORDERING, requests_ahead_of_initialized(s).await)?;
    judge_early_ping(s, ping, "between initialize and notifications/initialized").await?;
    early.map_or(Ok(()), |request| {
        let message =
            format!("the server sent {} before notifications/initialized", request.json().get("method"));
        fail(Violation::new(message).showing([request.quote()]))
    })
}

/// But for the ping, serving, refusing and ignoring these are all lawful.
async fn handshake_out_of_order(s: &Server) -> Verdict {
    let early = "requests before initialize";
    let mut ping = s.request(Method::Ping).unlawful().start()?;
    let first_reply = ping.within(s.grace() * 5).await.map_err(|stop| stop.after(early))?;
    s.request(Method::ListTools).unlawful().start()?;
    s.notification(Method::Initialized).unlawful().start()?;
    let reply =
        s.initialize(s.revision().as_str()).unlawful().send().await.map_err(|stop| stop.after(early))?;
    if reply.is_result() {
        s.confirm_initialized().await?;
        s.still_serves(early).await?;
        // A server that has sessions is asked to turn away all but initialize from a client that has none.
        let needs_a_session = s.transport() == Transport::Http
            && s.http()?.session_id().is_some()
            && first_reply.is_none_or(|reply| reply.http_status >= Some(400));
        if !needs_a_session {
            judge_early_ping(s, ping, "before initialize").await?;
        }
        s.notification(Method::Initialized).unlawful().start()?;
        let again = s.initialize(s.revision().as_str()).unlawful().probe().await;
        again.and(s.barrier().await).map_err(|stop| stop.after("a second initialize"))?;
    }
    s.close().await;
    Ok(())
}

/// A client has to wait only for the answer to `initialize`, and over HTTP a request can overtake the
/// notification. The server may refuse it, or keep it waiting.
async fn requests_ahead_of_initialized(s: &Server) -> Verdict {
    const EARLY: &str = "requests between initialize and notifications/initialized";
    let set_level = s.declares("logging").then(|| s.request(Method::SetLevel).param("level", "info"));
    for request in set_level.into_iter().chain([ordinary(s, s)]) {
        request.unlawful().start()?.within(s.grace() * 5).await.map_err(|stop| stop.after(EARLY))?;
    }
    s.confirm_initialized().await.map_err(|stop| stop.after(EARLY))?;
    s.still_serves(EARLY).await
}

async fn every_version_offered(s: &Server) -> Verdict {
    // The run's own opening has shown that its revision is echoed.
    let mut answers = vec![(s.revision(), Some(s.revision()))];
    s.record(version::SERVER_ECHOES, Ok(()))?;
    let others: Vec<_> = Revisions::HANDSHAKE.iter().filter(|offered| *offered != s.revision()).collect();
    let later: Vec<_> = others.iter().map(|revision| revision.as_str()).chain([FUTURE_VERSION]).collect();
    let (reply, echoed_again) = offer_and_others(s, PAST_VERSION, &later).await?;
    // Each of them may cost a launch.
    let judges_echoes = s.run().options.selection.includes(version::SERVER_ECHOES);
    let matters =
        |offered: &Revision| judges_echoes || version_in(&reply).is_some_and(|counter| counter < *offered);
    for offered in others.into_iter().filter(matters) {
        let answer = match echoed_again.iter().any(|echo| version_in(echo) == Some(offered)) {
            true => Some(offered),
            false => version_in(&offer(s, offered.as_str()).await?),
        };
        answers.push((offered, answer));
    }
    let counter_offer = version_in(&reply);
    let echoed = |version: Revision| answers.contains(&(version, Some(version)));
    if let Some(unechoed) =
        answers.iter().filter_map(|(_, answer)| *answer).chain(counter_offer).find(|v| !echoed(*v))
    {
        let message =
            format!("the server offers {unechoed}, yet answers a request for it with something else");
        s.record(version::SERVER_ECHOES, fail(reply.violation(message)))?;
    }
    let is_passed_over = |(offered, answer): &&(Revision, Option<Revision>)| {
        *offered >= Revision::V2025_06_18 && answer.is_some_and(|answer| answer != *offered)
    };
    if let Some((version, _)) = answers.iter().find(is_passed_over) {
        s.record(version::SERVER_ECHOES, refused_in_the_header_too(s, *version).await)?;
    }
    let latest = Revisions::HANDSHAKE.iter().rfind(|version| echoed(*version));
    let latest_verdict = match counter_offer.zip(latest) {
        None => skip("the server makes no counter-offer that we know"),
        Some((offered, latest)) => ensure(offered >= latest, || {
            reply.violation(format!(
                "the counter-offer is {offered}, although the server also speaks {latest}"
            ))
        }),
    };
    s.record(version::SERVER_OFFERS_LATEST, latest_verdict)?;
    is_a_counter_offer(s, &reply, PAST_VERSION).await?;
    let future = match s.transport() {
        Transport::Stdio => echoed_again.into_iter().find(|echo| is_echo(echo, FUTURE_VERSION)),
        _ => Some(offer(s, FUTURE_VERSION).await?),
    };
    let Some(reply) = future else { return Ok(()) };
    is_a_counter_offer(s, &reply, FUTURE_VERSION).await
}

async fn is_a_counter_offer(s: &Server, reply: &Reply, unknown: &str) -> Verdict {
    let violation = |outcome: String| {
        reply
            .violation(format!("initialize for the unknown version {unknown} {outcome}"))
            .remedy("answer with the newest version of the handshake that the server does support")
    };
    if !reply.is_result() {
        // The specification's own example refuses it with -32602, and 2026-07-28 has a code for it.
        let is_expected =
            matches!(reply.error_code(), Some(code::INVALID_PARAMS | code::UNSUPPORTED_VERSION));
        return ensure(is_expected, || violation(format!("got {reply}, not a counter-offer")).warn_only());
    }
    ensure(!is_echo(reply, unknown), || violation("was answered with that same version".into()))?;
    let counter = reply.result().get("protocolVersion").as_str().filter(|_| version_in(reply).is_none());
    let Some(counter) = counter else { return Ok(()) };
    let outcome = format!("was answered with {counter:.40}");
    ensure(counter.parse::<Revision>().is_err(), || {
        violation(format!("{outcome}, a revision that has no handshake")).warn_only()
    })?;
    // It may be a draft that we do not know.
    ensure(is_echo(&offer(s, counter).await?, counter), || {
        violation(format!("{outcome}, which the server does not accept in turn"))
    })
}

pub(super) fn is_echo(reply: &Reply, offered: &str) -> bool {
    reply.result().get("protocolVersion") == offered
}

/// A server has to echo a version if it supports it, and to refuse it in the header if it does not. One that
/// does neither breaks one of the two, but we cannot tell which, so it only warns.
async fn refused_in_the_header_too(s: &Server, unechoed: Revision) -> Verdict {
    if s.transport() != Transport::Http || s.revision() < Revision::V2025_06_18 {
        return Ok(());
    }
    let own = s.another().await?;
    let under = async |version: &str| {
        own.cheap_request().header(header::VERSION, version.to_owned()).unlawful().send().await
    };
    let reply = under(unechoed.as_str()).await?;
    // A server that never reads the header has a check of its own.
    ensure(!reply.is_result() || under(PAST_VERSION).await?.is_result(), || {
        let message = format!(
            "the server accepts {}: {unechoed}, yet answers initialize for it with another version",
            header::VERSION
        );
        reply.violation(message).key(unechoed.as_str()).warn_only()
    })
}

/// The answer to `initialize` on a connection of its own.
pub(super) async fn offer(s: &Server, version: &str) -> Verdict<Reply> {
    Ok(offer_and_others(s, version, &[]).await?.0)
}

/// As [`offer`]. On stdio, where each connection costs a launch, it then offers `others` on the same one, and gives
/// the echoes. A server need not take a second `initialize`, so any other outcome shows nothing.
pub(super) async fn offer_and_others(
    s: &Server,
    version: &str,
    others: &[&str],
) -> Verdict<(Reply, Vec<Reply>)> {
    let known = version.parse().ok().filter(|revision: &Revision| !revision.is_stateless());
    let other = s.unopened(known.unwrap_or(Era::Handshake.newest())).await?;
    let (reply, mut echoed) = (other.initialize(version).send().await, Vec::new());
    for next in others.iter().filter(|_| s.transport() == Transport::Stdio && reply.is_ok()) {
        match other.initialize(next).unlawful().probe().await {
            Ok(Some(reply)) => echoed.extend(Some(reply).filter(|reply| is_echo(reply, next))),
            _ => break,
        }
    }
    other.close().await;
    Ok((reply.map_err(|stop| stop.after(&format!("initialize for the version {version}")))?, echoed))
}

fn version_in(reply: &Reply) -> Option<Revision> {
    reply
        .result()
        .get("protocolVersion")
        .as_str()?
        .parse()
        .ok()
        .filter(|revision: &Revision| !revision.is_stateless())
}
