//! Changing OAuth from outside: for a scenario that misleads a client, and for a fault.

use engine::oauth::{Challenge, LOCATION, Params, WWW_AUTHENTICATE};
use url::Url;

use super::query;
use crate::http::layer::{after, before};
use crate::http::{Body, Layer, Request};
use crate::prelude::*;

/// Rewrites each JSON response that has `member`.
pub fn on_document(member: &'static str, mut edit: impl FnMut(&mut Value) + 'static) -> impl Layer {
    after(move |_, response| {
        let mut document = response.message();
        if document.get(member).is_some() {
            edit(&mut document);
            response.body = Body::Whole(document.to_string().into());
        }
    })
}

pub fn on_resource_metadata(edit: impl FnMut(&mut Value) + 'static) -> impl Layer {
    on_document("authorization_servers", edit)
}

pub fn on_issuer_metadata(edit: impl FnMut(&mut Value) + 'static) -> impl Layer {
    on_document("token_endpoint", edit)
}

/// Rewrites the challenge of each response with `status`.
pub fn on_challenge(
    status: StatusCode,
    mut edit: impl FnMut(Challenge) -> Challenge + 'static,
) -> impl Layer {
    after(move |_, response| {
        if let (Ok(challenge), true) =
            (Challenge::find(&response.head.headers), response.head.status == status)
        {
            response.head.headers.set(WWW_AUTHENTICATE, edit(challenge).to_string());
        }
    })
}

/// Rewrites each authorization response. `edit` is also given the request.
pub fn on_redirect(mut edit: impl FnMut(&Params, &mut Params) + 'static) -> impl Layer {
    after(move |request, response| {
        if let Some(mut url) = response.head.headers.text(LOCATION).and_then(|url| url.parse::<Url>().ok()) {
            let mut params = Params::of(&url);
            edit(&query(&request.head), &mut params);
            url.set_query(Some(&params.encode()));
            response.head.headers.set(LOCATION, url.to_string());
        }
    })
}

/// Rewrites the parameters of each request whose path ends in `endpoint`, be they in its query or its form.
pub fn on_params(endpoint: &'static str, mut edit: impl FnMut(&mut Params) + 'static) -> impl Layer {
    before(move |request: &mut Request| {
        if request.head.path().ends_with(endpoint) {
            let is_form = !request.body.is_empty();
            let mut params = if is_form { Params::parse(&request.body) } else { query(&request.head) };
            edit(&mut params);
            match is_form {
                true => request.body = params.encode().into(),
                false => request.head.target = format!("{}?{}", request.head.path(), params.encode()),
            }
        }
    })
}
