//! Mending a client's requests once they are recorded, so that one slip does not block every other check.

use bytes::Bytes;
use protocol::Method;
use protocol::http::mirror;
use protocol::json::Document;

use crate::Interceptor;
use crate::http::layer::around;
use crate::http::{Layer, Request};
use crate::prelude::*;
use crate::server::intercept::on_incoming;
use crate::server::tools;

pub fn messages(revision: Revision) -> impl Interceptor {
    on_incoming(move |message, wire| {
        message["jsonrpc"] = "2.0".into();
        if message["params"].is_null() {
            crate::server::intercept::remove(message, "params");
        }
        if let Some(params) = message.get_mut("params").and_then(Value::as_object_mut) {
            params.retain(|_, value| !value.is_null());
        }
        if let Some(meta) = message.pointer_mut("/params/_meta").and_then(Value::as_object_mut) {
            meta.retain(|key, value| key != meta_key::PROGRESS_TOKEN || value.is_string() || value.is_i64());
        }
        if wire.is_for(Method::Initialize) {
            fill(message, &["params", "protocolVersion"], json!(revision));
            fill(message, &["params", "capabilities"], json!({}));
            fill(message, &["params", "clientInfo", "name"], json!(""));
            fill(message, &["params", "clientInfo", "version"], json!(""));
        } else if revision.is_stateless() && wire.request().id.is_some() && message.get("method").is_some() {
            fill(message, &["params", "_meta", meta_key::PROTOCOL_VERSION], json!(revision));
            fill(message, &["params", "_meta", meta_key::CLIENT_CAPABILITIES], json!({}));
            if message["params"]["_meta"].get(meta_key::CLIENT_INFO).is_some() {
                for member in ["name", "version"] {
                    fill(message, &["params", "_meta", meta_key::CLIENT_INFO, member], json!(""));
                }
            }
        }
    })
}

/// Puts `default` at `path`, unless something of its type is there.
fn fill(mut value: &mut Value, path: &[&str], default: Value) {
    for key in path {
        if !value.is_object() {
            *value = json!({});
        }
        value = &mut value[key];
    }
    if std::mem::discriminant(value) != std::mem::discriminant(&default) {
        *value = default;
    }
}

pub fn headers(revision: Revision) -> impl Layer {
    let issued = RefCell::new(Vec::<Bytes>::new());
    around(async move |mut request, next| {
        let (is_opening, named) = (
            request.is(Method::Initialize),
            request.message["params"]["_meta"].get(meta_key::PROTOCOL_VERSION),
        );
        if let Some(version) = named.and_then(Value::as_str).map(String::from) {
            mirror_body(&mut request, version);
        } else if revision.is_stateless() && !is_opening {
            mirror_body(&mut request, revision.to_string());
        } else {
            let (headers, issued) = (&mut request.head.headers, issued.borrow());
            headers.remove(header::VERSION);
            let is_known = headers.get(header::SESSION_ID).is_some_and(|id| issued.contains(id));
            match issued.last() {
                _ if is_opening => headers.remove(header::SESSION_ID),
                Some(latest) if !is_known => headers.set(header::SESSION_ID, latest.clone()),
                _ => {}
            }
        }
        let response = next.run(request).await;
        issued.borrow_mut().extend(response.head.headers.get(header::SESSION_ID).cloned());
        response
    })
}

fn mirror_body(request: &mut Request, version: String) {
    let body = Document::from(&request.message);
    let schema = mirror::name_of(body.root()).and_then(tools::input_schema).map(Document::from);
    let params = schema.map(|schema| mirror::Param::all_in(schema.root())).unwrap_or_default();
    request.head.headers.set(header::VERSION, version);
    mirror::add_headers(&mut request.head.headers, body.root(), &params);
}
