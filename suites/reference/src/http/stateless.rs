//! Streamable HTTP from 2026-07-28.

use futures_util::{StreamExt, stream};
use protocol::Json;
use protocol::http::mirror::{self, Param};
use protocol::http::{JSON, Method};
use protocol::json::Document;
use protocol::model::Method::{CallTool, Initialize};
use tokio::sync::mpsc;

use super::endpoint::Endpoint;
use super::exchange::{acknowledge, pieces};
use super::{Piece, Replies, Request, Response};
use crate::Output;
use crate::prelude::*;
use crate::server::stop::{INVALID_PARAMS, METHOD_NOT_FOUND, MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use crate::server::tools;

const HEADER_MISMATCH: i64 = -32020;

/// Whether the request is to be served under a stateless revision.
pub fn claims(http: &Endpoint, request: &Request) -> bool {
    let config = http.server.config();
    let in_header =
        request.header(header::VERSION).is_some_and(|v| v.parse().is_ok_and(Revision::is_stateless));
    let asks = in_header || !fields(request)[meta_key::PROTOCOL_VERSION].is_null();
    config.newest(Era::Stateless).is_some() && (asks || config.newest(Era::Handshake).is_none())
}

pub async fn serve(http: &Endpoint, request: &Request) -> Response {
    if request.head.method != Method::POST {
        return Response::method_not_allowed("POST");
    }
    let session = http.open_session(mpsc::unbounded_channel().0);
    if !request.awaits_response() || request.message.is_array() {
        return acknowledge(request, &session);
    }
    // An old client is better served by the error that lists our versions.
    let is_old_client = request.is(Initialize) && http.server.config().newest(Era::Handshake).is_none();
    if let Some(name) = mismatched_header(request).filter(|_| !is_old_client) {
        let error = json!({"code": HEADER_MISMATCH, "message": format!("{name} does not match the body")});
        let body = json!({"jsonrpc": "2.0", "id": request.message["id"], "error": error});
        return Response::json(StatusCode::BAD_REQUEST, &body);
    }
    let mut outputs = request.start(&session);
    let first = outputs.recv().await;
    if let Some(Output::Message { value, bytes }) = &first
        && value.get("method").is_none()
    {
        let status = status_of(value, request);
        if !status.is_success() || (http.options.replies != Replies::Stream && outputs.is_empty()) {
            return Response::whole(status, JSON, bytes.clone());
        }
    }
    Response::stream(stream::iter(first.map(Piece::from)).chain(pieces(outputs)))
}

fn fields(request: &Request) -> &Value {
    &request.message["params"]["_meta"]
}

fn status_of(response: &Value, request: &Request) -> StatusCode {
    let has_fields = fields(request)[meta_key::PROTOCOL_VERSION].is_string()
        && fields(request)[meta_key::CLIENT_CAPABILITIES].is_object();
    match response["error"]["code"].as_i64() {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(MISSING_CAPABILITY | UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
        Some(INVALID_PARAMS) if !has_fields => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// The first mirrored header that is missing, malformed, or unlike the body.
fn mismatched_header(request: &Request) -> Option<String> {
    let document = Document::from(&request.message);
    let (message, headers) = (document.root(), &request.head.headers);
    let decoded = |name: &str| headers.get(name).and_then(|value| mirror::decode(value));
    let version = request.header(header::VERSION);
    let standard = [
        (
            header::VERSION,
            version.is_some()
                && fields(request)[meta_key::PROTOCOL_VERSION].as_str().is_none_or(|v| version == Some(v)),
        ),
        (header::METHOD, decoded(header::METHOD).as_deref() == message.get("method").as_str()),
        (
            header::NAME,
            mirror::name_of(message)
                .or(mirror::task_of(message))
                .is_none_or(|name| decoded(header::NAME).as_deref() == Some(name)),
        ),
    ];
    if let Some((name, _)) = standard.into_iter().find(|(_, matches)| !matches) {
        return Some(name.into());
    }
    let schema =
        Document::from(tools::input_schema(mirror::name_of(message).filter(|_| request.is(CallTool))?)?);
    let arguments = message.path("params.arguments");
    let differs = |param: &Param| match decoded(&param.header) {
        Some(text) => !mirrors(&text, param, arguments),
        None => headers.has(&param.header) || param.text_in(arguments).is_some(),
    };
    Param::all_in(schema.root()).into_iter().find(differs).map(|param| param.header)
}

fn mirrors(text: &str, param: &Param, arguments: Json<'_>) -> bool {
    match param.value_in(arguments).as_f64() {
        Some(number) => text.parse() == Ok(number),
        None => param.text_in(arguments).as_deref() == Some(text),
    }
}
