//! Scenarios in `caliper.toml`, and `init`.

use std::sync::{Arc, Mutex};

use mcp_caliper::{Layer, Report, Server, Status};
use serde_json::{Value, json};

use crate::sandbox::{CALIPER, Sandbox, answering};

const PRIVATE: &str = "privateW5h8Zr3m";

const ROUND_TRIP: &str = r#"
[[scenario]]
id = "notes.round-trip"

[[scenario.step]]
call = "create_note"
arguments = { title = "tea" }
save = { note = { at = "/content/0/text", match = 'number (\d+)' }, owner = "/structuredContent/owner" }

[[scenario.step]]
call = "get_note"
arguments = { number = "${note}" }
expect = { structuredContent = { title = "tea", owner = "${owner}" } }
"#;

/// A server that keeps notes, and gives each title back with `suffix`. With it go the titles that were created.
fn notes(sandbox: &Sandbox, file: &str, suffix: &'static str) -> (Server, Arc<Mutex<Vec<Value>>>) {
    let titles = Arc::<Mutex<Vec<Value>>>::default();
    let kept = titles.clone();
    let server = answering(move |method, params| {
        let tool = |name, reads, properties| {
            let schema = json!({"type": "object", "properties": properties});
            json!({"name": name, "annotations": {"readOnlyHint": reads}, "inputSchema": schema})
        };
        let say = |text: String| json!([{"type": "text", "text": text}]);
        let (mut titles, arguments) = (kept.lock().unwrap(), &params["arguments"]);
        Some(match (method, params["name"].as_str()) {
            ("initialize", _) => {
                let info = json!({"name": "notes", "version": "1"});
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info})
            }
            ("ping", _) => json!({}),
            ("tools/list", _) => json!({"tools": [
                tool("create_note", false, json!({"title": {"type": "string"}})),
                tool("get_note", true, json!({"number": {"type": "integer"}})),
            ]}),
            ("tools/call", Some("create_note")) => {
                titles.push(arguments["title"].clone());
                let text = format!("Made note number {}", titles.len() - 1);
                json!({"content": say(text), "structuredContent": {"owner": PRIVATE}})
            }
            ("tools/call", Some("get_note")) => {
                match arguments["number"].as_u64().and_then(|number| titles.get(number as usize)?.as_str()) {
                    Some("malformed") => json!({"content": [{"type": "text"}]}),
                    Some(title) => {
                        let note = json!({"title": format!("{title}{suffix}"), "owner": PRIVATE});
                        json!({"content": say(note.to_string()), "structuredContent": note})
                    }
                    None => json!({"content": say("There is no such note.".into()), "isError": true}),
                }
            }
            _ => return None,
        })
    });
    sandbox.write("caliper.toml", file);
    (server.settings(sandbox.path("caliper.toml")), titles)
}

fn outcome(report: &Report, id: &str) -> (Status, String) {
    let check = report.checks().find(|check| check.id == id).unwrap_or_else(|| panic!("{report}"));
    (check.status, check.message.into())
}

#[test]
fn a_scenario_calls_the_tools_that_it_names_and_permits_them_to_nothing_else() {
    let sandbox = Sandbox::new();
    let (server, titles) = notes(&sandbox, ROUND_TRIP, "");
    let report = server.clone().json(sandbox.path("report.json")).run();
    assert_eq!(outcome(&report, "notes.round-trip").0, Status::Pass);
    assert!(report.checks().any(|it| it.id == "notes.round-trip" && it.layer == Layer::Application));
    let calls = &sandbox.json("report.json")["runs"][0]["calls"][0];
    assert_eq!((&calls["name"], &calls["succeeded"]), (&json!("create_note"), &json!(1)));

    assert_eq!(outcome(&server.clone().no_calls().run(), "notes.round-trip").0, Status::Skip);
    assert!(server.clone().skip("notes.*").run().checks().all(|check| check.id != "notes.round-trip"));
    assert_eq!(server.findings(sandbox.path("findings")).fuzz(500).error(), None);
    assert_eq!(*titles.lock().unwrap(), ["tea"]);
}

#[test]
fn a_mismatch_has_its_line_its_path_and_both_values_but_no_saved_value() {
    let sandbox = Sandbox::new();
    let server =
        notes(&sandbox, &format!("\u{feff}{}", ROUND_TRIP.replace('\n', "\r\n")), PRIVATE).0.only("notes.*");
    let (status, message) = outcome(&server.clone().out(sandbox.path("out")).run(), "notes.round-trip");
    let mismatch = r#"caliper.toml:10), the tool "get_note": at /structuredContent/title, expected "tea" but got "tea${owner}""#;
    assert!(
        status == Status::Fail && message.starts_with("step 2") && message.ends_with(mismatch),
        "{message}"
    );
    assert!(!sandbox.read_all("out").contains(PRIVATE));

    sandbox.write("known.toml", "[[known]]\nid = \"notes.round-trip\"\n");
    server.baseline(sandbox.path("known.toml")).assert_conforms();
}

