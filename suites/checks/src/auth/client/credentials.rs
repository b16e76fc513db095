//! The client credentials extension: a client that logs in as itself.

use engine::oauth::discovery::Metadata;
use engine::oauth::jwt::{TestKey, claims_of, now};
use engine::oauth::{JWT_ASSERTION, Params};
use protocol::model::CREDENTIALS_EXTENSION;
use reference::oauth::Presented;

use super::extensions::{CLIENT_ID, client_with_secret, has_its_secret, needs_extension, untaken};
use super::flow::{Flow, Step};
use super::requests::{OF_ANY_FLOW, judge};
use super::tokens::{expiring, renews_its_token};
use crate::prelude::*;

const GRANT: &str = "client_credentials";
const PREFIX: &str = "auth.credentials";
/// How far a clock may be off, in seconds.
const SKEW: i64 = 60;

pub fn register(suite: &mut Suite) {
    suite
        .client(auth::CREDENTIALS_SECRET, machine_with_a_secret)
        .also([auth::CREDENTIALS_CONFIDENTIAL, auth::CREDENTIALS_NO_REGISTRATION, auth::CLIENT_HANDLES_401])
        .also(OF_ANY_FLOW);
    suite.client(auth::CREDENTIALS_ASSERTION, machine_with_a_key);
}

fn token_requests(flow: &Flow) -> Verdict<Vec<Step<'_>>> {
    let steps: Vec<_> =
        flow.at("token").filter(|step| step.params.get("grant_type") == Some(GRANT)).collect();
    if steps.is_empty() { skip(untaken(GRANT)) } else { Ok(steps) }
}

async fn machine_with_a_secret(c: &Client) -> Verdict {
    needs_extension(c, CREDENTIALS_EXTENSION, PREFIX)?;
    let client = client_with_secret("auth/client-credentials-basic");
    let secret = client["client_secret"].as_str().unwrap_or_default().to_owned();
    let flow = expiring().authenticating_by("client_secret_basic").with_client(client).run(c).await?;
    let requests = token_requests(&flow)?;
    judge(c, &flow);
    c.record(auth::CLIENT_HANDLES_401, renews_its_token(&flow));
    let registered =
        |step: Step| step.violation("the client registered dynamically, though it has credentials");
    c.record(
        auth::CREDENTIALS_NO_REGISTRATION,
        flow.at("register").next().map_or(Ok(()), |step| fail(registered(step))),
    );
    c.record(auth::CREDENTIALS_CONFIDENTIAL, keeps_to_the_token_endpoint(&flow, &secret));
    let is_in_url = requests.iter().any(|step| step.exchange.request().target.contains(&secret));
    skip_if(is_in_url, Skip::BlockedBy(auth::CREDENTIALS_CONFIDENTIAL))?;
    requests.iter().try_for_each(|step| has_its_secret(&flow, step))
}

fn keeps_to_the_token_endpoint(flow: &Flow, secret: &str) -> Verdict {
    flow.steps().try_for_each(|step| {
        let head = step.exchange.request();
        let is_in_header = Presented::of(&head.headers, &Params::default()).secret.as_deref() == Some(secret);
        let is_elsewhere =
            flow.issuer.endpoint_of(head) != Some("token") && (is_in_header || step.text().contains(secret));
        ensure(!is_elsewhere && !head.target.contains(secret), || {
            step.violation(
                "the client secret is in a URL, or in a request that is not for the token endpoint",
            )
        })
    })
}

async fn machine_with_a_key(c: &Client) -> Verdict {
    needs_extension(c, CREDENTIALS_EXTENSION, PREFIX)?;
    let key = TestKey::generate();
    let client = json!({
        "name": "auth/client-credentials-jwt", "client_id": CLIENT_ID, "private_key_pem": key.pem, "signing_algorithm": "ES256",
    });
    let started = now();
    let flow = expiring().authenticating_by("private_key_jwt").with_client(client).run(c).await?;
    let mut ids = FxHashSet::default();
    for step in token_requests(&flow)? {
        // A driver may have only a secret, and try that.
        let assertion =
            step.params.get("client_assertion").or_skip("the client does not authenticate with a key")?;
        ensure(step.params.get("client_assertion_type") == Some(JWT_ASSERTION), || {
            step.violation(format!("client_assertion_type is not {JWT_ASSERTION}"))
        })?;
        let claims = claims_of(assertion).filter(|_| key.has_signed(assertion));
        let Some(claims) = claims else {
            return fail(
                step.violation(
                    "the client_assertion is not a JWT with an ES256 signature by the client's key",
                ),
            );
        };
        if let Some(flaw) =
            claim_flaw(&[flow.issuer.id.clone(), flow.issuer.endpoint("token")], &claims, started)
        {
            return fail(step.violation(format!("in the client_assertion, {flaw}")));
        }
        // RFC 7523 lets a server refuse that, and many do.
        ensure(claims["jti"].as_str().is_none_or(|id| ids.insert(id.to_owned())), || {
            step.violation("the client sent the same client_assertion again for a new token").warn_only()
        })?;
    }
    Ok(())
}

/// By RFC 7523, section 3. `own` are the names of the authorization server.
fn claim_flaw(own: &[String], claims: &Value, started: i64) -> Option<String> {
    let shown = |name: &str| clip(&claims[name].to_string(), 100).into_owned();
    let mut audiences = Metadata(claims).list("aud").chain(claims["aud"].as_str());
    Some(if claims["sub"] != CLIENT_ID {
        format!("sub is {}, not the client's id", shown("sub"))
    } else if !claims["iss"].is_string() {
        "there is no iss".into()
    } else if !audiences.any(|it| own.iter().any(|own| own == it.trim_end_matches('/'))) {
        format!("aud is {}, which is neither the issuer nor its token endpoint", shown("aud"))
    } else if claims["exp"].as_f64().is_none_or(|expiry| expiry < started as f64) {
        format!("exp is {}, not a time to come", shown("exp"))
    } else if claims["nbf"].as_f64().is_some_and(|start| start > (now() + SKEW) as f64) {
        format!("nbf is {}, a time to come", shown("nbf"))
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_claim_of_an_assertion_is_held_to_the_rfc() {
        let own = ["https://as.test".into(), "https://as.test/token".into()];
        let flaw = |name: &str, value: Value| {
            let mut claims = json!({"iss": CLIENT_ID, "sub": CLIENT_ID, "aud": own[0], "exp": now() + 60});
            claims[name] = value;
            claim_flaw(&own, &claims, now())
        };
        for (name, value) in
            [("aud", json!(["a", own[1]])), ("aud", json!("https://as.test/")), ("nbf", json!(now()))]
        {
            assert_eq!(flaw(name, value), None);
        }
        let wrong = [
            ("sub", json!("user")),
            ("iss", Value::Null),
            ("aud", json!("https://server.test/mcp")),
            ("exp", json!(now() - 10)),
            ("exp", json!("soon")),
            ("nbf", json!(now() * 1000)),
        ];
        for (name, value) in wrong {
            assert!(flaw(name, value).is_some_and(|flaw| flaw.contains(name)), "{name}");
        }
    }
}
