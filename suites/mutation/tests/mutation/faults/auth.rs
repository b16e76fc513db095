use engine::oauth::discovery::RESOURCE_METADATA as RESOURCE_METADATA_PATH;
use engine::oauth::{
    AUTHORIZATION, Challenge, LOCATION, Params, Scopes, WWW_AUTHENTICATE, bearer_token, s256,
};
use protocol::http::RequestHead;
use reference::http::Request;
use reference::oauth::layer::*;
use reference::oauth::{Issuer, is_safe_redirect, query};

use super::prelude::*;
use crate::protection::{Caller, RESOURCE, not_finding, restatus, validate};

const UNAUTHORIZED: StatusCode = StatusCode::UNAUTHORIZED;
const FORBIDDEN: StatusCode = StatusCode::FORBIDDEN;
/// Put in place of each client's own, so that any will do.
const VERIFIER: &str = "one-verifier-for-every-code-of-every-client";

pub fn register(faults: &mut Mutants) {
    discovery(faults);
    tokens(faults);
    scopes(faults);
    issuer_metadata(faults);
    issuer_flows(faults);
}

fn discovery(faults: &mut Mutants) {
    use auth::*;
    faults
        .protected(HTTP_FOLLOWS_SPEC, |_| unpublished(&["/.well-known", "/token"]))
        .called_by(Caller::Stranger);
    faults.protected(REQUIRED_401, |_| {
        restatus(|r| !r.head.headers.has(AUTHORIZATION), UNAUTHORIZED, FORBIDDEN)
    });
    faults
        .protected(REQUIRED_401, |_| restatus(|_| true, UNAUTHORIZED, FORBIDDEN))
        .named("seen-by-a-stranger")
        .called_by(Caller::Stranger);
    faults.protected(CHALLENGE_HEADER, |_| unchallenging(UNAUTHORIZED));
    faults
        .protected(CHALLENGE_HEADER, |_| unchallenging(UNAUTHORIZED))
        .on(Revision::V2025_06_18)
        .named("where-it-names-the-metadata");
    faults.protected(CHALLENGE_SCOPE, |_| on_challenge(UNAUTHORIZED, |challenge| challenge.without("scope")));
    faults.protected(METADATA_DISCOVERABLE_LEGACY, |_| {
        on_challenge(UNAUTHORIZED, |c| c.without("resource_metadata"))
    });
    faults.protected(METADATA_DISCOVERABLE, |_| unpublished(&["/.well-known/oauth-protected"]));
    faults
        .protected(METADATA_DISCOVERABLE, |_| {
            on_challenge(UNAUTHORIZED, |c| c.with("resource_metadata", "http://localhost/gone"))
        })
        .named("a-dead-link");
    let naming =
        |resource: &'static str| move |_| on_resource_metadata(move |m| m["resource"] = resource.into());
    faults.protected(RESOURCE_METADATA, naming("http://localhost/sse")).called_by(Caller::Stranger);
    faults
        .protected(RESOURCE_METADATA, naming("https://notes.invalid/mcp"))
        .named("what-may-be-its-public-address")
        .called_by(Caller::Stranger)
        .only_warns();
    faults
        .protected(RESOURCE_METADATA, naming("https://notes.invalid/mcp"))
        .and(|_| on_resource_metadata(|m| m["scopes_supported"] = "notes:read".into()))
        .named("scopes-as-a-string-at-a-public-address")
        .called_by(Caller::Stranger);
    faults.protected(RESOURCE_METADATA_SERVERS, |_| {
        on_resource_metadata(|m| m["authorization_servers"] = json!([]))
    });
    faults.protected(NO_OFFLINE_ACCESS, |_| {
        on_resource_metadata(|m| m["scopes_supported"] = json!(["offline_access"]))
    });
    faults
        .protected(URI_NO_TRAILING_SLASH, |_| {
            on_resource_metadata(|m| m["resource"] = format!("{RESOURCE}/").into())
        })
        .called_by(Caller::Stranger);
    faults.protected(AS_METADATA_LEGACY, |_| unpublished(&["/.well-known"]));
    faults.protected(AS_ROOT_ENDPOINTS, |_| unpublished(&["/.well-known", "/authorize"]));
    faults
        .protected(AS_ROOT_ENDPOINTS, |_| not_finding(|path| path.contains("authoriz")))
        .and(|issuer| {
            let metadata = json!({"resource": RESOURCE, "authorization_servers": [issuer.id]});
            instead(move |request| {
                request
                    .head
                    .path()
                    .starts_with(RESOURCE_METADATA_PATH)
                    .then(|| Response::json(StatusCode::OK, &metadata))
            })
        })
        .named("by-a-later-revision")
        .only_warns();
}