#[test]
fn a_file_saved_on_windows_sends_the_same_text() {
    let sandbox = Sandbox::new();
    let file = ROUND_TRIP.replacen("\"tea\"", "'''\ngreen\ntea'''", 1).replace('\n', "\r\n");
    let (server, titles) = notes(&sandbox, &file, "");
    assert_eq!(server.only("notes.*").run().error(), None);
    assert_eq!(*titles.lock().unwrap(), ["green\ntea"]);
}

#[test]
fn each_kind_of_expectation_can_fail() {
    for (step, failure) in [
        ("call = 'get_note'", Some("expected it to succeed, but got isError: There is no such note.")),
        ("call = 'get_note', expect = {}", Some("expected it to succeed")),
        ("call = 'get_note', expect.isError = true", None),
        ("call = 'get_note', expect-error = {}", Some("expected a JSON-RPC error, but got isError")),
        ("call = 'create_note', expect.isError = false", None),
        ("call = 'create_note', expect.isError = true", Some("at /isError, expected true but got false")),
        ("call = 'create_note', save.id = '/id'", Some("at /id, expected a value for ${id} but got nothing")),
        (
            "call = 'create_note', save.id = { at = '/content/0/text', match = '#(.)' }",
            Some("got \"Made note"),
        ),
        ("call = 'get_nose'", Some("lists no such tool, and the nearest is \"get_note\"")),
        ("request = 'acme/reindex', expect-error.code = -32601", None),
        ("request = 'acme/reindex', expect-error.code = 7", Some("at /code, expected 7 but got -32601")),
        ("request = 'tools/list', expect.tools = [{ name = 'get_note' }]", None),
    ] {
        let sandbox = Sandbox::new();
        let file = format!("[[scenario]]\nid = 'a.b'\nstep = [{{ {step} }}]");
        let (status, message) = outcome(&notes(&sandbox, &file, "").0.only("a.b").run(), "a.b");
        let is_as_expected =
            failure.map_or(status == Status::Pass, |it| status == Status::Fail && message.contains(it));
        assert!(is_as_expected, "{step}: {status:?} {message}");
    }
}

