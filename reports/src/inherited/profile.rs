//! What a bare server or client on one release of an SDK does.

use std::collections::{BTreeMap, BTreeSet};

use protocol::habits::Habits;
use protocol::report::{Check, Run, Status};
use protocol::{Role, Transport};
use serde::{Deserialize, Serialize};

use super::symptom::Symptom;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// No report has these two; the script that writes `sdks/` adds them.
    #[serde(skip_serializing)]
    pub(super) sdk: String,
    #[serde(skip_serializing)]
    version: String,
    #[serde(flatten)]
    pub(super) setting: Setting,
    pub(super) habits: Habits,
    /// The checks that it passed in some run. One that is also a finding can be avoided, or is a race.
    passes: BTreeSet<String>,
    pub(super) findings: BTreeSet<Symptom>,
}

/// An SDK has one implementation for all revisions of an era.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Setting {
    role: Role,
    transport: Transport,
    stateless: bool,
}

impl Setting {
    fn of(run: &Run) -> Self {
        Self { role: run.subject.role, transport: run.transport, stateless: run.revision.is_stateless() }
    }
}

impl Profile {
    /// What `programs`, each given by its runs, have in common in each setting that they all have.
    pub fn common_to(programs: &[Vec<Run>]) -> Vec<Self> {
        let shared = programs.iter().map(|runs| Self::of_one(runs)).reduce(|mut ours, theirs| {
            ours.retain(|setting, profile| {
                theirs.get(setting).inspect(|other| profile.keep_shared(other)).is_some()
            });
            ours
        });
        shared.unwrap_or_default().into_values().collect()
    }

    fn of_one(runs: &[Run]) -> BTreeMap<Setting, Self> {
        let mut profiles = BTreeMap::new();
        for run in runs {
            let (setting, (sdk, version, habits, passes, findings)) = (Setting::of(run), Default::default());
            let profile =
                profiles.entry(setting).or_insert(Self { sdk, version, setting, habits, passes, findings });
            profile.habits.extend(run.habits.clone());
            profile.findings.extend(run.checks.iter().flat_map(|check| Symptom::all_of(check, run)));
            profile
                .passes
                .extend(run.checks.iter().filter(|it| it.status == Status::Pass).map(|it| it.id.clone()));
        }
        profiles
    }

    fn keep_shared(&mut self, other: &Self) {
        self.habits.retain(|habit, ours| other.habits.get(habit) == Some(ours));
        self.passes.retain(|id| other.passes.contains(id));
        let shared = |ours: &Symptom| other.findings.iter().find_map(|theirs| ours.shared_with(theirs));
        self.findings = self.findings.iter().filter_map(shared).collect();
    }

    pub(super) fn is_for(&self, run: &Run) -> bool {
        self.setting == Setting::of(run)
    }

    fn breaks(&self, id: &str) -> bool {
        self.findings.iter().any(|symptom| symptom.id == id)
    }

    pub(super) fn always_breaks(&self, id: &str) -> bool {
        self.breaks(id) && !self.passes.contains(id)
    }

    pub(super) fn is_free_of(&self, id: &str) -> bool {
        self.passes.contains(id) && !self.breaks(id)
    }

    /// Whether it has each of the `symptoms` of `check`.
    pub(super) fn explains(&self, check: &Check, symptoms: &[Symptom]) -> bool {
        let is_known = |seen: &Symptom| match check.reproducer {
            Some(_) => self.findings.iter().any(|known| known.shows_in_a_case(seen)),
            None => self.findings.iter().any(|known| known.covers(seen)),
        };
        !symptoms.is_empty() && symptoms.iter().all(is_known)
    }

    /// `Python SDK 2.0.1`, where the SDK's name is `Python SDK 2`.
    pub(super) fn release(&self) -> String {
        format!("{} {}", self.sdk.trim_end_matches(char::is_numeric).trim_end(), self.version)
    }
}
