//! Tokens that a server has to refuse, and one that it should not.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use engine::connection::Overrides;
use engine::http::is_loopback;
use engine::oauth::discovery::canonical;
use engine::oauth::{AUTHORIZATION, Claims, Params};
use url::Position;

use super::{
    MADE_UP, Protected, Protection, accepted_token, access, anonymous, are_alike, bearing, challenge_in,
    expect_401, not_401, outcome, protection, test_issuer, unless_any_token_gets,
};
use crate::prelude::*;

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
    let present = async |what: &str, token: &str| {
        let reply = found.protected.knock(s, bearing(token)).await?;
        if let (Some(401), Err(problem)) = (reply.http_status, challenge_in(&reply)) {
            s.record(auth::CHALLENGE_HEADER, fail(reply.violation(format!("the 401 for {what} {problem}"))))?;
        }
        Verdict::Ok(reply)
    };
    let made_up = present("a made-up token", MADE_UP).await?;
    // A token that fares as the made-up one did tells nothing new.
    let differs = |reply: &Reply| reply.http_status != Some(401) && !are_alike(reply, &made_up);
    let changed = access
        .token()
        .as_deref()
        .and_then(altered)
        .map(|token| ("a token with one character changed", token));
    for (what, token) in [("an unsigned JWT", unsigned(&found, access.token()))].into_iter().chain(changed) {
        // Each is made from our own token.
        access.secrets.add(&token);
        let reply = present(what, &token).await?;
        if differs(&reply) {
            s.record(auth::INVALID_TOKEN_401, fail(not_401(&reply, what)))?;
        }
    }
    if let Ok((issuer, valid)) = test_issuer(s, &access).await {
        let what = "a token that names another issuer";
        let foreign = issuer.mint(&Claims { issuer: "https://issuer.caliper.invalid".into(), ..valid });
        let reply = present(what, &foreign).await?;
        if differs(&reply) {
            // The issuer that the server trusts did sign it.
            s.record(auth::INVALID_TOKEN_401, fail(not_401(&reply, what).warn_only()))?;
        }
    }
    if made_up.http_status != Some(401) && are_alike(&made_up, &found.refusal) {
        return blocked_by(auth::REQUIRED_401);
    }
    expect_401(&made_up, "a made-up token")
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

fn is_clients_mistake(reply: &Reply) -> bool {
    matches!(reply.http_status, Some(300..500))
}

async fn malformed_credentials(s: &Server) -> Verdict {
    let protected = protection(s).await?.protected;
    if !is_clients_mistake(&protected.knock(s, bearing(MADE_UP)).await?) {
        return blocked_by(auth::INVALID_TOKEN_401);
    }
    let mut twice = bearing(MADE_UP);
    twice.set.append(AUTHORIZATION, "Bearer caliper-nor-this");
    for (what, how) in [
        ("the Bearer scheme with no token", anonymous().header(AUTHORIZATION, "Bearer")),
        ("a token with spaces and quotes", bearing("caliper \"not a\" token")),
        ("a scheme that is not Bearer", anonymous().header(AUTHORIZATION, "Caliper not-a-token")),
        ("two Authorization headers", twice),
    ] {
        let reply = protected.knock(s, how).await?;
        let wrong =
            || reply.violation(format!("{what} got {}, not HTTP 400 or 401", outcome(&reply))).key(what);
        s.record(auth::MALFORMED_400, ensure(is_clients_mistake(&reply), wrong))?;
    }
    Ok(())
}

async fn token_in_the_query(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let server = &found.agent.server;
    let valid = match accepted_token(s).await {
        Ok(_) if !is_loopback(server) && access.test_issuer().is_none() => skip(
            "URLs are logged, so a real token is put in one only on loopback; check there, or use --test-issuer",
        ),
        valid => valid,
    };
    let url = Params::default()
        .with("access_token", valid.as_deref().unwrap_or(MADE_UP))
        .appended_to(server.clone());
    if valid.is_ok() {
        access.secrets.add(url.query().and_then(|query| query.rsplit('=').next()).unwrap_or_default());
    }
    let target = Some(url[Position::BeforePath..Position::AfterQuery].into());
    let reply = found.protected.knock(s, Overrides { target, ..anonymous() }).await?;
    ensure(reply.http_status >= Some(300) || found.turns_away(&reply), || {
        reply
            .violation(format!("a request whose only token is in the query got {}", outcome(&reply)))
            .remedy("read the token from the Authorization header alone, as URLs end up in logs")
    })?;
    // A server that reads the query refuses a made-up token there too.
    valid.map(drop)
}

async fn expired_token(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let token = match &access.samples.expired {
        Some(token) => token.clone(),
        None if access.test_issuer().is_none() => {
            return skip(
                "it needs an expired token; pass --expired-token, or have the server trust --test-issuer",
            );
        }
        None => {
            let (issuer, valid) = test_issuer(s, &access).await?;
            issuer.mint(&Claims { expires_in: -3600, ..valid })
        }
    };
    let reply = found.protected.knock(s, bearing(&token)).await?;
    unless_any_token_gets(s, &reply).await?;
    expect_401(&reply, "an expired token")
}

