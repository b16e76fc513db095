//! Retrying a request that asked for input: late, never, or with too much, too little or junk.

use super::askers::{self, Asker, Ending, Proper, Step, judge_each, questions_of, send_plainly, state_of};
use crate::common::answers::{self, input_requests, needs_input};
use crate::common::survey::Outcome;
use crate::prelude::*;

/// How many requests are left without a retry, and how many of them no limit can excuse.
const ABANDONED: usize = 20;
const FEW: usize = 3;

pub fn register(suite: &mut Suite) {
    // Other calls would confuse a server that has one place for state before the scenario does.
    suite.server(mrtr::RETRY_RESUMES, proper_retries).alone();
    suite.server(mrtr::NO_RETRY_ASSUMED, abandoned_calls);
    suite.server(mrtr::EXTRA_RESPONSES_IGNORED, retry_with_an_extra_answer);
    suite.server(mrtr::MISSING_INPUT_ASKED_AGAIN, retry_without_the_answers);
    suite.server(mrtr::RESPONSES_VALIDATED, retry_with_junk);
}

async fn proper_retries(s: &Server) -> Verdict {
    judge_each(s, mrtr::RETRY_RESUMES, async |s, asker| {
        let proper = asker.try_properly(s).await?;
        // A server may be right to refuse, or to insist, when the user declines or has no roots.
        let is_satisfying = questions_of(&proper.asked).all(|question| match question.method {
            Method::Elicit => question.is_form() && (proper.consents || proper.ending.step == Step::Advanced),
            method => method == Method::CreateMessage,
        });
        if proper.ending.step == Step::Refused {
            return knows_its_state(s, asker, &proper).await;
        }
        if is_satisfying {
            comes_to_an_end(s, asker, &proper).await?;
        }
        resumes_after_another(s, asker, &proper).await
    })
    .await
}

/// A refusal may be the handler's own, unless it is the one that state which was never issued gets.
async fn knows_its_state(s: &Server, asker: &Asker, proper: &Proper) -> Verdict {
    let message = proper.reply.error().get("message").as_str();
    let blames_the_state = message.is_some_and(|message| message.to_lowercase().contains("state"));
    if let Some(state) = state_of(&proper.asked).filter(|_| blames_the_state) {
        let unknown = proper.retry(s, &asker.ask(s).await?).param("requestState", format!("x{state}"));
        ensure(unknown.unlawful().send().await?.error_code() != proper.reply.error_code(), || {
            let message =
                format!("{asker} refuses its own requestState with {}, so it can never finish", proper.reply);
            asker.violation(&proper.reply, message).unconfirmed()
        })?;
    }
    skip(format!("{asker} refuses even a proper retry"))
}

/// A server that loses its state or our answers goes round in circles.
async fn comes_to_an_end(s: &Server, asker: &Asker, proper: &Proper) -> Verdict {
    let (mut reply, mut asked) = (proper.reply.clone(), Vec::new());
    for _ in 0..answers::MAX_ROUNDS {
        let is_answerable = |question: answers::Question| {
            // A loop of tool use has a requirement of its own.
            (question.method == Method::CreateMessage && !question.offers_tools())
                || (question.is_form() && proper.consents)
        };
        if questions_of(&reply).next().is_none() || !questions_of(&reply).all(is_answerable) {
            return Ok(());
        }
        asked.push(reply.result().get("inputRequests").to_value());
        reply = send_plainly(proper.retry(s, &reply)).await?;
    }
    ensure(!asked.contains(&reply.result().get("inputRequests").to_value()), || {
        let message = format!("{asker} still asks the same after {} valid answers", answers::MAX_ROUNDS);
        asker
            .violation(&reply, message)
            .remedy("read inputResponses, and carry earlier answers in requestState")
    })
}

pub async fn resumes_after_another(s: &Server, asker: &Asker, proper: &Proper) -> Verdict {
    skip_if(proper.ending.step == Step::AskedAgain, format!("{asker} asks again after a proper retry"))?;
    let asked = asker.ask(s).await?;
    let other = send_plainly(asker.varied(s).unwrap_or_else(|| asker.request(s))).await?;
    let reply = send_plainly(proper.retry(s, &asked)).await?;
    let ending = Ending::of(&asked, &reply);
    if ending == proper.ending {
        return Ok(());
    }
    let got = match ending.step {
        step if step == proper.ending.step && !proper.is_repeatable(s, asker).await? => return Ok(()),
        step if step == proper.ending.step => "another result than it gets by itself".into(),
        Step::AskedAgain => "the same question again".into(),
        Step::ToolError => "a result with isError".into(),
        _ => reply.to_string(),
    };
    let message = format!("a retry of {asker} got {got}, once a second such request had come between");
    let evidence = [asked.evidence(), other.evidence(), reply.evidence()].concat();
    let violation = Violation { evidence, ..asker.violation(&reply, message) };
    fail(violation.remedy("keep what a retry needs in its requestState, not in the server").unconfirmed())
}

