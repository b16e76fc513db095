//! The executable that a stdio client is given, from the library as from the command.

use mcp_caliper::{Client, Status, Transport};

use crate::sandbox::Sandbox;

/// A client that starts its server with no variable, and then ends it with `ending`.
fn driver(ending: &str) -> String {
    const OPENING: &str = r#"
head -c 2 "$1" | grep -q '#!' && exit 3
folder=$(mktemp -d) && mkfifo "$folder/in" "$folder/out"
env -i "$1" <"$folder/in" >"$folder/out" &
server=$!
exec 3>"$folder/in" 4<"$folder/out"
rm -r "$folder"
echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}' >&3
read -r _ <&4 || exit 4
echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&3
echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' >&3
read -r _ <&4 || exit 4
"#;
    format!("{OPENING}{ending}\n")
}

#[test]
fn the_end_of_input_and_each_signal_arrive_in_their_order() {
    for (ending, closes_first, escalates) in [
        ("exec 3>&-; sleep 0.4; kill $server; sleep 0.2; kill -9 $server", Status::Pass, Status::Pass),
        ("exec 3>&-; sleep 0.4; kill -9 $server", Status::Pass, Status::Warn),
        ("kill $server; sleep 0.4; exec 3>&-; kill -9 $server", Status::Warn, Status::Pass),
    ] {
        let client =
            Client::command("sh").args(["-c", &driver(ending), "driver"]).transport(Transport::Stdio);
        let report = client.revision("2025-06-18").only("stdio.shutdown-*").run();
        let status = |id| report.checks().find(|check| check.id == id).map(|check| check.status);
        let found = (status("stdio.shutdown-closes-stdin"), status("stdio.shutdown-escalates"));
        assert_eq!(found, (Some(closes_first), Some(escalates)), "{ending}: {report}");
    }
}

#[test]
fn a_long_temporary_folder_will_do_and_is_left_empty() {
    let (sandbox, folder) = (Sandbox::new(), "long folder ".repeat(10));
    std::fs::create_dir(sandbox.path(&folder)).unwrap();
    sandbox.write("driver.sh", &driver("exec 3>&-; wait $server"));
    let line =
        "client --transport stdio --revision 2025-06-18 --only lifecycle.initialize-first -- sh driver.sh";
    crate::sandbox::Ran::of(sandbox.command(line).env("TMPDIR", sandbox.path(&folder))).expect(0, "1 passed");
    assert_eq!(std::fs::read_dir(sandbox.path(&folder)).unwrap().count(), 0);
}