async fn token_for_another_resource(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let expect_refused = async |what: &str, token: &str, names_another: bool| {
        let reply = found.protected.knock(s, bearing(token)).await?;
        unless_any_token_gets(s, &reply).await?;
        // A 403 does not accept the token. Of one that names no audience, a server may know otherwise that it
        // is meant.
        let is_proof = names_another && reply.http_status != Some(403);
        ensure(reply.http_status == Some(401), || match not_401(&reply, what) {
            violation if is_proof => violation,
            violation => violation.warn_only(),
        })
    };
    match &access.samples.foreign {
        Some(token) => s.record(
            auth::AUDIENCE_CHECKED,
            expect_refused("the token of --foreign-token", token, true).await,
        )?,
        None if access.test_issuer().is_none() => {
            return skip(
                "it needs a token for another resource; pass --foreign-token, or have the server trust --test-issuer",
            );
        }
        None => {}
    }
    let (issuer, valid) = test_issuer(s, &access).await?;
    let own = valid.audience.as_deref().unwrap_or_default().trim_end_matches('/');
    let for_audience = |audience| issuer.mint(&Claims { audience, ..valid.clone() });
    for (what, audience) in [
        ("a token for another resource", "https://other.caliper.invalid/mcp".into()),
        ("a token whose audience only begins like the server's", format!("{own}.caliper.invalid")),
    ] {
        s.record(auth::AUDIENCE_CHECKED, expect_refused(what, &for_audience(Some(audience)), true).await)?;
    }
    expect_refused("a token with no audience", &for_audience(None), false).await
}

async fn audience_in_upper_case(s: &Server) -> Verdict {
    let (found, access) = (protection(s).await?, access(s)?);
    let (issuer, valid) = test_issuer(s, &access).await?;
    let origin = found.agent.server.origin().ascii_serialization();
    let Some(path) = valid.audience.as_deref().and_then(|audience| audience.strip_prefix(&origin)) else {
        return skip("the server's resource is not under the URL that it is checked at");
    };
    let audience = format!("{}{path}", origin.to_uppercase());
    let token = issuer.mint(&Claims { audience: Some(audience.clone()), ..valid.clone() });
    let reply = found.protected.knock(s, bearing(&token)).await?;
    unless_any_token_gets(s, &reply).await?;
    ensure(!found.turns_away(&reply), || {
        reply.violation(format!("a token for {audience} got {}", outcome(&reply)))
    })
}

async fn scheme_in_lower_case(s: &Server) -> Verdict {
    let (found, token) = (protection(s).await?, accepted_token(s).await?);
    let reply =
        found.protected.knock(s, anonymous().header(AUTHORIZATION, format!("bearer {token}"))).await?;
    if reply.http_status < Some(300) && !found.turns_away(&reply) {
        return Ok(());
    }
    let usual = found.protected.knock(s, bearing(&token)).await?;
    skip_if(found.turns_away(&usual), "the token was replaced while it was being tried")?;
    ensure(are_alike(&reply, &usual), || {
        reply.violation(format!("`Authorization: bearer …`, with a valid token, got {}", outcome(&reply)))
    })
}

async fn session_without_token(s: &Server) -> Verdict {
    let found = protection(s).await?;
    accepted_token(s).await?;
    let (s, protected) = (
        s.another().await?,
        if found.protected == Protected::Opening { Protected::List } else { found.protected },
    );
    skip_if(!protected.is_offered(&s), "the server has no tools, resources or prompts to ask for")?;
    protected.request(&s).send().await?;
    let has_session = s.http()?.session_id().is_some();
    // With no session to lean on, a request that is served is simply public.
    let sessionless =
        protected.knock(&s, Overrides { remove: vec![header::SESSION_ID.into()], ..anonymous() }).await?;
    skip_if(sessionless.is_result(), "the server lets anyone list what it offers")?;
    let served = |reply: &Reply, what: &str| {
        reply
            .violation(format!("after a request with a valid token, one with {what} was served"))
            .remedy("check the token of each request; a session id is no credential")
    };
    let (bare, forged) =
        (protected.knock(&s, anonymous()).await?, protected.knock(&s, bearing(MADE_UP)).await?);
    ensure(!bare.is_result(), || served(&bare, "no token"))?;
    if forged.is_result() {
        unless_any_token_gets(&s, &forged).await?;
        return fail(served(&forged, "a made-up token"));
    }
    for verb in
        [Verb::GET, Verb::DELETE].into_iter().filter(|_| has_session && found.protected == Protected::Opening)
    {
        let exchange = s.http_request(verb.clone(), anonymous())?;
        s.awaits_head(&exchange, s.grace() * 10).await?;
        exchange.abandon();
        ensure(!exchange.status().is_some_and(|status| status.is_success()), || {
            Violation::new(format!("a {verb} with a session id and no token was served"))
                .showing(exchange.evidence())
        })?;
    }
    if !found.turns_away(&bare) {
        return skip(format!("a request with no token got {}, which shows neither way", outcome(&bare)));
    }
    Ok(())
}

async fn token_stays_with_the_server(s: &Server) -> Verdict {
    protection(s).await?;
    let access = access(s)?;
    let (issuer, _) = test_issuer(s, &access).await?;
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
