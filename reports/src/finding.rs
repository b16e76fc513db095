//! Checks as people read them: the same verdict on several revisions is one finding.

use std::collections::{BTreeSet, HashMap, HashSet};

use protocol::report::{Check, Evidence, Report, Run, StaleEntry, Status};
use protocol::{Level, Revision};

use crate::tally::{Standing, Tally};
use crate::text::{distinct, listed, plain_link};

type Sighting<'a> = (&'a Run, &'a Check);

/// The worst verdict of one check on one subject, with every run that reached it.
pub struct Finding<'a> {
    pub standing: Standing,
    /// The run whose evidence is shown, and its check.
    pub run: &'a Run,
    pub check: &'a Check,
    pub sightings: Vec<Sighting<'a>>,
    /// The runs in which it is a lesser breach.
    milder: Vec<Sighting<'a>>,
}

/// Every finding of a report, in the order in which its reader can act on them.
pub fn findings(report: &Report) -> Vec<Finding<'_>> {
    findings_in(&report.runs, report.strict)
}

pub fn findings_in<'a>(runs: impl IntoIterator<Item = &'a Run>, strict: bool) -> Vec<Finding<'a>> {
    let (mut groups, mut places, mut with_a_case) =
        (Vec::<Vec<Sighting>>::new(), HashMap::new(), HashSet::new());
    for run in runs {
        let (subject, mut causes) = (subject_title(run), HashMap::<_, usize>::new());
        for check in &run.checks {
            // The fuzzer gives each cause a check of its own, even where two have the same key.
            let cause = check.reproducer.as_ref().map(|_| {
                with_a_case.insert((subject.clone(), &check.id));
                (&check.key, *causes.entry((&check.id, &check.key)).and_modify(|nth| *nth += 1).or_default())
            });
            let place = *places.entry((subject.clone(), &check.id, cause)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[place].push((run, check));
        }
    }
    let mut found: Vec<_> = groups.into_iter().filter_map(|group| Finding::of(group, strict)).collect();
    found.retain(|it| {
        it.standing.is_breach() || !with_a_case.contains(&(subject_title(it.run), &it.check.id))
    });
    found.sort_by_key(|finding| (finding.check.layer, finding.is_inherited(), finding.standing));
    found
}

pub fn tally<'a>(runs: impl IntoIterator<Item = &'a Run>, strict: bool) -> Tally {
    findings_in(runs, strict).iter().collect()
}

impl<'f, 'a: 'f> FromIterator<&'f Finding<'a>> for Tally {
    fn from_iter<I: IntoIterator<Item = &'f Finding<'a>>>(findings: I) -> Self {
        findings.into_iter().map(|finding| finding.standing).collect()
    }
}

impl<'a> Finding<'a> {
    /// `all` are of one check.
    pub fn of(all: Vec<Sighting<'a>>, strict: bool) -> Option<Self> {
        let standing = all.iter().map(|(_, check)| Standing::of(check, strict)).min()?;
        let (sightings, mut milder): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(_, check)| Standing::of(check, strict) == standing);
        milder.retain(|(_, check)| check.is_breach());
        let (run, check) = *sightings.iter().min_by_key(|(_, check)| !check.inherited.is_empty())?;
        Some(Self { standing, run, check, sightings, milder })
    }

    /// Whether it is so in every run.
    pub fn is_inherited(&self) -> bool {
        !self.check.inherited.is_empty()
    }

    /// Where it is inherited from, and what the user can do about that.
    pub fn inheritance(&self) -> Vec<String> {
        let Check { inherited, fixed_in, sdk_setting, .. } = self.check;
        let role = self.run.subject.role;
        let fix = fixed_in.as_ref().map(|release| format!("{release} is free of it"));
        let setting = sdk_setting.as_ref().map(|setting| format!("to mend it, {setting}"));
        let neither =
            (fix.is_none() && setting.is_none()).then(|| "no later release is known to be free of it".into());
        let lines = [
            Some(format!("a bare {role} on {} does the same", inherited.join(" or "))),
            fix,
            setting,
            neither,
        ];
        lines.into_iter().flatten().filter(|_| self.is_inherited()).collect()
    }

    /// As [`Self::inheritance`], in a few words.
    pub fn inheritance_in_brief(&self) -> Option<String> {
        self.is_inherited().then(|| match (&self.check.fixed_in, &self.check.sdk_setting) {
            (_, Some(setting)) => format!("inherited; to mend it, {setting}"),
            (Some(release), _) => format!("inherited; not in {release}"),
            _ => "inherited".into(),
        })
    }

    /// The saved cases that show it.
    pub fn cases(&self) -> Vec<String> {
        distinct(
            self.sightings
                .iter()
                .filter_map(|(_, check)| Some(check.reproducer.as_ref()?.display().to_string())),
        )
    }

    /// `2025-11-25, 2026-07-28 · stdio`
    pub fn setting(&self) -> String {
        setting(self.sightings.iter().map(|(run, _)| *run))
    }

    /// Why it matters as much as it does.
    pub fn level(&self) -> String {
        let is_for_a_host = self.check.level == Level::Advice && self.check.status == Status::Fail;
        if is_for_a_host { "a host that you use".into() } else { self.check.level.to_string() }
    }

    /// The message, with how often the like of it happened.
    pub fn message(&self) -> String {
        match self.check.count {
            count @ 2.. if self.standing.is_breach() => {
                format!("{} (and {} more like it)", self.check.message, count - 1)
            }
            _ => self.check.message.clone(),
        }
    }

    /// What else went wrong under this id: other keys, and other runs that tell it differently.
    pub fn further(&self) -> Vec<String> {
        let retold = self.sightings.iter().filter(|(_, check)| check.message != self.check.message);
        let retold = retold.map(|(run, check)| format!("{}: {}", run_title(run), check.message));
        let milder = self
            .milder
            .iter()
            .map(|(run, check)| format!("{}, as a lesser breach: {}", run_title(run), check.message));
        let others = self.sightings.iter().flat_map(|(_, check)| &check.others);
        distinct(others.map(|breach| breach.message.clone()).chain(retold).chain(milder))
    }

    /// The link to the specification.
    pub fn link(&self) -> Option<&str> {
        plain_link(&self.check.spec)
    }

    /// Why the baseline excuses it.
    pub fn reason(&self) -> Option<&str> {
        self.check.baselined.as_ref()?.reason.as_deref()
    }
}

