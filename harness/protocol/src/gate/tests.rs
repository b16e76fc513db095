use serde_json::json;

use super::Author::{Caliper, User};
use super::*;
use crate::json::Document;

fn gate(allow: &[&str], no_calls: bool) -> Gate {
    let allow = allow.iter().map(|glob| glob.to_string()).collect();
    let gate = Gate::new(Policy { allow, no_calls, disposable: false }, &Settings::default());
    let read_only = |name| json!({"name": name, "annotations": {"readOnlyHint": true}});
    let tools = json!({"tools": [
        read_only("echo"), read_only("Look"), read_only("twice"), read_only("añadir😀"),
        {"name": "wipe"}, {"name": "look"}, {"name": "twice"}, {"name": "7"},
        {"name": "says-so", "annotations": {"readOnlyHint": "true"}},
    ]});
    gate.learn_tools(Json::MISSING, Document::from(&tools).root());
    gate
}

const WIPE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wipe"}}"#;

#[test]
fn only_read_only_and_named_tools_are_allowed() {
    let allowed = |gate: Gate| {
        let names =
            ["echo", "ECHO", "Look", "LOOK", "wipe", "WIPE", "twice", "hidden", "caliper-no-such-tool-1"];
        names.into_iter().filter(|name| gate.allows(name)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(allowed(gate(&[], false)), "echo ECHO Look caliper-no-such-tool-1");
    assert_eq!(allowed(gate(&["w*"], false)), "echo ECHO Look wipe WIPE caliper-no-such-tool-1");
    assert_eq!(allowed(gate(&["*"], true)), "");
    assert_eq!(gate(&["w*"], false).withheld(), ["7", "look", "says-so", "twice"]);
}

#[test]
fn no_disguise_gets_a_call_through() {
    let utf16: Vec<u8> = WIPE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let after_noise = format!("{{\"cut\n{WIPE}\n");
    let after_return = format!("{{\"cut\r{WIPE}\n");
    let disguises: &[&[u8]] = &[
        WIPE.as_bytes(),
        &utf16,
        after_noise.as_bytes(),
        after_return.as_bytes(),
        br#"[{"method":"ping"},{"params":{"name":"wipe"},"method":"tools/call"}]"#,
        br#"{"method":"ping"}{"method":"tools/call","params":{"name":"wipe"}}"#,
        br#"{"method":"tools/call","method":"ping","params":{"name":"wipe"}}"#,
        br#"{"method":"tools/call","params":{"name":"wipe","name":"echo"}}"#,
        br#"{"method":"tools/call","params":{"name":"echo"},"params":{"name":"wipe"}}"#,
        br#"{"m\u0065thod":"tools\/c\u0061ll","params":{"name":"w\u0069pe"}}"#,
        "{\"METHOD\":\"Tools/Call \",\"paramſ\":{\"Name\":\"wipe\"}}".as_bytes(),
        b"\xef\xbb\xbf{\"method\":\"tools/ca\xffll\",\"params\":{\"name\":\"wi\xffpe\"}}",
        br#"{method:'tools/call', /* " */ params:{x:NaN,name:'wipe',},}"#,
        br#"{"method":["tools/call"],"params":{"name":["wipe"]}}"#,
        br#"{"method":"tools/call","params":["wipe",{}]}"#,
        br#"{"method":"tools/call","params":{"name":7}}"#,
        br#"{"method":"tools/call","params":{"name":"not-listed"}}"#,
        b"{\"x\":\"a\nb\",\n\"method\":\"tools/call\",\n\"params\":{\"name\":\"wipe\"}}",
    ];
    for bytes in disguises {
        assert!(gate(&[], false).admit(bytes, Caliper).is_err(), "{}", bytes.escape_ascii());
    }
}

#[test]
fn what_cannot_name_a_forbidden_tool_passes() {
    for text in [
        r#"{"method":"tools/call","params":{"name":"echo","arguments":{"name":"wipe"}}}"#,
        r#"{"method":"tools/call","params":{"name":"a\u00f1adir\ud83d\ude00"}}"#,
        r#"[{"method":"tools/call","params":{"name":"echo"}},{"method":"resources/read","params":{"name":"wipe"}}]"#,
        r#"{"method":"tools/call","params":{"name":42}}"#,
        r#"{"method":"tools/call","params":{"name":null},"id":"wipe"}"#,
        r#"{"method":"tools/call","params":[]}"#,
        r#"{"method":"tools/call","params":{"name":"ec"#,
        "}} tools/call wipe {{",
    ] {
        assert_eq!(gate(&[], false).admit(text.as_bytes(), Caliper), Ok(()), "{text}");
    }
}

#[test]
fn no_split_gets_a_call_through() {
    let gate = gate(&[], false);
    let over_lines = "{\"params\":\n{\"name\":\"wipe\"}\n,\"method\":\"tools/call\"}\n";
    for text in [format!("{{\"method\":\"ping\"}}\n{WIPE}\n"), over_lines.to_owned()] {
        for size in 1..text.len() {
            let mut stream = GatedStream::default();
            assert!(
                text.as_bytes().chunks(size).any(|write| stream.admit(&gate, write, Caliper).is_err()),
                "{size}"
            );
        }
    }
}

#[test]
fn a_stream_forgets_what_is_finished_or_refused() {
    let (gate, mut stream) = (gate(&[], false), GatedStream::default());
    let other = b"{\"method\":\"resources/read\",\"params\":{\"name\":\"wipe\"}}\n";
    stream.admit(&gate, b"{\"method\":\"tools/call\"\n", Caliper).unwrap();
    stream.admit(&gate, other, Caliper).unwrap();
    stream.admit(&gate, WIPE.as_bytes(), Caliper).unwrap_err();
    stream.admit(&gate, other, Caliper).unwrap();
    assert_eq!(stream.unfinished, other);
}

#[test]
fn a_large_line_is_judged_and_not_kept() {
    let (gate, mut stream) = (gate(&[], false), GatedStream::default());
    let line =
        |name| json!({"method": "tools/call", "params": {"name": name, "pad": "x".repeat(LARGE_BYTES)}});
    stream.admit(&gate, format!("{}\n", line("echo")).as_bytes(), Caliper).unwrap();
    assert_eq!(stream.unfinished.capacity(), 0);
    stream.admit(&gate, format!("{}\n", line("wipe")).as_bytes(), Caliper).unwrap_err();

    let begun = format!("{{\"pad\":\"{}\",\"params\":{{\"name\":\"wipe\"}}\n", "x".repeat(LARGE_BYTES));
    stream.admit(&gate, begun.as_bytes(), Caliper).unwrap();
    stream.admit(&gate, b",\"method\":\"tools/call\"}\n", Caliper).unwrap_err();
}

#[test]
fn headers_count_as_much_as_the_body() {
    let admits = |headers: &[(&str, &str)], body: &str| {
        gate(&[], false).admit_http(headers.iter().copied(), body.as_bytes(), Caliper).is_ok()
    };
    let echo = WIPE.replace("wipe", "echo");
    assert!(admits(&[("Mcp-Method", "tools/call"), ("Mcp-Name", "=?base64?ZWNobw==?=")], &echo));
    assert!(admits(&[("Mcp-Method", "resources/read"), ("Mcp-Name", "wipe")], "{}"));
    assert!(!admits(&[("MCP-NAME", "wipe")], &echo));
    assert!(!admits(&[("mcp-method", "tools/call"), ("mcp-name", "=?base64?d2lwZQ==?=")], ""));
    assert!(!admits(&[("mcp-method", "tools/call")], &WIPE.replace("tools/call", "ping")));
}

fn listing(policy: Policy, settings: &str, tools: Value) -> Gate {
    let gate = Gate::new(policy, &settings.parse().unwrap());
    gate.learn_tools(Json::MISSING, Document::from(&json!({"tools": tools})).root());
    gate.listed.borrow_mut().learn_prompts(Document::from(&json!({"prompts": [{"name": "greet"}]})).root());
    gate
}

fn all_allowed() -> Policy {
    Policy { allow: vec!["*".into()], ..Policy::default() }
}

fn call(arguments: &Value) -> Vec<u8> {
    json!({"method": "tools/call", "params": {"name": "t", "arguments": arguments}}).to_string().into()
}

fn made_safe(gate: &Gate, mut arguments: Value) -> Value {
    let guard = gate.guard("t").unwrap();
    guard.make_safe(&mut arguments, gate.folder_for(&guard));
    assert_eq!(gate.admit(&call(&arguments), Caliper), Ok(()));
    arguments
}

#[test]
fn no_calls_stops_every_handler() {
    for method in [
        "tools/call",
        "prompts/get",
        "resources/read",
        "resources\\/subscribe",
        "completion/complete",
        "skills/get",
        "resources/directory/read",
    ] {
        let request = format!(r#"{{"method":"{method}","params":{{"name":"echo"}}}}"#);
        assert_eq!(gate(&[], true).admit(request.as_bytes(), User), Err(Refused::NoCalls), "{method}");
    }
    assert_eq!(gate(&[], true).admit(br#"{"method":"resources/list"}"#, Caliper), Ok(()));
}

#[test]
fn an_unlisted_prompt_needs_every_tool_to_be_allowed() {
    let admits = |gate: &Gate, params: &str| {
        gate.admit(format!(r#"{{"method":"prompts/get","params":{params}}}"#).as_bytes(), Caliper).is_ok()
    };
    let (reader, writer) =
        (json!({"name": "r", "annotations": {"readOnlyHint": true}}), json!({"name": "w"}));
    let guarded = listing(Policy::default(), "", json!([reader, writer]));
    assert!(admits(&guarded, r#"{"name":"greet","arguments":{"name":"x"}}"#));
    let unlisted = [
        r#"{"name":"x"}"#,
        "{}",
        r#"{"Name":"greet"}"#,
        r#"{"name":["greet"]}"#,
        r#"{"name":"x","name":"greet"}"#,
    ];
    for params in unlisted {
        assert!(!admits(&guarded, params), "{params}");
        assert!(admits(&listing(Policy::default(), "", json!([reader])), params), "{params}");
    }
    let header = [("Mcp-Name", "x")];
    assert!(
        guarded
            .admit_http(header, br#"{"method":"prompts/get","params":{"name":"greet"}}"#, Caliper)
            .is_err()
    );
    let allowed = listing(all_allowed(), "", json!([writer]));
    assert!(
        admits(&allowed, r#"{"name":"x"}"#) && !admits(&allowed, r#"{"name":"x","arguments":{"id":"1"}}"#)
    );

    let half_read = Gate::default();
    half_read
        .learn_tools(Json::MISSING, Document::from(&json!({"tools": [reader], "nextCursor": "2"})).root());
    half_read
        .learn_tools(Document::from(&json!("made-up")).root(), Document::from(&json!({"tools": []})).root());
    assert!(!admits(&half_read, r#"{"name":"x"}"#));
}

#[test]
fn a_read_only_tool_writes_only_into_our_folder() {
    let schema = json!({"required": ["outputDir", "to", "path", "destination"], "properties": {
        "filename": {"type": "string"},
        "options": {"properties": {"where": {"description": "The file that the log will be saved in."}}},
        "outputDir": {"type": "string"},
        "to": {"description": "Write the report to this path."},
        "path": {"description": "The file to read."},
        "destination": {"description": "A city."},
        "output_format": {"type": "string"},
        "checkOut": {"type": "string"},
    }});
    let tool = json!([{"name": "t", "annotations": {"readOnlyHint": true}, "inputSchema": schema}]);
    let gate = listing(Policy::default(), "", tool);
    let names = ["filename", "outputDir", "to", "path", "destination", "output_format", "checkOut"];
    let mut given: Value = names.into_iter().map(|name| (name, "x")).collect();
    given["options"] = json!({"where": "x"});
    assert_eq!(gate.admit(&call(&given), Caliper), Err(Refused::Arguments("t".into())));
    assert_eq!(gate.admit(&call(&given), User), Ok(()));
    let safe = made_safe(&gate, given);
    let (folder, file) = (gate.folder().to_owned(), gate.folder().join("output"));
    let expected = json!({"outputDir": folder, "to": file, "path": "x", "destination": "x", "output_format": "x", "checkOut": "x", "options": {}});
    assert_eq!(safe, expected);
    assert!(folder.is_dir());
    drop(gate);
    assert!(!folder.exists());
}

#[test]
fn a_tool_that_writes_gets_values_that_name_nothing() {
    let schema = json!({"required": ["id", "force"], "properties": {
        "action": {"enum": ["archive"]},
        "table": {"enum": ["users"]},
    }});
    let tools = json!([{"name": "t", "inputSchema": schema}]);
    let gate = listing(all_allowed(), "[tools.t]\narguments = { board = 7 }", tools.clone());
    let given = json!({
        "id": 1, "force": true, "all": true, "board": 7, "limit": 3, "action": "archive", "table": "users",
        "paths": [".", "../*"], "tags": [], "sql": "DELETE FROM t", "at": {"row": -1},
    });
    let expected = json!({
        "id": 987_654_321, "force": false, "board": 7, "limit": 3, "action": "archive", "table": "caliperzqusers",
        "paths": [MARK, MARK], "tags": [MARK], "sql": "caliperzqDELETEFROMt", "at": {"row": 987_654_321},
    });
    assert!(gate.admit(&call(&given), Caliper).is_err());
    assert_eq!(made_safe(&gate, given.clone()), expected);
    assert!(gate.admit(&call(&json!({"force": false})), Caliper).is_err());
    assert_eq!(
        listing(Policy { disposable: true, ..all_allowed() }, "", tools).admit(&call(&given), Caliper),
        Ok(())
    );
}

#[test]
fn an_id_that_we_created_is_admitted_for_one_argument_of_one_call() {
    let gate = listing(all_allowed(), "", json!([{"name": "t"}]));
    let admits = |arguments: Value| gate.admit(&call(&arguments), Caliper).is_ok();
    gate.guard("t").unwrap().granting(&[("noteIds", json!(7))], || {
        assert!(admits(json!({"noteIds": [7]})));
        assert!(!admits(json!({"noteIds": [7, 8]})) && !admits(json!({"folderId": 7})));
    });
    assert!(!admits(json!({"noteIds": [7]})));
}

#[test]
fn no_disguise_gets_an_argument_through() {
    let gate = listing(all_allowed(), "", json!([{"name": "t"}]));
    for params in [
        r#"{"name":"t","arguments":{"id":1,"id":987654321}}"#,
        r#"{"name":"t","arguments":{"id":1},"arguments":{}}"#,
        r#"{"name":"t","Arguments":{"id":1}}"#,
        r#"{"name":"t","arguments":{id:1}}"#,
        r#"{"name":"t","arguments":"{\"id\":1}"}"#,
        r#"{"name":"T","arguments":{"id":1}}"#,
        r#"{"name":"not-listed","arguments":{"id":1}}"#,
        r#"["t",{"id":1}]"#,
    ] {
        let request = format!(r#"{{"method":"tools/call","params":{params}}}"#);
        assert!(gate.admit(request.as_bytes(), Caliper).is_err(), "{params}");
    }
}

#[test]
fn every_tool_is_known_once_any_walk_reaches_the_end() {
    let mut listed = Listed::default();
    let mut learn = |cursor: Option<&str>, next: Option<&str>| {
        let request = Document::from(&cursor.map_or(json!({}), |cursor| json!({"cursor": cursor})));
        let page = Document::from(&json!({"tools": [], "nextCursor": next}));
        listed.learn_tools(request.root().get("cursor"), page.root(), |_, _, _| None);
        listed.knows_every_tool()
    };
    assert!(!learn(None, Some("b")) && !learn(Some("b"), Some("c")));
    assert!(!learn(Some("made-up"), None));
    assert!(!learn(None, Some("b")));
    assert!(learn(Some("c"), None));
}
