//! Telling Streamable HTTP from HTTP+SSE, and both from whatever else is behind a URL.

use std::time::Duration;

use bytes::Bytes;
use protocol::framing::sse::{self, Item};
use protocol::http::{Method, ResponseHead, StatusCode, header};
use protocol::json::Document;
use protocol::text::{clip, escape_invalid};
use protocol::wire::{code, meta_key};
use protocol::{Era, Transport, limits};
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use super::Instance;
use super::compose::{BUFFERING_REMEDY, get_headers, post_headers};
use super::site::Found;
use crate::http::{Request, Response};
use crate::oauth::Challenge;
use crate::transport::Admission;
use crate::transport::client_info;
use crate::{Unreachable, diagnosis};

struct Answer {
    head: ResponseHead,
    body: Bytes,
}

impl Answer {
    fn json(&self) -> Option<Document> {
        Document::parse(String::from_utf8_lossy(&self.body).trim_start_matches('\u{feff}')).ok()
    }

    fn is_json_rpc(&self) -> bool {
        self.json().is_some_and(|body| body.root().get("jsonrpc").exists())
    }

    /// Whether it is from an MCP endpoint that has taken the request, however badly.
    fn is_served(&self) -> bool {
        let has_message = memchr::memmem::find(&self.body, b"\"jsonrpc\"").is_some() && !self.is_page();
        let has_result = self.json().is_some_and(|body| body.root().get("result").is_object());
        self.head.is_stream() || (self.head.status.is_success() && (has_message || has_result))
    }

    fn is_stateless_error(&self) -> bool {
        let code = self.json().and_then(|body| body.root().path("error.code").as_i64());
        matches!(code, Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION))
    }

    fn is_page(&self) -> bool {
        self.head.headers.content_is("text/html")
    }
}

pub async fn transport(instance: &Instance) -> Result<Found, Unreachable> {
    let found = |transport, canary| Ok(Found { transport, canary });
    let mut answer = fetch(instance, &initialize(instance)).await?;
    if only_adds_a_slash(&instance.url, &answer.head) {
        instance.site.needs_slash.set(true);
        answer = fetch(instance, &initialize(instance)).await?;
    }
    let initialize = initialize(instance);
    if answer.is_served() || answer.is_stateless_error() {
        return found(Transport::Http, initialize);
    }
    let (access, status) = (&instance.site.target.access, answer.head.status.as_u16());
    if status == 401 || (matches!(status, 302 | 303 | 403) && access.has_resource_metadata().await) {
        access.note_refusal(&answer.head);
        return found(Transport::Http, initialize);
    }
    // A server error in JSON-RPC is from the server itself.
    let is_its_own = answer.is_json_rpc() && answer.head.status.is_server_error();
    let cause = diagnosis::of_refusal(&answer.head, &answer.body).filter(|_| !is_its_own);
    let explained = |cause| Unreachable::Because(format!("{}{cause}", what_came(&answer)));
    // An HTTP+SSE server may well have no POST on this path.
    if let Some(cause) = cause.filter(|_| answer.head.status != StatusCode::METHOD_NOT_ALLOWED) {
        return Err(explained(cause));
    }
    turned_away(&answer.head)?;

    let mut get = Request::new(instance.head(Method::GET), "");
    get.head.headers = get_headers();
    match instance.ask(&get).await {
        // A refusal in JSON-RPC comes from a Streamable HTTP endpoint, unless that has no POST.
        Some(Ok(mut stream)) if stream.head.is_stream() => {
            let is_legacy = !answer.is_json_rpc() || starts_with_endpoint(instance, &mut stream).await;
            if is_legacy {
                return found(Transport::Sse, get);
            }
        }
        Some(Ok(refusal)) if !answer.is_json_rpc() && !answer.is_page() => turned_away(&refusal.head)?,
        Some(Ok(refusal)) if refusal.head.status == StatusCode::UNAUTHORIZED => turned_away(&refusal.head)?,
        None if !answer.is_json_rpc() => {
            let post = answer.head.summary();
            let reason = format!(
                "a POST got {post}, and a GET got nothing, as if its event stream were held back by a buffering proxy; {BUFFERING_REMEDY}"
            );
            return Err(Unreachable::Because(reason));
        }
        _ => {}
    }
    if answer.is_json_rpc() || answer.head.status == StatusCode::ACCEPTED {
        return found(Transport::Http, initialize);
    }

    let version = Era::Stateless.newest();
    let meta = json!({meta_key::PROTOCOL_VERSION: version, meta_key::CLIENT_CAPABILITIES: {}});
    let mut discover = post(instance, "server/discover", json!({"_meta": meta}));
    discover.head.headers.set(header::VERSION, version.as_str());
    discover.head.headers.set(header::METHOD, "server/discover");
    let second = fetch(instance, &discover).await?;
    if second.is_served() || second.is_json_rpc() {
        return found(Transport::Http, discover);
    }
    Err(cause.map_or_else(|| Unreachable::Because(not_mcp(instance, &answer)), explained))
}

