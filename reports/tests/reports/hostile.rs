//! A subject's text stays text in every format.

use std::fs;
use std::process::Command;

use mcp_caliper_reports::terminal::{self, Options};
use mcp_caliper_reports::{badge, changes, github, html, junit, markdown};
use protocol::report::{Report, StaleEntry, Unjudged};
use serde_json::Value;

use crate::{mended, with_everything};

const HOSTILE: &str = "::error::a\n::error::b ##[error]c </pre><script>document.title='owned'</script>\"'>\
    <img src=x onerror=\"document.title='owned'\"> ]]> | ``` [d](javascript:e) \0 \x1b[31m \r \u{202e} \u{ffff} %0A";

/// The sample with the hostile text in every string that is not one of a fixed set.
fn hostile() -> Report {
    fn poison(value: &mut Value) {
        const FIXED: [&str; 10] = [
            "layer",
            "kind",
            "role",
            "from",
            "revision",
            "transport",
            "level",
            "status",
            "verdict",
            "effect",
        ];
        match value {
            Value::String(text) => text.insert_str(0, HOSTILE),
            Value::Array(items) => items.iter_mut().for_each(poison),
            Value::Object(fields) => {
                fields
                    .iter_mut()
                    .filter(|(key, _)| !FIXED.contains(&key.as_str()))
                    .for_each(|(_, it)| poison(it));
            }
            _ => {}
        }
    }
    let mut report = with_everything();
    report.error = Some(String::new());
    report.runs[1].label = Some(String::new());
    report.stale.push(StaleEntry { id: String::new(), key: Some(String::new()), place: String::new() });
    report.unjudged.push(Unjudged { label: "x".into(), error: String::new() });
    let mut json = serde_json::to_value(report).unwrap();
    poison(&mut json);
    serde_json::from_value(json).unwrap()
}

fn assert_visible(text: &str) {
    let hidden = |c: char| c != '\n' && (c.is_control() || ['\u{202e}', '\u{ffff}'].contains(&c));
    assert_eq!(text.chars().find(|&c| hidden(c)), None);
    assert!(text.contains(r"x00") && text.contains(r"x1b"), "the escapes are shown, not dropped");
}

fn assert_no_workflow_command(text: &str) {
    assert_eq!(text.lines().find(|line| line.trim_start().starts_with("::") || line.contains("##[")), None);
}

#[test]
fn in_the_terminal() {
    for verbose in [false, true] {
        let text = terminal::render_plain(&hostile(), &Options { verbose });
        assert_visible(&text);
        assert_no_workflow_command(&text);
    }
    let changes = terminal::render_changes(&changes::between(&mended(), &hostile()), true);
    assert!(changes.contains(r"\x00 \x1b[31m") && !changes.contains('\0'));
    assert_no_workflow_command(&changes);
}

#[test]
fn in_junit() {
    let xml = junit::render(&hostile()).unwrap();
    assert_visible(&xml);
    assert!(!xml.contains("<script") && !xml.contains("]]>"));
    assert_eq!(quick_junit::Report::deserialize_from_str(&xml).unwrap().test_suites.len(), 3);
}

#[test]
fn in_markdown() {
    let text = markdown::render(&hostile());
    assert_visible(&text);
    assert_no_workflow_command(&text);
    assert!(!text.contains("<script") && !text.contains("<img"));
    let prose: String = text.split("<pre>").map(|part| part.rsplit("</pre>").next().unwrap()).collect();
    let markup = prose.replace(r"\\", "").replace(r"\|", "").replace(r"\`", "").replace(r"\]", "");
    assert!(!markup.contains('`') && !markup.contains("]("), "{markup}");
    let cells: Vec<_> =
        markup.lines().filter(|line| line.contains('|')).map(|row| row.matches('|').count()).collect();
    assert_eq!(cells, [&[3; 5][..], &[10; 4]].concat());
}

#[test]
fn in_annotations() {
    let commands = github::annotations(&hostile());
    assert_visible(&commands);
    assert!(commands.contains("%250A") && !commands.contains("##["));
    assert!(
        commands
            .lines()
            .all(|line| line.starts_with("::error title=") || line.starts_with("::warning title="))
    );
    assert_eq!(commands.lines().count(), 9);
}

#[test]
fn in_badges_and_their_paths() {
    for (path, badge) in badge::all(&hostile(), &|_| Vec::new()) {
        assert!(path.chars().all(|c| c.is_ascii_alphanumeric() || "-_/".contains(c)), "{path}");
        let svg = badge.svg();
        assert!(
            !svg.contains("<script") && !svg.contains("</pre") && !svg.contains(char::is_control),
            "{svg}"
        );
    }
}

#[test]
fn in_html() {
    let page = html::render(&hostile()).unwrap();
    assert_visible(&page);
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!page.contains("<img") && !page.contains("href=\"::"));
}

/// Uses the page as a reader would, and leaves what it saw in an element.
const DRIVER: &str = r##"<script>
const seen = () => all(".finding").filter((finding) => finding.checkVisibility()).length;
const steps = [document.title === "owned", document.images.length, seen()];
form.elements.text.value = "traceback";
form.dispatchEvent(new Event("input"));
steps.push(seen());
document.querySelector("#matrix .total a[data-run='1']").click();
steps.push(seen());
form.reset();
steps.push(seen());
document.body.textContent = "steps: " + steps.join(" ") + ".";
</script>"##;

#[test]
#[ignore = "needs chromium on PATH"]
fn in_a_browser() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("index.html");
    fs::write(&page, html::render(&hostile()).unwrap() + DRIVER).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(&page).unwrap()) == 0 {
        chromium.arg("--no-sandbox"); // it refuses to start as root otherwise
    }
    let profile = format!("--user-data-dir={}", folder.path().join("profile").display());
    let dom = String::from_utf8(chromium.arg(profile).arg(&page).output().unwrap().stdout).unwrap();
    let steps = dom.rsplit_once("steps: ").and_then(|(_, rest)| rest.split_once('.'));
    assert_eq!(steps.map(|(steps, _)| steps), Some("false 0 7 1 4 7"));
}
