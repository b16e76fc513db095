//! One finding in the terminal, in full or on one line.

use protocol::text::clip;

use super::{BOLD, BRIEF_MESSAGE, DIM, INDENT, LONGEST_LINE, PLAIN, Screen, style};
use crate::finding::{Direction, Finding, subject_title};
use crate::tally::Standing;
use crate::text::lines;

/// How many further breaches of one requirement are listed without `verbose`.
const FURTHER_SHOWN: usize = 5;

impl Screen {
    pub(super) fn breach(&mut self, finding: &Finding) {
        if self.verbose || finding.standing == Standing::Failed {
            self.gap();
            self.full(finding);
            self.gap();
        } else {
            self.brief(finding);
        }
    }

    fn heading(&mut self, finding: &Finding) -> &mut Self {
        self.tag(style(finding.standing), finding.standing.tag())
            .put(BOLD, &finding.check.id)
            .put(PLAIN, "  ")
    }

    fn setting(&self, finding: &Finding) -> String {
        match self.names_subjects {
            true => format!("{} · {}", subject_title(finding.run), finding.setting()),
            false => finding.setting(),
        }
    }

    pub(super) fn brief(&mut self, finding: &Finding) {
        let inheritance = finding.inheritance_in_brief().map(|it| format!(" · {it}")).unwrap_or_default();
        let setting = format!("  [{}{inheritance}]", self.setting(finding));
        self.heading(finding).put(PLAIN, &clip(&finding.message(), BRIEF_MESSAGE)).put(DIM, &setting).end();
    }

    pub(super) fn full(&mut self, finding: &Finding) {
        let (check, inherited) = (finding.check, if finding.is_inherited() { " · inherited" } else { "" });
        let setting = format!("{} · {}{inherited}", finding.level(), self.setting(finding));
        self.heading(finding).put(DIM, &setting).end();
        for line in lines(&finding.message()) {
            self.put(PLAIN, INDENT).put(PLAIN, &line).end();
        }
        self.evidence(finding);
        let further = finding.further();
        let shown = if self.verbose { further.len() } else { further.len().min(FURTHER_SHOWN) };
        let rest = (shown < further.len()).then(|| format!("… and {} more", further.len() - shown));
        self.field("also", further.into_iter().take(shown).chain(rest));
        self.field(
            "stderr",
            check
                .stderr
                .iter()
                .flat_map(|tail| lines(tail))
                .map(|line| format!("│ {}", clip(&line, LONGEST_LINE))),
        );
        self.field("sdk", finding.inheritance());
        self.field("known", finding.reason());
        self.hosts_behind(finding);
        self.field("remedy", &check.remedy);
        self.field("case", finding.cases());
        self.field("spec", Some(&check.spec).filter(|spec| !spec.is_empty()));
        self.field("rerun", Some(&check.rerun).filter(|rerun| !rerun.is_empty()));
    }

    fn evidence(&mut self, finding: &Finding) {
        let evidence = &finding.check.evidence;
        let width = evidence.iter().map(|quote| format!("{:.0}", quote.ms).len()).max().unwrap_or(0);
        for quote in evidence {
            let lead = format!("{} {:>width$.0} ms  ", Direction::of(quote, finding.run).arrow(), quote.ms);
            let blank = format!("{:>1$}  ", "┆", lead.chars().count() - 2);
            let text = if quote.text.trim().is_empty() { &format!("{:?}", quote.text) } else { &quote.text };
            for (index, line) in lines(text).enumerate() {
                self.put(PLAIN, INDENT)
                    .put(DIM, if index == 0 { &lead } else { &blank })
                    .put(PLAIN, &line)
                    .end();
            }
        }
    }
}