fn tokens(faults: &mut Mutants) {
    use auth::*;
    faults
        .protected(INVALID_TOKEN_401, |issuer| accepting(issuer, |token, _| token.ends_with('.')))
        .named("unsigned");
    faults
        .protected(INVALID_TOKEN_401, |issuer| {
            accepting(issuer, |token, claims| claims.is_null() && token.split('.').count() == 3)
        })
        .named("forged");
    faults
        .protected(INVALID_TOKEN_401, |issuer| {
            let own = issuer.id.clone();
            accepting(issuer, move |_, claims| claims.is_object() && claims["iss"] != own)
        })
        .named("another-issuer")
        .only_warns();
    faults.protected(INVALID_TOKEN_401, |issuer| accepting(issuer, |_, _| true)).named("any-token");
    let answering_bad_tokens =
        |status| move |_| restatus(|r| r.head.headers.has(AUTHORIZATION), UNAUTHORIZED, status);
    faults.protected(INVALID_TOKEN_401, answering_bad_tokens(StatusCode::INTERNAL_SERVER_ERROR)).named("500");
    faults
        .protected(INVALID_TOKEN_401, answering_bad_tokens(StatusCode::BAD_GATEWAY))
        .named("an-issuer-out-of-reach")
        .called_by(Caller::Stranger)
        .only_warns();
    faults.protected(INVALID_TOKEN_401, answering_bad_tokens(FORBIDDEN)).named("403");
    faults
        .protected(INVALID_TOKEN_401, |issuer| accepting(issuer, |token, _| token.ends_with('.')))
        .and(|_| restatus(|_| true, UNAUTHORIZED, FORBIDDEN))
        .named("unsigned-where-others-get-403")
        .called_by(Caller::Stranger)
        .causes(REQUIRED_401);
    faults.protected(EXPIRED_TOKEN_401, |issuer| {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        accepting(issuer, move |_, claims| claims["exp"].as_u64().is_some_and(|expiry| expiry < now))
    });
    faults.protected(AUDIENCE_CHECKED, |issuer| {
        accepting(issuer, |_, claims| claims.is_object() && claims["aud"] != RESOURCE)
    });
    faults
        .protected(AUDIENCE_CHECKED, |issuer| {
            accepting(issuer, |_, claims| {
                claims["aud"].as_str().is_some_and(|aud| aud != RESOURCE && aud.starts_with(RESOURCE))
            })
        })
        .named("a-prefix");
    faults
        .protected(AUDIENCE_CHECKED, |issuer| {
            accepting(issuer, |_, claims| claims.is_object() && claims["aud"].is_null())
        })
        .named("none-at-all")
        .only_warns();
    faults
        .protected(AUDIENCE_CHECKED, |issuer| {
            after(move |request, response| {
                if response.head.status == UNAUTHORIZED
                    && claims(&issuer, request)["aud"].as_str().is_some_and(|aud| aud != RESOURCE)
                {
                    response.head.status = FORBIDDEN;
                }
            })
        })
        .named("403")
        .only_warns();
    faults.protected(URI_CASE_TOLERATED, |issuer| {
        before(move |request| {
            if claims(&issuer, request)["aud"].as_str().is_some_and(|aud| aud != aud.to_lowercase()) {
                request.head.headers.remove(AUTHORIZATION);
            }
        })
    });
    faults.protected(SCHEME_ANY_CASE, |_| {
        before(|request| {
            if request.header(AUTHORIZATION).is_some_and(|value| value.starts_with("bearer")) {
                request.head.headers.remove(AUTHORIZATION);
            }
        })
    });
    faults.protected(MALFORMED_400, |_| {
        restatus(
            |r| r.header(AUTHORIZATION).is_some_and(|value| !value.contains(' ')),
            StatusCode::BAD_REQUEST,
            StatusCode::INTERNAL_SERVER_ERROR,
        )
    });
    faults.protected(QUERY_TOKEN_IGNORED, |_| {
        before(|request| {
            if let Some(token) = query(&request.head).get("access_token") {
                request.head.headers.set(AUTHORIZATION, format!("Bearer {token}"));
            }
        })
    });
    let trusting_the_session = |verb: Verb| {
        move |issuer: Rc<Issuer>| {
            let verb = verb.clone();
            before(move |request| {
                let headers = &request.head.headers;
                if request.head.method == verb
                    && headers.has(header::SESSION_ID)
                    && !headers.has(AUTHORIZATION)
                {
                    validate(&issuer, request, "notes");
                }
            })
        }
    };
    for (name, verb) in [("a-post", Verb::POST), ("a-get", Verb::GET), ("a-delete", Verb::DELETE)] {
        faults.protected(EVERY_REQUEST_CHECKED, trusting_the_session(verb)).on(LEGACY).named(name);
    }
    faults
        .protected(EVERY_REQUEST_CHECKED, |issuer| {
            before(move |request| {
                let is_later = request.message["method"].is_string()
                    && !request.is(Method::Discover)
                    && !request.is(Method::Initialize);
                if is_later && request.head.headers.has(AUTHORIZATION) {
                    validate(&issuer, request, "notes");
                }
            })
        })
        .named("any-token-after-the-opening")
        .called_by(Caller::User);
    faults.protected(NO_TOKEN_PASSTHROUGH, |_| {
        around(async |request, next| {
            if request.is(Method::CallTool) {
                let headers = request.head.headers.clone().with(header::HOST, "localhost:9000");
                let head = RequestHead { headers, ..RequestHead::new(Verb::GET, "/upstream/notes") };
                next.run(Request::new(head, "".into())).await;
            }
            next.run(request).await
        })
    });
}

