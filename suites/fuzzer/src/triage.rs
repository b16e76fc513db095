//! From a symptom to a finding: reproduce it on a fresh subject, shrink it, and see how reliable it is.

use std::cell::RefCell;
use std::time::Duration;

use engine::Unreachable;
use tokio::time::timeout;

use crate::case::Case;
use crate::fairness::fair_to;
use crate::finding::Finding;
use crate::history::History;
use crate::ids::Ids;
use crate::shrink::shrink;
use crate::step::{Send, Step};
use crate::target::{FuzzTarget, Mode, Symptom};

/// How many steps a race is stretched to, by repeating it.
const RACE_STEPS: usize = 1200;
/// How many episodes before the first unanswered request are suspected first.
const NEIGHBOURS: usize = 3;

pub struct Triage<'a, A> {
    pub target: &'a mut A,
    pub symptom: &'a Symptom,
    /// Always holds the best case so far, so that an interruption loses nothing.
    pub best: &'a RefCell<Option<Finding>>,
}

impl<A: FuzzTarget> Triage<'_, A> {
    /// Looks for a part of `history` that shows the symptom on a fresh subject.
    pub async fn reproduce(&mut self, history: &History) -> Result<bool, Unreachable> {
        let (setting, symptom) = (self.target.setting(), self.symptom);
        let case = |steps| fair_to(symptom, Case::new(setting.role, setting.revision, steps));
        // A breach names its request. A crash names the first that went unanswered, which may be its victim.
        let before = if self.symptom.fatal { NEIGHBOURS } else { 0 };
        let suspects = self.symptom.violation.scenario.as_ref().and_then(|tag| history.up_to(tag, before));
        let suspects = suspects.or_else(|| Some(self.symptom.episode.as_ref()?.steps.clone()));
        if let Some(suspects) = suspects.map(case)
            && (self.shows(&suspects, Mode::Quick).await?.is_some()
                || match self.symptom.fatal {
                    true => self.shows_in_time(suspects).await?,
                    false => self.shows_after(history.listings(), &suspects).await?,
                })
        {
            return Ok(true);
        }
        let recent = case(history.recent());
        if let Some(symptom) = self.shows(&recent, Mode::Stepwise).await? {
            let last = symptom.step.unwrap_or(recent.steps.len()).min(recent.steps.len().saturating_sub(1));
            let upto = &recent.steps[..recent.steps.len().min(last + 1)];
            let in_turn = upto.iter().flat_map(|step| [step.clone(), Step::Wait]).collect();
            for steps in [upto[last.saturating_sub(1)..].to_vec(), upto.to_vec(), in_turn] {
                if self.shows(&case(steps), Mode::Quick).await?.is_some() {
                    return Ok(true);
                }
            }
        }
        if self.shows_in_time(recent).await? {
            return Ok(true);
        }
        for candidate in history.earlier().map(case) {
            if self.shows(&candidate, Mode::Quick).await?.is_some() {
                return Ok(true);
            }
        }
        self.best.take();
        Ok(false)
    }

    async fn shows_after(&mut self, context: Vec<Step>, case: &Case) -> Result<bool, Unreachable> {
        let in_context =
            fair_to(self.symptom, case.with([&context[..], &[Step::Wait], &case.steps].concat()));
        Ok(!context.is_empty() && self.shows(&in_context, Mode::Quick).await?.is_some())
    }

    /// Plays `case` over and over, as a race or a leak needs.
    async fn shows_in_time(&mut self, mut case: Case) -> Result<bool, Unreachable> {
        if !case.steps.iter().any(is_costly) {
            case.repeat = (RACE_STEPS / case.steps.len().max(1)).clamp(2, 200) as u16;
        }
        let Some(shown) = self.shows(&case, Mode::Quick).await? else { return Ok(false) };
        // Each candidate that fails is played to its end, so it gets no more chances than seem to be needed.
        let needed = shown.step.map_or(usize::MAX, |step| step / case.steps.len().max(1) + 1);
        let enough = u16::try_from(needed.saturating_mul(4)).unwrap_or(u16::MAX).min(case.repeat);
        self.best.borrow_mut().iter_mut().for_each(|finding| finding.case.repeat = enough);
        Ok(true)
    }

    pub async fn shrink(&mut self, limit: Duration) {
        let Some(mut case) = self.best.borrow().as_ref().map(|finding| finding.case.clone()) else { return };
        let needs_input = self.symptom.fatal;
        let reproduces = async |candidate: &Case| {
            !(needs_input && candidate.steps.is_empty())
                && self.shows(candidate, Mode::Quick).await.is_ok_and(|shown| shown.is_some())
        };
        let _ = timeout(limit, shrink(&mut case, reproduces)).await;
        // The shrinker may have seen a smaller case work once, and yet not have trusted it.
        self.best.borrow_mut().iter_mut().for_each(|finding| finding.case = case.clone());
    }

    /// Plays the case with full patience. One that does not show every time is tried again, for its rate.
    pub async fn confirm(&mut self) -> Result<Option<Finding>, Unreachable> {
        let Some(mut case) = self.best.borrow().as_ref().map(|finding| finding.case.clone()) else {
            return Ok(None);
        };
        Ids::default().renew(&mut case.steps);
        if case.repeat > 1 {
            case.repeat = case.repeat.saturating_mul(3);
        }
        let (mut reproduced, mut tried) = (0, 0);
        while tried < if reproduced == tried { 2 } else { 5 } {
            let mode = if reproduced == 0 { Mode::Thorough } else { Mode::Quick };
            let first = self.best.borrow().clone().filter(|_| reproduced > 0);
            reproduced += u32::from(self.shows(&case, mode).await?.is_some());
            tried += 1;
            // The words of the thorough trial are the ones that hold.
            self.best.replace_with(|latest| first.or(latest.take()));
        }
        let finding = self.best.take().filter(|_| reproduced > 0);
        Ok(finding.map(|finding| Finding { reproduced, tried, ..finding }))
    }

    async fn shows(&mut self, case: &Case, mode: Mode) -> Result<Option<Symptom>, Unreachable> {
        // Taking out a wait can put an id in flight twice.
        if fair_to(self.symptom, case.clone()).steps.len() < case.steps.len() {
            return Ok(None);
        }
        let shown = self
            .target
            .trial(case, mode)
            .await?
            .symptoms
            .into_iter()
            .find(|shown| shown.is_like(self.symptom));
        if let Some(shown) = &shown {
            self.best.replace(Some(Finding::new(shown.clone(), case.clone())));
        }
        Ok(shown)
    }
}

fn is_costly(step: &Step) -> bool {
    matches!(step, Step::Reconnect { .. }) || step.message().is_some_and(Send::is_large)
}
