//! The lifecycle of the handshake era, and its version negotiation.

use mcp_caliper_harness::http::header;

use super::stateless::ordinary;
use crate::prelude::*;

pub(super) fn register(suite: &mut Suite) {
    suite
        .server(lifecycle::SERVER_WAITS, initialized_held_back)
        .also(lifecycle::SURVIVES_MISORDERING)
        .unopened();
    suite.server(lifecycle::SURVIVES_MISORDERING, handshake_out_of_order).unopened();
    suite
        .server(version::SERVER_COUNTER_OFFERS, every_version_offered)
        .also([version::SERVER_ECHOES, version::SERVER_OFFERS_LATEST])
        .own_opening();
}

async fn initialized_held_back(s: &Server) -> Verdict {
    let watch = s.watch();
    s.negotiate().await.map_err(|stop| stop.blaming(robustness::STAYS_UP))?;
    // Only a ping is lawful here, and a strict server may keep even that waiting.
    s.request(Method::Ping)
        .start()?
        .within(s.grace() * 5)
        .await
        .map_err(|stop| stop.blaming(lifecycle::SURVIVES_MISORDERING))?;
    let early = watch.first(s.grace() * 2, |m| m.is_request() && !m.is(Method::Ping)).await;
    s.record(lifecycle::SURVIVES_MISORDERING, requests_ahead_of_initialized(s).await)?;
    early.map_or(Ok(()), |request| {
        let message =
            format!("the server sent {} before notifications/initialized", request.json().get("method"));
        fail(Violation::new(message).showing([request.exhibit()]))
    })
}

/// Serving, refusing and ignoring these are all lawful.
async fn handshake_out_of_order(s: &Server) -> Verdict {
    let early = "requests before initialize";
    s.request(Method::Ping).unlawful().start()?;
    s.request(Method::ListTools).unlawful().start()?;
    s.notification(Method::Initialized).unlawful().start()?;
    let reply =
        s.initialize(s.revision().as_str()).unlawful().send().await.map_err(|stop| stop.after(early))?;
    if reply.is_result() {
        s.confirm_initialized().await?;
        s.still_serves(early).await?;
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
    let (reply, echoed_again) = offer_and_others(s, "1900-01-01", &others).await?;
    // Each of them may cost a launch.
    let judges_echoes = s.run().options.selection.includes(version::SERVER_ECHOES);
    let matters =
        |offered: &Revision| judges_echoes || version_in(&reply).is_some_and(|counter| counter < *offered);
    for offered in others.into_iter().filter(matters) {
        let answer = match echoed_again.contains(&offered) {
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
    // The specification's own example refuses an unknown version with an error, so that passes too.
    ensure(reply.result().get("protocolVersion") != "1900-01-01", || {
        reply.violation("initialize for the unknown version 1900-01-01 was answered with that same version")
    })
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
    ensure(!reply.is_result() || under("1900-01-01").await?.is_result(), || {
        let message = format!(
            "the server accepts {}: {unechoed}, yet answers initialize for it with another version",
            header::VERSION
        );
        reply.violation(message).key(unechoed.as_str()).mild()
    })
}

/// The answer to `initialize` on a connection of its own.
pub(super) async fn offer(s: &Server, version: &str) -> Verdict<Reply> {
    Ok(offer_and_others(s, version, &[]).await?.0)
}

/// As [`offer`]. On stdio, where each connection costs a launch, it then offers `others` on the same one, and gives
/// those that are echoed. A server need not take a second `initialize`, so any other outcome shows nothing.
pub(super) async fn offer_and_others(
    s: &Server,
    version: &str,
    others: &[Revision],
) -> Verdict<(Reply, Vec<Revision>)> {
    let known = version.parse().ok().filter(|revision: &Revision| !revision.is_stateless());
    let other = s.unopened(known.unwrap_or(Era::Handshake.newest())).await?;
    let (reply, mut echoed) = (other.initialize(version).send().await, Vec::new());
    for next in others.iter().filter(|_| s.transport() == Transport::Stdio && reply.is_ok()) {
        match other.initialize(next.as_str()).unlawful().probe().await {
            Ok(Some(reply)) => echoed.extend(version_in(&reply).filter(|answer| answer == next)),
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
