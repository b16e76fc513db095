//! The heads of requests and responses, with headers exactly as they are on the wire.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use http::{Method, StatusCode};

use crate::text::escape_invalid;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

/// Header names, spelled as the specifications spell them.
pub mod header {
    pub const ACCEPT: &str = "Accept";
    pub const ALLOW: &str = "Allow";
    pub const CONTENT_LENGTH: &str = "Content-Length";
    pub const CONTENT_TYPE: &str = "Content-Type";
    pub const HOST: &str = "Host";
    pub const LAST_EVENT_ID: &str = "Last-Event-ID";
    pub const LOCATION: &str = "Location";
    pub const METHOD: &str = "Mcp-Method";
    pub const NAME: &str = "Mcp-Name";
    pub const NO_BUFFERING: &str = "X-Accel-Buffering";
    pub const ORIGIN: &str = "Origin";
    pub const PARAM_PREFIX: &str = "Mcp-Param-";
    pub const SESSION_ID: &str = "Mcp-Session-Id";
    pub const TRANSFER_ENCODING: &str = "Transfer-Encoding";
    pub const VERSION: &str = "MCP-Protocol-Version";
    pub const WWW_AUTHENTICATE: &str = "WWW-Authenticate";
}

/// Unlike `http::HeaderMap` it keeps the case of names, and holds bytes that HTTP forbids.
/// Names are looked up without regard to case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Headers(Vec<(Cow<'static, str>, Bytes)>);

impl Headers {
    pub fn get(&self, name: &str) -> Option<&Bytes> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The first value, if it is UTF-8.
    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.get(name)?).ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Whether a comma-separated header has `item`, ignoring case and parameters.
    pub fn lists(&self, name: &str, item: &str) -> bool {
        let values = self.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
        values.flat_map(|(_, value)| value.split(|&byte| byte == b',')).any(|listed| is_bare(listed, item))
    }

    /// Whether `Content-Type` names `media_type`, ignoring case and parameters.
    pub fn content_is(&self, media_type: &str) -> bool {
        self.get(header::CONTENT_TYPE).is_some_and(|value| is_bare(value, media_type))
    }

    /// Replaces every header of that name.
    pub fn set(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Bytes>) {
        let name = name.into();
        self.remove(&name);
        self.append(name, value);
    }

    /// Sets a header that a user wrote as `Name: value`. The error does not echo the text, which may be a secret.
    pub fn set_line(&mut self, line: &str) -> Result<(), &'static str> {
        let (name, value) = line.split_once(':').ok_or("write a header as 'Name: value'")?;
        let (name, value) = (name.trim(), value.trim());
        http::HeaderName::try_from(name).map_err(|_| "a header's name has a character that HTTP forbids")?;
        http::HeaderValue::try_from(value)
            .map_err(|_| "a header's value has a line break or control character")?;
        self.set(name.to_owned(), value.to_owned());
        Ok(())
    }

    pub fn append(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Bytes>) {
        self.0.push((name.into(), value.into()));
    }

    pub fn with(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Bytes>) -> Self {
        self.set(name, value);
        self
    }

    /// Adds those of `defaults` whose names are not here yet.
    pub fn fill_from(&mut self, defaults: &Self) {
        let missing: Vec<_> = defaults.0.iter().filter(|(name, _)| !self.has(name)).cloned().collect();
        self.0.extend(missing);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
    }

    pub fn respell(&mut self, spell: impl Fn(&str) -> String) {
        for (name, _) in &mut self.0 {
            *name = spell(name).into();
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), value))
    }

    fn write(&self, out: &mut Vec<u8>) {
        for (name, value) in self.iter() {
            for part in [name.as_bytes(), b": ", value, b"\r\n"] {
                out.extend_from_slice(part);
            }
        }
        out.extend_from_slice(b"\r\n");
    }
}

fn is_bare(value: &[u8], expected: &str) -> bool {
    let bare = value.split(|&byte| byte == b';').next().unwrap_or_default();
    bare.trim_ascii().eq_ignore_ascii_case(expected.as_bytes())
}

impl From<&[httparse::Header<'_>]> for Headers {
    fn from(parsed: &[httparse::Header<'_>]) -> Self {
        Self(parsed.iter().map(|h| (h.name.to_owned().into(), Bytes::copy_from_slice(h.value))).collect())
    }
}

/// Each header after a separator, to follow a start line. Those that may hold credentials lose their value.
impl fmt::Display for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PRIVATE: [&str; 4] = ["authorization", "proxy-authorization", "cookie", "set-cookie"];
        self.iter().try_for_each(|(name, value)| match PRIVATE.iter().any(|p| name.eq_ignore_ascii_case(p)) {
            true => write!(f, " | {name}: …"),
            false => write!(f, " | {name}: {}", escape_invalid(value)),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestHead {
    pub method: Method,
    /// The path and query.
    pub target: String,
    pub headers: Headers,
}

impl fmt::Display for RequestHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.method, self.target, self.headers)
    }
}

impl RequestHead {
    pub fn new(method: Method, target: impl Into<String>) -> Self {
        Self { method, target: target.into(), headers: Headers::default() }
    }

    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = format!("{} {} HTTP/1.1\r\n", self.method, self.target).into_bytes();
        self.headers.write(&mut out);
        out
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResponseHead {
    pub status: StatusCode,
    pub headers: Headers,
}

impl fmt::Display for ResponseHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {}{}", self.status.as_u16(), self.headers)
    }
}

impl ResponseHead {
    pub fn new(status: StatusCode) -> Self {
        Self { status, headers: Headers::default() }
    }

    /// Whether it opens an event stream.
    pub fn is_stream(&self) -> bool {
        self.status.is_success() && self.headers.content_is(EVENT_STREAM)
    }

    /// Whether it shows signs of having passed a reverse proxy.
    pub fn is_proxied(&self) -> bool {
        const PROXIES: [&str; 5] = ["nginx", "openresty", "apache", "cloudflare", "envoy"];
        let server = self.headers.text("Server").unwrap_or_default().to_ascii_lowercase();
        self.headers.has("Via") || PROXIES.iter().any(|name| server.starts_with(name))
    }

    /// The status and content type, for a message.
    pub fn summary(&self) -> String {
        match self.headers.get(header::CONTENT_TYPE) {
            Some(kind) => {
                format!("HTTP {} ({})", self.status.as_u16(), crate::text::clip(&escape_invalid(kind), 60))
            }
            None => format!("HTTP {} with no Content-Type", self.status.as_u16()),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let reason = self.status.canonical_reason().unwrap_or_default();
        let mut out = format!("HTTP/1.1 {} {reason}\r\n", self.status.as_u16()).into_bytes();
        self.headers.write(&mut out);
        out
    }

    /// Whether it refuses a request for now, not for what it is.
    pub fn asks_to_wait(&self) -> bool {
        let is_spent = ["X-RateLimit-Remaining", "RateLimit-Remaining"]
            .iter()
            .any(|name| self.headers.text(name) == Some("0"));
        match self.status.as_u16() {
            429 | 503 => true,
            403 if is_spent => true,
            401 => false,
            status => status >= 400 && self.headers.has("Retry-After"),
        }
    }
}
