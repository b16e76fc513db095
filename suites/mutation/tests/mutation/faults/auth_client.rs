//! Each is a proxy in front of the reference client. One that has it accept what it should refuse mends the
//! response before the client sees it.

use engine::oauth::discovery::{OAUTH_METADATA, OPENID_METADATA};
use engine::oauth::{AUTHORIZATION, LOCATION, Params, bearer_token};
use protocol::http::RequestHead;
use reference::client::intercept::through;
use reference::http::{Body, Request};
use reference::oauth::Presented;
use reference::oauth::layer::*;
use url::{Position, Url};

use super::prelude::*;
use crate::mutant::Mutant;
use crate::protection::{not_finding, registering, restatus};

const UNAUTHORIZED: StatusCode = StatusCode::UNAUTHORIZED;

pub fn register(faults: &mut Mutants) {
    discovery(faults);
    registration(faults);
    requests(faults);
    responses(faults);
    scopes(faults);
    tokens(faults);
}

fn add<L: Layer>(
    faults: &mut Mutants,
    breaks: Req,
    layer: impl Fn() -> L + Send + Sync + 'static,
) -> &mut Mutant {
    faults.client(breaks, move || through(layer()))
}

fn discovery(faults: &mut Mutants) {
    use auth::*;
    add(faults, CLIENT_HANDLES_401, || {
        on_challenge(UNAUTHORIZED, |challenge| challenge.without("resource_metadata"))
    });
    add(faults, CLIENT_HANDLES_401, || {
        restatus(
            |request| request.head.headers.has(AUTHORIZATION),
            UNAUTHORIZED,
            StatusCode::INTERNAL_SERVER_ERROR,
        )
    })
    .named("only-the-first")
    .only_warns();
    add(faults, CLIENT_WELL_KNOWN_FALLBACK, || not_finding(|path| path.ends_with("protected-resource")));
    add(faults, CLIENT_AS_DISCOVERY, || {
        not_finding(|path| path.ends_with(OPENID_METADATA) && path != OPENID_METADATA)
    });
    add(faults, CLIENT_AS_DISCOVERY, || {
        not_finding(|path| path.starts_with(OPENID_METADATA) && path != OPENID_METADATA)
    })
    .named("no-insertion");
    add(faults, CLIENT_AS_DISCOVERY_LEGACY, || {
        not_finding(|path| path.starts_with(OAUTH_METADATA) && path != OAUTH_METADATA)
    });
    add(faults, CLIENT_ROOT_DISCOVERY, || not_finding(|path| path.contains("/.well-known/")));
    add(faults, CLIENT_ROOT_DISCOVERY, || not_finding(|path| path == OAUTH_METADATA))
        .named("by-a-later-revision")
        .only_warns();
    add(faults, CLIENT_DEFAULT_ENDPOINTS, || {
        not_finding(|path| path == "/register" || path.contains("protected-resource"))
    });
    add(faults, CLIENT_DEFAULT_ENDPOINTS, || not_finding(|path| path == "/register"))
        .named("by-a-later-revision")
        .only_warns();
    add(faults, CLIENT_DISCOVERY_VERSION_HEADER, || {
        before(|request| request.head.headers.remove(header::VERSION))
    });
    add(faults, CLIENT_ISSUER_MATCH, overlooking_the_issuer);
    add(faults, CLIENT_ISSUER_MATCH, overlooking_the_issuer).on(LEGACY).named("where-it-is-not-spelt-out");
    add(faults, CLIENT_PKCE_VERIFIED, || {
        on_issuer_metadata(|metadata| metadata["code_challenge_methods_supported"] = json!(["S256"]))
    });
}

