//! What changed from one report to another: two releases of a server, or a server and its gateway.

mod checks;
mod differences;
mod inventory;
mod schemas;
mod tools;

use std::collections::HashMap;

use protocol::change::{Change, Kind};
use protocol::report::{Report, Run};
use protocol::text::counted;

use crate::finding::{run_title, subject_title, subjects, tally};
use crate::tally::Standing;
use differences::Differences;

/// The worst comes first.
pub fn between(old: &Report, new: &Report) -> Vec<Change> {
    // Two lone subjects are compared whatever they call themselves.
    let by_name = subjects(old).len() > 1 || subjects(new).len() > 1;
    let title = |run: &Run| match by_name {
        true => format!("{} · {}", subject_title(run), run_title(run)),
        false => run_title(run),
    };
    let mut found = Vec::new();
    for run in &new.runs {
        let mut differences = Differences::default();
        let earlier = counterpart(run, old, by_name);
        checks::compare(earlier.filter(|it| it.revision.era() == run.revision.era()), run, &mut differences);
        earlier.inspect(|earlier| inventory::compare(earlier, run, &mut differences));
        found.push((run, differences));
    }
    for run in &old.runs {
        let (mut differences, later) = (Differences::default(), counterpart(run, new, by_name));
        let refused = later.and_then(|it| it.inventory.as_ref()).map(|it| it.refused_revisions.as_slice());
        let is_compared = |later| counterpart(later, old, by_name).is_some_and(|it| std::ptr::eq(it, run));
        if refused.is_some_and(|refused| refused.contains(&run.revision)) {
            differences.add(Kind::Breaking, &format!("revision {}", run.revision), "is no longer spoken");
        } else if !new.runs.iter().any(is_compared) {
            let judged = counted(tally([run], false).checks(), "check");
            differences.add(
                Kind::Stopped,
                &run_title(run),
                format!("the whole run is missing, with its {judged}"),
            );
        }
        later.inspect(|later| checks::compare_hosts(run, (new, later), &mut differences));
        found.push((run, differences));
    }

    let (mut changes, mut places) = (Vec::<Change>::new(), HashMap::new());
    for (run, (kind, name, message)) in
        found.into_iter().flat_map(|(run, it)| it.0.into_iter().map(move |it| (run, it)))
    {
        // A check is one change, however each run words it.
        let is_of_a_check =
            !matches!(kind, Kind::Breaking | Kind::NotComparable | Kind::Description | Kind::Compatible);
        let sameness = (kind, name.clone(), (!is_of_a_check).then(|| message.clone()));
        let place = *places.entry(sameness).or_insert_with(|| {
            changes.push(Change { kind, name, message, runs: Vec::new() });
            changes.len() - 1
        });
        let runs = &mut changes[place].runs;
        runs.extend(Some(title(run)).filter(|title| !runs.contains(title)));
    }
    for change in changes.iter_mut().filter(|it| new.runs.iter().all(|run| it.runs.contains(&title(run)))) {
        change.runs.clear();
    }
    changes.sort_by_key(|change| change.kind);
    changes
}

/// The run of the same subject in `report` that is most like `run`.
fn counterpart<'a>(run: &Run, report: &'a Report, by_name: bool) -> Option<&'a Run> {
    let name = |run: &Run| run.label.clone().unwrap_or_else(|| run.subject.name.clone());
    let alike =
        |other: &&Run| other.subject.role == run.subject.role && (!by_name || name(other) == name(run));
    report.runs.iter().filter(alike).min_by_key(|other| {
        let eras_differ = other.revision.era() != run.revision.era();
        (
            other.revision != run.revision,
            eras_differ,
            other.transport != run.transport,
            std::cmp::Reverse(other.revision),
        )
    })
}

pub fn has(changes: &[Change], kind: Kind) -> bool {
    changes.iter().any(|change| change.kind == kind)
}

pub fn breaking(report: &Report) -> impl Iterator<Item = &Change> {
    report.changes.iter().flatten().filter(|change| change.kind == Kind::Breaking)
}

/// Those of each kind together.
pub fn by_kind(changes: &[Change]) -> impl Iterator<Item = &[Change]> {
    changes.chunk_by(|a, b| a.kind == b.kind)
}

/// Whether `report --compare` exits with 1.
pub fn fail(changes: &[Change]) -> bool {
    has(changes, Kind::Breaking) || has(changes, Kind::NewFailure)
}

/// `2 breaking changes, 1 fixed`
pub fn summary(changes: &[Change]) -> String {
    let part = |alike: &[Change]| match (alike[0].kind, alike.len()) {
        (Kind::Breaking, count) => counted(count, "breaking change"),
        (Kind::Compatible, count) => counted(count, "compatible change"),
        (Kind::Description, count) => counted(count, "changed description"),
        (Kind::NewInherited, count) => counted(count, "new inherited failure"),
        (Kind::NotComparable, count) => format!("{count} that cannot be compared"),
        (kind @ (Kind::NewFailure | Kind::NewWarning), count) => counted(count, title(kind)),
        (kind @ (Kind::Stopped | Kind::Fixed), count) => format!("{count} {}", title(kind)),
    };
    let parts: Vec<_> = by_kind(changes).map(part).collect();
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}

pub fn title(kind: Kind) -> &'static str {
    match kind {
        Kind::Breaking => "breaking",
        Kind::NewFailure => "new failure",
        Kind::NewInherited => "new, inherited",
        Kind::NewWarning => "new warning",
        Kind::NotComparable => "cannot compare",
        Kind::Stopped => "stopped running",
        Kind::Description => "description",
        Kind::Compatible => "compatible",
        Kind::Fixed => "fixed",
    }
}

/// The standing whose colour it takes.
pub fn tone(kind: Kind) -> Standing {
    match kind {
        Kind::Breaking | Kind::NewFailure => Standing::Failed,
        Kind::NewInherited => Standing::Known,
        Kind::NewWarning | Kind::NotComparable | Kind::Stopped => Standing::Warned,
        Kind::Description => Standing::Advised,
        Kind::Compatible | Kind::Fixed => Standing::Passed,
    }
}
