//! Verdicts, rules, and the findings that they add up to.

mod findings;

mod routes;
mod rule;
mod verdict;

pub use findings::{Finding, Findings};
pub use routes::Form;
pub use rule::{Checks, HttpRule, Reads, RequestRule, Rule, RuleEntry, Rules, Seen};
pub use verdict::{
    Loss, LossKind, OrSkip, Reqs, Skip, Stop, Verdict, Violation, blocked_by, ensure, fail, skip, skip_if,
};
