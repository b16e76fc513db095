//! What the side that asks for a task must keep to.

use super::state::{self, ListedSupport, METHODS, Support, augmenting, is_augmented, is_declared};
use crate::prelude::*;

/// Past this many tasks, keys or cursors, a rule stops judging or starts afresh.
const MAX_REMEMBERED: usize = 4096;
const NEEDS: &str = "a peer that asks for tasks";
pub const WRONGLY_CANCELLED: &str =
    "a task was cancelled with notifications/cancelled, which leaves it running; send tasks/cancel";

pub fn register(suite: &mut Suite) {
    use tasks::*;
    let reads = Reads::BeyondPlain(METHODS);
    suite
        .rule([AUGMENT_ONLY_IF_DECLARED, TOOL_TASK_NEEDS_CAPABILITY], reads, augments_with_leave)
        .needs(NEEDS);
    let calls = Reads::Methods(&[Method::ListTools, Method::CallTool, Method::ToolsChanged]);
    suite
        .rule([TOOL_FORBIDDEN_NOT_AUGMENTED, TOOL_REQUIRED_AUGMENTED], calls, ToolSupport::default())
        .needs(NEEDS);
    suite
        .rule([POLL_INTERVAL_RESPECTED, EXT_POLL_INTERVAL_RESPECTED], reads, Polling::default())
        .needs(NEEDS);
    suite
        .rule(LIST_CURSOR_OPAQUE, Reads::Methods(&[Method::ListTasks]), Cursors::default())
        .needs("a peer that pages through tasks/list");
    let answering = Reads::BeyondPlain(&[
        Method::CallTool,
        Method::GetTask,
        Method::TaskChanged,
        Method::UpdateTask,
        Method::CancelTask,
        Method::Cancelled,
    ]);
    suite
        .rule(
            [EXT_UPDATE_KEYS_OUTSTANDING, EXT_CLIENT_DEDUPS_INPUT, EXT_NO_CANCEL_NOTIFICATION],
            answering,
            Answering::default(),
        )
        .needs(NEEDS);
}

fn augments_with_leave(m: &Seen, out: &mut Checks) {
    let capability = m.method().and_then(augmenting).filter(|_| m.is_request() && is_augmented(m));
    let Some((capability, declared)) = capability.zip(m.talk.capabilities(m.sender().other())) else {
        return;
    };
    let requirement = if m.is(Method::CallTool) {
        tasks::TOOL_TASK_NEEDS_CAPABILITY
    } else {
        tasks::AUGMENT_ONLY_IF_DECLARED
    };
    out.check(requirement, is_declared(declared.path(capability)), || {
        format!("a request has params.task, but its receiver does not declare {capability}")
    });
}

#[derive(Clone, Default)]
struct ToolSupport {
    listed: ListedSupport,
    has_augmented: bool,
}

impl Rule for ToolSupport {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if !m
            .talk
            .capabilities(Role::Server)
            .is_some_and(|all| is_declared(all.path("tasks.requests.tools.call")))
        {
            return;
        }
        self.listed.learn(m);
        let (name, augmented) = (m.params().get("name"), is_augmented(m));
        self.has_augmented |= augmented;
        let declares_tasks = m.talk.capabilities(Role::Client).is_some_and(|all| all.get("tasks").exists());
        // Tasks are optional, and a client without them can only leave the refusal to the server.
        if !self.has_augmented && !declares_tasks {
            return;
        }
        match self.listed.of_call(m) {
            Some(Support::Required) => out.check(tasks::TOOL_REQUIRED_AUGMENTED, augmented, || {
                let violation = Violation::new(format!("{name} requires a task, but was called plainly"));
                // Its capability says only that it runs tasks, not that it can ask for one.
                if self.has_augmented { violation } else { violation.warn_only() }
            }),
            Some(Support::Forbidden) => {
                out.check(tasks::TOOL_FORBIDDEN_NOT_AUGMENTED, !augmented, || {
                    format!("{name} forbids tasks, but was called as one")
                });
            }
            _ => {}
        }
    }
}

/// By the polling role, then by task.
#[derive(Clone, Default)]
struct Polling([FxHashMap<String, Pace>; 2]);

#[derive(Clone, Default)]
struct Pace {
    interval: Duration,
    last_poll: Option<Duration>,
    early_in_a_row: usize,
}

