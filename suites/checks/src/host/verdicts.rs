//! Holding what a run has seen against each rule of each host.

use engine::runner::ServerRun;
use protocol::hosts::{HostVerdict, Impact, Place, Support, ToolTokens, estimate_tokens};
use protocol::report;

use super::conditions::{Condition, Whole};
use super::findings::{Hit, judge_check};
use super::hosts::owns_the_entry;
use super::observations::Observations;
use super::observed::{ListedTool, Observed};
use super::spot::Spots;
use super::{Host, HostRule};
use crate::prelude::*;

/// Stands for the name that a user will give the server, where no configuration says.
const USUAL_NAME: &str = "server";
/// How many places of one impact a report keeps.
const PLACES_KEPT: usize = 10;

pub fn conclude(observations: &Observations, run: &ServerRun, report: &mut report::Run) {
    let mut observed = std::mem::take(&mut *observations.under(run.setting.revision));
    // Without the tools, "works" would be unearned.
    if observed.listing.is_none() && !observed.offers_no_tools {
        return;
    }
    let (mut hits, mut exercised) = (Vec::new(), FxHashSet::default());
    let selected: FxHashSet<_> = run.selected(run.setting).collect();
    let is_selected = |rule: &&HostRule| selected.contains(rule.check);
    for host in observations.hosts.of_run(run) {
        for (nth, rule) in host.rules.iter().enumerate().filter(|(_, rule)| is_selected(rule)) {
            let mut spots = std::mem::take(observed.spots(&host.name, nth));
            add_spots(&mut spots, rule, host, run, observations, &observed);
            let Spots { is_exercised, kept, count } = spots;
            exercised.extend(is_exercised.then_some(rule.check.id));
            let is_launch =
                [host::ENVIRONMENT, host::WORKING_FOLDER, host::START_UP_TIME].contains(&rule.check);
            let is_chosen = observations.hosts.is_chosen(host) || (is_launch && owns_the_entry(host, run));
            hits.extend(kept.into_iter().map(|spot| Hit { host, rule, spot, is_chosen, count }));
        }
    }
    if exercised.is_empty() {
        return;
    }
    let is_judged = |host: &&Host| host.rules.iter().any(|rule| is_selected(&rule));
    report.hosts =
        observations.hosts.of_run(run).filter(is_judged).map(|host| verdict(host, &hits)).collect();
    report.tokens = observed.tools.iter().map(tokens).collect();
    let reported: Vec<_> =
        report.checks.iter().filter(|check| check.is_breach()).map(|check| check.id.clone()).collect();
    for check in report.checks.iter_mut().filter(|check| exercised.contains(check.id.as_str())) {
        judge_check(check, &hits, &reported, observed.listing.as_ref().or(observed.opening.as_ref()));
    }
}

/// Adds those of the tools' definitions, and of the server as a whole.
fn add_spots(
    spots: &mut Spots,
    rule: &HostRule,
    host: &Host,
    run: &ServerRun,
    observations: &Observations,
    observed: &Observed,
) {
    let server = run.options.entry.as_ref().map_or(USUAL_NAME, |entry| &entry.name);
    for tool in &observed.tools {
        spots.add(rule.condition.in_definition(tool, server), || tool.quote("is", &tool.definition));
    }
    let found = rule.condition.in_server(&Whole {
        run,
        observed,
        owns_the_entry: owns_the_entry(host, run),
        quickest_start: observations.quickest_start.get(),
        answers_to_offers: &observations.answers_to_offers.borrow(),
    });
    spots.add(found, || observed.opening.iter().chain(&observed.listing).cloned().collect());
}

fn verdict(host: &Host, hits: &[Hit]) -> HostVerdict {
    let own: Vec<_> = hits.iter().filter(|hit| std::ptr::eq(hit.host, host)).collect();
    let alike = own.chunk_by(|a, b| std::ptr::eq(a.rule, b.rule) && a.spot.doubt == b.spot.doubt);
    let mut impacts: Vec<_> = alike.map(impact).collect();
    impacts.sort_by_key(|impact| (impact.support(), impact.effect));
    let mut seen = FxHashSet::default();
    let conditions = || host.rules.iter().filter(|rule| rule.doubt.is_none()).map(|rule| &rule.condition);
    let tool_limit = |it: &Condition| if let Condition::ToolCount { max } = it { Some(*max) } else { None };
    HostVerdict {
        name: host.name.clone(),
        title: host.title.clone(),
        verdict: impacts.first().map_or(Support::Works, Impact::support),
        as_of: host.as_of.clone(),
        checks: impacts.iter().map(|it| it.check.clone()).filter(|id| seen.insert(id.clone())).collect(),
        max_tools: conditions().filter_map(tool_limit).min(),
        max_result_tokens: conditions().filter_map(Condition::result_limit).min().map(estimate_tokens),
        impacts,
    }
}

/// `hits` are of one rule.
fn impact(hits: &[&Hit]) -> Impact {
    let (Hit { rule, count, .. }, doubt) = (hits[0], hits[0].doubt());
    let place = |hit: &&Hit| Place {
        key: hit.spot.key.clone(),
        message: hit.spot.message.clone(),
        rewrite: hit.rewrite(),
    };
    Impact {
        check: rule.check.id.into(),
        effect: hits[0].effect(),
        sees: rule.sees.clone(),
        doubt: doubt.map(String::from),
        source: rule.source.clone(),
        as_of: rule.as_of.clone(),
        count: *count,
        places: hits.iter().take(PLACES_KEPT).map(place).collect(),
    }
}

fn tokens(tool: &ListedTool) -> ToolTokens {
    let shown = ["name", "description", "inputSchema"].into_iter().filter_map(|key| tool.definition.get(key));
    ToolTokens {
        name: tool.name.clone(),
        definition: estimate_tokens(shown.map(|part| part.to_string().len()).sum()),
        largest_result: tool.largest_result.get().map(estimate_tokens),
    }
}
