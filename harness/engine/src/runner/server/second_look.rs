//! Confirming a crash, a time-out or an unproven breach before anyone is blamed for it.

use std::rc::Rc;

use protocol::judge::{Loss, LossKind, Skip};

use super::Server;
use super::lane::{Lane, State};
use super::round::{Doubt, Round, attempt};
use crate::runner::{Needs, Scenario};

/// After this many confirmed time-outs, further ones are not waited for.
const MAX_TIME_OUTS: usize = 4;

pub(super) type Outcomes<'a> = Vec<(&'a Scenario<Server>, Option<Doubt>)>;

/// Settles the losses among `outcomes`, and returns the scenarios that are left with an unproven breach.
///
/// `suspects` are those that used a connection which then broke. Each is tried in turn to see whether it is the
/// cause: first those that noticed the break, and failing that those that had their verdicts before it.
pub(super) async fn settle_losses<'a>(
    lane: &Rc<Lane>,
    mut outcomes: Outcomes<'a>,
    suspects: &dyn Fn(&Scenario<Server>) -> bool,
) -> Vec<&'a Scenario<Server>> {
    for (scenario, doubt) in outcomes.iter_mut().filter(|(_, doubt)| matches!(doubt, Some(Doubt::Hindered))) {
        *doubt = unhurried(lane, scenario).await;
    }
    outcomes.sort_by_key(|(_, doubt)| doubt.is_none());
    let (run, mut unproven, mut is_explained) = (&lane.run, Vec::new(), false);
    for (scenario, mut doubt) in outcomes {
        let (noticed, is_patient) = (doubt.is_some(), run.time_outs.get() < MAX_TIME_OUTS);
        let had_company = scenario.needs == Needs::Shared;
        if suspects(scenario) && is_patient && if noticed { had_company } else { !is_explained } {
            doubt = attempt(lane, scenario, Round::InTurn).await;
            lane.hand_on(scenario.leaves).await;
        }
        match doubt {
            None | Some(Doubt::Hindered) => {}
            Some(Doubt::Unproven) => unproven.push(scenario),
            Some(Doubt::Lost(loss)) if loss.kind == LossKind::Silent && !is_patient => {
                run.skip_all(
                    scenario,
                    &format!("it timed out, and {MAX_TIME_OUTS} time-outs are reported already").into(),
                );
            }
            Some(Doubt::Lost(loss)) => {
                lane.close().await;
                is_explained |= confirm(lane, scenario, Some(loss)).await && noticed && suspects(scenario);
            }
        }
    }
    unproven
}

/// Runs a scenario again, with no other to share the server's limits.
async fn unhurried(lane: &Rc<Lane>, scenario: &Scenario<Server>) -> Option<Doubt> {
    if !lane.run.launcher.is_stdio() {
        lane.close().await;
    }
    lane.run.launcher.safeguards.throttle.rest().await;
    let doubt = attempt(lane, scenario, Round::Unhurried).await;
    lane.hand_on(scenario.leaves).await;
    doubt
}

/// Confirms breaches that are no losses. On stdio they share a new process, for as long as none disturbs it.
pub(super) async fn settle_breaches(lane: &Rc<Lane>, mut scenarios: Vec<&Scenario<Server>>) {
    scenarios.sort_by_key(|scenario| (scenario.needs != Needs::Fresh, scenario.leaves));
    for (nth, scenario) in scenarios.into_iter().enumerate() {
        if nth == 0 || lane.state() == State::Disturbed || !lane.run.launcher.is_stdio() {
            lane.close().await;
        }
        confirm(lane, scenario, None).await;
    }
}

/// Runs a scenario with full patience. Returns whether the connection was lost, which is then reported.
pub(super) async fn confirm(lane: &Rc<Lane>, scenario: &Scenario<Server>, first: Option<Box<Loss>>) -> bool {
    let run = &lane.run;
    let Some(Doubt::Lost(loss)) = attempt(lane, scenario, Round::Confirming).await else {
        if let Some(loss) = first.filter(|loss| loss.kind == LossKind::Gone) {
            let (name, what) = (&scenario.name, loss.violation.message);
            run.note(format!("seen once in {name}, but not when it ran alone: {what}"));
        }
        lane.hand_on(scenario.leaves).await;
        return false;
    };
    lane.close().await;
    let basics = &run.rulebook.basics;
    let blamed = if loss.kind == LossKind::Limit {
        basics.within_limits
    } else {
        loss.blame.unwrap_or(basics.answers)
    };
    let reason = Skip::BlockedBy(blamed);
    run.findings.borrow_mut().breach(blamed, loss.violation, |it| it.scenario = Some(scenario.name.clone()));
    run.blocked.borrow_mut().extend(loss.request.map(|request| (request, reason.clone())));
    run.give_up_losses(&reason);
    run.time_outs.update(|count| count + usize::from(loss.kind == LossKind::Silent));
    run.skip_all(scenario, &reason);
    true
}
