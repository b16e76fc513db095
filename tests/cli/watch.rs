//! `watch`.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use protocol::report::{Report, Run, Status};

use crate::sandbox::Sandbox;

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host","version":"2"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// Ended on drop, so that a failed test leaves nothing running.
struct Watch(Child);

impl Watch {
    fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(&format!("watch --json r.json --timeout 60s {arguments}"));
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn tell(&mut self, message: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Sends a message, and reads up to the line that holds `awaited`.
    fn ask(&mut self, message: &str, awaited: &str) {
        self.tell(message);
        let mut lines = BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap()).lines();
        lines.find(|line| line.as_ref().unwrap().contains(awaited)).unwrap().unwrap();
    }

    fn terminate(&mut self) -> Option<i32> {
        if self.0.try_wait().unwrap().is_none() {
            Command::new("kill").arg(self.0.id().to_string()).status().unwrap();
        }
        self.wait()
    }

    /// Unlike `Child::wait`, this leaves its input open.
    fn wait(&mut self) -> Option<i32> {
        let _open = self.0.stdin.take();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.terminate();
    }
}

/// Each run as `role revision transport`, followed by the ids that fail or warn.
fn verdicts(sandbox: &Sandbox) -> Vec<String> {
    let report: Report = serde_json::from_value(sandbox.json("r.json")).unwrap();
    let describe = |run: &Run| {
        let breached = run.checks.iter().filter(|check| check.status < Status::Pass);
        let ids: String = breached.map(|check| format!(" {}", check.id)).collect();
        format!("{} {} {}{ids}", run.subject.role, run.revision, run.transport)
    };
    report.runs.iter().map(describe).collect()
}

#[test]
fn no_byte_is_changed_or_added() {
    let sandbox = Sandbox::new();
    let mut watch = Watch::start(&sandbox, "-- cat");
    let bytes = [b"{ \"id\" : 1.0 }\r\n\xff\0\n".repeat(10_000), b"{\"unfinished".into()].concat();
    let (mut input, sent) = (watch.0.stdin.take().unwrap(), bytes.clone());
    std::thread::spawn(move || input.write_all(&sent));
    let mut echoed = Vec::new();
    watch.0.stdout.take().unwrap().read_to_end(&mut echoed).unwrap();
    assert!(echoed == bytes);
}

