//! The handshake: its order, the version that it settles on, and the capabilities that it declares.

use std::time::Duration;

use reference::intercept::{on_capabilities, on_request, on_result};
use reference::{Features, Flow};

use super::outcome::expect_success;
use super::steps::{expect_an_end, is_operation, is_stateless, method_of, needs_operations, shown};
use crate::prelude::*;

/// A version that no client can know.
const UNKNOWN_VERSION: &str = "1900-01-01";

pub(super) fn register(suite: &mut Suite) {
    use lifecycle::*;
    suite.client(BASE_SUPPORT, plain_run);
    suite.review([INITIALIZE_FIRST, INITIALIZE_NOT_BATCHED, INITIALIZED_SENT], handshake_is_in_order);
    suite.client(CLIENT_WAITS, slow_initialize).shared();
    suite.client(version::CLIENT_OFFERS_SUPPORTED, offer_is_accepted);
    suite.client(version::CLIENT_DISCONNECTS, unknown_version).also(version::CLIENT_OFFERS_LATEST);
    suite.client(HANDSHAKE_FAILURES, older_version);
    suite.client(HANDSHAKE_FAILURES, refused_initialize);
    suite
        .client([HANDSHAKE_FAILURES, prompts::RESPECT_CAPABILITIES], no_capabilities)
        .also(prompts::RESPECT_CAPABILITIES);
    suite.client(HANDSHAKE_FAILURES, bare_capabilities);
}

async fn plain_run(c: &Client) -> Verdict {
    let visit = c.plain();
    ensure(visit.was_opened(), || {
        visit.violation(format!(
            "the client did not get past the opening with a correct server: it {}",
            visit.end
        ))
    })
}

fn handshake_is_in_order(visit: &Visit, out: &mut Checks) {
    let counts = |said: &&Said| {
        !(said.is_response() || said.is(Method::Ping) || said.is(Method::Cancelled) || is_stateless(said))
    };
    for connection in 0..=visit.said.iter().map(|said| said.connection).max().unwrap_or_default() {
        let sent: Vec<_> =
            visit.by_client().filter(|said| said.connection == connection).filter(counts).collect();
        let Some(&first) = sent.first() else { continue };
        out.check(lifecycle::INITIALIZE_FIRST, first.is(Method::Initialize), || {
            shown(format!("the client sent {} before initialize", method_of(first)), [first])
        });
        let Some(&opening) = sent.iter().rfind(|said| said.is(Method::Initialize)) else { continue };
        out.check(lifecycle::INITIALIZE_NOT_BATCHED, !opening.batched, || {
            shown("initialize was sent inside a batch", [opening])
        });
        if let Some(result) = visit.response_to(opening).filter(|response| response.is_result()) {
            confirms_the_handshake(visit, &sent, result, out);
        }
    }
}

fn confirms_the_handshake(visit: &Visit, sent: &[&Said], result: &Said, out: &mut Checks) {
    let confirmation = sent.iter().copied().find(|said| said.is(Method::Initialized));
    let operation = sent.iter().copied().find(|said| said.index > result.index && is_operation(said));
    let violation = match (confirmation, operation) {
        (Some(early), _) if early.index < result.index => {
            shown("notifications/initialized was sent before initialize had been answered", [early, result])
        }
        // POSTs may overtake each other.
        (Some(late), Some(first))
            if first.index < late.index && visit.setting.transport == Transport::Stdio =>
        {
            shown(format!("{} was sent before notifications/initialized", method_of(first)), [first, late])
                .mild()
        }
        (Some(_), _) => return out.pass(lifecycle::INITIALIZED_SENT),
        (None, Some(first)) => {
            let message = format!(
                "the client went on to {} and never sent notifications/initialized",
                method_of(first)
            );
            shown(message, [result, first])
        }
        (None, None) => return,
    };
    out.fail(lifecycle::INITIALIZED_SENT, violation);
}

async fn slow_initialize(c: &Client) -> Verdict {
    needs_operations(c)?;
    let slow = on_result(Method::Initialize, |_| Flow::Delay(Duration::from_millis(250)));
    let visit = c.visit(Stage::new().intercept(slow)).await?;
    let (opening, result) = handshake(&visit)?;
    let hasty = visit.after(opening).find(|said| said.index < result.index && is_operation(said));
    hasty.map_or(Ok(()), |hasty| {
        fail(shown(
            format!("{} was sent before initialize had been answered", method_of(hasty)),
            [opening, hasty, result],
        ))
    })
}

/// The first `initialize` that was answered, and its response.
fn handshake(visit: &Visit) -> Verdict<(&Said, &Said)> {
    let answered =
        visit.of(Method::Initialize).find_map(|opening| Some((opening, visit.response_to(opening)?)));
    answered.map_or_else(|| skip("the client sent no initialize"), Ok)
}

/// What the client sent after `response` that takes the handshake for complete.
fn carried_on<'v>(visit: &'v Visit, response: &Said) -> Option<&'v Said> {
    let same_connection = visit.after(response).take_while(|said| !said.is(Method::Initialize));
    same_connection
        .filter(|said| !is_stateless(said))
        .find(|said| said.is(Method::Initialized) || is_operation(said))
}

