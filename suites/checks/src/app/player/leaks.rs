//! Repeating a step while watching what the server holds.

use engine::process::Usage;
use protocol::calls::Outcome;
use protocol::sequence::Step;

use super::Player;
use crate::app::growth::{Leak, Resource, Samples};
use crate::app::operation::Effect;
use crate::prelude::*;

/// How many calls show that nothing leaks: if they are slow, if they are quick, and in a thorough trial.
const LEAST_CALLS: (u32, u32, u32) = (9, 81, 500);

impl Player<'_> {
    /// Stops as soon as it is clear whether something leaks. The trace keeps one step for all the calls.
    pub(super) async fn repeat(&mut self, step: &Step) -> Verdict<bool> {
        let limit =
            if self.patience.is_thorough() { self.peer.timing.timeout * 2 } else { Timing::LEAK_SEARCH };
        let started = Instant::now();
        let (once, until) = (Step { repeat: 1, ..step.clone() }, started + limit);
        let (index, known, mut samples, mut calls) =
            (self.trace.played.len(), self.symptoms.len(), Samples::default(), 0);
        let stores = self.app.operation(step).is_ok_and(|it| it.effect == Effect::Writes);
        let least = |is_thorough: bool| match started.elapsed() < Timing::LEAK_GLANCE {
            _ if is_thorough => LEAST_CALLS.2,
            true if !stores => LEAST_CALLS.1,
            _ => LEAST_CALLS.0,
        };
        let is_settled = |samples: &Samples, is_thorough: bool| {
            samples.has_levelled_off(least(is_thorough), stores)
                || samples.is_excessive()
                || (!is_thorough && samples.falls_short(started.elapsed().div_duration_f64(limit)))
                || samples.leak().is_some_and(|leak| leak.is_conclusive || !is_thorough)
        };
        while calls < step.repeat
            && Instant::now() < until
            && !is_settled(&samples, self.patience.is_thorough())
        {
            let next = samples.next().min(step.repeat);
            while calls < next && Instant::now() < until {
                self.trace.played.truncate(index);
                let was_sent = Box::pin(self.play(vec![once.clone()])).await;
                calls += 1;
                // Whatever else goes wrong may have taken all these calls.
                self.trace
                    .played
                    .get_mut(index)
                    .into_iter()
                    .for_each(|played| played.step.repeat = calls * 2);
                if !was_sent?
                    || self.symptoms.len() > known
                    || self.trace.played[index].outcome == Outcome::Unanswered
                {
                    return Ok(false);
                }
            }
            samples.0.extend(self.usage().map(|usage| (calls, usage)));
        }
        match samples.leak() {
            Some(leak) if self.is_nothing_new(leak) => {}
            Some(leak) if self.outlasts_a_pause(&samples, leak).await => self.blame_leak(index, leak),
            None if samples.has_levelled_off(LEAST_CALLS.0, stores) => _ = self.passed.insert(app::NO_LEAK),
            _ => {}
        }
        Ok(true)
    }

    /// A heap that is collected lazily, or a leak in the SDK, grows with every kind of call. One long trial of it will do.
    fn is_nothing_new(&self, leak: Leak) -> bool {
        let known = &self.app.heap_growth;
        leak.resource == Resource::Memory
            && !self.patience.is_thorough()
            && leak.per_call < 3.0 * known.replace(known.get().max(leak.per_call))
    }

    pub(in crate::app) fn has_a_process(&self) -> bool {
        self.peer.connection.process().is_some()
    }

    fn usage(&self) -> Option<Usage> {
        self.peer.connection.process()?.usage()
    }

    /// Sockets are kept alive for a while, and some runtimes collect when they are idle.
    async fn outlasts_a_pause(&self, samples: &Samples, leak: Leak) -> bool {
        if self.patience.is_thorough() {
            sleep(Timing::IDLE).await;
        }
        let held = self
            .usage()
            .zip(samples.0.first())
            .map(|(now, (_, first))| (leak.resource.of(&now), leak.resource.of(first)));
        held.is_some_and(|(now, first)| now.saturating_sub(first) >= leak.total / 10 * 9)
    }

    fn blame_leak(&mut self, step: usize, Leak { resource, per_call, total, is_conclusive }: Leak) {
        let played = &mut self.trace.played[step];
        let (key, each) = match played.step.new_session {
            true => ("sessions".into(), "session, with its connection,".into()),
            false => (played.operation.target.name().to_owned(), format!("call of {}", played.operation)),
        };
        let message = match resource {
            Resource::Memory => format!(
                "memory leaks: each {each} keeps {:.1} kB, {} MB so far",
                per_call / 1e3,
                total / 1_000_000
            ),
            Resource::Descriptors => {
                format!("file descriptors leak: each {each} leaves {per_call:.1} open, {total} so far")
            }
            Resource::Processes => {
                format!("child processes leak: each {each} leaves {per_call:.1} behind, {total} so far")
            }
        };
        // A tool may be meant to keep what it makes, and a large heap may not have been collected yet.
        let may_keep_it = played.operation.effect == Effect::Writes && played.worked();
        played.step.repeat = super::MOST_REPEATS;
        let violation =
            Violation::new(message).key(key).unconfirmed().remedy("release it on every path, errors too");
        self.blame(
            app::NO_LEAK,
            [step],
            violation.warn_only_if(may_keep_it || !is_conclusive || resource == Resource::Memory),
        );
    }
}