/// Web frameworks redirect so for a mounted application. It is the same endpoint, and may have our credentials.
pub fn only_adds_a_slash(url: &Url, head: &ResponseHead) -> bool {
    let location = head.headers.text(header::LOCATION).and_then(|location| url.join(location).ok());
    matches!(head.status.as_u16(), 307 | 308)
        && !url.path().ends_with('/')
        && location == Some(with_slash(url))
}

pub fn with_slash(url: &Url) -> Url {
    let mut slashed = url.clone();
    slashed.set_path(&format!("{}/", url.path()));
    slashed
}

/// What the server asks of a client that has no token. It is empty if the opening is public.
pub async fn challenge(instance: &Instance) -> Result<Challenge, Unreachable> {
    let answer = fetch(instance, &Request { anonymous: true, ..initialize(instance) }).await?;
    Ok(Challenge::of(&answer.head.headers))
}

fn initialize(instance: &Instance) -> Request {
    let params =
        json!({"protocolVersion": Era::Handshake.newest(), "capabilities": {}, "clientInfo": client_info()});
    post(instance, "initialize", params)
}

fn post(instance: &Instance, method: &str, params: Value) -> Request {
    let mut head = instance.head(Method::POST);
    head.headers = post_headers();
    Request::new(head, json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string())
}

async fn fetch(instance: &Instance, request: &Request) -> Result<Answer, Unreachable> {
    let patience = instance.site.target.timeout;
    let silence = |waited: Duration| {
        Unreachable::Because(format!("no HTTP response from the server in {:.0} s", waited.as_secs_f64()))
    };
    let limit = instance.timeout();
    let answer = instance.ask(request).await;
    instance.site.has_answered.set(true);
    let mut response = answer.ok_or_else(|| silence(limit))??;
    // Some servers do not survive a client that leaves before its answer, so even a stream is read.
    let body = if response.head.is_stream() {
        let _ = timeout(patience, first_payload(&mut response)).await;
        Bytes::new()
    } else {
        timeout(patience, response.body(limits::FRAME_BYTES)).await.map_err(|_| silence(patience))??
    };
    Ok(Answer { head: response.head.clone(), body })
}

async fn first_payload(stream: &mut Response) -> Option<sse::Event> {
    let mut parser = sse::Parser::new(limits::FRAME_BYTES);
    loop {
        match stream.item(&mut parser).await.ok()?? {
            Item::Event(event) if event.payload().is_some() => return Some(event),
            _ => {}
        }
    }
}

async fn starts_with_endpoint(instance: &Instance, stream: &mut Response) -> bool {
    let first = timeout(instance.site.target.timeout, first_payload(stream)).await;
    first.ok().flatten().is_some_and(|event| event.is_named("endpoint"))
}

/// Stops at a status that says nothing about MCP, but that the user can act on.
fn turned_away(head: &ResponseHead) -> Result<(), Unreachable> {
    let quoted = |name| head.headers.get(name).map(|value| clip(&escape_invalid(value), 300).into_owned());
    let status = head.status.as_u16();
    Err(Unreachable::Because(match status {
        300..=399 => {
            let location = quoted("Location").unwrap_or_else(|| "nowhere".into());
            format!(
                "the URL redirects (HTTP {status}) to {location}; redirects are not followed, so give the final URL"
            )
        }
        401 => {
            let challenge = quoted("WWW-Authenticate").map(|text| format!(", {text}")).unwrap_or_default();
            format!(
                "the server wants credentials that it was not given, or rejects ours (HTTP 401{challenge}); log in with --login or --token"
            )
        }
        403 => {
            "the server forbids access (HTTP 403); check the credentials, and that it allows this host name"
                .into()
        }
        407 => "the proxy wants credentials (HTTP 407); put them in the URL of the proxy variable".into(),
        _ => return Ok(()),
    }))
}

fn what_came(answer: &Answer) -> String {
    let page = if answer.is_page() { ", an HTML page" } else { "" };
    let text = escape_invalid(answer.body.trim_ascii());
    let quote =
        if answer.is_page() || text.is_empty() { String::new() } else { format!(": {:?}", clip(&text, 120)) };
    format!("a POST of initialize got {}{page}{quote}", answer.head.summary())
}

fn not_mcp(instance: &Instance, answer: &Answer) -> String {
    let advice = match answer.head.status.is_server_error() {
        true => "the server fails before it speaks MCP, so see its log",
        false => "check the path, which is most often /mcp, or /sse for HTTP+SSE",
    };
    format!("no MCP endpoint answers at {}: {}; {advice}", instance.url.path(), what_came(answer))
}
