//! Tokens that a server has to refuse, and one that it should not.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use mcp_caliper_harness::http::{Method as Verb, header, is_loopback};
use mcp_caliper_harness::oauth::discovery::canonical;
use mcp_caliper_harness::oauth::{AUTHORIZATION, Claims, Params};
use mcp_caliper_harness::subject::http::Overrides;
use url::Position;

use super::{
    Door, Protection, access, anonymous, bearing, challenge_in, expect_401, outcome, protection, test_issuer,
};
use crate::prelude::*;
use crate::survey::{self, Hint};

const MADE_UP: &str = "caliper-not-a-token";

pub fn register(suite: &mut Suite) {
    suite.server(auth::INVALID_TOKEN_401, invalid_tokens).also(auth::CHALLENGE_HEADER).even_logged_out();
    suite.server(auth::MALFORMED_400, malformed_credentials).even_logged_out();
    suite.server(auth::QUERY_TOKEN_IGNORED, token_in_the_query).even_logged_out();
    suite.server(auth::EXPIRED_TOKEN_401, expired_token).even_logged_out();
    suite.server(auth::AUDIENCE_CHECKED, token_for_another_resource).even_logged_out();
    suite.server(auth::URI_CASE_TOLERATED, audience_in_upper_case);
    suite.server(auth::SCHEME_ANY_CASE, scheme_in_lower_case);
    suite.server(auth::EVERY_REQUEST_CHECKED, session_without_token);
    suite.server(auth::NO_TOKEN_PASSTHROUGH, token_stays_with_the_server);
}

async fn invalid_tokens(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let mut tokens =
        vec![("a made-up token", MADE_UP.to_owned()), ("an unsigned JWT", unsigned(&found, access.token()))];
    tokens.extend(
        access
            .token()
            .as_deref()
            .and_then(altered)
            .map(|token| ("a token with one character changed", token)),
    );
    if let Ok((issuer, valid)) = test_issuer(&access) {
        let foreign = Claims { issuer: "https://issuer.caliper.invalid".into(), ..valid };
        tokens.push(("a token that names another issuer", issuer.mint(&foreign)));
    }
    for (what, token) in tokens {
        access.secrets.add(&token);
        let reply = found.door.knock(s, bearing(&token)).await?;
        s.record(auth::INVALID_TOKEN_401, expect_401(&reply, what))?;
        if let (Some(401), Err(problem)) = (reply.http_status, challenge_in(&reply)) {
            s.record(auth::CHALLENGE_HEADER, fail(reply.violation(format!("the 401 for {what} {problem}"))))?;
        }
    }
    Ok(())
}

