//! The four things that a reader wants to know, which are also the sections of a report.

use protocol::Role;
use protocol::hosts::Support;
use protocol::layer::Layer;
use protocol::report::{Report, Run};
use protocol::text::joined;

use crate::calls::Totals;
use crate::finding::Finding;
use crate::tally::{Standing, Tally};
use crate::text::distinct;
use crate::{changes, hosts};

/// How many hosts that reject the server are named.
const HOSTS_NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Code,
    Hosts,
    Changes,
    Protocol,
}

impl Section {
    pub const ALL: [Self; 4] = [Self::Code, Self::Hosts, Self::Changes, Self::Protocol];

    pub fn title(self) -> &'static str {
        match self {
            Self::Code => "Your code",
            Self::Hosts => "Hosts",
            Self::Changes => "Changes",
            Self::Protocol => "Protocol",
        }
    }

    pub fn question(self) -> &'static str {
        match self {
            Self::Code => "Does your own code work?",
            Self::Hosts => "Will it work in hosts?",
            Self::Changes => "Did this release break a caller?",
            Self::Protocol => "Does it follow the protocol?",
        }
    }

    /// Its id in the page.
    #[cfg(feature = "formats")]
    pub fn anchor(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Hosts => "hosts",
            Self::Changes => "changes",
            Self::Protocol => "protocol",
        }
    }

    pub fn holds(self, finding: &Finding) -> bool {
        self == match finding.check.layer {
            Layer::Application => Self::Code,
            Layer::Host => Self::Hosts,
            Layer::Protocol => Self::Protocol,
        }
    }

    pub fn breaches<'f, 'a>(self, findings: &'f [Finding<'a>]) -> Vec<&'f Finding<'a>> {
        findings.iter().filter(|finding| self.holds(finding) && finding.standing.is_breach()).collect()
    }
}

pub struct Answer {
    pub section: Section,
    /// The standing whose colour it takes.
    pub tone: Standing,
    pub text: String,
}

/// One for each section that has something to say. For a check of a server, that is all four.
pub fn answers(report: &Report, findings: &[Finding]) -> Vec<Answer> {
    let is_a_check =
        |run: &Run| run.subject.role == Role::Server && run.inventory.is_some() && run.loads.is_empty();
    let answer = |section: Section| {
        let own: Vec<_> = findings.iter().filter(|finding| section.holds(finding)).collect();
        let (answer, lacking) = match section {
            Section::Code => (code(report, &own), "not checked"),
            Section::Hosts => (hosts(report, &own), "not judged"),
            Section::Changes => (changes(report), "not compared with an earlier report"),
            Section::Protocol => (protocol(&own), "not checked"),
        };
        let lacking = report.runs.iter().any(is_a_check).then(|| (Standing::Skipped, lacking.into()));
        answer.or(lacking).map(|(tone, text)| Answer { section, tone, text })
    };
    Section::ALL.into_iter().filter_map(answer).collect()
}

fn tally(findings: &[&Finding]) -> Tally {
    findings.iter().copied().collect()
}

/// Advice takes nothing from a pass.
fn tone(tally: Tally) -> Standing {
    tally.worst().filter(|worst| *worst < Standing::Advised).unwrap_or(Standing::Passed)
}

fn code(report: &Report, findings: &[&Finding]) -> Option<(Standing, String)> {
    let (tally, totals) = (tally(findings), Totals::of(&report.runs));
    let is_doubtful = totals.is_some_and(|it| it.worked == 0 || it.worked + it.not_called < it.listed);
    let found =
        tally.breaches().or_else(|| (tally.has_a_verdict() && !is_doubtful).then(|| "nothing wrong".into()));
    let parts: Vec<_> = found.into_iter().chain(totals.map(|totals| totals.to_string())).collect();
    let tone = if is_doubtful { tone(tally).min(Standing::Warned) } else { tone(tally) };
    (!parts.is_empty()).then(|| (tone, parts.join("; ")))
}

fn hosts(report: &Report, findings: &[&Finding]) -> Option<(Standing, String)> {
    let (tally, table) = (tally(findings), hosts::Table::of(&Vec::from_iter(&report.runs)));
    let part = |alike: &[&protocol::hosts::HostVerdict]| match (alike[0].verdict, alike.len()) {
        (Support::Rejected, ..=HOSTS_NAMED) => {
            format!("rejected by {}", joined(&alike.iter().map(|host| &host.title).collect::<Vec<_>>()))
        }
        (Support::Rejected, count) => format!("rejected by {count}"),
        (Support::Degraded, count) => format!("degraded in {count}"),
        (Support::Works, count) => format!("works in {count} of {}", table.hosts.len()),
    };
    let verdicts: Vec<_> = table.hosts.chunk_by(|a, b| a.verdict == b.verdict).map(part).collect();
    let parts: Vec<_> =
        tally.breaches().into_iter().chain((!table.is_empty()).then(|| verdicts.join(", "))).collect();
    let tone = match table.hosts.first().map(|host| host.verdict) {
        Some(Support::Rejected) => tone(tally).min(Standing::Warned),
        Some(Support::Degraded) => tone(tally).min(Standing::Advised),
        _ => tone(tally),
    };
    (!parts.is_empty()).then(|| (tone, parts.join("; ")))
}

fn changes(report: &Report) -> Option<(Standing, String)> {
    let all = report.changes.as_ref()?;
    let tone = all.first().map_or(Standing::Passed, |worst| changes::tone(worst.kind));
    let is_harmless = !all.is_empty() && tone >= Standing::Advised;
    let lead = if is_harmless { "nothing breaks; " } else { "" };
    Some((
        tone,
        if all.is_empty() { "nothing changed".into() } else { format!("{lead}{}", changes::summary(all)) },
    ))
}

fn protocol(findings: &[&Finding]) -> Option<(Standing, String)> {
    let (inherited, own): (Vec<&Finding>, Vec<&Finding>) =
        findings.iter().partition(|finding| finding.is_inherited());
    let text = match (tally(&own).breaches(), tally(&inherited).breaches()) {
        (None, None) => "nothing wrong".into(),
        (Some(own), None) => format!("{own}; nothing is known to come from an SDK"),
        (None, Some(theirs)) => format!("nothing of your own; {theirs} inherited from {}", sdks(&inherited)),
        (Some(own), Some(theirs)) => {
            format!("{own} not known from your SDK; {theirs} inherited from {}", sdks(&inherited))
        }
    };
    tally(findings).has_a_verdict().then(|| (tone(tally(findings)), text))
}

/// Those that explain all of `inherited`, if any does.
fn sdks(inherited: &[&Finding]) -> String {
    let named = distinct(inherited.iter().flat_map(|finding| &finding.check.inherited));
    let common: Vec<_> =
        named.iter().filter(|sdk| inherited.iter().all(|it| it.check.inherited.contains(sdk))).collect();
    if common.is_empty() {
        joined(&named)
    } else {
        common.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(" or ")
    }
}
