//! What each check means for the verdict, and how many there are of each kind.
//!
//! Every format counts in one way: a check counts once for a subject, with the worst result that any run gave it.

use std::fmt;

use protocol::Level;
use protocol::report::{Check, Status};
use protocol::text::counted;

/// What a page says of its numbers.
pub const COUNTING: &str = "A check is one requirement that was exercised. In a total it counts once, with its worst \
    result on any revision, transport or shard. Skipped checks and advice are not counted.";

/// A check's status, read together with its level, the baseline and `--strict`. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    /// It fails the run.
    Failed,
    /// A failure or warning that the baseline names, or a failure that `--allow-inherited` excuses.
    Known,
    Warned,
    Advised,
    Passed,
    /// Advice that the subject follows.
    Followed,
    Skipped,
}

impl Standing {
    pub const ALL: [Self; 7] =
        [Self::Failed, Self::Known, Self::Warned, Self::Advised, Self::Passed, Self::Followed, Self::Skipped];

    pub fn of(check: &Check, strict: bool) -> Self {
        match check.status {
            Status::Pass if check.level == Level::Advice => Self::Followed,
            Status::Pass => Self::Passed,
            Status::Skip => Self::Skipped,
            Status::Warn if check.level == Level::Advice => Self::Advised,
            _ if check.baselined.is_some() => Self::Known,
            Status::Warn if !strict => Self::Warned,
            _ if check.allowed => Self::Known,
            Status::Fail | Status::Warn => Self::Failed,
        }
    }

    pub fn is_breach(self) -> bool {
        self < Self::Passed
    }

    /// One short word for it.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Failed => "fail",
            Self::Known => "known",
            Self::Warned => "warn",
            Self::Advised => "note",
            Self::Passed | Self::Followed => "pass",
            Self::Skipped => "skip",
        }
    }

    /// The title of a section of them.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Failed => "Failures",
            Self::Known => "Known failures",
            Self::Warned => "Warnings",
            Self::Advised => "Advice",
            Self::Passed => "Passed",
            Self::Followed => "Advice followed",
            Self::Skipped => "Skipped",
        }
    }

    /// `3 failures`, `1 warning`.
    pub fn counted(self, count: usize) -> String {
        match self {
            Self::Failed => counted(count, "failure"),
            Self::Known => counted(count, "known failure"),
            Self::Warned => counted(count, "warning"),
            Self::Advised => counted(count, "advice note"),
            Self::Passed => format!("{count} passed"),
            Self::Followed => format!("{count} followed"),
            Self::Skipped => format!("{count} skipped"),
        }
    }
}

/// How many checks have each standing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally([usize; Standing::ALL.len()]);

impl Tally {
    pub fn count(self, standing: Standing) -> usize {
        self.0[standing as usize]
    }

    /// The standings that occur, worst first, each with its count. Advice that is followed is no news.
    pub fn parts(self) -> impl Iterator<Item = (Standing, usize)> {
        Standing::ALL
            .into_iter()
            .zip(self.0)
            .filter(|&(standing, count)| count > 0 && standing != Standing::Followed)
    }

    pub fn worst(self) -> Option<Standing> {
        self.parts().next().map(|(standing, _)| standing)
    }

    /// The number of checks: those that reached a verdict, less advice that fails nothing.
    pub fn checks(self) -> usize {
        [Standing::Failed, Standing::Known, Standing::Warned, Standing::Passed]
            .map(|it| self.count(it))
            .iter()
            .sum()
    }

    pub fn has_a_verdict(self) -> bool {
        self.0.iter().sum::<usize>() > self.count(Standing::Skipped)
    }

    /// Such as `1 failure, 2 warnings`.
    pub fn breaches(self) -> Option<String> {
        let breaches = self.parts().filter(|(standing, _)| standing.is_breach());
        let parts: Vec<_> = breaches.map(|(standing, count)| standing.counted(count)).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

impl FromIterator<Standing> for Tally {
    fn from_iter<I: IntoIterator<Item = Standing>>(standings: I) -> Self {
        let mut tally = Self::default();
        standings.into_iter().for_each(|standing| tally.0[standing as usize] += 1);
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self.parts().map(|(standing, count)| standing.counted(count)).collect();
        if parts.is_empty() { f.pad("no checks") } else { f.pad(&parts.join(", ")) }
    }
}
