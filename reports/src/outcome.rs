//! The verdict on a whole report.

use protocol::report::Report;
use protocol::text::counted;

use crate::finding::findings;
use crate::tally::{Standing, Tally};

/// The verdict on a whole report. The worst sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    Failed,
    /// The subject was not reached, the run was cut short, or nothing was checked.
    NoVerdict,
}

impl Outcome {
    /// Under `strict`, or if the report was made so, warnings other than advice fail.
    pub fn of(report: &Report, strict: bool) -> Self {
        let tally = Tally::of(report.checks(), strict || report.strict);
        if report.error.is_some() || !report.unjudged.is_empty() || tally.judged() == 0 {
            Self::NoVerdict
        } else if tally.count(Standing::Failed) > 0 || !report.stale.is_empty() {
            Self::Failed
        } else {
            Self::Passed
        }
    }

    pub const fn exit_status(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::NoVerdict => 2,
        }
    }

    pub const fn title(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::Failed => "Failed",
            Self::NoVerdict => "No verdict",
        }
    }
}

/// The grounds for a report's outcome, in one line. A finding on several revisions counts once.
pub fn grounds(report: &Report) -> String {
    let checks = Tally::of(report.checks(), report.strict);
    if checks.judged() == 0 {
        return "nothing was checked".into();
    }
    let found: Tally = findings(report).iter().map(|finding| finding.standing).collect();
    let breaches = found.parts().filter(|(standing, _)| standing.is_breach());
    let mut parts: Vec<_> = breaches
        .map(|(standing, count)| match standing {
            Standing::Failed => counted(count, "failure"),
            Standing::Known => counted(count, "known failure"),
            _ => standing.counted(count),
        })
        .collect();
    if !report.stale.is_empty() {
        parts.push(format!("{} stale in the baseline", report.stale.len()));
    }
    let found = if parts.is_empty() { "nothing wrong".into() } else { parts.join(", ") };
    let partial = if report.runs.iter().any(|run| run.partial) { " (a partial run)" } else { "" };
    let unjudged = match report.unjudged.len() {
        0 => String::new(),
        count => format!("{} could not be judged; otherwise ", counted(count, "subject")),
    };
    let tools = crate::calls::summary(report).map(|summary| format!("; {summary}")).unwrap_or_default();
    format!("{unjudged}{found} in {}{partial}{tools}", counted(checks.judged(), "check"))
}