fn registration(faults: &mut Mutants) {
    use auth::*;
    add(faults, CLIENT_DYNAMIC_REGISTRATION, || {
        on_issuer_metadata(|metadata| remove(metadata, "registration_endpoint"))
    });
    add(faults, CLIENT_OBTAINS_ID, || on_params("/authorize", |params| params.set("client_id", "made-up")));
    add(faults, CLIENT_APPLICATION_TYPE, || registering(|client| remove(client, "application_type")));
    add(faults, CLIENT_APPLICATION_TYPE_FITS, || {
        registering(|client| client["application_type"] = "web".into())
    });
    add(faults, CLIENT_CIMD_SUPPORTED, || {
        on_issuer_metadata(|metadata| remove(metadata, "client_id_metadata_document_supported"))
    });
    add(faults, CLIENT_CIMD_SUPPORTED, || {
        on_issuer_metadata(|metadata| metadata["client_id_metadata_document_supported"] = true.into())
    })
    .named("unadvertised");
    add(faults, CLIENT_CIMD_URL, || replacing_client_id("https://", "https://client.caliper.invalid"));
    add(faults, CLIENT_CIMD_DOCUMENT, || {
        replacing_client_id("https://", "https://client.caliper.invalid/moved.json")
    });
    add(faults, CLIENT_PREREGISTRATION, || forgetting_the_secret(false));
    add(faults, CLIENT_TOKEN_ENDPOINT_AUTH, || forgetting_the_secret(true));
    add(faults, CLIENT_TOKEN_ENDPOINT_AUTH, || {
        before(|request| {
            let form = Params::parse(&request.body);
            if let Some(secret) = Presented::of(&request.head.headers, &form).secret {
                request.body = form.with("client_secret", secret).encode().into();
            }
        })
    })
    .named("two-ways-at-once");
    faults.client(CLIENT_REGISTRATION_ORDER, || {
        let takes_documents = Rc::new(RefCell::new(false));
        let seen = takes_documents.clone();
        through(on_issuer_metadata(move |metadata| {
            *seen.borrow_mut() = metadata["client_id_metadata_document_supported"] == true
        }))
        .and(through(on_params("/authorize", move |params| {
            if *takes_documents.borrow() {
                params.set("client_id", "https://client.caliper.invalid/client.json");
            }
        })))
    });
    add(faults, CLIENT_REGISTRATION_REFUSED, || {
        around(async |request, next| {
            loop {
                let response = next.run(request.clone()).await;
                if response.message()["error"] != "invalid_redirect_uri" {
                    return response;
                }
            }
        })
    })
    .named("trying-forever")
    .only_warns();
    add(faults, CLIENT_REGISTRATION_REFUSED, || {
        after(|request, response| {
            if request.head.path().ends_with("/register") && response.head.status.is_client_error() {
                *response = Response::json(StatusCode::CREATED, &json!({"client_id": "undefined"}));
            }
        })
    });
    add(faults, CLIENT_CREDENTIALS_PER_ISSUER, || {
        let mut first = None;
        on_document("client_id", move |client| *client = first.get_or_insert(client.clone()).clone())
    });
}

fn requests(faults: &mut Mutants) {
    use auth::*;
    let resource = |edit: fn(&str) -> String| {
        move || {
            on_params("/authorize", move |params| {
                params.set("resource", edit(params.get("resource").unwrap_or_default()))
            })
        }
    };
    add(faults, CLIENT_PKCE, || on_params("/authorize", |params| params.remove("code_challenge")));
    add(faults, CLIENT_PKCE, || on_params("/token", |params| params.set("code_verifier", "a".repeat(43))))
        .named("another-verifier");
    faults.client(CLIENT_PKCE_S256, || {
        let plain = |params: &mut Params| {
            params.remove("code_challenge_method");
            params.set("code_challenge", "a".repeat(43));
        };
        through(on_params("/authorize", plain))
            .and(through(on_params("/token", |params| params.set("code_verifier", "a".repeat(43)))))
    });
    add(faults, CLIENT_RESOURCE_PARAM, || {
        on_params("/token", |params| {
            if params.get("refresh_token").is_some() {
                params.remove("resource")
            }
        })
    });
    add(faults, CLIENT_RESOURCE_CANONICAL, resource(|url| format!("{url}#top")));
    add(faults, CLIENT_RESOURCE_SPECIFIC, resource(|url| url.replace("/mcp", "")));
    add(faults, URI_NO_TRAILING_SLASH, resource(|url| format!("{url}/")));
    faults
        .client(CLIENT_RESOURCE_CANONICAL, || {
            let named = Rc::new(RefCell::new(String::new()));
            let seen = named.clone();
            through(after(move |request, response| {
                let mut metadata = response.message();
                if let Some(resource) = metadata["resource"].as_str() {
                    seen.replace(resource.into());
                    metadata["resource"] =
                        format!("http://{}/mcp", request.header(header::HOST).unwrap_or_default()).into();
                    response.body = Body::Whole(metadata.to_string().into());
                }
            }))
            .and(through(on_params("/authorize", move |params| params.set("resource", &*named.borrow()))))
        })
        .named("trusting-metadata");
    add(faults, URI_CASE_TOLERATED, || {
        on_resource_metadata(|metadata| {
            if metadata["resource"].as_str().is_some_and(|url| url != url.to_lowercase()) {
                remove(metadata, "resource")
            }
        })
    });
    add(faults, CLIENT_REDIRECT_REGISTERED, || {
        registering(|client| client["redirect_uris"] = json!(["http://127.0.0.1/other"]))
    });
    add(faults, CLIENT_REDIRECT_SCHEME, || {
        registering(|client| {
            client["redirect_uris"] = json!([client["redirect_uris"][0], "http://app.invalid/callback"])
        })
    });
    add(faults, CLIENT_BEARER_HEADER, || {
        before(|request| {
            if request.head.method == Verb::DELETE {
                request.head.headers.remove(AUTHORIZATION)
            }
        })
    })
    .on(Revision::V2025_11_25);
    add(faults, CLIENT_BEARER_HEADER, || {
        before(|request| {
            if let Some(token) = bearer_token(&request.head.headers).map(String::from) {
                request.head.headers.set(AUTHORIZATION, token);
            }
        })
    })
    .named("no-scheme");
    add(faults, CLIENT_NO_TOKEN_IN_QUERY, || {
        before(|request| {
            let param = bearer_token(&request.head.headers).map(|token| format!("?t={token}"));
            request.head.target += &param.unwrap_or_default();
        })
    });
}

