//! From a symptom in a sequence to a finding: reproduce it on a fresh server, shrink it, and confirm it.

use checks::app::{self, Patience, Symptom};
use engine::Unreachable;
use protocol::sequence::Step;
use tokio::time::timeout;

use super::shrink::shrink;
use super::{Sequences, trial};
use crate::case::Case;
use crate::finding::Finding;
use crate::target;

type Shown = (Symptom, Vec<Step>);

impl Sequences<'_> {
    /// `suspects` are sequences that may show it, the shortest first.
    pub(super) async fn triage(
        &mut self,
        symptom: &Symptom,
        suspects: Vec<Vec<Step>>,
    ) -> Result<Option<(Symptom, Finding)>, Unreachable> {
        let first = suspects.first().cloned().unwrap_or_default();
        let confirmed = match self.confirmed(symptom, suspects).await {
            // The server is down and we cannot bring it back, so the search ends with what we know.
            Err(_) if [app::NO_CRASH, app::NO_BLOCKING].contains(&symptom.requirement) => {
                self.results.ended.set(true);
                let unconfirmed =
                    Finding { reproduced: 0, tried: 0, ..self.finding(&(symptom.clone(), first)) };
                Some((symptom.clone(), self.results.unfinished.take().unwrap_or(unconfirmed)))
            }
            confirmed => confirmed?,
        };
        self.results.unfinished.take();
        Ok(confirmed)
    }

    async fn confirmed(
        &mut self,
        symptom: &Symptom,
        suspects: Vec<Vec<Step>>,
    ) -> Result<Option<(Symptom, Finding)>, Unreachable> {
        // Each trial of these is long, and their steps are few.
        if [app::NO_LEAK, app::SESSION_KEPT].contains(&symptom.requirement) {
            for steps in suspects.iter().take(2) {
                if let Some(shown) = self.shows(symptom, steps, Patience::Thorough).await? {
                    return Ok(Some((shown.0.clone(), self.finding(&shown))));
                }
            }
            return Ok(None);
        }
        let Some((_, mut steps)) = self.reproduce(symptom, suspects).await? else { return Ok(None) };
        let (app, left) = (self.app, self.bounds.shrink_time.saturating_sub(self.results.examined.get()));
        let limit = left.min(self.bounds.shrink_time / 3);
        let shows = async |steps: &[Step]| Some(self.reproduce(symptom, vec![steps.into()]).await.ok()??.1);
        let _ = timeout(limit, shrink(&mut steps, app, shows)).await;
        // What rests on a comparison could be chance, unless it shows nearly every time.
        let compares =
            [app::READ_ONLY_HOLDS, app::IDEMPOTENT_HOLDS, app::OVERLAP_SAFE].contains(&symptom.requirement);
        let (mut first, mut reproduced, mut tried) = (None, 0, 0);
        while tried < if reproduced == tried && !compares { 2 } else { 4 } {
            let patience = if first.is_none() { Patience::Thorough } else { Patience::Quick };
            let shown = self.shows(symptom, &steps, patience).await?;
            (reproduced, tried) = (reproduced + u32::from(shown.is_some()), tried + 1);
            // The words of the thorough trial are the ones that hold.
            first = first.or(shown);
            if first.is_none() && symptom.violation.unconfirmed && !is_a_race(&steps) {
                break;
            }
        }
        let first = first.filter(|_| !compares || reproduced >= 3);
        Ok(first.map(|shown| (shown.0.clone(), Finding { reproduced, tried, ..self.finding(&shown) })))
    }

    async fn reproduce(
        &mut self,
        symptom: &Symptom,
        suspects: Vec<Vec<Step>>,
    ) -> Result<Option<Shown>, Unreachable> {
        for steps in suspects {
            for _ in 0..if is_a_race(&steps) { 2 } else { 1 } {
                if let Some(shown) = self.shows(symptom, &steps, Patience::Quick).await? {
                    return Ok(Some(shown));
                }
            }
        }
        Ok(None)
    }

    async fn shows(
        &mut self,
        symptom: &Symptom,
        steps: &[Step],
        patience: Patience,
    ) -> Result<Option<Shown>, Unreachable> {
        let tried = trial::play(self.target, self.app, steps, patience).await?;
        let shown = tried.shown.into_iter().find(|(shown, _)| shown.is_like(symptom));
        // An interruption loses nothing.
        shown.iter().for_each(|shown| _ = self.results.unfinished.replace(Some(self.finding(shown))));
        Ok(shown)
    }

    fn finding(&self, (symptom, steps): &Shown) -> Finding {
        let case = Case::of_sequence(self.app.run.setting.revision, steps.clone());
        Finding::new(target::Symptom::breach(symptom.requirement, symptom.violation.clone()), case)
    }
}

fn is_a_race(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.overlap)
}
