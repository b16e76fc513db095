//! `--config`.

use serde_json::json;

use crate::sandbox::{CALIPER, Sandbox};

const QUICK: &str = "--revision 2025-11-25 --only tools.list-answered* --timeout 60s";

fn labels(sandbox: &Sandbox, list: &str) -> Vec<String> {
    let report = sandbox.json("r.json");
    report[list].as_array().into_iter().flatten().map(|item| item["label"].as_str().unwrap().into()).collect()
}

#[test]
fn one_broken_server_does_not_stop_the_rest() {
    let sandbox = Sandbox::new();
    let good = json!({"command": CALIPER, "args": ["reference"]});
    let text = format!(
        r#"{{ // as people keep it
          "mcpServers": {{
            "absent": {{"command": "./absent", "env": {{"KEY": "${{CALIPER_UNSET}}"}}}},
            "first": {good},
            "mistyped": {{"command": "node", "args": "server.js"}},
            "off": {{"command": "./absent", "disabled": true}},
            "socket": {{"type": "ws", "url": "ws://mcp.invalid"}},
            "second": {good},
          }},
        }}"#
    );
    for saved in [text.clone(), format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"))] {
        sandbox.write("host.json", &saved);
        let ran = sandbox.run(&format!("server {QUICK} --config host.json --json r.json"));
        ran.expect(2, "absent: cannot start `./absent`").expect(2, "mistyped: host.json:5: invalid type");
        ran.expect(2, "absent wants the variable CALIPER_UNSET").expect(2, "off is disabled");
        ran.expect(2, "tool names collide in first and second: ");
        assert_eq!(labels(&sandbox, "runs"), ["first", "second"]);
        assert_eq!(labels(&sandbox, "unjudged"), ["absent", "mistyped", "socket"]);
    }
    sandbox.run(&format!("server {QUICK} --config host.json --name second")).expect(0, "Passed");
    sandbox.run("server --config host.json --name third").expect(2, r#"no server "third", only "absent", "#);
}

#[cfg(unix)]
#[test]
fn variables_are_filled_in_and_redacted() {
    let sandbox = Sandbox::new();
    sandbox.write("project/.env", "\u{feff}FROM_FILE='filed secret'\r\nTOKEN=overridden\r\n");
    let script = r#"echo "$FROM_FILE|$TOKEN|$COUNT|$0|$1" > seen; echo "$FROM_FILE $TOKEN $1" >&2"#;
    let entry = json!({
        "type": "stdio", "command": "sh", "args": ["-c", script, "${workspaceFolderBasename}", "${env:OUTER}"],
        "envFile": "${workspaceFolder}/.env", "env": {"TOKEN": "${input:token}", "COUNT": 3},
    });
    let file = json!({"servers": {"notes": entry}, "inputs": [{"id": "token", "password": true}]});
    sandbox.write("project/.vscode/mcp.json", &file.to_string());
    let run = |flags| {
        crate::sandbox::Ran::of(
            sandbox
                .command(&format!("server --config project/.vscode/mcp.json {flags}"))
                .env("OUTER", "outer-secret"),
        )
    };
    run("").expect(2, "give --input token=VALUE");
    run("--input token=typed-secret").expect(2, "[redacted] [redacted] [redacted]");
    assert_eq!(sandbox.read("project/seen"), "filed secret|typed-secret|3|project|outer-secret\n");
}

#[test]
fn claude_code_adds_the_servers_of_the_working_folder() {
    let sandbox = Sandbox::new();
    let here = if cfg!(unix) { sandbox.path("").canonicalize().unwrap() } else { sandbox.path("") };
    let good = json!({"type": "stdio", "command": CALIPER, "args": ["reference"]});
    let projects = json!({
        here.components().as_path().to_str().unwrap(): {"mcpServers": {"local": good}, "disabledMcpServers": ["off"]},
        "/elsewhere": {"mcpServers": {"other": good}},
    });
    sandbox.write(
        ".claude.json",
        &json!({"mcpServers": {"off": good, "user": good}, "projects": projects}).to_string(),
    );
    sandbox.run(&format!("server {QUICK} --config .claude.json --json r.json")).expect(0, "Passed");
    assert_eq!(labels(&sandbox, "runs"), ["user", "local"]);
}

#[test]
fn a_wrong_file_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (text, error) in [
        ("{\"mcpServers\": {\n\"a\": {\"command\": \"a\"}\n\"b\": {}}}", "host.json:2: Expected comma"),
        ("{\n\"mcpServers\": []}", "host.json:2: expected an object of servers"),
        ("{\"mcpservers\": {}}", "host.json: no server is listed under"),
        (&"[".repeat(100_000), "host.json:1: Maximum nesting depth"),
    ] {
        sandbox.write("host.json", text);
        sandbox.run("server --config host.json").expect(2, error);
    }
}

