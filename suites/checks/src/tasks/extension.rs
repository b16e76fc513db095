//! Scenarios for the tasks extension, where the server decides what becomes a task.

use protocol::model::TASKS_EXTENSION;

use super::ids::{NO_SUCH_TASK, UNKNOWN, expect_code};
use super::running::{Running, about, declared, declaring, task_tools};
use super::state::{Status, has_extension};
use crate::common::answers::Question;
use crate::common::survey::Outcome;
use crate::prelude::*;
use crate::subscribe::filters::tag_of;
use crate::subscribe::listening::Listening;

const MANAGING: [Method; 3] = [Method::GetTask, Method::UpdateTask, Method::CancelTask];

pub fn register(suite: &mut Suite) {
    use tasks::*;
    suite.server(EXT_UPDATE_ACKED, follow_tasks).also([EXT_STRAY_INPUT_IGNORED, EXT_TOOL_ERROR_IS_COMPLETED]);
    suite.server(EXT_CANCEL_ACKED, ask_to_cancel_a_task);
    suite.server(EXT_TASK_ONLY_CODE, call_without_the_extension).also(EXT_TASK_NEEDS_CAPABILITY);
    suite.server(EXT_METHODS_NEED_CAPABILITY, manage_without_the_extension);
    suite.server(EXT_LISTEN_NEEDS_CAPABILITY, listen_without_the_extension);
    suite.server(EXT_GET_UNKNOWN_ID_CODE, ask_about_an_unknown_task).also(EXT_WRITE_UNKNOWN_ID_CODE);
    suite.server(EXT_NO_PROGRESS_OR_LOGS, listen_to_a_task);
}

async fn follow_tasks(s: &Server) -> Verdict {
    let tools = task_tools(s).await?;
    let states = try_join_all(tools.iter().map(|tool| follow(s, &tool.tool))).await?;
    let ends = || tools.iter().zip(&states).filter_map(|(tool, state)| Some((&*tool.tool, state.as_ref()?)));
    // Then a tool error may be only how this server refuses a call that cannot become a task.
    let refuses_in_results =
        ends().any(|(tool, state)| tool.outcome == Outcome::ToolError && has_succeeded(state));
    for (tool, state) in ends().filter(|(_, state)| Status::of(state.result()) == Some(Status::Failed)) {
        let (is_hinted, gave_tool_error) =
            (tool.is_hinted(Hint::Fails), tool.outcome == Outcome::ToolError && !refuses_in_results);
        if is_hinted || gave_tool_error {
            let message =
                format!("{tool} fails in its own work, but its task is failed, not completed with isError");
            // The plain call may have failed for being plain, and a hint does not say in which way a tool fails.
            let violation = tool.violation(state, message).warn_only_if(!(is_hinted && gave_tool_error));
            s.record(tasks::EXT_TOOL_ERROR_IS_COMPLETED, fail(violation))?;
        }
    }
    s.record(tasks::EXT_TOOL_ERROR_IS_COMPLETED, skip("no task ended in a tool error"))?;
    skip("no task asked us anything")
}

fn has_succeeded(state: &Reply) -> bool {
    Status::of(state.result()) == Some(Status::Completed) && !state.result().path("result.isError").is_true()
}

/// Gives the last state of the tool's task. The rules judge each one.
async fn follow(s: &Server, tool: &Tool) -> Verdict<Option<Reply>> {
    let Some(task) = Running::start(s, tool).await? else { return Ok(None) };
    let (started, mut answered) = (Instant::now(), FxHashSet::default());
    let mut state = task.get().await?;
    while state.is_result() && !task.has_ended() && started.elapsed() < Timing::TASK_FOLLOWED {
        let asked = state.result().get("inputRequests").entries();
        let new = asked.filter(|(key, _)| answered.insert((*key).to_owned()));
        let answers: Vec<_> =
            new.filter_map(|(key, asked)| Some((key, Question::new(asked)?.plain_answer()))).collect();
        answer(s, &task, &answers).await?;
        sleep(task.poll_interval).await;
        state = task.get().await?;
    }
    if task.has_ended() {
        // It may be refused or acknowledged, but must change nothing.
        task.cancel().await?;
        task.get().await?;
    }
    Ok(Some(state))
}

