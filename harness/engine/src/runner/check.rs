//! The job of running a suite's scenarios.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use protocol::report::{self, Report};

use super::server::{self, locked};
use super::{Context, Interrupt, Job, ServerRun, Subject, SubjectRun, Suite, client, run_loop};
use crate::Unreachable;
use crate::transport::Admission;

struct Checking<'a> {
    suite: &'a Suite,
    admission: Option<Rc<dyn Admission>>,
}

impl Job for Checking<'_> {
    const RUNS_LOGGED_OUT: bool = true;

    async fn work(&self, run: &SubjectRun, _: usize) -> Result<(), Unreachable> {
        match run {
            SubjectRun::Client(run) => client::execute(run, &self.suite.client_scenarios).await,
            SubjectRun::Server(run) => {
                match self.admission.as_ref().filter(|_| run.profile.is_locked).and_then(|it| it.shut_out()) {
                    Some(reason) => locked::execute(run, &self.suite.server_scenarios, reason).await,
                    None => server::execute(run, &self.suite.server_scenarios).await,
                }
            }
        }
        Ok(())
    }

    fn complete(&self, run: &ServerRun, mut report: report::Run) -> report::Run {
        self.suite.conclusions.iter().for_each(|conclude| conclude(run, &mut report));
        report
    }

    fn conclude(&self, mut run: report::Run, report: &mut Report) {
        let probes_issuer = self.admission.as_ref().is_some_and(|it| it.probes_issuer());
        let apart = probes_issuer.then(|| locked::set_apart(&mut run, self.suite)).flatten();
        report.runs.extend([run].into_iter().chain(apart));
    }
}

/// Checks a server or a client. `context` has the rulebook of `suite`.
pub fn check<'a>(
    subject: Subject,
    suite: &'a Suite,
    context: Context,
    interrupt: Interrupt<'a>,
) -> LocalBoxFuture<'a, Report> {
    Box::pin(async move {
        let admission = if let Subject::Server(server) = &subject { server.admission() } else { None };
        let (job, context) = (Checking { suite, admission }, Rc::new(context));
        let mut report = run_loop(subject, &context, &job, interrupt).await;
        if let (None, Some(admission)) = (&report.error, &job.admission) {
            report.error = locked::want_of_verdict(&**admission, suite, &context.options);
            report.error.iter_mut().for_each(|error| context.options.secrets.redact_sentence(error));
        }
        report
    })
}
