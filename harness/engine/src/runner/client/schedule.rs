//! The order of a run: all scenarios at once, each with a second look at whatever is in doubt.

use std::cell::Cell;
use std::rc::Rc;

use futures_util::future::join_all;
use protocol::judge::{Reqs, Stop, Verdict};
use tokio::sync::{mpsc, oneshot};

use super::{Client, ClientRun};
use crate::peer::Patience;
use crate::runner::{Needs, Progress, Scenario};
use crate::venue::{Host, Visit};

type Booking = (Box<dyn Host>, oneshot::Sender<Verdict<Rc<Visit>>>);

/// A place in the launch that harmless scenarios share. It starts once every seat is taken or given up.
#[derive(Clone)]
pub(super) struct Seat(mpsc::UnboundedSender<Booking>);

impl Seat {
    pub(super) async fn take(self, host: Box<dyn Host>) -> Verdict<Rc<Visit>> {
        let (reply, visit) = oneshot::channel();
        let _ = self.0.send((host, reply));
        drop(self);
        visit.await.unwrap_or_else(|_| Err(Stop::Skip("the shared launch did not take place".into())))
    }
}

pub(super) async fn execute(run: &Rc<ClientRun>, progress: &dyn Fn(Progress)) {
    run.restart_clock();
    let (setting, selection) = (run.setting, &run.options.selection);
    let feeds_rules =
        run.suite.selected(setting, selection).any(|requirement| run.suite.is_passive(requirement));
    let wanted = |scenario: &&Scenario<Client>| scenario.is_wanted(setting, selection, feeds_rules);
    let scenarios: Vec<_> = run.suite.client_scenarios.iter().filter(wanted).collect();
    let (done, total) = (Cell::new(0), scenarios.len());
    let (seat, bookings) = mpsc::unbounded_channel();
    let play = async |scenario: &Scenario<Client>, seat| {
        judge(run, scenario, seat).await;
        done.update(|done| done + 1);
        progress(Progress { setting, done: done.get(), total, scenario: &scenario.name });
    };
    let seat_of = |scenario: &Scenario<Client>| (scenario.needs == Needs::Shared).then(|| Seat(seat.clone()));
    let plays = join_all(scenarios.iter().map(|scenario| play(scenario, seat_of(scenario))));
    drop(seat);
    tokio::join!(launch_shared(run, bookings), plays);
}

/// Hosts that break the protocol share a launch of their own, so that the rules still judge all of the other.
async fn launch_shared(run: &ClientRun, mut bookings: mpsc::UnboundedReceiver<Booking>) {
    let (mut lawful, mut unlawful) = (Vec::new(), Vec::new());
    while let Some(booking) = bookings.recv().await {
        if booking.0.conduct().unlawful { &mut unlawful } else { &mut lawful }.push(booking);
    }
    tokio::join!(launch_together(run, lawful), launch_together(run, unlawful));
}

async fn launch_together(run: &ClientRun, bookings: Vec<Booking>) {
    let mut bookings = bookings.into_iter();
    let Some((mut host, first)) = bookings.next() else { return };
    let mut replies = vec![first];
    for (part, reply) in bookings {
        host.join(part);
        replies.push(reply);
    }
    let visit = run.launch(host, None, Patience { timeout: run.options.timeout, confirming: false }).await;
    let visit = visit.map(Rc::new).map_err(|cause| Stop::Skip(cause.to_string()));
    if let Ok(visit) = &visit {
        run.findings.borrow_mut().merge(run.judge(visit, None));
    }
    replies.into_iter().for_each(|reply| drop(reply.send(visit.clone())));
}

async fn judge(run: &Rc<ClientRun>, scenario: &Scenario<Client>, seat: Option<Seat>) {
    let is_shared = seat.is_some();
    let mut client = attempt(run, scenario, seat, false).await;
    if is_in_doubt(&client, scenario, is_shared) {
        client = attempt(run, scenario, None, true).await;
    }
    let mut findings = client.findings.take();
    // What the scenario did not reach is skipped for the same reason as its main requirement.
    let main = scenario.judges.pick(run.setting).and_then(|main| findings.get(main));
    if let Some(reason) = main.and_then(|finding| finding.skipped.clone()) {
        scenario.requirements().for_each(|requirement| findings.skip(requirement, &reason));
    }
    run.findings.borrow_mut().merge(findings);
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
    let (findings, visit, plain) = (client.findings.borrow(), client.latest.borrow(), client.plain());
    let is_skipped = scenario.requirements().any(|r| findings.get(r).is_some_and(|f| f.skipped.is_some()));
    let last_step = |visit: &Visit| {
        let last = visit.by_client().rfind(|said| said.is_request())?;
        Some((last.envelope.known, last.params().get("name").to_string()))
    };
    let was_derailed = last_step(&visit) != last_step(plain);
    findings.violations().any(|(_, violation)| violation.tentative || is_shared)
        || (is_skipped && ((is_shared && was_derailed) || !visit.was_reached()))
}
