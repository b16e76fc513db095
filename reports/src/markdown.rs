//! GitHub-flavoured Markdown, for a job summary or a pull request.

use std::collections::BTreeSet;

use protocol::change::Change;
use protocol::report::{Report, Run};

use crate::answers::{Answer, Section, answers};
use crate::calls::{self, Table};
use crate::finding::{
    Finding, errors, findings, report_title, stale_message, subject_title, subjects, tally,
};
use crate::outcome::{Outcome, grounds};
use crate::tally::{COUNTING, Standing};
use crate::terminal::render_finding;
use crate::text::{distinct, lines, loggable};
use crate::{changes, hosts, loads};

pub fn render(report: &Report) -> String {
    blocks(report).join("\n")
}

/// The page as blocks, each of which ends in a line break and can stand alone.
pub(crate) fn blocks(report: &Report) -> Vec<String> {
    let outcome = Outcome::of(report, false);
    let mut blocks = vec![
        format!("## MCP conformance of {}\n", inline(&report_title(report))),
        format!("**{}**: {}.\n", outcome.title(), grounds(report)),
    ];
    let (subjects, findings) = (subjects(report), findings(report));
    let names_subjects = subjects.len() > 1;
    blocks.extend(overview(&answers(report, &findings)));
    blocks.extend(errors(report).iter().map(|error| preformatted(error)));
    if let Some(stale) = list(report.stale.iter().map(|entry| inline(&stale_message(entry)))) {
        blocks.extend(["### Stale baseline entries\n".into(), stale]);
    }
    for section in Section::ALL {
        let mut body = breaches(&section.breaches(&findings), names_subjects);
        for (title, runs) in &subjects {
            let table = match section {
                Section::Code => tools(&Table::of(runs)),
                Section::Hosts => host_verdicts(&hosts::Table::of(runs)),
                _ => None,
            };
            body.extend(table.iter().filter(|_| names_subjects).map(|_| format!("#### {}\n", inline(title))));
            body.extend(table);
        }
        if section == Section::Changes {
            body.extend(report.changes.iter().flat_map(|all| changes::by_kind(all)).map(changed));
        }
        blocks.extend((!body.is_empty()).then(|| format!("### {}\n", section.title())));
        blocks.extend(body);
    }
    let measured = report.runs.iter().filter(|run| !run.loads.is_empty());
    blocks.extend(measured.map(|run| measurements(run, names_subjects)));
    blocks.extend((!report.runs.is_empty()).then(|| runs(report)));
    let notes = distinct(report.runs.iter().flat_map(|run| &run.notes).chain(&report.notes));
    blocks.extend(list(notes.into_iter().map(|note| inline(note))));
    blocks
}

fn overview(answers: &[Answer]) -> Option<String> {
    list(answers.iter().map(|answer| format!("**{}** {}", answer.section.question(), inline(&answer.text))))
}

fn breaches(findings: &[&Finding], names_subjects: bool) -> Vec<String> {
    let mut blocks = Vec::new();
    for alike in findings.chunk_by(|a, b| a.standing == b.standing && a.is_inherited() == b.is_inherited()) {
        let inherited = if alike[0].is_inherited() { ", inherited" } else { "" };
        if alike[0].standing == Standing::Failed {
            blocks.extend(alike.iter().map(|finding| failure(finding, names_subjects)));
        } else {
            blocks.push(format!("#### {}{inherited}\n", alike[0].standing.heading()));
            blocks.extend(list(alike.iter().map(|finding| brief(finding, names_subjects))));
        }
    }
    blocks
}

/// `alike` are of one kind.
fn changed(alike: &[Change]) -> String {
    let line = |Change { name, message, runs, .. }: &Change| {
        let runs = if runs.is_empty() { String::new() } else { format!(" ({})", inline(&runs.join(", "))) };
        format!("**{}**: {}{runs}", inline(name), inline(message))
    };
    format!("#### {}\n\n{}", changes::summary(alike), list(alike.iter().map(line)).unwrap_or_default())
}

fn tools(table: &Table) -> Option<String> {
    let mut text = String::new();
    for (nth, row) in table.called().into_iter().enumerate() {
        if nth == 0 {
            text += &format!(
                "| {} | Never worked |\n| --- |{} --- |\n",
                calls::HEADINGS.join(" | "),
                " ---: |".repeat(5)
            );
        }
        let why_not = inline(row.why_not.as_deref().unwrap_or_default());
        text += &format!("| {} | {why_not} |\n", calls::cells(row).map(|cell| inline(&cell)).join(" | "));
    }
    text.extend(list(table.left_out().iter().map(|line| inline(line))).map(|list| format!("\n{list}")));
    (!table.is_empty()).then(|| text.trim_start().into())
}

