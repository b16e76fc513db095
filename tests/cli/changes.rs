//! The inventory in a report, and `--compare`.

use mcp_caliper::Server;
use serde_json::json;

use crate::sandbox::Sandbox;

const LISTS: &str = "--revision 2025-11-25 --no-calls --only '*.shape' --timeout 60s";

/// A server with a tool whose argument is named by `$1`, and with one resource.
const NOTES: &str = r#"
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[{"name":"find","description":"Uses '$API_KEY'.","inputSchema":{"type":"object","properties":{"'$1'":{}}}}]}' ;;
    *'"resources/list"'*) answer='"result":{"resources":[{"name":"Diary of Ada","uri":"note://diary/1815"}]}' ;;
    *'"ping"'*) answer='"result":{}' ;;
"#;

fn with_a_release() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("notes.sh", &crate::sandbox::shell_server(NOTES));
    sandbox
        .run(&format!("server {LISTS} --json released.json -- sh notes.sh text"))
        .expect(0, "not compared");
    sandbox
}

#[test]
fn the_inventory_has_neither_secrets_nor_resources() {
    let sandbox = with_a_release();
    sandbox
        .run(&format!("server {LISTS} --env API_KEY=sk-4f9a1c77e2 --out out -- sh notes.sh text"))
        .expect(0, "");
    let run = &sandbox.json("out/report.json")["runs"][0];
    assert_eq!(run["inventory"]["tools"][0]["description"], "Uses [redacted].");
    assert_eq!(run["inventory"]["resources"], json!({"count": 1, "schemes": ["note"]}));
    assert_eq!((&run["inventory"]["prompts"], &run["inventory"]["templates"]), (&json!([]), &json!([])));
    let written = sandbox.read_all("out");
    assert!(!["4f9a1c77e2", "diary/1815", "of Ada"].iter().any(|private| written.contains(private)));
}

#[test]
fn a_renamed_argument_fails_until_the_saved_report_is_updated() {
    let sandbox = with_a_release();
    let run =
        |options: &str, argument| sandbox.run(&format!("server {LISTS} {options} -- sh notes.sh {argument}"));
    run("--compare released.json", "text").expect(0, "Changes    nothing changed");
    run("--compare released.json --out out", "query").expect(1, "tool find  argument text is gone");
    assert!(sandbox.read("out/report.md").contains("**tool find**: argument text is gone"));
    sandbox.run("report --compare released.json out/report.json").expect(1, "1 breaking change");
    run("--json released.json", "query").expect(0, "Passed");
    run("--compare released.json", "query").expect(0, "Passed");
    run("--compare absent.json", "query").expect(2, "cannot read absent.json");
}

#[test]
fn a_release_that_does_not_start_is_not_called_compatible() {
    let sandbox = with_a_release();
    sandbox.run("server --json broken.json -- ./absent").expect(2, "error");
    sandbox.run("report --compare released.json broken.json").expect(2, "broken.json has no verdict");
}

#[test]
fn a_test_fails_on_a_breaking_change() {
    let sandbox = with_a_release();
    let run = |argument| {
        let server = Server::command("sh").args([sandbox.path("notes.sh").to_str().unwrap(), argument]);
        server.revision("2025-11-25").no_calls().only("*.shape").compare(sandbox.path("released.json")).run()
    };
    let (same, renamed) = (run("text"), run("query"));
    assert!(same.passed() && !renamed.passed(), "{same}\n{renamed}");
    assert!(same.compare(&renamed).has_breaking_change() && !same.compare(&renamed).has_new_failure());
}

#[test]
fn a_run_without_calls_is_partial_and_a_search_is_not() {
    let sandbox = Sandbox::new();
    sandbox.run("demo --revision 2026-07-28 --no-calls --out lists").expect(0, "(a partial run)");
    assert_eq!(sandbox.json("lists/badges/overall.json")["color"], "lightgrey");
    sandbox
        .run("fuzz --revision 2026-07-28 --time 1s --seed 1 --out search -- CALIPER reference")
        .expect(0, "of fuzzing");
    let badge = sandbox.json("search/badges/fuzz.json");
    assert_eq!(
        (&badge["label"], &badge["color"]),
        (&json!("MCP fuzz 2026-07-28 · stdio"), &json!("brightgreen"))
    );
}
