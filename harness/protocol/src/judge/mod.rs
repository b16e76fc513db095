//! Judging, without I/O: verdicts, the rules, and the monitor that runs them over a connection's bytes.

mod findings;
mod monitor;
mod rule;
mod verdict;

pub use findings::{Finding, Findings};
pub use monitor::{Monitor, Observed};
pub use rule::{Checks, HttpRule, Reads, Rule, RuleEntry, Rules, Seen};
pub use verdict::{Loss, LossKind, Reqs, Stop, Verdict, Violation, ensure, fail, skip};