fn scopes(faults: &mut Mutants) {
    use auth::*;
    faults
        .protected(INSUFFICIENT_SCOPE_403, |issuer| accepting(issuer, |_, claims| lacks_every_scope(claims)));
    faults
        .protected(INSUFFICIENT_SCOPE_403, |issuer| {
            instead(move |request| {
                lacks_every_scope(&claims(&issuer, request)).then(|| Response::empty(UNAUTHORIZED))
            })
        })
        .named("401");
    faults.protected(SCOPE_CHALLENGE, |_| {
        on_challenge(FORBIDDEN, |challenge| challenge.without("resource_metadata"))
    });
    faults.protected(SCOPE_CHALLENGE, |_| unchallenging(FORBIDDEN)).named("none-at-all");
    faults.protected(SCOPE_CHALLENGE_COMPLETE, |issuer| {
        after(move |request, response| {
            let held = Scopes::parse(claims(&issuer, request)["scope"].as_str().unwrap_or_default());
            let challenge = Challenge::of(&response.head.headers);
            if let (Some(first), true) =
                (challenge.scopes().without(&held).iter().next(), challenge.is_for_scope())
            {
                response.head.headers.set(WWW_AUTHENTICATE, challenge.with("scope", first).to_string());
            }
        })
    });
    faults.protected(SCOPE_HIERARCHY, |issuer| {
        before(move |request| {
            if claims(&issuer, request)["scope"] == "notes" {
                validate(&issuer, request, "");
            }
        })
    });
}

fn issuer_metadata(faults: &mut Mutants) {
    use auth::*;
    let without =
        |member: &'static str| move |_| on_issuer_metadata(move |metadata| remove(metadata, member));
    faults.protected(AS_METADATA, |issuer| {
        on_resource_metadata(move |m| m["authorization_servers"] = json!([format!("{}/", issuer.id)]))
    });
    faults.protected(AS_HTTPS, |_| {
        on_issuer_metadata(|m| m["revocation_endpoint"] = "http://as.invalid/revoke".into())
    });
    faults.protected(AS_PKCE_ADVERTISED, without("code_challenge_methods_supported")).only_warns();
    faults
        .protected(AS_PKCE_ADVERTISED, without("code_challenge_methods_supported"))
        .and(|_| not_finding(|path| path.contains("oauth-authorization-server")))
        .named("openid");
    faults.protected(AS_DYNAMIC_REGISTRATION, without("registration_endpoint"));
    faults.protected(AS_CIMD_SUPPORTED, without("client_id_metadata_document_supported"));
    faults.protected(AS_ISS_ADVERTISED, without("authorization_response_iss_parameter_supported"));
}

