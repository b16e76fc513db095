//! The version in the `_meta` of a stateless request, and servers of both eras.

use crate::common::requests::{control, ordinary};
use crate::lifecycle::server::{FUTURE_VERSION, PAST_VERSION, is_echo, offer, offer_and_others};
use crate::prelude::*;

const UNKNOWN_VERSIONS: [&str; 2] = [FUTURE_VERSION, PAST_VERSION];

pub fn register(suite: &mut Suite) {
    suite.server(version::UNSUPPORTED_ERROR, unsupported_version).own_opening();
    suite.server(version::ADVERTISED_ACCEPTED, advertised_versions).closes();
    suite.server(version::INITIALIZE_ERROR_NAMES_VERSIONS, initialize_is_refused_helpfully).own_opening();
    suite.server(version::DUAL_ERA_SELECTS, handshake_selects_the_older_era).own_opening();
}

async fn unsupported_version(s: &Server) -> Verdict {
    let fresh = s.unopened(s.revision()).await?;
    refuses_the_version(s, &fresh, FUTURE_VERSION, "before any good request").await?;
    refuses_the_version(s, &fresh, PAST_VERSION, "after one that was refused").await?;
    control(s, &fresh).await?;
    for unknown in UNKNOWN_VERSIONS {
        refuses_the_version(s, &fresh, unknown, "after a good request").await?;
    }
    Ok(())
}

async fn refuses_the_version(s: &Server, connection: &Peer, unknown: &str, when: &str) -> Verdict {
    let reply = ordinary(s, connection).meta(meta_key::PROTOCOL_VERSION, unknown).unlawful().send().await?;
    reply.expect_error(code::UNSUPPORTED_VERSION, &format!("the unsupported version {unknown}, {when},"))?;
    let (supported, requested) = (reply.error().path("data.supported"), reply.error().path("data.requested"));
    ensure(supported.items().any(|version| version == s.revision().as_str()), || {
        reply.violation(format!("error.data.supported is {supported}, which lacks {}", s.revision()))
    })?;
    ensure(requested == unknown, || {
        reply.violation(format!("error.data.requested is {requested}, not {unknown:?}"))
    })
}

async fn advertised_versions(s: &Server) -> Verdict {
    let discovery = s.request(Method::Discover).send().await?;
    let listed = discovery.result().get("supportedVersions").items().filter_map(Json::as_str).take(10);
    // Dates sort as text, and a draft's name sorts after them all.
    let (older, newer): (Vec<_>, Vec<_>) =
        listed.partition(|version| *version < Revisions::STATELESS.first.as_str());
    let refusal = |version: &str, reply: &Reply| {
        let message =
            format!("server/discover lists the version {version:?}, but the server does not accept it");
        // That revision's HTTP transport has an endpoint of its own.
        let warn_only = version <= "2024-11-05" && reply.http_status.is_some();
        reply.violation(message).key(version).warn_only_if(warn_only)
    };
    for version in newer {
        let request = s.request(Method::Discover).meta(meta_key::PROTOCOL_VERSION, version);
        let reply = request.unlawful().send().await?;
        ensure(reply.error_code() != Some(code::UNSUPPORTED_VERSION), || refusal(version, &reply))?;
    }
    let mut echoes = Vec::new();
    for (nth, version) in older.iter().enumerate() {
        let is_known = s.run().profile.speaks.iter().any(|revision| revision.as_str() == *version);
        if !is_known && !echoes.iter().any(|echo| is_echo(echo, version)) {
            let (reply, echoed) = offer_and_others(s, version, &older[nth + 1..]).await?;
            ensure(is_echo(&reply, version), || refusal(version, &reply))?;
            echoes.extend(echoed);
        }
    }
    Ok(())
}

async fn initialize_is_refused_helpfully(s: &Server) -> Verdict {
    skip_if(s.run().profile.is_dual_era(), "the server also speaks the handshake era")?;
    let reply = offer(s, Era::Handshake.newest().as_str()).await?;
    ensure(reply.response.as_ref().is_some_and(|error| error.text().contains(s.revision().as_str())), || {
        reply.violation(format!("initialize got {reply}, which names no version that the server does speak"))
    })
}

async fn handshake_selects_the_older_era(s: &Server) -> Verdict {
    let older = s.run().profile.newest_of(Era::Handshake).or_skip("the server speaks only one era")?;
    let session = s.unopened(older).await?;
    session.open_as_before().await?;
    let reply = session.request(Method::Ping).send().await?;
    let demands_meta = matches!(
        reply.error_code(),
        Some(code::INVALID_PARAMS | code::UNSUPPORTED_VERSION | code::HEADER_MISMATCH)
    );
    ensure(!demands_meta, || {
        reply.violation(format!("after a handshake on {older}, a plain ping got {reply}"))
    })
}

/// Fails only if `variant` differs three times from a control that stays the same, since lists may change.
pub async fn same_as_control(s: &Server, what: &str, variant: impl AsyncFn() -> Verdict<Reply>) -> Verdict {
    let mut differing = None;
    for _ in 0..3 {
        let (before, reply, after) = (control(s, s).await?, variant().await?, control(s, s).await?);
        if gist(&reply) == gist(&before) || gist(&reply) == gist(&after) {
            return Ok(());
        }
        if gist(&before) != gist(&after) {
            return skip("the server's list changes from one request to the next, so none can be compared");
        }
        differing = Some(reply);
    }
    differing.map_or(Ok(()), |reply| {
        fail(reply.violation(format!("{what} got {reply} that differs from the usual one")))
    })
}

/// What a result lists, in any order.
fn gist(reply: &Reply) -> Option<Vec<String>> {
    let items = reply.result().entries().flat_map(|(_, member)| member.items());
    let mut names: Vec<_> = items.map(|item| format!("{:.200}", item.get("name"))).collect();
    names.sort();
    reply.is_result().then_some(names)
}
