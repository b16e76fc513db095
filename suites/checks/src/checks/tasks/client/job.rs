//! One task of a stage. It follows a script, and moves on when it is polled.

use std::cell::{Cell, RefCell};
use std::time::{Duration, SystemTime};

use reference::stage::{Cue, Outcome, Refusal, done};
use tokio::time::{Instant, sleep};

use crate::checks::tasks::state::Status;
use crate::prelude::*;

pub const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A client that polls an ended task this often has not noticed.
const PESTERING: usize = 10;
const FAILURE: &str = "The job broke down";

/// What one poll shows. A script ends with one of the last four.
#[derive(Clone, Copy, PartialEq)]
pub enum Beat {
    Working,
    /// Works until most of the time-out has passed.
    Lasting,
    /// Asks under this key until it has the answer.
    Asks(&'static str),
    /// Still shows a question that has been answered, as a server that lags may.
    Lags(&'static str),
    Completed,
    Failed,
    Cancelled,
    Expired,
}

pub struct Job {
    pub id: String,
    created: (Instant, String),
    is_extension: bool,
    beats: Cell<&'static [Beat]>,
    question: Option<(Method, Value)>,
    answers: RefCell<Vec<(String, Value)>>,
    polls: Cell<usize>,
    /// How often the client has been told that it is over.
    farewells: Cell<usize>,
    was_fetched: Cell<bool>,
    was_ignored: Cell<bool>,
}

impl Beat {
    fn status(self) -> Status {
        match self {
            Self::Working | Self::Lasting => Status::Working,
            Self::Asks(_) | Self::Lags(_) => Status::InputRequired,
            Self::Completed => Status::Completed,
            Self::Failed | Self::Expired => Status::Failed,
            Self::Cancelled => Status::Cancelled,
        }
    }
}

impl Job {
    pub fn new(revision: Revision, beats: &'static [Beat], question: Option<(Method, Value)>) -> Self {
        Self {
            // It tempts a client to decode it, or to fold its case.
            id: format!("Job/{:032x}+%3D", fastrand::u128(..)),
            created: (Instant::now(), humantime::format_rfc3339_millis(SystemTime::now()).to_string()),
            is_extension: revision.is_stateless(),
            beats: beats.into(),
            question,
            answers: RefCell::default(),
            polls: Cell::default(),
            farewells: Cell::default(),
            was_fetched: Cell::default(),
            was_ignored: Cell::default(),
        }
    }

    pub fn polls(&self) -> usize {
        self.polls.get()
    }

    /// Whether the client has seen it end, or has ended it.
    pub fn is_settled(&self) -> bool {
        self.farewells.get() > 0
    }

    pub fn is_pestered(&self) -> bool {
        self.farewells.get() >= PESTERING
    }

    /// Whether the client has sent `tasks/result`.
    pub fn was_fetched(&self) -> bool {
        self.was_fetched.get()
    }

    /// Whether it failed for want of an answer.
    pub fn was_ignored(&self) -> bool {
        self.was_ignored.get()
    }

    pub fn is_cancelled(&self) -> bool {
        self.beat() == Beat::Cancelled
    }

    pub fn answer(&self, key: &str) -> Option<Value> {
        self.answers.borrow().iter().find(|(given, _)| given == key).map(|(_, answer)| answer.clone())
    }

    /// Completes "a task that …".
    pub fn ending(&self) -> String {
        match self.beat() {
            Beat::Expired => "has expired".into(),
            beat => format!("is {}", beat.status().as_str()),
        }
    }

    fn beat(&self) -> Beat {
        self.beats.get().first().copied().unwrap_or(Beat::Completed)
    }

    /// Moves past `beat`, unless another request has done so meanwhile.
    fn pass(&self, beat: Beat) {
        if self.beat() == beat && !beat.status().is_terminal() {
            self.beats.set(&self.beats.get()[1..]);
        }
    }

    /// Whether it had yet to end.
    pub fn end(&self, ending: &'static [Beat]) -> bool {
        let was_running = !self.beat().status().is_terminal();
        if was_running {
            self.beats.set(ending);
        }
        was_running
    }

    /// The beat to show now, once those that have had their time are passed.
    fn next_beat(&self, cue: &Cue) -> Beat {
        let (age, timeout) = (self.created.0.elapsed(), cue.venue.patience.timeout);
        match self.beat() {
            Beat::Asks(key) if self.answer(key).is_some() => self.pass(self.beat()),
            Beat::Asks(_) if age > timeout / 3 => self.was_ignored.set(self.end(&[Beat::Failed])),
            Beat::Lasting if age > timeout * 3 / 5 => self.pass(self.beat()),
            _ => {}
        }
        self.beat()
    }

    pub fn poll(&self, cue: &Cue) -> Outcome {
        self.polls.update(|polls| polls + 1);
        let (beat, mut task) = (self.next_beat(cue), self.summary());
        self.farewells.update(|count| count + usize::from(beat.status().is_terminal()));
        if self.is_pestered() {
            cue.venue.dismiss();
        }
        match (beat, &self.question) {
            (Beat::Expired, _) => return Err(Refusal::invalid_params("The task has expired")),
            _ if !self.is_extension => {}
            (Beat::Asks(key) | Beat::Lags(key), Some((method, params))) => {
                task["inputRequests"] = json!({key: {"method": method.as_str(), "params": params}});
            }
            (Beat::Completed, _) => {
                task["result"] = done()?;
                task["result"]["resultType"] = "complete".into();
            }
            (Beat::Failed, _) => task["error"] = json!({"code": code::INTERNAL_ERROR, "message": FAILURE}),
            _ => {}
        }
        if matches!(beat, Beat::Working | Beat::Lags(_)) {
            self.pass(beat);
        }
        Ok(task)
    }

    pub fn update(&self, responses: &Value) -> Outcome {
        self.answers.borrow_mut().extend(responses.as_object().cloned().unwrap_or_default());
        Ok(json!({}))
    }

    pub fn cancel(&self) -> Outcome {
        self.farewells.update(|count| count.max(1));
        match (self.end(&[Beat::Cancelled]), self.is_extension) {
            (_, true) => Ok(json!({})),
            (true, false) => Ok(self.summary()),
            (false, false) => Err(Refusal::invalid_params("The task has already ended")),
        }
    }

    /// Plays the rest of the script.
    pub async fn result(&self, cue: &Cue, asks_aside: bool) -> Outcome {
        let related = |mut value: Value| {
            value["_meta"][meta_key::RELATED_TASK] = json!({"taskId": self.id});
            value
        };
        self.was_fetched.set(true);
        while !self.beat().status().is_terminal() {
            match (self.beat(), self.question.clone()) {
                (Beat::Asks(key), Some((method, params))) => {
                    let aside = cue.aside();
                    let answer = if asks_aside { &aside } else { cue }.ask(method, related(params)).await;
                    self.answers.borrow_mut().extend(answer.map(|answer| (key.into(), answer)));
                    self.pass(Beat::Asks(key));
                }
                (beat, _) => {
                    sleep(POLL_INTERVAL).await;
                    self.pass(beat);
                }
            }
        }
        self.farewells.update(|count| count.max(1));
        match self.beat() {
            Beat::Completed => done().map(related),
            Beat::Failed => Err(Refusal::error(code::INTERNAL_ERROR, FAILURE)),
            _ => Err(Refusal::invalid_params(format!("The task {}", self.ending()))),
        }
    }

    pub fn summary(&self) -> Value {
        let (status, time) = (self.beat().status(), &self.created.1);
        let mut task =
            json!({"taskId": self.id, "status": status.as_str(), "createdAt": time, "lastUpdatedAt": time});
        let [ttl, interval] =
            if self.is_extension { ["ttlMs", "pollIntervalMs"] } else { ["ttl", "pollInterval"] };
        let expires = self.beats.get().contains(&Beat::Expired);
        task[ttl] = json!(if expires { POLL_INTERVAL.as_millis() } else { 600_000 });
        task[interval] = json!(POLL_INTERVAL.as_millis());
        if status == Status::Failed {
            task["statusMessage"] = FAILURE.into();
        }
        task
    }
}
