//! What the search needs of a subject, whichever role it has.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use engine::{Timing, Unreachable};
use protocol::judge::Violation;
use protocol::model::Choices;
use protocol::{Req, Setting};

use crate::case::Case;
use crate::step::Step;
use crate::trigger::Trigger;

/// One subject on one revision: how to make inputs for it, and how to play them.
#[expect(async_fn_in_trait, reason = "the engine runs on one thread")]
pub trait FuzzTarget {
    fn setting(&self) -> Setting;

    /// The simplest episode of each kind. They are played first and singly, so most faults need no shrinking.
    fn simplest_episodes(&mut self) -> Vec<Vec<Step>>;

    fn episode(&mut self, cost: Cost, choices: &mut Choices<'_>) -> Vec<Step>;

    /// How many episodes make a round, where each round has a fixed price, such as a launch.
    fn round_size(&self, _: Cost) -> Option<usize> {
        None
    }

    /// A variant of `kept`, which may borrow from `other`.
    fn mutate(&mut self, kept: &[Step], other: &[Step], choices: &mut Choices<'_>) -> Vec<Step>;

    /// Gives steps from elsewhere ids that are new to the subject.
    fn adopt(&mut self, steps: &mut [Step]);

    /// Plays on the running subject, and starts one if none runs. With `overlap`, it may return before the
    /// subject is done, and tell the rest next time.
    async fn play(&mut self, round: &[Rc<Episode>], overlap: bool) -> Result<Played, Unreachable>;

    /// Plays on a fresh subject.
    async fn trial(&mut self, case: &Case, mode: Mode) -> Result<Trial, Unreachable>;

    /// Waits for all that the running subject still owes, and then stops it.
    async fn wind_up(&mut self) -> Vec<Symptom>;

    /// Stops the running subject.
    async fn rest(&mut self);
}

/// Episodes are grouped by what they cost, so that the search can share out its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// Pipelined, with no waiting.
    Cheap,
    /// A request and its cancellation, moments apart.
    Race,
    /// With pauses and waits.
    Timed,
    /// Megabytes.
    Heavy,
    /// On a connection of its own, which on stdio is a new process.
    Restart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// With a short wait for a subject that has fallen silent.
    Quick,
    /// The same, with a barrier after each step, to see which step it is.
    Stepwise,
    /// With the whole time-out. Only this makes a silence conclusive.
    Thorough,
    /// The same on a paused clock, where waits are free and messages are not.
    Paused,
}

impl Mode {
    /// How long a server is watched after the last step.
    pub(crate) fn grace(self) -> Duration {
        if self == Self::Paused { Timing::FUZZ_LINGER } else { Timing::FUZZ_SERVER_GRACE }
    }
}

/// A few steps that belong together.
#[derive(Debug)]
pub struct Episode {
    /// Goes with each message as its scenario, so that a breach can be traced back.
    pub tag: Rc<str>,
    pub steps: Vec<Step>,
    pub triggers: Vec<Trigger>,
    /// If so, its requests may lawfully be cut off.
    pub ends_session: bool,
    /// Why one of its messages was not sent, and what would let it be.
    pub withheld: OnceCell<String>,
}

impl Episode {
    pub fn new(serial: u64, mut steps: Vec<Step>, setting: Setting) -> Self {
        // The history holds tens of thousands.
        steps.iter_mut().filter_map(Step::message_mut).for_each(|send| send.text.shrink_to_fit());
        steps.shrink_to_fit();
        let triggers = steps.iter().map(|step| Trigger::of(step, setting.role.other(), setting.revision));
        Self {
            tag: serial.to_string().into(),
            triggers: triggers.collect(),
            ends_session: steps.contains(&Step::EndSession),
            withheld: OnceCell::new(),
            steps,
        }
    }
}

#[derive(Debug, Default)]
pub struct Played {
    pub symptoms: Vec<Symptom>,
    /// For each answer, the episode that drew it and what kind of answer it is.
    pub answers: Vec<(Rc<Episode>, Signature)>,
    /// Whether the subject was started afresh, so that earlier rounds no longer matter.
    pub restarted: bool,
    /// How many messages of the round the subject left no occasion to send.
    pub unsent: usize,
    /// The time spent waiting for a subject that turned out to be dead.
    pub lost: Duration,
}

/// What came of playing a case on a fresh subject.
#[derive(Debug, Default)]
pub struct Trial {
    pub symptoms: Vec<Symptom>,
    /// As for an [`Episode`]. With it, a trial that shows nothing proves nothing.
    pub withheld: Option<String>,
}

/// A kind of answer: broadly what it answers and how, and then its outline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub family: u64,
    pub outline: u64,
}

/// Something wrong that was seen once.
#[derive(Clone, Debug)]
pub struct Symptom {
    pub requirement: Req,
    pub violation: Violation,
    /// Whether the subject stopped serving.
    pub fatal: bool,
    /// In a trial, the step after which it showed, counting repeats. Only a stepwise one is exact.
    pub step: Option<usize>,
    /// What drew it, if it shows so late that the history may have lost that.
    pub episode: Option<Rc<Episode>>,
}

impl Symptom {
    /// One after which the subject still serves.
    pub fn breach(requirement: Req, violation: Violation) -> Self {
        Self { requirement, violation, fatal: false, step: None, episode: None }
    }

    /// A crash may show as an exit one time and as a hang the next, so all that are fatal are alike.
    pub fn is_like(&self, other: &Self) -> bool {
        self.requirement == other.requirement && (self.fatal || self.violation.key == other.violation.key)
    }
}
