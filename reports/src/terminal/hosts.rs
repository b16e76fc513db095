//! The hosts in the terminal: a line or two for each verdict, and under `verbose` each rule behind it.

use anstyle::Style;
use protocol::hosts::{HostVerdict, Support};
use protocol::report::Run;
use protocol::text::{clip, grouped};

use super::{BOLD, DIM, GREEN, PLAIN, RED, Screen, YELLOW};
use crate::finding::Finding;
use crate::hosts::{self, CAVEAT, Table};
use crate::text::wrapped;

/// Of a row, after its heading.
const ROW_WIDTH: usize = 104;

fn style(verdict: Support) -> Style {
    match verdict {
        Support::Rejected => RED,
        Support::Degraded => YELLOW,
        Support::Works => GREEN,
    }
}

impl Screen {
    pub(super) fn hosts(&mut self, runs: &[&Run]) {
        let table = Table::of(runs);
        if table.is_empty() {
            return;
        }
        self.gap();
        let more = if self.verbose { "" } else { "; --verbose says why" };
        self.put(DIM, &format!("  {:<10}{CAVEAT}{more}", "verdicts")).end();
        for (verdict, titles) in table.rows() {
            self.row(style(verdict), &verdict.to_string(), &titles);
        }
        table.untried.inspect(|untried| self.row(DIM, "start", untried));
        table.context().inspect(|context| self.row(DIM, "context", context));
        if self.verbose {
            table.hosts.iter().for_each(|host| self.host(host, &table));
            self.tokens(&table);
        }
    }

    /// Where there are several subjects, that is all that fits.
    pub(super) fn rejecting_hosts(&mut self, runs: &[&Run]) {
        for (verdict, titles) in Table::of(runs).rows().into_iter().filter(|(it, _)| *it == Support::Rejected)
        {
            self.row(style(verdict), &verdict.to_string(), &titles);
        }
    }

    /// What the user of each host sees of a finding.
    pub(super) fn hosts_behind(&mut self, finding: &Finding) {
        let behind = hosts::behind(finding.check, finding.run).into_iter();
        self.field(
            "sees",
            behind.flat_map(|(host, it)| {
                [format!("{host}: {}", it.sees), format!("  {} ({})", it.source, it.as_of)]
            }),
        );
    }

    fn row(&mut self, style: Style, heading: &str, text: &str) {
        for (nth, line) in wrapped(text, ROW_WIDTH).iter().enumerate() {
            self.put(style, &format!("  {:<10}", if nth == 0 { heading } else { "" })).put(PLAIN, line).end();
        }
    }

    fn host(&mut self, host: &HostVerdict, table: &Table) {
        let usage = table.usage(host);
        self.gap();
        self.put(BOLD, &format!("  {}  ", host.title)).put(style(host.verdict), &host.verdict.to_string());
        let separator = if usage.is_empty() { "" } else { "; " };
        self.put(DIM, &format!("  (--host {}, as of {}{separator}{usage})", host.name, host.as_of)).end();
        for impact in &host.impacts {
            self.put(style(impact.support()), &format!("    {}  ", impact.check))
                .put(PLAIN, impact.phrase())
                .end();
            for alike in impact.places.chunk_by(|one, next| one.rewrite == next.rewrite) {
                self.field("where", alike.iter().map(|place| &place.message));
                self.field("rewrite", [&alike[0].rewrite]);
            }
            self.field("", hosts::unlisted(impact));
            self.field("sees", [&impact.sees]);
            self.field("doubt", &impact.doubt);
            self.field("source", [format!("{} ({})", impact.source, impact.as_of)]);
        }
    }

    fn tokens(&mut self, table: &Table) {
        let name = |name: &str| clip(name, 48).into_owned();
        let Some(width) = table.tokens.iter().map(|tool| name(&tool.name).chars().count().max(16)).max()
        else {
            return;
        };
        let line = |[name, definition, result]: [&str; 3]| {
            format!("  {name:<width$}  {definition:>10}  {result:>14}")
        };
        self.gap();
        self.put(DIM, &line(["estimated tokens", "definition", "largest result"])).end();
        for tool in &table.tokens {
            let result = tool.largest_result.map_or("–".into(), grouped);
            self.put(PLAIN, &line([&name(&tool.name), &grouped(tool.definition), &result])).end();
        }
    }
}
