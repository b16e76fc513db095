//! Following a task of 2025-11-25 to its end, with its questions held back until its status has been seen.

use crate::prelude::*;
use crate::tasks::running::{Running, task_tools};
use crate::tasks::state::{Status, related_task};

/// A handle that takes this long, and then is for a finished task, has waited for the work.
const SLOW_HANDLE: Duration = Duration::from_secs(1);

pub fn register(suite: &mut Suite) {
    use tasks::*;
    let others =
        [CREATE_IS_PROMPT, RELATED_META, INPUT_REQUIRED_ENTERED, INPUT_REQUIRED_LEFT, CANCEL_TERMINAL_CODE];
    // Rules judge these, on this scenario's traffic.
    let seen = [
        CREATE_RETURNS_TASK,
        VALID_TRANSITIONS,
        RESULT_BLOCKS,
        RESULT_HAS_RELATED_META,
        TOOL_ERROR_IS_FAILED,
        FAILED_HAS_MESSAGE,
        KEPT_UNTIL_TTL,
    ];
    suite.server(RESULT_WHEN_TERMINAL, follow_augmented_calls).also(others).also(seen).fresh();
}

/// The questions that belong to tasks and have not been answered.
type Held = Rc<RefCell<Vec<Rc<Message>>>>;

async fn follow_augmented_calls(s: &Server) -> Verdict {
    let tools = task_tools(s).await?;
    let (s, held) = (&s.another().await?, Held::default());
    // The rules hold a tool to what this connection has listed.
    List::Tools.walk(s).await?;
    let (holder, answer) = (held.clone(), (s.run().rulebook.client_side.responder)(s));
    let (of_tasks, connection) = (Held::default(), s.connection.clone());
    let asked = of_tasks.clone();
    s.connection.respond_with(Rc::new(move |question| {
        // Nothing but tasks runs on this connection, yet a call may ask before it becomes one.
        let is_calling = connection.talk().all_pending(Role::Client).any(|call| call.is(Method::CallTool));
        let is_question = question.is(Method::Elicit) || question.is(Method::CreateMessage);
        if is_question && (!is_calling || related_task(question).exists()) {
            asked.borrow_mut().push(question.clone());
        }
        if related_task(question).exists() {
            holder.borrow_mut().push(question.clone());
            return None;
        }
        answer(question)
    }));
    let started = try_join_all(tools.iter().map(|tool| start(s, &tool.tool))).await?;
    let started: Vec<_> = started.into_iter().flatten().collect();
    try_join_all(started.iter().map(|task| follow(s, task, &held))).await?;
    for question in of_tasks.take().into_iter().filter(|_| !started.is_empty()) {
        let is_tied = started.iter().any(|task| related_task(&question).get("taskId") == task.id.as_str());
        let untied = || {
            Violation::new("a task's question does not name its task in _meta").showing([question.quote()])
        };
        s.record(tasks::RELATED_META, ensure(is_tied, untied))?;
    }
    for requirement in [tasks::RELATED_META, tasks::INPUT_REQUIRED_ENTERED, tasks::INPUT_REQUIRED_LEFT] {
        s.record(requirement, skip("no task asked us anything"))?;
    }
    skip(format!("no task ended within {} s", Timing::TASK_FOLLOWED.as_secs()))
}

async fn start<'a>(s: &'a Server, tool: &Tool) -> Verdict<Option<Running<'a>>> {
    let started = Instant::now();
    let Some(task) = Running::start(s, tool).await? else { return Ok(None) };
    let took = started.elapsed();
    task.get().await?;
    if task.status().is_some() && (!task.has_ended() || took >= SLOW_HANDLE) {
        let late = || {
            tool.violation(
                &task.creation,
                format!("the task of {tool} was handed out only once it had ended"),
            )
        };
        s.record(tasks::CREATE_IS_PROMPT, ensure(!task.has_ended(), || late().unconfirmed()))?;
    }
    Ok(Some(task))
}

async fn follow(s: &Server, task: &Running<'_>, held: &Held) -> Verdict {
    let started = Instant::now();
    let mut result = task.request(Method::TaskResult).whole().start()?;
    loop {
        let outcome = result.within(task.poll_interval).await?;
        task.get().await?;
        answer_questions(s, task, held).await?;
        match outcome {
            Some(outcome) if task.has_ended() => return judge_ending(s, task, &outcome).await,
            // The rules have judged an answer that came early.
            Some(_) => return Ok(()),
            None if task.has_ended() => {
                let outcome =
                    result.reply().await.map_err(|stop| stop.blaming(tasks::RESULT_WHEN_TERMINAL))?;
                task.get().await?;
                return judge_ending(s, task, &outcome).await;
            }
            None if started.elapsed() > Timing::TASK_FOLLOWED => return result.cancel(),
            None => {}
        }
    }
}

async fn answer_questions(s: &Server, task: &Running<'_>, held: &Held) -> Verdict {
    let is_ours = |question: &Rc<Message>| related_task(question).get("taskId") == task.id.as_str();
    if !held.borrow().iter().any(is_ours) {
        return Ok(());
    }
    s.settle().await?;
    let waiting = task.get().await?;
    if task.status().is_none_or(Status::is_terminal) {
        return Ok(());
    }
    let entered = ensure(task.status() != Some(Status::Working), || {
        waiting.violation("a task that waits for our answer is working, not input_required").unconfirmed()
    });
    s.record(tasks::INPUT_REQUIRED_ENTERED, entered)?;
    let questions: Vec<_> = held.borrow_mut().extract_if(.., |question| is_ours(question)).collect();
    let respond = (s.run().rulebook.client_side.responder)(s);
    for answer in questions.iter().filter_map(|question| respond(question)) {
        s.raw(answer)?;
    }
    s.settle().await?;
    let resumed = task.get().await?;
    let left = task.status() != Some(Status::InputRequired) || held.borrow().iter().any(is_ours);
    s.record(
        tasks::INPUT_REQUIRED_LEFT,
        ensure(left, || {
            resumed.violation("a task that has all its answers is still input_required").unconfirmed()
        }),
    )
}

async fn judge_ending(s: &Server, task: &Running<'_>, first: &Reply) -> Verdict {
    s.record(tasks::RESULT_WHEN_TERMINAL, is_the_calls_own(task, first).await)?;
    if s.declares("tasks.cancel") {
        let reply = task.cancel().await?;
        s.record(
            tasks::CANCEL_TERMINAL_CODE,
            reply.expect_error(code::INVALID_PARAMS, "cancelling a task that has ended"),
        )?;
    }
    Ok(())
}

async fn is_the_calls_own(task: &Running<'_>, first: &Reply) -> Verdict {
    let completed = task.status() == Some(Status::Completed);
    if task.status() == Some(Status::Cancelled) {
        return skip("the server cancelled the task, which leaves it no result");
    }
    ensure(first.is_result() || !completed, || {
        first.violation(format!("tasks/result for a completed task got {first}"))
    })?;
    ensure(!first.is_result() || first.result().get("content").is_array(), || {
        first.violation("the result of tasks/result is not that of a tool: it has no content")
    })?;
    let again = task.request(Method::TaskResult).whole().send().await?;
    let outcome = |reply: &Reply| (reply.error_code(), reply.result().get("content").to_value());
    // One that is gone altogether is for the rule on its time to live.
    ensure(outcome(first) == outcome(&again) || !task.get().await?.is_result(), || {
        first.violation("tasks/result gave one task two different outcomes").showing(again.evidence())
    })
}
