//! We replace only our own files.

use serde_json::{Value, json};

use crate::sandbox::{CALIPER, Sandbox};

const CHECK: &str = "server --revision 2025-11-25 --only tools.list-answered-legacy --timeout 60s";
const FOREIGN: &str = "which mcp-caliper did not write";

#[test]
fn a_file_of_the_users_is_refused_before_anything_starts() {
    let config = json!({"mcpServers": {"a": {"command": "touch", "args": ["started"]}}}).to_string();
    let badge = r#"<svg aria-label="build: passing"/>"#;
    for (file, text, options) in [
        ("index.html", "<!doctype html><title>My site</title>", "--out ."),
        ("site/report.md", "## MCP conformance of my own making", "--out site"),
        ("site/junit.xml", r#"<?xml version="1.0"?><testsuites name="pytest"/>"#, "--out site"),
        ("site/badges/overall.svg", badge, "--out site"),
        ("notes.json", r#"{"format": 1}"#, "--json notes.json --out new"),
        ("mcp.json", &config, "--json mcp.json"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("mcp.json", &config);
        sandbox.write(file, text);
        let before = sandbox.read_all("");
        sandbox
            .run(&format!("server {options} --config mcp.json"))
            .expect(2, FOREIGN)
            .expect(2, &file.replace('/', std::path::MAIN_SEPARATOR_STR));
        assert_eq!(sandbox.read_all(""), before);
        assert!(!sandbox.path("started").exists() && !sandbox.path("new").exists());
    }
}

#[cfg(unix)]
#[test]
fn so_is_a_link_to_one() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "tea");
    std::os::unix::fs::symlink("notes", sandbox.path("report.json")).unwrap();
    sandbox.run("server --json report.json -- touch started").expect(2, FOREIGN);
    sandbox.run("watch --transcript report.json -- touch started").expect(2, "other than a transcript");
    assert_eq!(sandbox.read("notes"), "tea");
}

#[test]
fn our_own_files_and_empty_ones_are_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("index.html", "");
    for _ in 0..2 {
        sandbox.run(&format!("{CHECK} --out . -- CALIPER reference")).expect(0, "Passed");
        // As a checkout on Windows has them.
        for name in ["index.html", "report.md", "junit.xml", "report.json", "badges/overall.json"] {
            sandbox.write(name, &format!("\u{feff}{}", sandbox.read(name).replace('\n', "\r\n")));
        }
    }
    sandbox.write("site/index.html", "mine");
    sandbox.run("report --out site report.json").expect(2, FOREIGN);
    assert_eq!(sandbox.read_all("site"), "mine");
}

#[test]
fn a_dash_sends_the_json_to_stdout() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!("{CHECK} --json - -- CALIPER reference"));
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["runs"][0]["checks"][0]["status"], "pass");
    assert!(ran.stderr.contains("Passed") && !sandbox.path("-").exists());
    sandbox.run("watch --json - -- CALIPER reference").expect(2, "needs stdout");
}

#[test]
fn fuzzing_leaves_no_folder_without_findings_and_needs_a_place_for_them() {
    let sandbox = Sandbox::new();
    sandbox
        .run("fuzz --messages 50 --revision 2025-11-25 --timeout 60s -- CALIPER reference")
        .expect(0, "Passed");
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 0);
    sandbox.write("caliper-findings", "mine");
    sandbox.run("fuzz -- touch started").expect(2, "findings could not be saved");
    assert!(!sandbox.path("started").exists());
}

#[test]
fn a_configured_command_is_shown_before_it_starts() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": CALIPER, "args": ["--api-key", "k7Q2zx9w", "\u{1b}[2J"]});
    sandbox.write("mcp.json", &json!({"mcpServers": {"notes": entry}}).to_string());
    let ran = sandbox.run("server --config mcp.json");
    let first_line = ran.stderr.lines().next().unwrap();
    let [posix, powershell] =
        [r#" --api-key "$API_KEY" '\x1b[2J'"#, r#" --api-key "${env:API_KEY}" "\x1b[2J""#];
    let is_quoted = first_line.ends_with(posix) || (cfg!(windows) && first_line.ends_with(powershell));
    assert!(first_line.starts_with("starting notes: ") && is_quoted, "{ran:?}");
}