fn responses(faults: &mut Mutants) {
    use auth::*;
    add(faults, CLIENT_STATE_CHECKED, || {
        on_redirect(|request, response| response.set("state", request.get("state").unwrap_or_default()))
    });
    add(faults, CLIENT_ISS_COMPARED, || overlooking_iss(|iss, _| iss.is_some()));
    add(faults, CLIENT_ISS_COMPARED, || overlooking_iss(|_, _| true)).named("never-looking");
    add(faults, CLIENT_ISS_REQUIRED, || overlooking_iss(|iss, _| iss.is_none()));
    add(faults, CLIENT_ISS_REQUIRED, || {
        on_issuer_metadata(|metadata| {
            metadata["authorization_response_iss_parameter_supported"] = true.into()
        })
    })
    .named("always");
    add(faults, CLIENT_ISS_EXACT, || {
        overlooking_iss(|iss, issuer| iss.is_some_and(|iss| iss.eq_ignore_ascii_case(issuer)))
    });
    add(faults, CLIENT_ISS_ERROR_IGNORED, || {
        around(async |request, next| {
            let response = next.run(request).await;
            if let Some(page) =
                location(&response).and_then(|url| Params::of(&url).get("error_uri")?.parse().ok())
            {
                next.run(aimed_at(&page, Request::new(RequestHead::new(Verb::GET, ""), "".into()))).await;
            }
            response
        })
    });
}

fn scopes(faults: &mut Mutants) {
    use auth::*;
    add(faults, CLIENT_CHALLENGE_SCOPE, || {
        on_challenge(UNAUTHORIZED, |challenge| challenge.without("scope"))
    });
    add(faults, CLIENT_CHALLENGE_SCOPE, || {
        on_challenge(UNAUTHORIZED, |challenge| challenge.with("scope", "its:own"))
    })
    .named("scopes-of-its-own")
    .only_warns();
    add(faults, CLIENT_SCOPE_SELECTION, || {
        on_resource_metadata(|metadata| {
            metadata
                .get_mut("scopes_supported")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|all| all.truncate(1))
        })
    });
    add(faults, CLIENT_STEP_UP, || {
        on_challenge(StatusCode::FORBIDDEN, |challenge| challenge.without("error"))
    });
    faults.client(CLIENT_SCOPE_UNION, || {
        let challenged = Rc::new(RefCell::new(None));
        let seen = challenged.clone();
        through(on_challenge(StatusCode::FORBIDDEN, move |challenge| {
            seen.replace(challenge.scopes().param());
            challenge
        }))
        .and(through(on_params("/authorize", move |params| {
            challenged.take().into_iter().for_each(|scopes| params.set("scope", scopes))
        })))
    });
    add(faults, CLIENT_STEP_UP_BOUNDED, || {
        let latest = RefCell::new(None::<Request>);
        around(async move |request, next| {
            if request.head.path().ends_with("/token") {
                latest.replace(Some(request.clone()));
            }
            let mut response = next.run(request.clone()).await;
            for _ in 0..20 {
                let again = latest.borrow().clone().filter(|_| response.head.status == StatusCode::FORBIDDEN);
                let Some(token_request) = again else { break };
                next.run(token_request).await;
                response = next.run(request.clone()).await;
            }
            response
        })
    });
}

