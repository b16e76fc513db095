//! `--out`, baselines, `report`, and output that cannot be written.

use crate::sandbox::{Ran, Sandbox};

/// A short run, of a check that the reference server passes.
const QUICK: &str = "--revision 2025-11-25 --only ping.empty-result --scenario ping-with-* --timeout 60s";

/// A server whose only fault is its answer to a ping.
#[cfg(unix)]
const BAD_PING: &str = r#"
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"ping"'*) answer='"result":{"pong":true}' ;;
"#;

#[cfg(unix)]
fn with_bad_server() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("bad.sh", &crate::sandbox::shell_server(BAD_PING));
    sandbox
}

#[cfg(unix)]
#[test]
fn a_baseline_from_first_failure_to_fix() {
    let sandbox = with_bad_server();
    let run =
        |flags, server| sandbox.run(&format!("server {QUICK} --baseline known.toml {flags} -- {server}"));
    run("", "sh bad.sh").expect(2, "cannot read known.toml");
    run("--update-baseline", "sh bad.sh").expect(0, "1 added, 0 removed");
    run("--out out", "sh bad.sh").expect(0, "KNOWN ping.empty-result");
    assert_eq!(sandbox.json("out/badges/overall.json")["message"], "0/1, 1 failure, partial");
    run("--update-baseline", "./absent").expect(2, "the baseline is unchanged");
    run("", "CALIPER reference").expect(1, "ping.empty-result now passes");
    run("--update-baseline", "CALIPER reference").expect(0, "0 added, 1 removed");
}

#[cfg(unix)]
#[test]
fn saved_reports_are_merged_and_compared() {
    let sandbox = with_bad_server();
    sandbox.run(&format!("demo {QUICK} --json good.json")).expect(0, "Passed");
    sandbox.run(&format!("server {QUICK} --json bad.json -- sh bad.sh")).expect(1, "Failed");
    sandbox.run("report --out site good.json bad.json").expect(0, "FAIL  ping.empty-result");
    assert!(sandbox.read("site/index.html").contains("2 subjects"));
    sandbox.run("report --compare good.json bad.json").expect(1, "new failure     ping.empty-result");
    sandbox.run("report --compare bad.json good.json").expect(0, "1 fixed");
    sandbox.run("report --compare bad.json").expect(2, "takes two reports");
    sandbox.run("report --out site absent.json").expect(2, "cannot read absent.json");
}

#[cfg(unix)]
#[test]
fn github_gets_annotations_and_a_summary() {
    let sandbox = with_bad_server();
    let mut command = sandbox.command(&format!("server {QUICK} -- sh bad.sh"));
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md");
    Ran::of(&mut command).expect(1, "::error title=ping.empty-result");
    assert!(sandbox.read("summary.md").contains("**Failed**"));
}

#[test]
fn an_unwritable_place_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "kept");
    for flag in ["--out file", "--json file/report.json", "--json ."] {
        assert_eq!(sandbox.run(&format!("demo {flag}")).expect(2, "error: cannot write ").stdout, "");
    }
    assert_eq!(sandbox.read("file"), "kept");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_costs_only_the_file_that_is_on_it() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!("demo {QUICK} --json /dev/full --out out"));
    ran.expect(2, "cannot write /dev/full: No space left on device").expect(2, "1 passed");
    assert_eq!(sandbox.json("out/report.json")["runs"][0]["checks"][0]["status"], "pass");
}

#[test]
fn a_closed_stdout_changes_neither_status_nor_files() {
    let sandbox = Sandbox::new();
    for line in [&format!("demo {QUICK} --json r.json"), "report r.json", "completions bash", "list"] {
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Ran::of(sandbox.command(line).stdout(closed)).expect(0, "").stderr, "", "{line}");
    }
}

#[test]
fn completions_and_the_schema_are_printed() {
    Sandbox::new().run("completions zsh").expect(0, "--update-baseline");
    Sandbox::new().run("report --schema").expect(0, "\"staleEntry\"");
}