fn host_verdicts(table: &hosts::Table) -> Option<String> {
    let rows: String = table
        .rows()
        .iter()
        .map(|(verdict, titles)| format!("| {verdict} | {} |\n", inline(titles)))
        .collect();
    let start = table.untried.map(|it| format!(" The start was {it}.")).unwrap_or_default();
    let context = table.context().map(|it| format!(" Context: {}.", inline(&it))).unwrap_or_default();
    (!table.is_empty()).then(|| {
        format!("| Verdict | Hosts |\n| --- | --- |\n{rows}\nThese are {}.{start}{context}\n", hosts::CAVEAT)
    })
}

fn runs(report: &Report) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let tallies: Vec<_> = report.runs.iter().map(|run| tally([run], report.strict)).collect();
    let columns =
        BTreeSet::from_iter(tallies.iter().flat_map(|tally| tally.parts()).map(|(standing, _)| standing));
    let titles =
        ["Subject", "Revision", "Transport"].into_iter().chain(columns.iter().map(|it| it.heading()));
    let mut table = row(titles.map(Into::into).collect());
    table += &format!("| --- | --- | --- |{}\n", " ---: |".repeat(columns.len()));
    for (run, tally) in report.runs.iter().zip(tallies) {
        let setting = [inline(&subject_title(run)), run.revision.to_string(), run.transport.to_string()];
        let counts = columns.iter().map(|&standing| tally.count(standing).to_string());
        table += &row(setting.into_iter().chain(counts).collect());
    }
    format!("### Runs\n\n{table}\n{COUNTING}\n")
}

fn measurements(run: &Run, names_subjects: bool) -> String {
    let subject = if names_subjects { format!("{} · ", inline(&subject_title(run))) } else { String::new() };
    let mut text = format!("### Under load: {subject}{} · {}\n\n", run.revision, run.transport);
    text += &format!("| {} |\n| --- |{}\n", loads::HEADINGS.join(" | "), " ---: |".repeat(4));
    for load in &run.loads {
        let mut cells = loads::cells(load).map(|cell| inline(&cell));
        cells[0].extend(loads::remark(load).map(|remark| format!(" ({remark})")));
        text += &format!("| {} |\n", cells.join(" | "));
    }
    format!("{text}\n{}\n", loads::footprint(run))
}

fn name(finding: &Finding, names_subjects: bool) -> String {
    let id = inline(&finding.check.id);
    let linked = finding.link().map_or_else(|| id.clone(), |link| format!("[{id}]({link})"));
    if names_subjects { format!("{linked} in {}", inline(&subject_title(finding.run))) } else { linked }
}

fn failure(finding: &Finding, names_subjects: bool) -> String {
    format!("#### Failure: {}\n\n{}", name(finding, names_subjects), preformatted(&render_finding(finding)))
}

fn brief(finding: &Finding, names_subjects: bool) -> String {
    let reason = finding.reason().map(|reason| format!("; known: {}", inline(reason))).unwrap_or_default();
    let inheritance =
        finding.inheritance_in_brief().map(|it| format!("; {}", inline(&it))).unwrap_or_default();
    format!(
        "{}: {} ({}{reason}{inheritance})",
        name(finding, names_subjects),
        inline(&finding.message()),
        finding.setting()
    )
}

fn list(items: impl Iterator<Item = String>) -> Option<String> {
    Some(items.map(|item| format!("- {item}\n")).collect::<String>()).filter(|list| !list.is_empty())
}

/// `<pre>` rather than a fence, which backticks in the text could close.
fn preformatted(text: &str) -> String {
    let body: String = lines(text).map(|line| entities(&loggable(&line)) + "\n").collect();
    format!("<pre>\n{body}</pre>\n")
}

fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Text in which nothing is markup, a link or the end of a table cell.
pub fn inline(text: &str) -> String {
    let mut escaped = String::new();
    for c in loggable(text.trim()).chars() {
        if r"\`*_~[]|#$:@".contains(c) || (escaped.is_empty() && "-+".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    entities(&escaped).replace("www.", r"www\.")
}
