//! Badges, and the one way of counting that they share with every other format.

use std::fs;

use insta::assert_snapshot;
use mcp_caliper_reports::terminal::{self, Options};
use mcp_caliper_reports::{badge, html, markdown, merge, write_folder};
use protocol::report::{Report, Status, ToolCalls};

use crate::{checks, mended, sample, set_status, with_hosts};

fn badge(report: &Report, name: &str) -> String {
    let (_, badge) = badge::all(report, &|_| Vec::new()).into_iter().find(|(it, _)| it == name).unwrap();
    format!("{} | {} | {}", badge.label, badge.message, badge.colour)
}

fn rating(report: &Report, name: &str) -> String {
    badge(report, name).split_once(" | ").unwrap().1.into()
}

/// A search of five minutes on each revision, with one finding.
fn shard(seed: u64) -> (String, Report) {
    let mut report = mended();
    set_status(&mut report, "resources.not-found-code", Status::Pass);
    set_status(&mut report, "stdio.survives-bad-input", Status::Fail);
    checks(&mut report, "stdio.survives-bad-input")
        .for_each(|check| check.reproducer = Some(format!("{seed}.toml").into()));
    report.runs.iter_mut().for_each(|run| (run.seed, run.fuzzed_seconds) = (seed, Some(300.0)));
    (format!("shard-{seed}"), report)
}

#[test]
fn a_badge_as_files() {
    let (_, overall) = &badge::all(&sample(), &|_| Vec::new())[0];
    assert_snapshot!(overall.endpoint() + &overall.svg());
}

#[test]
fn each_names_its_revisions_and_transport() {
    let report = with_hosts();
    assert!(badge(&report, "overall").starts_with("MCP 2025-11-25, 2026-07-28 · stdio | "));
    assert!(badge(&report, "2026-07-28").starts_with("MCP 2026-07-28 · stdio | "));
    let hosts =
        badge::all(&report, &|_| Vec::new()).into_iter().filter(|(name, _)| name.starts_with("hosts/"));
    assert_snapshot!(
        hosts.map(|(name, _)| format!("{name}: {}\n", badge(&report, &name))).collect::<String>()
    );
}

#[test]
fn a_badge_cannot_flatter() {
    let mut report = mended();
    assert_eq!(rating(&report, "overall"), "4/5, 1 warning | yellowgreen");
    set_status(&mut report, "resources.not-found-code", Status::Pass);
    assert_eq!(rating(&report, "overall"), "5/5 | brightgreen", "advice does not count");
    report.runs[1].partial = true;
    assert_eq!(rating(&report, "overall"), "5/5, partial | lightgrey");
    set_status(&mut report, "tools.input-schema-valid", Status::Fail);
    assert_eq!(rating(&report, "overall"), "4/5, 1 failure, partial | red", "a baselined failure counts");
    checks(&mut report, "tools.input-schema-valid")
        .for_each(|check| (check.baselined, check.allowed) = (None, true));
    assert_eq!(rating(&report, "overall"), "4/5, 1 failure, partial | red", "and so does an inherited one");
    report.error = Some("interrupted".into());
    assert_eq!(rating(&report, "overall"), "no verdict | lightgrey");
}

#[test]
fn the_badge_of_tools_is_green_only_if_each_worked() {
    let tools = |rows: &[[u64; 3]]| {
        let row = |(nth, [sent, succeeded, crashed]): (usize, &[u64; 3])| ToolCalls {
            name: nth.to_string(),
            sent: *sent,
            succeeded: *succeeded,
            crashed: *crashed,
            ..ToolCalls::default()
        };
        let mut report = mended();
        report.runs[0].calls = rows.iter().enumerate().map(row).collect();
        rating(&report, "tools")
    };
    assert_eq!(tools(&[[2, 2, 0], [2, 1, 0]]), "2 of 2 tools worked | brightgreen");
    assert_eq!(tools(&[[2, 2, 0], [0, 0, 0]]), "1 of 2 tools worked, 1 not called | yellowgreen");
    assert_eq!(tools(&[[2, 1, 1]]), "1 of 1 tool worked, 1 crashed | red");
    assert_eq!(tools(&[[2, 0, 0]]), "0 of 1 tool worked | red");
    assert_eq!(tools(&[[0, 0, 0]]), "0 of 1 tool worked, 1 not called | lightgrey");
    assert_eq!(tools(&[]), "not tested | lightgrey");
}

#[test]
fn shards_add_up_their_time_and_count_a_check_once() {
    let (one, merged) = (shard(1).1, merge((1..=4).map(shard).collect()));
    assert_eq!(badge(&one, "overall"), "MCP fuzz 2025-11-25, 2026-07-28 · stdio | 10 min, 1 finding | red");
    assert_eq!(rating(&merged, "fuzz"), "40 min, 1 finding | red");
    let text = terminal::render_plain(&merged, &Options::default());
    assert!(text.contains("Failed: 1 failure in 6 checks, after 40 min of fuzzing"), "{text}");
    assert!((1..=4).all(|seed| text.contains(&format!("{seed}.toml"))), "no case is lost: {text}");
}

#[test]
fn every_format_has_the_same_count() {
    let mut report = with_hosts();
    // A check that one revision fails and another passes is one check.
    checks(&mut report, "tools.shape").take(1).for_each(|check| check.status = Status::Fail);
    let grounds = "4 failures, 1 known failure, 1 warning in 7 checks";
    let page = html::render(&report).unwrap();
    for text in [&terminal::render_plain(&report, &Options::default()), &markdown::render(&report), &page] {
        assert!(text.contains(grounds), "{text}");
    }
    assert_eq!(rating(&report, "overall"), "1/7, 5 failures, 1 warning | red");
    assert!(page.contains(r#"<h3>Passed</h3> <span class="count">1</span>"#), "{page}");
}

#[test]
fn a_host_that_is_no_longer_judged_loses_its_badge() {
    let folder = tempfile::tempdir().unwrap();
    write_folder(&with_hosts(), folder.path()).unwrap();
    let hosts = || fs::read_dir(folder.path().join("badges/hosts")).unwrap().map(|it| it.unwrap().path());
    let not_tested = || hosts().filter(|it| fs::read_to_string(it).unwrap().contains("not tested")).count();
    assert_eq!(not_tested(), 0);
    write_folder(&sample(), folder.path()).unwrap();
    assert!(not_tested() > 0 && not_tested() == hosts().count());
}
