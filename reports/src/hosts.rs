//! The table of hosts, and what the tools cost in a model's context.

use std::cmp::Reverse;

use protocol::hosts::{HostVerdict, Impact, Support, ToolTokens};
use protocol::report::{Check, Run, Status};
use protocol::text::{clip, counted, grouped, joined};

pub const CAVEAT: &str = "from each host's docs, source and bug reports; the hosts themselves were not run";

/// The hosts of one subject, each with its worst verdict in any run.
pub struct Table<'a> {
    pub hosts: Vec<&'a HostVerdict>,
    /// The largest definition comes first.
    pub tokens: Vec<ToolTokens>,
    /// Set if a command starts the server, and no host's way of starting it was tried.
    pub untried: Option<&'static str>,
}

impl<'a> Table<'a> {
    pub fn of(runs: &[&'a Run]) -> Self {
        let mut hosts: Vec<_> = runs.iter().flat_map(|run| &run.hosts).collect();
        hosts.sort_by_cached_key(|host| (host.verdict, host.title.to_lowercase()));
        let mut named = std::collections::HashSet::new();
        hosts.retain(|host| named.insert(&host.name));
        let mut tokens: Vec<_> = runs.iter().flat_map(|run| run.tokens.clone()).collect();
        tokens
            .sort_by(|one, other| (&one.name, other.largest_result).cmp(&(&other.name, one.largest_result)));
        tokens.dedup_by(|other, tool| other.name == tool.name);
        tokens.sort_by_key(|tool| Reverse(tool.definition));
        let is_judged = |id: &str| {
            runs.iter().flat_map(|run| &run.checks).any(|it| it.id == id && it.status != Status::Skip)
        };
        let untried = (is_judged("host.start-up-time") && !is_judged("host.environment"))
            .then_some("not tried with a host's few variables and its folder; --host NAME does that");
        Self { hosts, tokens, untried }
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }

    /// The hosts of each verdict. Those that reject the server are grouped by the checks behind that.
    pub fn rows(&self) -> Vec<(Support, String)> {
        let row = |alike: &[&HostVerdict]| {
            let mut groups: Vec<(Vec<&str>, Vec<&str>)> = Vec::new();
            for host in alike {
                let checks = rejections(host);
                match groups.iter_mut().find(|(known, _)| *known == checks) {
                    Some((_, titles)) => titles.push(&host.title),
                    None => groups.push((checks, vec![&host.title])),
                }
            }
            let group = |(checks, titles): &(Vec<_>, Vec<_>)| match checks.is_empty() {
                true => titles.join(", "),
                false => format!("{} ({})", titles.join(", "), checks.join(", ")),
            };
            (alike[0].verdict, groups.iter().map(group).collect::<Vec<_>>().join("; "))
        };
        self.hosts.chunk_by(|a, b| a.verdict == b.verdict).map(row).collect()
    }

    pub fn definitions(&self) -> usize {
        self.tokens.iter().fold(0, |sum, tool| sum.saturating_add(tool.definition))
    }

    fn largest_result(&self) -> Option<(&str, usize)> {
        let results = self.tokens.iter().filter_map(|tool| Some((tool.name.as_str(), tool.largest_result?)));
        results.max_by_key(|(_, tokens)| *tokens)
    }

    /// The costs in one sentence, if there are tools.
    pub fn context(&self) -> Option<String> {
        let (largest, tools) = (self.tokens.first()?, counted(self.tokens.len(), "tool"));
        let mut text = format!("an estimated {} tokens for {tools}", grouped(self.definitions()));
        if self.tokens.len() > 1 {
            text += &format!(" (most: {}, {})", clip(&largest.name, 40), grouped(largest.definition));
        }
        if let Some((tool, tokens)) = self.largest_result() {
            text += &format!(", and {} for the largest result ({})", grouped(tokens), clip(tool, 40));
            let is_over = |host: &&&HostVerdict| host.max_result_tokens.is_some_and(|most| tokens > most);
            let over: Vec<_> = self.hosts.iter().filter(is_over).map(|host| &host.title).collect();
            text.extend(
                (!over.is_empty()).then(|| format!(", which is over the limit of {}", joined(&over))),
            );
        }
        Some(text)
    }

    /// How much of each limit of `host` is used, such as "13 of 100 tools".
    pub fn usage(&self, host: &HostVerdict) -> String {
        let tools = host.max_tools.map(|most| format!("{} of {} tools", self.tokens.len(), grouped(most)));
        let result = host.max_result_tokens.zip(self.largest_result());
        let result = result.map(|(most, (_, used))| {
            format!("{} of about {} tokens in a result", grouped(used), grouped(most))
        });
        tools.into_iter().chain(result).collect::<Vec<_>>().join("; ")
    }
}

fn rejections(host: &HostVerdict) -> Vec<&str> {
    let rejects =
        |id: &&String| host.impacts.iter().any(|it| it.check == **id && it.support() == Support::Rejected);
    host.checks.iter().filter(rejects).map(String::as_str).collect()
}

/// The hosts that the first breach of `check` hits, each with its rule.
pub fn behind<'a>(check: &Check, run: &'a Run) -> Vec<(&'a str, &'a Impact)> {
    let impacts = run.hosts.iter().flat_map(|host| host.impacts.iter().map(|it| (host.title.as_str(), it)));
    let is_behind = |it: &Impact| {
        it.check == check.id && it.places.iter().any(|place| Some(&place.key) == check.key.as_ref())
    };
    let mut behind: Vec<_> = impacts.filter(|(_, impact)| is_behind(impact)).collect();
    behind.sort_by_key(|(_, impact)| (impact.support(), impact.effect));
    behind
}

/// The places that a report does not list.
pub fn unlisted(impact: &Impact) -> Option<String> {
    Some(impact.count.saturating_sub(impact.places.len()))
        .filter(|more| *more > 0)
        .map(|more| format!("… and {more} more"))
}

#[cfg(feature = "formats")]
pub fn link(impact: &Impact) -> Option<&str> {
    crate::text::plain_link(&impact.source)
}

/// The class of a verdict in the page's style sheet.
#[cfg(feature = "formats")]
pub fn tone(verdict: Support) -> &'static str {
    match verdict {
        Support::Rejected => "fail",
        Support::Degraded => "warn",
        Support::Works => "pass",
    }
}
