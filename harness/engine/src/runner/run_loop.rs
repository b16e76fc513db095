//! The one run loop. Checking, benching, fuzzing and replay are jobs in it, for a server or a client.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use protocol::layer::Layer;
use protocol::report::{self, Report};
use protocol::{Role, Transport};
use tokio::time::Instant;

use super::client::{self, ClientRun};
use super::server::{self, Launcher, ServerRun};
use super::{Context, Event, Run};
use crate::launch::Driver;
use crate::transport::ServerSubject;
use crate::{Timing, Unreachable};

#[derive(Clone)]
pub enum Subject {
    Server(Rc<dyn ServerSubject>),
    /// With the transports to try it on.
    Client(Rc<dyn Driver>, Vec<Transport>),
}

#[derive(Clone)]
pub enum SubjectRun {
    Server(Rc<ServerRun>),
    Client(Rc<ClientRun>),
}

impl SubjectRun {
    pub fn common(&self) -> &Run {
        match self {
            Self::Server(run) => run,
            Self::Client(run) => run,
        }
    }

    fn report(&self, job: &impl Job) -> report::Run {
        match self {
            Self::Server(run) => job.complete(run, run.report()),
            Self::Client(run) => run.report(),
        }
    }
}

/// What a command does with each revision and transport of its subject.
#[expect(async_fn_in_trait, reason = "the engine runs on one thread")]
pub trait Job {
    /// Whether it has anything to do with a server that does not let us in.
    const RUNS_LOGGED_OUT: bool = false;

    /// `runs` is how many there are in all. The future may be dropped at any moment.
    async fn work(&self, run: &SubjectRun, runs: usize) -> Result<(), Unreachable>;

    /// Adds to the report on a server what needs the whole run.
    fn complete(&self, _: &ServerRun, report: report::Run) -> report::Run {
        report
    }

    /// Adds a run to the report, however far it got.
    fn conclude(&self, run: report::Run, report: &mut Report);
}

/// What detection has found to do.
#[derive(Default)]
pub struct Runs {
    pub runs: Vec<SubjectRun>,
    /// Which transports of a client are left out, and why.
    notes: Vec<String>,
    launcher: Option<Rc<Launcher>>,
}

impl Runs {
    pub async fn detect(
        &mut self,
        subject: Subject,
        context: &Rc<Context>,
        logged_out: bool,
    ) -> Result<(), Unreachable> {
        self.runs = match subject {
            Subject::Server(server) => {
                let launcher = self.launcher.insert(Launcher::new(server, context));
                server::runs(launcher, logged_out).await?.into_iter().map(SubjectRun::Server).collect()
            }
            Subject::Client(driver, transports) => {
                let runs = client::runs(&driver, &transports, context, &mut self.notes).await?;
                runs.into_iter().map(SubjectRun::Client).collect()
            }
        };
        Ok(())
    }
}

/// Completes when the work is to stop. It is boxed, as are the jobs, so that each is compiled once, in its own crate.
pub type Interrupt<'a> = LocalBoxFuture<'a, ()>;

/// Does `job` on each revision and transport, until an error or `interrupt`, and then stops the subject. The report
/// holds what was found so far, with the secrets masked.
pub async fn run_loop<J: Job>(
    subject: Subject,
    context: &Rc<Context>,
    job: &J,
    interrupt: Interrupt<'_>,
) -> Report {
    let (mut report, mut detected, mut current) = (Report::begin(), Runs::default(), None);
    let all = async {
        detected.detect(subject, context, J::RUNS_LOGGED_OUT).await?;
        for run in &detected.runs {
            let Run { setting, started, .. } = current.insert(run.clone()).common();
            started.set(Instant::now());
            context.emit(Event::Started(*setting));
            job.work(run, detected.runs.len()).await?;
            context.emit(Event::Finished(run.common().setting));
            current.take().inspect(|run| job.conclude(run.report(job), &mut report));
        }
        if let Some(SubjectRun::Server(run)) = detected.runs.first()
            && context.options.asks_for_habits
            && report.checks().any(|it| it.is_breach() && Layer::of(&it.id, Role::Server) == Layer::Protocol)
            && let Some(habits) = run.habits().await
        {
            report.runs.iter_mut().for_each(|run| run.habits = habits.clone());
        }
        Ok::<_, Unreachable>(())
    };
    let error = tokio::select! {
        outcome = all => outcome.err().map(|error| error.to_string()),
        () = interrupt => Some("interrupted".into()),
    };
    if let Some(run) = current {
        run.common().abandoned.borrow_mut().get_or_insert("the run was interrupted".into());
        job.conclude(report::Run { partial: true, ..run.report(job) }, &mut report);
    }
    if let Some(launcher) = detected.launcher {
        launcher.release(if error.is_some() { Timing::HASTY_RELEASE } else { context.options.timeout }).await;
        report.runs.sort_by_key(|run| run.revision);
    }
    (report.error, report.notes) = (report.error.or(error), detected.notes);
    context.options.secrets.redact_report(&mut report);
    report
}

/// Runs a future that uses the engine, on the current thread. Subjects that it leaves running are killed.
pub fn block_on<T>(future: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let output = tokio::task::LocalSet::new().block_on(&runtime, future);
    // A blocked read of stdin must not hold up the exit.
    runtime.shutdown_background();
    Ok(output)
}
