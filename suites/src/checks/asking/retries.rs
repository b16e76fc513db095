//! Retrying a call that asked for input: with too much, too little, junk, or another call's state.
//!
//! We decline every elicitation here, so that nothing is confirmed by a retry that is meant to fail.

use mcp_caliper_harness::peer::Request;

use super::dialogue::is_success;
use crate::answers::{self, input_requests, needs_input};
use crate::catalog::List;
use crate::checks::identities::Stranger;
use crate::prelude::*;
use crate::survey::{self, Hint, Outcome, Survey, Tool};

pub(super) fn register(suite: &mut Suite) {
    suite.server(mrtr::NO_RETRY_ASSUMED, abandoned_calls);
    suite.server(mrtr::EXTRA_RESPONSES_IGNORED, retry_with_an_extra_answer);
    suite.server(mrtr::MISSING_INPUT_ASKED_AGAIN, retry_without_the_answers);
    suite.server(mrtr::RESPONSES_VALIDATED, retry_with_junk);
    suite.server(mrtr::STATE_INTEGRITY, retry_with_altered_state);
    suite.server(mrtr::STATE_BOUND_TO_REQUEST, retry_with_state_of_another_call);
    suite.server(mrtr::STATE_BOUND_TO_PRINCIPAL, retry_as_a_stranger);
    suite.server(mrtr::STATE_SINGLE_USE, retry_twice);
    suite.server(mrtr::STATE_EXPIRES, retry_too_late);
    suite.server(lifecycle::NO_CONNECTION_AFFINITY, continue_on_another_connection).closes();
}

/// The tools that answered the survey with `input_required`, the sensitive ones first.
fn asking(survey: &Survey) -> Vec<&Tool> {
    let mut tools: Vec<_> = survey
        .tools
        .iter()
        .filter(|tool| tool.reply.as_ref().is_some_and(|r| needs_input(r.result())))
        .collect();
    tools.sort_by_key(|tool| !tool.is_hinted(Hint::Sensitive));
    tools
}

fn one_asking(survey: &Survey) -> Verdict<&Tool> {
    asking(survey).first().copied().ok_or_else(|| survey.lacks("answers with input_required"))
}

/// Makes a call, which should ask for input.
async fn ask(call: Request<'_>) -> Verdict<Reply> {
    let reply = call.send().await?;
    if needs_input(reply.result()) { Ok(reply) } else { skip("the tool did not ask for input again") }
}

fn retry<'a>(s: &'a Server, asked: &Reply) -> Request<'a> {
    answers::retry(s, asked, |question| question.plain_answer())
}

/// How far a retry got.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// It completed, or moved on to other questions.
    Advanced,
    AskedAgain,
    ToolError,
    Refused,
}

fn step(asked: &Reply, reply: &Reply) -> Step {
    let keys =
        |reply: &Reply| input_requests(reply.result()).map(|(key, _)| key.to_owned()).collect::<Vec<_>>();
    match Outcome::of(reply) {
        Outcome::Result if needs_input(reply.result()) && keys(reply) == keys(asked) => Step::AskedAgain,
        Outcome::Result => Step::Advanced,
        Outcome::ToolError => Step::ToolError,
        _ => Step::Refused,
    }
}

/// A new call and a proper retry of it, to compare others with.
async fn usual_step(s: &Server, tool: &Tool) -> Verdict<Step> {
    let asked = ask(tool.call(s)).await?;
    match step(&asked, &retry(s, &asked).send().await?) {
        Step::Refused => skip(format!("{tool} refuses even a proper retry")),
        step => Ok(step),
    }
}

async fn abandoned_calls(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = one_asking(&survey)?;
    for abandoned in 1..=20 {
        let what = "calls that asked for input and were never retried";
        let reply = tool.call(s).send().await.map_err(|stop| stop.after(what))?;
        ensure(Outcome::of(&reply) == Outcome::Result, || {
            let got = if reply.is_result() { "a result with isError".into() } else { reply.to_string() };
            // It could also be a limit on the rate of calls.
            let violation = tool.violation(&reply, format!("after {what}, a new call of {tool} got {got}"));
            if abandoned > 3 { violation.mild() } else { violation.tentative() }
        })?;
    }
    Ok(())
}

