//! Playing a whole sequence on a fresh server.

use checks::app::{self, Application, Patience, Player, Retarget, Symptom};
use engine::{Timing, Unreachable};
use protocol::Method;
use protocol::judge::Stop;
use protocol::sequence::{Step, Target};
use serde_json::json;

use crate::server::ServerTarget;
use crate::target::{self, Trial};

#[derive(Default)]
pub struct Tried {
    /// Each symptom, with the steps that were sent up to it.
    pub shown: Vec<(Symptom, Vec<Step>)>,
    pub withheld: Option<String>,
}

pub async fn play(
    target: &mut ServerTarget,
    app: &Application,
    steps: &[Step],
    patience: Patience,
    retarget: Retarget,
) -> Result<Tried, Unreachable> {
    let (host, peer) = target.fresh_peer().await?;
    let mut tried = Tried::default();
    match Player::begin(app, peer, patience).await {
        Ok(mut player) => {
            player.trace.retarget = retarget;
            match player.play_all(steps).await {
                Err(Stop::Lost(_)) if target.has_only_lost_a_session().await => {
                    player.symptoms.retain(|symptom| symptom.requirement != app::NO_CRASH);
                }
                Err(Stop::Skip(reason)) if player.symptoms.is_empty() => {
                    tried.withheld = Some(reason.to_string())
                }
                _ => player.judge_tools_that_never_worked(),
            }
            player.close().await;
            player.passed.iter().for_each(|passed| app.run.findings.borrow_mut().pass(passed, Vec::new));
            let with_steps =
                |it: &Symptom| (it.clone(), player.trace.up_to(it.steps.last().copied().unwrap_or_default()));
            tried.shown = player.symptoms.iter().map(with_steps).collect();
            tried.withheld = tried.withheld.or(player.withheld.take());
        }
        Err(stop) => tried.withheld = Some(stop.into_violation().message),
    }
    target.dismiss(host).await;
    Ok(tried)
}

/// Plays a saved case.
pub async fn replay(
    target: &mut ServerTarget,
    app: &Application,
    steps: &[Step],
) -> Result<Trial, Unreachable> {
    let Tried { shown, withheld } =
        play(target, app, steps, Patience::Replaying, Retarget::default()).await?;
    let symptoms = shown.into_iter().map(|(it, _)| target::Symptom::breach(it.requirement, it.violation));
    Ok(Trial { symptoms: symptoms.collect(), withheld })
}

/// Leaves a session idle while the search goes on in others. Returns its steps if it was gone afterwards.
pub async fn idle_session(app: &Application) -> Option<(Symptom, Vec<Step>)> {
    let run = app.run.clone();
    let ping = Step::new(Target::Request(Method::Ping), json!({}));
    // Some servers begin to watch a session only with its first call.
    let first = Step { new_session: true, ..app.first_read().unwrap_or(ping.clone()) };
    let steps = vec![first, Step { pause: Timing::IDLE.as_millis() as u16, ..ping }];
    let peer = run.connect(run.setting.revision, run.options.timing()).await.ok()?;
    run.close(&peer.connection).await;
    let mut player = Player::beside(app, peer, Patience::Usual);
    if player.play_all(&steps).await.is_ok() {
        run.findings.borrow_mut().pass(app::SESSION_KEPT, Vec::new);
    }
    player.close().await;
    Some((player.symptoms.iter().find(|symptom| symptom.requirement == app::SESSION_KEPT)?.clone(), steps))
}
