//! A registered client, and how it proves who it is.

use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use protocol::http::Headers;
use protocol::secrets::Secrets;
use serde_json::json;
use url::form_urlencoded;

use super::jwt::{Key, now};
use super::{AUTHORIZATION, Params, unguessable};

pub const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ASSERTION_SECONDS: i64 = 120;

#[derive(Clone)]
pub struct Registration {
    pub id: String,
    pub secret: Option<String>,
    pub(super) key: Option<Rc<Key>>,
    /// The redirect URI that we registered. `None` for a client that was registered beforehand.
    pub redirect_uri: Option<String>,
    /// In the order in which they are tried.
    pub(super) proofs: &'static [Proof],
}

/// A way to authenticate at the token endpoint.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    IdAlone,
    SecretInForm,
    Basic,
    /// Okta refuses an id beside the header, and the Python SDK 1.x insists on it.
    BasicAndId,
    /// A JWT from the client's key, with the issuer as its audience (RFC 7523).
    AssertionForIssuer,
    /// The same for the token endpoint, which that RFC allows too, and some servers insist on.
    AssertionForEndpoint,
}

impl Registration {
    pub(super) fn with_key(id: &str, key: Rc<Key>) -> Self {
        let proofs = &[Proof::AssertionForIssuer, Proof::AssertionForEndpoint];
        Self { id: id.into(), secret: None, key: Some(key), redirect_uri: None, proofs }
    }

    /// Adds `proof` to a token request for `audience`, and each spelling of what is secret to `secrets`.
    pub(super) fn prove(
        &self,
        proof: Proof,
        audience: &str,
        headers: &mut Headers,
        form: &mut Params,
        secrets: &Secrets,
    ) {
        if proof != Proof::Basic {
            form.set("client_id", &self.id);
        }
        if let Some(key) = &self.key {
            let claims = json!({
                "iss": self.id, "sub": self.id, "aud": audience,
                "jti": unguessable(), "iat": now(), "exp": now() + ASSERTION_SECONDS,
            });
            let assertion = key.sign("JWT", &claims);
            secrets.add(&assertion);
            form.set("client_assertion_type", JWT_ASSERTION);
            form.set("client_assertion", assertion);
        }
        let Some(secret) = &self.secret else { return };
        let basic = BASE64_STANDARD.encode(format!("{}:{}", for_basic(&self.id), for_basic(secret)));
        [secret, &for_form(secret), &for_basic(secret), &basic]
            .into_iter()
            .for_each(|text| secrets.add(text));
        match proof {
            Proof::IdAlone | Proof::AssertionForIssuer | Proof::AssertionForEndpoint => {}
            Proof::SecretInForm => form.set("client_secret", secret),
            Proof::Basic | Proof::BasicAndId => headers.set(AUTHORIZATION, format!("Basic {basic}")),
        }
    }
}

fn for_form(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// A form encoding that reads the same where only percent signs are decoded, and escapes no more than it has to.
fn for_basic(text: &str) -> String {
    for_form(text).replace('+', "%20").replace("%7E", "~")
}
