//! Both issuers of enterprise-managed authorization: the identity provider, and the one that trusts it.

use engine::oauth::enterprise::{ID_JAG, ID_JAG_TYPE};
use engine::oauth::jwt::{claims_of, now};
use engine::oauth::{Params, unguessable};

use super::Issuer;
use super::issuer::SUBJECT;
use crate::http::Response;
use crate::prelude::*;

const GRANT_SECONDS: i64 = 300;

impl Issuer {
    /// What a user's single sign-on to `client_id` would give.
    pub fn id_token(&self, client_id: &str) -> String {
        let claims =
            json!({"iss": self.id, "sub": SUBJECT, "aud": client_id, "iat": now(), "exp": now() + 3600});
        self.sign("JWT", &claims)
    }

    /// Answers a token exchange. It is lenient, so that one slip does not block the checks of the next step.
    pub(super) fn exchange(&self, asked: &Params) -> Response {
        let mut claims = json!({
            "iss": self.id, "sub": SUBJECT, "client_id": self.policy.client_at_audience,
            "jti": unguessable(), "iat": now(), "exp": now() + GRANT_SECONDS,
        });
        for (claim, param) in [("aud", "audience"), ("resource", "resource"), ("scope", "scope")] {
            asked.get(param).into_iter().for_each(|value| claims[claim] = value.into());
        }
        let grant = self.sign(ID_JAG_TYPE, &claims);
        let answer = json!({"issued_token_type": ID_JAG, "access_token": grant, "token_type": "N_A", "expires_in": GRANT_SECONDS});
        Response::json(StatusCode::OK, &answer)
    }

    /// The claims of `token`, if it is a grant from here.
    pub fn grant_claims(&self, token: &str) -> Option<Value> {
        claims_of(token).filter(|claims| {
            self.key.has_signed(token) && claims["jti"].is_string() && self.claims(token).is_none()
        })
    }

    /// What the grant in a token request allows, if the identity provider that we trust has issued it.
    pub(super) fn granted_by_provider(&self, request: &Params) -> Option<Params> {
        let claims = self.identity_provider.get()?.grant_claims(request.get("assertion")?)?;
        let allowed = Params::default().with_any("scope", claims["scope"].as_str());
        Some(allowed.with_any("resource", claims["resource"].as_str()))
    }
}