/// Gives `answers`, between two that the server has no use for.
async fn answer(s: &Server, task: &Running<'_>, answers: &[(&str, Value)]) -> Verdict {
    let update = |answers: &[(&str, Value)]| {
        task.request(Method::UpdateTask).param("inputResponses", answers.iter().cloned().collect::<Value>())
    };
    let (Some(first), mut rest) = (answers.first(), answers) else { return Ok(()) };
    let stray = update(&[("caliper-no-such-key", first.1.clone())]).unlawful().send().await?;
    let waiting = task.get().await?;
    let ignored = stray.expect_result("tasks/update with a key that was never asked for").and_then(|_| {
        let is_lost = task.status() == Some(Status::Failed);
        ensure(!is_lost, || {
            waiting.violation("a task failed on an answer under a key that was never asked for")
        })
    });
    if task.has_ended() {
        return s.record(tasks::EXT_STRAY_INPUT_IGNORED, ignored);
    }
    // A server need not take some answers without the others.
    if answers.len() > 1 && update(&answers[..1]).send().await?.is_result() {
        rest = &answers[1..];
        let state = task.get().await?;
        let went_on =
            || state.violation("a task completed although some of its questions had no answer").warn_only();
        s.record(tasks::EXT_UPDATE_ACKED, ensure(task.status() != Some(Status::Completed), went_on))?;
    }
    let reply = update(rest).send().await?;
    if !reply.is_result() {
        // The text asks for an acknowledgement only on success, and our answer may not suit the tool.
        let warn_only = reply.error_code() != Some(code::METHOD_NOT_FOUND);
        let refused = reply.violation(format!("the answer to a task's question got {reply}"));
        return s.record(tasks::EXT_UPDATE_ACKED, fail(refused.warn_only_if(warn_only)));
    }
    s.record(tasks::EXT_STRAY_INPUT_IGNORED, ignored)?;
    let repeat = update(&answers[..1]).unlawful().send().await?;
    s.record(
        tasks::EXT_STRAY_INPUT_IGNORED,
        repeat.expect_result("tasks/update with a key that was answered before").map(drop),
    )
}

async fn ask_to_cancel_a_task(s: &Server) -> Verdict {
    for tool in task_tools(s).await?.iter() {
        let Some(task) = Running::start(s, &tool.tool).await? else { continue };
        let reply = task.cancel().await?;
        task.get().await?;
        if reply.is_result() || task.status().is_some_and(|status| !status.is_terminal()) {
            reply.expect_result("cancelling a running task")?;
            sleep(task.poll_interval).await;
            return task.get().await.map(drop);
        }
    }
    skip("every task had ended before it could be cancelled")
}

async fn call_without_the_extension(s: &Server) -> Verdict {
    for tool in task_tools(s).await?.iter() {
        // Neither an earlier request nor the way of 2025-11-25 declares it.
        let mut capabilities = s.offered();
        capabilities["tasks"] = json!({"requests": {"tools": {"call": {}}}});
        let call =
            tool.tool.call(s).param("task", json!({})).meta(meta_key::CLIENT_CAPABILITIES, capabilities);
        let mut call = call.start()?;
        let Some(reply) = call.within(Timing::QUICK_TOOL).await? else {
            call.cancel()?;
            continue;
        };
        if let Some(id) = reply.result().get("taskId").as_str() {
            about(s, Method::CancelTask, id).start()?;
        } else if tool.only_as_task
            && matches!(Outcome::of(&reply), Outcome::Refused | Outcome::ToolError)
            && could_succeed(s, &tool.tool, &reply).await?
        {
            s.record(tasks::EXT_TASK_ONLY_CODE, names_the_extension(&reply, &tool.tool))?;
        }
    }
    skip("no tool that we may call runs only as a task")
}

/// Whether the refusal is down to the missing extension: the tool's task does not fail as well.
async fn could_succeed(s: &Server, tool: &Tool, refusal: &Reply) -> Verdict<bool> {
    if refusal.error_code() == Some(code::MISSING_CAPABILITY) {
        // It may be another capability that the call lacks.
        let lacking = refusal.error().path("data.requiredCapabilities");
        if has_extension(lacking) {
            return Ok(true);
        }
    }
    let Some(task) = Running::start(s, tool).await? else { return Ok(false) };
    let (started, mut state) = (Instant::now(), task.get().await?);
    while task.status() == Some(Status::Working) && started.elapsed() < Timing::TASK_FOLLOWED {
        sleep(task.poll_interval).await;
        state = task.get().await?;
    }
    Ok(has_succeeded(&state) || task.status() == Some(Status::InputRequired))
}

fn names_the_extension(reply: &Reply, tool: &Tool) -> Verdict {
    ensure(reply.error_code() == Some(code::MISSING_CAPABILITY), || {
        let got = if reply.is_result() { "a tool error".into() } else { reply.to_string() };
        let message =
            format!("without the extension, {tool}, which runs only as a task, got {got}, not error -32021");
        // A tool error may have a cause of its own.
        reply.violation(message).warn_only_if(reply.is_result())
    })?;
    ensure(has_extension(reply.error().path("data.requiredCapabilities")), || {
        reply.violation(format!("the requiredCapabilities of error -32021 do not name {TASKS_EXTENSION}"))
    })
}

