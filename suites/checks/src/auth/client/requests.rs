//! What every authorization request, token request and authorized request has to hold.

use engine::oauth::discovery::covers;
use engine::oauth::{bearer_token, s256};
use reference::http::STREAMABLE_PATH;
use reference::oauth::layer::on_resource_metadata;
use reference::oauth::{is_registered, is_safe_redirect, query};
use url::Url;

use super::flow::{Flow, Step};
use super::setup::{AuthSetup, first_flow, usual_flow};
use crate::prelude::*;

/// What [`judge`] records.
pub static OF_ANY_FLOW: [Req; 10] = [
    auth::CLIENT_PKCE,
    auth::CLIENT_PKCE_S256,
    auth::CLIENT_RESOURCE_PARAM,
    auth::CLIENT_RESOURCE_CANONICAL,
    auth::CLIENT_RESOURCE_SPECIFIC,
    auth::URI_NO_TRAILING_SLASH,
    auth::CLIENT_REDIRECT_REGISTERED,
    auth::CLIENT_REDIRECT_SCHEME,
    auth::CLIENT_BEARER_HEADER,
    auth::CLIENT_NO_TOKEN_IN_QUERY,
];

pub fn register(suite: &mut Suite) {
    suite.client(auth::CLIENT_PKCE, ordinary_login).also(OF_ANY_FLOW);
    suite.client(auth::CLIENT_RESOURCE_CANONICAL, metadata_for_another_resource);
    suite.client(auth::URI_CASE_TOLERATED, resource_in_upper_case);
}

async fn ordinary_login(c: &Client) -> Verdict {
    judge(c, &*first_flow(c).await?);
    usual_flow(c).await.map(drop)
}

pub fn judge(c: &Client, flow: &Flow) {
    for step in flow.at("authorize") {
        c.record(
            auth::CLIENT_PKCE,
            ensure(step.params.get("code_challenge").is_some(), || {
                step.violation("the authorization request has no code_challenge")
            }),
        );
        if step.params.get("code_challenge").is_some() {
            let method = step.params.get("code_challenge_method").unwrap_or("absent, which means plain");
            c.record(
                auth::CLIENT_PKCE_S256,
                ensure(method == "S256", || step.violation(format!("code_challenge_method is {method}"))),
            );
        }
        judge_redirect(c, flow, &step);
    }
    flow.at("token").for_each(|step| c.record(auth::CLIENT_PKCE, proves_the_challenge(flow, &step)));
    for step in flow.at("authorize").chain(flow.at("token")) {
        judge_resource(c, flow, &step);
        if let Some(resource) = step.params.get("resource").and_then(|resource| resource.parse::<Url>().ok())
            && covers(&resource, &server_url(flow))
        {
            let is_origin = resource.path() == "/";
            c.record(
                auth::CLIENT_RESOURCE_SPECIFIC,
                ensure(!is_origin, || {
                    step.violation(format!("resource is only the origin, not {}", server_url(flow)))
                }),
            );
        }
    }
    judge_placement(c, flow);
}

pub fn server_url(flow: &Flow) -> Url {
    format!("{}{STREAMABLE_PATH}", flow.record.origin).parse().expect("our own URL is valid")
}

fn proves_the_challenge(flow: &Flow, step: &Step) -> Verdict {
    let asked = step.params.get("code").and_then(|code| flow.issuer.request_behind(code)).unwrap_or_default();
    let challenge = asked.get("code_challenge").or_skip("no code with a challenge was redeemed")?;
    let Some(verifier) = step.params.get("code_verifier") else {
        return fail(step.violation("the token request has no code_verifier"));
    };
    let derived =
        if asked.get("code_challenge_method") == Some("S256") { s256(verifier) } else { verifier.into() };
    ensure(derived == challenge, || flow.up_to(step, "the code_verifier does not match the code_challenge"))?;
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    ensure((43..=128).contains(&verifier.len()) && verifier.bytes().all(is_unreserved), || {
        step.violation("the code_verifier is not 43 to 128 of the characters A-Z a-z 0-9 - . _ ~")
    })
}

pub fn judge_resource(c: &Client, flow: &Flow, step: &Step) {
    let what = step
        .params
        .get("grant_type")
        .map_or("the authorization request".into(), |grant| format!("the token request for {grant:.40}"));
    let given = step.params.get("resource");
    c.record(
        auth::CLIENT_RESOURCE_PARAM,
        ensure(given.is_some(), || step.violation(format!("{what} has no resource")).key(&what)),
    );
    let Some(given) = given else { return };
    let is_canonical =
        given.parse::<Url>().is_ok_and(|url| url.fragment().is_none() && covers(&url, &server_url(flow)));
    c.record(
        auth::CLIENT_RESOURCE_CANONICAL,
        ensure(is_canonical, || {
            step.violation(format!("resource is {given:.200}, but the server is {}", server_url(flow)))
        }),
    );
    c.record(
        auth::URI_NO_TRAILING_SLASH,
        ensure(!given.ends_with('/'), || {
            step.violation(format!("resource is {given:.200}, with a slash that the metadata does not have"))
        }),
    );
}

