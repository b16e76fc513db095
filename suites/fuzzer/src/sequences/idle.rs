//! Whether a session outlasts a pause.

use std::cell::Cell;

use checks::app::{self, Application, Patience, Player, Suspects, Symptom};
use engine::{Timing, Unreachable};
use protocol::Method;
use protocol::judge::Violation;
use protocol::sequence::{Step, Target};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::Sequences;

fn steps(app: &Application) -> Vec<Step> {
    let ping = Step::new(Target::Request(Method::Ping), json!({}));
    // Some servers begin to watch a session only with its first call.
    let first = Step { new_session: true, ..app.first_read().unwrap_or(ping.clone()) };
    vec![first, Step { pause: Timing::IDLE.as_millis() as u16, ..ping }]
}

/// Leaves sessions idle while the search goes on in others, until one is kept. That one `is_lost` proves nothing yet:
/// the search may have restarted the server, or pushed the session out by opening others.
pub async fn leave_idle(app: &Application, is_lost: &Cell<bool>) {
    let run = &app.run;
    loop {
        sleep(Timing::MOMENT).await;
        let Ok(peer) = run.connect(run.setting.revision, run.options.timing()).await else { continue };
        run.close(&peer.connection).await;
        let (mut player, started) = (Player::beside(app, peer, Patience::Usual), Instant::now());
        let is_kept = player.play_all(&steps(app), engine::Timing::FUZZ_SERVER_GRACE).await.is_ok();
        player.close().await;
        is_lost.set(!is_kept && (is_lost.get() || started.elapsed() >= Timing::IDLE));
        if is_kept {
            return run.findings.borrow_mut().pass(app::SESSION_KEPT, Vec::new);
        }
    }
}

impl Sequences<'_> {
    /// Leaves a session idle while nothing else goes on.
    pub async fn confirm_idle(&mut self) -> Result<(), Unreachable> {
        let violation = Violation::new("a session was lost").key(app::IDLE_SESSION).unconfirmed();
        let symptom = Symptom { requirement: app::SESSION_KEPT, violation, steps: Vec::new() };
        self.look_into(symptom, Suspects::only(steps(self.app))).await
    }
}
