//! Passes, breaches and skips, gathered by requirement in bounded memory.

use rustc_hash::FxHashMap;

use super::{Skip, Violation};
use crate::report::Evidence;
use crate::{Level, Req};

/// Breaches under further keys are only counted.
const MAX_KEYS: usize = 50;

/// All that is known about one requirement.
#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub passes: u64,
    /// The evidence of the first pass.
    pub proof: Vec<Evidence>,
    pub breaches: u64,
    /// The first breach under each key, warnings last.
    pub violations: Vec<Violation>,
    pub skipped: Option<Skip>,
}

impl Finding {
    fn keep(&mut self, violation: Violation) {
        match self.violations.iter_mut().find(|known| known.key == violation.key) {
            Some(known) if known.warn_only && !violation.warn_only => *known = violation,
            Some(_) => return,
            None => self.violations.push(violation),
        }
        self.violations.sort_by_key(|violation| violation.warn_only);
        self.violations.truncate(MAX_KEYS);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    by_requirement: FxHashMap<Req, Finding>,
    failures: u64,
}

impl Findings {
    pub fn pass(&mut self, requirement: Req, proof: impl FnOnce() -> Vec<Evidence>) {
        match self.by_requirement.get_mut(&requirement) {
            Some(finding) if finding.passes > 0 => finding.passes += 1,
            _ => {
                let finding = self.by_requirement.entry(requirement).or_default();
                (finding.passes, finding.proof) = (1, proof());
            }
        }
    }

    /// Counts a breach. `complete` adds the evidence, and runs only if the breach is worth keeping.
    pub fn breach(
        &mut self,
        requirement: Req,
        mut violation: Violation,
        complete: impl FnOnce(&mut Violation),
    ) {
        self.failures += u64::from(requirement.level == Level::Must && !violation.warn_only);
        let finding = self.by_requirement.entry(requirement).or_default();
        finding.breaches += 1;
        let covers =
            |known: &Violation| known.key == violation.key && (violation.warn_only || !known.warn_only);
        if !finding.violations.iter().any(covers) {
            complete(&mut violation);
            finding.keep(violation);
        }
    }

    pub fn skip(&mut self, requirement: Req, reason: impl Into<Skip>) {
        self.by_requirement.entry(requirement).or_default().skipped.get_or_insert_with(|| reason.into());
    }

    /// How many breaches were of a MUST, and proven.
    pub fn failures(&self) -> u64 {
        self.failures
    }

    pub fn merge(&mut self, other: Self) {
        self.failures += other.failures;
        for (requirement, theirs) in other.by_requirement {
            let ours = self.by_requirement.entry(requirement).or_default();
            if ours.passes == 0 {
                ours.proof = theirs.proof;
            }
            ours.passes += theirs.passes;
            ours.breaches += theirs.breaches;
            ours.skipped = ours.skipped.take().or(theirs.skipped);
            theirs.violations.into_iter().for_each(|violation| ours.keep(violation));
        }
    }

    pub fn get(&self, requirement: Req) -> Option<&Finding> {
        self.by_requirement.get(&requirement)
    }

    pub fn violations_mut(&mut self) -> impl Iterator<Item = (Req, &mut Violation)> {
        let all = self.by_requirement.iter_mut();
        all.flat_map(|(requirement, finding)| finding.violations.iter_mut().map(move |it| (*requirement, it)))
    }

    /// Every breach that was kept, in no order.
    pub fn violations(&self) -> impl Iterator<Item = (Req, &Violation)> {
        self.by_requirement
            .iter()
            .flat_map(|(requirement, finding)| finding.violations.iter().map(move |v| (*requirement, v)))
    }
}
