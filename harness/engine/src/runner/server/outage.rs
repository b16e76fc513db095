//! A server that all scenarios share can be brought down by one of them, even a moment after it has finished.
//! The culprit is found by running halves of the suspects until one does it alone.

use std::rc::Rc;

use protocol::judge::{Skip, Violation};
use tokio::time::sleep;

use super::lane::Lane;
use super::opening::open;
use super::round::{Doubt, together};
use super::second_look::{Outcomes, confirm};
use super::{Server, ServerRun};
use crate::Timing;
use crate::runner::Scenario;
use crate::transport::Outage;

/// The search gives up after this many more outages.
const MAX_OUTAGES: usize = 30;

/// Takes the outcome of running all scenarios at once. If the server did not survive that, reports what
/// brought it down, and gives back the outcome of running the others without it.
pub(super) async fn settle<'a>(lane: &Rc<Lane>, first: Outcomes<'a>) -> Outcomes<'a> {
    let (run, subject) = (&lane.run, &lane.run.subject);
    sleep(Timing::LINGER).await;
    let Some(outage) = subject.take_outage().await else { return first };
    lane.close().await;
    let (mut batches, mut settled) = (Vec::new(), Vec::new());
    let (mut outages, mut explained) = (0, false);
    divide(first, &outage, &mut batches);
    while let Some(batch) = batches.pop() {
        run.forget_losses();
        if outages == MAX_OUTAGES || run.subject.prepare().await.is_err() || open(lane).await.is_err() {
            if !explained {
                report_unexplained(run, &outage);
            }
            let reason = Skip::BlockedBy(run.rulebook.basics.stays_up);
            batches.iter().chain([&batch]).flatten().for_each(|scenario| run.skip_all(scenario, &reason));
            run.abandoned.replace(Some(reason));
            return Vec::new();
        }
        let mut outcome = together(lane, &batch).await;
        lane.close().await;
        sleep(Timing::LINGER_IN_SEARCH).await;
        match subject.take_outage().await {
            None => settled.append(&mut outcome),
            Some(outage) if outcome.len() > 1 => {
                outages += 1;
                divide(outcome, &outage, &mut batches);
            }
            Some(outage) => {
                (outages, explained) = (outages + 1, true);
                for (scenario, doubt) in outcome {
                    blame(lane, scenario, doubt, &outage).await;
                }
                // Or its next victim would be a scenario of the next batch.
                sleep(Timing::LINGER_IN_SEARCH).await;
                subject.take_outage().await;
            }
        }
    }
    if !explained {
        report_unexplained(run, &outage);
    }
    settled
}

/// Queues the suspects in two halves, and behind them the others whose verdicts were lost.
fn divide<'a>(outcome: Outcomes<'a>, outage: &Outage, batches: &mut Vec<Vec<&'a Scenario<Server>>>) {
    let is_suspect = |scenario: &Scenario<Server>| outage.suspects.contains(&scenario.name);
    let has_suspects = outcome.iter().any(|(scenario, _)| is_suspect(scenario));
    let (suspects, others): (Vec<_>, Vec<_>) =
        outcome.into_iter().partition(|(s, _)| is_suspect(s) || !has_suspects);
    let others: Vec<_> = others.into_iter().filter(|(_, doubt)| doubt.is_some()).map(|(s, _)| s).collect();
    let mut suspects: Vec<_> = suspects.into_iter().map(|(scenario, _)| scenario).collect();
    let second_half = suspects.split_off(suspects.len() / 2);
    batches.extend([others, second_half, suspects].into_iter().filter(|batch| !batch.is_empty()));
}

async fn blame(lane: &Rc<Lane>, scenario: &Scenario<Server>, doubt: Option<Doubt>, outage: &Outage) {
    // A scenario that saw the loss itself can say which input caused it.
    if let Some(Doubt::Lost(loss)) = doubt {
        let is_confirmed = confirm(lane, scenario, Some(loss)).await;
        lane.close().await;
        if is_confirmed {
            return;
        }
    }
    let message = format!("a moment after the scenario {}, the server {}", scenario.name, outage.ending);
    let violation =
        Violation { scenario: Some(scenario.name.clone()), ..Violation::new(message).key(&*scenario.name) };
    report(&lane.run, violation, outage);
}

fn report_unexplained(run: &ServerRun, outage: &Outage) {
    let latest: Vec<_> = outage.suspects.iter().take(5).map(|name| &**name).collect();
    let message =
        format!("the server {}; the last scenarios at work were {}", outage.ending, latest.join(", "));
    let remedy = match run.subject.can_restart() {
        true => "no scenario does it alone, so look for a race between clients; --jobs 1 runs fewer at once",
        false => "add `-- COMMAND` after the URL, so that the server can be restarted and the cause be found",
    };
    report(run, Violation::new(message).key("unexplained").remedy(remedy), outage);
}

fn report(run: &ServerRun, violation: Violation, outage: &Outage) {
    let violation = Violation { stderr: outage.stderr.clone(), ..violation }.showing(outage.evidence.clone());
    run.findings.borrow_mut().breach(run.rulebook.basics.stays_up, violation, |_| ());
}
