//! The outcome of a test.

use std::fmt;

use protocol::report;
use reports::{Outcome, terminal};

/// The verdicts on a subject. It displays as `mcp-caliper` prints it, without colours.
#[derive(Clone, Debug)]
#[must_use = "a report fails no test until it is looked at"]
pub struct Report(report::Report);

/// The verdict on one requirement, for one revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check<'a> {
    /// Such as `"jsonrpc.response-id-echo"`.
    pub id: &'a str,
    /// Such as `"2025-11-25"`.
    pub revision: &'a str,
    /// A failure that the baseline excuses is still [`Status::Fail`].
    pub status: Status,
    /// What went wrong, why it was skipped, or for a pass what was required.
    pub message: &'a str,
}

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The requirement was exercised, and met.
    Pass,
    /// A `must` was broken.
    Fail,
    /// Something less than a `must` was broken, or the evidence falls short of proof.
    Warn,
    /// Nothing exercised the requirement.
    Skip,
}

impl Report {
    pub(crate) fn new(report: report::Report) -> Self {
        Self(report)
    }

    /// The engine needs a runtime of its own, and the caller's thread may be running one.
    pub(crate) fn from_thread(work: impl FnOnce() -> report::Report + Send + 'static) -> Self {
        Self(std::thread::spawn(work).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    /// Whether something was checked, and nothing failed that the baseline does not excuse.
    pub fn passed(&self) -> bool {
        Outcome::of(&self.0, false) == Outcome::Passed
    }

    /// Why the run could not be made or finished, such as a server that does not start.
    pub fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }

    /// Every check, revision by revision.
    pub fn checks(&self) -> impl Iterator<Item = Check<'_>> {
        self.0.runs.iter().flat_map(|run| {
            run.checks.iter().map(|check| Check {
                id: &check.id,
                revision: run.revision.as_str(),
                status: match check.status {
                    report::Status::Pass => Status::Pass,
                    report::Status::Fail => Status::Fail,
                    report::Status::Warn => Status::Warn,
                    report::Status::Skip => Status::Skip,
                },
                message: &check.message,
            })
        })
    }

    /// # Panics
    ///
    /// With every failure in full, unless it has [`passed`](Self::passed).
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "the subject did not pass\n\n{self}");
        // The test harness shows it under `--nocapture`.
        print!("{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&terminal::render_plain(&self.0, &terminal::Options::default()))
    }
}
