//! The registration, authorization and token endpoints.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use engine::oauth::discovery::Metadata;
use engine::oauth::enterprise::{JWT_BEARER, TOKEN_EXCHANGE};
use engine::oauth::{AUTHORIZATION, Claims, LOCATION, Params, Scopes, s256, unguessable};
use protocol::http::Headers;
use url::Url;

use super::{Issuer, is_registered, is_safe_redirect};
use crate::http::{Request, Response};
use crate::prelude::*;

/// How a client has identified itself at the token endpoint.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Presented {
    pub method: &'static str,
    pub id: Option<String>,
    pub secret: Option<String>,
}

impl Presented {
    pub fn of(headers: &Headers, form: &Params) -> Self {
        let basic = || {
            let (scheme, encoded) = headers.text(AUTHORIZATION)?.split_once(' ')?;
            let pair =
                BASE64_STANDARD.decode(encoded).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
            let (id, secret) = str::from_utf8(&pair).ok()?.split_once(':')?;
            Some(Params::parse(format!("client_id={id}&client_secret={secret}")))
        };
        let (method, params) = match basic() {
            Some(params) => ("client_secret_basic", params),
            None if form.get("client_secret").is_some() => ("client_secret_post", form.clone()),
            None => ("none", form.clone()),
        };
        let text = |name| params.get(name).map(String::from);
        Self { method, id: text("client_id"), secret: text("client_secret") }
    }

    /// Whether the client has authenticated in two ways. An id beside the header is not a second one.
    pub fn is_doubled(&self, form: &Params) -> bool {
        self.method == "client_secret_basic" && form.get("client_secret").is_some()
    }
}

pub(super) fn refusal(error: &str) -> Response {
    let status = if error == "invalid_client" { StatusCode::UNAUTHORIZED } else { StatusCode::BAD_REQUEST };
    Response::json(status, &json!({"error": error}))
}

impl Issuer {
    /// Adds a client beforehand, or the metadata document at its id. No document is ever fetched.
    pub fn know(&self, client: Value) {
        client["client_secret"].as_str().inspect(|secret| self.secrets.add(secret));
        let id = client["client_id"].as_str().unwrap_or_default().to_owned();
        self.records.borrow_mut().clients.insert(id, client);
    }

    pub fn client(&self, id: &str) -> Option<Value> {
        self.records.borrow().clients.get(id).cloned()
    }

    /// The authorization request that led to a code or a refresh token.
    pub fn request_behind(&self, grant: &str) -> Option<Params> {
        self.records.borrow().grants.get(grant).map(|(request, _)| request.clone())
    }

    /// Whether `text` holds a refresh token from here.
    pub fn has_refresh_token_in(&self, text: &str) -> bool {
        self.records.borrow().grants.keys().any(|grant| grant.starts_with(REFRESH) && text.contains(grant))
    }

    pub(super) fn register(&self, asked: &Value) -> Response {
        if !asked.is_object() {
            return refusal("invalid_client_metadata");
        }
        if !self.policy.is_lenient && !Metadata(asked).list("redirect_uris").all(is_safe_redirect) {
            return refusal("invalid_redirect_uri");
        }
        let mut client = asked.clone();
        let method = self.policy.auth_method.or(asked["token_endpoint_auth_method"].as_str());
        client["token_endpoint_auth_method"] = method.unwrap_or("client_secret_basic").into();
        client["client_id"] = format!("client-{}", &unguessable()[..8]).into();
        if method != Some("none") {
            client["client_secret"] = unguessable().into();
            client["client_secret_expires_at"] = 0.into();
        }
        self.know(client.clone());
        Response::json(StatusCode::CREATED, &client)
    }

    pub(super) fn authorize(&self, request: &Params) -> Response {
        let client = request.get("client_id").and_then(|id| self.client(id)).unwrap_or_default();
        let registered = || Metadata(&client).list("redirect_uris");
        let uri = request.get("redirect_uri").or(registered().next());
        let uri = uri.filter(|uri| self.policy.is_lenient || is_registered(uri, registered()));
        let Some(uri) = uri.and_then(|uri| uri.parse::<Url>().ok()) else {
            return refusal("invalid_request");
        };
        let has_pkce =
            request.get("code_challenge").is_some() && request.get("code_challenge_method") == Some("S256");
        let response = match request.get("response_type") {
            Some("code") if has_pkce || self.policy.is_lenient => {
                Params::default().with("code", self.grant(CODE, request))
            }
            Some("code") => Params::default().with("error", "invalid_request"),
            _ => Params::default().with("error", "unsupported_response_type"),
        };
        let response = response.with_any("state", request.get("state")).with("iss", &self.id);
        Response::empty(StatusCode::FOUND).with(LOCATION, response.appended_to(uri).to_string())
    }

    pub(super) fn token(&self, request: &Request) -> Response {
        let (form, is_lenient) = (Params::parse(&request.body), self.policy.is_lenient);
        let presented = Presented::of(&request.head.headers, &form);
        let id = presented.id.as_deref().unwrap_or_default();
        if !is_lenient
            && self
                .client(id)
                .is_none_or(|client| client["client_secret"].as_str() != presented.secret.as_deref())
        {
            return refusal("invalid_client");
        }
        if !is_lenient && presented.is_doubled(&form) {
            return refusal("invalid_request");
        }
        let is_own = |asked: &Params| is_lenient || asked.get("client_id") == Some(id);
        let is_proved = |asked: &Params| {
            is_lenient || form.get("code_verifier").map(s256).as_deref() == asked.get("code_challenge")
        };
        let (asked, refreshes) = match form.get("grant_type") {
            Some("authorization_code") => {
                (self.spend(CODE, form.get("code")).filter(is_own).filter(is_proved), true)
            }
            Some("refresh_token") => (self.spend(REFRESH, form.get("refresh_token")).filter(is_own), true),
            Some("client_credentials") if presented.secret.is_some() || is_lenient => {
                (Some(form.clone()), false)
            }
            Some(JWT_BEARER) => (self.granted_by_provider(&form), false),
            Some(TOKEN_EXCHANGE) if self.policy.client_at_audience.is_some() => return self.exchange(&form),
            _ => return refusal("unsupported_grant_type"),
        };
        let Some(asked) = asked else { return refusal("invalid_grant") };
        let scopes = Scopes::parse(asked.get("scope").unwrap_or_default());
        let claims = Claims::new(&self.id, form.get("resource").or(asked.get("resource")), scopes);
        let mut tokens = json!({"access_token": self.issue(&claims, id), "token_type": "Bearer", "expires_in": claims.expires_in});
        if refreshes && self.policy.refreshes {
            tokens["refresh_token"] = self.grant(REFRESH, &asked).into();
        }
        Response::json(StatusCode::OK, &tokens)
    }

    fn grant(&self, kind: &str, request: &Params) -> String {
        let grant = format!("{kind}{}", unguessable());
        self.secrets.add(&grant);
        self.records.borrow_mut().grants.insert(grant.clone(), (request.clone(), false));
        grant
    }

    fn spend(&self, kind: &str, grant: Option<&str>) -> Option<Params> {
        let mut records = self.records.borrow_mut();
        let (request, spent) = records.grants.get_mut(grant.filter(|grant| grant.starts_with(kind))?)?;
        (!std::mem::replace(spent, true) || self.policy.is_lenient).then(|| request.clone())
    }
}

/// How codes and refresh tokens begin.
const CODE: &str = "code-";
const REFRESH: &str = "refresh-";
