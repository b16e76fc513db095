//! Whether a session outlasts a pause.

use checks::app::{self, Application, Patience, Player, Symptom};
use engine::Timing;
use protocol::Method;
use protocol::sequence::{Step, Target};
use serde_json::json;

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
