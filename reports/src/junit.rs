//! JUnit XML: a suite for each run, a case for each check.

use std::time::Duration;

use protocol::report::{Check, Report, Run};
use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

use crate::changes;
use crate::finding::{Finding, errors, run_title, stale_message, subject_title};
use crate::outcome::{Outcome, grounds};
use crate::tally::Standing;
use crate::terminal::render_finding;
use crate::text::visible;

pub fn render(report: &Report) -> Result<String, SerializeError> {
    let mut junit = quick_junit::Report::new("mcp-caliper");
    junit.add_test_suites(report.runs.iter().map(|run| suite(run, report.strict)));
    junit.add_test_suites(problems(report));
    junit.to_string()
}

fn suite(run: &Run, strict: bool) -> TestSuite {
    let mut suite = TestSuite::new(visible(&format!("{} · {}", subject_title(run), run_title(run))));
    suite.set_time(Duration::try_from_secs_f64(run.seconds).unwrap_or_default());
    suite.add_test_cases(run.checks.iter().map(|check| case(run, check, strict)));
    suite
}

fn case(run: &Run, check: &Check, strict: bool) -> TestCase {
    let standing = Standing::of(check, strict);
    let in_full = || Finding::of(vec![(run, check)], strict).as_ref().map(render_finding).unwrap_or_default();
    let mut status = match standing {
        Standing::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Standing::Known | Standing::Skipped => TestCaseStatus::skipped(),
        Standing::Warned | Standing::Advised | Standing::Passed | Standing::Followed => {
            TestCaseStatus::success()
        }
    };
    let lead = if standing == Standing::Known { "known failure: " } else { "" };
    status.set_message(format!("{lead}{}", visible(&check.message)));
    if standing == Standing::Failed {
        status.set_type(check.level.to_string()).set_description(in_full());
    }
    let mut case = TestCase::new(visible(&check.id), status);
    case.set_classname(visible(&format!("{}.{}.{}", run.revision, run.transport, check.area())));
    if standing.is_breach() && standing != Standing::Failed {
        case.set_system_out(in_full());
    }
    case
}

/// What keeps the report from passing, other than a check. Without it, CI would show such a run as green.
fn problems(report: &Report) -> Option<TestSuite> {
    let problem = |name: &str, kind, message: String| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(visible(&message));
        TestCase::new(visible(name), status)
    };
    let mut errors = errors(report);
    if errors.is_empty() && Outcome::of(report, false) == Outcome::NoVerdict {
        errors.push(grounds(report));
    }
    let mut suite = TestSuite::new("mcp-caliper");
    suite.add_test_cases(errors.into_iter().map(|error| problem("no verdict", NonSuccessKind::Error, error)));
    suite.add_test_cases(report.stale.iter().map(|entry| {
        problem(&format!("baseline: {}", entry.id), NonSuccessKind::Failure, stale_message(entry))
    }));
    suite.add_test_cases(changes::breaking(report).map(|change| {
        problem(&format!("breaking change: {}", change.name), NonSuccessKind::Failure, change.message.clone())
    }));
    (!suite.test_cases.is_empty()).then_some(suite)
}
