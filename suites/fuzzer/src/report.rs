//! What the findings of a search or a replay make of a run.

use checks::robustness::STAYS_UP;
use engine::runner::Options;
use protocol::report::{self, Check, Status};

/// Only what was confirmed counts against the subject, and only what was exercised is listed.
pub fn with_findings(mut run: report::Run, mut found: Vec<Check>, options: &Options) -> report::Run {
    run.checks.retain(|check| check.status == Status::Pass && check.id != STAYS_UP.id);
    if run.sent > 0 && options.selection.includes(STAYS_UP) {
        let (message, count) = (STAYS_UP.text.into(), run.sent);
        run.checks.push(Check { status: Status::Pass, message, count, ..Check::new(STAYS_UP, run.revision) });
    }
    run.checks.retain(|passed| found.iter().all(|check| check.id != passed.id));
    found.append(&mut run.checks);
    report::Run { checks: found, ..run }
}
