//! One known failure, and the entries that a report calls for.

use protocol::report::{Report, Run, Status};
use protocol::secrets::is_same_key;
use protocol::{Revision, Transport};
use serde::{Deserialize, Serialize};

use crate::finding::{breaches, subjects};
use crate::tally::Standing;
use crate::text::distinct;

/// A check that is known to fail. Each further field that is set narrows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: String,
    pub key: Option<String>,
    /// The subject's name in a host's configuration, or else its own.
    pub subject: Option<String>,
    pub revision: Option<Revision>,
    pub transport: Option<Transport>,
    pub reason: Option<String>,
    /// Whether it may pass without going stale.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
}

impl Entry {
    pub fn covers(&self, run: &Run) -> bool {
        self.subject.as_deref().is_none_or(|subject| subject == subject_name(run))
            && self.revision.is_none_or(|revision| revision == run.revision)
            && self.transport.is_none_or(|transport| transport == run.transport)
    }

    pub fn names(&self, id: &str, key: Option<&str>) -> bool {
        self.id == id && (self.key.is_none() || is_same_key(self.key.as_deref(), key))
    }

    /// Whether every run that it covers, and that judged its check, has the breach.
    fn excuses_no_pass(&self, report: &Report) -> bool {
        (report.runs.iter().filter(|run| self.covers(run)).flat_map(|run| &run.checks))
            .filter(|check| check.id == self.id && check.status != Status::Skip)
            .all(|check| breaches(check).any(|(key, _)| self.names(&check.id, key)))
    }
}

fn subject_name(run: &Run) -> &str {
    run.label.as_deref().unwrap_or(&run.subject.name)
}

/// Entries for the failures that `present` does not name, each as wide as it can be without covering a pass.
pub fn missing(report: &Report, present: &[&Entry]) -> Vec<Entry> {
    let names_subjects = subjects(report).len() > 1;
    let mut missing = Vec::new();
    for run in &report.runs {
        for check in run.checks.iter().filter(|check| Standing::of(check, report.strict) == Standing::Failed)
        {
            let is_new = |key| !present.iter().any(|entry| entry.covers(run) && entry.names(&check.id, key));
            for (key, _) in breaches(check).filter(|&(key, _)| is_new(key)) {
                let narrowed = |revision, transport| Entry {
                    id: check.id.clone(),
                    key: key.map(Into::into),
                    subject: names_subjects.then(|| subject_name(run).into()),
                    revision,
                    transport,
                    ..Entry::default()
                };
                let (revision, transport) = (Some(run.revision), Some(run.transport));
                let wide = [narrowed(None, None), narrowed(revision, None), narrowed(None, transport)];
                let widest = wide.into_iter().find(|entry| entry.excuses_no_pass(report));
                missing.push(widest.unwrap_or_else(|| narrowed(revision, transport)));
            }
        }
    }
    distinct(missing)
}
