//! Carrying out a plan.

use std::path::Path;

use checks::host;
use engine::runner::{self, Context, Events, Interrupt, Options, Suite};
use futures_util::future::LocalBoxFuture;
use fuzzer::Case;
use protocol::report::{Report, Status};
use protocol::secrets::Secrets;
use protocol::{Req, Role};
use reports::{ensure_writable_folder, inherited};

use super::{Error, Job, Plan, Target};
use crate::in_process::{NO_PANIC, Panics};
use crate::scenario::OwnScenario;

impl Plan {
    /// The built-in checks and the user's own, or for a bench its loads. It serves one subject.
    pub fn suite(&self) -> Suite {
        let mut suite = checks::suite();
        suite.requirements.extend((!self.is_command_line).then_some(&NO_PANIC));
        #[cfg(feature = "bench")]
        if let Job::Bench = self.job {
            suite.server_scenarios.clear();
            checks::bench::register(&mut suite, self.bench.clone());
        }
        // A baseline may name them where they do not run.
        suite.requirements.extend(self.own_scenarios().map(|own| own.requirement));
        let is_for_this_server = !(self.is_one_of_several || matches!(self.target, Target::Reference));
        let in_file = self.settings.scenarios().iter().filter(|_| is_for_this_server);
        if let Job::Check = self.job {
            self.scenarios.iter().chain(in_file).for_each(|scenario| scenario.register(&mut suite));
        }
        match (&self.job, &self.target) {
            (_, Target::Client(source)) => source.narrow(&mut suite),
            // The reference server uses all that the protocol allows, which no host does.
            (_, Target::Reference) => {}
            (Job::Check, _) => host::register(&mut suite, &self.hosts),
            _ => {}
        }
        suite
    }

    /// Does the job. When `interrupt` completes, the report holds what was found so far. It is not saved yet.
    pub async fn carry_out(
        &self,
        suite: &Suite,
        events: Events,
        interrupt: Interrupt<'_>,
    ) -> Result<Report, Error> {
        #[cfg(feature = "host-config")]
        if let (Job::Check, Target::Config(config)) = (&self.job, &self.target) {
            return self.check_each(config, suite, events, interrupt).await;
        }
        self.on_one_subject(suite, events, interrupt).await
    }

    /// Applies the baseline and writes the files.
    pub fn save(&self, suite: &Suite, report: &mut Report) -> Result<(), Error> {
        Ok(self.output.file(report, &ids(suite))?)
    }

    pub(super) fn on_one_subject<'a>(
        &'a self,
        suite: &'a Suite,
        events: Events,
        interrupt: Interrupt<'a>,
    ) -> LocalBoxFuture<'a, Result<Report, Error>> {
        Box::pin(async move {
            let panics = Panics::of(if matches!(self.target, Target::Client(_)) {
                Role::Client
            } else {
                Role::Server
            });
            let mut context = self.context(suite, panics.following(events))?;
            let plan = self.resolved(&mut context)?;
            #[cfg(feature = "http")]
            if let Job::Watch { listen, transcript } = &self.job {
                return plan.watch(*listen, transcript.as_deref(), context, interrupt).await;
            }
            let subject = plan.subject(&mut context, &panics).await?;
            let (rerun, options) = (self.rerun(&context.options.secrets), context.options.clone());
            let mut report = match &self.job {
                Job::Fuzz => fuzzer::fuzz(subject, context, &self.search()?, interrupt).await,
                Job::Replay(path) => fuzzer::replay(subject, context, &load_cases(path)?, interrupt).await,
                _ => runner::check(subject, suite, context, interrupt).await,
            };
            if !matches!(self.job, Job::Fuzz | Job::Replay(_))
                && self.is_in_process()
                && options.selection.includes(&NO_PANIC)
            {
                panics.judge(&mut report);
                options.secrets.redact_report(&mut report);
            }
            #[cfg(feature = "bench")]
            if let Job::Bench = self.job {
                checks::bench::tidy(&mut report);
            }
            let only_watched = |id: &str| options.selection.watching.iter().any(|it| it.id == id);
            for run in &mut report.runs {
                run.checks.retain(|check| check.status != Status::Skip || !only_watched(&check.id));
                self.complete(run, &rerun);
            }
            report.assign_layers();
            inherited::mark(&mut report);
            Ok(report)
        })
    }

    /// Refuses a wrong option, baseline or place to write before any subject is started.
    pub(crate) fn context(&self, suite: &Suite, events: Events) -> Result<Context, Error> {
        let ids = ids(suite);
        if let Some(mistake) = &self.mistake {
            return Err(mistake.as_str().into());
        }
        let settings = self.settings.settings()?;
        let is_shared = |own: &&OwnScenario| ids.iter().filter(|id| **id == own.id()).count() > 1;
        if let Some(own) = self.own_scenarios().filter(is_shared).last() {
            return Err(own.clash().into());
        }
        self.options.selection.ensure_matches(&ids)?;
        self.output.rehearse(&ids)?;
        let secrets = Secrets::of_environment();
        let mut options = Options { settings, secrets, asks_for_habits: true, ..self.options.clone() };
        // The rules go on watching a scenario of the user's, whatever else `only` leaves out.
        if matches!(self.job, Job::Check)
            && self.own_scenarios().any(|own| options.selection.asks_for(own.requirement))
        {
            let is_left_out =
                |it: &Req| (suite.is_passive(it) || *it == &NO_PANIC) && !options.selection.asks_for(it);
            options.selection.watching = suite.requirements.iter().copied().filter(is_left_out).collect();
        }
        Ok(Context { events, ..suite.context(options) })
    }

    #[cfg(not(feature = "host-config"))]
    pub(crate) fn resolved(&self, _: &mut Context) -> Result<Self, Error> {
        Ok(self.clone())
    }

    fn search(&self) -> Result<fuzzer::Fuzz, Error> {
        let super::Fuzz { bounds, corpus, findings } = self.fuzz.clone();
        let saved = corpus.as_deref().filter(|folder| folder.exists()).map(Case::load_all).transpose()?;
        let inputs = corpus.as_ref().map(|folder| folder.join("inputs"));
        let beside = corpus.or(self.output.out.clone().filter(|_| !self.is_command_line));
        let findings =
            findings.or(beside.map(|folder| folder.join("findings"))).unwrap_or("caliper-findings".into());
        inputs.iter().try_for_each(|folder| ensure_writable_folder(folder))?;
        let option = if self.is_command_line { "--findings" } else { "`findings`" };
        ensure_writable_folder(&findings).map_err(|error| {
            format!("findings could not be saved: {error}; {option} chooses another folder")
        })?;
        let seeds = saved.into_iter().flatten().map(|(_, case)| case).collect();
        Ok(fuzzer::Fuzz { bounds, seeds, inputs, findings: Some(findings) })
    }
}

fn load_cases(path: &Path) -> Result<Vec<(std::path::PathBuf, Case)>, Error> {
    let cases = Some(Case::load_all(path)?).filter(|cases| !cases.is_empty());
    cases.ok_or_else(|| format!("{} holds no .toml file", path.display()).into())
}

fn ids(suite: &Suite) -> Vec<&'static str> {
    suite.requirements.iter().map(|requirement| requirement.id).collect()
}
