//! What a subject has said of our load, and how it held up each scenario. All connections to it share this.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use protocol::wire::Message;
use rustc_hash::FxHashMap;
use tokio::time::{Instant, sleep, sleep_until};

use super::Refusal;
use crate::Timing;

/// The most refusals that any list here keeps.
const KEPT: usize = 64;

/// How long one request waits for a refusal to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    /// Past a window of a second. A handler may be refused by its backend, which can last for hours.
    Brief,
    /// Past a window of a minute.
    Long,
}

impl Persistence {
    fn waits(self) -> u32 {
        match self {
            Self::Brief => 4,
            Self::Long => 13,
        }
    }
}

/// What limits did to one try at a scenario.
#[derive(Debug, Default)]
pub struct Hindrance {
    /// A request was sent again.
    pub was_delayed: bool,
    /// A request was given up, but may get through when the scenario runs by itself.
    pub was_stopped: bool,
    /// Refusals that the scenario may have taken for answers.
    unhandled: Vec<Refusal>,
}

#[derive(Debug, Default)]
pub struct Throttle {
    /// Those that do not say that they are about load, but came and went with it.
    learned: RefCell<Vec<Refusal>>,
    /// Those that we have waited for in vain.
    lasting: RefCell<Vec<(Refusal, Persistence)>>,
    /// Those that a request without a handler got too, so that they are not those of a backend.
    general: RefCell<Vec<Refusal>>,
    /// Only of scenarios between `begin` and `end`. The fuzzer names every few messages anew, and reads no notes.
    hindrances: RefCell<FxHashMap<Option<Rc<str>>, Hindrance>>,
    first_wait: Cell<Option<Instant>>,
    /// The earliest time for the next repeat, so that those who wait do not all come back at once.
    next_turn: Cell<Option<Instant>>,
    was_met: Cell<bool>,
}

impl Throttle {
    pub fn is_about_load(&self, request: Option<&Message>, response: &Message) -> bool {
        Refusal::of(request, Some(response), None).is_some_and(|refusal| self.knows(&refusal))
    }

    pub fn knows(&self, refusal: &Refusal) -> bool {
        refusal.is_explicit || self.learned.borrow().contains(refusal)
    }

    pub fn learn(&self, refusal: Refusal) {
        if !self.knows(&refusal) {
            keep(&mut self.learned.borrow_mut(), refusal);
        }
    }

    /// Whether any limit has held us up.
    pub fn was_met(&self) -> bool {
        self.was_met.get()
    }

    /// Waits before the request is sent again, having waited `times` already. Returns false if that is of no use.
    pub async fn wait(&self, refusal: &Refusal, persistence: Persistence, times: u32) -> bool {
        let is_general = self.general.borrow().contains(refusal);
        if persistence == Persistence::Long && !is_general {
            keep(&mut self.general.borrow_mut(), refusal.clone());
        }
        let persistence = if is_general { Persistence::Long } else { persistence };
        let (now, known) = (Instant::now(), (refusal.clone(), persistence));
        let first = self.first_wait.get().unwrap_or(now);
        self.first_wait.set(Some(first));
        if self.lasting.borrow().contains(&known) {
            return false;
        }
        if times >= persistence.waits() || now > first + Timing::THROTTLED_RUN {
            keep(&mut self.lasting.borrow_mut(), known);
            return false;
        }
        let wait = (Timing::FIRST_BACKOFF * (1 << times)).min(Timing::LONGEST_BACKOFF);
        let turn = self.next_turn.get().map_or(now + wait, |next| next.max(now + wait));
        self.next_turn.set(Some(turn + wait / 16));
        sleep_until(turn).await;
        true
    }

    /// Lets the window of a rate limit pass.
    pub async fn rest(&self) {
        if self.first_wait.get().is_some() {
            sleep(Timing::RATE_WINDOW).await;
        }
    }

    /// Starts to note what holds up `scenario`.
    pub fn begin(&self, scenario: Option<Rc<str>>) {
        self.hindrances.borrow_mut().insert(scenario, Hindrance::default());
    }

    pub(super) fn note(&self, scenario: &Option<Rc<str>>, refusal: Refusal) {
        if let Some(hindrance) = self.hindrances.borrow_mut().get_mut(scenario) {
            keep(&mut hindrance.unhandled, refusal);
        }
    }

    /// Says that `refusal`, if any, was not taken for an answer, and what came of it.
    pub fn handle(
        &self,
        scenario: &Option<Rc<str>>,
        refusal: Option<&Refusal>,
        outcome: impl FnOnce(&mut Hindrance),
    ) {
        self.was_met.set(true);
        let mut hindrances = self.hindrances.borrow_mut();
        let Some(hindrance) = hindrances.get_mut(scenario) else { return };
        if let Some(at) = hindrance.unhandled.iter().position(|it| Some(it) == refusal) {
            hindrance.unhandled.swap_remove(at);
        }
        outcome(hindrance);
    }

    /// Whether `scenario` got a refusal for which `holds`, and may have taken it for an answer.
    pub fn has_refused(&self, scenario: &Option<Rc<str>>, holds: impl Fn(&Refusal) -> bool) -> bool {
        self.hindrances.borrow().get(scenario).is_some_and(|hindrance| hindrance.unhandled.iter().any(holds))
    }

    pub fn has_stopped(&self, scenario: &Option<Rc<str>>) -> bool {
        self.hindrances.borrow().get(scenario).is_some_and(|hindrance| hindrance.was_stopped)
    }

    /// What has held up `scenario` since it began.
    pub fn end(&self, scenario: &Option<Rc<str>>) -> Hindrance {
        self.hindrances.borrow_mut().remove(scenario).unwrap_or_default()
    }
}

fn keep<T>(list: &mut Vec<T>, item: T) {
    if list.len() < KEPT {
        list.push(item);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_are_kept_only_while_their_scenario_runs() {
        let (throttle, refusal) = (Throttle::default(), Refusal::of(None, None, Some(400)).unwrap());
        let (running, other) = (Some(Rc::from("running")), Some(Rc::from("other")));
        let hold_up = |scenario| {
            throttle.note(scenario, refusal.clone());
            throttle.handle(scenario, None, |hindrance| hindrance.was_delayed = true);
        };
        throttle.begin(running.clone());
        hold_up(&running);
        hold_up(&other);
        assert!(throttle.has_refused(&running, |_| true));
        assert!(throttle.end(&running).was_delayed);
        hold_up(&running);
        assert!(throttle.hindrances.borrow().is_empty());
    }
}
