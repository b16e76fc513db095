//! OAuth, as MCP uses it. The one client here logs us in, and is the reference client's OAuth side too.

mod access;
mod agent;
mod browser;
mod challenge;
mod client;
mod credentials;
pub mod discovery;
pub mod enterprise;
pub mod jwt;
mod params;
mod provider;
mod registration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

pub use access::{Access, Claims, Login, Samples, TestIssuer};
pub use agent::{Agent, Fetched, Web};
pub use browser::{Browser, listen};
pub use challenge::Challenge;
pub use client::{Client, Flow, Grant, Identity};
pub use credentials::{JWT_ASSERTION, Registration};
pub use params::{Params, Scopes, masked};
pub use protocol::http::header::WWW_AUTHENTICATE;
pub use provider::{Authorization, Provider, Tokens};

pub const AUTHORIZATION: &str = "Authorization";
pub const LOCATION: &str = "Location";
pub const FORM: &str = "application/x-www-form-urlencoded";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{url}: {cause}")]
    Http { url: String, cause: crate::http::Error },
    #[error("{url} did not answer in time")]
    Silent { url: String },
    #[error("{url} is not part of the server, and is contacted only with --probe-issuer or to log in")]
    Elsewhere { url: String },
    #[error("{url} is not contacted: it has to be https, or else on loopback as the server is")]
    Insecure { url: String },
    /// A whole sentence that names the cause.
    #[error("{0}")]
    Refused(String),
}

/// 256 random bits, fit for a URL.
pub fn unguessable() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system provides randomness");
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// The S256 challenge of a PKCE verifier.
pub fn s256(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

/// The token in an `Authorization` header of the Bearer scheme.
pub fn bearer_token(headers: &protocol::http::Headers) -> Option<&str> {
    let (scheme, token) = headers.text(AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_challenge_agrees_with_the_example_of_rfc_7636() {
        let challenge = super::s256("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
        assert_eq!(challenge, "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    }
}
