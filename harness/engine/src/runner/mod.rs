//! Running a suite against a server: detect what it speaks, then judge each revision in turn.
//!
//! Everything here runs on one thread, inside a tokio `LocalSet`.

mod attempt;
mod client;
mod detect;
mod lane;
mod launcher;
mod locked;
mod opening;
mod options;
mod outage;
mod packing;
mod run;
mod scenario;
mod schedule;
mod second_look;
mod server;
mod suite;
mod tally;

use std::rc::Rc;
use std::time::Duration;

use protocol::report::{self, Report};

pub use client::{Client, ClientRun, Detected, check_client, detect_client};
pub use detect::{Profile, detect};
pub use launcher::Launcher;
pub use options::{Options, Progress, Rerun, RevisionChoice, Selection};
pub use run::{Measured, OWN_FAULT, Run};
pub use scenario::{Leaves, Needs, Scenario};
pub use server::Server;
pub use suite::{Basics, ClientSide, Review, Suite};
pub use tally::Tally;

use crate::subject::{Subject, Unreachable};

/// How long is spent on ending our HTTP sessions when a run is cut short.
const HASTY_RELEASE: Duration = Duration::from_millis(500);

/// Runs a future that uses the engine, on the current thread. Subjects that it leaves running are killed.
pub fn block_on<T>(future: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let output = tokio::task::LocalSet::new().block_on(&runtime, future);
    // A blocked read of stdin must not hold up the exit.
    runtime.shutdown_background();
    Ok(output)
}

/// The run loop of every command that drives a server. It does `work` on each revision of `profile`, until an error
/// or `interrupt`, and then stops the server. Returns each run with what `work` gathered in it, oldest first, and a
/// report that lacks only those.
pub async fn each_revision<T: Default>(
    launcher: &Rc<Launcher>,
    profile: impl Future<Output = Result<Profile, Unreachable>>,
    mut work: impl AsyncFnMut(Rc<Run>, &T) -> Result<(), Unreachable>,
    interrupt: impl Future<Output = ()>,
) -> (Report, Vec<(report::Run, T)>) {
    let (report, mut done, mut current) = (Report::begin(), Vec::new(), None);
    let all = async {
        let profile = Rc::new(profile.await?);
        let mut revisions = profile.to_check.clone();
        revisions.sort_by_key(|revision| launcher.spare_revision() != Some(*revision));
        for revision in revisions {
            let (run, gathered) =
                current.insert((Run::new(launcher, profile.clone(), revision), T::default()));
            work(run.clone(), gathered).await?;
            done.extend(current.take().map(|(run, gathered)| (run.report(false), gathered)));
        }
        Ok(())
    };
    let error = until(interrupt, all).await;
    done.extend(current.map(|(run, gathered)| (run.report(true), gathered)));
    launcher.close_all().await;
    launcher.subject.release(if error.is_some() { HASTY_RELEASE } else { launcher.options.timeout }).await;
    done.sort_by_key(|(run, _)| run.revision);
    (Report { error, ..report }, done)
}

/// Why `work` did not come to its end, if it did not.
pub async fn until(
    interrupt: impl Future<Output = ()>,
    work: impl Future<Output = Result<(), Unreachable>>,
) -> Option<String> {
    tokio::select! {
        outcome = work => outcome.err().map(|error| error.to_string()),
        () = interrupt => Some("interrupted".into()),
    }
}

/// Checks a server. When `interrupt` completes, the report holds what was found so far.
pub async fn check_server(
    subject: Rc<dyn Subject>,
    suite: Rc<Suite>,
    options: Options,
    progress: &dyn Fn(Progress),
    interrupt: impl Future<Output = ()>,
) -> Report {
    let access = subject.http().map(|http| http.target().access.clone()).unwrap_or_default();
    let launcher = Launcher::new(subject, suite, Rc::new(options));
    let Launcher { suite, options, .. } = &*launcher;
    let profile = async {
        match detect(&launcher).await {
            Err(_) if access.is_refused() => Ok(locked::assume_profile(&access, options).await),
            detected => detected,
        }
    };
    let check = async |run: Rc<Run>, _: &()| {
        match access.shut_out().filter(|_| run.profile.is_locked) {
            Some(reason) => locked::execute(&run, reason).await,
            None => schedule::execute(&run, progress).await,
        }
        Ok(())
    };
    let (mut report, runs) = each_revision(&launcher, profile, check, interrupt).await;
    for (mut run, ()) in runs {
        let apart = access.probes_issuer.then(|| locked::set_apart(&mut run, suite)).flatten();
        report.runs.extend([run].into_iter().chain(apart));
    }
    report.error = report.error.or_else(|| locked::want_of_verdict(&access, suite, options));
    options.secrets.redact_report(&mut report);
    report
}
