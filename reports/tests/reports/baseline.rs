use std::fs;

use mcp_caliper_reports::{Baseline, Outcome, Update};
use protocol::report::{Report, Status};
use tempfile::{NamedTempFile, TempPath};

use crate::{checks, mended, sample_path, set_status};

const IDS: &[&str] =
    &["progress.increases", "stdio.survives-bad-input", "tools.input-schema-valid", "prompts.shape"];

/// The sample, before any baseline.
fn sample() -> Report {
    let mut report = crate::sample();
    checks(&mut report, "tools.input-schema-valid").for_each(|check| check.baselined = None);
    report
}

fn sample_text() -> String {
    fs::read_to_string(sample_path("baseline-1.toml")).unwrap().replace("\r\n", "\n")
}

fn saved(text: &str) -> TempPath {
    let file = NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&file, text).unwrap();
    file
}

fn applied(text: &str, mut report: Report) -> Report {
    Baseline::read(&saved(text), IDS).unwrap().apply(&mut report);
    report
}

fn updated(text: &str, report: &Report) -> (Update, String) {
    let file = saved(text);
    let update = Baseline::read(&file, IDS).unwrap().update(report).unwrap();
    (update, fs::read_to_string(&file).unwrap())
}

#[test]
fn known_failures_do_not_fail_the_run_however_the_file_is_saved() {
    let clean = sample_text();
    for text in [clean.clone(), format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n"))] {
        let report = applied(&text, sample());
        assert_eq!(Outcome::of(&report, false), Outcome::Passed);
        assert_eq!(report.checks().filter(|check| check.status == Status::Fail).count(), 4);
    }
}

#[test]
fn an_entry_excuses_only_what_it_names() {
    let excused = |fields: &str| {
        let report = applied(&format!("[[known]]\nid = 'progress.increases'\n{fields}"), sample());
        report.checks().filter(|check| check.baselined.is_some()).count()
    };
    assert_eq!(excused(""), 2);
    assert_eq!(excused("revision = '2026-07-28'"), 1);
    assert_eq!(excused("transport = 'http'"), 0);
    assert_eq!(excused("subject = 'files'"), 0);
    assert_eq!(excused("key = 'search'"), 0, "export fails too");
    assert_eq!(excused("key = 'search'\n[[known]]\nid = 'progress.increases'\nkey = 'export'"), 2);
}

#[test]
fn an_entry_that_passes_fails_the_run_unless_flaky_or_untested() {
    let text = sample_text() + "[[known]]\nid = 'prompts.shape'\n";
    let report = applied(&text, mended());
    let stale: Vec<_> =
        report.stale.iter().map(|it| (&*it.id, it.place.rsplit(':').next().unwrap())).collect();
    assert_eq!(stale, [("progress.increases", "5"), ("tools.input-schema-valid", "16")]);
    assert_eq!(Outcome::of(&report, false), Outcome::Failed);
    assert_eq!(applied(&text, Report { error: Some("interrupted".into()), ..mended() }).stale, []);
}

#[test]
fn an_update_adds_entries_that_cover_no_pass() {
    let mut report = sample();
    checks(&mut report, "progress.increases").next().unwrap().others.clear();
    let (update, text) = updated("# Ours.\n", &report);
    assert_eq!(update, Update { added: 4, removed: 0 });
    insta::assert_snapshot!(text);
    assert_eq!(Outcome::of(&applied(&text, report.clone()), false), Outcome::Passed);
    assert_eq!(updated(&text, &report), (Update { added: 0, removed: 0 }, text));
}

#[test]
fn an_update_keeps_comments_and_line_endings() {
    let mut report = sample();
    set_status(&mut report, "progress.increases", Status::Pass);
    set_status(&mut report, "prompts.shape", Status::Fail);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let expected = sample_text()
        .replace("[[known]]\nid = \"progress.increases\" ", "")
        .replace("reason = \"progress restarts with each shard\"\n", "")
        + "\n[[known]]\nid = \"prompts.shape\"\n";
    assert_eq!(
        updated(&windows(&sample_text()), &report),
        (Update { added: 1, removed: 1 }, windows(&expected))
    );
}

#[test]
fn a_wrong_baseline_is_refused_with_its_line() {
    let error = |text| {
        let file = saved(text);
        Baseline::read(&file, IDS).unwrap_err().to_string().replace(file.to_str().unwrap(), "")
    };
    assert_eq!(
        error("\n[[known]]\nid = 'progres.increase'"),
        r#":2: no requirement matches "progres.increase"; the nearest is progress.increases"#
    );
    assert!(
        error("[[known]]\nid = 'prompts.shape'\nflakey = true").starts_with(":3: unknown field `flakey`")
    );
    assert!(error("[[known]]\nid = 'prompts.shape'\nrevision = '2025'").starts_with(":3: unknown revision"));
    assert!(error("[[known]]\nid = 'prompts").starts_with(":2: "));
    assert!(error("format = 2\n[other]").contains("upgrade mcp-caliper"));
}
