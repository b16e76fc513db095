//! The readers of users' files: cases, settings, baselines and saved reports.

use fuzzer::Case;
use protocol::report::Report;
use protocol::settings::Settings;
use reports::{Baseline, badge, html, junit, markdown, merge, read_json, terminal};

/// Each reader gets the same file. What it accepts can be used, and what it refuses has a message.
pub fn files(input: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("input.toml");
    std::fs::write(&path, input).expect("a temporary file");
    if let Some(case) = accepted(Case::load(&path)) {
        case.steps.iter().filter_map(|step| step.message()).for_each(|send| drop(send.bytes()));
        let saved = case.save(folder.path(), "saved").expect("a case can be saved");
        assert_eq!(Case::load(&saved).expect("a saved case opens"), case);
    }
    accepted(String::from_utf8_lossy(input).parse::<Settings>());
    accepted(Baseline::read(&path, &["robustness.stays-up", "jsonrpc.request-answered"]));
    if let Some(report) = accepted(read_json(&path)) {
        render(&merge(vec![("a".into(), report.clone()), ("b".into(), report)]));
    }
}

fn accepted<T>(read: Result<T, impl ToString>) -> Option<T> {
    read.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()
}

fn render(report: &Report) {
    let plain = terminal::render_plain(report, &terminal::Options::default());
    assert!(!plain.contains('\u{1b}'), "a subject's escape sequence reaches the terminal");
    html::render(report).expect("any report is a page");
    junit::render(report).expect("any report is JUnit");
    markdown::render(report);
    badge::all(report, &|_| Vec::new()).iter().for_each(|(_, badge)| drop((badge.svg(), badge.endpoint())));
}
