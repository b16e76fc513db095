//! Client credentials and enterprise-managed authorization, on both sides.

use engine::oauth::enterprise::{ID_TOKEN, JWT_BEARER, PROFILE, PROFILES, TOKEN_EXCHANGE};
use engine::oauth::jwt::{TestKey, claims_of};
use engine::oauth::{AUTHORIZATION, Params};
use protocol::model::{CREDENTIALS_EXTENSION, ENTERPRISE_EXTENSION};
use reference::client::intercept::{habits, through};
use reference::oauth::Presented;
use reference::oauth::layer::*;

use super::prelude::*;
use crate::mutant::Mutant;
use crate::protection::Caller;

/// Adds a client that declares the extension of `target`, behind a proxy.
pub fn declaring<L: Layer>(
    mutants: &mut Mutants,
    target: Req,
    layer: impl Fn() -> L + Send + Sync + 'static,
) -> &mut Mutant {
    let extension =
        if target.id.contains("enterprise") { ENTERPRISE_EXTENSION } else { CREDENTIALS_EXTENSION };
    mutants.client(target, move || {
        habits(move |it| it.capabilities["extensions"] = json!({extension: {}})).and(through(layer()))
    })
}

/// Edits each token request for `grant`.
pub fn on_grant(grant: &'static str, mut edit: impl FnMut(&mut Params) + 'static) -> impl Layer {
    on_params("/token", move |form| {
        if form.get("grant_type") == Some(grant) {
            edit(form);
        }
    })
}

/// Edits each request that has the secret of the client that is registered beforehand, which is passed along.
pub fn on_secret(mut edit: impl FnMut(&mut reference::http::Request, Presented) + 'static) -> impl Layer {
    before(move |request| {
        let presented = Presented::of(&request.head.headers, &Params::default());
        if presented.id.as_deref() == Some("caliper-machine") {
            edit(request, presented);
        }
    })
}

pub fn with_the_profile() -> impl Layer {
    on_issuer_metadata(|metadata| metadata[PROFILES] = json!([PROFILE]))
}

pub fn register(faults: &mut Mutants) {
    credentials(faults);
    enterprise(faults);
    issuers(faults);
}

fn credentials(faults: &mut Mutants) {
    use auth::*;
    declaring(faults, CREDENTIALS_SECRET, || {
        on_secret(|request, _| request.head.headers.remove(AUTHORIZATION))
    });
    declaring(faults, CREDENTIALS_CONFIDENTIAL, || {
        on_secret(|request, client| {
            request.head.target += &format!("?client_secret={}", client.secret.unwrap_or_default())
        })
    });
    declaring(faults, CREDENTIALS_NO_REGISTRATION, || {
        around(async |request, next| {
            if Params::parse(&request.body).get("grant_type") == Some("client_credentials") {
                let mut registration = request.clone();
                registration.head.target = request.head.target.replace("/token", "/register");
                registration.head.headers.remove(AUTHORIZATION);
                registration.body = "{}".into();
                next.clone().run(registration).await;
            }
            next.run(request).await
        })
    });
    let on_assertion = |edit: fn(&mut Params, String)| {
        move || {
            on_grant("client_credentials", move |form| {
                form.get("client_assertion").map(String::from).into_iter().for_each(|it| edit(form, it))
            })
        }
    };
    declaring(faults, CREDENTIALS_ASSERTION, on_assertion(|form, _| form.remove("client_assertion_type")));
    declaring(
        faults,
        CREDENTIALS_ASSERTION,
        on_assertion(|form, own| {
            form.set(
                "client_assertion",
                TestKey::generate().key.sign("JWT", &claims_of(&own).unwrap_or_default()),
            );
        }),
    )
    .named("another-key");
    declaring(faults, CREDENTIALS_ASSERTION, || {
        let mut first = None;
        on_grant("client_credentials", move |form| {
            let own = form.get("client_assertion").map(String::from);
            own.into_iter().for_each(|own| form.set("client_assertion", &*first.get_or_insert(own)));
        })
    })
    .named("replayed")
    .only_warns();
}

fn enterprise(faults: &mut Mutants) {
    use auth::*;
    declaring(faults, ENTERPRISE_EXCHANGE, || {
        on_grant(TOKEN_EXCHANGE, |form| form.set("requested_token_type", ID_TOKEN))
    });
    declaring(faults, ENTERPRISE_EXCHANGE, || {
        on_grant(TOKEN_EXCHANGE, |form| form.set("client_id", "caliper-machine"))
    })
    .named("other-id");
    declaring(faults, ENTERPRISE_AUDIENCE, || {
        on_grant(TOKEN_EXCHANGE, |form| {
            form.set("audience", form.get("resource").unwrap_or_default().to_owned())
        })
    });
    declaring(faults, ENTERPRISE_AUDIENCE, || {
        on_grant(TOKEN_EXCHANGE, |form| form.set("resource", "https://other.invalid/mcp"))
    })
    .named("resource");
    declaring(faults, ENTERPRISE_GRANT, || {
        on_grant(JWT_BEARER, |form| form.set("grant_type", "client_credentials"))
    });
    declaring(faults, ENTERPRISE_GRANT, || {
        on_secret(|request, _| request.head.headers.remove(AUTHORIZATION))
    })
    .named("anonymous");
}

fn issuers(faults: &mut Mutants) {
    use auth::*;
    faults
        .protected(AS_CREDENTIALS_METADATA, |_| {
            on_issuer_metadata(|metadata| {
                metadata["token_endpoint_auth_methods_supported"] = json!(["client_secret_post"])
            })
        })
        .called_by(Caller::Machine)
        .only_warns();
    faults.protected(AS_ENTERPRISE_VALIDATED, |_| with_the_profile()).and(|_| {
        instead(|request| {
            let is_grant = Params::parse(&request.body).get("grant_type") == Some(JWT_BEARER);
            is_grant.then(|| {
                Response::json(StatusCode::OK, &json!({"access_token": "unchecked", "token_type": "Bearer"}))
            })
        })
    });
}
