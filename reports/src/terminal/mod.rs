//! A report for the terminal: four answers, then a section for each. A failure is shown in full, a warning on one
//! line, and the rest as counts.
//!
//! The text is coloured with ANSI escapes; print it through `anstream`, which drops them where they are not
//! wanted.

mod changes;
mod finding;
mod hosts;
mod runs;
mod tools;

use anstyle::{AnsiColor, Style};
use protocol::change::Change;
use protocol::report::{Report, Run};
use protocol::text::clip;

use crate::answers::{Answer, Section, answers};
use crate::calls::Table;
use crate::finding::{Finding, errors, findings, report_title, setting, stale_message, subjects};
use crate::outcome::{Outcome, grounds};
use crate::tally::Standing;
use crate::text::{distinct, lines, loggable};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

const INDENT: &str = "      ";
/// How much of a message fits the one line of a warning.
const BRIEF_MESSAGE: usize = 240;
/// How much of one line of a subject's stderr is shown.
const LONGEST_LINE: usize = 500;
const SCREEN_LINES: usize = 50;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Show warnings in full, and list passes and skips.
    pub verbose: bool,
}

pub fn render(report: &Report, options: &Options) -> String {
    Screen { verbose: options.verbose, coloured: true, ..Screen::default() }.report(report)
}

/// As [`render`], without colours.
pub fn render_plain(report: &Report, options: &Options) -> String {
    Screen { verbose: options.verbose, ..Screen::default() }.report(report)
}

/// One finding in full, without colours.
pub(crate) fn render_finding(finding: &Finding) -> String {
    let mut screen = Screen { verbose: true, ..Screen::default() };
    screen.full(finding);
    screen.text
}

/// What changed between two reports, a line each.
pub fn render_changes(all: &[Change], coloured: bool) -> String {
    let mut screen = Screen { coloured, ..Screen::default() };
    screen.changes(all, true);
    screen.gap();
    screen.put(if crate::changes::fail(all) { RED } else { GREEN }.bold(), "Changes");
    screen.put(PLAIN, &format!(": {}", crate::changes::summary(all))).end();
    screen.text
}

fn style(standing: Standing) -> Style {
    match standing {
        Standing::Failed => RED,
        Standing::Known | Standing::Warned => YELLOW,
        Standing::Advised => CYAN,
        Standing::Passed | Standing::Followed => GREEN,
        Standing::Skipped => DIM,
    }
}

#[derive(Default)]
struct Screen {
    text: String,
    verbose: bool,
    coloured: bool,
    names_subjects: bool,
}

impl Screen {
    fn report(mut self, report: &Report) -> String {
        let (subjects, findings) = (subjects(report), findings(report));
        let answers = answers(report, &findings);
        self.names_subjects = subjects.len() + report.unjudged.len() > 1;
        if !answers.is_empty() {
            self.put(BOLD, &report_title(report)).put(DIM, &format!("  {}", setting(&report.runs))).end();
            self.answers(&answers);
        }
        let runs = subjects.first().filter(|_| !self.names_subjects).map_or(&[][..], |(_, runs)| runs);
        Section::ALL.into_iter().for_each(|section| self.section(section, report, runs, &findings));
        self.gap();
        for entry in &report.stale {
            self.tag(RED, "stale").put(PLAIN, &stale_message(entry)).end();
        }
        self.errors(report);
        if self.names_subjects {
            self.subject_rows(report, &subjects);
        } else {
            self.run_rows(runs, report.strict);
        }
        self.notes(&report.notes);
        // The reader of a long report is left at its end.
        if self.text.lines().count() > SCREEN_LINES {
            self.gap();
            self.answers(&answers);
        }
        self.gap();
        self.verdict(report);
        self.text
    }

    fn answers(&mut self, answers: &[Answer]) {
        for Answer { section, tone, text } in answers {
            self.put(style(*tone).bold(), &format!("  {:<11}", section.title())).put(PLAIN, text).end();
        }
    }

    /// `runs` are those of the only subject. A section with nothing to show has no heading.
    fn section(&mut self, section: Section, report: &Report, runs: &[&Run], findings: &[Finding]) {
        let mut body = Self { text: String::new(), ..*self };
        section.breaches(findings).into_iter().for_each(|finding| body.breach(finding));
        match section {
            Section::Code => body.tools(&Table::of(runs)),
            Section::Hosts => body.hosts(runs),
            Section::Changes => body.changes(report.changes.as_deref().unwrap_or_default(), self.verbose),
            Section::Protocol => {}
        }
        if self.verbose {
            body.gap();
            findings
                .iter()
                .filter(|it| section.holds(it) && !it.standing.is_breach())
                .for_each(|it| body.brief(it));
        }
        if !body.text.is_empty() {
            self.gap();
            self.put(BOLD.underline(), section.title()).end();
            self.text += &body.text;
        }
    }

    /// The one way onto the screen, so that all text is made inert.
    fn put(&mut self, style: Style, text: &str) -> &mut Self {
        let style = if self.coloured { style } else { PLAIN };
        self.text += &format!("{style}{}{style:#}", loggable(text));
        self
    }

    fn end(&mut self) {
        self.text.push('\n');
    }

    fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.end();
        }
    }

    fn tag(&mut self, style: Style, tag: &str) -> &mut Self {
        self.put(style.bold(), &format!("{:<5}", tag.to_uppercase())).put(PLAIN, " ")
    }

    fn field(&mut self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        for (index, value) in values.into_iter().enumerate() {
            let name = if index == 0 { name } else { "" };
            self.put(DIM, &format!("{INDENT}{name:<9}")).put(PLAIN, value.as_ref()).end();
        }
    }

    fn errors(&mut self, report: &Report) {
        for error in errors(report) {
            self.gap();
            self.put(RED.bold(), "error:").put(PLAIN, " ");
            for (index, line) in lines(&error).enumerate() {
                self.put(PLAIN, if index == 0 { "" } else { "       " })
                    .put(PLAIN, &clip(&line, LONGEST_LINE))
                    .end();
            }
        }
    }

    fn notes<'a>(&mut self, notes: impl IntoIterator<Item = &'a String>) {
        for line in distinct(notes).into_iter().flat_map(|note| lines(note)) {
            self.put(PLAIN, "  ").put(DIM, &line).end();
        }
    }

    fn verdict(&mut self, report: &Report) {
        let outcome = Outcome::of(report, false);
        let style = if outcome == Outcome::Passed { GREEN } else { RED };
        self.put(style.bold(), outcome.title()).put(PLAIN, &format!(": {}", grounds(report))).end();
    }
}
