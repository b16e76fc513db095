//! The verdict on a whole report.

use protocol::report::{Report, Run};
use protocol::text::counted;

use crate::calls::Totals;
use crate::changes;
use crate::finding::tally;
use crate::tally::Standing;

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
        let tally = tally(&report.runs, strict || report.strict);
        let breaks_a_caller = changes::breaking(report).next().is_some();
        if report.error.is_some() || !report.unjudged.is_empty() || !tally.has_a_verdict() {
            Self::NoVerdict
        } else if tally.count(Standing::Failed) > 0 || !report.stale.is_empty() || breaks_a_caller {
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

/// The grounds for a report's outcome, in one line.
pub fn grounds(report: &Report) -> String {
    let tally = tally(&report.runs, report.strict);
    if !tally.has_a_verdict() {
        return "nothing was checked".into();
    }
    let mut text = match report.unjudged.len() {
        0 => String::new(),
        count => format!("{} could not be judged; otherwise ", counted(count, "subject")),
    };
    let breaches = [Standing::Failed, Standing::Known, Standing::Warned].map(|it| (it, tally.count(it)));
    let breaches: Vec<_> =
        breaches.iter().filter(|(_, count)| *count > 0).map(|(it, count)| it.counted(*count)).collect();
    text += &if breaches.is_empty() { "nothing wrong".into() } else { breaches.join(", ") };
    text.extend((tally.checks() > 0).then(|| format!(" in {}", counted(tally.checks(), "check"))));
    text.extend(time_fuzzed(&report.runs).map(|time| format!(", after {time} of fuzzing")));
    text.extend(report.runs.iter().any(|run| run.partial).then_some(" (a partial run)"));
    let breaking = changes::breaking(report).count();
    let further = [
        (breaking > 0).then(|| counted(breaking, "breaking change")),
        (!report.stale.is_empty()).then(|| format!("{} stale in the baseline", report.stale.len())),
        Some(tally.count(Standing::Advised))
            .filter(|count| *count > 0)
            .map(|count| Standing::Advised.counted(count)),
        Totals::of(&report.runs).map(|totals| totals.to_string()),
    ];
    text + &further.into_iter().flatten().map(|part| format!("; {part}")).collect::<String>()
}

/// How long the searches among `runs` took together, such as `20 s` or `4 h 10 min`.
pub fn time_fuzzed<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<String> {
    let seconds = runs.into_iter().filter_map(|run| run.fuzzed_seconds).reduce(|sum, more| sum + more)?;
    Some(match (seconds.round() as u64, (seconds / 60.0).round() as u64) {
        (0, _) => format!("{seconds:.1} s"),
        (seconds @ ..120, _) => format!("{seconds} s"),
        (_, minutes @ ..60) => format!("{minutes} min"),
        (_, minutes) if minutes % 60 == 0 => format!("{} h", minutes / 60),
        (_, minutes) => format!("{} h {} min", minutes / 60, minutes % 60),
    })
}
