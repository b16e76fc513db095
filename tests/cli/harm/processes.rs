//! One copy at a time, time to save, and nothing left behind.

use std::process::{Child, Command, Stdio};

use crate::sandbox::{CALIPER, Ran, Sandbox, eventually, is_gone, send_signal};

const QUICK: &str = "--revision 2025-11-25 --timeout 60s";
const OVER_HTTP: &str = "--url http://127.0.0.1:{port}/mcp";
const SERVER: &str = "-- sh server.sh CALIPER";

/// A second copy that started meanwhile would find no notes, and save that.
const REWRITES_AT_START: &str = r#"
mkdir lock || echo overlap >>overlaps
notes=$(cat notes); : >notes; sleep 0.05; echo "$notes" >notes
echo "a banner, so that the fuzzer has a finding to shrink"
"$1" reference
rmdir lock
"#;

const SAVES_AT_EXIT: &str = r#"echo $$ >pid; "$1" reference; : >notes; sleep 1.8; echo tea >notes; rm pid"#;

/// A launcher that dies of TERM at once, and below it a server that saves first.
const SAVES_AT_TERM: &str = r#"
(
  trap ': >notes; sleep 1.8; echo saved >notes; exit' TERM
  "$1" reference --port "$PORT" &
  echo $! >pid
  wait
) &
wait
"#;

fn with_notes(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("server.sh", script);
    sandbox.write("notes", "tea\n");
    sandbox
}

fn start(sandbox: &Sandbox, line: &str) -> Child {
    let caliper = sandbox.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    assert!(eventually(|| sandbox.path("pid").metadata().is_ok_and(|file| file.len() > 0)));
    caliper
}

#[test]
fn no_command_starts_a_copy_beside_another() {
    let sandbox = with_notes(REWRITES_AT_START);
    for command in [
        "server --only 'stdio.*' --only 'lifecycle.*'",
        "fuzz --messages 300 --shrink-time 5s",
        "replay caliper-findings",
        "bench --time 300ms",
    ] {
        sandbox.run(&format!("{command} {QUICK} {SERVER}")).expect(1, "stdio.stdout-clean");
        assert!(!sandbox.path("overlaps").exists(), "{command}");
        assert_eq!(sandbox.read("notes"), "tea\n");
    }
}

#[test]
fn tests_of_the_library_take_turns_with_one_server() {
    let sandbox = with_notes(REWRITES_AT_START);
    let server =
        mcp_caliper::Server::command("sh").args(["server.sh", CALIPER]).current_dir(sandbox.path(""));
    let server = server.only("tools.list-answered").timeout(std::time::Duration::from_secs(60));
    std::thread::scope(|tests| (0..3).for_each(|_| drop(tests.spawn(|| server.clone().assert_conforms()))));
    assert!(!sandbox.path("overlaps").exists());
}

#[test]
fn a_slow_save_at_the_end_of_input_is_waited_for() {
    let sandbox = with_notes(SAVES_AT_EXIT);
    sandbox.run(&format!("server {QUICK} --strict --only 'stdio.exit-on-eof*' {SERVER}")).expect(0, "Passed");
    assert_eq!(sandbox.read("notes"), "tea\n");
    assert!(!sandbox.path("pid").exists());
}

#[test]
fn an_interruption_leaves_time_to_save() {
    for command in ["server", "fuzz", "watch"] {
        let sandbox = with_notes(SAVES_AT_EXIT);
        let mut command = sandbox.command(&format!("{command} {QUICK} {SERVER}"));
        let mut caliper =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        assert!(eventually(|| sandbox.path("pid").exists()));
        send_signal("INT", &caliper);
        caliper.wait().unwrap();
        assert_eq!(sandbox.read("notes"), "tea\n");
        assert!(!sandbox.path("pid").exists());
    }
}

#[test]
fn a_second_interruption_kills() {
    let sandbox =
        with_notes(r#"trap '' TERM; echo $$ >pid; cat >/dev/null; echo >closed; sleep 9; echo >late"#);
    let mut caliper = start(&sandbox, &format!("server {QUICK} {SERVER}"));
    send_signal("INT", &caliper);
    assert!(eventually(|| sandbox.path("closed").exists()));
    std::thread::sleep(engine::Timing::SIGNAL_ECHO * 5);
    send_signal("INT", &caliper);
    assert_eq!(caliper.wait().unwrap().code(), Some(2));
    assert!(eventually(|| is_gone(&sandbox.read("pid"))));
    assert!(!sandbox.path("late").exists());
}

#[test]
fn a_server_below_a_launcher_gets_time_after_term() {
    let sandbox = with_notes(SAVES_AT_TERM);
    sandbox
        .run(&format!("server {QUICK} --only tools.list-answered-legacy {OVER_HTTP} {SERVER}"))
        .expect(0, "Passed");
    assert_eq!(sandbox.read("notes"), "saved\n");
}

#[test]
fn an_http_server_does_not_outlive_us_when_we_are_killed() {
    let sandbox = with_notes(SAVES_AT_TERM);
    let mut caliper = start(&sandbox, &format!("bench --time 60s {QUICK} {OVER_HTTP} {SERVER}"));
    caliper.kill().unwrap();
    caliper.wait().unwrap();
    assert!(eventually(|| is_gone(&sandbox.read("pid")) && sandbox.read("notes") == "saved\n"));
}

#[test]
fn too_few_files_are_raised_or_named() {
    let with = |limit: &str| {
        let check = format!("server {QUICK} --only tools.list-answered-legacy {OVER_HTTP}");
        let script = format!(r#"ulimit {limit} 20; exec "$0" {check} -- "$0" reference --port {{port}}"#);
        Ran::of(Command::new("sh").args(["-c", &script, CALIPER]))
    };
    with("-Sn").expect(0, "Passed");
    with("-n").expect(2, "only 20 files may be open at once");
}
