//! The search loop: make a round, play it, learn from it, and look into whatever went wrong.

use std::rc::Rc;
use std::time::Duration;

use engine::runner::Context;
use engine::{Timing, Unreachable};
use protocol::model::Choices;
use protocol::{Level, Method, Req, Setting};
use tokio::time::Instant;

use crate::case::Case;
use crate::fairness::holds_after_any_input;
use crate::finding::Finding;
use crate::guide::Guide;
use crate::history::History;
use crate::results::{Bounds, Results};
use crate::step::Step;
use crate::target::{Cost, Episode, FuzzTarget, Symptom};
use crate::triage::Triage;
use crate::trigger::{Class, Kind};

const MAX_ROUND: usize = 400;
/// Cheap rounds overlap in runs of this many.
const OVERLAPPING_ROUNDS: usize = 12;
/// Breaches of one requirement under further keys are not looked into.
const MAX_KEYS: usize = 3;

pub struct Search<'a, A> {
    target: &'a mut A,
    bounds: Bounds,
    context: &'a Context,
    results: &'a Results,
    choices: Choices<'static>,
    guide: Guide,
    history: History,
    /// Symptoms that have been looked into, whatever came of it.
    examined: Vec<Symptom>,
    serial: u64,
    round_size: usize,
}

impl<'a, A: FuzzTarget> Search<'a, A> {
    pub fn new(target: &'a mut A, bounds: Bounds, context: &'a Context, results: &'a Results) -> Self {
        Self {
            target,
            bounds,
            context,
            results,
            choices: Choices::seeded(context.options.seed),
            guide: Guide::default(),
            history: History::default(),
            examined: Vec::new(),
            serial: 0,
            round_size: 8,
        }
    }

