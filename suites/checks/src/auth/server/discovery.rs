//! The challenge, and the metadata that leads a client from it to an authorization server.

use engine::http::is_loopback;
use engine::oauth::discovery::{Metadata, at_origin, canonical, covers};
use engine::oauth::{Error, Fetched};
use protocol::http::Headers;
use url::Url;

use super::{MADE_UP, Protection, access, bearing, challenge_in, expect_401, is_token_endpoint, protection};
use crate::prelude::*;

const DISCOVERABLE: [Req; 2] = [auth::METADATA_DISCOVERABLE, auth::METADATA_DISCOVERABLE_LEGACY];

pub fn register(suite: &mut Suite) {
    suite.server(auth::HTTP_FOLLOWS_SPEC, authorization_is_oauth).even_logged_out();
    suite
        .server(auth::REQUIRED_401, request_without_token)
        .also([auth::CHALLENGE_HEADER, auth::CHALLENGE_SCOPE])
        .even_logged_out();
    suite.server(DISCOVERABLE, resource_metadata_is_found).even_logged_out();
    suite
        .server(auth::RESOURCE_METADATA, resource_metadata_is_right)
        .also([auth::RESOURCE_METADATA_SERVERS, auth::NO_OFFLINE_ACCESS, auth::URI_NO_TRAILING_SLASH])
        .even_logged_out();
    suite
        .server(auth::AS_ROOT_ENDPOINTS, endpoints_at_the_origin)
        .also(auth::AS_METADATA_LEGACY)
        .even_logged_out();
}

async fn authorization_is_oauth(s: &Server) -> Verdict {
    let found = s.once(Protection::find).await?;
    if !found.shows_oauth() && access(s)?.can_log_in() {
        return skip("the server takes OAuth tokens, but publishes no metadata");
    }
    ensure(found.shows_oauth(), || {
        found.refusal.violation("the server wants credentials, but publishes no OAuth metadata, so no client can log in by itself")
    })
}

async fn request_without_token(s: &Server) -> Verdict {
    let Protection { refusal, challenge, .. } = &*protection(s).await?;
    expect_401(refusal, "a request with no token")?;
    let parsed = challenge_in(refusal).map_err(|problem| refusal.violation(format!("the 401 {problem}")));
    s.record(auth::CHALLENGE_HEADER, parsed.clone().map(drop).map_err(Stop::from))?;
    let names_scopes = match parsed {
        Ok(_) => ensure(!challenge.scopes().is_empty(), || {
            refusal.violation("the challenge of the 401 has no scope parameter")
        }),
        Err(_) => blocked_by(auth::CHALLENGE_HEADER),
    };
    s.record(auth::CHALLENGE_SCOPE, names_scopes)
}

async fn resource_metadata_is_found(s: &Server) -> Verdict {
    let found = protection(s).await?;
    let (refusal, search) = (&found.refusal, &found.resource);
    if s.revision() == Revision::V2025_06_18 {
        if refusal.http_status != Some(401) {
            return blocked_by(auth::REQUIRED_401);
        }
        let for_token = found.protected.knock(s, bearing(MADE_UP)).await?;
        for reply in [refusal, &for_token].into_iter().filter(|reply| reply.http_status == Some(401)) {
            let challenge = challenge_in(reply).or_else(|_| blocked_by(auth::CHALLENGE_HEADER))?;
            ensure(challenge.resource_metadata().is_some(), || {
                reply.violation("the 401 does not name resource_metadata")
            })?;
        }
    }
    let Some(named) = found.challenge.resource_metadata() else {
        if let (None, Some(obstacle)) = (search.found(), search.obstacle()) {
            return skip(obstacle.to_string());
        }
        return ensure(search.found().is_some(), || {
            let message = format!("the 401 does not name resource_metadata, and {}", search.outcomes());
            refusal.violation(message).showing(search.evidence())
        });
    };
    ensure(named.parse::<Url>().is_ok(), || {
        refusal.violation(format!("resource_metadata is {named:?}, not an absolute URL"))
    })?;
    match search.tries.first() {
        Some(Ok(fetched)) if search.tries.len() > 1 || search.found().is_none() => {
            let message =
                format!("resource_metadata names {named}, which gets {} and no metadata", fetched.summary());
            fail(refusal.violation(message).showing(fetched.evidence()))
        }
        Some(Err(error @ Error::Insecure { .. })) => fail(refusal.violation(error.to_string()).warn_only()),
        Some(Err(error)) => skip(error.to_string()),
        _ => Ok(()),
    }
}

async fn resource_metadata_is_right(s: &Server) -> Verdict {
    let found = protection(s).await?;
    let metadata = found
        .resource
        .found()
        .or_skip(format!("no resource metadata was found: {}", found.resource.outcomes()))?;
    let shown = |verdict: Verdict| showing(verdict, found.resource.tries.iter().flatten().next_back());
    s.record(auth::RESOURCE_METADATA_SERVERS, shown(lists_issuers(metadata)))?;
    let offline = match found.challenge.scopes().union(&metadata.scopes()) {
        scopes if scopes.is_empty() => skip("the server names no scopes"),
        scopes => ensure(!scopes.has("offline_access"), || {
            found.refusal.violation("offline_access is among the scopes of the challenge or the metadata")
        }),
    };
    s.record(auth::NO_OFFLINE_ACCESS, shown(offline))?;
    shown(has_lists(metadata).and(names_the_server(&found.agent.server, metadata)))?;
    let resource = metadata.text("resource").unwrap_or_default();
    let is_added = resource.ends_with('/') && !canonical(&found.agent.server).ends_with('/');
    s.record(
        auth::URI_NO_TRAILING_SLASH,
        shown(ensure(!is_added, || format!("resource is {resource:?}, with a trailing slash"))),
    )
}

