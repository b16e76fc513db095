//! Badges, as SVG and as shields.io endpoints. They read statuses alone, so neither a baseline nor
//! `--allow-inherited` improves one.

use std::collections::HashSet;

use protocol::Revision;
use protocol::hosts::Support;
use protocol::report::{Report, Run, Status};
use protocol::text::{clip, counted};
use shields::{BadgeParams, render_badge_svg};

use crate::calls::Totals;
use crate::finding::{Finding, findings_in, setting, subjects};
use crate::hosts;
use crate::outcome::time_fuzzed;
use crate::tally::{Standing, Tally};
use crate::text::visible;

const NOT_TESTED: &str = "not tested";
const RED: &str = "red";
const GREY: &str = "lightgrey";
const YELLOW_GREEN: &str = "yellowgreen";
const GREEN: &str = "brightgreen";
/// The most characters of a subject's name that go into a file name.
const SLUG_LENGTH: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Badge {
    pub label: String,
    pub message: String,
    pub colour: &'static str,
}

/// A message and its colour.
type Rating = (String, &'static str);

/// Each badge of a report with its path, less the extension. Where there are several subjects, each has the same
/// again in a folder. `earlier` names the badges that a folder of hosts has from before.
pub fn all(report: &Report, earlier: &dyn Fn(&str) -> Vec<String>) -> Vec<(String, Badge)> {
    let complete = report.error.is_none();
    let in_folder = |folder: &str, runs: &[&Run], complete| {
        let badges = set(runs, complete, &earlier(&format!("{folder}hosts"))).into_iter();
        badges.map(|(name, badge)| (format!("{folder}{name}"), badge)).collect::<Vec<_>>()
    };
    let mut badges = in_folder("", &Vec::from_iter(&report.runs), complete && report.unjudged.is_empty());
    let mut subjects = subjects(report);
    for unjudged in &report.unjudged {
        if !subjects.iter().any(|(title, _)| *title == unjudged.label) {
            subjects.push((unjudged.label.clone(), Vec::new()));
        }
    }
    if subjects.len() > 1 {
        let mut taken = HashSet::from(["hosts".to_owned()]);
        for (title, runs) in subjects {
            let mut folder = slug(&title);
            while !taken.insert(folder.clone()) {
                folder.push('_');
            }
            let judged = report.unjudged.iter().all(|unjudged| unjudged.label != title);
            badges.extend(in_folder(&format!("{folder}/"), &runs, complete && judged));
        }
    }
    badges
}

fn set(runs: &[&Run], complete: bool, earlier_hosts: &[String]) -> Vec<(String, Badge)> {
    let those =
        |is_it: &dyn Fn(&Run) -> bool| runs.iter().copied().filter(|run| is_it(run)).collect::<Vec<_>>();
    let searches = those(&|run| run.fuzzed_seconds.is_some());
    let only_searches = !runs.is_empty() && searches.len() == runs.len();
    let checks = |runs: &[&Run]| match only_searches {
        true => Badge::of("MCP fuzz", runs, complete, search(runs)),
        false => Badge::of("MCP", runs, complete, conformance(runs)),
    };
    let mut badges = vec![("overall".into(), checks(runs))];
    for &revision in Revision::ALL {
        let runs = those(&|run| run.revision == revision);
        let badge = if runs.is_empty() { Badge::not_tested(&revision.to_string()) } else { checks(&runs) };
        badges.push((revision.to_string(), badge));
    }
    let callers = those(&|run| !run.calls.is_empty());
    for (name, runs, rating) in [("fuzz", &searches, search(&searches)), ("tools", &callers, tools(&callers))]
    {
        let badge = Badge::of(&format!("MCP {name}"), runs, complete, rating);
        badges.push((name.into(), if runs.is_empty() { Badge::not_tested(name) } else { badge }));
    }
    let table = hosts::Table::of(runs);
    for host in &table.hosts {
        let colour = match host.verdict {
            Support::Rejected => RED,
            Support::Degraded => YELLOW_GREEN,
            Support::Works => GREEN,
        };
        let runs = those(&|run| run.hosts.iter().any(|it| it.name == host.name));
        let (title, rating) = (
            format!("MCP in {}", visible(&clip(&host.title, SLUG_LENGTH))),
            (host.verdict.to_string(), colour),
        );
        badges
            .push((format!("hosts/{}", slug(&host.name)), Badge::of(&title, &runs, complete, Some(rating))));
    }
    let gone = earlier_hosts.iter().filter(|name| table.hosts.iter().all(|host| slug(&host.name) != **name));
    badges.extend(gone.map(|name| (format!("hosts/{name}"), Badge::not_tested(&format!("in {name}")))));
    badges
}

fn has_failed(finding: &Finding) -> bool {
    finding.sightings.iter().any(|(_, check)| check.status == Status::Fail)
}

/// The findings that fail, and those that warn.
fn breaches(findings: &[Finding]) -> (usize, usize) {
    let breaches = findings.iter().filter(|finding| finding.standing <= Standing::Warned);
    let failures = breaches.clone().filter(|finding| has_failed(finding)).count();
    (failures, breaches.count() - failures)
}

fn colour((failures, warnings): (usize, usize)) -> &'static str {
    match (failures, warnings) {
        (0, 0) => GREEN,
        (0, _) => YELLOW_GREEN,
        _ => RED,
    }
}

fn conformance(runs: &[&Run]) -> Option<Rating> {
    let findings = findings_in(runs.iter().copied(), false);
    let (tally, (failures, warnings)) = (Tally::from_iter(&findings), breaches(&findings));
    let mut message = format!("{}/{}", tally.count(Standing::Passed), tally.checks());
    for (count, noun) in [(failures, "failure"), (warnings, "warning")] {
        message.extend((count > 0).then(|| format!(", {}", counted(count, noun))));
    }
    (tally.checks() > 0).then_some((message, colour((failures, warnings))))
}

fn search(runs: &[&Run]) -> Option<Rating> {
    let (failures, warnings) = breaches(&findings_in(runs.iter().copied(), false));
    let found =
        if failures + warnings == 0 { "no findings".into() } else { counted(failures + warnings, "finding") };
    let time = time_fuzzed(runs.iter().copied()).filter(|_| runs.iter().any(|run| run.sent > 0))?;
    Some((format!("{time}, {found}"), colour((failures, warnings))))
}

fn tools(runs: &[&Run]) -> Option<Rating> {
    let totals @ Totals { listed, worked, crashed, not_called } = Totals::of(runs.iter().copied())?;
    let colour = match worked {
        _ if crashed > 0 => RED,
        0 if not_called == listed => GREY,
        0 => RED,
        _ => colour((0, listed - worked)),
    };
    Some((totals.to_string(), colour))
}

fn slug(title: &str) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(SLUG_LENGTH).collect();
    if slug.is_empty() { "subject".into() } else { slug }
}

impl Badge {
    /// `complete` is whether the command came to its end.
    fn of(title: &str, runs: &[&Run], complete: bool, rating: Option<Rating>) -> Self {
        let label = format!(
            "{title} {}",
            if runs.is_empty() { "conformance".into() } else { setting(runs.iter().copied()) }
        );
        let (message, colour) = match rating.filter(|_| complete) {
            None => ("no verdict".into(), GREY),
            Some((message, colour)) if runs.iter().any(|run| run.partial) => {
                (message + ", partial", if colour == RED { RED } else { GREY })
            }
            Some(rating) => rating,
        };
        Self { label, message, colour }
    }

    fn not_tested(what: &str) -> Self {
        Self { label: format!("MCP {what}"), message: NOT_TESTED.into(), colour: GREY }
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
