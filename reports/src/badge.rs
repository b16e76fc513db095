//! Badges, as SVG and as shields.io endpoints. They read statuses alone, so no baseline improves one.

use std::collections::{HashMap, HashSet};

use protocol::report::{Report, Run, Status};
use protocol::text::counted;
use protocol::{Level, Revision};
use shields::{BadgeParams, render_badge_svg};

use crate::finding::{subject_title, subjects};

const NOT_TESTED: &str = "not tested";
/// The most characters of a subject's name that go into a file name.
const SLUG_LENGTH: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Badge {
    pub label: String,
    pub message: String,
    pub colour: &'static str,
}

/// Each badge of a report with its path, less the extension: `overall`, one per revision and, where there
/// are several subjects, the same again in a folder for each.
pub fn all(report: &Report) -> Vec<(String, Badge)> {
    let complete = report.error.is_none();
    let mut badges = set("", &report.runs.iter().collect::<Vec<_>>(), complete && report.unjudged.is_empty());
    let mut subjects = subjects(report);
    for unjudged in &report.unjudged {
        if !subjects.iter().any(|(title, _)| *title == unjudged.label) {
            subjects.push((unjudged.label.clone(), Vec::new()));
        }
    }
    if subjects.len() > 1 {
        let mut taken = HashSet::new();
        for (title, runs) in subjects {
            let mut folder = slug(&title);
            while !taken.insert(folder.clone()) {
                folder.push('_');
            }
            let judged = report.unjudged.iter().all(|unjudged| unjudged.label != title);
            badges.extend(set(&format!("{folder}/"), &runs, complete && judged));
        }
    }
    badges
}

fn set(folder: &str, runs: &[&Run], complete: bool) -> Vec<(String, Badge)> {
    let by_revision = Revision::ALL.iter().map(|&revision| {
        let runs: Vec<_> = runs.iter().copied().filter(|run| run.revision == revision).collect();
        let label = format!("MCP {revision}");
        let badge = match runs.is_empty() {
            true => Badge { label, message: NOT_TESTED.into(), colour: "lightgrey" },
            false => Badge::of(label, &runs, complete),
        };
        (format!("{folder}{revision}"), badge)
    });
    let overall = (format!("{folder}overall"), Badge::of("MCP conformance".into(), runs, complete));
    [overall].into_iter().chain(by_revision).collect()
}

fn slug(title: &str) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(SLUG_LENGTH).collect();
    if slug.is_empty() { "subject".into() } else { slug }
}

impl Badge {
    fn of(label: String, runs: &[&Run], complete: bool) -> Self {
        // A requirement counts once, with the worst status that any run gave it.
        let mut worst = HashMap::new();
        for run in runs {
            let judged = run.checks.iter().filter(|check| check.status != Status::Skip);
            for check in judged.filter(|check| check.level != Level::Advice) {
                let entry = worst.entry((subject_title(run), &check.id)).or_insert(check);
                *entry = std::cmp::min_by_key(*entry, check, |check| check.status);
            }
        }
        let (binding, others): (Vec<_>, Vec<_>) =
            worst.into_values().partition(|check| check.level == Level::Must || check.status == Status::Fail);
        if binding.is_empty() || !complete {
            return Self { label, message: "no verdict".into(), colour: "lightgrey" };
        }
        let passed = binding.iter().filter(|check| check.status == Status::Pass).count();
        let warnings = binding.iter().chain(&others).filter(|check| check.status == Status::Warn).count();
        let failed = binding.iter().any(|check| check.status == Status::Fail);
        let partial = runs.iter().any(|run| run.partial);

        let mut message = format!("{passed}/{}", binding.len());
        if warnings > 0 {
            message += &format!(", {}", counted(warnings, "warning"));
        }
        if partial {
            message += ", partial";
        }
        let colour = match (failed, partial, warnings) {
            (true, ..) => "red",
            (_, true, _) => "lightgrey",
            (_, _, 0) => "brightgreen",
            _ => "yellowgreen",
        };
        Self { label, message, colour }
    }

    pub fn is_tested(&self) -> bool {
        self.message != NOT_TESTED
    }

    pub fn svg(&self) -> String {
        let plain = BadgeParams::new(&self.label, &self.message);
        render_badge_svg(&BadgeParams { message_color: Some(self.colour), ..plain })
    }

    /// What <https://shields.io/badges/endpoint-badge> reads.
    pub fn endpoint(&self) -> String {
        let Self { label, message, colour } = self;
        format!(
            "{:#}\n",
            serde_json::json!({"schemaVersion": 1, "label": label, "message": message, "color": colour})
        )
    }
}
