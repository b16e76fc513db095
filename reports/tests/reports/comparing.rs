use insta::assert_snapshot;
use mcp_caliper_reports::terminal::{self, Options};
use mcp_caliper_reports::{changes, merge};
use protocol::report::{Breach, Report, Status};
use protocol::{Revision, Transport};

use crate::{checks, mended, sample, set_status};

#[test]
fn changes() {
    let mut new = sample();
    set_status(&mut new, "stdio.survives-bad-input", Status::Pass);
    set_status(&mut new, "jsonrpc.response-id-echo", Status::Fail);
    set_status(&mut new, "tools.shape", Status::Skip);
    let breach = Breach { key: "tag".into(), message: "progress of tag went from 2 to 1".into() };
    checks(&mut new, "progress.increases").for_each(|check| check.others.push(breach.clone()));
    new.runs[0].tools = vec!["search".into(), "export".into(), "label".into()];
    new.runs.pop();
    let changes = changes::between(&sample(), &new);
    assert!(changes::fail(&changes));
    insta::with_settings!({filters => [(r"\x1b\[\d+m", "")]}, {
        assert_snapshot!(terminal::render_changes(&changes, true));
    });
}

#[test]
fn a_gateway_is_compared_across_names_and_transports() {
    let mut gateway = sample();
    for run in &mut gateway.runs {
        (run.subject.name, run.transport) = ("gateway".into(), Transport::Http);
        run.checks.retain(|check| check.area() != "stdio");
    }
    assert_eq!(changes::summary(&changes::between(&sample(), &gateway)), "1 that cannot be compared");
}

#[test]
fn merged_reports_have_a_row_for_each_subject() {
    let unreached = Report { error: Some("it did not start".into()), ..Report::default() };
    let merged = merge(vec![("old".into(), sample()), ("new".into(), mended()), ("files".into(), unreached)]);
    let text = terminal::render_plain(&merged, &Options::default());
    assert_snapshot!(text[text.find("error:").unwrap()..]);
}

#[test]
fn one_subject_on_two_transports_stays_one() {
    let mut http = sample();
    http.runs.iter_mut().for_each(|run| run.transport = Transport::Http);
    let merged = merge(vec![("a".into(), sample()), ("b".into(), http)]);
    assert_eq!(merged.runs.iter().map(|run| &run.label).collect::<Vec<_>>(), [&None; 4]);
}

#[test]
fn a_known_failure_is_not_new_on_a_newer_revision() {
    let [mut old, mut new] = [sample(), sample()];
    [&mut old, &mut new].into_iter().for_each(|report| report.runs.truncate(1));
    old.runs[0].revision = Revision::V2025_06_18;
    assert_eq!(changes::summary(&changes::between(&old, &new)), "1 that cannot be compared");
}
