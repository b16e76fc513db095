//! From findings to the checks of a report.

use protocol::judge::{Finding, Findings};
use protocol::report::{Breach, Check, Identity, Run, Status};
use protocol::{Level, Req, Setting};

use super::{Options, Suite};

pub struct Tally<'a> {
    pub suite: &'a Suite,
    pub options: &'a Options,
    pub setting: Setting,
    /// Why whatever has no verdict has none, if the run was cut short.
    pub abandoned: Option<String>,
}

impl Tally<'_> {
    /// A run with a check for each selected requirement. Its time, count and notes are left to the caller.
    pub fn run(&self, subject: Identity, findings: &Findings) -> Run {
        let selected = self.suite.selected(self.setting, &self.options.selection);
        Run {
            subject,
            label: None,
            tools: Vec::new(),
            revision: self.setting.revision,
            transport: self.setting.transport,
            seconds: 0.0,
            sent: 0,
            seed: self.options.seed,
            partial: self.options.selection.is_partial(),
            notes: Vec::new(),
            loads: Vec::new(),
            start_up_ms: None,
            memory_bytes: None,
            checks: selected.map(|requirement| self.check(requirement, findings.get(requirement))).collect(),
        }
    }

    pub fn check(&self, requirement: Req, finding: Option<&Finding>) -> Check {
        let revision = self.setting.revision;
        let mut check = Check::new(requirement, revision);
        match finding {
            Some(Finding { violations, breaches, .. }) if !violations.is_empty() => {
                let (first, others) = (violations[0].clone(), &violations[1..]);
                let breach = |other: &protocol::judge::Violation| Breach {
                    key: other.key.clone().unwrap_or_default(),
                    message: other.message.clone(),
                };
                check.status =
                    if check.level == Level::Must && !first.mild { Status::Fail } else { Status::Warn };
                check.others = others.iter().map(breach).collect();
                check.scenario = first.scenario.as_deref().map(String::from);
                (check.message, check.key, check.evidence) = (first.message, first.key, first.evidence);
                (check.remedy, check.stderr, check.count) = (first.remedy, first.stderr, *breaches);
            }
            Some(finding) if finding.passes > 0 => {
                (check.status, check.message) = (Status::Pass, requirement.text.into());
                (check.evidence, check.count) = (finding.proof.clone(), finding.passes);
            }
            _ => {
                check.message = finding
                    .and_then(|f| f.skipped.clone())
                    .unwrap_or_else(|| self.why_unexercised(requirement))
            }
        }
        check.rerun = self.options.rerun.line(revision, requirement, check.scenario.as_deref());
        check
    }

    fn why_unexercised(&self, requirement: Req) -> String {
        let needs = self.suite.rules.judging(requirement).find_map(|rule| rule.needs);
        self.abandoned.clone().unwrap_or_else(|| match needs {
            Some(needs) => format!("not exercised: it needs {needs}"),
            None => format!("not exercised: the {} sent nothing that it applies to", self.setting.role),
        })
    }
}