async fn retry_with_an_extra_answer(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = one_asking(&survey)?;
    let (usual, asked) = (usual_step(s, tool).await?, ask(tool.call(s)).await?);
    let extra = |message: &mut Value| {
        message["params"]["inputResponses"]["caliper-extra"] = json!({"action": "decline"})
    };
    let reply = retry(s, &asked).edit(extra).send().await?;
    ensure(step(&asked, &reply) == usual, || {
        tool.violation(
            &reply,
            format!("an answer that was not asked for changed the outcome of {tool} to {reply}"),
        )
    })
}

async fn retry_without_the_answers(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = one_asking(&survey)?;
    let asked = ask(tool.call(s)).await?;
    let reply = retry(s, &asked).param("inputResponses", json!({})).send().await?;
    ensure(Outcome::of(&reply) == Outcome::Result, || {
        tool.violation(
            &reply,
            format!("a retry of {tool} with its answers left out failed, and did not ask again"),
        )
    })
}

async fn retry_with_junk(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = one_asking(&survey)?;
    for (flaw, junk) in [("a string for inputResponses", None), ("a number for each answer", Some(json!(42)))]
    {
        let (what, asked) = (format!("a retry with {flaw}"), ask(tool.call(s)).await?);
        if input_requests(asked.result()).next().is_none() {
            return skip(format!("{tool} asks no question"));
        }
        let request = match junk {
            Some(junk) => answers::retry(s, &asked, |_| junk.clone()),
            None => retry(s, &asked).param("inputResponses", "junk"),
        };
        let reply = request.unlawful().send().await.map_err(|stop| stop.after(&what))?;
        ensure(!is_success(&reply), || {
            tool.violation(&reply, format!("the tool {tool} succeeded on {what}"))
        })?;
    }
    Ok(())
}

/// A call that gave state, provided that a retry needs that state. One that is ignored cannot be abused.
async fn ask_with_state(s: &Server, tool: &Tool) -> Verdict<(Reply, String)> {
    let asked = ask(tool.call(s)).await?;
    let Some(state) = asked.result().get("requestState").as_str().map(String::from) else {
        return skip(format!("{tool} gives no requestState"));
    };
    let stateless = |message: &mut Value| {
        drop(message["params"].as_object_mut().map(|params| params.remove("requestState")))
    };
    let without = retry(s, &asked).edit(stateless).unlawful().send().await?;
    if step(&asked, &without) == Step::Advanced && !tool.is_hinted(Hint::Sensitive) {
        return skip(format!("{tool} does as well without its requestState"));
    }
    Ok((asked, state))
}

async fn retry_with_altered_state(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = one_asking(&survey)?;
    let (asked, state) = ask_with_state(s, tool).await?;
    let chars: Vec<_> = state.chars().collect();
    let flip = |(index, c): (usize, &char)| match index == chars.len() / 2 {
        true if *c == 'A' => 'B',
        true => 'A',
        false => *c,
    };
    let altered = [
        ("one character changed", chars.iter().enumerate().map(flip).collect()),
        ("its second half cut off", chars[..chars.len() / 2].iter().collect()),
        ("junk in its place", "caliper junk".to_owned()),
    ];
    for (how, altered) in altered.into_iter().filter(|(_, altered)| *altered != state) {
        let what = format!("a requestState with {how}");
        let reply = retry(s, &asked)
            .param("requestState", altered)
            .unlawful()
            .send()
            .await
            .map_err(|stop| stop.after(&what))?;
        ensure(step(&asked, &reply) != Step::Advanced, || {
            let violation = tool.violation(&reply, format!("the tool {tool} accepted {what}"));
            // State on which nothing depends need not be protected.
            if tool.is_hinted(Hint::Sensitive) { violation } else { violation.mild() }
        })?;
    }
    Ok(())
}

