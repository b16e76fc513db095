//! The scopes that a client asks for, at first and when it is told that they are not enough.

use engine::oauth::{Challenge, Scopes, WWW_AUTHENTICATE};

use super::flow::{Flow, Step};
use super::requests::{OF_ANY_FLOW, judge};
use super::setup::{AuthSetup, SCOPES_SUPPORTED, usual_flow};
use crate::prelude::*;

const TOOL: &str = "write_note";
const READ: &str = "notes:read";
const WRITE: &str = "notes:write";
/// More rounds than this are a loop.
const MAX_ROUNDS: usize = 10;

pub fn register(suite: &mut Suite) {
    suite.client(auth::CLIENT_CHALLENGE_SCOPE, scope_of_the_challenge);
    suite.client(auth::CLIENT_SCOPE_SELECTION, scope_from_each_source);
    suite
        .client(auth::CLIENT_STEP_UP, tool_needs_more_scope)
        .also(auth::CLIENT_SCOPE_UNION)
        .also(OF_ANY_FLOW);
    suite.client(auth::CLIENT_STEP_UP_BOUNDED, no_scope_is_enough);
}

async fn scope_of_the_challenge(c: &Client) -> Verdict {
    let flow = usual_flow(c).await?;
    let step = flow.first("authorize")?;
    ensure(step.scopes().has(READ), || {
        let missed = format!("the challenge named the scope {READ}, and the client did not ask for it");
        // Scopes of its own may be its user's choice, and which to ask for first is only a SHOULD.
        match step.scopes().includes(&Scopes::parse(SCOPES_SUPPORTED)) {
            true => step.violation(format!("{missed}, but for those of scopes_supported")),
            false => step.violation(missed).warn_only(),
        }
    })
}

async fn scope_from_each_source(c: &Client) -> Verdict {
    let usual = usual_flow(c).await?;
    if !usual.first("authorize")?.scopes().has(READ) {
        return blocked_by(auth::CLIENT_CHALLENGE_SCOPE);
    }
    asks_for(&usual, READ, "the challenge named")?;
    let unchallenged = AuthSetup::new().guard(|guard| guard.scopes = Scopes::default());
    asks_for(&unchallenged.run(c).await?, SCOPES_SUPPORTED, "scopes_supported is")?;
    let unnamed = AuthSetup::new().guard(|guard| (guard.scopes, guard.scopes_supported) = Default::default());
    asks_for(&unnamed.run(c).await?, "", "the server named")
}

fn asks_for(flow: &Flow, expected: &str, source: &str) -> Verdict {
    let step = flow.first("authorize")?;
    let (asked, expected) =
        (step.scopes().without(&Scopes::parse("offline_access")), Scopes::parse(expected));
    let shown = |scopes: &Scopes| scopes.param().map_or("no scope".into(), |scopes| format!("{scopes:.200}"));
    ensure(asked.includes(&expected) && expected.includes(&asked), || {
        step.violation(format!("{source} {}, and the client asked for {}", shown(&expected), shown(&asked)))
    })
}

fn first_403(flow: &Flow) -> Verdict<Step<'_>> {
    flow.steps()
        .find(|step| step.exchange.code() == Some(403))
        .or_skip(format!("the client did not call {TOOL}"))
}

async fn tool_needs_more_scope(c: &Client) -> Verdict {
    let setup = AuthSetup::new().guard(|guard| guard.tool_scopes.push((TOOL, Scopes::parse(WRITE))));
    let flow = setup.arrange(|scripted, _| scripted.listing(json!({"name": TOOL}))).lead(c).await?;
    judge(c, &flow);
    let refusal = first_403(&flow)?;
    let Some(again) =
        flow.at("authorize").find(|step| step.index > refusal.index && step.scopes().has(WRITE))
    else {
        return fail(
            refusal
                .violation(format!("after a 403 that named the scope {WRITE}, the client did not ask for it"))
                .unconfirmed(),
        );
    };
    let dropped = flow.first("authorize")?.scopes().without(&again.scopes());
    c.record(
        auth::CLIENT_SCOPE_UNION,
        ensure(dropped.is_empty(), || {
            flow.up_to(&again, format!("asking for {WRITE}, the client dropped {dropped}"))
        }),
    );
    let calls_the_tool =
        |step: Step| step.exchange.message().is_some_and(|call| call.params().get("name") == TOOL);
    ensure(flow.steps().skip(again.index).any(calls_the_tool), || {
        flow.stopped("the client got the scope, and did not try its call again")
    })
}

async fn no_scope_is_enough(c: &Client) -> Verdict {
    let setup = AuthSetup::new().arrange(|scripted, parties| {
        let (launch, mut rounds) = (parties.launch.clone(), 0);
        scripted.listing(json!({"name": TOOL})).layer(instead(move |request| {
            (request.message["params"]["name"] == TOOL).then(|| {
                rounds += 1;
                if rounds > MAX_ROUNDS + 1 {
                    launch.dismiss();
                }
                let challenge = Challenge::default().with("error", "insufficient_scope").with("scope", WRITE);
                let challenge = challenge.with(
                    "resource_metadata",
                    format!("{}/.well-known/oauth-protected-resource/mcp", launch.origin),
                );
                Response::empty(StatusCode::FORBIDDEN).with(WWW_AUTHENTICATE, challenge.to_string())
            })
        }))
    });
    let flow = setup.lead(c).await?;
    let refusal = first_403(&flow)?;
    match flow.at("token").filter(|step| step.index > refusal.index).count() {
        0 => skip("the client does not step up"),
        rounds => ensure(rounds <= MAX_ROUNDS, || {
            flow.stopped(format!("the client authorized more than {MAX_ROUNDS} times for one call"))
        }),
    }
}
