//! The thread that plays streams on a paused clock, with the server's tasks beside ours.
//!
//! Such a clock moves on only when every task is idle, and then at once to the next timer. So a wait ends exactly when
//! the server has nothing left to do, and seconds of its life after a stream take no time. The clock also runs away from
//! a server that waits for another thread or process, which is why a failure here is only a suspicion.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use engine::Timing;
use fuzzer::{Abilities, Case, Mode};
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

use super::opening::open;
use crate::Stream;
use crate::plan::Plan;

/// tokio's timers reach about two years ahead of a runtime's start.
const STREAMS_PER_RUNTIME: usize = 10_000;

pub enum Glance {
    Survived,
    Failed(Box<Case>),
    /// The thread is lost.
    Blocked(Option<Box<Case>>),
}

pub struct PausedClock {
    streams: mpsc::Sender<Stream>,
    has_survived: mpsc::Receiver<bool>,
    /// What is being played, where it can be had even if the thread never returns.
    playing: Arc<Mutex<Option<Arc<Case>>>>,
    timeout: Duration,
}

impl PausedClock {
    /// `None` if the server cannot be opened in this way.
    pub fn open(mut plan: Plan) -> Option<(Self, Abilities)> {
        let ((streams, inbox), (reply, has_survived), (opened, opening)) =
            (mpsc::channel::<Stream>(), mpsc::channel(), mpsc::channel());
        let clock = Self { streams, has_survived, playing: Arc::default(), timeout: plan.options.timeout };
        let (playing, patience) = (clock.playing.clone(), plan.options.start_up + Timing::LONGEST_TOUR);
        plan.shares_our_runtime = true;
        thread::spawn(move || {
            let (tasks, mut runtime) = (LocalSet::new(), paused_runtime()?);
            let mut player = tasks.block_on(&runtime, open(&plan)).ok()?;
            opened.send(player.abilities()).ok()?;
            for (count, stream) in inbox.iter().enumerate() {
                // What a server has left running must not fail in a later stream.
                if runtime.metrics().num_alive_tasks() > 0 || count % STREAMS_PER_RUNTIME == 0 {
                    std::mem::replace(&mut runtime, paused_runtime()?).shutdown_background();
                }
                let case = Arc::new(player.generate(&stream.0));
                *playing.lock().unwrap_or_else(PoisonError::into_inner) = Some(case.clone());
                let failed = tasks.block_on(&runtime, async {
                    let failed = player.play(&case, Mode::Paused).await;
                    // Lets the tasks of the connection end.
                    tokio::time::sleep(Duration::from_millis(1)).await;
                    failed
                });
                reply.send(failed.is_ok_and(|failed| failed.is_empty())).ok()?;
            }
            Some(())
        });
        Some((clock, opening.recv_timeout(patience).ok()?))
    }

    pub fn play(&self, stream: Stream) -> Glance {
        self.streams.send(stream).ok();
        let played =
            || self.playing.lock().unwrap_or_else(PoisonError::into_inner).as_deref().cloned().map(Box::new);
        match self.has_survived.recv_timeout(self.timeout) {
            Ok(true) => Glance::Survived,
            Ok(false) => played().map_or(Glance::Blocked(None), Glance::Failed),
            Err(_) => Glance::Blocked(played()),
        }
    }
}

fn paused_runtime() -> Option<Runtime> {
    Builder::new_current_thread().enable_all().start_paused(true).build().ok()
}
