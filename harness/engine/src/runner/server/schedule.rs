//! The order of a run: open, run the scenarios, and take a second look at whatever was in doubt.
//!
//! On HTTP all scenarios start at once, each in the session that it needs. On stdio they take turns on one process
//! after another, in the order that `packing` gives. The user's own scenarios follow, one at a time.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::future::join_all;
use protocol::Req;
use protocol::judge::{Reqs, Skip};

use super::attempt::Attempt;
use super::lane::Lane;
use super::opening::open;
use super::packing::Queue;
use super::round::{Round, attempt, together};
use super::second_look::{settle_breaches, settle_losses};
use super::{Server, ServerRun, outage};
use crate::runner::{Event, Leaves, Needs, Scenario, Turn};

type Scenarios<'a> = Vec<&'a Scenario<Server>>;

pub async fn execute(run: &Rc<ServerRun>, all: &[Scenario<Server>]) {
    let lane = Lane::new(run);
    let (prerequisites, scenarios): (Scenarios, Scenarios) =
        wanted(run, all).into_iter().partition(|it| it.is_prerequisite);
    let opened = async {
        open(&lane).await?;
        meet_prerequisites(&lane, &prerequisites).await
    };
    if let Err(reason) = opened.await {
        run.abandoned.replace(Some(reason));
        return lane.close().await;
    }
    run.emit(Event::Planned(scenarios.len()));
    let (afterwards, others): (Scenarios, Scenarios) =
        scenarios.iter().partition(|it| it.turn == Turn::Afterwards);
    if !others.is_empty() {
        settle_breaches(&lane, first_look(&lane, &others).await).await;
        lane.close().await;
    }
    for scenario in afterwards.iter().take_while(|_| run.abandoned.borrow().is_none()) {
        let unproven = match run.launcher.is_stdio() {
            true => take_turn(&lane, &vec![scenario], &Vec::new()).await,
            false => all_at_once(&lane, &vec![scenario]).await,
        };
        settle_breaches(&lane, unproven).await;
    }
    lane.close().await;
}

/// Returns the scenarios with an unproven breach.
async fn first_look<'a>(lane: &Rc<Lane>, scenarios: &Scenarios<'a>) -> Scenarios<'a> {
    if lane.run.launcher.is_stdio() {
        return in_few_launches(lane, scenarios).await;
    }
    let (last, others): (Scenarios, Scenarios) = scenarios.iter().partition(|it| it.turn == Turn::Last);
    let mut unproven = all_at_once(lane, &others).await;
    if !last.is_empty() && lane.run.abandoned.borrow().is_none() {
        unproven.extend(all_at_once(lane, &last).await);
    }
    unproven
}

/// Under `--only`, no launch is made just so that the rules see more traffic, unless `--scenario` asks for it.
fn wanted<'a>(run: &ServerRun, all: &'a [Scenario<Server>]) -> Scenarios<'a> {
    let (setting, selection) = (run.setting, &run.options.selection);
    let feeds_rules = run.feeds_rules();
    let saves_launches =
        run.launcher.is_stdio() && !selection.only.is_empty() && selection.scenarios.is_empty();
    let is_wanted = |scenario: &&Scenario<Server>| {
        scenario.is_wanted(
            setting,
            selection,
            feeds_rules && (scenario.fits_any_process() || !saves_launches),
        )
    };
    all.iter().filter(is_wanted).collect()
}

/// A doubt is settled at once, as every later scenario would otherwise meet the same fault.
async fn meet_prerequisites(lane: &Rc<Lane>, scenarios: &[&Scenario<Server>]) -> Result<(), Skip> {
    let run = &lane.run;
    for scenario in scenarios {
        let outcomes = vec![(*scenario, attempt(lane, scenario, Round::First).await)];
        lane.hand_on(scenario.leaves).await;
        let unproven = settle_losses(lane, outcomes, &|_| false).await;
        settle_breaches(lane, unproven).await;
        let is_broken = |r: &Req| run.findings.borrow().get(r).is_some_and(|finding| finding.breaches > 0);
        if let Some(broken) = scenario.judges.pick(run.setting).filter(is_broken) {
            return Err(Skip::BlockedBy(broken));
        }
        if lane.open_peer().is_none() {
            open(lane).await?;
        }
    }
    Ok(())
}

/// Returns the scenarios with an unproven breach.
async fn all_at_once<'a>(lane: &Rc<Lane>, scenarios: &Scenarios<'a>) -> Scenarios<'a> {
    let outcomes = outage::settle(lane, together(lane, scenarios).await).await;
    let shared_broke = lane.hand_on(Leaves::AsItWas).await.is_some();
    lane.close().await;
    let is_suspect = |scenario: &Scenario<Server>| shared_broke && scenario.needs == Needs::Shared;
    settle_losses(lane, outcomes, &is_suspect).await
}

/// Returns the scenarios with an unproven breach.
async fn in_few_launches<'a>(first: &Rc<Lane>, scenarios: &Scenarios<'a>) -> Scenarios<'a> {
    let queue = RefCell::new(Queue::new(scenarios.clone()));
    let others = (1..first.run.options.copies()).map(|_| Lane::new(&first.run));
    let work = async |lane: Rc<Lane>| {
        let mut unproven = Vec::new();
        loop {
            let Some(turn) = queue.borrow_mut().next(lane.state()) else { break };
            unproven.extend(take_turn(&lane, &turn, scenarios).await);
        }
        lane.close().await;
        unproven
    };
    join_all([first.clone()].into_iter().chain(others).map(work)).await.concat()
}

/// Runs `turn` on the lane. A loss is looked into at once, so that later scenarios need not run into it too.
async fn take_turn<'a>(lane: &Rc<Lane>, turn: &Scenarios<'a>, all: &Scenarios<'a>) -> Scenarios<'a> {
    let Some(leaves) = turn.first().map(|scenario| scenario.leaves) else { return Vec::new() };
    if turn.len() > 1 {
        // Or each would start a process. If this one does not open, they will say so.
        Attempt::new(lane, None, false).shared().await.ok();
    }
    let mut outcomes = together(lane, turn).await;
    turn.iter().filter(|it| it.fits_any_process()).for_each(|scenario| lane.add_user(scenario.name.clone()));
    let suspects = lane.hand_on(leaves).await.unwrap_or_default();
    let is_suspect = |scenario: &Scenario<Server>| suspects.contains(&scenario.name);
    let is_earlier = |scenario: &&Scenario<Server>| turn.iter().all(|it| it.name != scenario.name);
    let earlier = suspects.iter().rev().filter_map(|name| all.iter().copied().find(|it| it.name == *name));
    outcomes.extend(earlier.filter(is_earlier).map(|scenario| (scenario, None)));
    settle_losses(lane, outcomes, &is_suspect).await
}