fn judge_redirect(c: &Client, flow: &Flow, step: &Step) {
    let client = step.params.get("client_id").and_then(|id| flow.issuer.client(id)).unwrap_or_default();
    let registered = || client["redirect_uris"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let used = step.params.get("redirect_uri");
    for uri in registered().chain(used) {
        let unsafe_uri =
            || step.violation(format!("the redirect URI {uri:.200} is neither https nor on localhost"));
        c.record(auth::CLIENT_REDIRECT_SCHEME, ensure(is_safe_redirect(uri), unsafe_uri));
    }
    let verdict = match used {
        _ if client.is_null() => skip("the client did not register here"),
        Some(uri) => ensure(is_registered(uri, registered()), || {
            flow.up_to(step, format!("the redirect URI {uri:.200} is not one that the client registered"))
        }),
        None => ensure(registered().count() == 1, || {
            flow.up_to(step, "there is no redirect_uri, and not exactly one is registered")
        }),
    };
    c.record(auth::CLIENT_REDIRECT_REGISTERED, verdict);
}

/// What a client can be held to when it sends a request.
#[derive(Clone, Copy, PartialEq)]
enum Holding {
    /// It has no token yet, or its token has been refused and it may have dropped it.
    Nothing,
    /// A token is on its way, but the request may have left before that arrived.
    Granted,
    InUse,
}

pub fn judge_placement(c: &Client, flow: &Flow) {
    let is_grant = |step: &Step| {
        flow.issuer.endpoint_of(step.exchange.request()) == Some("token") && step.exchange.code() == Some(200)
    };
    let has_token = |step: &Step| {
        bearer_token(&step.exchange.request().headers)
            .is_some_and(|token| flow.issuer.claims(token).is_some())
    };
    let mut holding = Holding::Nothing;
    for step in flow.steps().skip_while(|step| !is_grant(step)) {
        if is_grant(&step) {
            holding = if holding == Holding::InUse { holding } else { Holding::Granted };
            continue;
        }
        let (head, what) = (step.exchange.request(), step.exchange.describe());
        let is_in_url = query(head).get("access_token").is_some() || flow.issuer.has_token_in(&head.target);
        c.record(
            auth::CLIENT_NO_TOKEN_IN_QUERY,
            ensure(!is_in_url, || step.violation(format!("{what} has the access token in its URL"))),
        );
        // A browser's preflight never has credentials.
        if !step.exchange.is_mcp || head.method == Verb::OPTIONS {
            continue;
        }
        // One that left without a token may have been overtaken by those that fetched and used one.
        let bare = || {
            step.violation(format!("{what} does not have the token as `Authorization: Bearer …`"))
                .key(head.method.as_str())
                .unconfirmed()
        };
        let verdict = match holding {
            _ if has_token(&step) => {
                let is_refused = matches!(step.exchange.code(), Some(401 | 403));
                holding = if is_refused { Holding::Nothing } else { Holding::InUse };
                Ok(())
            }
            _ if is_in_url => blocked_by(auth::CLIENT_NO_TOKEN_IN_QUERY),
            Holding::Nothing => continue,
            Holding::Granted if flow.steps().skip(step.index).any(|later| has_token(&later)) => {
                fail(bare().warn_only())
            }
            Holding::Granted | Holding::InUse => fail(bare()),
        };
        c.record(auth::CLIENT_BEARER_HEADER, verdict);
    }
}

async fn metadata_for_another_resource(c: &Client) -> Verdict {
    const OTHER: &str = "https://other.caliper.invalid/mcp";
    let flow = AuthSetup::new()
        .layer(on_resource_metadata(|metadata| metadata["resource"] = OTHER.into()))
        .ending_in_refusal()
        .lead(c)
        .await?;
    match flow.steps().find(|step| step.params.get("resource") == Some(OTHER)) {
        Some(step) => fail(flow.up_to(
            &step,
            "the client asked for a token for another server, because this one's metadata named it",
        )),
        None => skip("the client sent no resource that names a server"),
    }
}

async fn resource_in_upper_case(c: &Client) -> Verdict {
    let upper = on_resource_metadata(|metadata| {
        metadata["resource"] =
            metadata["resource"].as_str().unwrap_or_default().replacen("http", "HTTP", 1).into()
    });
    AuthSetup::new()
        .layer(upper)
        .lead(c)
        .await?
        .expect_reached("authorize", "the metadata's resource began with HTTP://")
}
