//! Lawful conversations, generated from a fixed seed.

use bytes::Bytes;
use fastrand::Rng;
use protocol::framing::sse::Event;
use protocol::{Method, Revision, Role};
use serde_json::{Value, json};

pub const REVISION: Revision = Revision::V2025_11_25;
const SEED: u64 = 1;
const TOOLS: usize = 12;
const WORDS: &[&str] = &[
    "the",
    "of",
    "a",
    "to",
    "in",
    "file",
    "request",
    "server",
    "value",
    "returns",
    "between",
    "directory",
    "configuration",
    "line",
    "with",
    "for",
    "error",
    "name",
    "is",
    "each",
    "42",
    "src/main.rs",
    "and",
    "not",
];
/// Prose and code need escapes and more than ASCII, which parsers have slower paths for.
const AWKWARD_WORDS: &[&str] = &["end.\n", "list:\n\t", "done.\n\n", "\"quoted\"", "café", "→"];

/// How the bytes arrive.
#[derive(Clone, Copy)]
pub struct Reads {
    pub name: &'static str,
    size: usize,
}

pub const WHOLE: Reads = Reads { name: "whole", size: usize::MAX };
pub const IN_4_KB: Reads = Reads { name: "4 kB reads", size: 4096 };

/// What the two sides write in turn.
pub struct Input {
    pub name: &'static str,
    pub messages: usize,
    pub turns: Vec<(Role, Bytes)>,
}

impl Input {
    pub fn all() -> [Self; 3] {
        [Self::small(4096), Self::mix(1024), Self::blobs(4, 1 << 20)]
    }

    /// Pings, short calls and their progress.
    pub fn small(exchanges: usize) -> Self {
        Script::opened().play("small", exchanges, Script::small_exchange)
    }

    /// Mostly calls with prose or structured results, then resources, prompts, logs, errors, images and lists.
    pub fn mix(exchanges: usize) -> Self {
        Script::opened().play("mix", exchanges, Script::mixed_exchange)
    }

    /// Resources of `bytes` of Base64 each.
    pub fn blobs(count: usize, bytes: usize) -> Self {
        Script::opened().play("blobs", count, |script| script.blob(bytes))
    }

    pub fn bytes(&self) -> u64 {
        self.turns.iter().map(|(_, bytes)| bytes.len() as u64).sum()
    }

    pub fn reads(&self, reads: Reads) -> impl Iterator<Item = (Role, &[u8])> {
        self.turns.iter().flat_map(move |(from, bytes)| bytes.chunks(reads.size).map(|read| (*from, read)))
    }

    /// The same messages as server-sent events, already cut into reads.
    pub fn as_events(&self, reads: Reads) -> Self {
        let lines = self.turns.iter().flat_map(|(_, bytes)| bytes.trim_ascii_end().split(|b| *b == b'\n'));
        let stream: Vec<u8> = lines.flat_map(|line| Event::message(line.to_vec()).to_bytes()).collect();
        let stream = Bytes::from(stream);
        let turns = stream.chunks(reads.size).map(|read| (Role::Server, stream.slice_ref(read)));
        Self { turns: turns.collect(), ..*self }
    }
}

/// Writes a conversation, of any length.
pub struct Script {
    rng: Rng,
    id: u64,
    /// By role: what it writes in its next turn.
    unsent: [Vec<u8>; 2],
    turns: Vec<(Role, Bytes)>,
    messages: usize,
}

impl Script {
    pub fn opened() -> Self {
        let mut script =
            Self { rng: Rng::with_seed(SEED), id: 0, unsent: Default::default(), turns: vec![], messages: 0 };
        let info = json!({"name": "bench", "version": "1.0.0"});
        let capabilities = json!({"tools": {}, "resources": {}, "prompts": {}, "logging": {}});
        script.exchange(
            Method::Initialize,
            json!({"protocolVersion": REVISION, "capabilities": {}, "clientInfo": info}),
            json!({"protocolVersion": REVISION, "capabilities": capabilities, "serverInfo": info}),
        );
        script.end_turns();
        script.write(Role::Client, json!({"method": Method::Initialized.as_str()}));
        script
    }

    /// The next stretch of the conversation. The client sends up to 128 requests before it reads.
    pub fn play(&mut self, name: &'static str, exchanges: usize, exchange: impl Fn(&mut Self)) -> Input {
        for done in 1..=exchanges {
            exchange(self);
            if done % 128 == 0 || done == exchanges {
                self.end_turns();
            }
        }
        Input { name, messages: std::mem::take(&mut self.messages), turns: std::mem::take(&mut self.turns) }
    }