#[test]
fn the_rules_watch_a_scenario() {
    let sandbox = Sandbox::new();
    let file = ROUND_TRIP.replacen("tea", "malformed", 1).replace("expect =", "# ");
    let report = notes(&sandbox, &file, "").0.only("notes.*").run();
    assert_eq!(outcome(&report, "notes.round-trip").0, Status::Pass);
    let shape = report.checks().find(|check| check.id == "tools.shape").unwrap();
    assert_eq!(shape.status, Status::Fail);
    assert_eq!(shape.evidence[0].text, r#"tools/call get_note {"number":"${note}"}"#);
}

#[test]
fn scenarios_run_one_at_a_time_on_each_revision_that_has_their_methods() {
    let sandbox = Sandbox::new();
    let counting = |id| {
        format!(
            r#"[[scenario]]
            id = "my.{id}"
            step = [
                {{ call = "increment", save.count = {{ at = "/content/0/text", match = 'at (\d+)' }} }},
                {{ read = "reference://counter", pause = 100, expect.contents = [{{ text = "${{count}}" }}] }},
            ]
            "#
        )
    };
    let others = r#"
        [[scenario]]
        id = "my.ping"
        step = [{ request = "ping" }]
        [[scenario]]
        id = "my.asks"
        revisions = ["2026-07-28"]
        step = [{ call = "sample" }]"#;
    sandbox.write("caliper.toml", &(counting("one") + &counting("two") + others));
    let target = "--url 'http://127.0.0.1:{port}/mcp' -- CALIPER reference --port {port}";
    sandbox.run(&format!("server --only 'my.*' --timeout 60s --json report.json {target}")).expect(0, "");
    let report = sandbox.json("report.json");
    let skipped: Vec<_> = (report["runs"].as_array().unwrap().iter())
        .flat_map(|run| run["checks"].as_array().unwrap().iter().map(move |check| (&run["revision"], check)))
        .filter(|(_, check)| check["id"].as_str().unwrap().starts_with("my.") && check["status"] != "pass")
        .map(|(revision, check)| format!("{revision} {}", check["id"]).replace('"', ""))
        .collect();
    assert_eq!(skipped, ["2025-11-25 my.asks", "2026-07-28 my.ping"]);
}

#[test]
fn scenarios_are_not_for_the_reference_server_nor_for_several() {
    let sandbox = Sandbox::new();
    sandbox.write("caliper.toml", ROUND_TRIP);
    let entry = json!({"command": CALIPER, "args": ["reference"]});
    sandbox.write("servers.json", &json!({"mcpServers": {"a": entry, "b": entry}}).to_string());
    let only = "--revision 2025-11-25 --only 'notes.*' --only ping.empty-result --timeout 60s";
    sandbox.run(&format!("demo {only}")).expect(0, "Passed");
    sandbox.run(&format!("server {only} --config servers.json")).expect(0, "choose their server with --name");
    sandbox.run(&format!("server {only} --config servers.json --name a")).expect(1, "FAIL  notes.round-trip");
}

#[test]
fn a_mistake_gets_its_line_before_the_server_starts() {
    let sandbox = Sandbox::new();
    for (from, to, error) in [
        ("${note}", "${nope}", "caliper.toml:12: no step before this one saves \"nope\""),
        ("(\\d+)", "\\d+", "caliper.toml:8: \"number \\\\d+\" has no group"),
        (
            "\"/structuredContent/owner\"",
            "'owner'",
            "caliper.toml:8: the JSON Pointer \"owner\" does not begin",
        ),
        ("call = \"get_note\"", "", "caliper.toml:10: a step has exactly one of"),
        ("get_note", "", "caliper.toml:10: this step names nothing"),
        ("call = \"get_note\"", "read = 'a://b'", "caliper.toml:11: this is no URI template with {number}"),
        ("call = \"get_note\"", "request = 'initialize'", "caliper.toml:11: the handshake"),
        ("{ title = \"tea\" }\n", "'{'\n", "caliper.toml:7: `arguments` is not a JSON object"),
        ("notes.round-trip", "my notes", "caliper.toml:3: an id begins with"),
        ("notes.round-trip", "tools.shape", "caliper.toml:3: another check has the id"),
        ("\"notes.round-trip\"", "'a'\n[[scenario]]\nid = 'b'", "caliper.toml:3: a scenario has 1 to"),
        ("expect =", "expected =", "line 13"),
    ] {
        sandbox.write("caliper.toml", &ROUND_TRIP.replacen(from, to, 1));
        sandbox.run("server -- no-such-program").expect(2, error);
    }
}

#[test]
fn init_writes_scenarios_that_pass_and_replaces_no_file() {
    let sandbox = Sandbox::new();
    sandbox.run("init -- no-such-program").expect(2, "no such program");
    assert!(!sandbox.path("caliper.toml").exists());
    sandbox.run("init --call increment --timeout 60s -- CALIPER reference").expect(0, "Wrote caliper.toml");
    let written = sandbox.read("caliper.toml");
    for line in [
        "\ncall = \"add\"\narguments = { a = ",
        "\ncall = \"count\"\n",
        "\n# call = \"increment\"\n",
        "\n# [tools.fail]\n",
    ] {
        assert!(written.contains(line), "{line:?} is not in {written}");
    }
    sandbox.run("server --only 'my.*' --timeout 60s -v -- CALIPER reference").expect(0, "PASS  my.add");
    sandbox.run("init -- CALIPER reference").expect(2, "caliper.toml exists");
    assert_eq!(sandbox.read("caliper.toml"), written);
    assert!(
        serde_json::from_str::<Value>(&sandbox.run("init --schema").stdout).unwrap()["$schema"].is_string()
    );
}

#[test]
#[cfg(unix)]
fn init_gets_past_a_crash_and_writes_neither_data_nor_secrets() {
    const DIARY: &str = r#"
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[{"name":"abort","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}},{"name":"list_notes","description":"Uses '$API_KEY'.\r[tools.x]\u0000","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}},{"name":"get_note","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"note_id":{"type":"string"}},"required":["note_id"]}}]}' ;;
    *'"abort"'*) exit 1 ;;
    *'"list_notes"'*) answer='"result":{"content":[],"structuredContent":{"notes":[{"id":"privateW5h8Zr3m"}]}}' ;;
    *privateW5h8Zr3m*) answer='"result":{"content":[{"type":"text","text":"Dear diary"}]}' ;;
    *'"tools/call"'*) answer='"result":{"content":[{"type":"text","text":"No such note"}],"isError":true}' ;;
    *'"ping"'*) answer='"result":{}' ;;
"#;
    let sandbox = Sandbox::new();
    sandbox.write("diary.sh", &crate::sandbox::shell_server(DIARY));
    let target = "--timeout 60s --env API_KEY=sk-4f9a1c77e2 -- sh diary.sh";
    let ran = sandbox.run(&format!("init {target}"));
    let written = sandbox.read("caliper.toml") + &ran.expect(0, "2 scenarios").stdout;
    assert!(written.contains("\"/structuredContent/notes/0/id\""), "{written}");
    assert!(![PRIVATE, "Dear diary", "4f9a1c77e2"].iter().any(|it| written.contains(it)), "{written}");
    sandbox.run(&format!("server --only 'my.*' -v {target}")).expect(0, "PASS  my.get_note");
}
