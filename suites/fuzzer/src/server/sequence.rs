//! Playing a whole sequence on a fresh server.

use checks::app::{self, Application, Patience, Player, Retarget, Symptom};
use engine::Unreachable;
use protocol::judge::Stop;
use protocol::sequence::Step;

use super::ServerTarget;
use crate::target::{self, Mode, Trial};

#[derive(Default)]
pub struct Tried {
    /// Each symptom, with the steps that were sent up to it.
    pub shown: Vec<(Symptom, Vec<Step>)>,
    pub withheld: Option<String>,
}

impl ServerTarget {
    pub async fn play_sequence(
        &mut self,
        app: &Application,
        steps: &[Step],
        patience: Patience,
        retarget: Retarget,
    ) -> Result<Tried, Unreachable> {
        self.play_sequence_in(Mode::Quick, app, steps, patience, retarget).await
    }

    async fn play_sequence_in(
        &mut self,
        mode: Mode,
        app: &Application,
        steps: &[Step],
        patience: Patience,
        retarget: Retarget,
    ) -> Result<Tried, Unreachable> {
        let (host, peer) = self.fresh_peer().await?;
        let mut tried = Tried::default();
        let begun = match mode {
            Mode::Paused => Ok(Player::beside(app, peer, patience)),
            _ => Player::begin(app, peer, patience).await,
        };
        match begun {
            Ok(mut player) => {
                player.trace.retarget = retarget;
                match player.play_all(steps, mode.grace()).await {
                    Err(Stop::Lost(_)) if self.has_only_lost_a_session().await => {
                        player.symptoms.retain(|symptom| symptom.requirement != app::NO_CRASH);
                    }
                    Err(Stop::Skip(reason)) if player.symptoms.is_empty() => {
                        tried.withheld = Some(reason.to_string())
                    }
                    _ => player.judge_tools_that_never_worked(),
                }
                player.close().await;
                player.passed.iter().for_each(|passed| app.run.findings.borrow_mut().pass(passed, Vec::new));
                let with_steps = |it: &Symptom| {
                    (it.clone(), player.trace.up_to(it.steps.last().copied().unwrap_or_default()))
                };
                tried.shown = player.symptoms.iter().map(with_steps).collect();
                tried.withheld = tried.withheld.or(player.withheld.take());
            }
            Err(stop) => tried.withheld = Some(stop.into_violation().message),
        }
        match mode {
            Mode::Paused => host.close().await,
            _ => self.dismiss(host).await,
        }
        Ok(tried)
    }

    /// Plays a saved case.
    pub(super) async fn replay_sequence(&mut self, steps: &[Step], mode: Mode) -> Result<Trial, Unreachable> {
        let unlisted = || Unreachable::Because("the server's lists could not be read".into());
        let app = self.application().ok_or_else(unlisted)?;
        let Tried { shown, withheld } =
            self.play_sequence_in(mode, &app, steps, Patience::Replaying, Retarget::default()).await?;
        let symptoms = shown.into_iter().map(|(it, _)| target::Symptom::breach(it.requirement, it.violation));
        Ok(Trial { symptoms: symptoms.collect(), withheld })
    }
}
