//! Tokens that run out, and where a client lets them go.

use engine::oauth::LOCATION;
use engine::oauth::discovery::Metadata;
use reference::http::layer::before;
use reference::oauth::layer::on_issuer_metadata;

use super::flow::{Flow, Step};
use super::requests::{OF_ANY_FLOW, judge};
use super::setup::{AuthSetup, usual_flow};
use crate::prelude::*;

const TOOL: &str = "later_on";

pub fn register(suite: &mut Suite) {
    suite
        .client(auth::CLIENT_BEARER_HEADER, token_runs_out)
        .also([
            auth::CLIENT_REFRESH_CONFIDENTIAL,
            auth::CLIENT_REFRESH_GRANT_LISTED,
            auth::CLIENT_HANDLES_401,
        ])
        .also(OF_ANY_FLOW);
    suite.client(auth::CLIENT_REFRESH_NOT_ASSUMED, no_refresh_token_is_issued);
    suite.client(auth::CLIENT_NO_FOREIGN_TOKENS, redirect_to_another_server);
}

/// The access token stops working at the first call of [`TOOL`].
pub fn expiring() -> AuthSetup {
    AuthSetup::new().arrange(|scripted, parties| {
        let mut issuer = Some(parties.issuer.clone());
        let expiry = before(move |request| {
            issuer
                .take_if(|_| request.message["params"]["name"] == TOOL)
                .inspect(|issuer| issuer.revoke_access_tokens());
        });
        scripted.listing(json!({"name": TOOL})).layer(expiry)
    })
}

fn is_refresh(step: &Step) -> bool {
    step.params.get("grant_type") == Some("refresh_token")
}

async fn token_runs_out(c: &Client) -> Verdict {
    let offline =
        on_issuer_metadata(|metadata| metadata["scopes_supported"] = json!(["notes:read", "offline_access"]));
    let flow = expiring().layer(offline).lead(c).await?;
    judge(c, &flow);
    c.record(auth::CLIENT_HANDLES_401, renews_its_token(&flow));
    for step in flow.steps().skip(flow.first("token")?.index + 1) {
        let head = step.exchange.request();
        let exposed =
            if flow.issuer.endpoint_of(head) == Some("token") { head.target.clone() } else { step.text() };
        let leak = || {
            step.violation(
                "the refresh token is in a URL, or in a request that is not for the token endpoint",
            )
        };
        c.record(
            auth::CLIENT_REFRESH_CONFIDENTIAL,
            ensure(!flow.issuer.has_refresh_token_in(&exposed), leak),
        );
    }
    let wants_them = flow.at("token").any(|step| is_refresh(&step))
        || flow.first("authorize")?.scopes().has("offline_access");
    let listed = match flow.at("register").next() {
        Some(step) if Metadata(&step.json()).lists("grant_types", "refresh_token") => Ok(()),
        Some(step) if wants_them => fail(
            step.violation("the client uses refresh tokens, but its grant_types do not list refresh_token"),
        ),
        Some(_) => skip("the client wants no refresh tokens"),
        None => skip("the client did not register here"),
    };
    c.record(auth::CLIENT_REFRESH_GRANT_LISTED, listed);
    skip("the client sent nothing with its token")
}

pub fn renews_its_token(flow: &Flow) -> Verdict {
    let is_expiry = |step: &Step| {
        step.exchange.is_mcp && step.exchange.code() == Some(401) && flow.issuer.has_token_in(&step.text())
    };
    let refusal = flow.steps().find(is_expiry).or_skip(format!("the client did not call {TOOL}"))?;
    // To tell the user and stop may count as responding appropriately.
    ensure(flow.steps().skip(refusal.index).any(|step| step.is_oauth()), || {
        flow.stopped("when its token ran out, the client neither refreshed it nor logged in again")
            .warn_only()
    })
}

async fn no_refresh_token_is_issued(c: &Client) -> Verdict {
    let flow = expiring().policy(|policy| policy.refreshes = false).lead(c).await?;
    flow.first("token")?;
    if let Some(step) = flow.at("token").find(is_refresh) {
        return fail(flow.up_to(&step, "the client tried to refresh, though it was given no refresh token"));
    }
    skip_if(!goes_on(&*usual_flow(c).await?), "the client sends nothing after it has logged in")?;
    ensure(goes_on(&flow), || flow.stopped("the client gave up when its token came without a refresh token"))
}

fn goes_on(flow: &Flow) -> bool {
    flow.at("token")
        .next()
        .is_some_and(|granted| flow.steps().skip(granted.index).any(|step| step.exchange.is_mcp))
}

async fn redirect_to_another_server(c: &Client) -> Verdict {
    const OTHER: &str = "/other-server/mcp";
    let setup = AuthSetup::new().arrange(|scripted, parties| {
        // Some HTTP libraries tell servers apart by host alone, so another port is not enough.
        let other = format!("{}{OTHER}", parties.launch.elsewhere.replace("127.0.0.1", "localhost"));
        scripted.listing(json!({"name": TOOL})).layer(instead(move |request| {
            let is_moved = request.message["params"]["name"] == TOOL && request.head.path() != OTHER;
            is_moved.then(|| Response::empty(StatusCode::TEMPORARY_REDIRECT).with(LOCATION, other.clone()))
        }))
    });
    let flow = setup.ending_in_refusal().lead(c).await?;
    match flow.fetched(OTHER) {
        Some(step) if flow.issuer.has_token_in(&step.text()) => {
            fail(flow.up_to(&step, "the client followed a redirect, and sent its token to another server"))
        }
        _ if flow.steps().any(|step| step.exchange.code() == Some(307)) => Ok(()),
        _ => skip(format!("the client did not call {TOOL}")),
    }
}
