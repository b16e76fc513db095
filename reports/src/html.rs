//! One self-contained page. Its markup, style and script are in `templates/`.

use askama::Template;
use protocol::change::Change;
use protocol::report::{Evidence, Report, Run};
use protocol::text::grouped;

use crate::answers::{Answer, Section, answers};
use crate::calls::{self, Table};
use crate::finding::{
    Direction, Finding, errors, findings, findings_in, report_title, run_title, setting, stale_message,
    subject_title, subjects,
};
use crate::outcome::{Outcome, grounds};
use crate::tally::{COUNTING, Standing, Tally};
use crate::text::{distinct, visible_lines};
use crate::{changes, hosts, loads};

/// With more runs than this, the matrix takes the page's whole width.
const NARROW_MATRIX: usize = 3;

pub fn render(report: &Report) -> askama::Result<String> {
    // The template escapes markup, which leaves the characters that are invisible.
    Ok(visible_lines(&Page::of(report).render()?.replace('\t', "    ")))
}

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
struct Page<'a> {
    report: &'a Report,
    outcome: Outcome,
    subjects: Vec<(String, Vec<&'a Run>)>,
    /// The matrix's columns: the runs, with those of one subject side by side.
    columns: Vec<&'a Run>,
    answers: Vec<Answer>,
    findings: Vec<Finding<'a>>,
    /// Those of each column by itself.
    by_column: Vec<Vec<Finding<'a>>>,
}

/// The checks of one area in one run.
struct Cell {
    tally: Tally,
}

impl<'a> Page<'a> {
    fn of(report: &'a Report) -> Self {
        let subjects = subjects(report);
        let columns: Vec<_> = subjects.iter().flat_map(|(_, runs)| runs.clone()).collect();
        let findings = findings(report);
        let by_column = columns.iter().map(|run| findings_in([*run], report.strict)).collect();
        Self {
            report,
            outcome: Outcome::of(report, false),
            subjects,
            columns,
            answers: answers(report, &findings),
            findings,
            by_column,
        }
    }

    fn changes(&self) -> Vec<(Standing, &[Change])> {
        let kinds = self.report.changes.iter().flat_map(|all| changes::by_kind(all));
        kinds.map(|alike| (changes::tone(alike[0].kind), alike)).collect()
    }

    fn title(&self) -> String {
        report_title(self.report)
    }

    fn runs_title(&self) -> String {
        setting(&self.report.runs)
    }

    fn tone(&self) -> &'static str {
        match self.outcome {
            Outcome::Passed => "pass",
            Outcome::Failed => "fail",
            Outcome::NoVerdict => "warn",
        }
    }

    fn grounds(&self) -> String {
        grounds(self.report)
    }

    fn problems(&self) -> Vec<String> {
        errors(self.report).into_iter().chain(self.report.stale.iter().map(stale_message)).collect()
    }

    fn notes(&self) -> Vec<String> {
        let of_runs = self.report.runs.iter().flat_map(|run| {
            let lead = if self.is_comparison() { format!("{}: ", subject_title(run)) } else { String::new() };
            run.notes.iter().map(move |note| format!("{lead}{note}"))
        });
        distinct(self.report.notes.iter().cloned().chain(of_runs))
    }

    fn tables(&self) -> Vec<(&str, Table)> {
        let tables = self.subjects.iter().map(|(title, runs)| (title.as_str(), Table::of(runs)));
        tables.filter(|(_, table)| !table.is_empty()).collect()
    }

    fn host_tables(&self) -> Vec<(&str, hosts::Table<'a>)> {
        let tables = self.subjects.iter().map(|(title, runs)| (title.as_str(), hosts::Table::of(runs)));
        tables.filter(|(_, table)| !table.is_empty()).collect()
    }

    fn number(&self, number: &usize) -> String {
        grouped(*number)
    }

    fn is_comparison(&self) -> bool {
        self.subjects.len() > 1
    }

    fn is_wide(&self) -> bool {
        self.columns.len() > NARROW_MATRIX
    }

    /// The checks that found nothing.
    fn rest(&self) -> Vec<(Standing, Vec<&Finding<'a>>)> {
        let of = |standing| {
            (standing, self.findings.iter().filter(|it| it.standing == standing).collect::<Vec<_>>())
        };
        let rest = Standing::ALL.into_iter().filter(|standing| !standing.is_breach()).map(of);
        rest.filter(|(_, alike)| !alike.is_empty()).collect()
    }

    /// The standings that the filter offers.
    fn standings(&self) -> Vec<Standing> {
        Tally::from_iter(&self.findings).parts().map(|(it, _)| it).collect()
    }

    fn areas(&self) -> Vec<&'a str> {
        distinct(self.report.checks().map(|check| check.area()))
    }

    /// The areas in which some run judged something, each with a cell for every run.
    fn rows(&self) -> Vec<(&'a str, Vec<Cell>)> {
        let rows = self.areas().into_iter().map(|area| (area, self.cells(Some(area))));
        rows.filter(|(_, cells)| cells.iter().any(|cell| cell.tally.checks() > 0)).collect()
    }

    fn cells(&self, area: Option<&str>) -> Vec<Cell> {
        let is_counted = |it: &&Finding| {
            it.standing != Standing::Advised && area.is_none_or(|area| it.check.area() == area)
        };
        let cell = |findings: &Vec<Finding>| Cell { tally: findings.iter().filter(is_counted).collect() };
        self.by_column.iter().map(cell).collect()
    }

    fn column_title(&self, run: &Run) -> String {
        if self.is_comparison() {
            format!("{} · {}", subject_title(run), run_title(run))
        } else {
            run_title(run)
        }
    }

    /// The numbers of the columns in which a finding was made, for the filter.
    fn columns_of(&self, finding: &Finding) -> String {
        let seen = |run: &Run| finding.sightings.iter().any(|&(seen, _)| std::ptr::eq(seen, run));
        let columns = self.columns.iter().enumerate().filter(|(_, run)| seen(run));
        columns.map(|(index, _)| index.to_string()).collect::<Vec<_>>().join(" ")
    }

    fn setting(&self, finding: &Finding) -> String {
        let subject =
            if self.is_comparison() { format!("{} · ", subject_title(finding.run)) } else { String::new() };
        format!("{} · {subject}{}", finding.level(), finding.setting())
    }

    /// A step's class in the style sheet, and its words for a screen reader.
    fn step(&self, quote: &Evidence, run: &Run) -> (&'static str, String) {
        match Direction::of(quote, run) {
            Direction::ToSubject => ("to", format!("to the {}", run.subject.role)),
            Direction::FromSubject => ("from", format!("from the {}", run.subject.role)),
            Direction::Event => ("event", "event".into()),
        }
    }
}

impl Cell {
    fn tone(&self) -> &'static str {
        self.tally.worst().unwrap_or(Standing::Skipped).tag()
    }

    fn text(&self) -> String {
        match self.tally.checks() {
            0 => "–".into(),
            judged => format!("{}/{judged}", self.tally.count(Standing::Passed)),
        }
    }
}
