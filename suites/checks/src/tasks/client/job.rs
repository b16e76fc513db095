//! One task of a scripted server. It follows a script, and moves on when it is polled.

use std::time::SystemTime;

use reference::scripted::Outcome;

use crate::prelude::*;
use crate::tasks::state::Status;

pub const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A client that polls an ended task this often has not noticed.
const PESTERING: usize = 10;
const FAILURE: &str = "The job broke down";

/// What one poll shows. A script ends with one of the last four.
#[derive(Clone, Copy, PartialEq)]
pub enum Poll {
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
    script: Cell<&'static [Poll]>,
    question: Option<(Method, Value)>,
    answers: RefCell<Vec<(String, Value)>>,
    polls: Cell<usize>,
    /// How often the client has been told that it is over.
    farewells: Cell<usize>,
    was_fetched: Cell<bool>,
    was_ignored: Cell<bool>,
}

impl Poll {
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
    pub fn new(revision: Revision, script: &'static [Poll], question: Option<(Method, Value)>) -> Self {
        Self {
            // It tempts a client to decode it, or to fold its case.
            id: format!("Job/{:032x}+%3D", fastrand::u128(..)),
            created: (Instant::now(), humantime::format_rfc3339_millis(SystemTime::now()).to_string()),
            is_extension: revision.is_stateless(),
            script: script.into(),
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
        self.current() == Poll::Cancelled
    }

    pub fn answer(&self, key: &str) -> Option<Value> {
        self.answers.borrow().iter().find(|(given, _)| given == key).map(|(_, answer)| answer.clone())
    }

    /// Completes "a task that …".
    pub fn ending(&self) -> String {
        match self.current() {
            Poll::Expired => "has expired".into(),
            poll => format!("is {}", poll.status().as_str()),
        }
    }

    fn current(&self) -> Poll {
        self.script.get().first().copied().unwrap_or(Poll::Completed)
    }

    /// Moves past `poll`, unless another request has done so meanwhile.
    fn pass(&self, poll: Poll) {
        if self.current() == poll && !poll.status().is_terminal() {
            self.script.set(&self.script.get()[1..]);
        }
    }

    /// Whether it had yet to end.
    pub fn end(&self, ending: &'static [Poll]) -> bool {
        let was_running = !self.current().status().is_terminal();
        if was_running {
            self.script.set(ending);
        }
        was_running
    }

    /// The poll result to show now, once those that have had their time are passed.
    fn next_poll(&self, incoming: &Incoming) -> Poll {
        let (age, timeout) = (self.created.0.elapsed(), incoming.launch.timing.timeout);
        match self.current() {
            Poll::Asks(key) if self.answer(key).is_some() => self.pass(self.current()),
            Poll::Asks(_) if age > timeout / 3 => self.was_ignored.set(self.end(&[Poll::Failed])),
            Poll::Lasting if age > timeout * 3 / 5 => self.pass(self.current()),
            _ => {}
        }
        self.current()
    }

    pub fn poll(&self, incoming: &Incoming) -> Outcome {
        self.polls.update(|polls| polls + 1);
        let (poll, mut task) = (self.next_poll(incoming), self.summary());
        self.farewells.update(|count| count + usize::from(poll.status().is_terminal()));
        if self.is_pestered() {
            incoming.launch.dismiss();
        }
        match (poll, &self.question) {
            (Poll::Expired, _) => return Err(Refusal::invalid_params("The task has expired")),
            _ if !self.is_extension => {}
            (Poll::Asks(key) | Poll::Lags(key), Some((method, params))) => {
                task["inputRequests"] = json!({key: {"method": method.as_str(), "params": params}});
            }
            (Poll::Completed, _) => {
                task["result"] = done()?;
                task["result"]["resultType"] = "complete".into();
            }
            (Poll::Failed, _) => task["error"] = json!({"code": code::INTERNAL_ERROR, "message": FAILURE}),
            _ => {}
        }
        if matches!(poll, Poll::Working | Poll::Lags(_)) {
            self.pass(poll);
        }
        Ok(task)
    }

    pub fn update(&self, responses: &Value) -> Outcome {
        self.answers.borrow_mut().extend(responses.as_object().cloned().unwrap_or_default());
        Ok(json!({}))
    }

    pub fn cancel(&self) -> Outcome {
        self.farewells.update(|count| count.max(1));
        match (self.end(&[Poll::Cancelled]), self.is_extension) {
            (_, true) => Ok(json!({})),
            (true, false) => Ok(self.summary()),
            (false, false) => Err(Refusal::invalid_params("The task has already ended")),
        }
    }

    /// Plays the rest of the script.
    pub async fn result(&self, incoming: &Incoming, asks_aside: bool) -> Outcome {
        let related = |mut value: Value| {
            value["_meta"][meta_key::RELATED_TASK] = json!({"taskId": self.id});
            value
        };
        self.was_fetched.set(true);
        while !self.current().status().is_terminal() {
            match (self.current(), self.question.clone()) {
                (Poll::Asks(key), Some((method, params))) => {
                    let aside = incoming.aside();
                    let answer =
                        if asks_aside { &aside } else { incoming }.ask(method, related(params)).await;
                    self.answers.borrow_mut().extend(answer.map(|answer| (key.into(), answer)));
                    self.pass(Poll::Asks(key));
                }
                (poll, _) => {
                    sleep(POLL_INTERVAL).await;
                    self.pass(poll);
                }
            }
        }
        self.farewells.update(|count| count.max(1));
        match self.current() {
            Poll::Completed => done().map(related),
            Poll::Failed => Err(Refusal::error(code::INTERNAL_ERROR, FAILURE)),
            _ => Err(Refusal::invalid_params(format!("The task {}", self.ending()))),
        }
    }

    pub fn summary(&self) -> Value {
        let (status, time) = (self.current().status(), &self.created.1);
        let mut task =
            json!({"taskId": self.id, "status": status.as_str(), "createdAt": time, "lastUpdatedAt": time});
        let [ttl, interval] =
            if self.is_extension { ["ttlMs", "pollIntervalMs"] } else { ["ttl", "pollInterval"] };
        let expires = self.script.get().contains(&Poll::Expired);
        task[ttl] = json!(if expires { POLL_INTERVAL.as_millis() } else { 600_000 });
        task[interval] = json!(POLL_INTERVAL.as_millis());
        if status == Status::Failed {
            task["statusMessage"] = FAILURE.into();
        }
        task
    }
}