fn lists_issuers(metadata: Metadata) -> Verdict {
    let listed = &metadata.0["authorization_servers"];
    let is_issuer = |issuer: &Value| {
        let url = issuer.as_str().and_then(|issuer| issuer.parse::<Url>().ok());
        url.is_some_and(|url| matches!(url.scheme(), "http" | "https"))
    };
    match listed.as_array() {
        _ if listed.is_null() => fail("the metadata has no authorization_servers"),
        Some(issuers) if !issuers.is_empty() && issuers.iter().all(is_issuer) => Ok(()),
        _ => fail(format!(
            "authorization_servers is {:.200}, not a list of one or more URLs",
            listed.to_string()
        )),
    }
}

fn names_the_server(server: &Url, metadata: Metadata) -> Verdict {
    let named = format!("{:.200}", metadata.0["resource"].to_string());
    let is_fit = |url: &Url| matches!(url.scheme(), "http" | "https") && url.fragment().is_none();
    let Some(resource) = metadata.url("resource").filter(is_fit) else {
        return fail(format!("resource is {named}, not an HTTP URL without a fragment"));
    };
    ensure(covers(&resource, server), || {
        let violation =
            Violation::new(format!("resource is {named}, so clients refuse it at {}", canonical(server)));
        if may_be_public_address(&resource, server) {
            violation.warn_only().remedy(
                "if that is the address that its clients use, nothing is wrong; otherwise name theirs",
            )
        } else {
            violation.remedy("set resource to the URL that clients connect to")
        }
    })
}

/// Whether clients may know the server as `resource`, while we reach it on loopback, in a private network or
/// through a proxy. That cannot be if `resource` is the less public of the two.
fn may_be_public_address(resource: &Url, server: &Url) -> bool {
    let is_inner = is_loopback(resource) || (resource.scheme() == "http" && server.scheme() == "https");
    resource.origin() != server.origin() && (is_loopback(server) || !is_inner)
}

fn has_lists(metadata: Metadata) -> Verdict {
    let is_list = |member: &&str| {
        metadata
            .0
            .get(member)
            .is_none_or(|list| list.as_array().is_some_and(|items| items.iter().all(Value::is_string)))
    };
    match ["scopes_supported", "bearer_methods_supported"].into_iter().find(|member| !is_list(member)) {
        Some(member) => fail(format!("{member} is not a list of strings")),
        None => Ok(()),
    }
}

async fn endpoints_at_the_origin(s: &Server) -> Verdict {
    let found = protection(s).await?;
    if let Some(obstacle) = found.root.obstacle() {
        return skip(obstacle.to_string());
    }
    let is_published = found.root.found().is_some_and(|metadata| metadata.url("token_endpoint").is_some());
    let unpublished = || Violation::new(found.root.outcomes()).showing(found.root.evidence());
    let endpoints = match &found.default_token {
        Some(token) => default_endpoints(&found, token).await,
        None => ensure(is_published, unpublished),
    };
    let published = match endpoints {
        Err(Stop::Violation(_)) => blocked_by(auth::AS_ROOT_ENDPOINTS),
        _ => ensure(is_published, unpublished),
    };
    s.record(auth::AS_METADATA_LEGACY, published)?;
    endpoints
}

async fn default_endpoints(found: &Protection, token: &Fetched) -> Verdict {
    let url = at_origin(&found.agent.server, "/authorize");
    let authorize = found.agent.send(Verb::GET, url, Headers::default(), "").await;
    for fetched in authorize.iter().chain([token]) {
        ensure(fetched.head.status != StatusCode::NOT_FOUND, || {
            let message =
                format!("there is no metadata at the origin, and {} gets HTTP 404", fetched.url.path());
            let violation = Violation::new(message).showing(fetched.evidence());
            // Authorization comes before a revision is agreed on, and this server does it by a later one.
            match found.resource.found() {
                Some(_) => violation
                    .warn_only()
                    .remedy("only clients that do not read resource metadata are shut out"),
                None => violation,
            }
        })?;
    }
    if !is_token_endpoint(token) {
        return skip(format!("/token gets {}, which does not show what is there", token.summary()));
    }
    Ok(())
}

/// Gives a breach the request that fetched what it is about.
pub fn showing(verdict: Verdict, fetched: Option<&Fetched>) -> Verdict {
    verdict.map_err(|stop| match stop {
        Stop::Violation(violation) => {
            violation.showing(fetched.into_iter().flat_map(Fetched::evidence)).into()
        }
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_name_fails_only_where_it_cannot_be_the_public_one() {
        for (server, resource, fails) in [
            ("http://127.0.0.1:1/mcp", "https://notes.invalid/api/mcp", false),
            ("http://127.0.0.1:1/mcp", "http://localhost:2/mcp", false),
            ("http://backend.invalid/mcp", "https://notes.invalid/mcp", false),
            ("https://proxy.invalid/mcp", "https://notes.invalid/mcp", false),
            ("https://notes.invalid/mcp", "https://notes.invalid/sse", true),
            ("https://notes.invalid/mcp", "http://notes.invalid/mcp", true),
            ("https://notes.invalid/mcp", "http://0.0.0.0:8000/mcp", true),
            ("http://127.0.0.1:1/mcp", "urn:notes", true),
        ] {
            let verdict =
                names_the_server(&server.parse().unwrap(), Metadata(&json!({"resource": resource})));
            assert!(
                matches!(verdict, Err(Stop::Violation(v)) if v.warn_only != fails),
                "{resource} at {server}"
            );
        }
    }
}
