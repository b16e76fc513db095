use insta::assert_snapshot;
use mcp_caliper_reports::terminal::{self, Options};
use mcp_caliper_reports::{Outcome, github, html, junit, markdown};
use protocol::Role;
use protocol::report::{Report, Status, ToolCalls};

use crate::{checks, mended, sample, set_status, with_everything, with_hosts};

#[test]
fn terminal() {
    assert_snapshot!(terminal::render_plain(&with_everything(), &Options::default()));
}

#[test]
fn hosts_are_a_few_lines_until_more_is_asked_for() {
    let mut report = with_hosts();
    report.runs.truncate(1);
    report.runs[0].checks.retain(|check| check.area() == "host");
    assert_eq!(Outcome::of(&report, false), Outcome::Failed);
    let [usual, verbose] = [false, true].map(|verbose| terminal::render_plain(&report, &Options { verbose }));
    assert_snapshot!(format!("{usual}\n--verbose:\n\n{verbose}\nMarkdown:\n\n{}", markdown::render(&report)));
    assert!(html::render(&report).unwrap().contains("9,000 of about 2,000 tokens in a result"));
}

#[test]
fn verbose_terminal_lists_passes_and_skips() {
    let text = terminal::render_plain(&sample(), &Options { verbose: true });
    assert!(text.contains("PASS  tools.shape"), "{text}");
    assert!(text.contains("SKIP  prompts.shape  the server declares no prompts"), "{text}");
    assert!(text.contains("known    fixed in the next release"), "{text}");
}

#[test]
fn the_table_of_tools_adds_up_runs_and_says_what_each_tool_lacks() {
    let row = |name: &str, [succeeded, refused, crashed]: [u64; 3], why_not: Option<&str>| ToolCalls {
        name: name.into(),
        sent: succeeded + refused + crashed,
        succeeded,
        refused,
        crashed,
        p50_ms: 1.5,
        why_not: why_not.map(Into::into),
        settings: (name == "find").then(|| "[tools.find]\narguments = { id = 0 }".into()),
    };
    let mut report = sample();
    report.runs[0].calls = vec![
        row("add", [0, 0, 0], Some("not called: it may change data")),
        row("find", [0, 4, 0], Some("no <b>such</b> note")),
        row("get", [0, 2, 0], Some("no <b>such</b> note")),
        row("list", [0, 1, 0], Some("not ready")),
        row("sum", [3, 0, 1], None),
    ];
    report.runs[1].calls = vec![row("list", [5, 0, 0], None)];
    let text = terminal::render_plain(&report, &Options::default());
    assert_snapshot!(text[text.find("  tool   ").unwrap()..text.find("\nProtocol").unwrap()]);
    let (page, summary) = (html::render(&report).unwrap(), markdown::render(&report));
    assert!(page.contains("[tools.find]") && page.contains("such") && !page.contains("<b>such"), "{page}");
    assert!(summary.contains("| find | 4 | 0 | 4 | 0 | 1.5 ms | no &lt;b&gt;such"), "{summary}");
}

#[test]
fn arrows_point_to_a_client_under_test() {
    let mut report = sample();
    report.runs.iter_mut().for_each(|run| run.subject.role = Role::Client);
    assert!(terminal::render_plain(&report, &Options::default()).contains("←   3 ms  {not json"));
}

#[test]
fn junit() {
    assert_snapshot!(junit::render(&sample()).unwrap());
}

#[test]
fn junit_of_an_empty_report_is_an_error() {
    assert!(junit::render(&Report::default()).unwrap().contains(r#"<error message="nothing was checked""#));
}

#[test]
fn markdown() {
    assert_snapshot!(markdown::render(&with_everything()));
}

#[test]
fn annotations() {
    assert_snapshot!(github::annotations(&with_everything()));
}

#[test]
fn html() {
    let page = html::render(&with_everything()).unwrap();
    assert_snapshot!(page[page.find("<body>").unwrap()..page.find("<script>").unwrap()]);
}

#[test]
fn exit_statuses() {
    let status = |report: &Report, strict| Outcome::of(report, strict).exit_status();
    assert_eq!(status(&sample(), false), 1);
    let mut report = mended();
    assert_eq!((status(&report, false), status(&report, true)), (0, 1));
    set_status(&mut report, "resources.not-found-code", Status::Pass);
    assert_eq!(status(&report, true), 0, "advice never fails");
    assert_eq!(status(&Report { error: Some("interrupted".into()), ..sample() }, false), 2);
    report.runs.iter_mut().flat_map(|run| &mut run.checks).for_each(|check| check.status = Status::Skip);
    assert_eq!(status(&report, false), 2, "nothing was checked");
}

#[test]
fn a_job_summary_stays_within_its_limit() {
    let mut report = sample();
    checks(&mut report, "stdio.survives-bad-input").for_each(|check| check.message = "x".repeat(600_000));
    let file = tempfile::NamedTempFile::new().unwrap();
    github::append_summary(&report, file.path()).unwrap();
    github::append_summary(&report, file.path()).unwrap();
    let summary = std::fs::read_to_string(file.path()).unwrap();
    assert!(summary.len() < 1 << 20);
    assert_eq!(summary.matches("**Failed**").count(), 2);
    assert_eq!(summary.matches("too long for a job summary").count(), 1);
}
