//! What the user chose for a run.

use std::time::Duration;

use protocol::gate::Policy;
use protocol::secrets::Secrets;
use protocol::settings::Settings;
use protocol::text::{any_matches, unknown_id};
use protocol::{Req, Revision, Role, UnknownRevision};
use wildmatch::WildMatch;

use crate::{Timing, Unreachable};

#[derive(Clone, Debug)]
pub struct Options {
    pub revisions: RevisionChoice,
    pub selection: Selection,
    /// Bounds each answer.
    pub timeout: Duration,
    /// Bounds the time to a server's first answer.
    pub start_up: Duration,
    /// Where the subject is listed, if in a host's configuration.
    pub entry: Option<ConfigEntry>,
    /// `--jobs`. What it defaults to depends on the subject: see [`Self::copies`] and [`Self::sessions`].
    pub jobs: Option<usize>,
    pub seed: u64,
    pub calls: Policy,
    pub settings: Settings,
    /// What to call a subject that does not name itself.
    pub label: String,
    /// Whether a server with a finding that its SDK may have caused is asked for its habits, on one more connection.
    pub asks_for_habits: bool,
    pub secrets: Secrets,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            revisions: RevisionChoice::NewestOfEachEra,
            selection: Selection::default(),
            timeout: Timing::DEFAULT_TIMEOUT,
            start_up: Timing::DEFAULT_START_UP,
            entry: None,
            jobs: None,
            seed: 0,
            calls: Policy::default(),
            settings: Settings::default(),
            label: "unnamed".into(),
            asks_for_habits: false,
            secrets: Secrets::default(),
        }
    }
}

/// What a host's configuration says of a server, besides how to reach it.
#[derive(Clone, Debug)]
pub struct ConfigEntry {
    /// The server's name there.
    pub name: String,
    /// The host whose file it is.
    pub host: Option<String>,
    /// How long that host is told to wait for the start.
    pub start_up: Option<Duration>,
    /// Whether it is told which working folder to use.
    pub has_folder: bool,
}

impl Options {
    /// Sets the limit for start-up and for each answer alike.
    pub fn limit_waits(&mut self, timeout: Duration) {
        (self.timeout, self.start_up) = (timeout, timeout);
    }

    /// That of a first try.
    pub fn timing(&self) -> Timing {
        Timing { timeout: self.timeout, confirming: false }
    }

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

impl RevisionChoice {
    /// Adds a revision by its date, or `all`.
    pub fn add(&mut self, name: &str) -> Result<(), UnknownRevision> {
        match ((name != "all").then(|| name.parse()).transpose()?, &mut *self) {
            (None, _) | (_, Self::All) => *self = Self::All,
            (Some(revision), Self::These(chosen)) => chosen.push(revision),
            (Some(revision), _) => *self = Self::These(vec![revision]),
        }
        Ok(())
    }
}

/// Globs that narrow a run. An empty `only` or `scenarios` lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub scenarios: Vec<String>,
    /// Reported besides `only`, though no scenario runs for their sake.
    pub watching: Vec<Req>,
}

impl Selection {
    pub fn includes(&self, requirement: Req) -> bool {
        self.asks_for(requirement) || (self.watching.contains(&requirement) && !self.skips(requirement))
    }

    pub fn asks_for(&self, requirement: Req) -> bool {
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

pub fn choose(
    candidates: &[Revision],
    choice: &RevisionChoice,
    role: Role,
) -> Result<Vec<Revision>, Unreachable> {
    let is_newest =
        |revision: &Revision| !candidates.iter().any(|r| r.era() == revision.era() && r > revision);
    let chosen: Vec<_> = match choice {
        RevisionChoice::NewestOfEachEra => candidates.iter().copied().filter(is_newest).collect(),
        RevisionChoice::All => candidates.into(),
        RevisionChoice::These(chosen) => candidates.iter().copied().filter(|r| chosen.contains(r)).collect(),
    };
    if chosen.is_empty() {
        let spoken: Vec<_> = candidates.iter().map(|revision| revision.as_str()).collect();
        let reason =
            format!("the {role} speaks none of the chosen revisions; it does speak {}", spoken.join(" and "));
        return Err(Unreachable::Because(reason));
    }
    Ok(chosen)
}
