//! No secret is in any output, and nothing else is taken for one.

use std::process::Command;

use serde_json::json;

use crate::sandbox::{CALIPER, Ran, Sandbox};

const QUICK: &str = "--revision 2025-11-25 --timeout 60s";

/// It prints all that it was given, in several spellings, and makes a finding of that.
const PRINTS_ITS_SETTINGS: &str = r#"
caliper=$1; shift
echo "$MCP_CALIPER_TOKEN" >>own-token
echo "$@" >arguments
encoded=$(echo "$NOTES_URL" | sed 's/:/%3A/g; s/@/%40/g; s/"/%22/g; s|/|\\/|g')
settings="$* $NOTES_TOKEN $NOTES_URL $encoded ${NOTES_URL#*app:}"
echo "$settings" >&2
if [ -n "$PORT" ]; then exit 3; fi
echo "$settings" | tr ' ' '\n'
exec "$caliper" reference
"#;

const SECRETS: [&str; 8] = [
    "flagK7q2Zx9w",
    "joinedP4m8Vt",
    "dsnR5b3Yn6d",
    "envH2j9Lw4s",
    "shellT8c1Gf5k",
    "ownD6v2Qa7e",
    "codeword",
    "pathB3n7Xu2p",
];

#[test]
fn a_secret_is_known_by_where_it_stands() {
    let [flag, joined, dsn, given, inherited, own, code, path] = SECRETS;
    let (url, arguments) = (
        format!("https://app:{given}\"@notes.invalid/"),
        ["--api-key", flag, &format!("--token={joined}"), &format!("postgres://app:{dsn}@db/notes")]
            .map(String::from),
    );
    let typed = format!("--env 'NOTES_URL={url}' -- sh server.sh CALIPER {}", arguments.join(" "));
    let args = [&["server.sh".into(), CALIPER.into()], &arguments[..]].concat();
    let config = json!({"mcpServers": {"notes": {"command": "sh", "args": args, "env": {"NOTES_URL": url}}}});
    let over_http = format!("--url http://127.0.0.1:{{port}}/{path}/mcp?code={code} {typed} {path} {code}");
    let (server, fuzz) = (
        "server --only stdio.stdout-clean --scenario none",
        "fuzz --messages 50 --shrink-time 1s --findings out/findings",
    );
    for (command, target, status) in
        [(server, &*typed, 1), (server, "--config mcp.json", 1), (fuzz, &typed, 1), (server, &over_http, 2)]
    {
        let sandbox = Sandbox::new();
        sandbox.write("server.sh", PRINTS_ITS_SETTINGS);
        sandbox.write("mcp.json", &config.to_string());
        let mut command = sandbox.command(&format!("{command} {QUICK} --verbose --out out {target}"));
        let ran =
            Ran::of(command.env("NOTES_TOKEN", inherited).env("MCP_CALIPER_TOKEN", own).env_remove("PORT"));
        ran.expect(status, "notes");
        let shown = [sandbox.read_all("out"), sandbox.read("own-token"), ran.stdout, ran.stderr].concat();
        let leaked: Vec<_> = SECRETS.iter().filter(|secret| shown.contains(*secret)).collect();
        assert!(leaked.is_empty(), "{target}: {leaked:?}");
    }
}

#[test]
fn a_credential_for_http_is_hidden_on_stdio_too() {
    const SECRET: &str = "teacup-lantern";
    for option in [format!("--token {SECRET}"), format!("--header 'X-Key: {SECRET}'")] {
        let sandbox = Sandbox::new();
        sandbox.write("server.sh", PRINTS_ITS_SETTINGS);
        let check = format!("server {QUICK} --only stdio.stdout-clean --scenario none --out out {option}");
        let ran =
            Ran::of(sandbox.command(&format!("{check} -- sh server.sh CALIPER {SECRET}")).env_remove("PORT"));
        ran.expect(1, "rerun");
        let shown = [sandbox.read_all("out"), ran.stdout, ran.stderr].concat();
        assert!(!shown.contains(SECRET), "{option}: {shown}");
    }
}

#[test]
fn a_rerun_line_runs_once_its_variables_are_set() {
    let sandbox = Sandbox::new();
    sandbox.write("server.sh", PRINTS_ITS_SETTINGS);
    let arguments = "--api-key flagK7q2Zx9w postgres://app:dsnR5b3Yn6d@db/notes --token=shellT8c1Gf5k";
    let line = format!(
        "server {QUICK} --only stdio.stdout-clean --scenario none --json r.json -- sh server.sh CALIPER {arguments}"
    );
    Ran::of(sandbox.command(&line).env("NOTES_TOKEN", "shellT8c1Gf5k")).expect(1, r#"--api-key "$API_KEY""#);
    let rerun = sandbox.json("r.json")["runs"][0]["checks"][0]["rerun"].as_str().unwrap().replacen(
        "mcp-caliper server",
        "\"$0\" server --scenario none",
        1,
    );
    sandbox.write("arguments", "");
    let variables =
        [("API_KEY", "flagK7q2Zx9w"), ("PASSWORD", "dsnR5b3Yn6d"), ("NOTES_TOKEN", "shellT8c1Gf5k")];
    Ran::of(Command::new("sh").args(["-c", &rerun, CALIPER]).envs(variables).current_dir(sandbox.path("")))
        .expect(1, "stdio.stdout-clean");
    assert_eq!(sandbox.read("arguments").trim(), arguments);
}

#[test]
fn a_plain_value_garbles_nothing_even_as_a_password() {
    for name in ["KIND", "PASSWORD"] {
        let sandbox = Sandbox::new();
        let options = format!("--only 'tools.list*' --json r.json --env {name}=tools --env A_{name}=jsonrpc");
        sandbox
            .run(&format!("server {QUICK} {options} --scenario tools-are-listed -- CALIPER reference"))
            .expect(0, "Passed");
        let mut report = sandbox.json("r.json");
        // The server's own prose has the word, and could mean the password by it.
        report["runs"][0]["inventory"]["instructions"].take();
        let report = report.to_string();
        assert!(report.contains(r#"\"tools/list\""#) && !report.contains("[redacted]"), "{report}");
    }
}
