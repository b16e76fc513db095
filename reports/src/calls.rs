//! The table of tools: what came of the calls of each.

use std::fmt;

use protocol::report::{Run, ToolCalls};
use protocol::text::{clip, counted};

use crate::finding::by_subject;

pub const HEADINGS: [&str; 6] = ["Tool", "Sent", "Worked", "Refused", "Crashed", "p50"];
const NAME_WIDTH: usize = 48;

/// The tools of one subject, with the calls of all its runs together. Those that need attention come first.
pub struct Table(Vec<ToolCalls>);

impl Table {
    pub fn of(runs: &[&Run]) -> Self {
        let mut rows: Vec<_> = runs.iter().flat_map(|run| run.calls.clone()).collect();
        rows.sort_by(|one, other| (&one.name, other.sent).cmp(&(&other.name, one.sent)));
        rows.dedup_by(|other, row| {
            let is_same = row.name == other.name;
            if is_same {
                row.sent = row.sent.saturating_add(other.sent);
                row.succeeded = row.succeeded.saturating_add(other.succeeded);
                row.refused = row.refused.saturating_add(other.refused);
                row.crashed = row.crashed.saturating_add(other.crashed);
            }
            is_same
        });
        for row in rows.iter_mut().filter(|row| row.succeeded > 0) {
            (row.why_not, row.settings) = (None, None);
        }
        rows.sort_by_key(|row| (row.crashed == 0, row.succeeded > 0));
        Self(rows)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn called(&self) -> Vec<&ToolCalls> {
        self.0.iter().filter(|row| row.sent > 0).collect()
    }

    /// A line for each reason why tools were not called, such as "2 tools not called (a, b): why".
    pub fn left_out(&self) -> Vec<String> {
        const NAMED: usize = 8;
        let mut reasons: Vec<(&str, Vec<&str>)> = Vec::new();
        for row in self.0.iter().filter(|row| row.sent == 0) {
            let why = row.why_not.as_deref().unwrap_or_default();
            match reasons.iter_mut().find(|(known, _)| *known == why) {
                Some((_, names)) => names.push(&row.name),
                None => reasons.push((why, vec![&row.name])),
            }
        }
        let line = |(why, names): (&str, Vec<&str>)| {
            let shown: Vec<_> = names.iter().take(NAMED).map(|name| clip(name, NAME_WIDTH)).collect();
            let (more, why) =
                (if names.len() > NAMED { ", …" } else { "" }, why.trim_start_matches("not called: "));
            format!("{} not called ({}{more}): {why}", counted(names.len(), "tool"), shown.join(", "))
        };
        reasons.into_iter().map(line).collect()
    }

    /// What to put in `caliper.toml`, for the tools that never worked.
    pub fn settings(&self) -> Vec<&str> {
        self.0.iter().filter_map(|row| row.settings.as_deref()).collect()
    }
}

pub fn cells(row: &ToolCalls) -> [String; 6] {
    let [sent, worked, refused, crashed] =
        [row.sent, row.succeeded, row.refused, row.crashed].map(|it| it.to_string());
    let median = match row.p50_ms {
        _ if row.succeeded == 0 && row.refused == 0 && row.p50_ms == 0.0 => "–".into(),
        ..10.0 => format!("{:.1} ms", row.p50_ms),
        slow => format!("{slow:.0} ms"),
    };
    [clip(&row.name, NAME_WIDTH).into(), sent, worked, refused, crashed, median]
}

/// How the tools of some subjects did.
#[derive(Clone, Copy)]
pub struct Totals {
    pub listed: usize,
    pub worked: usize,
    pub crashed: usize,
    pub not_called: usize,
}

impl Totals {
    /// `None` unless the runs set out to call some tool.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<Self> {
        let rows: Vec<_> = by_subject(runs).iter().flat_map(|(_, runs)| Table::of(runs).0).collect();
        let count = |is_it: fn(&ToolCalls) -> bool| rows.iter().filter(|row| is_it(row)).count();
        (!rows.is_empty()).then(|| Self {
            listed: rows.len(),
            worked: count(|row| row.succeeded > 0),
            crashed: count(|row| row.crashed > 0),
            not_called: count(|row| row.sent == 0),
        })
    }
}

/// `3 of 5 tools worked, 1 not called`
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} worked", self.worked, counted(self.listed, "tool"))?;
        let further = [(self.crashed, "crashed"), (self.not_called, "not called")];
        further
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, what)| write!(f, ", {count} {what}"))
    }
}
