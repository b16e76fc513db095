//! Enterprise-managed authorization: an identity provider trades a user's ID token for a grant (an ID-JAG), which
//! the server's authorization server takes in place of a login page.

use protocol::http::{Headers, JSON, Method, header};
use url::Url;

use super::{Error, FORM, Params, Provider, Scopes};

pub const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
pub const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
pub const ID_TOKEN: &str = "urn:ietf:params:oauth:token-type:id_token";
pub const ID_JAG: &str = "urn:ietf:params:oauth:token-type:id-jag";
/// The `typ` of an ID-JAG.
pub const ID_JAG_TYPE: &str = "oauth-id-jag+jwt";
/// An authorization server that takes them lists [`PROFILE`] in this member of its metadata.
pub const PROFILES: &str = "authorization_grant_profiles_supported";
pub const PROFILE: &str = "urn:ietf:params:oauth:grant-profile:id-jag";

/// A user's session at an identity provider.
pub struct SignOn {
    pub token_endpoint: Url,
    pub client_id: String,
    pub id_token: String,
}

impl SignOn {
    pub(super) async fn grant_for(&self, provider: &Provider, scopes: &Scopes) -> Result<String, Error> {
        let form = Params::default()
            .with("grant_type", TOKEN_EXCHANGE)
            .with("requested_token_type", ID_JAG)
            .with("audience", &provider.issuer)
            .with("resource", &provider.resource)
            .with_any("scope", scopes.param())
            .with("subject_token", &self.id_token)
            .with("subject_token_type", ID_TOKEN)
            .with("client_id", &self.client_id);
        let headers = Headers::default().with(header::CONTENT_TYPE, FORM).with(header::ACCEPT, JSON);
        let answer =
            provider.agent.send(Method::POST, self.token_endpoint.clone(), headers, form.encode()).await?;
        provider.keep_secret(&answer, ["access_token"]);
        let refusal = || Error::Refused(format!("{} gave no grant: {}", answer.url, answer.summary()));
        answer.json["access_token"].as_str().map(String::from).ok_or_else(refusal)
    }
}
