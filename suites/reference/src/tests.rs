//! What the suite cannot see from outside. The mutation test holds the server to every check.

use std::time::Duration;

use protocol::Method;
use protocol::wire::meta_key;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::LocalSet;

use crate::server::intercept::*;
use crate::*;

/// Everything that the server writes when `input` is all that it reads.
async fn exchange(interceptor: impl Interceptor, input: impl AsRef<[u8]>) -> (Vec<String>, Ending) {
    let mut output = Vec::new();
    let serving = serve_stdio(Server::default(), interceptor, input.as_ref(), &mut output);
    let ending = LocalSet::new().run_until(serving).await.unwrap();
    (String::from_utf8(output).unwrap().lines().map(String::from).collect(), ending)
}

fn ping(id: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"ping\"}}\n")
}

fn stateless(id: u32, method: Method, mut params: Value) -> Value {
    let capabilities = json!({"sampling": {"tools": {}}});
    params["_meta"] = json!({meta_key::PROTOCOL_VERSION: "2026-07-28", meta_key::CLIENT_CAPABILITIES: capabilities, "progressToken": id});
    json!({"jsonrpc": "2.0", "id": id, "method": method.as_str(), "params": params})
}

fn post(session: &ServerSession, message: &Value) -> UnboundedReceiver<Output> {
    let (sink, outputs) = mpsc::unbounded_channel();
    session.receive(message, sink);
    outputs
}

async fn next(outputs: &mut UnboundedReceiver<Output>) -> Value {
    match outputs.recv().await {
        Some(Output::Message { value, .. }) => value,
        other => panic!("expected a message, got {other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn ids_come_back_letter_for_letter() {
    for id in ["0", "\"\"", "9007199254740993", "123456789012345678901234567890", "1e2", "\"\\ud800\""] {
        let (lines, _) = exchange((), ping(id)).await;
        assert_eq!(lines, [format!(r#"{{"id":{id},"jsonrpc":"2.0","result":{{}}}}"#)]);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_input_is_answered_and_survived() {
    let deep = format!("{}{}\n", "[".repeat(100_000), "]".repeat(100_000));
    let input =
        [b"{\n\"\xff\"\n42\n\r\n", deep.as_bytes(), ping("null").as_bytes(), ping("1").as_bytes()].concat();
    let (lines, _) = exchange((), input).await;
    let code =
        |line: &String| serde_json::from_str::<Value>(line).unwrap()["error"]["code"].as_i64().unwrap_or(0);
    assert_eq!(lines.iter().map(code).collect::<Vec<_>>(), [-32700, -32700, -32600, -32600, -32600, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_gets_one_array() {
    let params = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let slow = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "count"}});
    let (lines, _) = exchange((), format!("{initialize}\n[{slow},{},7]\n", ping("3").trim())).await;
    let reply: Vec<Value> = serde_json::from_str(&lines[1]).unwrap();
    assert_eq!(reply.iter().map(|response| response["id"].clone()).collect::<Value>(), json!([3, null, 2]));
}

#[tokio::test(start_paused = true)]
async fn end_of_input_finishes_calls_and_closes_listens() {
    let listen = stateless(1, Method::Listen, json!({"notifications": {}}));
    let call = stateless(2, Method::CallTool, json!({"name": "count", "arguments": {"steps": 1}}));
    let (lines, ending) = exchange((), format!("{listen}\n{call}\n")).await;
    let expected =
        ["acknowledged", "notifications/cancelled", "\"id\":1", "notifications/progress", "Counted to 1"];
    assert!(
        lines.len() == 5 && lines.iter().zip(expected).all(|(line, part)| line.contains(part)),
        "{lines:#?}"
    );
    assert_eq!(ending, Ending::EndOfInput);
}

#[tokio::test(start_paused = true)]
async fn interceptors_compose() {
    let fault =
        on_request(Method::Ping, |request, wire| (request["id"] == 1).then(|| wire.reply_error(1, "no")))
            .and(on_result(Method::Ping, |result| result["edited"] = true.into()))
            .and(exit_on(|message| message["id"] == 3));
    let (lines, ending) = exchange(fault, ["1", "2", "3", "4"].map(ping).concat()).await;
    assert!(matches!(&lines[..], [first, second] if first.contains("\"no\"") && second.contains("edited")));
    assert_eq!(ending, Ending::Crashed);

    let late = on_outgoing(|message, _| (message["id"] == 1).then_some(Flow::Delay(Duration::from_secs(1))));
    let (lines, _) = exchange(late, ["1", "2"].map(ping).concat()).await;
    assert!(lines[0].contains("\"id\":2") && lines[1].contains("\"id\":1"));

    let stalled = exchange(stall_on(|_| true), ping("1"));
    assert!(tokio::time::timeout(Duration::from_secs(60), stalled).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn dropping_a_stream_cancels_its_request() {
    let (seen, mut sent) = mpsc::unbounded_channel();
    let spy = on_outgoing(move |message, _| seen.send(message.clone()).unwrap());
    let session = Server::default().session(spy, mpsc::unbounded_channel().0);
    let test = async {
        next(&mut post(&session, &stateless(1, Method::CallTool, json!({"name": "count"})))).await;
        tokio::time::sleep(Duration::from_secs(5)).await;
    };
    LocalSet::new().run_until(test).await;
    assert_eq!(std::iter::from_fn(|| sent.try_recv().ok()).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn request_state_is_bound_and_expires() {
    let session = Server::default().session((), mpsc::unbounded_channel().0);
    let call = async |params| next(&mut post(&session, &stateless(1, Method::CallTool, params))).await;
    let state = call(json!({"name": "sample"})).await["result"]["requestState"].take();
    let answers =
        json!({"greeting": {"role": "assistant", "model": "m", "content": {"type": "text", "text": "hi"}}});
    let retry = |name| json!({"name": name, "requestState": state, "inputResponses": answers});

    assert_eq!(call(retry("sample")).await["result"]["content"][0]["text"], "The model said: hi");
    assert_eq!(call(retry("sample_with_tools")).await["error"]["code"], -32602);
    session.set_principal("another");
    assert_eq!(call(retry("sample")).await["error"]["code"], -32602);
    session.set_principal("");
    tokio::time::sleep(Duration::from_secs(61)).await;
    assert_eq!(call(retry("sample")).await["error"]["message"], "requestState has expired");
}
