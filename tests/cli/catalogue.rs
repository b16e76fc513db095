//! `demo`, `list` and `explain`.

use serde_json::Value;

use crate::sandbox::Sandbox;

#[test]
fn the_demo_passes_in_both_eras() {
    let sandbox = Sandbox::new();
    sandbox.run("demo --json report.json").expect(0, "passed");
    let report = sandbox.json("report.json");
    let revisions: Vec<_> = report["runs"].as_array().unwrap().iter().map(|run| &run["revision"]).collect();
    assert_eq!(revisions, ["2025-11-25", "2026-07-28"]);
}

#[test]
fn each_listed_requirement_is_checked_or_says_why_not() {
    let entries: Vec<Value> = serde_json::from_str(&Sandbox::new().run("list --json").stdout).unwrap();
    assert!(entries.iter().any(|entry| entry["id"] == "jsonrpc.response-id-echo"));
    for entry in &entries {
        assert_eq!(entry["checked"] == false, entry["reason"].is_string(), "{entry}");
        if let Some(twin) = entry["reason"].as_str().and_then(|reason| reason.strip_prefix("same as ")) {
            assert!(entries.iter().any(|other| other["id"] == twin), "{entry}");
        }
    }
}

#[test]
fn the_catalogue_has_a_row_of_five_cells_for_each_requirement() {
    let sandbox = Sandbox::new();
    let entries: Vec<Value> = serde_json::from_str(&sandbox.run("list --json").stdout).unwrap();
    let catalogue = sandbox.run("list --markdown").stdout;
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/checks.md")).unwrap();
    assert!(catalogue == page.replace('\r', ""), "docs/checks.md is out of date");
    let catalogue = catalogue.replace(r"\|", "");
    let rows = catalogue.lines().filter(|line| line.starts_with("| ["));
    assert_eq!(rows.map(|row| row.matches('|').count()).collect::<Vec<_>>(), vec![6; entries.len()]);
}

#[test]
fn explain_gives_the_clause_and_the_means() {
    Sandbox::new()
        .run("explain ping.empty-result")
        .expect(0, "https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/ping")
        .expect(0, "checked    in a server, by");
}

#[test]
fn a_misspelt_id_gets_the_nearest() {
    let sandbox = Sandbox::new();
    sandbox.run("explain ping.emty-result").expect(2, "the nearest is ping.empty-result");
    sandbox.run("demo --only ping.emty-result").expect(2, "the nearest is ping.empty-result");
}

#[test]
fn explain_says_what_a_user_sees_and_what_to_change() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("explain host.array-items");
    ran.expect(0, "sees       in Codex, data is lost or garbled").expect(0, "change     add \"items\"");
    sandbox.run("explain start.no-download").expect(0, "sees  ").expect(0, "proxy");
}

#[test]
fn the_manual_has_the_rules_of_each_host() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/hosts.md")).unwrap();
    let rules = Sandbox::new().run("list --hosts").stdout;
    assert!(rules.contains("| `host.array-items` |"), "{rules}");
    assert!(page.replace('\r', "").ends_with(&rules), "put `list --hosts` at the end of docs/hosts.md");
}

#[test]
fn the_race_that_profiles_allow_for_is_a_scenario() {
    assert!(
        checks::suite().server_scenarios.iter().any(|scenario| *scenario.name == *reports::inherited::RACE)
    );
}
