//! What the user chose for a run.

use std::time::Duration;

use protocol::gate::Policy;
use protocol::secrets::Secrets;
use protocol::settings::Settings;
use protocol::text::unknown_id;
use protocol::{Req, Revision, Setting};
use wildmatch::WildMatch;

#[derive(Clone, Debug)]
pub struct Options {
    pub revisions: RevisionChoice,
    pub selection: Selection,
    /// Bounds start-up and each answer.
    pub timeout: Duration,
    /// `--jobs`. What it defaults to depends on the subject: see [`Self::copies`] and [`Self::sessions`].
    pub jobs: Option<usize>,
    pub seed: u64,
    pub calls: Policy,
    pub settings: Settings,
    /// What to call a subject that does not name itself.
    pub label: String,
    pub rerun: Rerun,
    pub secrets: Secrets,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            revisions: RevisionChoice::NewestOfEachEra,
            selection: Selection::default(),
            timeout: Duration::from_secs(10),
            jobs: None,
            seed: 0,
            calls: Policy::default(),
            settings: Settings::default(),
            label: "unnamed".into(),
            rerun: Rerun { command: "mcp-caliper server".into(), target: String::new() },
            secrets: Secrets::default(),
        }
    }
}

impl Options {
    /// How many processes of a stdio server may run at once. Copies could erase each other's data.
    pub fn copies(&self) -> usize {
        self.jobs.unwrap_or(1).max(1)
    }

    /// How many scenarios may hold an HTTP session, or a launch of a client, to themselves at once.
    pub fn sessions(&self) -> usize {
        // Starting a client keeps a core busy, and a second job for each fills the time that the first waits.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.jobs.unwrap_or((cores * 2).min(8)).max(1)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RevisionChoice {
    NewestOfEachEra,
    All,
    These(Vec<Revision>),
}

/// Globs that narrow a run. An empty `only` or `scenarios` lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub scenarios: Vec<String>,
}

impl Selection {
    pub fn includes(&self, requirement: Req) -> bool {
        (self.only.is_empty() || any_matches(&self.only, requirement.id)) && !self.skips(requirement)
    }

    pub fn skips(&self, requirement: Req) -> bool {
        any_matches(&self.skip, requirement.id)
    }

    pub fn includes_scenario(&self, name: &str) -> bool {
        self.scenarios.is_empty() || any_matches(&self.scenarios, name)
    }

    /// A mistyped `only` or `skip` must not pass for a choice.
    pub fn ensure_matches(&self, ids: &[&str]) -> Result<(), String> {
        let is_idle = |glob: &&String| !ids.iter().any(|id| WildMatch::new(glob).matches(id));
        self.only.iter().chain(&self.skip).find(is_idle).map_or(Ok(()), |glob| Err(unknown_id(glob, ids)))
    }

    pub fn is_partial(&self) -> bool {
        !(self.only.is_empty() && self.skip.is_empty() && self.scenarios.is_empty())
    }
}

fn any_matches(globs: &[String], text: &str) -> bool {
    globs.iter().any(|glob| WildMatch::new(glob).matches(text))
}

/// The parts of a command line that repeats a check, already quoted for a shell.
#[derive(Clone, Debug)]
pub struct Rerun {
    pub command: String,
    /// The other options, and then the target.
    pub target: String,
}

impl Rerun {
    pub fn line(&self, revision: Revision, requirement: Req, scenario: Option<&str>) -> String {
        let scenario = scenario.map(|name| format!(" --scenario {name}")).unwrap_or_default();
        let line = format!(
            "{} --revision {revision} --only {}{scenario} {}",
            self.command, requirement.id, self.target
        );
        line.trim_end().into()
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    pub setting: Setting,
    pub done: usize,
    pub total: usize,
    /// The scenario that has just ended, or that is being confirmed.
    pub scenario: &'a str,
}
