//! Enterprise-managed authorization: a client that has an ID token, and trades it for an access token in two steps.

use std::cell::OnceCell;

use engine::oauth::enterprise::{ID_JAG, ID_TOKEN, JWT_BEARER, TOKEN_EXCHANGE};
use protocol::model::ENTERPRISE_EXTENSION;
use reference::http::Layer;
use reference::oauth::{Issuer, Policy, Presented};

use super::extensions::{CLIENT_ID, client_with_secret, has_its_secret, needs_extension, untaken};
use super::flow::{Flow, Step};
use super::requests::{judge_placement, server_url};
use super::setup::AuthSetup;
use crate::prelude::*;

/// The client's id at the identity provider, which is not its id at the authorization server.
const SIGN_ON_CLIENT: &str = "caliper-sign-on";

pub fn register(suite: &mut Suite) {
    suite.client(auth::ENTERPRISE_EXCHANGE, single_sign_on).also([
        auth::ENTERPRISE_AUDIENCE,
        auth::ENTERPRISE_GRANT,
        auth::CLIENT_NO_FOREIGN_TOKENS,
        auth::CLIENT_BEARER_HEADER,
        auth::CLIENT_NO_TOKEN_IN_QUERY,
    ]);
}

async fn single_sign_on(c: &Client) -> Verdict {
    needs_extension(c, ENTERPRISE_EXTENSION, "auth.enterprise")?;
    let (made, secrets) = (Rc::new(OnceCell::new()), c.run().options.secrets.clone());
    let keep = made.clone();
    let setup =
        AuthSetup::new().authenticating_by("client_secret_basic").arrange(move |scripted, parties| {
            let policy = Policy { client_at_audience: Some(CLIENT_ID), ..parties.issuer.policy.clone() };
            let provider = Issuer::new(&format!("{}/sign-on", parties.launch.origin), policy, secrets);
            let id_token = keep.get_or_init(|| provider.id_token(SIGN_ON_CLIENT));
            let mut client = client_with_secret("auth/enterprise-managed-authorization");
            client["idp_client_id"] = SIGN_ON_CLIENT.into();
            client["idp_id_token"] = id_token.as_str().into();
            client["idp_issuer"] = provider.id.as_str().into();
            client["idp_token_endpoint"] = provider.endpoint("token").into();
            parties.hand_over(client);
            parties.issuer.identity_provider.get_or_init(|| provider.clone());
            scripted.layer(provider as Rc<dyn Layer>)
        });
    let flow = setup.run(c).await?;
    let (provider, id_token) =
        flow.issuer.identity_provider.get().zip(made.get()).or_skip("the client was not launched")?;
    let at_provider = Flow { record: flow.record.clone(), issuer: provider.clone() };
    let Some(exchange) = at_provider.at("token").next() else {
        let shortcut = flow.steps().find(|step| step.text().contains(id_token.as_str()));
        let step = shortcut.or_skip(untaken("a token exchange"))?;
        return fail(step.violation(
            "the client sent its ID token on as it is, and did not exchange it at its identity provider",
        ));
    };
    c.record(auth::ENTERPRISE_AUDIENCE, names_the_parties(&flow, &exchange));
    let exchanged = is_an_exchange(&exchange, id_token).and(has_its_id_there(&exchange));
    let presented = match exchange.params.get("grant_type") {
        Some(TOKEN_EXCHANGE) => presents_the_grant(&flow, provider),
        _ => blocked_by(auth::ENTERPRISE_EXCHANGE),
    };
    c.record(auth::ENTERPRISE_GRANT, presented);
    judge_placement(c, &flow);
    let has_a_foreign_token = |step: &Step| {
        let bearer = engine::oauth::bearer_token(&step.exchange.request().headers);
        step.exchange.is_mcp
            && bearer.is_some_and(|token| token == id_token || provider.grant_claims(token).is_some())
    };
    let foreign =
        |step: Step| step.violation("the client sent the server a token from its identity provider");
    c.record(
        auth::CLIENT_NO_FOREIGN_TOKENS,
        flow.steps().find(has_a_foreign_token).map_or(Ok(()), |step| fail(foreign(step))),
    );
    exchanged
}

fn is_an_exchange(step: &Step, id_token: &str) -> Verdict {
    for (name, value) in
        [("grant_type", TOKEN_EXCHANGE), ("requested_token_type", ID_JAG), ("subject_token_type", ID_TOKEN)]
    {
        ensure(step.params.get(name) == Some(value), || {
            step.violation(format!("in the token exchange, {name} is not {value}"))
        })?;
    }
    ensure(step.params.get("subject_token") == Some(id_token), || {
        step.violation("in the token exchange, subject_token is not the user's ID token")
    })
}

/// The identity provider knows the client by another id than the authorization server does, and gave it no secret.
fn has_its_id_there(step: &Step) -> Verdict {
    let presented = Presented::of(&step.exchange.request().headers, &step.params);
    ensure(presented.id.is_none_or(|id| id == SIGN_ON_CLIENT) && presented.secret.is_none(), || {
        step.violation("the token exchange has credentials that are not for the identity provider")
    })
}

fn names_the_parties(flow: &Flow, step: &Step) -> Verdict {
    let server = server_url(flow).to_string();
    let resource = step.params.get("resource").map(|given| ("resource", given, &server));
    let audience = ("audience", step.params.get("audience").unwrap_or("missing"), &flow.issuer.id);
    [audience].into_iter().chain(resource).try_for_each(|(name, given, right)| {
        ensure(given == right, || {
            // URL types add a slash to a bare origin.
            let violation =
                step.violation(format!("in the token exchange, {name} is {given:.200}, not {right}"));
            violation.warn_only_if(given.trim_end_matches('/') == right)
        })
    })
}

fn presents_the_grant(flow: &Flow, provider: &Issuer) -> Verdict {
    let Some(step) = flow.at("token").next() else {
        return fail(
            flow.stopped("the client was given a grant, and did not take it to the authorization server"),
        );
    };
    ensure(step.params.get("grant_type") == Some(JWT_BEARER), || {
        step.violation(format!("after the token exchange, grant_type is not {JWT_BEARER}"))
    })?;
    ensure(step.params.get("assertion").is_some_and(|it| provider.grant_claims(it).is_some()), || {
        step.violation("the assertion is not the grant that the identity provider gave")
    })?;
    has_its_secret(flow, &step)
}
