//! An authorization server's part in client credentials, and in enterprise-managed authorization.

use engine::oauth::discovery::Metadata;
use engine::oauth::enterprise::{ID_JAG_TYPE, JWT_BEARER, PROFILE, PROFILES};
use engine::oauth::jwt::{TestKey, now};
use engine::oauth::{Flow, Params, unguessable};
use protocol::model::CREDENTIALS_EXTENSION;

use super::access;
use super::discovery::showing;
use super::issuer::{first_metadata, provider};
use super::issuer_flows::registration;
use crate::prelude::*;

const METHODS: &str = "token_endpoint_auth_methods_supported";
const ALGORITHMS: &str = "token_endpoint_auth_signing_alg_values_supported";

pub fn register(suite: &mut Suite) {
    suite.third_party.extend([auth::AS_CREDENTIALS_METADATA, auth::AS_ENTERPRISE_VALIDATED]);
    suite.server(auth::AS_CREDENTIALS_METADATA, metadata_for_machines);
    suite.server(auth::AS_ENTERPRISE_VALIDATED, grant_from_an_unknown_provider).even_logged_out();
}

async fn metadata_for_machines(s: &Server) -> Verdict {
    let declares = |it: Json| it.get("extensions").get(CREDENTIALS_EXTENSION).exists();
    let is_declared = s.connection.talk().capabilities(Role::Server).is_some_and(declares);
    let is_used = access(s)?.client().is_some_and(|client| matches!(client.flow, Flow::ClientCredentials));
    skip_if(
        !is_declared && !is_used,
        "the server does not declare client credentials, and we did not log in with them",
    )?;
    let fetched = first_metadata(s).await?;
    let metadata = Metadata(&fetched.json);
    let flaw = match metadata.lists(METHODS, "private_key_jwt") {
        true if metadata.list(ALGORITHMS).next().is_none() => {
            format!("private_key_jwt is offered, but there is no {ALGORITHMS}")
        }
        false if !metadata.lists(METHODS, "client_secret_basic") => {
            format!("{METHODS} has neither private_key_jwt nor client_secret_basic")
        }
        _ => return showing(Ok(()), Some(&fetched)),
    };
    // The grant is older than the extension, so using it does not show that the extension was adopted.
    showing(fail(Violation::new(flaw).warn_only_if(!is_declared)), Some(&fetched))
}

async fn grant_from_an_unknown_provider(s: &Server) -> Verdict {
    let provider = provider(s).await?;
    skip_if(
        !provider.metadata().lists(PROFILES, PROFILE),
        "the authorization server does not list the ID-JAG profile",
    )?;
    let client = registration(s).await?;
    let claims = json!({
        "iss": "https://sign-on.caliper.invalid", "sub": "caliper-nobody", "aud": provider.issuer, "client_id": client.id,
        "resource": provider.resource, "jti": unguessable(), "iat": now(), "exp": now() + 60,
    });
    let form = Params::default().with("assertion", TestKey::generate().key.sign(ID_JAG_TYPE, &claims));
    let answer =
        provider.ask_for_tokens(&client, JWT_BEARER, form).await.or_else(|error| skip(error.to_string()))?;
    let verdict = match answer.json["error"].as_str() {
        _ if answer.json["access_token"].is_string() => {
            fail("a grant that we signed ourselves got an access token")
        }
        Some("invalid_grant") => Ok(()),
        _ => skip(format!("the grant was not looked at: {}", answer.summary())),
    };
    showing(verdict, Some(&answer))
}
