//! Following each task from its creation: what may come after what.

use engine::connection::Refusal;

use super::receiver::NEEDS;
use super::state::{self, Status};
use crate::prelude::*;

/// Past this many tasks, the earlier ones are forgotten. The same goes for the keys of one task.
const MAX_REMEMBERED: usize = 512;
const MAX_CROSSING: usize = 64;

pub fn register(suite: &mut Suite) {
    use Method::*;
    use tasks::*;
    let judges = [
        ID_UNIQUE,
        TIMESTAMPS,
        VALID_TRANSITIONS,
        CANCEL_IS_FINAL,
        RESULT_BLOCKS,
        TOOL_ERROR_IS_FAILED,
        KEPT_UNTIL_TTL,
        EXT_TERMINAL_FINAL,
        EXT_CREATED_DURABLY,
        EXT_INPUT_KEYS_UNIQUE,
    ];
    let reads = &[
        CallTool,
        CreateMessage,
        Elicit,
        GetTask,
        CancelTask,
        TaskResult,
        TaskStatus,
        TaskChanged,
        Cancelled,
    ];
    suite.rule(judges, Reads::BeyondPlain(reads), Lifetimes::default()).needs(NEEDS);
}

/// By the role that runs them, then by id.
#[derive(Clone, Default)]
struct Lifetimes([FxHashMap<String, Lifetime>; 2]);

#[derive(Clone)]
struct Lifetime {
    /// The request that made it, which is no later than its creation, and the response.
    creation: [Rc<Message>; 2],
    /// Whether another task has had its id, so that either may be meant.
    is_ambiguous: bool,
    /// `None` if it is unlimited or unknown.
    ttl: Option<Duration>,
    was_found: bool,
    cancel_was_sent: bool,
    /// Its terminal status, and the message that first gave it.
    ended: Option<(Status, Rc<Message>)>,
    fetching: Fetching,
    /// The answer to `tasks/result`.
    outcome: Option<Rc<Message>>,
    /// Requests that were in flight when it ended. Their answers may be out of date.
    crossing: Vec<Id>,
    questions: FxHashMap<String, Value>,
}

/// What has become of `tasks/result` for a task.
#[derive(Clone, Copy, PartialEq)]
enum Fetching {
    NotWhileItRan,
    WhileItRan,
    /// One was cancelled, and may be answered with an error at once.
    GivenUp,
}

impl Rule for Lifetimes {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let is_from_requestor = m.is_request() || m.is(Method::Cancelled);
        let runner = if is_from_requestor { m.sender().other() } else { m.sender() };
        let tasks = &mut self.0[runner as usize];
        let created = state::created(m);
        if let Some((request, id)) = m.request().zip(created.and_then(|task| task.get("taskId").as_str())) {
            if tasks.len() >= MAX_REMEMBERED {
                tasks.clear();
            }
            let mut task = Lifetime::new([request.clone(), m.message.clone()]);
            match tasks.get(id) {
                Some(earlier) => {
                    earlier.report_its_id_reused(m, out);
                    task.is_ambiguous = true;
                }
                None if tasks.is_empty() => {}
                None => out.pass(tasks::ID_UNIQUE),
            }
            tasks.insert(id.into(), task);
        }
        let cancelled = || m.talk.pending(m.sender(), &Id::of(m.params().get("requestId"))?);
        let request = if m.is(Method::Cancelled) { cancelled() } else { m.request() };
        let id = created.unwrap_or(request.map_or(m.params(), |request| request.params())).get("taskId");
        let Some(task) = id.as_str().and_then(|id| tasks.get_mut(id)).filter(|task| !task.is_ambiguous)
        else {
            return;
        };
        match m.method() {
            Some(Method::CancelTask) if m.is_request() => task.cancel_was_sent = true,
            Some(Method::Cancelled) if request.is_some_and(|request| request.is(Method::TaskResult)) => {
                task.fetching = Fetching::GivenUp;
            }
            Some(Method::TaskResult | Method::GetTask) if is_refused_for_load(m) => {}
            Some(Method::TaskResult) if task.fetching == Fetching::GivenUp && !m.is_result() => {}
            Some(Method::TaskResult) if m.is_request() && task.ended.is_none() => {
                task.fetching = Fetching::WhileItRan;
            }
            Some(Method::TaskResult) if m.is_response() && task.outcome.is_none() => {
                task.outcome = Some(m.message.clone());
                task.note_crossing(m);
            }
            Some(Method::GetTask) if m.error_code() == Some(code::INVALID_PARAMS) => task.not_found(m, out),
            _ => {}
        }
        if let Some(reported) =
            state::reported(m).filter(|task| !m.is_request() && task.get("taskId").as_str() == id.as_str())
        {
            task.report(m, reported, out);
        }
    }
}

