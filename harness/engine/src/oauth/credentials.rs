//! A registered client, and how it proves who it is.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use protocol::http::Headers;
use protocol::secrets::Secrets;
use url::form_urlencoded;

use super::{AUTHORIZATION, Params};

#[derive(Clone)]
pub struct Registration {
    pub id: String,
    pub secret: Option<String>,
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
}

impl Registration {
    /// Adds `proof` to a token request, and each spelling of the secret to `secrets`.
    pub(super) fn prove(&self, proof: Proof, headers: &mut Headers, form: &mut Params, secrets: &Secrets) {
        if proof != Proof::Basic {
            form.set("client_id", &self.id);
        }
        let Some(secret) = &self.secret else { return };
        let basic = BASE64_STANDARD.encode(format!("{}:{}", for_basic(&self.id), for_basic(secret)));
        [secret, &for_form(secret), &for_basic(secret), &basic]
            .into_iter()
            .for_each(|text| secrets.add(text));
        match proof {
            Proof::IdAlone => {}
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
