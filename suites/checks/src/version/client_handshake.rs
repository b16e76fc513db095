//! How a client agrees on a version in `initialize`.

use crate::lifecycle::client::{carried_on, handshake, previous};
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.client(version::CLIENT_OFFERS_SUPPORTED, offer_is_accepted);
    suite.client(version::CLIENT_DISCONNECTS, unknown_version).also(version::CLIENT_OFFERS_LATEST);
}

/// A version that no client can know.
const UNKNOWN_VERSION: &str = "1900-01-01";

fn answering_version(version: Value) -> ScriptedServer {
    let answer = on_result(Method::Initialize, move |result| result["protocolVersion"] = version.clone());
    ScriptedServer::new().intercept(answer).unlawful().brief()
}

async fn offer_is_accepted(c: &Client) -> Verdict {
    let offer = handshake(c.plain())?.0.params().get("protocolVersion");
    let is_usual = offer == c.revision().as_str();
    if is_usual && c.plain().was_opened() {
        return Ok(());
    }
    // With event ids, newer revisions begin a stream with an empty event, and a client may trip over that.
    let record =
        c.launch_anyway(answering_version(offer.to_value()).http_with(|http| http.event_ids = false)).await?;
    let (opening, result) = handshake(&record)?;
    if carried_on(&record, result).is_some() {
        return Ok(());
    }
    // Only a client that takes some other version is known to have balked at this one.
    let takes_another = match previous(c.revision()).filter(|_| is_usual) {
        Some(older) => c
            .launch_anyway(ScriptedServer::new().speaking(Revisions::only(older)).brief())
            .await?
            .entries
            .iter()
            .any(|entry| entry.is(Method::Initialized)),
        None => c.plain().was_opened(),
    };
    if !takes_another {
        return blocked_by(lifecycle::BASE_SUPPORT);
    }
    fail(
        shown(
            format!("the client offered {offer}, and gave up when the server agreed to it"),
            [opening, result],
        )
        .unconfirmed(),
    )
}

async fn unknown_version(c: &Client) -> Verdict {
    let record = c.launch(answering_version(UNKNOWN_VERSION.into())).await?;
    let (_, result) = handshake(&record)?;
    let next = carried_on(&record, result);
    c.record(version::CLIENT_OFFERS_LATEST, offers_latest(c, next.is_some()));
    next.map_or(Ok(()), |next| {
        let message = format!(
            "the server answered with the version {UNKNOWN_VERSION}, and the client went on to {}",
            method_of(next)
        );
        fail(shown(message, [result, next]))
    })
}

fn offers_latest(c: &Client, takes_anything: bool) -> Verdict {
    let (opening, _) = handshake(c.plain())?;
    let offer = opening.params().get("protocolVersion").as_str().or_skip("it offers no version")?;
    match c.run().speaks.iter().filter(|known| !known.is_stateless() && known.as_str() > offer).max() {
        Some(_) if takes_anything => skip("the client goes along with any version, so its newest is unknown"),
        Some(newer) => fail(shown(format!("the client offers {offer}, but also accepts {newer}"), [opening])),
        None => Ok(()),
    }
}
