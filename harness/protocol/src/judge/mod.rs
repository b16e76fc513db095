//! Verdicts, rules, and the findings that they add up to.

mod findings;
mod routes;
mod rule;
mod rules;
mod seen;
mod verdict;

pub use findings::{Finding, Findings};
pub use rule::{Checks, HttpRule, Reads, RequestRule, Rule, RuleEntry};
pub use rules::Rules;
pub use seen::{Form, Seen};
pub use verdict::{
    Loss, LossKind, OrSkip, Reqs, Skip, Stop, Verdict, Violation, blocked_by, ensure, fail, skip, skip_if,
};
