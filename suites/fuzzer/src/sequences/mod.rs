//! The search for faults in a server's own code: sequences of valid calls, each made from the answers before it.
//!
//! It comes before the search of the protocol, on a server that has seen nothing else.

mod idle;
mod shrink;
mod triage;

use std::cell::Cell;
use std::time::Duration;

use checks::app::{self, Application, Budget, Explorer, Patience, Player, Retarget, Suspects, Symptom};
use engine::runner::Context;
use engine::{Timing, Unreachable};
use protocol::judge::Stop;
use protocol::sequence::Step;
use protocol::{Level, Transport};
use tokio::time::Instant;

pub use idle::leave_idle;

use crate::case::Case;
use crate::results::{Bounds, Results};
use crate::server::ServerTarget;

/// The percent of the search that a server gets once it has shown that it keeps data, and until then.
const SHARES: (u32, u32) = (70, 12);
/// The percent of that which may go to restarts. They bring back the records that a server starts with.
const RESTARTS: u32 = 20;
/// A trace is begun anew after this many steps.
const MAX_TRACE: u64 = 3000;
/// A symptom that does not show on a fresh server is looked into this often, as it may come again in a better sequence.
const MAX_ATTEMPTS: usize = 6;
const LONG_SEQUENCE: usize = 30;
/// Breaches of one requirement by further tools are not looked into.
const MAX_KEYS: usize = 8;

pub struct Sequences<'a> {
    target: &'a mut ServerTarget,
    app: &'a Application,
    bounds: Bounds,
    context: &'a Context,
    results: &'a Results,
    /// Symptoms that have been looked into, each with how many more attempts it gets.
    examined: Vec<(Symptom, usize)>,
    restarting: Cell<Duration>,
}

impl<'a> Sequences<'a> {
    pub fn new(
        target: &'a mut ServerTarget,
        app: &'a Application,
        bounds: Bounds,
        context: &'a Context,
        results: &'a Results,
    ) -> Self {
        Self { target, app, bounds, context, results, examined: Vec::new(), restarting: Cell::default() }
    }

    pub async fn run(&mut self, corpus: &[Case]) -> Result<(), Unreachable> {
        let setting = self.app.run.setting;
        for case in corpus.iter().filter(|case| case.is_for(setting) && !case.sequence.is_empty()) {
            self.play_given(&case.sequence).await?;
        }
        let mut explorer = Explorer::new(self.app);
        while !self.app.is_empty() && !self.is_over(&explorer) {
            self.explore(&mut explorer).await?;
        }
        Ok(())
    }

    /// Looks into whatever `steps` show on a fresh server.
    async fn play_given(&mut self, steps: &[Step]) -> Result<(), Unreachable> {
        let started = Instant::now();
        if self.results.is_over(self.bounds) {
            return Ok(());
        }
        let tried = self.target.play_sequence(self.app, steps, Patience::Quick, Retarget::default()).await?;
        self.results.charge(started.elapsed(), steps.len() as u64);
        for (symptom, steps) in tried.shown {
            self.look_into(symptom, Suspects::only(steps)).await?;
        }
        Ok(())
    }

    /// What is left for sequences. Each tool is tried, whatever that takes of the whole.
    fn left(&self, explorer: &Explorer) -> (Duration, u64) {
        let share = match explorer.has_found_state() {
            _ if !explorer.is_toured() => 90,
            true => SHARES.0,
            false => SHARES.1,
        };
        let ((time, sent), whole) = (self.results.searched.get(), self.bounds);
        (
            (whole.time / 100 * share).saturating_sub(time),
            (whole.messages / 100 * u64::from(share)).saturating_sub(sent),
        )
    }

    fn is_over(&self, explorer: &Explorer) -> bool {
        let (time, messages) = self.left(explorer);
        time.is_zero() || messages == 0 || self.results.is_over(self.bounds)
    }