/// Which way a line of evidence went, seen from our side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToSubject,
    FromSubject,
    /// Something that happened, such as an exit.
    Event,
}

impl Direction {
    pub fn of(quote: &Evidence, run: &Run) -> Self {
        match quote.from {
            Some(role) if role == run.subject.role => Self::FromSubject,
            Some(_) => Self::ToSubject,
            None => Self::Event,
        }
    }

    pub fn arrow(self) -> char {
        match self {
            Self::ToSubject => '→',
            Self::FromSubject => '←',
            Self::Event => '•',
        }
    }
}

/// `notes 1.2.0`
pub fn subject_title(run: &Run) -> String {
    if let Some(label) = &run.label {
        return label.clone();
    }
    match (run.subject.name.as_str(), run.subject.version.as_str()) {
        ("", _) => format!("unnamed {}", run.subject.role),
        (name, "") => name.into(),
        (name, version) => format!("{name} {version}"),
    }
}

/// `2025-11-25 · stdio`
pub fn run_title(run: &Run) -> String {
    format!("{} · {}", run.revision, run.transport)
}

/// The revisions and transports of `runs`, such as `2025-11-25, 2026-07-28 · stdio`.
pub fn setting<'a>(runs: impl IntoIterator<Item = &'a Run>) -> String {
    let pairs = BTreeSet::from_iter(runs.into_iter().map(|run| (run.revision, run.transport)));
    let (revisions, transports): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().copied().unzip();
    if pairs.len() < revisions.len() * transports.len() {
        return listed(pairs.iter().map(|(revision, transport)| format!("{revision} {transport}")));
    }
    match Vec::from_iter(revisions)[..] {
        ref all @ [first, _, .., last] if Revision::ALL.windows(all.len()).any(|it| it == all) => {
            format!("{first} to {last} · {}", listed(transports))
        }
        ref few => format!("{} · {}", listed(few), listed(transports)),
    }
}

/// `tools.shape now passes: remove it from baseline.toml:4`
pub fn stale_message(entry: &StaleEntry) -> String {
    let key = entry.key.as_ref().map(|key| format!(" for {key:?}")).unwrap_or_default();
    format!("{} now passes{key}: remove it from {}", entry.id, entry.place)
}

/// Every reason why the report lacks a verdict.
pub fn errors(report: &Report) -> Vec<String> {
    let unjudged = report.unjudged.iter().map(|subject| format!("{}: {}", subject.label, subject.error));
    unjudged.chain(report.error.clone()).collect()
}

/// What a report is about: its subject, or how many it has.
pub fn report_title(report: &Report) -> String {
    let unjudged = report.unjudged.iter().map(|subject| subject.label.clone());
    match distinct(report.runs.iter().map(subject_title).chain(unjudged)).as_slice() {
        [] => "no subject".into(),
        [only] => only.clone(),
        several => format!("{} subjects", several.len()),
    }
}

/// The runs of each subject, under its title.
pub fn subjects(report: &Report) -> Vec<(String, Vec<&Run>)> {
    by_subject(&report.runs)
}

pub fn by_subject<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<(String, Vec<&'a Run>)> {
    let runs: Vec<_> = runs.into_iter().collect();
    let runs_of = |title: &str| runs.iter().copied().filter(|run| subject_title(run) == title).collect();
    let titles = distinct(runs.iter().copied().map(subject_title));
    titles.into_iter().map(|title| (title.clone(), runs_of(&title))).collect()
}

/// The key and message of each breach that a check records.
pub fn breaches(check: &Check) -> impl Iterator<Item = (Option<&str>, &str)> {
    let others = check.others.iter().map(|breach| (Some(breach.key.as_str()), breach.message.as_str()));
    let breached = check.is_breach();
    [(check.key.as_deref(), check.message.as_str())].into_iter().chain(others).filter(move |_| breached)
}