    pub fn mixed_exchange(&mut self) {
        if self.id == 1 {
            self.list_tools();
            return self.end_turns();
        }
        let (uri, name) = (format!("file:///notes/{}.md", self.rng.u8(..)), "tool_1");
        let call = json!({"name": "tool_0", "arguments": {"query": self.prose(6), "limit": 10}});
        match self.rng.u8(..100) {
            0..30 => {
                let words = 1 << self.rng.u8(3..10);
                let result = json!({"content": [self.text(words)], "isError": false});
                self.exchange(Method::CallTool, call, result);
            }
            30..45 => {
                let row =
                    |id| json!({"id": id, "title": self.prose(5), "score": self.rng.f32(), "open": true});
                let rows = json!({"rows": (0..4).map(row).collect::<Vec<_>>()});
                let result = json!({"content": [{"type": "text", "text": rows.to_string()}], "structuredContent": rows});
                self.exchange(
                    Method::CallTool,
                    json!({"name": name, "arguments": {"query": "open"}}),
                    result,
                );
            }
            45..55 => {
                let contents = json!([{"uri": uri, "mimeType": "text/markdown", "text": self.prose(200)}]);
                self.exchange(Method::ReadResource, json!({"uri": uri}), json!({"contents": contents}));
            }
            55..60 => {
                let result = json!({"messages": [{"role": "user", "content": self.text(60)}]});
                self.exchange(Method::GetPrompt, json!({"name": "review", "arguments": {"of": uri}}), result);
            }
            60..65 => {
                self.request(Method::ReadResource, json!({"uri": uri}));
                let error = json!({"code": -32002, "message": "Resource not found", "data": {"uri": uri}});
                self.write(Role::Server, json!({"id": self.id, "error": error}));
            }
            65..75 => {
                let params = json!({"level": "info", "logger": "index", "data": self.prose(12)});
                self.write(Role::Server, json!({"method": Method::Log.as_str(), "params": params}));
            }
            75 => {
                let image = json!({"type": "image", "mimeType": "image/png", "data": self.png(16 << 10)});
                self.exchange(Method::CallTool, call, json!({"content": [image]}));
            }
            76..78 => self.list_tools(),
            _ => self.small_exchange(),
        }
    }

    fn small_exchange(&mut self) {
        if self.rng.bool() {
            return self.exchange(Method::Ping, Value::Null, json!({}));
        }
        let mut params = json!({"name": "tool_0", "arguments": {"query": self.prose(1)}});
        if self.rng.bool() {
            let token = self.id + 1;
            params["_meta"] = json!({"progressToken": token});
            let progress = json!({"progressToken": token, "progress": 1, "total": 2});
            self.write(Role::Server, json!({"method": Method::Progress.as_str(), "params": progress}));
        }
        let result = json!({"content": [self.text(2)]});
        self.exchange(Method::CallTool, params, result);
    }

    fn blob(&mut self, bytes: usize) {
        let uri = format!("file:///scans/{}.png", self.id);
        let contents = json!([{"uri": uri, "mimeType": "image/png", "blob": self.png(bytes)}]);
        self.exchange(Method::ReadResource, json!({"uri": uri}), json!({"contents": contents}));
    }

    fn list_tools(&mut self) {
        let tool = |number| {
            let properties = json!({
                "query": {"type": "string", "description": "What to look for, in plain words."},
                "limit": {"type": "integer", "minimum": 1, "maximum": 100 + number, "default": 10},
                "order": {"type": "string", "enum": ["newest", "oldest", "best"]},
            });
            let mut tool = json!({
                "name": format!("tool_{number}"),
                "description": "Searches the index, and returns the entries that match with their titles.",
                "inputSchema": {"type": "object", "properties": properties, "required": ["query"]},
                "annotations": {"readOnlyHint": true},
            });
            if number == 1 {
                let rows = json!({"type": "array", "items": {"type": "object", "required": ["id", "title"]}});
                tool["outputSchema"] = json!({"type": "object", "properties": {"rows": rows}});
            }
            tool
        };
        self.exchange(
            Method::ListTools,
            Value::Null,
            json!({"tools": (0..TOOLS).map(tool).collect::<Vec<_>>()}),
        );
    }

    fn prose(&mut self, words: usize) -> String {
        let word = |_| {
            let from = if self.rng.u8(..12) == 0 { AWKWARD_WORDS } else { WORDS };
            from[self.rng.u8(..from.len() as u8) as usize]
        };
        (0..words).map(word).collect::<Vec<_>>().join(" ")
    }

    fn text(&mut self, words: usize) -> Value {
        json!({"type": "text", "text": self.prose(words)})
    }

    /// Base64 that begins as a PNG does.
    fn png(&mut self, length: usize) -> String {
        "iVBORw0KGgoA"
            .chars()
            .chain(std::iter::repeat_with(|| self.rng.alphanumeric()))
            .take(length)
            .collect()
    }

    fn exchange(&mut self, method: Method, params: Value, result: Value) {
        self.request(method, params);
        self.write(Role::Server, json!({"id": self.id, "result": result}));
    }

    fn request(&mut self, method: Method, params: Value) {
        self.id += 1;
        let mut request = json!({"id": self.id, "method": method.as_str()});
        if !params.is_null() {
            request["params"] = params;
        }
        self.write(Role::Client, request);
    }

    fn write(&mut self, from: Role, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.unsent[from as usize].extend(format!("{message}\n").bytes());
        self.messages += 1;
    }

    fn end_turns(&mut self) {
        for from in [Role::Client, Role::Server] {
            self.turns.push((from, std::mem::take(&mut self.unsent[from as usize]).into()));
        }
    }
}
