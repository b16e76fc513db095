//! The table of tools in the terminal.

use protocol::text::clip;

use super::{DIM, PLAIN, RED, Screen, YELLOW};
use crate::calls::{self, Table};
use crate::text::lines;

/// How many rows, and how many tools' settings, are shown without `verbose`.
const TOOLS_SHOWN: usize = 25;
const SETTINGS_SHOWN: usize = 3;

impl Screen {
    pub(super) fn tools(&mut self, table: &Table) {
        let (called, verbose) = (table.called(), self.verbose);
        let shown = |most| if verbose { usize::MAX } else { most };
        let rows: Vec<_> =
            called.iter().take(shown(TOOLS_SHOWN)).map(|row| (calls::cells(row), row)).collect();
        let width = rows.iter().map(|(cells, _)| cells[0].chars().count().max(4)).max().unwrap_or_default();
        let line = |[name, sent, worked, refused, crashed, median]: [String; 6]| {
            format!("  {name:<width$}  {sent:>6}  {worked:>6}  {refused:>7}  {crashed:>7}  {median:>8}")
        };
        if !rows.is_empty() {
            self.gap();
            self.put(DIM, &line(calls::HEADINGS.map(str::to_lowercase))).end();
        }
        for alike in rows.chunk_by(|(_, one), (_, other)| one.why_not == other.why_not) {
            for (cells, row) in alike {
                let style =
                    if row.crashed > 0 { RED } else { row.why_not.as_ref().map_or(PLAIN, |_| YELLOW) };
                self.put(style, &line(cells.clone())).end();
            }
            if let Some(why) = &alike[0].1.why_not {
                let these = if alike.len() > 1 { format!("these {} ", alike.len()) } else { String::new() };
                self.put(DIM, &format!("    {these}never worked: {}", clip(why, 160))).end();
            }
        }
        let more = called.len().saturating_sub(shown(TOOLS_SHOWN));
        self.notes(&Vec::from_iter((more > 0).then(|| format!("… and {more} more, which --verbose shows"))));
        self.notes(&table.left_out());
        for (nth, settings) in table.settings().into_iter().take(shown(SETTINGS_SHOWN)).enumerate() {
            if nth == 0 {
                self.put(DIM, "  to give a tool what it lacks, put this in caliper.toml with real values:")
                    .end();
            }
            lines(settings).for_each(|line| self.put(PLAIN, "    ").put(PLAIN, &line).end());
        }
    }
}
