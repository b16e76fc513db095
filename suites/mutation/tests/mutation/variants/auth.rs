//! Choices in authorization.

use engine::oauth::discovery::OAUTH_METADATA;
use engine::oauth::{self, AUTHORIZATION, Challenge, Params, WWW_AUTHENTICATE};
use reference::client::intercept::through;
use reference::http::Request;
use reference::oauth::layer::*;
use reference::oauth::{Issuer, Presented, query, strict};

use crate::faults::prelude::*;
use crate::mutant::Mutant;
use crate::protection::{Caller, not_finding, registering, restatus, validate};

const UNAUTHORIZED: StatusCode = StatusCode::UNAUTHORIZED;
const METHODS: &str = "token_endpoint_auth_methods_supported";

pub fn register(variants: &mut Mutants) {
    discovery(variants);
    refusals(variants);
    issuers(variants);
    registrations(variants);
    credentials(variants);
    clients(variants);
}

fn discovery(variants: &mut Mutants) {
    use auth::*;
    let unnamed = |_| on_challenge(UNAUTHORIZED, |challenge| challenge.without("resource_metadata"));
    // From 2025-11-25, a well-known URL is enough.
    variants.protected(METADATA_DISCOVERABLE, unnamed).named("at-the-well-known-path");
    // It may be the one at the root.
    variants
        .protected(METADATA_DISCOVERABLE, unnamed)
        .and(|_| metadata_at(oauth::discovery::RESOURCE_METADATA))
        .named("at-the-root");
    // A challenge may name any URL.
    variants
        .protected(METADATA_DISCOVERABLE, |_| {
            on_challenge(UNAUTHORIZED, |challenge| {
                challenge.with("resource_metadata", "http://localhost/about.json")
            })
        })
        .and(|_| metadata_at("/about.json"))
        .named("at-any-url");
    // The metadata may list several authorization servers, and have more members.
    variants
        .protected(RESOURCE_METADATA_SERVERS, |issuer| {
            on_resource_metadata(move |metadata| {
                metadata["authorization_servers"] = json!([issuer.id, "http://localhost:9000/second"]);
                metadata["bearer_methods_supported"] = json!(["header"]);
                metadata["resource_name#de"] = "Notizen".into();
            })
        })
        .and(|issuer| {
            let second = json!({
                "issuer": format!("{}/second", issuer.id),
                "token_endpoint": issuer.endpoint("second/token"),
                "grant_types_supported": ["client_credentials"],
                "response_types_supported": [],
            });
            instead(move |request| {
                request.head.path().ends_with("/second").then(|| Response::json(StatusCode::OK, &second))
            })
        })
        .named("several-issuers");
    // The challenged scopes need not be among the supported ones.
    variants
        .protected(CHALLENGE_SCOPE, |_| {
            on_resource_metadata(|metadata| metadata["scopes_supported"] = json!(["profile"]))
        })
        .named("unrelated-to-the-metadata")
        .called_by(Caller::User);
    // HTTP allows several challenges, and a scheme in any case.
    variants
        .protected(CHALLENGE_HEADER, |_| {
            after(|_, response| {
                if let Ok(challenge) = Challenge::find(&response.head.headers) {
                    let bearer = challenge.to_string().replacen("Bearer", "bearer", 1);
                    response.head.headers.set(WWW_AUTHENTICATE, format!("DPoP algs=\"ES256\", {bearer}"));
                }
            })
        })
        .named("beside-another-scheme");
}

fn refusals(variants: &mut Mutants) {
    use auth::*;
    // A malformed header may be taken as no token at all.
    variants
        .protected(MALFORMED_400, |_| {
            after(|_, response| {
                if Challenge::of(&response.head.headers).get("error") == Some("invalid_request") {
                    response.head.status = UNAUTHORIZED;
                }
            })
        })
        .named("401");
    // A token in the query may be refused as a malformed request.
    variants
        .protected(QUERY_TOKEN_IGNORED, |_| {
            restatus(
                |request| query(&request.head).get("access_token").is_some(),
                UNAUTHORIZED,
                StatusCode::BAD_REQUEST,
            )
        })
        .named("refused-with-400");
    // Authorization may cover only some methods.
    variants
        .protected(EVERY_REQUEST_CHECKED, |issuer| public(issuer, |request| request.is(Method::Discover)))
        .named("a-public-opening");
    variants
        .protected(INVALID_TOKEN_401, |issuer| {
            public(issuer, |request| {
                [Method::Discover, Method::ListTools].into_iter().any(|method| request.is(method))
            })
        })
        .named("a-public-list-of-tools");
    // A server need not have scopes at all before 2025-11-25 asks it to name them.
    variants
        .protected(RESOURCE_METADATA, |_| {
            on_resource_metadata(|metadata| remove(metadata, "scopes_supported"))
        })
        .and(|_| on_challenge(UNAUTHORIZED, |challenge| challenge.without("scope")))
        .on(Revision::V2025_06_18)
        .named("no-scopes-named")
        .called_by(Caller::User);
}

