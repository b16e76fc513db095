//! A default run on a server with many tools. The clock is paused, so that no fixed wait hides the cost of a tool.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Instant;

use engine::runner::{Options, Subject, check};
use engine::transport::InMemory;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::runtime::Builder;
use tokio::task::{LocalSet, spawn_local};

use crate::goal::{Goal, show};

pub fn growth() -> std::io::Result<()> {
    for few in [30, 300] {
        let mut best = [f64::MAX; 2];
        for _ in 0..3 {
            best = [seconds(few)?.min(best[0]), seconds(few * 10)?.min(best[1])];
        }
        let what = format!("time of a default run on {} tools ÷ on {few}", few * 10);
        show(&what, best[1] / best[0], Goal::AtMost(12.0), &format!("{:.2} s and {:.2} s", best[0], best[1]));
    }
    Ok(())
}

fn seconds(tools: usize) -> std::io::Result<f64> {
    let server = Rc::new(Server::with(tools));
    let (serving, suite) = (server.clone(), checks::suite());
    let subject =
        Subject::Server(Rc::new(InMemory(move |stream| _ = spawn_local(serving.clone().serve(stream)))));
    let runtime = Builder::new_current_thread().enable_all().start_paused(true).build()?;
    let started = Instant::now();
    let run = check(subject, &suite, suite.context(Options::default()), Box::pin(std::future::pending()));
    LocalSet::new().block_on(&runtime, run);
    let seconds = started.elapsed().as_secs_f64();
    assert_eq!(server.worked.borrow().len(), tools);
    Ok(seconds)
}

/// Its tools come in pairs: one lists the records of a kind, and the other needs the id of one.
struct Server {
    list: String,
    worked: RefCell<HashSet<String>>,
}

impl Server {
    fn with(tools: usize) -> Self {
        let pair = |number| {
            let (kind, limit) = (word(number), json!({"type": "integer", "minimum": 1, "maximum": 50}));
            let id = format!("{kind}_id");
            [
                (format!("list_{kind}"), json!({"type": "object", "properties": {"limit": limit}})),
                (
                    format!("get_{kind}"),
                    json!({"type": "object", "properties": {&id: {"type": "string"}}, "required": [id]}),
                ),
            ]
        };
        let tools = (0..tools / 2).flat_map(pair).map(|(name, schema)| {
            json!({"name": name, "description": name, "inputSchema": schema, "annotations": {"readOnlyHint": true}})
        });
        Self { list: json!({"tools": Value::from_iter(tools)}).to_string(), worked: RefCell::default() }
    }

    async fn serve(self: Rc<Self>, stream: DuplexStream) -> std::io::Result<()> {
        let (reader, mut writer) = tokio::io::split(stream);
        let mut lines = BufReader::new(reader).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            let request: Value = serde_json::from_slice(&line).unwrap_or_default();
            let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else { continue };
            let outcome = match self.answer(method, &request["params"]) {
                Ok(result) => format!(r#""result":{result}"#),
                Err(code) => format!(r#""error":{{"code":{code},"message":"refused"}}"#),
            };
            writer.write_all(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{outcome}}}\n").as_bytes()).await?;
        }
        Ok(())
    }

    fn answer(&self, method: &str, params: &Value) -> Result<String, i32> {
        let info = json!({"name": "many", "version": "1"});
        let result = match method {
            "initialize" => {
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info})
            }
            "ping" => json!({}),
            "tools/list" => return Ok(self.list.clone()),
            "tools/call" => params["name"]
                .as_str()
                .and_then(|name| self.call(name, &params["arguments"]))
                .ok_or(-32602)?,
            _ => return Err(-32601),
        };
        Ok(result.to_string())
    }

    fn call(&self, name: &str, arguments: &Value) -> Option<Value> {
        let (verb, kind) = name.split_once('_').filter(|(verb, _)| ["list", "get"].contains(verb))?;
        let (key, id) = (format!("{kind}_id"), format!("{kind}-90210"));
        if verb == "get" && arguments[&key] != *id {
            return Some(json!({"content": [{"type": "text", "text": "not found"}], "isError": true}));
        }
        self.worked.borrow_mut().insert(name.into());
        Some(json!({"content": [{"type": "text", "text": json!([{key: id}]).to_string()}]}))
    }
}

/// A different one for each number.
fn word(number: usize) -> String {
    let syllable =
        |digit: u8| ["ba", "ko", "di", "fu", "ge", "la", "mo", "ni", "pu", "ro"][usize::from(digit - b'0')];
    format!("{number:04}").bytes().map(syllable).collect()
}
