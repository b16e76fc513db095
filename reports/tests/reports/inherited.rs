//! Which findings are marked as the SDK's. The sample is part of a run on a server on the TypeScript SDK 1.

use mcp_caliper_reports::terminal::{self, Options};
use mcp_caliper_reports::{Outcome, changes, inherited, read_json};
use protocol::habits::Habit;
use protocol::report::{Breach, Check, Report, Status};

use crate::{checks, sample_path, set_status};

const BATCHES: &str = "jsonrpc.batch-receive";
const CANCELLING: &str = "cancel.no-response-legacy";
const UNKNOWN_TOOL: &str = "tools.unknown-tool-error";

fn marked(change: impl FnOnce(&mut Report)) -> Report {
    let mut report = read_json(&sample_path("typescript-sdk.json")).unwrap();
    change(&mut report);
    inherited::mark(&mut report);
    report
}

fn check<'a>(report: &'a Report, id: &str) -> &'a Check {
    report.checks().find(|check| check.id == id).unwrap()
}

/// The findings that are not marked.
fn own(report: &Report) -> Vec<&str> {
    report.checks().filter(|it| it.is_breach() && it.inherited.is_empty()).map(|it| it.id.as_str()).collect()
}

#[test]
fn what_a_bare_server_does_is_inherited_whatever_the_names() {
    let report = marked(|report| {
        (report.runs[0].subject.name, report.runs[0].subject.version) = ("mcp-go".into(), "0.1.0".into());
        checks(report, CANCELLING)
            .for_each(|check| check.message = check.message.replace("count", "export_all"));
    });
    assert_eq!(own(&report), [""; 0]);
    assert_eq!(check(&report, BATCHES).inherited, ["TypeScript SDK 1"]);
    assert_eq!(check(&report, BATCHES).fixed_in, None);
    assert_eq!(check(&report, UNKNOWN_TOOL).fixed_in.as_deref(), Some("TypeScript SDK 2.0.0"));
}

#[test]
fn the_same_findings_with_other_habits_are_not() {
    let spaced = "jsonrpc id result(protocolVersion capabilities serverInfo) spaced";
    for report in [
        marked(|report| _ = report.runs[0].habits.insert(Habit::Opening, spaced.into())),
        marked(|report| report.runs[0].habits.clear()),
    ] {
        assert!(report.checks().all(|check| check.inherited.is_empty()));
    }
}

#[test]
fn the_same_id_with_other_evidence_is_not() {
    let report = marked(|report| {
        let reword =
            |check: &mut Check| check.message = check.message.replace("MCP error -32602: Tool", "No such");
        checks(report, UNKNOWN_TOOL).for_each(reword);
        checks(report, BATCHES)
            .for_each(|check| check.message = check.message.replace("no response", "one response"));
        set_status(report, "stdio.stdout-clean", Status::Fail);
    });
    assert_eq!(own(&report), [BATCHES, "stdio.stdout-clean", UNKNOWN_TOOL]);
}

#[test]
fn a_further_breach_of_an_inherited_check_is_named() {
    let report = marked(|report| {
        for check in checks(report, CANCELLING) {
            check.others.push(Breach {
                key: "id 7".into(),
                message: check.message.replace("request 0", "request 7"),
            });
        }
    });
    assert_eq!(own(&report), [CANCELLING]);
    assert!(check(&report, CANCELLING).message.ends_with("that comes from the SDK, but this may not: id 7"));
}

#[test]
fn a_finding_of_the_fuzzer_is_inherited_by_what_it_shows() {
    let found = |what: &str| {
        marked(|report| {
            report.runs[0].fuzzed_seconds = Some(10.0);
            report.runs[0].checks.retain(|check| check.id == BATCHES);
            for check in checks(report, BATCHES) {
                check.message =
                    format!("after a ping, a batch of two requests and a notification got {what}");
                check.reproducer = Some("case.toml".into());
            }
        })
    };
    assert_eq!((own(&found("no response")), own(&found("one response"))), (vec![], vec![BATCHES]));
}

#[test]
fn the_mark_changes_no_verdict_until_it_is_allowed() {
    let mut report = marked(|_| ());
    let mended = marked(|report| set_status(report, BATCHES, Status::Pass));
    assert_eq!(Outcome::of(&report, false), Outcome::Failed);
    assert!(changes::fail(&changes::between(&mended, &report)));

    inherited::allow(&mut report);
    assert_eq!((Outcome::of(&report, false), Outcome::of(&report, true)), (Outcome::Passed, Outcome::Passed));
    assert_eq!(check(&report, BATCHES).status, Status::Fail);
    assert!(!changes::fail(&changes::between(&mended, &report)));
    assert!(terminal::render_plain(&report, &Options::default()).contains("KNOWN jsonrpc.batch-receive"));

    let mut planted = marked(|report| set_status(report, "stdio.stdout-clean", Status::Fail));
    inherited::allow(&mut planted);
    assert_eq!(Outcome::of(&planted, false), Outcome::Failed);
}