fn issuers(variants: &mut Mutants) {
    use auth::*;
    // OpenID discovery may stand in for RFC 8414.
    variants
        .protected(AS_METADATA, |_| not_finding(|path| path.starts_with(OAUTH_METADATA)))
        .named("openid-only")
        .called_by(Caller::User);
    // Dynamic registration is a MAY.
    variants
        .protected(AS_METADATA, |_| on_issuer_metadata(|metadata| remove(metadata, "registration_endpoint")))
        .named("no-registration")
        .called_by(Caller::Machine);
    // Refresh tokens are at its discretion.
    variants
        .protected(AS_REFRESH_ROTATION, |_| {
            on_document("access_token", |tokens| remove(tokens, "refresh_token"))
        })
        .named("no-refresh-tokens")
        .called_by(Caller::User)
        .skips();
    // It may have the user log in before it looks at the request.
    variants
        .protected(AS_REDIRECT_VALIDATED, |_| authorizing_with(StatusCode::OK))
        .named("a-login-page-first")
        .skips();
    // It may turn away what is not a browser, which says nothing of redirect URIs.
    variants
        .protected(AS_REDIRECT_VALIDATED, |_| authorizing_with(StatusCode::BAD_REQUEST))
        .named("browsers-only")
        .skips();
}

/// A variant that shows whether we can log in: its check passes only with a token that the server takes.
fn logging_in<'v, L: Layer>(
    variants: &'v mut Mutants,
    name: &'static str,
    layer: impl Fn(Rc<Issuer>) -> L + Send + Sync + 'static,
) -> &'v mut Mutant {
    variants.protected(auth::SCHEME_ANY_CASE, layer).named(name).called_by(Caller::User)
}

/// RFC 7591 lets an authorization server refuse or replace what a client asks for.
fn registrations(variants: &mut Mutants) {
    let supporting = |scopes: [&'static str; 2]| {
        move |_| on_resource_metadata(move |m| m["scopes_supported"] = json!(scopes))
    };
    // Only registered scopes are granted, also when a call needs more.
    variants
        .protected(auth::AS_PKCE_ENFORCED, strict::registered_scopes_only)
        .and(supporting(["notes:read", "notes:write"]))
        .named("login-with-registered-scopes")
        .called_by(Caller::User);
    // Not every scope of the resource is open to a client that registers itself.
    logging_in(variants, "login-with-few-valid-scopes", |issuer| strict::valid_scopes(issuer, "notes:read"))
        .and(strict::registered_scopes_only)
        .and(supporting(["notes:read", "admin"]));
    // None is.
    logging_in(variants, "login-with-no-valid-scopes", |issuer| strict::valid_scopes(issuer, ""));
    // A grant type that is not offered is refused.
    logging_in(variants, "login-without-the-refresh-grant", |issuer| {
        strict::registering_only(issuer, |client| !client.lists("grant_types", "refresh_token"))
    })
    .and(|_| {
        on_issuer_metadata(|metadata| metadata["grant_types_supported"] = json!(["authorization_code"]))
    });
    // The text says `localhost`.
    logging_in(variants, "login-at-localhost-by-name", strict::localhost_by_name);
    // With no methods listed, the only one is Basic.
    logging_in(variants, "login-with-the-default-method", |issuer| {
        strict::registering_only(issuer, |client| client.text("token_endpoint_auth_method") != Some("none"))
    })
    .and(|_| on_issuer_metadata(|metadata| remove(metadata, METHODS)))
    .and(strict::basic_alone);
}