    /// Plays sequences on one fresh server, until it is time for another.
    async fn explore(&mut self, explorer: &mut Explorer<'_>) -> Result<(), Unreachable> {
        let mut started = Instant::now();
        let (host, peer) = self.target.fresh_peer().await?;
        let Ok(mut player) = Player::begin(self.app, peer, Patience::Quick).await else {
            // The search of the protocol will say why.
            self.results.charge(self.bounds.time / 10, self.bounds.messages / 10);
            self.target.dismiss(host).await;
            return Ok(());
        };
        // A server that is slow to start must not lose its share to that.
        if !explorer.is_toured() {
            self.results.examined.update(|time| time + started.elapsed());
            started = Instant::now();
        }
        self.restarting.update(|time| time + started.elapsed());
        let outcome = loop {
            let ((time, messages), sent) = (self.left(explorer), player.sent);
            let budget = Budget { until: Instant::now() + time, sent: sent.saturating_add(messages) };
            let outcome = explorer.go_on(&mut player, budget, &|symptom| self.is_worth_a_look(symptom)).await;
            // An empty sequence, or one on a paused clock, must not look free.
            self.results
                .charge(started.elapsed().max(Duration::from_micros(200)), (player.sent - sent).max(1));
            self.results.show_progress(self.context, self.bounds, 0, None);
            started = Instant::now();
            player.symptoms.retain(|symptom| self.is_worth_a_look(symptom));
            let goes_on = outcome.is_ok() && player.symptoms.is_empty() && !self.is_over(explorer);
            if !goes_on || player.is_stuck || player.sent > MAX_TRACE || self.is_due_a_restart(explorer) {
                break outcome;
            }
        };
        if matches!(outcome, Err(Stop::Lost(_))) && self.target.has_only_lost_a_session().await {
            player.symptoms.retain(|symptom| symptom.requirement != app::NO_CRASH);
        }
        player.close().await;
        player.passed.iter().for_each(|passed| self.app.run.findings.borrow_mut().pass(passed, Vec::new));
        self.target.dismiss(host).await;
        self.restarting.update(|time| time + started.elapsed());
        self.results.charge(started.elapsed(), 0);
        for symptom in std::mem::take(&mut player.symptoms) {
            let suspects = player.trace.suspects(&symptom.steps);
            self.look_into(symptom, suspects).await?;
        }
        Ok(())
    }

    fn is_due_a_restart(&self, explorer: &Explorer) -> bool {
        let searched = self.results.searched.get().0;
        // An idle session is being watched until then.
        let may_restart = self.app.run.setting.transport == Transport::Stdio || searched > Timing::IDLE;
        may_restart
            && explorer.is_toured()
            && explorer.has_found_state()
            && self.restarting.get() < searched / 100 * RESTARTS
    }

    fn is_worth_a_look(&self, symptom: &Symptom) -> bool {
        let similar = || self.examined.iter().filter(|(known, _)| known.requirement == symptom.requirement);
        symptom.requirement.level != Level::Advice
            && self.context.options.selection.includes(symptom.requirement)
            && similar().filter(|(_, attempts)| *attempts == 0).count() < MAX_KEYS
            && !self
                .examined
                .iter()
                .any(|(known, attempts)| *attempts == 0 && known.has_the_cause_of(symptom))
    }

    async fn look_into(&mut self, symptom: Symptom, mut suspects: Suspects) -> Result<(), Unreachable> {
        if !self.is_worth_a_look(&symptom) || self.results.has_found_enough(self.bounds) {
            return Ok(());
        }
        self.results.show_progress(self.context, self.bounds, 0, Some(symptom.requirement));
        let known = self.examined.iter().position(|(known, _)| known.has_the_cause_of(&symptom));
        let (started, attempts) =
            (Instant::now(), known.map_or(MAX_ATTEMPTS, |known| self.examined.remove(known).1));
        // A long sequence shrinks slowly, so a short one is given its chance to turn up.
        let is_a_last_resort =
            attempts <= MAX_ATTEMPTS / 2 || self.results.searched.get().0 > self.bounds.time / 2;
        let shortest = suspects.sequences.first().map_or(0, Vec::len);
        suspects.sequences.retain(|steps| is_a_last_resort || steps.len() <= shortest.max(LONG_SEQUENCE));
        let confirmed = self.triage(&symptom, suspects).await;
        self.results.examined.update(|time| time + started.elapsed());
        // Only a long trial tells a heap that is warming up from one that leaks.
        let attempts = if symptom.requirement == app::NO_LEAK { 0 } else { attempts - 1 };
        match confirmed? {
            Some((confirmed, finding)) => {
                self.results
                    .findings
                    .borrow_mut()
                    .extend(self.is_worth_a_look(&confirmed).then_some(finding));
                self.examined.extend([(confirmed, 0), (symptom, 0)]);
            }
            None => {
                if attempts == 0 && !symptom.violation.unconfirmed {
                    self.results.note_unconfirmed(symptom.requirement, &symptom.violation);
                }
                self.examined.push((symptom, attempts));
            }
        }
        Ok(())
    }
}
