//! Running a suite against a client: detect what it speaks, then launch it for each scenario.

mod detect;
mod handle;
mod run;
mod schedule;

use std::rc::Rc;

use protocol::Transport;
use protocol::report::Report;

pub use detect::{Detected, detect_client};
pub use handle::Client;
pub use run::ClientRun;

use super::{Options, Progress, Suite};
use crate::venue::Driver;

/// Checks a client on each of `transports` that it speaks. When `interrupt` completes, the report holds
/// what was found so far.
pub async fn check_client(
    driver: Rc<dyn Driver>,
    transports: &[Transport],
    suite: Rc<Suite>,
    options: Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Report {
    let (options, mut report) = (Rc::new(options), Report::begin());
    let mut current = None;
    let work = async {
        let detected = detect_client(&driver, transports, &suite, &options).await?;
        report.notes = detected.notes;
        for run in detected.runs {
            schedule::execute(current.insert(run), progress).await;
            report.runs.extend(current.take().map(|run| run.report(false)));
        }
        Ok(())
    };
    report.error = crate::runner::until(interrupt, work).await;
    report.runs.extend(current.map(|run| run.report(true)));
    options.secrets.redact_report(&mut report);
    report
}
