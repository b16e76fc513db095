//! Playing streams: on a paused clock where the server allows it, and on the real one before it is blamed.

mod opening;
mod paused;
mod real;

use std::sync::{Mutex, PoisonError};

use crate::plan::{Job, Plan, Target};
use crate::{Server, Stream};
use paused::{Glance, PausedClock};
use real::RealClock;

/// The paused clock is given up after this many false alarms, unless they are rarer than one in the next.
const FALSE_ALARMS: u64 = 3;
const STREAMS_PER_FALSE_ALARM: u64 = 1000;

/// Plays [`Stream`]s to a server, whose lists it reads only once. It can be kept in a `static`.
pub struct Player {
    plan: Plan,
    /// Opened for the first stream.
    clocks: Mutex<Option<Result<Clocks, String>>>,
}

struct Clocks {
    real: RealClock,
    paused: Option<PausedClock>,
    streams: u64,
    false_alarms: u64,
}

impl Server {
    /// For a property test or a cargo-fuzz target.
    pub fn player(self) -> Player {
        Player { plan: Plan { job: Job::Fuzz, ..self.plan }, clocks: Mutex::default() }
    }
}

impl Player {
    /// Plays a stream on a new connection.
    ///
    /// # Panics
    ///
    /// If the server cannot be started, crashes, hangs or breaks a MUST. The message ends with the stream, as a
    /// case for [`Server::replay`].
    #[track_caller]
    pub fn assert_survives(&self, stream: &Stream) {
        let mut clocks = self.clocks.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match clocks.get_or_insert_with(|| Clocks::open(&self.plan)) {
            Ok(clocks) => clocks.play(stream),
            Err(cause) => Err(format!("no verdict: {cause}")),
        };
        drop(clocks);
        if let Err(failure) = outcome {
            panic!("{failure}");
        }
    }
}

/// Shows no option, as some are secret.
impl std::fmt::Debug for Player {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Player").finish_non_exhaustive()
    }
}

impl Clocks {
    fn open(plan: &Plan) -> Result<Self, String> {
        let (real, abilities) = RealClock::open(plan.clone())?;
        let mut clocks = Self { real, paused: None, streams: 0, false_alarms: 0 };
        if let Target::Stdio(_) = plan.target {
            match PausedClock::open(plan.clone()).filter(|(_, seen)| *seen == abilities) {
                Some((paused, _)) => clocks.paused = Some(paused),
                None => clocks.slow_down("does not answer on a paused clock as it does on the real one"),
            }
        }
        Ok(clocks)
    }

    fn play(&mut self, stream: &Stream) -> Result<(), String> {
        let Some(paused) = &self.paused else { return self.real.play(stream.clone()) };
        self.streams += 1;
        match paused.play(stream.clone()) {
            Glance::Survived => Ok(()),
            Glance::Failed(case) => {
                self.real.confirm(*case)?;
                self.false_alarms += 1;
                if self.false_alarms >= FALSE_ALARMS
                    && self.false_alarms * STREAMS_PER_FALSE_ALARM > self.streams
                {
                    self.slow_down("fails on a paused clock where it does not on the real one");
                }
                Ok(())
            }
            Glance::Blocked(case) => {
                self.slow_down("has blocked its thread");
                match case {
                    Some(case) => self.real.confirm(*case),
                    None => self.real.play(stream.clone()),
                }
            }
        }
    }

    fn slow_down(&mut self, why: &str) {
        self.paused = None;
        eprintln!("mcp-caliper: the server {why}, so streams are played in real time, which is slower");
    }
}