fn issuer_flows(faults: &mut Mutants) {
    use auth::*;
    faults.protected(AS_REDIRECT_VALIDATED, |issuer| {
        approving(move |id, uri| {
            let registered = issuer.client(id).unwrap_or_default()["redirect_uris"][0].clone();
            registered.as_str().is_some_and(|start| uri != start && uri.starts_with(start))
        })
    });
    faults.protected(AS_CIMD_VALIDATED, |_| approving(|id, _| id.starts_with("https://")));
    faults
        .protected(AS_PKCE_ENFORCED, |_| {
            on_params("/authorize", |params| params.set("code_challenge", s256(VERIFIER)))
        })
        .and(|_| on_params("/token", |params| params.set("code_verifier", VERIFIER)));
    faults.protected(AS_REDIRECT_SCHEME, |issuer| {
        instead(move |request| {
            let mut client = request.message.clone();
            client["redirect_uris"][0].as_str().filter(|uri| !is_safe_redirect(uri))?;
            client["client_id"] = "unchecked".into();
            issuer.know(client.clone());
            Some(Response::json(StatusCode::CREATED, &client))
        })
    });
    faults.protected(AS_ISS_SENT, |_| {
        on_redirect(|_, response| {
            if response.get("error").is_some() {
                response.remove("iss")
            }
        })
    });
    faults.protected(AS_GRANT_WELL_FORMED, |_| {
        after(|_, response| response.head.headers.remove("Cache-Control"))
    });
    faults
        .protected(AS_GRANT_WELL_FORMED, |_| {
            on_redirect(|_, response| {
                if response.get("code").is_some() {
                    *response = Params::parse(format!("{}&code=again", response.encode()));
                }
            })
        })
        .named("code-twice")
        .called_by(Caller::User);
    faults.protected(AS_SHORT_LIVED_TOKENS, |_| {
        on_document("access_token", |tokens| tokens["expires_in"] = 31_536_000.into())
    });
    for (requirement, caller) in
        [(AS_REFRESH_ROTATION, Caller::User), (AS_REFRESH_ROTATION_LEGACY, Caller::Stranger)]
    {
        let keeping_the_first = |_| {
            let mut first = None;
            on_document("refresh_token", move |tokens| {
                tokens["refresh_token"] = first.get_or_insert(tokens["refresh_token"].clone()).clone()
            })
        };
        faults.protected(requirement, keeping_the_first).called_by(caller);
    }
}

/// Answers 404 under these paths, and has no 401 point to metadata.
fn unpublished(paths: &'static [&str]) -> impl Layer {
    after(move |request, response| {
        if paths.iter().any(|path| request.head.path().starts_with(path)) {
            *response = Response::empty(StatusCode::NOT_FOUND);
        } else if let (Ok(challenge), UNAUTHORIZED) =
            (Challenge::find(&response.head.headers), response.head.status)
        {
            response.head.headers.set(WWW_AUTHENTICATE, challenge.without("resource_metadata").to_string());
        }
    })
}

fn claims(issuer: &Issuer, request: &Request) -> Value {
    bearer_token(&request.head.headers).and_then(|token| issuer.claims(token)).unwrap_or_default()
}

/// Lets in each token for which `overlooks` holds. That is given the token and its claims.
fn accepting(issuer: Rc<Issuer>, overlooks: impl Fn(&str, &Value) -> bool + 'static) -> impl Layer {
    before(move |request| {
        if bearer_token(&request.head.headers)
            .is_some_and(|token| overlooks(token, &claims(&issuer, request)))
        {
            validate(&issuer, request, "notes");
        }
    })
}

fn lacks_every_scope(claims: &Value) -> bool {
    claims["scope"].as_str().is_some_and(|scopes| !scopes.contains("notes"))
}

fn unchallenging(status: StatusCode) -> impl Layer {
    after(move |_, response| {
        if response.head.status == status {
            response.head.headers.remove(WWW_AUTHENTICATE);
        }
    })
}

/// Sends a code for each authorization request whose client id and redirect URI it `trusts`.
fn approving(trusts: impl Fn(&str, &str) -> bool + 'static) -> impl Layer {
    instead(move |request| {
        let asked = query(&request.head);
        let id = asked.get("client_id")?;
        let uri = asked.get("redirect_uri").filter(|uri| trusts(id, uri))?;
        let response = Params::default().with("code", "made-up-code").appended_to(uri.parse().ok()?);
        Some(Response::empty(StatusCode::FOUND).with(LOCATION, response.to_string()))
    })
}