impl Rule for Polling {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        /// One or two early polls may each follow some news.
        const HASTY: usize = 3;
        if let Some(task) = state::reported(m) {
            let paces = &mut self.0[m.sender().other() as usize];
            if let Some(id) = task.get("taskId").as_str().filter(|_| paces.len() < MAX_REMEMBERED) {
                paces.entry(id.into()).or_default().interval = state::poll_interval(task).unwrap_or_default();
            }
        }
        let id = m.params().get("taskId").as_str().filter(|_| m.is(Method::GetTask));
        let Some(pace) = id.and_then(|id| self.0[m.sender() as usize].get_mut(id)) else { return };
        let Some(gap) = pace.last_poll.replace(m.stamp.at).map(|last| m.stamp.at.saturating_sub(last)) else {
            return;
        };
        pace.early_in_a_row = if gap < pace.interval / 2 { pace.early_in_a_row + 1 } else { 0 };
        out.check(
            [tasks::POLL_INTERVAL_RESPECTED, tasks::EXT_POLL_INTERVAL_RESPECTED],
            pace.early_in_a_row < HASTY,
            || {
                format!(
                    "a task was polled every {} ms, although it suggests {} ms",
                    gap.as_millis(),
                    pace.interval.as_millis()
                )
            },
        );
    }
}

/// The cursors that each role has given out.
#[derive(Clone, Default)]
struct Cursors([FxHashSet<String>; 2]);

impl Rule for Cursors {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        let given = &mut self.0[if m.is_request() { m.sender().other() } else { m.sender() } as usize];
        if given.len() < MAX_REMEMBERED {
            given.extend(m.result().get("nextCursor").as_str().map(String::from));
            if let Some(cursor) = m.params().get("cursor").as_str() {
                out.check(tasks::LIST_CURSOR_OPAQUE, given.contains(cursor), || {
                    format!("tasks/list has the cursor {cursor:.60?}, which was never given out")
                });
            }
        }
    }
}

/// What a client of the extension has been shown, and has answered.
#[derive(Clone, Default)]
struct Answering {
    /// By task and key: whether it has been answered.
    shown: FxHashMap<(String, String), bool>,
    /// The id of each call that became a task, by that task's id.
    calls: FxHashMap<String, Option<Id>>,
    /// Those that the client has polled, and has not sent `tasks/cancel` for.
    followed: FxHashSet<String>,
}

impl Rule for Answering {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        if self.shown.len() + self.calls.len() > MAX_REMEMBERED {
            return;
        }
        let task = state::reported(m).unwrap_or(m.params());
        if m.is(Method::Cancelled) {
            return self.cancellation(m, out);
        }
        let polled = m.request().filter(|_| m.is_result_of(Method::GetTask)).map(|poll| poll.params());
        let Some(id) = polled.unwrap_or(task).get("taskId").as_str() else { return };
        if state::created(m).is_some() {
            self.calls.insert(id.into(), m.id.clone());
        } else if m.is(Method::GetTask) && self.calls.contains_key(id) {
            self.followed.insert(id.into());
        } else if m.is(Method::CancelTask) && self.followed.remove(id) {
            out.pass(tasks::EXT_NO_CANCEL_NOTIFICATION);
        }
        for (key, _) in task.get("inputRequests").entries() {
            self.shown.entry((id.into(), key.into())).or_default();
        }
        // A task that was made on another connection may have been shown there.
        for (key, _) in task.get("inputResponses").entries().filter(|_| self.calls.contains_key(id)) {
            let answered = self
                .shown
                .get_mut(&(id.into(), key.into()))
                .map(|answered| std::mem::replace(answered, m.stamp.lawful));
            out.check(tasks::EXT_UPDATE_KEYS_OUTSTANDING, answered.is_some(), || {
                format!("tasks/update answers {key:.60?}, which was never asked")
            });
            out.check(tasks::EXT_CLIENT_DEDUPS_INPUT, answered != Some(true), || {
                format!("tasks/update answers {key:.60?} a second time")
            });
        }
    }
}

impl Answering {
    fn cancellation(&self, m: &Seen, out: &mut Checks) {
        let (target, id) = (m.params().get("requestId"), Id::of(m.params().get("requestId")));
        // An id may be used again once its request has been answered.
        if id.as_ref().is_none_or(|id| m.talk.pending(m.sender(), id).is_some()) {
            return;
        }
        let names_task = target.as_str().is_some_and(|task| self.calls.contains_key(task));
        if names_task || self.followed.iter().any(|task| self.calls.get(task) == Some(&id)) {
            // The cancellation of a call may be only late, with tasks/cancel still to come.
            let violation = Violation::new(WRONGLY_CANCELLED).warn_only_if(!names_task);
            out.fail(tasks::EXT_NO_CANCEL_NOTIFICATION, violation);
        }
    }
}
