#![allow(clippy::unwrap_used)]

mod badges;
mod baseline;
mod breaking;
mod comparing;
mod files;
mod hostile;
mod inherited;
mod renderers;
mod schema;

use std::path::{Path, PathBuf};

use mcp_caliper_reports::changes;
use protocol::report::{Check, Report, Status};
use serde_json::json;

fn sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reports/samples").join(name)
}

/// A server on two revisions, with a check of each standing.
fn sample() -> Report {
    mcp_caliper_reports::read_json(&sample_path("report-1.json")).unwrap()
}

fn checks<'a>(report: &'a mut Report, id: &'a str) -> impl Iterator<Item = &'a mut Check> {
    report.runs.iter_mut().flat_map(|run| &mut run.checks).filter(move |check| check.id == id)
}

fn set_status(report: &mut Report, id: &str, status: Status) {
    checks(report, id).for_each(|check| check.status = status);
}

/// The sample with its failures mended, which leaves a warning and advice.
fn mended() -> Report {
    let mut report = sample();
    for id in ["progress.increases", "stdio.survives-bad-input", "tools.input-schema-valid"] {
        set_status(&mut report, id, Status::Pass);
    }
    report
}

/// The sample with a host of each verdict, and the finding behind them.
fn with_hosts() -> Report {
    let mut report = sample();
    let added = mcp_caliper_reports::read_json(&sample_path("hosts.json")).unwrap().runs.remove(0);
    (report.runs[0].hosts, report.runs[0].tokens) = (added.hosts, added.tokens);
    report.runs[0].checks.extend(added.checks);
    report
}

/// That again, with an inherited finding, and compared with a release that had another argument.
fn with_everything() -> Report {
    let with_argument = |name: &str| {
        let mut report = with_hosts();
        let tools = json!([{"name": "search", "inputSchema": {"properties": {name: {}}}}]);
        let inventory = json!({"tools": tools, "prompts": [], "templates": [], "resources": {"count": 1, "schemes": ["note"]}});
        report
            .runs
            .iter_mut()
            .for_each(|run| run.inventory = serde_json::from_value(inventory.clone()).unwrap());
        report
    };
    let mut report = with_argument("query");
    for check in checks(&mut report, "resources.not-found-code") {
        (check.inherited, check.fixed_in) = (vec!["Python SDK 1".into()], Some("Python SDK 2.0.1".into()));
    }
    Report { changes: Some(changes::between(&with_argument("text"), &report)), ..report }
}
