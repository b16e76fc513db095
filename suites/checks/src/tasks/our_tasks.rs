//! Running a server's sampling or elicitation as a task of ours, to see how the server follows it.

use engine::peer::response_to;

use super::state::{Status, augmenting};
use crate::common::answers::Question;
use crate::prelude::*;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A task works for this many polls.
const POLLS: usize = 4;
/// A poll that follows a notification later than this may have been due anyway.
const AT_ONCE: Duration = Duration::from_millis(500);
const MAX_TOOLS: usize = 4;

pub fn register(suite: &mut Suite) {
    let others = [
        tasks::NO_RELIANCE_ON_NOTIFICATIONS,
        tasks::INPUT_REQUIRED_FETCHES_RESULT,
        tasks::POLL_INTERVAL_RESPECTED,
    ];
    suite.server(tasks::POLLS_UNTIL_DONE, run_a_task_for_the_server).also(others).own_opening().closes();
}

/// One task that goes from `working` to `next`, and sends no notification unless told to.
pub struct OurTask {
    id: String,
    next: Status,
    status: Status,
    polls: usize,
    /// The result of the request that made it.
    outcome: Option<Value>,
    was_settled: bool,
}

impl OurTask {
    pub fn new(next: Status) -> Self {
        let id = format!("{:032x}", fastrand::u128(..));
        Self { id, next, status: Status::Working, polls: 0, outcome: None, was_settled: false }
    }

    pub fn create(&mut self, outcome: Value) -> Value {
        self.outcome = Some(outcome);
        json!({"task": self.describe()})
    }

    pub fn is_created(&self) -> bool {
        self.outcome.is_some()
    }

    /// The result of a request that manages it, or `None` for one that is to be refused.
    pub fn manage(&mut self, method: Method, id: &Value) -> Option<Value> {
        let mut outcome = self.outcome.clone().filter(|_| *id == self.id)?;
        match method {
            Method::GetTask => {
                self.polls += 1;
                if self.polls >= POLLS && self.status == Status::Working {
                    self.status = self.next;
                }
                self.was_settled |= self.status.is_terminal();
            }
            Method::CancelTask if !self.status.is_terminal() => {
                (self.status, self.was_settled) = (Status::Cancelled, true)
            }
            Method::TaskResult if self.status != Status::Cancelled => {
                (self.status, self.was_settled) = (Status::Completed, true);
                outcome["_meta"] = json!({meta_key::RELATED_TASK: {"taskId": self.id}});
                return Some(outcome);
            }
            _ => return None,
        }
        Some(self.describe())
    }

    /// Ends it, and gives the params of the notification that says so.
    pub fn complete(&mut self) -> Value {
        self.status = Status::Completed;
        self.describe()
    }

    fn describe(&self) -> Value {
        const TIME: &str = "2026-01-01T00:00:00Z";
        json!({
            "taskId": self.id,
            "status": self.status.as_str(),
            "createdAt": TIME,
            "lastUpdatedAt": TIME,
            "ttl": null,
            "pollInterval": POLL_INTERVAL.as_millis(),
        })
    }
}

