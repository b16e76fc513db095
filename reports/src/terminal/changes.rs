//! What changed between two reports, in the terminal.

use protocol::change::Change;
use protocol::text::clip;

use super::{BOLD, BRIEF_MESSAGE, DIM, PLAIN, Screen, style};
use crate::changes::{by_kind, title, tone};
use crate::tally::Standing;

/// How many changes of one kind are shown, unless they fail the run or all are asked for.
const SHOWN: usize = 10;

impl Screen {
    pub(super) fn changes(&mut self, changes: &[Change], shows_all: bool) {
        for alike in by_kind(changes) {
            let kind = alike[0].kind;
            let shown = if shows_all || tone(kind) == Standing::Failed { alike.len() } else { SHOWN };
            for Change { name, message, runs, .. } in alike.iter().take(shown) {
                self.put(style(tone(kind)).bold(), &format!("{:<16}", title(kind)))
                    .put(BOLD, &clip(name, BRIEF_MESSAGE));
                self.put(PLAIN, "  ").put(PLAIN, &clip(message, BRIEF_MESSAGE));
                if !runs.is_empty() {
                    self.put(DIM, &format!("  [{}]", runs.join(", ")));
                }
                self.end();
            }
            if alike.len() > shown {
                self.put(
                    DIM,
                    &format!("{:<16}… and {} more, which --verbose shows", "", alike.len() - shown),
                )
                .end();
            }
        }
    }
}
