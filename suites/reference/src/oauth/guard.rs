//! What makes the reference server a protected resource.

use engine::oauth::discovery::{at_origin, resource_metadata_urls};
use engine::oauth::{AUTHORIZATION, Challenge, Scopes, WWW_AUTHENTICATE, bearer_token};
use url::Url;

use super::{Issuer, is_at};
use crate::http::{Layer, MESSAGES_PATH, Next, Request, Response};
use crate::prelude::*;

pub struct Guard {
    pub resource: Url,
    pub issuer: RefCell<Rc<Issuer>>,
    /// The path of its metadata. In 2025-03-26 there is none.
    pub metadata_at: Option<String>,
    /// Whether a challenge points to the metadata.
    pub names_metadata: bool,
    /// What every request needs, and a 401 asks for.
    pub scopes: Scopes,
    pub scopes_supported: Scopes,
    /// What some tools need besides.
    pub tool_scopes: Vec<(&'static str, Scopes)>,
}

impl Guard {
    pub fn new(resource: Url, issuer: Rc<Issuer>) -> Self {
        Self {
            metadata_at: resource_metadata_urls(&resource).first().map(|url| url.path().into()),
            resource,
            issuer: issuer.into(),
            names_metadata: true,
            scopes: Scopes::parse("notes:read"),
            scopes_supported: Scopes::parse("notes:read"),
            tool_scopes: Vec::new(),
        }
    }

    fn metadata(&self) -> Value {
        let mut metadata =
            json!({"resource": self.resource.as_str(), "authorization_servers": [self.issuer.borrow().id]});
        if !self.scopes_supported.is_empty() {
            metadata["scopes_supported"] = self.scopes_supported.iter().collect();
        }
        metadata
    }

    /// Whom the request is from.
    fn admit(&self, request: &Request) -> Result<String, Response> {
        let (headers, issuer) = (&request.head.headers, self.issuer.borrow());
        let given = headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(AUTHORIZATION)).count();
        let claims = match (given, bearer_token(headers)) {
            (0, _) => return Err(self.refuse(StatusCode::UNAUTHORIZED, None, &self.scopes)),
            (1, Some(token)) => issuer.introspect(token),
            _ => return Err(self.refuse(StatusCode::BAD_REQUEST, Some("invalid_request"), &self.scopes)),
        };
        let audience = claims["aud"].as_str().and_then(|audience| audience.parse::<Url>().ok());
        let is_lenient = issuer.policy.is_lenient;
        if claims["active"] != true || !(is_lenient || audience.as_ref() == Some(&self.resource)) {
            return Err(self.refuse(StatusCode::UNAUTHORIZED, Some("invalid_token"), &self.scopes));
        }
        let granted = Scopes::parse(claims["scope"].as_str().unwrap_or_default());
        // `notes` implies `notes:read`.
        let is_granted = |scope: &str| {
            granted.has(scope) || scope.split_once(':').is_some_and(|(broad, _)| granted.has(broad))
        };
        let for_tool = self.tool_scopes.iter().find(|(tool, _)| request.message["params"]["name"] == *tool);
        let base = if is_lenient { &Scopes::default() } else { &self.scopes };
        let needed = for_tool.map_or_else(|| base.clone(), |(_, scopes)| base.union(scopes));
        if !needed.iter().all(is_granted) {
            return Err(self.refuse(StatusCode::FORBIDDEN, Some("insufficient_scope"), &needed));
        }
        Ok(claims["sub"].as_str().unwrap_or_default().into())
    }

    fn refuse(&self, status: StatusCode, error: Option<&str>, scopes: &Scopes) -> Response {
        let named = self.metadata_at.as_ref().filter(|_| self.names_metadata);
        let params = [
            ("error", error.map(String::from)),
            ("scope", scopes.param()),
            ("resource_metadata", named.map(|path| at_origin(&self.resource, path).into())),
        ];
        let present = params.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let challenge = present
            .fold(Challenge::default().with("realm", "mcp"), |all, (name, value)| all.with(name, value));
        Response::json(status, &json!({"error": error.unwrap_or("unauthorized")}))
            .with(WWW_AUTHENTICATE, challenge.to_string())
    }
}

impl Layer for Guard {
    fn call(self: Rc<Self>, request: Request, next: Next) -> LocalBoxFuture<'static, Response> {
        let path = is_at(&request.head, &self.resource).then(|| request.head.path());
        let response = if path.is_some() && path == self.metadata_at.as_deref() {
            Response::json(StatusCode::OK, &self.metadata())
        } else if [self.resource.path(), MESSAGES_PATH].contains(&request.head.path()) {
            match self.admit(&request) {
                Ok(principal) => return next.run(Request { principal, ..request }),
                Err(refusal) => refusal,
            }
        } else {
            Response::empty(StatusCode::NOT_FOUND)
        };
        Box::pin(std::future::ready(response))
    }
}