async fn run_a_task_for_the_server(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    if !survey.tools.iter().any(|tool| tool.does(Hint::Sampling) || tool.does(Hint::Elicitation)) {
        return Err(survey.lacks("asks us for a task"));
    }
    let own = &s.unopened(s.revision()).await?;
    let mut capabilities = own.offered();
    capabilities["tasks"] =
        json!({"cancel": {}, "requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}}});
    own.offer(capabilities);
    own.open_as_before().await?;
    for tool in candidates(own, &survey).await? {
        let ours = run_as_our_task(own, &tool, Status::Completed).await?;
        if !ours.borrow().is_created() {
            continue;
        }
        if !ours.borrow().was_settled {
            return why_it_stopped(own, &ours).await;
        }
        s.record(tasks::NO_RELIANCE_ON_NOTIFICATIONS, Ok(()))?;
        let ours = run_as_our_task(own, &tool, Status::InputRequired).await?;
        let fetched = ensure(ours.borrow().status != Status::InputRequired, || {
            Violation::new("the server saw that our task was input_required, but never sent tasks/result")
                .unconfirmed()
        });
        return s.record(tasks::INPUT_REQUIRED_FETCHES_RESULT, fetched);
    }
    Err(survey.lacks("asks us for a task"))
}

/// The tools that are listed only now that we run tasks, and then those that ask us something.
async fn candidates(s: &Server, survey: &survey::Survey) -> Verdict<Vec<Tool>> {
    s.settle().await?;
    let (before, now) = (List::Tools.listing(s).await?, List::Tools.walk(s).await?);
    let known = before.keys();
    let new = now.distinct().filter(|(name, _)| !known.contains(name) && s.run().gate.allows(name));
    let new = new.filter_map(|(name, listed)| Tool::new(s.run(), name, listed).ok());
    let asking = survey.all(Hint::Sampling).chain(survey.all(Hint::Elicitation)).cloned();
    Ok(new.chain(asking).filter(|tool| !tool.does(Hint::OneTime)).take(MAX_TOOLS).collect())
}

/// Calls `tool`, and runs the first task that it asks for until the server is done with it.
async fn run_as_our_task(s: &Server, tool: &Tool, next: Status) -> Verdict<Rc<RefCell<OurTask>>> {
    let (ours, plainly) =
        (Rc::new(RefCell::new(OurTask::new(next))), (s.run().rulebook.client_side.responder)(s));
    let shared = ours.clone();
    s.connection.respond_with(Rc::new(move |request| {
        let (mut ours, params) = (shared.borrow_mut(), request.params());
        let result = match request.envelope.known {
            Some(method) if params.get("taskId").exists() => {
                ours.manage(method, &params.get("taskId").to_value())
            }
            Some(method) if augmenting(method).is_some() && params.get("task").exists() => {
                Question::new(request.json())
                    .filter(|_| !ours.is_created())
                    .map(|question| ours.create(question.plain_answer()))
            }
            _ => return plainly(request),
        };
        Some(response_to(
            request,
            result.ok_or_else(|| json!({"code": code::INVALID_PARAMS, "message": "Refused"})),
        ))
    }));
    let mut call = tool.call(s).start()?;
    // A requestor only should keep to our interval, so a second look gives its own time to pass.
    let patience = if s.timing.confirming { s.timing.timeout } else { Timing::REQUESTOR_QUIET };
    let mut silence = Duration::ZERO;
    loop {
        let polls = ours.borrow().polls;
        if call.within(Timing::REQUESTOR_QUIET).await?.is_some() {
            return Ok(ours);
        }
        silence =
            if ours.borrow().polls == polls { silence + Timing::REQUESTOR_QUIET } else { Duration::ZERO };
        if silence >= patience || polls > 2 * POLLS {
            // While its task is unsettled, the call is left running to see what a notification does.
            return if ours.borrow().is_created() && next.is_terminal() {
                Ok(ours)
            } else {
                call.cancel().map(|()| ours)
            };
        }
    }
}

/// Tells a server that waits for a notification from one that has given up.
async fn why_it_stopped(s: &Server, ours: &RefCell<OurTask>) -> Verdict {
    let watch = s.watch();
    let finished = ours.borrow_mut().complete();
    s.notification(Method::TaskStatus).params(finished).start()?;
    let resumed = watch.first(AT_ONCE, |m| m.is(Method::GetTask) || m.is(Method::TaskResult)).await;
    if let Some(resumed) = resumed {
        let relied = Violation::new(
            "the server went on with our task only once it was sent notifications/tasks/status",
        );
        s.record(tasks::NO_RELIANCE_ON_NOTIFICATIONS, fail(relied.showing([resumed.quote()]).unconfirmed()))?;
        return blocked_by(tasks::NO_RELIANCE_ON_NOTIFICATIONS);
    }
    fail(
        Violation::new(
            "the server stopped polling our task, and neither fetched its result nor cancelled it",
        )
        .unconfirmed(),
    )
}