/// Such an answer says nothing of the task.
fn is_refused_for_load(m: &Seen) -> bool {
    m.is_error() && Refusal::of(None, Some(m.message), None).is_some_and(|refusal| refusal.is_explicit)
}

impl Lifetime {
    fn new(creation: [Rc<Message>; 2]) -> Self {
        Self {
            creation,
            is_ambiguous: false,
            ttl: None,
            was_found: false,
            cancel_was_sent: false,
            ended: None,
            fetching: Fetching::NotWhileItRan,
            outcome: None,
            crossing: Vec::new(),
            questions: FxHashMap::default(),
        }
    }

    fn may_have_expired(&self, m: &Message) -> bool {
        self.ttl.is_some_and(|ttl| m.stamp.at >= self.creation[0].stamp.at.saturating_add(ttl))
    }

    fn created_at(&self, revision: Revision) -> Option<&str> {
        state::handle(self.creation[1].result(), revision)?.get("createdAt").as_str()
    }

    /// `m` hands out a task under this one's id.
    fn report_its_id_reused(&self, m: &Seen, out: &mut Checks) {
        let work = |request: &Message| {
            let asked = request.params().entries().filter(|(name, _)| !["_meta", "task"].contains(name));
            asked.map(|(name, value)| (name.to_owned(), value.to_value())).collect::<Value>()
        };
        let created_at = state::created(m).and_then(|task| task.get("createdAt").as_str());
        let may_be_the_same = created_at == self.created_at(m.revision)
            && m.request().is_some_and(|request| work(request) == work(&self.creation[0]));
        let may_be_gone = self.cancel_was_sent || self.may_have_expired(m);
        let exchanges = self.creation.iter().chain(m.request()).chain([m.message]);
        let violation = Violation::new("two tasks have the same id, so one of them is out of reach")
            .showing(exchanges.map(|message| message.quote()));
        out.fail(tasks::ID_UNIQUE, violation.warn_only_if(may_be_the_same || may_be_gone));
    }

    fn not_found(&self, m: &Seen, out: &mut Checks) {
        if self.cancel_was_sent || self.may_have_expired(m) {
            return;
        }
        if m.revision.is_stateless() && !self.was_found {
            out.fail(
                tasks::EXT_CREATED_DURABLY,
                "tasks/get did not find a task that had just been handed out",
            );
        } else {
            out.fail(
                tasks::KEPT_UNTIL_TTL,
                "tasks/get did not find a task whose time to live had not passed",
            );
        }
    }

    fn report(&mut self, m: &Seen, task: Json, out: &mut Checks) {
        let Some(status) = Status::of(task) else { return };
        if m.is_result_of(Method::GetTask) {
            out.pass(if std::mem::replace(&mut self.was_found, true) {
                tasks::KEPT_UNTIL_TTL
            } else {
                tasks::EXT_CREATED_DURABLY
            });
            self.agrees_with_outcome(m, status, out);
            self.keeps_its_creation_time(m, task, out);
        }
        self.is_final(m, status, out);
        self.keys_are_unique(task, out);
        self.ttl = state::ttl(task);
        if status.is_terminal() && self.ended.is_none() {
            self.ended = Some((status, m.message.clone()));
            self.note_crossing(m);
        }
    }

