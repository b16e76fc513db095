//! The counts in the terminal: a row for each run, or with several subjects for each of those.

use protocol::report::{Report, Run};
use protocol::text::counted;

use super::{BOLD, DIM, PLAIN, RED, Screen, style};
use crate::calls::Table;
use crate::finding::{setting, tally};
use crate::loads;
use crate::tally::Tally;

/// The widest column of subjects' names.
const TITLE_WIDTH: usize = 40;

impl Screen {
    fn tally(&mut self, tally: Tally) -> &mut Self {
        for (index, (standing, count)) in tally.parts().enumerate() {
            self.put(PLAIN, if index == 0 { "" } else { ", " })
                .put(style(standing), &standing.counted(count));
        }
        if tally.worst().is_none() { self.put(DIM, &tally.to_string()) } else { self }
    }

    pub(super) fn run_rows(&mut self, runs: &[&Run], strict: bool) {
        self.gap();
        for run in runs {
            let sent = counted(usize::try_from(run.sent).unwrap_or(usize::MAX), "message");
            self.put(PLAIN, &format!("  {}  {:<5}  ", run.revision, run.transport));
            self.tally(tally([*run], strict));
            self.put(DIM, &format!("  ({sent} sent in {:.1} s)", run.seconds)).end();
            self.loads(run);
        }
        self.notes(runs.iter().flat_map(|run| &run.notes));
    }

    fn loads(&mut self, run: &Run) {
        let Some(width) = run.loads.iter().map(|load| load.name.chars().count().max(4)).max() else { return };
        let row = |[name, in_flight, rate, p50, p99]: [String; 5]| {
            format!("    {name:<width$}  {in_flight:>9}  {rate:>10}  {p50:>8}  {p99:>8}")
        };
        self.put(DIM, &row(loads::HEADINGS.map(str::to_lowercase))).end();
        for load in &run.loads {
            self.put(PLAIN, &row(loads::cells(load)));
            if let Some(remark) = loads::remark(load) {
                self.put(RED, &format!("  {remark}"));
            }
            self.end();
        }
        self.put(PLAIN, &format!("    {}", loads::footprint(run))).end();
        self.gap();
    }

    pub(super) fn subject_rows(&mut self, report: &Report, subjects: &[(String, Vec<&Run>)]) {
        let unjudged = report.unjudged.iter().map(|subject| &subject.label);
        let titles = subjects.iter().map(|(title, _)| title).chain(unjudged.clone());
        let width = titles.map(|title| title.chars().count()).max().unwrap_or(0).min(TITLE_WIDTH);
        self.gap();
        for (title, runs) in subjects {
            self.put(BOLD, &format!("{title:<width$}  "));
            self.tally(tally(runs.iter().copied(), report.strict));
            self.put(DIM, &format!("  [{}]", setting(runs.iter().copied()))).end();
            runs.iter().for_each(|run| self.loads(run));
            if self.verbose {
                self.notes(runs.iter().flat_map(|run| &run.notes));
                self.tools(&Table::of(runs));
                self.hosts(runs);
            } else {
                self.rejecting_hosts(runs);
            }
        }
        for label in unjudged {
            self.put(BOLD, &format!("{label:<width$}  ")).put(RED, "no verdict").end();
        }
    }
}