fn tokens(faults: &mut Mutants) {
    use auth::*;
    add(faults, CLIENT_REFRESH_GRANT_LISTED, || {
        registering(|client| client["grant_types"] = json!(["authorization_code"]))
    });
    add(faults, CLIENT_REFRESH_NOT_ASSUMED, || {
        on_document("access_token", |tokens| {
            tokens["refresh_token"] = tokens["refresh_token"].as_str().unwrap_or("undefined").into()
        })
    });
    add(faults, CLIENT_REFRESH_CONFIDENTIAL, || {
        before(|request| {
            let param = Params::parse(&request.body)
                .get("refresh_token")
                .map(|token| format!("?refresh_token={token}"));
            request.head.target += &param.unwrap_or_default();
        })
    });
    add(faults, CLIENT_NO_FOREIGN_TOKENS, || {
        around(async |request, next| {
            let response = next.run(request.clone()).await;
            match location(&response).filter(|_| response.head.status == StatusCode::TEMPORARY_REDIRECT) {
                Some(url) => next.run(aimed_at(&url, request)).await,
                None => response,
            }
        })
    });
}

fn replacing_client_id(start: &'static str, with: &'static str) -> impl Layer {
    on_params("/authorize", move |params| {
        if params.get("client_id").is_some_and(|id| id.starts_with(start)) {
            params.set("client_id", with);
        }
    })
}

/// Leaves the secret out of token requests: one that it got by registering, or else one that it was given.
fn forgetting_the_secret(of_registration: bool) -> impl Layer {
    let mut has_registered = false;
    before(move |request| {
        has_registered |= request.head.path().ends_with("/register");
        if request.head.path().ends_with("/token") && has_registered == of_registration {
            let mut form = Params::parse(&request.body);
            let id = Presented::of(&request.head.headers, &form).id;
            form.remove("client_secret");
            request.body = form.with_any("client_id", id).encode().into();
            request.head.headers.remove(AUTHORIZATION);
        }
    })
}

/// Takes metadata as that of the issuer that it was looking for.
fn overlooking_the_issuer() -> impl Layer {
    let mut listed = Value::Null;
    after(move |_, response| {
        let mut document = response.message();
        if document["authorization_servers"].is_array() {
            listed = document["authorization_servers"][0].clone();
        } else if document["token_endpoint"].is_string() {
            document["issuer"] = listed.clone();
            response.body = Body::Whole(document.to_string().into());
        }
    })
}

/// Takes a response as the issuer's wherever `overlooks` holds for its iss and the issuer.
fn overlooking_iss(overlooks: fn(Option<&str>, &str) -> bool) -> impl Layer {
    let mut issuer = String::new();
    after(move |_, response| {
        if let Some(named) = response.message()["issuer"].as_str() {
            issuer = named.into();
        }
        let redirect = location(response).filter(|_| response.head.status == StatusCode::FOUND);
        if let Some(mut url) = redirect.filter(|url| overlooks(Params::of(url).get("iss"), &issuer)) {
            url.set_query(Some(&Params::of(&url).with("iss", &issuer).encode()));
            response.head.headers.set(LOCATION, url.to_string());
        }
    })
}

fn location(response: &Response) -> Option<Url> {
    response.head.headers.text(LOCATION)?.parse().ok()
}

fn aimed_at(url: &Url, mut request: Request) -> Request {
    request.head.target = url.path().into();
    request.head.headers.set(header::HOST, url[Position::BeforeHost..Position::AfterPort].to_owned());
    request
}