fn answering_version(version: Value) -> Stage {
    let answer = on_result(Method::Initialize, move |result| result["protocolVersion"] = version.clone());
    Stage::new().intercept(answer).unlawful().brief()
}

fn previous(revision: Revision) -> Option<Revision> {
    Revisions::HANDSHAKE.iter().rfind(|older| *older < revision)
}

async fn offer_is_accepted(c: &Client) -> Verdict {
    let offer = handshake(c.plain())?.0.params().get("protocolVersion");
    let is_usual = offer == c.revision().as_str();
    if is_usual && c.plain().was_opened() {
        return Ok(());
    }
    // With event ids, newer revisions begin a stream with an empty event, and a client may trip over that.
    let visit =
        c.launch(answering_version(offer.to_value()).http_with(|http| http.event_ids = false)).await?;
    let (opening, result) = handshake(&visit)?;
    if carried_on(&visit, result).is_some() {
        return Ok(());
    }
    // Only a client that takes some other version is known to have balked at this one.
    let takes_another = match previous(c.revision()).filter(|_| is_usual) {
        Some(older) => c
            .launch(Stage::new().speaking(Revisions::only(older)).brief())
            .await?
            .said
            .iter()
            .any(|said| said.is(Method::Initialized)),
        None => c.plain().was_opened(),
    };
    if !takes_another {
        return skip(format!("blocked by {}", lifecycle::BASE_SUPPORT.id));
    }
    fail(
        shown(
            format!("the client offered {offer}, and gave up when the server agreed to it"),
            [opening, result],
        )
        .tentative(),
    )
}

async fn unknown_version(c: &Client) -> Verdict {
    let visit = c.visit(answering_version(UNKNOWN_VERSION.into())).await?;
    let (_, result) = handshake(&visit)?;
    let next = carried_on(&visit, result);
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
    let Some(offer) = opening.params().get("protocolVersion").as_str() else {
        return skip("it offers no version");
    };
    match c.run().speaks.iter().filter(|known| !known.is_stateless() && known.as_str() > offer).max() {
        Some(_) if takes_anything => skip("the client goes along with any version, so its newest is unknown"),
        Some(newer) => fail(shown(format!("the client offers {offer}, but also accepts {newer}"), [opening])),
        None => Ok(()),
    }
}

/// A client may give up. One that goes on has to take that revision's results.
async fn older_version(c: &Client) -> Verdict {
    let Some(older) = previous(c.revision()) else { return skip("there is no older revision to offer") };
    let visit = c.visit(Stage::plain().speaking(Revisions::only(older))).await?;
    expect_an_end(c, &visit, "the counter-offer of an older revision")?;
    match visit.by_client().any(|said| is_operation(said) && !is_stateless(said)) {
        true => expect_success(c, &visit, &format!("it had agreed to {older}")),
        false => Ok(()),
    }
}

async fn refused_initialize(c: &Client) -> Verdict {
    let refuse = on_request(Method::Initialize, |_, wire| {
        wire.reply_error(code::INVALID_PARAMS, "Unsupported protocol version")
    });
    let visit = c.visit(Stage::new().intercept(refuse)).await?;
    let (_, refusal) = handshake(&visit)?;
    if let Some(next) = carried_on(&visit, refusal) {
        return fail(shown(
            format!("initialize was refused, and the client went on to {}", method_of(next)),
            [refusal, next],
        ));
    }
    expect_an_end(c, &visit, "an error in answer to initialize")
}

/// In the handshake era a rule judges what the client asks for all the same.
async fn no_capabilities(c: &Client) -> Verdict {
    let visit = c.visit(Stage::new().offering(Features::NONE)).await?;
    let declaration = visit.by_server().find(|said| said.result().get("capabilities").exists());
    let Some(declaration) = declaration else {
        return skip("the client does not ask what the server offers");
    };
    let asked =
        visit.after(declaration).find(|said| said.is(Method::ListPrompts) || said.is(Method::GetPrompt));
    let verdict = match asked {
        _ if c.plain().of(Method::ListPrompts).next().is_none() => skip("the driver never lists prompts"),
        Some(_) if !c.revision().is_stateless() => skip("the verdict is under capability.negotiated-only"),
        Some(asked) => fail(shown(
            format!("{} was sent to a server that declares no prompts", method_of(asked)),
            [declaration, asked],
        )),
        None => Ok(()),
    };
    if c.revision().is_stateless() {
        return verdict;
    }
    c.record(prompts::RESPECT_CAPABILITIES, verdict);
    expect_an_end(c, &visit, "a server that declares no capabilities")
}

/// It shows the rules whether the client subscribes, completes or sets a log level without asking.
async fn bare_capabilities(c: &Client) -> Verdict {
    let gated = [Method::Subscribe, Method::Complete, Method::SetLevel];
    if !gated.into_iter().any(|method| c.plain().of(method).next().is_some()) {
        return skip("the driver does not subscribe, complete or set a log level");
    }
    let bare = on_capabilities(|declared| *declared = json!({"tools": {}, "resources": {}, "prompts": {}}));
    let visit = c.visit(Stage::plain().intercept(bare)).await?;
    expect_an_end(c, &visit, "a server without subscriptions, completion and logging")
}