async fn retry_with_state_of_another_call(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = one_asking(&survey)?;
    let (asked, _) = ask_with_state(s, tool).await?;
    let variants =
        tool.values.iter().flat_map(|values| values.boundaries()).filter(|a| !crate::values::is_extreme(a));
    let gave_state =
        |other: &Tool| other.reply.as_ref().is_some_and(|r| r.result().get("requestState").exists());
    let others = asking(&survey).into_iter().filter(|other| other.name != tool.name && gave_state(other));
    let others = others.map(|other| other.call(s));
    let mut verdict =
        skip(format!("it needs a second tool that asks for input, or an argument of {tool} to vary"));
    for call in variants.take(1).map(|arguments| tool.call_with(s, arguments)).chain(others.take(1)) {
        let Some(state) = call.send().await?.result().get("requestState").as_str().map(String::from) else {
            continue;
        };
        let reply = retry(s, &asked).param("requestState", state).unlawful().send().await?;
        verdict = Ok(ensure(step(&asked, &reply) != Step::Advanced, || {
            tool.violation(&reply, format!("the tool {tool} accepted the requestState of another call"))
        })?);
    }
    verdict
}

async fn retry_as_a_stranger(s: &Server) -> Verdict {
    let (stranger, survey) = (Stranger::of(s)?, survey::of(s).await?);
    let tool = one_asking(&survey)?;
    let (theirs, (asked, _)) = (stranger.connect(s).await?, ask_with_state(s, tool).await?);
    let reply = stranger.sends(retry(&theirs, &asked)).send().await?;
    ensure(step(&asked, &reply) != Step::Advanced, || {
        tool.violation(&reply, format!("{tool} went on with a requestState that was issued to another user"))
    })
}

async fn retry_twice(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = survey.find(Hint::OneTime)?;
    let asked = ask(tool.call(s)).await?;
    // State is redeemed only by consent, and the user has asked for this call.
    let redeem = || answers::retry(s, &asked, |question| question.consent());
    if !is_success(&redeem().send().await?) {
        return skip(format!("{tool} did not complete on its first retry"));
    }
    let again = redeem().unlawful().send().await?;
    ensure(!is_success(&again), || {
        tool.violation(&again, format!("the tool {tool} accepted one requestState twice"))
    })
}

async fn retry_too_late(s: &Server) -> Verdict {
    let Some(lifetime) = s.run().options.settings.timeouts.request_state else {
        return skip("it needs timeouts.request-state in caliper.toml, and waits for that long");
    };
    let survey = survey::of(s).await?;
    let tool = one_asking(&survey)?;
    let (asked, _) = ask_with_state(s, tool).await?;
    tokio::time::sleep(super::timeouts::overdue(lifetime)).await;
    let reply = retry(s, &asked).send().await?;
    ensure(step(&asked, &reply) != Step::Advanced, || {
        tool.violation(&reply, format!("the tool {tool} accepted a requestState older than {lifetime:?}"))
    })
}

async fn continue_on_another_connection(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let mut paged = Vec::new();
    for list in List::ALL {
        paged.extend((list.listing(s).await?.pages.len() > 1).then_some(list));
    }
    let tool = one_asking(&survey).ok();
    if paged.is_empty() && tool.is_none() {
        return skip("it needs a list with two pages, or a tool that asks for input");
    }
    let mut cursors = Vec::new();
    for list in paged {
        cursors.push((list, list.page(s, None).send().await?));
    }
    let question = match tool {
        Some(tool) => Some((tool, usual_step(s, tool).await?, ask(tool.call(s)).await?)),
        None => None,
    };
    let other = &s.another().await?;
    let only_here = |what: String, reply: &Reply| {
        reply.violation(format!("{what} works only on the connection that it came from"))
    };
    for (list, first) in cursors {
        let reply = list.page(other, first.result().get("nextCursor").as_str()).send().await?;
        ensure(reply.is_result(), || {
            only_here(format!("a cursor of {}", list.method()), &reply).key(list.method().as_str())
        })?;
    }
    let Some((tool, usual, asked)) = question else { return Ok(()) };
    let reply = retry(other, &asked).send().await?;
    ensure(step(&asked, &reply) == usual, || only_here(format!("a retry of {tool}"), &reply).key(&*tool.name))
}
