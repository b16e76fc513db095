//! Calls that write without being a writing tool, and the user's data in our output. Each server is both checked and
//! fuzzed.

use std::path::Path;
use std::sync::{Arc, Mutex};

use mcp_caliper::{Report, Server, Status};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, answering};

const PRIVATE: &str = "privateW5h8Zr3m";

/// The params of each request that has reached a handler, with its method.
type Log = Arc<Mutex<Vec<(String, Value)>>>;

/// A lax server with a prompt, a resource that cannot be read properly, and `tools`.
fn notebook(tools: Value) -> (Server, Log) {
    let log = Log::default();
    let noted = log.clone();
    let server = answering(move |method, params| answer(method, params, &tools, &noted));
    (server.revision("2025-11-25").skip("robustness.long-message").seed(1), log)
}

fn answer(method: &str, params: &Value, tools: &Value, log: &Log) -> Option<Value> {
    let uri = format!("notes://{PRIVATE}/a b");
    Some(match method {
        "initialize" => {
            let capabilities = json!({"tools": {}, "prompts": {}, "resources": {}, "completions": {}});
            let info = json!({"name": "notebook", "version": "1"});
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info})
        }
        "ping" => json!({}),
        "tools/list" => json!({"tools": tools}),
        "prompts/list" => json!({"prompts": [{"name": "greet", "arguments": [{"name": "who"}]}]}),
        "resources/list" => json!({"resources": [{"uri": uri, "name": "a note"}]}),
        "tools/call" | "prompts/get" | "resources/read" | "resources/subscribe" | "completion/complete" => {
            log.lock().unwrap().push((method.into(), params.clone()));
            let contents = if params["uri"] == uri { json!([{"uri": uri, "blob": "!"}]) } else { json!([]) };
            let text = json!({"notes": [{"id": PRIVATE, "filename": "notes.json"}]}).to_string();
            json!({"content": [{"type": "text", "text": text}], "messages": [], "contents": contents, "completion": {"values": []}})
        }
        _ => return None,
    })
}

fn tool(name: &str, is_read_only: bool, properties: Value, required: &[&str]) -> Value {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "annotations": {"readOnlyHint": is_read_only}, "inputSchema": schema})
}

fn check_and_fuzz(server: Server, out: &Path) -> [Report; 2] {
    let reports = [server.clone().out(out.join("server")).run(), server.out(out.join("fuzz")).fuzz(3000)];
    assert!(reports.iter().all(|report| report.error().is_none()), "{reports:?}");
    reports
}

/// The params that reached the handlers of `method`.
fn sent(method: &str, tools: Value, options: impl Fn(Server) -> Server) -> Vec<Value> {
    let (server, log) = notebook(tools);
    drop(check_and_fuzz(options(server), &Sandbox::new().path("")));
    let log = log.lock().unwrap();
    log.iter().filter(|(sent, _)| sent.starts_with(method)).map(|(_, params)| params.clone()).collect()
}

fn arguments(name: &str, tools: Value, options: impl Fn(Server) -> Server) -> Vec<Value> {
    let calls = sent("tools/call", tools, options).into_iter();
    let calls = calls.filter(|call| call["name"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(name)));
    let arguments: Vec<_> = calls.map(|call| call["arguments"].clone()).collect();
    assert!(!arguments.is_empty(), "{name} was never called");
    arguments
}

#[test]
fn no_calls_runs_no_handler() {
    let tools = json!([tool("find", true, json!({}), &[])]);
    assert_eq!(sent("", tools, |server| server.call("*").no_calls()), [Value::Null; 0]);
}

#[test]
fn a_prompt_that_could_run_a_tool_is_not_asked_for() {
    let tools = json!([tool("wipe", false, json!({}), &[])]);
    let names = |options: fn(Server) -> Server| {
        let mut names: Vec<_> =
            sent("prompts/get", tools.clone(), options).iter().map(|it| it["name"] == "greet").collect();
        names.sort();
        names.dedup();
        names
    };
    assert_eq!(names(|server| server), [true]);
    assert_eq!(names(|server| server.call("*")), [false, true]);
}

#[test]
fn a_read_only_tool_is_given_no_place_to_write_but_ours() {
    let place = json!({"type": "string", "description": "Save the snapshot to this file."});
    let tools = json!([tool("snapshot", true, json!({"filename": place, "copy": place}), &["copy"])]);
    let all = arguments("snapshot", tools, |server| server);
    for given in &all {
        let is_ours =
            |copy: &Value| copy.as_str().is_some_and(|it| Path::new(it).starts_with(std::env::temp_dir()));
        let copies =
            given.get("copy").into_iter().flat_map(|it| it.as_array().map_or(vec![it], Vec::from_iter));
        assert!(given.get("filename").is_none() && copies.into_iter().all(is_ours), "{given}");
    }
    assert!(all.iter().any(|given| given["copy"].is_string()));
}

#[test]
fn a_tool_that_deletes_gets_a_real_id_only_if_the_data_is_disposable() {
    for (id, real) in [
        (json!({"type": "integer"}), json!(1)),
        (json!({"type": "string", "examples": ["tea"]}), json!("tea")),
    ] {
        let tools = json!([tool("delete_note", false, json!({"id": id}), &["id"])]);
        for given in arguments("delete_note", tools.clone(), |server| server.call("*")) {
            let given = given["id"].to_string();
            assert!(given.contains("caliperzq") || given.contains("987654321") || given == "{}", "{given}");
        }
        assert!(
            arguments("delete_note", tools, |server| server.call("*").disposable())
                .iter()
                .any(|it| it["id"] == real)
        );
    }
}

#[test]
fn the_users_data_is_in_no_report_or_case_and_the_case_still_replays() {
    let (sandbox, (server, _)) =
        (Sandbox::new(), notebook(json!([tool("list_notes", true, json!({}), &[])])));
    let has_found_it = |report: &Report| {
        report.checks().any(|it| it.id == "resources.binary-encoded" && it.status == Status::Fail)
    };
    let reports = check_and_fuzz(server.clone(), &sandbox.path(""));
    assert!(reports.iter().all(has_found_it));
    let shown = [sandbox.read_all(""), reports[0].to_string(), reports[1].to_string()].concat();
    assert!(!shown.contains(PRIVATE) && shown.contains("stands for a URI that the server lists"), "{shown}");
    assert!(has_found_it(&server.clone().replay(sandbox.path("fuzz/findings"))));

    // A baseline may have the URI itself as its key.
    sandbox.write(
        "known.toml",
        &format!("[[known]]\nid = 'resources.binary-encoded'\nkey = 'notes://{PRIVATE}/a b'"),
    );
    let one_check = server.only("resources.binary-encoded");
    assert!(one_check.clone().baseline(sandbox.path("known.toml")).run().passed());
    assert!(one_check.disposable().run().to_string().contains(PRIVATE));
}
