//! What `fuzz` and `replay` share: a run for each revision, and the report that they add up to.

use std::path::Path;
use std::rc::Rc;

use engine::runner::{
    ClientRun, Launcher, OWN_FAULT, Options, Run, Suite, detect, detect_client, each_revision, until,
};
use engine::subject::{Subject, Unreachable};
use engine::venue::Driver;
use protocol::report::{self, Check, Report, Status as Verdict};
use protocol::{Role, Transport};

use crate::search::Harvest;

/// Does `work` on each revision of a server. Returns what came of each, as far as it got before an error or
/// `interrupt`, and a report that lacks only those runs.
pub async fn drive(
    subject: Rc<dyn Subject>,
    suite: Rc<Suite>,
    options: &Rc<Options>,
    work: impl AsyncFnMut(Rc<Run>, &Harvest) -> Result<(), Unreachable>,
    interrupt: impl Future<Output = ()>,
) -> (Report, Vec<(report::Run, Harvest)>) {
    let launcher = Launcher::new(subject, suite, options.clone());
    each_revision(&launcher, detect(&launcher), work, interrupt).await
}

/// The same for each transport and revision of a client. `work` is also told how many runs there are.
pub async fn drive_client(
    (driver, transports): (Rc<dyn Driver>, &[Transport]),
    suite: Rc<Suite>,
    options: &Rc<Options>,
    mut work: impl AsyncFnMut(Rc<ClientRun>, usize, &Harvest) -> Result<(), Unreachable>,
    interrupt: impl Future<Output = ()>,
) -> (Report, Vec<(report::Run, Harvest)>) {
    let (mut report, mut done, mut current) = (Report::begin(), Vec::new(), None);
    let all = async {
        let client = detect_client(&driver, transports, &suite, options).await?;
        report.notes = client.notes;
        for run in &client.runs {
            run.restart_clock();
            let (_, harvest) = current.insert((run.clone(), Harvest::default()));
            work(run.clone(), client.runs.len(), harvest).await?;
            done.extend(current.take().map(|(run, harvest)| (run.report(false), harvest)));
        }
        Ok(())
    };
    let error = until(interrupt, all).await;
    done.extend(current.map(|(run, harvest)| (run.report(true), harvest)));
    (Report { error, ..report }, done)
}

/// Only what was confirmed counts against the subject, and only what was exercised is listed.
pub fn with_findings(mut run: report::Run, mut found: Vec<Check>, options: &Options) -> report::Run {
    run.notes.retain(|note| !note.starts_with(OWN_FAULT));
    let stays_up = checks::requirements::robustness::STAYS_UP;
    run.checks.retain(|check| check.status == Verdict::Pass && check.id != stays_up.id);
    if run.sent > 0 && options.selection.includes(stays_up) {
        let message = stays_up.text.into();
        run.checks.push(Check {
            status: Verdict::Pass,
            message,
            count: run.sent,
            ..Check::new(stays_up, run.revision)
        });
    }
    run.checks.retain(|passed| found.iter().all(|check| check.id != passed.id));
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    run.checks.iter_mut().for_each(|check| check.rerun.clear());
    let is_client = run.subject.role == Role::Client;
    let transport = if is_client { format!(" --transport {}", run.transport) } else { String::new() };
    for check in &mut found {
        let replay =
            |path| format!("mcp-caliper replay {}{transport} {}", quoted(path), options.rerun.target);
        check.rerun = check.reproducer.as_deref().map(replay).unwrap_or_default();
    }
    found.append(&mut run.checks);
    // What a search meets is a matter of chance, so it cannot show that a known failure is gone.
    report::Run { checks: found, partial: true, ..run }
}
