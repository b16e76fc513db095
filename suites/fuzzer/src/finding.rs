//! A confirmed symptom with the case that shows it, and how it is put into words.

use std::collections::BTreeMap;
use std::path::PathBuf;

use protocol::report::{Breach, Check, Status};
use protocol::text::counted;
use protocol::{Level, Method, Role};

use crate::case::Case;
use crate::case_format::Noted;
use crate::step::Step;
use crate::target::Symptom;
use crate::trigger::{Class, Kind, Trigger};

/// A longer stream is described by its length.
const MAX_NAMED: usize = 4;

#[derive(Clone, Debug)]
pub struct Finding {
    pub symptom: Symptom,
    pub case: Case,
    /// It showed on `reproduced` of `tried` fresh starts.
    pub reproduced: u32,
    pub tried: u32,
    pub path: Option<PathBuf>,
}

impl Finding {
    pub fn new(symptom: Symptom, case: Case) -> Self {
        Self { symptom, case, reproduced: 1, tried: 1, path: None }
    }

    fn triggers(&self) -> Vec<Trigger> {
        let (sender, revision) = (self.case.subject.other(), self.case.revision);
        let triggers = self.case.steps.iter().map(|step| Trigger::of(step, sender, revision));
        triggers.filter(|trigger| trigger.class.kind != Kind::Timing).collect()
    }

    /// The step that is most to blame: a cancellation, as it makes races, or else the last odd one.
    pub fn culprit(&self) -> Option<Class> {
        let classes = self.triggers().into_iter().map(|trigger| trigger.class);
        classes.max_by_key(|class| match class.kind {
            Kind::Reconnect => 0,
            Kind::Valid if class.method == Some(Method::Cancelled) => 3,
            Kind::Valid | Kind::Result => 1,
            _ => 2,
        })
    }

    /// Whether the case is small enough for [`Self::culprit`] to be more than a guess.
    pub fn is_explained(&self) -> bool {
        let mut classes: Vec<_> = self.triggers().into_iter().map(|trigger| trigger.class).collect();
        classes.sort();
        classes.dedup();
        classes.len() <= MAX_NAMED
    }

    pub fn has_the_cause_of(&self, other: &Self) -> bool {
        let kind = |finding: &Self| finding.culprit().map(|class| (class.kind != Kind::Valid, class));
        let same_input = match (kind(self), kind(other)) {
            (Some((true, ours)), Some((true, theirs))) => ours.kind == theirs.kind,
            (ours, theirs) => ours == theirs,
        };
        let same_error = self.last_words().zip(other.last_words()).map(|(ours, theirs)| ours == theirs);
        self.symptom.is_like(&other.symptom) && (!self.symptom.fatal || same_error.unwrap_or(same_input))
    }

    /// Whether it calls the tool that a `sequence` has shown to stop the subject, and that stops in the same way.
    pub fn repeats(&self, sequence: &Self) -> bool {
        let (ours, theirs) = (&self.symptom.violation, &sequence.symptom.violation);
        let calls = |tool: &String| {
            let name = serde_json::Value::from(tool.as_str()).to_string();
            self.case.steps.iter().filter_map(Step::message).any(|sent| sent.text.contains(&name))
        };
        self.symptom.fatal
            && !sequence.case.sequence.is_empty()
            && theirs.key.as_ref().is_some_and(calls)
            && theirs.message.ends_with(&ours.message)
            && self.last_words() == sequence.last_words()
    }

    /// The last error that stderr names, without the details that differ from one input to the next.
    fn last_words(&self) -> Option<String> {
        let names_an_error =
            |line: &&str| ["Error:", "Exception:", "panic"].iter().any(|word| line.contains(word));
        let line = self.symptom.violation.stderr.as_ref()?.lines().rfind(names_an_error)?;
        let is_location = line.contains("panicked at");
        Some(line.chars().filter(|c| c.is_alphabetic() || is_location && *c == ':').take(100).collect())
    }