async fn manage_without_the_extension(s: &Server) -> Verdict {
    declared(s)?;
    let task = a_task_if_possible(s).await?;
    for method in MANAGING {
        let request = about(s, method, task.as_ref().map_or(NO_SUCH_TASK, |task| &task.id));
        let reply = request.meta(meta_key::CLIENT_CAPABILITIES, s.offered()).unlawful().send().await?;
        if task.is_none() && reply.error_code() == Some(code::INVALID_PARAMS) {
            return skip("the server looks for the task first, and no tool that we may call makes one");
        }
        // A server whose tasks never ask may lack tasks/update for every client.
        let is_lacking = reply.error_code() == Some(code::METHOD_NOT_FOUND)
            && about(s, method, NO_SUCH_TASK).send().await?.error_code() == reply.error_code();
        if !is_lacking {
            let refused = expect_code(&reply, code::MISSING_CAPABILITY, method, "without the extension");
            s.record(tasks::EXT_METHODS_NEED_CAPABILITY, refused)?;
        }
    }
    skip("the server has none of the extension's methods")
}

async fn listen_without_the_extension(s: &Server) -> Verdict {
    const WHAT: &str = "without the extension, a listen for taskIds";
    declared(s)?;
    let task = a_task_if_possible(s).await?;
    let filter = json!({"taskIds": [task.as_ref().map_or(NO_SUCH_TASK, |task| &task.id)]});
    let watch = s.watch();
    let request = || s.request(Method::Listen).param("notifications", filter.clone());
    let mut listen = request().unlawful().start()?;
    if let Some(reply) = listen.or_silence().await? {
        if reply.error_code() != Some(code::MISSING_CAPABILITY) && reply.is_refusal() {
            let mut control = declaring(s, request()).start()?;
            match control.or_silence().await? {
                Some(other) if other.is_refusal() => {
                    return skip(format!("even with the extension, the listen got {other}"));
                }
                Some(_) => {}
                None => control.cancel()?,
            }
        }
        return reply.expect_error(code::MISSING_CAPABILITY, WHAT);
    }
    listen.cancel()?;
    let acknowledged = watch.received(|m| m.is(Method::ListenAcknowledged) && tag_of(m) == Some(listen.id()));
    let acknowledgement =
        acknowledged.first().or_skip("the listen was neither refused nor acknowledged in time")?;
    let violation = Violation::new(format!("{WHAT} was accepted, not refused with error -32021"));
    fail(violation.showing([listen.quote(), acknowledgement.quote()]))
}

async fn a_task_if_possible(s: &Server) -> Verdict<Option<Running<'_>>> {
    match async { Running::first(s, &task_tools(s).await?).await }.await {
        Err(Stop::Skip(_)) => Ok(None),
        task => task.map(Some),
    }
}

async fn ask_about_an_unknown_task(s: &Server) -> Verdict {
    declared(s)?;
    for method in MANAGING {
        let reply = about(s, method, NO_SUCH_TASK).send().await?;
        let requirement = match method {
            Method::GetTask => tasks::EXT_GET_UNKNOWN_ID_CODE,
            _ => tasks::EXT_WRITE_UNKNOWN_ID_CODE,
        };
        s.record(requirement, expect_code(&reply, code::INVALID_PARAMS, method, UNKNOWN))?;
    }
    Ok(())
}

/// The rules judge what arrives.
async fn listen_to_a_task(s: &Server) -> Verdict {
    let (tools, watch) = (task_tools(s).await?, s.watch());
    let mut call = tools[0].tool.call(s).meta(meta_key::PROGRESS_TOKEN, "of-a-task");
    if s.declares("logging") {
        call = call.meta(meta_key::LOG_LEVEL, "debug");
    }
    let task = Running::send(s, call).await?.or_skip("no call was answered with a task")?;
    let listen =
        declaring(s, s.request(Method::Listen).param("notifications", json!({"taskIds": [task.id]})));
    let listening = Listening::unless_refused(s, listen).await?;
    let Some(_listening) = listening
        .filter(|listening| listening.acknowledgement.params().path("notifications.taskIds").at(0).exists())
    else {
        return skip("the server sends no task notifications");
    };
    let has_ended = |m: &Message| {
        m.params().get("taskId") == task.id.as_str()
            && Status::of(m.params()).is_some_and(Status::is_terminal)
    };
    task.get().await?;
    if !task.has_ended() {
        watch.first(Timing::QUICK_TOOL, has_ended).await;
    } else if watch.received(has_ended).is_empty() {
        return skip("the task had ended before we could listen to it");
    }
    Ok(())
}
