//! The outcome of a test.

use std::path::Path;
use std::{fmt, io};

use protocol::change::{Change, Kind};
use protocol::layer::Layer;
use protocol::report::{self, Evidence};
use protocol::{Level, Transport};
use reports::{Outcome, changes, terminal};
use serde::Serialize;

/// The verdicts on a subject. It displays as `mcp-caliper` prints it, without colours, and serializes as
/// `--json` writes it.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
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
    /// How much a breach matters in this revision.
    pub level: Level,
    /// The transport of its run.
    pub transport: Transport,
    /// The tool, path or cause that `message` is about. A baseline can name it.
    pub key: Option<&'a str>,
    /// The messages and events that prove it.
    pub evidence: &'a [Evidence],
    /// Whether it is about the subject's own code, about hosts, or about the protocol.
    pub layer: Layer,
    /// The SDKs whose bare server or client has the same finding.
    pub inherited: &'a [String],
}

/// What differs between two reports. It displays as `mcp-caliper report --compare` prints it, without colours.
#[derive(Debug)]
pub struct Changes(Vec<Change>);

impl Changes {
    /// Whether a check fails that did not before.
    pub fn has_new_failure(&self) -> bool {
        changes::has(&self.0, Kind::NewFailure)
    }

    /// Whether a caller that worked may now fail, as when a tool is gone or an argument accepts less.
    pub fn has_breaking_change(&self) -> bool {
        changes::has(&self.0, Kind::Breaking)
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&terminal::render_changes(&self.0, false))
    }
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
    #[cfg(feature = "test-main")]
    pub(crate) fn new(report: report::Report) -> Self {
        Self(report)
    }

    /// The engine needs a runtime of its own, and the caller's thread may be running one.
    pub(crate) fn from_thread(work: impl FnOnce() -> report::Report + Send + 'static) -> Self {
        Self(std::thread::spawn(work).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    pub(crate) async fn from_task(work: impl FnOnce() -> report::Report + Send + 'static) -> Self {
        let (done, report) = tokio::sync::oneshot::channel();
        std::thread::spawn(|| done.send(work()).ok());
        Self(report.await.expect("mcp-caliper itself panicked"))
    }

    /// Reads a report that was saved as JSON, by this release or an earlier one.
    pub fn load(path: impl AsRef<Path>) -> io::Result<Self> {
        reports::read_json(path.as_ref()).map(Self).map_err(io::Error::other)
    }

    /// Writes it into a folder as JSON, JUnit, Markdown, HTML and badges. It replaces only files that it wrote.
    #[cfg(feature = "reports")]
    pub fn save(&self, folder: impl AsRef<Path>) -> io::Result<()> {
        let folder = folder.as_ref();
        reports::rehearse_folder(&self.0, folder)
            .and_then(|()| reports::write_folder(&self.0, folder))
            .map_err(io::Error::other)
    }

    /// Joins reports side by side. Their names tell apart two that hold the same run.
    pub fn merge(named: impl IntoIterator<Item = (impl Into<String>, Self)>) -> Self {
        Self(reports::merge(named.into_iter().map(|(name, report)| (name.into(), report.0)).collect()))
    }

    /// What has changed from this report to a newer one.
    pub fn compare(&self, newer: &Self) -> Changes {
        Changes(changes::between(&self.0, &newer.0))
    }

    /// Whether something was checked, nothing failed that is not excused, and no change breaks a caller.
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
                level: check.level,
                transport: run.transport,
                key: check.key.as_deref(),
                evidence: &check.evidence,
                layer: check.layer,
                inherited: &check.inherited,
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