/// Each file starts `sh`, which writes down its argument and a variable, and then serves.
#[cfg(unix)]
#[test]
fn each_host_saves_it_in_its_own_way() {
    let codex = "[mcp_servers.notes]\ncommand = 'sh'\nargs = ['SCRIPT', '${OUTER}']\nenv_vars = ['OUTER']\n\
        [mcp_servers.notes.env]\nKEY = 'tea' # a comment\n[mcp_servers.off]\nenabled = false\ncommand = 'absent'\n";
    let goose = "extensions:\n  developer: {type: builtin, enabled: true}\n  notes:\n    type: stdio\n    cmd: sh\n    \
        args: [SCRIPT, no]\n    envs: {KEY: tea} # a comment\n    description: null\n";
    let continuing = "name: Mine\nmcpServers:\n  - uses: hub/other\n  - name: notes\n    command: sh\n    \
        args: [SCRIPT, 8]\n    env:\n      KEY: ${{ secrets.OUTER }}\n";
    let zed = r#"{"context_servers": {"extension": {"settings": {}},
        "notes": {"command": {"path": "sh", "args": ["SCRIPT", "a"], "env": {"KEY": "tea"}}, "settings": {}}}}"#;
    let opencode = r#"{"mcp": {"notes": {"type": "local", "command": ["sh", "SCRIPT", "{env:OUTER}"],
        "environment": {"KEY": "{file:key.txt}"}}}}"#;
    let gemini = r#"{"mcp": {"excluded": ["off"]}, "mcpServers": {"off": {"httpUrl": "http://mcp.invalid"},
        "notes": {"command": "sh", "args": ["SCRIPT", "$OUTER"], "env": {"KEY": "${OUTER}s"}}}}"#;
    let vscode = r#"{"servers": {"notes": {"command": "sh", "args": ["SCRIPT", "~/a"], "cwd": null,
        "env": {"KEY": null}, "headers": null}}}"#;
    let plugin = r#"{"notes": {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/serve.sh", "a"]}}"#;
    let cline = r#"{"mcpServers": {"notes": {"timeout": 60,
        "transport": {"type": "stdio", "command": "sh", "args": ["SCRIPT", "${env:OUTER}"]}}}}"#;
    let bundle = r#"{"manifest_version": "0.3", "name": "notes", "server": {"type": "binary", "mcp_config":
        {"command": "sh", "args": ["${__dirname}/serve.sh", "${user_config.roots}"], "env": {"KEY": "${user_config.key}"}}},
        "user_config": {"roots": {"multiple": true, "default": ["${HOME}/a", "b"]}, "key": {"required": true}}}"#;
    let registry = r#"{"name": "io.example/notes", "packages": [{"registryType": "pypi", "identifier": "notes",
        "version": "1.2", "runtimeHint": "sh", "runtimeArguments": [{"type": "positional", "value": "SCRIPT"}],
        "packageArguments": [{"type": "named", "name": "--size", "default": 3}, {"type": "named", "name": "--more",
        "description": "Optional."}], "environmentVariables": [{"name": "KEY", "value": "a {key}",
        "variables": {"key": {"isRequired": true}}}], "transport": {"type": "stdio"}}]}"#;
    for (file, text, seen) in [
        ("config.toml", codex, "${OUTER}|tea"),
        ("config.yaml", goose, "no|tea"),
        ("block.yaml", continuing, "8|outer"),
        ("settings.json", zed, "a|tea"),
        ("opencode.jsonc", opencode, "outer|filed"),
        (".gemini/settings.json", gemini, "outer|outers"),
        (".vscode/mcp.json", vscode, "/home/tea/a|"),
        (".mcp.json", plugin, "a|inherited"),
        ("cline_mcp_settings.json", cline, "outer|inherited"),
        ("manifest.json", bundle, "/home/tea/a b|typed"),
        ("server.json", registry, "notes==1.2 --size 3|a typed"),
    ] {
        let sandbox = Sandbox::new();
        let (script, log) = (sandbox.path("serve.sh"), sandbox.path("seen"));
        sandbox.write("serve.sh", &format!("echo \"$*|$KEY\" > {log:?}; exec {CALIPER:?} reference"));
        sandbox.write("key.txt", "filed\n");
        let text = text.replace("SCRIPT", script.to_str().unwrap());
        sandbox.write(file, &format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let mut command = sandbox.command(&format!("server {QUICK} --config {file} --input key=typed"));
        crate::sandbox::Ran::of(command.envs([
            ("OUTER", "outer"),
            ("KEY", "inherited"),
            ("HOME", "/home/tea"),
        ]))
        .expect(0, "Passed");
        assert_eq!(sandbox.read("seen").trim_end(), seen, "{file}");
    }
}

#[test]
fn a_wrong_file_of_another_format_is_refused_without_its_text() {
    for (file, text, error) in [
        ("config.toml", "[mcp_servers.a]\nenv = { KEY = \"s3cret }", "config.toml:2: "),
        ("config.yaml", "extensions:\n  a:\n    envs: {KEY: \"s3cret}\n", "config.yaml: "),
        ("config.yaml", "extensions:\n  a:\n    cmd: a\n    args: 3\n", "config.yaml:3: invalid type"),
        (
            "host.json",
            r#"{"servers": {"a": {"command": "a", "args": "--key s3cret"}}}"#,
            r#"sequence, in "args""#,
        ),
        (
            "manifest.json",
            r#"{"manifest_version": "0.3", "server": "a --key s3cret"}"#,
            "invalid type: a string",
        ),
        ("notes.mcpb", "PK", "unpack it"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        let ran = sandbox.run(&format!("server --config {file}"));
        assert!(!format!("{:?}", ran.expect(2, error)).contains("s3cret"), "{ran:?}");
    }
}

#[test]
fn an_input_that_is_a_password_is_redacted_although_it_is_a_word() {
    let sandbox = Sandbox::new();
    let file = json!({
        "servers": {"a": {"command": "./absent", "args": ["${input:word}"]}},
        "inputs": [{"id": "word", "password": true}],
    });
    sandbox.write("mcp.json", &file.to_string());
    let ran = sandbox.run("server --config mcp.json --input word=hunter");
    assert!(!format!("{:?}", ran.expect(2, "starting a")).contains("hunter"), "{ran:?}");
}
