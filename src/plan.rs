//! From what a test asked for to a report.

use std::cell::RefCell;
use std::error::Error;
use std::fs::File;
use std::future::pending;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::rc::Rc;

use engine::runner::{Options, Progress, Suite, block_on, check_client, check_server};
use engine::subject::http::{HttpSubject, HttpTarget, Source};
use engine::subject::{Command, Subject};
use engine::venue::Driver;
use protocol::Role;
use protocol::http::Headers;
use protocol::report::Report;
use protocol::secrets::{Origin, Secrets};
use protocol::settings::Settings;
use reports::Filing;

use crate::in_process::{self, MakeService, NO_PANIC, Panics, Serve, Tour};
use crate::scenario::OwnScenario;

#[derive(Clone)]
pub enum Target {
    Command(Command),
    Url(String),
    Stdio(Serve),
    Service { url: String, make: MakeService },
    Client(Tour),
}

impl Target {
    pub fn is_in_process(&self) -> bool {
        matches!(self, Self::Stdio(_) | Self::Service { .. } | Self::Client(Tour::Stdio(_) | Tour::Http(_)))
    }
}

#[derive(Clone)]
pub struct Plan {
    pub target: Target,
    pub headers: Vec<(String, String)>,
    pub options: Options,
    pub settings: Option<PathBuf>,
    pub filing: Filing,
    pub scenarios: Vec<OwnScenario>,
    /// What was wrong with an option.
    pub mistake: Option<String>,
}

impl Plan {
    pub fn new(target: Target) -> Self {
        let (options, filing) = Default::default();
        Self {
            target,
            headers: Vec::new(),
            options,
            settings: None,
            filing,
            scenarios: Vec::new(),
            mistake: None,
        }
    }

    /// The built-in checks and the user's own.
    pub fn suite(&self) -> Suite {
        let mut suite = checks::suite();
        suite.requirements.push(&NO_PANIC);
        self.scenarios.iter().for_each(|scenario| scenario.join(&mut suite));
        if let Target::Client(tour) = &self.target {
            tour.narrow(&mut suite);
        }
        suite
    }

    pub fn carry_out(self) -> Report {
        self.conduct(self.suite(), async |suite, options| self.check(suite, options).await)
    }

    /// Runs `work` with the settings loaded, and files its report.
    pub fn conduct(
        &self,
        suite: Suite,
        work: impl AsyncFnOnce(Rc<Suite>, Options) -> Result<Report, Box<dyn Error>>,
    ) -> Report {
        let ids: Vec<_> = suite.requirements.iter().map(|requirement| requirement.id).collect();
        let _turn = self.wait_for_turn();
        let attempt = || block_on(work(Rc::new(suite), self.loaded_options(&ids)?))?;
        let mut report = match attempt() {
            Ok(report) => report,
            Err(error) => return Report { error: Some(error.to_string()), ..Report::begin() },
        };
        for run in &mut report.runs {
            for check in &mut run.checks {
                check.rerun = match &check.reproducer {
                    Some(case) => format!(".replay({case:?})"),
                    None => format!(".revision(\"{}\").only({:?})", run.revision, check.id),
                };
                if self.scenarios.iter().any(|scenario| scenario.id() == check.id) {
                    check.spec.clear();
                }
            }
        }
        if let Err(error) = self.filing.file(&mut report, &ids) {
            report.error = Some(error.to_string());
        }
        report
    }

    /// Tests run side by side, under nextest in processes of their own. Those with the same server take turns.
    fn wait_for_turn(&self) -> Option<File> {
        let Target::Command(command) = &self.target else { return None };
        let folder = std::path::absolute(command.cwd.as_deref().unwrap_or(".".as_ref())).ok();
        let server = (&command.program, &command.args, &command.env, folder, std::env::home_dir());
        let name =
            format!("mcp-caliper-{:016x}.lock", BuildHasherDefault::<DefaultHasher>::new().hash_one(server));
        let open = || File::options().create(true).append(true).open(std::env::temp_dir().join(name)).ok();
        (self.options.copies() == 1).then(open)?.filter(|file| file.lock().is_ok())
    }

    pub fn loaded_options(&self, ids: &[&str]) -> Result<Options, Box<dyn Error>> {
        self.validate(ids)?;
        let settings = Settings::load(self.settings.as_deref())?;
        Ok(Options { settings, secrets: Secrets::of_environment(), ..self.options.clone() })
    }

    fn validate(&self, ids: &[&str]) -> Result<(), Box<dyn Error>> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.as_str().into());
        }
        let is_taken = |own: &&OwnScenario| ids.iter().filter(|id| **id == own.id()).count() > 1;
        if let Some(own) = self.scenarios.iter().find(is_taken) {
            return Err(format!("another check has the id {:?}", own.id()).into());
        }
        self.options.selection.ensure_matches(ids)?;
        Ok(self.filing.rehearse(ids)?)
    }

    pub async fn check(&self, suite: Rc<Suite>, mut options: Options) -> Result<Report, Box<dyn Error>> {
        let panics = self.panics();
        // A panic belongs to the revision of the next scenario to end.
        let by_revision = RefCell::new(Vec::new());
        let progress = |progress: Progress| {
            by_revision
                .borrow_mut()
                .extend(panics.take().into_iter().map(|it| (progress.setting.revision, it)));
        };
        let mut report = if let Target::Client(tour) = &self.target {
            let driver = self.driver(tour, &mut options, &panics);
            check_client(driver, tour.transports(), suite, options.clone(), &progress, pending()).await
        } else {
            let subject = self.subject(&mut options, &panics).await?;
            check_server(subject, suite, options.clone(), &progress, pending()).await
        };
        if self.target.is_in_process() && options.selection.includes(&NO_PANIC) {
            in_process::judge(&mut report, by_revision.take(), panics.take());
            options.secrets.redact_report(&mut report);
        }
        Ok(report)
    }

    pub fn panics(&self) -> Panics {
        Panics::of(if matches!(self.target, Target::Client(_)) { Role::Client } else { Role::Server })
    }

    pub fn driver(&self, tour: &Tour, options: &mut Options, panics: &Panics) -> Rc<dyn Driver> {
        if let Tour::Command(command) = tour {
            command.introduce(Origin::Typed, options);
        }
        tour.driver(panics)
    }

    pub async fn subject(
        &self,
        options: &mut Options,
        panics: &Panics,
    ) -> Result<Rc<dyn Subject>, Box<dyn Error>> {
        Ok(match &self.target {
            Target::Command(_) | Target::Stdio(_) if !self.headers.is_empty() => {
                return Err("`header` is only for `Server::url` and `Server::service`".into());
            }
            Target::Command(command) => {
                command.introduce(Origin::Typed, options);
                Rc::new(command.clone())
            }
            Target::Stdio(serve) => {
                Rc::new(in_process::Stdio { serve: serve.clone(), panics: panics.clone() })
            }
            Target::Client(_) => return Err("the subject is a client".into()),
            Target::Url(url) => Rc::new(self.http(url, Source::Running, options)?),
            Target::Service { url, make } => Rc::new(
                in_process::Http::start(make, panics, |source| self.http(url, source, options)).await?,
            ),
        })
    }

    fn http(&self, url: &str, source: Source, options: &mut Options) -> Result<HttpSubject, Box<dyn Error>> {
        let mut headers = Headers::default();
        self.headers.iter().try_for_each(|(name, value)| headers.set_line(&format!("{name}: {value}")))?;
        let target = HttpTarget::for_run(url, source, headers, options)?;
        options.jobs = options.jobs.or(target.load().jobs);
        Ok(HttpSubject::new(target))
    }
}