    /// What was sent, as in "after …".
    fn input(&self) -> String {
        let triggers = self.triggers();
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        for (index, trigger) in triggers.iter().enumerate() {
            counts.entry(&trigger.class).or_insert((index, 0)).1 += 1;
        }
        let mut counts = Vec::from_iter(counts.into_values());
        counts.sort_unstable();
        let input = match triggers.len() {
            0 if self.case.subject == Role::Client => "a plain run".into(),
            0 => "the opening alone".into(),
            1..=MAX_NAMED => triggers.iter().map(Trigger::to_string).collect::<Vec<_>>().join(", then "),
            _ if counts.len() > MAX_NAMED => {
                let common = counts.iter().filter(|(_, count)| count * 4 >= triggers.len());
                let common: Vec<_> = common.map(|(first, _)| triggers[*first].to_string()).collect();
                let mostly = if common.is_empty() {
                    String::new()
                } else {
                    format!(" (often {})", common.join(" or "))
                };
                format!("a stream of {}{mostly}", counted(self.case.messages(), "message"))
            }
            _ => {
                let times = |(first, count): &(usize, usize)| format!("{} ({count} times)", triggers[*first]);
                counts.iter().map(times).collect::<Vec<_>>().join(" and ")
            }
        };
        match self.case.repeat {
            ..=1 => input,
            repeat => format!("{input}, up to {repeat} times over"),
        }
    }

    pub fn message(&self) -> String {
        let rate = match (self.reproduced, self.tried) {
            (0, _) => " (seen once; the subject could not be restarted to confirm it)".into(),
            (reproduced, tried) if reproduced < tried => {
                format!(" (on {reproduced} of {tried} fresh starts)")
            }
            _ => String::new(),
        };
        match self.case.sequence.is_empty() {
            true => format!("after {}, {}{rate}", self.input(), self.symptom.violation.message),
            // Its evidence has the steps.
            false => format!("{}{rate}", self.symptom.violation.message),
        }
    }

    fn key(&self) -> Option<String> {
        let of_input = || self.culprit().filter(|_| self.symptom.fatal).map(|class| class.to_string());
        of_input().or_else(|| self.symptom.violation.key.clone())
    }

    /// The case, with what it did written into it.
    pub fn noted(&self) -> Case {
        let mut case = self.case.clone();
        case.finding = Some(Noted {
            id: self.symptom.requirement.id.into(),
            message: self.message(),
            reproduced: self.reproduced,
            tried: self.tried,
            stderr: self.symptom.violation.stderr.clone(),
        });
        case
    }

    /// `same_cause` are other findings that it stands for.
    pub fn check(&self, same_cause: &[&Self]) -> Check {
        let Symptom { requirement, violation, .. } = self.symptom.clone();
        let fails = matches!(requirement.level_in(self.case.revision), Level::Must | Level::Robustness)
            && !violation.warn_only;
        let mut message = self.message();
        let inputs: Vec<_> = same_cause
            .iter()
            .filter(|other| other.case.sequence.is_empty())
            .take(8)
            .map(|other| other.input())
            .collect();
        if !inputs.is_empty() {
            message += &format!("; the same after {}", inputs.join("; "));
        }
        let breach = |other: &&Self| Some(Breach { key: other.key()?, message: other.message() });
        Check {
            status: if fails { Status::Fail } else { Status::Warn },
            message,
            key: self.key(),
            others: same_cause.iter().filter(|other| other.key() != self.key()).filter_map(breach).collect(),
            count: 1 + same_cause.len() as u64,
            evidence: violation.evidence,
            remedy: violation.remedy,
            stderr: violation.stderr,
            reproducer: self.path.clone(),
            ..Check::new(requirement, self.case.revision)
        }
    }
}

/// One check for each cause.
pub fn checks(findings: &[Finding]) -> Vec<Check> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    for finding in findings {
        match groups.iter_mut().find(|group| group[0].has_the_cause_of(finding)) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.iter().map(|group| group[0].check(&group[1..])).collect()
}