#[test]
fn each_side_is_blamed_for_its_own_faults_when_the_host_sends_term() {
    let sandbox = Sandbox::new();
    let mut watch =
        Watch::start(&sandbox, r#"-- sh -c 'echo a-log-line >&2; echo Ready; exec "$0" reference' CALIPER"#);
    watch.ask(INITIALIZE, "protocolVersion");
    watch.tell(INITIALIZED);
    watch.ask(r#"{"jsonrpc":"1.0","id":2,"method":"ping"}"#, "\"jsonrpc\"");
    assert_eq!(watch.terminate(), Some(1));
    assert_eq!(
        verdicts(&sandbox),
        ["server 2025-06-18 stdio stdio.stdout-clean", "client 2025-06-18 stdio jsonrpc.version-field"]
    );
    let stderr = std::io::read_to_string(watch.0.stderr.take().unwrap()).unwrap();
    assert!(stderr.starts_with("a-log-line\n") && stderr.contains("host (client)"), "{stderr}");
}

#[test]
fn a_host_that_asks_before_initialize_fails_as_it_does_in_client() {
    const EARLY: &str = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;
    let sandbox = Sandbox::new();
    let mut watch = Watch::start(&sandbox, "-- CALIPER reference");
    watch.ask(EARLY, "jsonrpc");
    watch.ask(INITIALIZE, "protocolVersion");
    watch.tell(INITIALIZED);
    assert_eq!(watch.terminate(), Some(1));
    assert_eq!(verdicts(&sandbox)[1], "client 2025-06-18 stdio lifecycle.initialize-first");

    sandbox.write("host.sh", &format!("printf '%s\\n' '{EARLY}' '{INITIALIZE}' | \"$1\""));
    let only = "--transport stdio --revision 2025-06-18 --only lifecycle.initialize-first";
    sandbox.run(&format!("client {only} -- sh host.sh")).expect(1, "FAIL  lifecycle.initialize-first");
}

#[test]
fn a_server_that_dies_ends_the_watch_and_is_named() {
    let sandbox = Sandbox::new();
    let mut watch = Watch::start(&sandbox, r#"-- sh -c 'head -n 1 | "$0" reference; exit 3' CALIPER"#);
    watch.ask(INITIALIZE, "protocolVersion");
    watch.wait();
    assert_eq!(verdicts(&sandbox)[0], "server 2025-06-18 stdio robustness.stays-up");
    assert!(sandbox.read("r.json").contains("exited with status 3 while the host was connected"));
}

#[test]
fn both_http_transports_are_followed() {
    for (path, revisions, runs) in [
        (
            "mcp",
            "",
            &[
                "server 2025-11-25 http",
                "server 2026-07-28 http",
                "client 2025-11-25 http",
                "client 2026-07-28 http",
            ][..],
        ),
        ("sse", "--revision 2025-11-25", &["server 2025-11-25 sse", "client 2025-11-25 sse"]),
    ] {
        let sandbox = Sandbox::new();
        let server = format!("--url http://127.0.0.1:{{port}}/{path} -- CALIPER reference --port {{port}}");
        let mut watch = Watch::start(&sandbox, &format!("{revisions} {server}"));
        let announcement = BufReader::new(watch.0.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let url = announcement.strip_prefix("point the host at ").unwrap();
        sandbox
            .run(&format!("server --timeout 60s --only tools.list-answered* {revisions} --url {url}"))
            .expect(0, "Passed");
        assert_eq!(
            watch.terminate(),
            Some(0),
            "{}",
            std::io::read_to_string(watch.0.stderr.take().unwrap()).unwrap()
        );
        assert_eq!(verdicts(&sandbox), runs);
    }
}

#[test]
fn a_transcript_is_replayed_through_the_call_gate() {
    let sandbox = Sandbox::new();
    let mut watch = Watch::start(&sandbox, "--transcript t.jsonl --env KEY=s3cret-key -- CALIPER reference");
    watch.ask(INITIALIZE, "protocolVersion");
    watch.tell(INITIALIZED);
    let call = r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"erase","arguments":{"key":"s3cret-key"}}}"#;
    watch.ask(call, "\"jsonrpc\"");
    watch.ask(r#"{"jsonrpc":"2.0","id":"last","method":"ping"}"#, "last");
    watch.terminate();
    assert!(std::io::read_to_string(watch.0.stderr.take().unwrap()).unwrap().contains("may be private"));
    assert_eq!(sandbox.read("t.jsonl").lines().count(), 7);

    let replay = |flags, status, said| {
        let server = r#"sh -c 'tee -a received | "$0" reference' CALIPER"#;
        sandbox.run(&format!("replay --timeout 60s {flags} t.jsonl -- {server}")).expect(status, said);
        sandbox.read("received")
    };
    let received = replay("", 2, "left out: we may not call the tool \"erase\"");
    assert!(received.contains(INITIALIZE) && received.contains("last") && !received.contains("erase"));
    assert!(!replay("--call erase", 2, "`--disposable` allows them").contains("erase"));
    assert!(
        replay("--call erase --disposable", 0, "played 1 of 1")
            .contains(&call.replace("s3cret-key", "[redacted]"))
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_stops_the_transcript_and_not_the_traffic() {
    let sandbox = Sandbox::new();
    let mut watch = Watch::start(&sandbox, "--transcript /dev/full -- CALIPER reference");
    watch.ask(INITIALIZE, "protocolVersion");
    assert_eq!(watch.terminate(), Some(2));
    assert!(sandbox.read("r.json").contains("the transcript is incomplete: No space left"));
}
