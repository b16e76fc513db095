//! What came of the calls of each tool, for the table of tools.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::gate::Gate;
use crate::report::ToolCalls;

/// The median is that of a tool's first calls.
const MAX_TIMES: usize = 1000;
const MAX_ERRORS: usize = 16;

/// How a call with valid arguments ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Worked,
    /// An error that the server means to give.
    Refused,
    /// A panic, a programming error, or the end of the server.
    Crashed,
    Unanswered,
}

#[derive(Debug, Default)]
pub struct CallLog(BTreeMap<String, Calls>);

#[derive(Debug, Default)]
pub struct Calls {
    pub counts: ToolCalls,
    times: Vec<Duration>,
    /// Each error so far, and how often it came.
    errors: Vec<(String, u64)>,
}

impl Calls {
    /// `error` is asked for only while the tool has not worked.
    pub fn add(&mut self, outcome: Outcome, took: Duration, error: impl FnOnce() -> String) {
        let counts = &mut self.counts;
        counts.sent += 1;
        counts.succeeded += u64::from(outcome == Outcome::Worked);
        counts.refused += u64::from(outcome == Outcome::Refused);
        counts.crashed += u64::from(outcome == Outcome::Crashed);
        if outcome != Outcome::Unanswered && self.times.len() < MAX_TIMES {
            self.times.push(took);
        }
        if counts.succeeded == 0 && self.errors.len() < MAX_ERRORS {
            let error = error();
            match self.errors.iter_mut().find(|(known, _)| *known == error) {
                Some((_, count)) => *count += 1,
                None => self.errors.push((error, 1)),
            }
        }
    }

    fn row(mut self) -> ToolCalls {
        self.times.sort_unstable();
        let p50_ms =
            self.times.get(self.times.len() / 2).map_or(0.0, |time| time.as_micros() as f64 / 1000.0);
        let commonest = self.errors.into_iter().rev().max_by_key(|(_, count)| *count).map(|(error, _)| error);
        let ToolCalls { sent, succeeded, refused, crashed, why_not, settings, .. } = self.counts.clone();
        ToolCalls {
            p50_ms,
            why_not: commonest.or(why_not).filter(|_| succeeded == 0),
            // No argument mends a crash.
            settings: settings.filter(|_| succeeded == 0 && sent > 0 && (crashed == 0 || refused > 0)),
            ..self.counts
        }
    }
}

impl CallLog {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&mut self, tool: &str) -> &mut Calls {
        self.0.entry(tool.into()).or_default()
    }

    /// A row for each listed tool, or none if the run did not set out to call them.
    pub fn rows(mut self, gate: &Gate) -> Vec<ToolCalls> {
        if self.is_empty() {
            return Vec::new();
        }
        let row = |name: String| {
            let mut row = ToolCalls { name: name.clone(), ..self.0.remove(&name).unwrap_or_default().row() };
            if row.succeeded == 0 {
                row.why_not.get_or_insert_with(|| "not called: the run ended first".into());
            }
            row
        };
        gate.listed().into_iter().map(row).collect()
    }
}