/// It has the claims of `valid`, or else plausible ones.
fn unsigned(found: &Protection, valid: Option<String>) -> String {
    let metadata = found.resource.found();
    let plausible = json!({
        "iss": metadata.and_then(|metadata| metadata.list("authorization_servers").next()),
        "aud": metadata.and_then(|metadata| metadata.text("resource")).unwrap_or(&canonical(&found.agent.server)),
        "sub": "mcp-caliper",
        "scope": found.challenge.scopes().to_string(),
        "exp": 4_000_000_000u32,
    });
    let claims = valid.and_then(|token| Some(token.split('.').nth(1)?.to_owned()));
    let claims = claims.unwrap_or_else(|| BASE64.encode(plausible.to_string()));
    format!("{}.{claims}.", BASE64.encode(r#"{"alg":"none","typ":"JWT"}"#))
}

/// The change is near the end, where a signature is, but not in the last character, which may carry no bits.
fn altered(token: &str) -> Option<String> {
    let at = token.trim_end_matches('=').len().checked_sub(6)?;
    let (head, tail) = (token.get(..at)?, token.get(at + 1..)?);
    Some(format!("{head}{}{tail}", if token[at..].starts_with('1') { '2' } else { '1' }))
}

fn is_turned_away(reply: &Reply) -> bool {
    matches!(reply.http_status, Some(300..500))
}

async fn malformed_credentials(s: &Server) -> Verdict {
    let door = protection(s).await?.door;
    if !is_turned_away(&door.knock(s, bearing(MADE_UP)).await?) {
        return skip(format!("blocked by {}", auth::INVALID_TOKEN_401.id));
    }
    let mut twice = bearing(MADE_UP);
    twice.set.append(AUTHORIZATION, "Bearer caliper-nor-this");
    for (what, how) in [
        ("the Bearer scheme with no token", anonymous().header(AUTHORIZATION, "Bearer")),
        ("a token with spaces and quotes", bearing("caliper \"not a\" token")),
        ("a scheme that is not Bearer", anonymous().header(AUTHORIZATION, "Caliper not-a-token")),
        ("two Authorization headers", twice),
    ] {
        let reply = door.knock(s, how).await?;
        let wrong =
            || reply.violation(format!("{what} got {}, not HTTP 400 or 401", outcome(&reply))).key(what);
        s.record(auth::MALFORMED_400, ensure(is_turned_away(&reply), wrong))?;
    }
    Ok(())
}

async fn token_in_the_query(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let server = &found.agent.server;
    // URLs are logged, so a real token is put in one only on this machine.
    let token = access.token().filter(|_| is_loopback(server) || access.test_issuer().is_some());
    let url = Params::default()
        .with("access_token", token.as_deref().unwrap_or(MADE_UP))
        .appended_to(server.clone());
    access.secrets.add(url.query().and_then(|query| query.rsplit('=').next()).unwrap_or_default());
    let target = Some(url[Position::BeforePath..Position::AfterQuery].into());
    let reply = found.door.knock(s, Overrides { target, ..anonymous() }).await?;
    let as_if_anonymous = reply.http_status == found.refusal.http_status && !reply.is_result();
    ensure(reply.http_status >= Some(300) || as_if_anonymous, || {
        reply.violation(format!("a request whose only token is in the query got {}", outcome(&reply)))
    })
}

async fn expired_token(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let token = match (&access.samples.expired, test_issuer(&access)) {
        (Some(token), _) => token.clone(),
        (None, Ok((issuer, valid))) => issuer.mint(&Claims { expires_in: -3600, ..valid }),
        (None, Err(_)) => {
            return skip(
                "it needs an expired token; pass --expired-token, or have the server trust --test-issuer",
            );
        }
    };
    expect_401(&found.door.knock(s, bearing(&token)).await?, "an expired token")
}

async fn token_for_another_resource(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let mut tokens =
        Vec::from_iter(access.samples.foreign.clone().map(|token| ("the token of --foreign-token", token)));
    if let Ok((issuer, valid)) = test_issuer(&access) {
        let own = valid.audience.as_deref().unwrap_or_default().trim_end_matches('/');
        for (what, audience) in [
            ("a token for another resource", Some("https://other.caliper.invalid/mcp".into())),
            ("a token whose audience only begins like the server's", Some(format!("{own}.caliper.invalid"))),
            ("a token with no audience", None),
        ] {
            tokens.push((what, issuer.mint(&Claims { audience, ..valid.clone() })));
        }
    }
    if tokens.is_empty() {
        return skip(
            "it needs a token for another resource; pass --foreign-token, or have the server trust --test-issuer",
        );
    }
    for (what, token) in tokens {
        expect_401(&found.door.knock(s, bearing(&token)).await?, what)?;
    }
    Ok(())
}

async fn audience_in_upper_case(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let (issuer, valid) = test_issuer(&access)?;
    let origin = found.agent.server.origin().ascii_serialization();
    let Some(path) = valid.audience.as_deref().and_then(|audience| audience.strip_prefix(&origin)) else {
        return skip("the server's resource is not under the URL that it is checked at");
    };
    let audience = format!("{}{path}", origin.to_uppercase());
    let token = issuer.mint(&Claims { audience: Some(audience.clone()), ..valid.clone() });
    let reply = found.door.knock(s, bearing(&token)).await?;
    ensure(reply.http_status != Some(401), || reply.violation(format!("a token for {audience} got HTTP 401")))
}

async fn scheme_in_lower_case(s: &Server) -> Verdict {
    let door = protection(s).await?.door;
    let Some(token) = access(s)?.token() else { return skip("it needs a token") };
    let reply = door.knock(s, anonymous().header(AUTHORIZATION, format!("bearer {token}"))).await?;
    if reply.http_status == Some(401) && door.knock(s, bearing(&token)).await?.http_status == Some(401) {
        return skip("the token was replaced while it was being tried");
    }
    ensure(reply.http_status != Some(401), || {
        reply.violation("`Authorization: bearer …`, with a valid token, got HTTP 401")
    })
}

async fn session_without_token(s: &Server) -> Verdict {
    let found = protection(s).await?;
    if access(s)?.token().is_none() {
        return skip("it needs a token");
    }
    let (s, door) = (s.another().await?, if found.door == Door::Opening { Door::List } else { found.door });
    door.request(&s).send().await?;
    let has_session = s.http()?.session_id().is_some();
    // With no session to lean on, a request that is served is simply public.
    let sessionless =
        door.knock(&s, Overrides { remove: vec![header::SESSION_ID.into()], ..anonymous() }).await?;
    if sessionless.is_result() {
        return skip("the server lets anyone list what it offers");
    }
    for (what, how) in [("no token", anonymous()), ("a made-up token", bearing(MADE_UP))] {
        let reply = door.knock(&s, how).await?;
        ensure(!reply.is_result(), || {
            reply.violation(format!("after a request with a valid token, one with {what} was served"))
        })?;
    }
    for verb in [Verb::GET, Verb::DELETE].into_iter().filter(|_| has_session && found.door == Door::Opening) {
        let exchange = s.http_request(verb.clone(), anonymous())?;
        s.awaits(&exchange, s.grace() * 10, |exchange| exchange.response().is_some()).await?;
        exchange.abandon();
        ensure(!exchange.status().is_some_and(|status| status.is_success()), || {
            Violation::new(format!("a {verb} with a session id and no token was served"))
                .showing(exchange.evidence())
        })?;
    }
    Ok(())
}

async fn token_stays_with_the_server(s: &Server) -> Verdict {
    protection(s).await?;
    let access = access(s)?;
    let (issuer, _) = test_issuer(&access)?;
    // The survey has called every tool that may be called, and its calls show as well.
    let survey = survey::of(s).await?;
    if issuer.upstream_requests().is_empty() {
        survey.find(Hint::CallsUpstream)?.call(s).send().await?;
    }
    let requests = issuer.upstream_requests();
    match requests.iter().find(|(_, holds_token)| *holds_token) {
        Some((request, _)) => {
            fail(Violation::new("the server sent our token on to an upstream API").showing([request.clone()]))
        }
        None if requests.is_empty() => skip(format!("no tool called {}/upstream", issuer.issuer())),
        None => Ok(()),
    }
}
