//! The bytes of a request and how they travel: damage, cuts, size and headers.

use protocol::model::generate::UNKNOWN_MEMBER;
use protocol::{Method, Transport};
use serde_json::Value;

use super::Generator;
use crate::malform;
use crate::mutate::leaf;
use crate::step::{Body, MARK, Send};

const HEADERS: &[(&str, &[&str])] = &[
    (
        "Accept",
        &[
            "*/*",
            "application/json",
            "text/event-stream",
            "",
            "text/html;q=",
            "APPLICATION/JSON,TEXT/EVENT-STREAM",
        ],
    ),
    (
        "Content-Type",
        &["application/json; charset=utf-8", "application/json; charset=a", "text/plain", "", ";", "a/b/c"],
    ),
    ("Content-Encoding", &["gzip", "identity", "a"]),
    ("MCP-Protocol-Version", &["1999-01-01", "", "a", "é"]),
    ("Mcp-Session-Id", &["", "a", "é", "__proto__", "constructor", "a, b"]),
    ("Mcp-Method", &["", "ping", "é"]),
    ("Mcp-Name", &["", "=?base64?!?=", "=?base64?/w==?="]),
    ("Last-Event-ID", &["", "0", "a_b", "-1"]),
    ("Origin", &["null", "https://a.invalid", "", "://", "http://[", "é"]),
    ("Host", &["a.invalid", "", "[", "a.invalid:a"]),
];

impl Generator<'_, '_> {
    pub fn respelled(&mut self) -> Send {
        malform::respelled(&self.request(), self.choices)
    }

    pub fn not_json(&mut self) -> Send {
        malform::not_json(&self.request(), self.choices)
    }

    /// A request that holds bad bytes, odd JSON, or some depth.
    pub fn filled(&mut self) -> Send {
        let fill = malform::light_fill(self.choices);
        let text = if self.choices.one_in(8) { format!("\"{MARK}\"") } else { self.marked(true).to_string() };
        Send { fill: Some(fill), ..Send::text(text) }
    }

    pub fn heavy(&mut self) -> Send {
        let fill = malform::heavy_fill(self.choices);
        // An id is echoed, and a subject is not to blame for an answer that we made too long to read.
        Send { fill: Some(fill), ..Send::of(&self.marked(false)) }
    }

    /// A request with the mark of a fill in place of some text, or as an unknown member of `_meta`.
    fn marked(&mut self, anywhere: bool) -> Value {
        let mut message = self.request();
        let is_call = message["method"] == Method::CallTool.as_str();
        let scope = match (is_call, anywhere) {
            (true, _) => message.pointer_mut("/params/arguments"),
            (false, true) => Some(&mut message),
            (false, false) => None,
        };
        match scope.filter(|_| !self.choices.one_in(3)).and_then(|scope| leaf(scope, self.choices)) {
            Some(leaf) => *leaf = MARK.into(),
            None => message["params"]["_meta"][UNKNOWN_MEMBER] = MARK.into(),
        }
        message
    }

    /// A valid request in several writes.
    pub fn cut(&mut self) -> Send {
        let request = self.request();
        self.cut_up(request)
    }

    pub fn cut_up(&mut self, mut request: Value) -> Send {
        request["id"] = format!("é😀#{}", self.ids.fresh()).into();
        let mut send = malform::cut(Send::of(&request), self.choices);
        match self.transport {
            Transport::Stdio => send.crlf = self.choices.one_in(4),
            _ => send.body = self.choices.one_in(2).then_some(Body::Chunked),
        }
        send
    }

    pub fn odd_http(&mut self) -> Send {
        let mut send = Send::of(&self.request());
        let (name, values) = self.choices.of(HEADERS);
        match self.choices.below(12) {
            0 => (send.body, send.cuts) = (Some(Body::Unfinished), vec![self.choices.below(send.text.len())]),
            1 | 2 if name != "Host" => send.without.push(name.into()),
            3 => _ = send.headers.insert(name.into(), "a".repeat(self.choices.of(&[300, 9000]))),
            _ => _ = send.headers.insert(name.into(), self.choices.of(values).into()),
        }
        send
    }
}
