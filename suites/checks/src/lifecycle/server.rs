//! The order of the handshake.

use crate::common::requests::ordinary;
use crate::ping::server::judge_early_ping;
use crate::prelude::*;

/// A server that compares versions as text treats these two differently.
pub const PAST_VERSION: &str = "1900-01-01";
pub const FUTURE_VERSION: &str = "2099-01-01";

pub fn register(suite: &mut Suite) {
    suite
        .server(lifecycle::SERVER_WAITS, initialized_held_back)
        .also([lifecycle::SURVIVES_MISORDERING, ping::EMPTY_RESULT])
        .unopened();
    suite.server(lifecycle::SURVIVES_MISORDERING, handshake_out_of_order).also(ping::EMPTY_RESULT).unopened();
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

pub fn is_echo(reply: &Reply, offered: &str) -> bool {
    reply.result().get("protocolVersion") == offered
}

/// The answer to `initialize` on a connection of its own.
pub async fn offer(s: &Server, version: &str) -> Verdict<Reply> {
    Ok(offer_and_others(s, version, &[]).await?.0)
}

/// As [`offer`]. On stdio, where each connection costs a launch, it then offers `others` on the same one, and gives
/// the echoes. A server need not take a second `initialize`, so any other outcome shows nothing.
pub async fn offer_and_others(s: &Server, version: &str, others: &[&str]) -> Verdict<(Reply, Vec<Reply>)> {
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
