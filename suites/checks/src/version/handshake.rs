//! How a server agrees on a version in `initialize`.

use crate::lifecycle::server::{FUTURE_VERSION, PAST_VERSION, is_echo, offer, offer_and_others};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite
        .server(version::SERVER_COUNTER_OFFERS, every_version_offered)
        .also([version::SERVER_ECHOES, version::SERVER_OFFERS_LATEST])
        .own_opening();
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

fn version_in(reply: &Reply) -> Option<Revision> {
    reply
        .result()
        .get("protocolVersion")
        .as_str()?
        .parse()
        .ok()
        .filter(|revision: &Revision| !revision.is_stateless())
}
