//! What real authorization servers insist on, as layers in front of an [`Issuer`].

use engine::oauth::discovery::Metadata;
use engine::oauth::{Params, Scopes};

use super::grants::refusal;
use super::{Issuer, Presented, query};
use crate::http::layer::instead;
use crate::http::{Layer, Request};
use crate::prelude::*;

/// Answers with `error` each request to `endpoint` that `is_wrong`.
fn refusing(
    issuer: Rc<Issuer>,
    endpoint: &'static str,
    error: &'static str,
    is_wrong: impl Fn(&Issuer, &Request) -> bool + 'static,
) -> impl Layer {
    instead(move |request| {
        (issuer.endpoint_of(&request.head) == Some(endpoint) && is_wrong(&issuer, request))
            .then(|| refusal(error))
    })
}

fn scopes_of(client: &Value) -> Scopes {
    Scopes::parse(client["scope"].as_str().unwrap_or_default())
}

/// A client is authorized only for the scopes that it has registered, as with the Python SDK.
pub fn registered_scopes_only(issuer: Rc<Issuer>) -> impl Layer {
    refusing(issuer, "authorize", "invalid_scope", |issuer, request| {
        let asked = query(&request.head);
        let client = asked.get("client_id").and_then(|id| issuer.client(id)).unwrap_or_default();
        !scopes_of(&client).includes(&Scopes::parse(asked.get("scope").unwrap_or_default()))
    })
}

/// A client can register only these scopes.
pub fn valid_scopes(issuer: Rc<Issuer>, valid: &'static str) -> impl Layer {
    registering_only(issuer, move |client| Scopes::parse(valid).includes(&scopes_of(client.0)))
}

/// A registration is refused unless its metadata `is_valid`.
pub fn registering_only(issuer: Rc<Issuer>, is_valid: impl Fn(Metadata) -> bool + 'static) -> impl Layer {
    refusing(issuer, "register", "invalid_client_metadata", move |_, request| {
        !is_valid(Metadata(&request.message))
    })
}

/// A redirect URI is on `localhost` by that name.
pub fn localhost_by_name(issuer: Rc<Issuer>) -> impl Layer {
    refusing(issuer, "register", "invalid_redirect_uri", |_, request| {
        !Metadata(&request.message).list("redirect_uris").all(|uri| uri.starts_with("http://localhost:"))
    })
}

/// A token request is refused unless `is_taken` holds for its client and its form.
pub fn authenticating_only(
    issuer: Rc<Issuer>,
    is_taken: impl Fn(&Presented, &Params) -> bool + 'static,
) -> impl Layer {
    refusing(issuer, "token", "invalid_client", move |_, request| {
        let form = Params::parse(&request.body);
        !is_taken(&Presented::of(&request.head.headers, &form), &form)
    })
}

/// Basic credentials come with no `client_id` in the form, as Okta demands.
pub fn basic_alone(issuer: Rc<Issuer>) -> impl Layer {
    authenticating_only(issuer, |client, form| {
        client.method == "client_secret_basic" && form.get("client_id").is_none()
    })
}

/// Basic credentials come with a `client_id` in the form, as the Python SDK 1.x demands.
pub fn basic_with_id(issuer: Rc<Issuer>) -> impl Layer {
    authenticating_only(issuer, |client, form| {
        client.method == "client_secret_basic" && form.get("client_id").is_some()
    })
}