/// RFC 6749 leaves open how a client has to show its secret.
fn credentials(variants: &mut Mutants) {
    let in_the_form =
        |issuer| strict::authenticating_only(issuer, |client, _| client.method == "client_secret_post");
    let replacing_with_basic =
        |_| registering(|client| client["token_endpoint_auth_method"] = "client_secret_basic".into());
    // A client that asks to be public may be made confidential.
    logging_in(variants, "login-made-basic-alone", strict::basic_alone).and(replacing_with_basic);
    logging_in(variants, "login-made-basic-with-id", strict::basic_with_id).and(replacing_with_basic);
    logging_in(variants, "login-made-post", in_the_form)
        .and(|_| registering(|client| client["token_endpoint_auth_method"] = "client_secret_post".into()));
    // A client that was registered beforehand has one of the listed methods, and we are not told which.
    logging_in(variants, "machine-with-basic-alone", strict::basic_alone).called_by(Caller::Machine);
    logging_in(variants, "machine-with-basic-and-id", strict::basic_with_id).called_by(Caller::Machine);
    logging_in(variants, "machine-with-post", in_the_form).called_by(Caller::Machine);
}

fn clients(variants: &mut Mutants) {
    use auth::*;
    // A client may name itself in the form beside its Basic credentials.
    variants
        .client(CLIENT_TOKEN_ENDPOINT_AUTH, || {
            through(before(|request| {
                let form = Params::parse(&request.body);
                if let Some(id) = Presented::of(&request.head.headers, &form)
                    .id
                    .filter(|_| request.head.path().ends_with("/token"))
                {
                    request.body = form.with("client_id", id).encode().into();
                }
            }))
        })
        .named("an-id-beside-basic");
    // It may add offline_access.
    variants
        .client(CLIENT_SCOPE_SELECTION, || {
            through(on_params("/authorize", |params| {
                params.set(
                    "scope",
                    format!("{} offline_access", params.get("scope").unwrap_or_default()).trim(),
                )
            }))
        })
        .named("with-offline-access");
    // On loopback, the port may differ from the registered one.
    variants
        .client(CLIENT_REDIRECT_REGISTERED, || {
            through(registering(|client| client["redirect_uris"] = json!(["http://127.0.0.1/callback"])))
        })
        .named("another-port");
    // It may do without refresh tokens.
    variants
        .client(CLIENT_REFRESH_GRANT_LISTED, || {
            through(registering(|client| client["grant_types"] = json!(["authorization_code"])))
                .and(through(on_document("access_token", |tokens| remove(tokens, "refresh_token"))))
        })
        .named("no-use-for-refresh-tokens")
        .skips();
    // It may drop a token that was refused, and ask again for the challenge.
    variants
        .client(CLIENT_BEARER_HEADER, || {
            through(around(async |mut request, next| {
                let response = next.run(request.clone()).await;
                if response.head.status != UNAUTHORIZED || !request.head.headers.has(AUTHORIZATION) {
                    return response;
                }
                request.head.headers.remove(AUTHORIZATION);
                next.run(request).await
            }))
        })
        .named("dropping-a-refused-token");
    // It may follow a redirect to another origin, if it leaves its token behind.
    variants
        .client(CLIENT_NO_FOREIGN_TOKENS, || {
            through(around(async |mut request, next| {
                let response = next.run(request.clone()).await;
                let moved = response.head.headers.text("Location").filter(|_| response.head.status == 307);
                let Some(url) = moved.and_then(|url| url.parse::<url::Url>().ok()) else { return response };
                request.head.target = url.path().into();
                request.head.headers.set(header::HOST, url.authority().to_owned());
                request.head.headers.remove(AUTHORIZATION);
                next.run(request).await
            }))
        })
        .named("following-without-the-token");
}

/// Moves the resource metadata to `path`.
fn metadata_at(path: &'static str) -> impl Layer {
    instead(move |request| {
        let usual = format!("{}/mcp", oauth::discovery::RESOURCE_METADATA);
        if request.head.path() == usual {
            return Some(Response::empty(StatusCode::NOT_FOUND));
        }
        if request.head.path() == path {
            request.head.target = usual;
        }
        None
    })
}

/// Serves anyone where the request `is_public`.
fn public(issuer: Rc<Issuer>, is_public: fn(&Request) -> bool) -> impl Layer {
    before(move |request| {
        if request.message["method"].is_string()
            && is_public(request)
            && !request.head.headers.has(AUTHORIZATION)
        {
            validate(&issuer, request, "notes");
        }
    })
}

/// Answers each authorization request with a page.
fn authorizing_with(status: StatusCode) -> impl Layer {
    instead(move |request| {
        (request.head.path() == "/authorize").then(|| Response::whole(status, "text/html", "Who are you?"))
    })
}