    /// Leaves out what sequences have found already: their breaches, and the tools that cost a time-out or a restart.
    pub fn after<'t>(mut self, costly_tools: impl Iterator<Item = &'t str>) -> Self {
        for tool in costly_tools {
            self.guide.shun(Class {
                kind: Kind::Valid,
                method: Some(Method::CallTool),
                tool: Some(tool.into()),
            });
        }
        self.examined.extend(self.results.findings.borrow().iter().map(|finding| finding.symptom.clone()));
        self
    }

    pub async fn run(mut self, corpus: &[Case]) -> Result<(), Unreachable> {
        let outcome = self.search(corpus).await;
        self.target.rest().await;
        outcome
    }

    async fn search(&mut self, corpus: &[Case]) -> Result<(), Unreachable> {
        let setting = self.target.setting();
        let corpus = corpus.iter().filter(|case| case.is_for(setting) && case.sequence.is_empty());
        let (kept, others): (Vec<_>, Vec<_>) =
            corpus.partition(|case| self.guide.keep(&case.steps).is_some());
        for steps in self.target.simplest_episodes() {
            self.play_given([steps]).await?;
        }
        for cases in others.chunks(1).chain(kept.chunks(32)) {
            self.play_given(cases.iter().map(|case| case.steps.clone())).await?;
        }
        while !self.is_over() {
            let cost = self.guide.next_cost();
            let rounds = if cost == Cost::Cheap && self.target.round_size(cost).is_none() {
                OVERLAPPING_ROUNDS
            } else {
                1
            };
            for left in (0..rounds).rev() {
                let overlap = left > 0 && !self.is_over();
                self.play_generated(cost, overlap).await?;
                if !overlap {
                    break;
                }
            }
        }
        let symptoms = self.target.wind_up().await;
        self.examine_all(symptoms).await
    }

    fn is_over(&self) -> bool {
        self.results.is_over(self.bounds)
    }

    fn admit(&mut self, steps: Vec<Step>, cost: Cost) -> Option<Rc<Episode>> {
        self.serial += 1;
        let episode = Episode::new(self.serial, steps, self.target.setting());
        self.guide.admit(&episode, cost).then(|| Rc::new(episode))
    }

    async fn play_given(&mut self, episodes: impl IntoIterator<Item = Vec<Step>>) -> Result<(), Unreachable> {
        if !self.is_over() {
            let started = Instant::now();
            let mut round = Vec::new();
            for mut steps in episodes {
                self.target.adopt(&mut steps);
                round.extend(self.admit(steps, Cost::Timed));
            }
            self.play(round, false, started).await?;
        }
        Ok(())
    }

    async fn play_generated(&mut self, cost: Cost, overlap: bool) -> Result<(), Unreachable> {
        let started = Instant::now();
        let size = self.target.round_size(cost).unwrap_or(match cost {
            Cost::Cheap => self.round_size,
            Cost::Race => 40,
            Cost::Timed => 4,
            Cost::Heavy | Cost::Restart => 1,
        });
        let mut round = Vec::with_capacity(size);
        for _ in 0..size {
            let kept =
                self.guide.pick(&mut self.choices).filter(|_| cost == Cost::Cheap && self.choices.one_in(3));
            let steps = match kept {
                Some([kept, other]) => self.target.mutate(kept, other, &mut self.choices),
                None => self.target.episode(cost, &mut self.choices),
            };
            round.extend(self.admit(steps, cost));
        }
        let fills =
            round.iter().flat_map(|episode| &episode.steps).filter_map(|step| step.message()?.fill.as_ref());
        let least =
            Duration::from_nanos(fills.map(|fill| fill.size() as u64 * 5).sum::<u64>() + size as u64 * 5_000);
        let took = self.play(round, overlap, started).await?;
        if cost == Cost::Cheap {
            self.round_size =
                if took < Timing::FUZZ_ROUND { size * 5 / 4 + 1 } else { size * 4 / 5 }.clamp(8, MAX_ROUND);
        }
        if cost == Cost::Heavy {
            engine::release_free_memory();
        }
        // An empty round, or one on a paused clock, must not look free.
        self.guide.charge(cost, took.max(least).max(Duration::from_millis(2)));
        Ok(())
    }

    /// Returns the time that counts as searching.
    async fn play(
        &mut self,
        round: Vec<Rc<Episode>>,
        overlap: bool,
        started: Instant,
    ) -> Result<Duration, Unreachable> {
        let played = self.target.play(&round, overlap).await?;
        let took = started.elapsed().saturating_sub(played.lost);
        let messages =
            round.iter().flat_map(|episode| &episode.steps).filter_map(Step::message).count() - played.unsent;
        self.results.charge(took, messages.max(1) as u64);
        self.results.examined.update(|time| time + played.lost);
        if played.restarted {
            self.history = History::default();
        }
        self.history.record(round, overlap);
        for (episode, answer) in &played.answers {
            self.results.inputs.borrow_mut().extend(self.guide.consider(episode, *answer));
        }
        self.examine_all(played.symptoms).await?;
        self.show_progress(None);
        Ok(took)
    }

    async fn examine_all(&mut self, symptoms: Vec<Symptom>) -> Result<(), Unreachable> {
        for symptom in symptoms {
            if self.is_worth_a_look(&symptom) {
                let started = Instant::now();
                self.examine(symptom).await?;
                self.results.examined.update(|time| time + started.elapsed());
            }
        }
        Ok(())
    }

    fn is_worth_a_look(&self, symptom: &Symptom) -> bool {
        let similar = || self.examined.iter().filter(|known| known.requirement == symptom.requirement);
        let is_wanted = symptom.requirement.level != Level::Advice
            && self.context.options.selection.includes(symptom.requirement)
            && self.results.examined.get() < self.bounds.shrink_time + self.bounds.time
            && similar().count() < MAX_KEYS
            && !similar().any(|known| known.is_like(symptom));
        // Even a crash that is not to be reported has to be understood, or else it would use up the time.
        !self.results.has_found_enough(self.bounds) && (symptom.fatal || is_wanted)
    }

    async fn examine(&mut self, symptom: Symptom) -> Result<(), Unreachable> {
        self.show_progress(Some(symptom.requirement));
        let Results { findings, unfinished, .. } = self.results;
        let left = self.bounds.shrink_time.saturating_sub(self.results.examined.get());
        let mut triage = Triage { target: &mut *self.target, symptom: &symptom, best: unfinished };
        let examined = async {
            if triage.reproduce(&self.history).await? {
                triage.shrink(left.min(self.bounds.shrink_time / if symptom.fatal { 2 } else { 10 })).await;
            }
            let shrunk = unfinished.borrow().clone();
            let is_known =
                |shrunk: &Finding| findings.borrow().iter().any(|known| known.has_the_cause_of(shrunk));
            let confirmed = if shrunk.as_ref().is_some_and(is_known) {
                unfinished.take()
            } else {
                triage.confirm().await?
            };
            Ok::<_, Unreachable>((shrunk, confirmed))
        };
        let (shrunk, confirmed) = match examined.await {
            Ok(examined) => examined,
            Err(_) if symptom.fatal => (None, Some(self.last_finding(&symptom))),
            Err(unreachable) => return Err(unreachable),
        };
        if symptom.fatal {
            // Also where it was only slow: that costs as much.
            shrunk
                .filter(Finding::is_explained)
                .and_then(|shrunk| shrunk.culprit())
                .into_iter()
                .for_each(|class| self.guide.shun(class));
        }
        match confirmed {
            Some(finding) if findings.borrow().iter().any(|known| finding.repeats(known)) => {}
            Some(finding) if self.context.options.selection.includes(symptom.requirement) => {
                findings.borrow_mut().push(finding)
            }
            // It may have been a delay, or our own doing.
            None if symptom.violation.unconfirmed || !holds_after_any_input(symptom.requirement) => {}
            None => self.results.note_unconfirmed(symptom.requirement, &symptom.violation),
            Some(_) => {}
        }
        self.examined.extend((!symptom.fatal).then_some(symptom));
        Ok(())
    }

    /// The subject is down and we cannot bring it back, so the search ends with what we know.
    fn last_finding(&mut self, symptom: &Symptom) -> Finding {
        self.results.ended.set(true);
        let Setting { role, revision, .. } = self.target.setting();
        let unconfirmed = Finding::new(symptom.clone(), Case::new(role, revision, self.history.recent()));
        self.results.unfinished.take().unwrap_or(Finding { reproduced: 0, tried: 0, ..unconfirmed })
    }

    fn show_progress(&self, examining: Option<Req>) {
        self.results.show_progress(self.context, self.bounds, self.guide.kept(), examining);
    }
}
