//! From a symptom in a sequence to a finding: reproduce it on a fresh server, shrink it, and confirm it.

use checks::app::{self, Patience, Retarget, Suspects, Symptom};
use engine::{Timing, Unreachable};
use protocol::sequence::Step;
use tokio::time::timeout;

use super::Sequences;
use super::shrink::{rename, shrink};
use crate::case::Case;
use crate::finding::Finding;
use crate::target;

type Shown = (Symptom, Vec<Step>);

impl Sequences<'_> {
    pub(super) async fn triage(
        &mut self,
        symptom: &Symptom,
        suspects: Suspects,
    ) -> Result<Option<(Symptom, Finding)>, Unreachable> {
        let first = suspects.sequences.first().cloned().unwrap_or_default();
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
        suspects: Suspects,
    ) -> Result<Option<(Symptom, Finding)>, Unreachable> {
        // Each trial of these is long, and their steps are few.
        if [app::NO_LEAK, app::SESSION_KEPT].contains(&symptom.requirement) {
            for mut steps in suspects.sequences.into_iter().take(2) {
                rename(&mut steps);
                if let Some(shown) =
                    self.shows(symptom, &steps, Patience::Thorough, Retarget::default()).await?
                {
                    return Ok(Some((shown.0.clone(), self.finding(&shown))));
                }
            }
            return Ok(None);
        }
        let Some((_, mut steps)) = self.reproduce(symptom, &suspects).await? else { return Ok(None) };
        let (app, left) = (self.app, self.bounds.shrink_time.saturating_sub(self.results.examined.get()));
        let limit = left.min(self.bounds.shrink_time / 3);
        let shows = async |steps: &[Step], shift| {
            Some(self.shows(symptom, steps, Patience::Quick, suspects.retarget.shifted(shift)).await.ok()??.1)
        };
        let _ = timeout(limit, shrink(&mut steps, app, shows)).await;
        rename(&mut steps);
        // What rests on a comparison could be chance, unless it shows nearly every time.
        let compares = symptom.violation.unconfirmed
            && [app::READ_ONLY_HOLDS, app::IDEMPOTENT_HOLDS, app::OVERLAP_SAFE]
                .contains(&symptom.requirement);
        let most = if is_a_race(&steps) && !symptom.violation.unconfirmed { 8 } else { 4 };
        let (mut first, mut reproduced, mut tried) = (None, 0, 0);
        while tried < if reproduced == tried && !compares { 2 } else { most } {
            let patience = if first.is_none() { Patience::Thorough } else { Patience::Quick };
            let shown = self.shows(symptom, &steps, patience, Retarget::default()).await?;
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
        suspects: &Suspects,
    ) -> Result<Option<Shown>, Unreachable> {
        let (short, long) = suspects.sequences.split_at(suspects.sequences.len().min(2));
        let as_they_are =
            |all: &'_ [Vec<Step>]| all.iter().map(|steps| (steps.clone(), 0)).collect::<Vec<_>>();
        let listed =
            short.last().filter(|steps| steps.iter().any(|step| !step.save.is_empty()) || is_a_race(steps));
        let shifted = listed.into_iter().flat_map(|steps| (1..4).map(|shift| (steps.clone(), shift)));
        let slowly = listed.filter(|steps| !is_a_race(steps)).map(|steps| (unhurried(steps), 0));
        for (steps, shift) in
            as_they_are(short).into_iter().chain(shifted).chain(slowly).chain(as_they_are(long))
        {
            if let Some(shown) =
                self.shows(symptom, &steps, Patience::Quick, suspects.retarget.shifted(shift)).await?
            {
                return Ok(Some(shown));
            }
        }
        Ok(None)
    }

    async fn shows(
        &mut self,
        symptom: &Symptom,
        steps: &[Step],
        patience: Patience,
        retarget: Retarget,
    ) -> Result<Option<Shown>, Unreachable> {
        let tried = self.target.play_sequence(self.app, steps, patience, retarget).await?;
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

/// A new record may need a moment, which the steps that were left out had given it.
fn unhurried(steps: &[Step]) -> Vec<Step> {
    let mut steps = steps.to_vec();
    for index in 1..steps.len() {
        if !steps[index - 1].save.is_empty() {
            steps[index].pause = steps[index].pause.max(Timing::SETTLING.as_millis() as u16);
        }
    }
    steps
}

fn is_a_race(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.overlap)
}
