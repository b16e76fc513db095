//! The order of a run: all scenarios at once, each with a second look at whatever is in doubt.

use std::rc::Rc;

use futures_util::future::join_all;
use tokio::sync::mpsc;

use super::shared::{Seat, launch_shared};
use super::{Client, ClientRun};
use crate::launch::LaunchRecord;
use crate::runner::{Event, Needs, Scenario};

pub async fn execute(run: &Rc<ClientRun>, all: &[Scenario<Client>]) {
    let (setting, selection) = (run.setting, &run.options.selection);
    let feeds_rules = run.feeds_rules();
    let wanted = |scenario: &&Scenario<Client>| scenario.is_wanted(setting, selection, feeds_rules);
    let scenarios: Vec<_> = all.iter().filter(wanted).collect();
    run.emit(Event::Planned(scenarios.len()));
    let (seat, bookings) = mpsc::unbounded_channel();
    let play = async |scenario: &Scenario<Client>, seat| {
        judge(run, scenario, seat).await;
        run.emit(Event::Ran(&scenario.name));
    };
    let seat_of = |scenario: &Scenario<Client>| (scenario.needs == Needs::Shared).then(|| Seat(seat.clone()));
    let plays = join_all(scenarios.iter().map(|scenario| play(scenario, seat_of(scenario))));
    drop(seat);
    tokio::join!(launch_shared(run, bookings), plays);
}

async fn judge(run: &Rc<ClientRun>, scenario: &Scenario<Client>, seat: Option<Seat>) {
    let is_shared = seat.is_some();
    let mut client = attempt(run, scenario, seat, false).await;
    if is_in_doubt(&client, scenario, is_shared) {
        run.emit(Event::Confirming(&scenario.name));
        client = attempt(run, scenario, None, true).await;
    }
    run.keep(scenario, client.findings.take());
}

async fn attempt(
    run: &Rc<ClientRun>,
    scenario: &Scenario<Client>,
    seat: Option<Seat>,
    confirming: bool,
) -> Client {
    let client = Client::new(run, Some(scenario.name.clone()), confirming);
    client.seat.set(seat);
    let verdict = (scenario.script)(&client).await;
    client.seat.take();
    client.record(scenario.judges.clone(), verdict);
    client
}

/// In a shared launch, a breach may be another scenario's doing, and so may a step that was never reached.
fn is_in_doubt(client: &Client, scenario: &Scenario<Client>, is_shared: bool) -> bool {
    let (findings, record, plain) = (client.findings.borrow(), client.latest.borrow(), client.plain());
    let is_skipped = scenario.requirements().any(|r| findings.get(r).is_some_and(|f| f.skipped.is_some()));
    let last_step = |record: &LaunchRecord| {
        let last = record.by_client().rfind(|entry| entry.is_request())?;
        Some((last.envelope.known, last.params().get("name").to_string()))
    };
    let was_derailed = last_step(&record) != last_step(plain);
    findings.violations().any(|(_, violation)| violation.unconfirmed || is_shared)
        || (is_skipped && ((is_shared && was_derailed) || !record.was_reached()))
}