    fn note_crossing(&mut self, m: &Seen) {
        let reports = |request: &&Rc<Message>| request.is(Method::GetTask) || request.is(Method::CancelTask);
        let polls = m.talk.all_pending(m.sender().other()).filter(reports);
        self.crossing.extend(polls.filter_map(|poll| poll.id.clone()).take(MAX_CROSSING));
    }

    /// Whether `m` answers a request that was sent once `earlier` had arrived. Times alone can be equal.
    fn was_asked_after(&self, m: &Seen, earlier: &Message) -> bool {
        m.request().is_some_and(|request| request.stamp.at >= earlier.stamp.at)
            && !m.id.as_ref().is_some_and(|id| self.crossing.contains(id))
    }

    fn is_final(&self, m: &Seen, status: Status, out: &mut Checks) {
        let Some((ended, proof)) = self.ended.as_ref().filter(|_| !self.may_have_expired(m)) else { return };
        // A notification can be late, and so can the answer to an earlier request. Two endings never agree.
        if !status.is_terminal() && !self.was_asked_after(m, proof) {
            return;
        }
        let core =
            if *ended == Status::Cancelled { tasks::CANCEL_IS_FINAL } else { tasks::VALID_TRANSITIONS };
        out.check([core, tasks::EXT_TERMINAL_FINAL], status == *ended, || {
            Violation::new(format!("a task went from {} to {}", ended.as_str(), status.as_str()))
                .showing([proof.quote(), m.quote()])
        });
    }

    fn agrees_with_outcome(&self, m: &Seen, status: Status, out: &mut Checks) {
        let Some(outcome) = self.outcome.as_ref().filter(|outcome| self.was_asked_after(m, outcome)) else {
            return;
        };
        let shown = |message: String| Violation::new(message).showing([outcome.quote(), m.quote()]);
        // One that was seen to have ended, and is running again, is for `is_final`.
        let is_early = !status.is_terminal() && self.ended.is_none() && !self.may_have_expired(outcome);
        if is_early || self.fetching == Fetching::WhileItRan && status.is_terminal() {
            out.check(tasks::RESULT_BLOCKS, !is_early, || {
                shown(format!("tasks/result was answered while the task was still {}", status.as_str()))
            });
        }
        if outcome.result().get("isError").is_true() && matches!(status, Status::Completed | Status::Failed) {
            out.check(tasks::TOOL_ERROR_IS_FAILED, status == Status::Failed, || {
                shown("a task whose tool result has isError is completed, not failed".into())
            });
        }
    }

    fn keeps_its_creation_time(&self, m: &Seen, task: Json, out: &mut Checks) {
        // To the second, as a store may keep fewer digits than the handle had.
        let second = |stamp: &str| stamp.chars().filter(char::is_ascii_digit).take(14).collect::<String>();
        let (first, now) = (self.created_at(m.revision), task.get("createdAt").as_str());
        if first.zip(now).is_some_and(|(first, now)| second(first) != second(now)) {
            let changed = Violation::new("a task's createdAt changed, so its expiry cannot be worked out");
            let changed = changed.key("createdAt changes").showing([self.creation[1].quote(), m.quote()]);
            out.fail(tasks::TIMESTAMPS, changed.warn_only());
        }
    }

    fn keys_are_unique(&mut self, task: Json, out: &mut Checks) {
        for (key, question) in
            task.get("inputRequests").entries().take(MAX_REMEMBERED.saturating_sub(self.questions.len()))
        {
            let asked = question.get("params").entries().filter(|(name, _)| *name != "_meta");
            let asked: Value = asked.map(|(name, value)| (name, value.to_value())).collect();
            let question = json!([question.get("method").to_value(), asked]);
            let is_first = self.questions.is_empty();
            let is_same =
                self.questions.insert(key.into(), question.clone()).is_none_or(|earlier| earlier == question);
            if !is_first {
                out.check(tasks::EXT_INPUT_KEYS_UNIQUE, is_same, || {
                    format!("one task used the key {key:.60} for two requests, so an answer may reach the wrong one")
                });
            }
        }
    }
}
