//! A tool that panics on one record fails the test, with the panic's message and line.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mcp_caliper::Server;

fn fails_with_the_panic(server: Server) {
    let failure =
        catch_unwind(AssertUnwindSafe(|| server.revision("2025-11-25").assert_conforms())).unwrap_err();
    let said = failure.downcast_ref::<String>().unwrap();
    let line =
        include_str!("../src/faulty.rs").lines().position(|line| line.contains(".expect(")).unwrap() + 1;
    for part in ["app.no-crash", "get_author", "every note has an author", &format!("src/faulty.rs:{line}:")]
    {
        assert!(said.contains(part), "{part} is not in {said}");
    }
}

#[test]
fn in_process() {
    fails_with_the_panic(Server::stdio(notes::faulty::serve));
}

#[test]
fn as_a_program() {
    fails_with_the_panic(Server::command(env!("CARGO_BIN_EXE_faulty")));
}
