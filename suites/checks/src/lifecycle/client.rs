//! The handshake: its order, its failures, and the capabilities that it declares.

use reference::intercept::on_capabilities;
use reference::{Features, Flow};

use crate::common::outcome::expect_success;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    use lifecycle::*;
    suite.client(BASE_SUPPORT, plain_run);

    suite.client(CLIENT_WAITS, slow_initialize).shared();
    suite.client(HANDSHAKE_FAILURES, older_version).also(http::VERSION_HEADER_NEGOTIATED);
    suite.client(HANDSHAKE_FAILURES, refused_initialize);
    suite
        .client([HANDSHAKE_FAILURES, prompts::RESPECT_CAPABILITIES], no_capabilities)
        .also(prompts::RESPECT_CAPABILITIES);
    suite.client(HANDSHAKE_FAILURES, bare_capabilities);
}

async fn plain_run(c: &Client) -> Verdict {
    let record = c.plain();
    ensure(record.was_opened(), || {
        record.violation(format!(
            "the client did not get past the opening with a correct server: it {}",
            record.end
        ))
    })
}

async fn slow_initialize(c: &Client) -> Verdict {
    needs_operations(c)?;
    let slow = on_result(Method::Initialize, |_| Flow::Delay(Timing::LONG_DELAY));
    let record = c.launch(ScriptedServer::new().intercept(slow)).await?;
    let (opening, result) = handshake(&record)?;
    let hasty = record.after(opening).find(|entry| entry.index < result.index && is_operation(entry));
    hasty.map_or(Ok(()), |hasty| {
        fail(shown(
            format!("{} was sent before initialize had been answered", method_of(hasty)),
            [opening, hasty, result],
        ))
    })
}

/// The first `initialize` that was answered, and its response.
pub fn handshake(record: &LaunchRecord) -> Verdict<(&Entry, &Entry)> {
    let answered =
        record.of(Method::Initialize).find_map(|opening| Some((opening, record.response_to(opening)?)));
    answered.or_skip("the client sent no initialize")
}

/// What the client sent after `response` that takes the handshake for complete.
pub fn carried_on<'v>(record: &'v LaunchRecord, response: &Entry) -> Option<&'v Entry> {
    let same_connection = record.after(response).take_while(|entry| !entry.is(Method::Initialize));
    same_connection
        .filter(|entry| !is_stateless(entry))
        .find(|entry| entry.is(Method::Initialized) || is_operation(entry))
}

pub fn previous(revision: Revision) -> Option<Revision> {
    Revisions::HANDSHAKE.iter().rfind(|older| *older < revision)
}

/// Only here does a client that repeats its own offer differ from one that names what was agreed. The rules do not
/// judge a session of another revision than the run's.
fn names_the_older_version(record: &LaunchRecord, older: Revision) -> Verdict {
    let next = carried_on(record, handshake(record)?.1).and_then(|next| record.exchange_of(next));
    let (exchange, sent) = next
        .and_then(|it| Some((it, it.header(header::VERSION)?)))
        .or_skip("the client sent no version header")?;
    ensure(sent == older.as_str(), || {
        exchange.violation(format!(
            "{} has {}: {sent:.40}, but {older} was negotiated",
            exchange.describe(),
            header::VERSION
        ))
    })
}

/// A client may give up. One that goes on has to take that revision's results.
async fn older_version(c: &Client) -> Verdict {
    let older = previous(c.revision()).or_skip("there is no older revision to offer")?;
    let record = c.launch(ScriptedServer::plain().speaking(Revisions::only(older))).await?;
    if older >= Revision::V2025_06_18 {
        c.record(http::VERSION_HEADER_NEGOTIATED, names_the_older_version(&record, older));
    }
    expect_an_end(c, &record, "the counter-offer of an older revision")?;
    match record.by_client().any(|entry| is_operation(entry) && !is_stateless(entry)) {
        true => expect_success(c, &record, &format!("it had agreed to {older}")),
        false => Ok(()),
    }
}

async fn refused_initialize(c: &Client) -> Verdict {
    let refuse = on_request(Method::Initialize, |_, wire| {
        wire.reply_error(code::INVALID_PARAMS, "Unsupported protocol version")
    });
    let record = c.launch(ScriptedServer::new().intercept(refuse)).await?;
    let (_, refusal) = handshake(&record)?;
    if let Some(next) = carried_on(&record, refusal) {
        return fail(shown(
            format!("initialize was refused, and the client went on to {}", method_of(next)),
            [refusal, next],
        ));
    }
    expect_an_end(c, &record, "an error in answer to initialize")
}

/// In the handshake era a rule judges what the client asks for all the same.
async fn no_capabilities(c: &Client) -> Verdict {
    let record = c.launch(ScriptedServer::new().offering(Features::NONE)).await?;
    let declaration = record.by_server().find(|entry| entry.result().get("capabilities").exists());
    let declaration = declaration.or_skip("the client does not ask what the server offers")?;
    let asked =
        record.after(declaration).find(|entry| entry.is(Method::ListPrompts) || entry.is(Method::GetPrompt));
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
    expect_an_end(c, &record, "a server that declares no capabilities")
}

/// It shows the rules whether the client subscribes, completes or sets a log level without asking.
async fn bare_capabilities(c: &Client) -> Verdict {
    let gated = [Method::Subscribe, Method::Complete, Method::SetLevel];
    if !gated.into_iter().any(|method| c.plain().of(method).next().is_some()) {
        return skip("the driver does not subscribe, complete or set a log level");
    }
    let bare = on_capabilities(|declared| *declared = json!({"tools": {}, "resources": {}, "prompts": {}}));
    let record = c.launch(ScriptedServer::plain().intercept(bare)).await?;
    expect_an_end(c, &record, "a server without subscriptions, completion and logging")
}
