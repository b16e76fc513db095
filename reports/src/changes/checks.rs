//! What changed in the verdicts: of the checks, and of the hosts.

use std::collections::HashMap;

use protocol::change::Kind;
use protocol::hosts::Support;
use protocol::report::{Check, Report, Run, Status};
use protocol::secrets::is_same_key;

use super::differences::Differences;
use crate::finding::{breaches, subject_title};

pub fn compare(old: Option<&Run>, new: &Run, found: &mut Differences) {
    let (before, after) = (old.map(by_id).unwrap_or_default(), by_id(new));
    for now in &new.checks {
        let was = before.get(now.id.as_str()).map(Vec::as_slice).unwrap_or_default();
        worsened(was, now).inspect(|(kind, message)| found.add(*kind, &now.id, *message));
    }
    let Some(old) = old else { return };
    for was in old.checks.iter().filter(|check| check.status != Status::Skip) {
        match after.get(was.id.as_str()).map(|alike| alike[0]) {
            Some(now) if now.status == Status::Skip => found.add(Kind::Stopped, &was.id, &now.message),
            Some(now) if now.status == Status::Pass && was.is_breach() => {
                found.add(Kind::Fixed, &was.id, &was.message)
            }
            // Each transport and revision has checks of its own, which another cannot be said to have stopped.
            None if (old.transport, old.revision) == (new.transport, new.revision) => {
                found.add(Kind::Stopped, &was.id, "it is no longer in the report");
            }
            _ => {}
        }
    }
}

/// A breach that is worse than before, or under a key that was sound before.
fn worsened<'a>(was: &[&Check], now: &'a Check) -> Option<(Kind, &'a str)> {
    let kind = match now.status {
        Status::Fail if now.allowed => Kind::NewInherited,
        Status::Fail => Kind::NewFailure,
        Status::Warn => Kind::NewWarning,
        Status::Pass | Status::Skip => return None,
    };
    let as_bad = was.iter().filter(|was| was.status <= now.status);
    let old_keys: Vec<_> = as_bad.flat_map(|was| breaches(was)).map(|(key, _)| key).collect();
    let (_, message) = breaches(now).find(|(key, _)| !old_keys.iter().any(|old| is_same_key(*old, *key)))?;
    Some((kind, message))
}

/// A search has a check for each cause.
fn by_id(run: &Run) -> HashMap<&str, Vec<&Check>> {
    let mut checks = HashMap::<_, Vec<_>>::new();
    run.checks.iter().for_each(|check| checks.entry(check.id.as_str()).or_default().push(check));
    checks
}

/// A host is in the run of the revision that it would speak, so all runs of the subject of `later` are searched.
pub fn compare_hosts(old: &Run, (report, later): (&Report, &Run), found: &mut Differences) {
    let runs = report.runs.iter().filter(|run| subject_title(run) == subject_title(later));
    let hosts: Vec<_> = runs.flat_map(|run| &run.hosts).collect();
    for was in &old.hosts {
        let Some(now) = hosts.iter().filter(|it| it.name == was.name).min_by_key(|it| it.verdict) else {
            continue;
        };
        let name = format!("host {}", now.title);
        match (
            was.verdict == Support::Rejected,
            now.impacts.iter().find(|it| it.support() == Support::Rejected),
        ) {
            (false, Some(impact)) => {
                let place = impact.places.first().map(|it| format!(": {}", it.message)).unwrap_or_default();
                let message = format!("now rejects the server ({}){place}", impact.check);
                match was.as_of == now.as_of && old.checks.iter().any(|check| check.id == impact.check) {
                    true => found.add(Kind::Breaking, &name, message),
                    false => found.add(
                        Kind::NotComparable,
                        &name,
                        format!("was judged by other rules, and {message}"),
                    ),
                }
            }
            (true, None) if !later.partial => {
                found.add(Kind::Compatible, &name, "no longer rejects the server")
            }
            _ => {}
        }
    }
}