async fn abandoned_calls(s: &Server) -> Verdict {
    const WHAT: &str = "requests that asked for input and were never retried";
    let askers = askers::all(s).await?;
    let asker = askers.first().or_skip("no request asks for input")?;
    let mut abandoned = vec![asker.first.clone()];
    let reply = loop {
        let reply = asker.request(s).send().await.map_err(|stop| stop.after(WHAT))?;
        match Outcome::of(&reply) {
            Outcome::Result if abandoned.len() == ABANDONED => return Ok(()),
            Outcome::Result => abandoned.push(reply),
            _ => break reply,
        }
    };
    let got = if reply.is_result() { "a result with isError".into() } else { reply.to_string() };
    let violation = asker.violation(&reply, format!("after {WHAT}, {asker} answered a new one with {got}"));
    // If the retries set it free, then it was waiting for them, and not limiting our rate.
    let count = abandoned.len();
    for asked in abandoned {
        answers::follow(s, asked).await?;
    }
    let was_waiting = Outcome::of(&asker.request(s).send().await?) == Outcome::Result;
    // Only a new process has nothing left open by other scenarios.
    if !was_waiting && s.timing.confirming && s.transport() == Transport::Stdio {
        return skip(format!("{asker} got {got} whether or not earlier requests were retried"));
    }
    fail(violation.unconfirmed().warn_only_if(!was_waiting || count > FEW))
}

async fn retry_with_an_extra_answer(s: &Server) -> Verdict {
    judge_each(s, mrtr::EXTRA_RESPONSES_IGNORED, async |s, asker| {
        let (proper, asked) = (asker.control(s).await?, asker.ask(s).await?);
        let extra = |message: &mut Value| {
            message["params"]["inputResponses"]["caliper-extra"] = json!({"action": "decline"})
        };
        let reply = proper.retry(s, &asked).edit(extra).send().await?;
        ensure(Ending::of(&asked, &reply).step == proper.ending.step, || {
            let message =
                format!("an answer that was not asked for changed the outcome of {asker} to {reply}");
            asker.violation(&reply, message).unconfirmed()
        })
    })
    .await
}

async fn retry_without_the_answers(s: &Server) -> Verdict {
    judge_each(s, mrtr::MISSING_INPUT_ASKED_AGAIN, async |s, asker| {
        let keys: Vec<_> = input_requests(asker.first.result()).map(|(key, _)| key).collect();
        let last = keys.last().or_skip(format!("{asker} asks no question"))?;
        let proper = asker.control(s).await?;
        let omissions = [("its answers", None), ("one of its answers", Some(*last))];
        for (what, only) in omissions.into_iter().take(keys.len()) {
            let asked = asker.ask(s).await?;
            let omit = |message: &mut Value| {
                if let Some(answers) = message["params"]["inputResponses"].as_object_mut() {
                    answers.retain(|key, _| only.is_some_and(|only| key != only));
                }
            };
            let reply = proper.retry(s, &asked).edit(omit).send().await?;
            if Outcome::of(&reply) == Outcome::Result {
                continue;
            }
            if Ending::of(&asked, &reply) == proper.ending && (proper.consents || !asker.elicits()) {
                return skip(format!("{asker} fails with its answers as without"));
            }
            let message = format!("a retry of {asker} with {what} left out failed, and did not ask again");
            return fail(asker.violation(&reply, message).unconfirmed());
        }
        Ok(())
    })
    .await
}

async fn retry_with_junk(s: &Server) -> Verdict {
    judge_each(s, mrtr::RESPONSES_VALIDATED, async |s, asker| {
        skip_if(questions_of(&asker.first).next().is_none(), format!("{asker} asks no question"))?;
        let proper = asker.control(s).await?;
        let mut verdict = skip(format!("{asker} ends the same with junk as with valid answers"));
        for (flaw, junk) in [("a string for inputResponses", None), ("a number for each answer", Some(42))] {
            let (what, asked) = (format!("a retry with {flaw}"), asker.ask(s).await?);
            let request = match junk {
                Some(junk) => answers::retry(s, &asked, |_| junk.into()),
                None => proper.retry(s, &asked).param("inputResponses", "junk"),
            };
            let reply = request.unlawful().send().await.map_err(|stop| stop.after(&what))?;
            ensure(reply.error_code() != Some(code::INTERNAL_ERROR), || {
                asker.violation(
                    &reply,
                    format!("{what} got {reply}, which blames the server for the client's mistake"),
                )
            })?;
            match proper.turned_away(&asked, &reply) {
                Some(false) if !needs_input(reply.result()) => {
                    return fail(asker.violation(&reply, format!("{asker} succeeded on {what}")));
                }
                Some(true) => verdict = Ok(()),
                _ => {}
            }
        }
        verdict
    })
    .await
}
