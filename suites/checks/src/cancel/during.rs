//! Cancelling a call while it runs.
//!
//! A server may ignore the cancellation of work that cannot be stopped. So a response only warns, unless the
//! user has hinted that the tool can be cancelled, or it was seen to honour another cancellation.

use engine::connection::Watch;
use futures_util::future::try_join;

use crate::common::survey::Outcome;
use crate::prelude::*;

const NO_RESPONSE: [Req; 3] = [cancel::NO_RESPONSE, cancel::HTTP_DISCONNECT, cancel::NO_RESPONSE_LEGACY];
/// What was sent this soon after the server had read the cancellation may have been on its way already.
const IN_FLIGHT: Duration = Duration::from_millis(20);

pub fn register(suite: &mut Suite) {
    suite.server(NO_RESPONSE, cancel_running_calls).also(cancel::RECEIVER_STOPS).fresh();
}

/// What became of a cancelled call.
enum Fate {
    /// It ended before the server can have seen the cancellation, or may have begun after.
    Crossed,
    Silent,
    /// The server took note, and said so in a response.
    Acknowledged(Reply),
    RanOn(Reply),
}

async fn cancel_running_calls(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = survey.all(Hint::Slow).filter(|tool| !tool.asks() && !tool.changes_something());
    let tool = tool.min_by_key(|tool| {
        (!tool.is_hinted(Hint::Slow), tool.outcome != Outcome::Result, !tool.does(Hint::Progress))
    });
    let tool = tool.ok_or_else(|| survey.lacks(Hint::Slow.description()))?;
    if s.revision().is_stateless() && s.transport() == Transport::Http && !tool.does(Hint::Progress) {
        // Nothing can arrive on a stream that we have closed, so only progress elsewhere could show a breach.
        return Err(survey.lacks("is slow and reports progress"));
    }
    // An id may be used only once in a session, and another scenario has some of these.
    let s = &s.another().await?;
    let watch = s.watch();
    let ids = [json!(7), json!(0), json!("call-a"), json!("8"), json!(""), json!(-1)];
    let start =
        |(nth, id)| tool.call(s).id(id).meta(meta_key::PROGRESS_TOKEN, format!("cancelled-{nth}")).start();
    let mut calls: Vec<_> = ids.into_iter().enumerate().map(start).collect::<Verdict<_>>()?;
    // The one that is not cancelled shows when the others would have ended.
    let mut control = tool.call(s).start()?;
    let arrived = await_arrival(s, &calls, tool).await?;
    calls.iter().try_for_each(Pending::cancel)?;
    let fence = s.barrier().await?.response.map_or(Duration::ZERO, |response| response.stamp.at) + IN_FLIGHT;
    let limit = if tool.outcome == Outcome::Unfinished { Timing::QUICK_TOOL } else { s.timing.timeout };
    let ended = control.within(limit).await.map_err(|stop| stop.after("cancellations of running calls"))?;
    s.settle().await?;

    let mut fates = Vec::new();
    // Some servers send the head of a response only with the result, and then no call is known to have arrived.
    let is_order_known = arrived.contains(&true);
    for (call, has_arrived) in calls.iter_mut().zip(arrived) {
        let may_be_overtaken = is_order_known && !has_arrived;
        fates.push(if may_be_overtaken { Fate::Crossed } else { fate(call, fence, tool).await? });
    }
    let honoured_one = fates.iter().any(|fate| matches!(fate, Fate::Silent | Fate::Acknowledged(_)));
    let would_have_answered =
        ended.as_ref().and_then(|reply| reply.response.as_ref()).is_some_and(|r| r.stamp.at > fence);
    for (call, fate) in calls.iter().zip(fates) {
        let id = call.id();
        let breach = |reply: &Reply, what: String| {
            let cancellation = watch
                .all()
                .into_iter()
                .find(|m| m.is(Method::Cancelled) && Id::of(m.params().get("requestId")) == Some(call.id()));
            let evidence = [reply.request(), cancellation.as_ref(), reply.response.as_ref()];
            Violation::new(format!("request {id}, a call of {tool}, was cancelled {what}"))
                .key(format!("id {id}"))
                .showing(evidence.into_iter().flatten().map(|m| m.quote()))
        };
        match &fate {
            Fate::Silent if would_have_answered => s.record(NO_RESPONSE, Ok(()))?,
            Fate::Acknowledged(reply) => {
                s.record(NO_RESPONSE, fail(breach(reply, format!("and then got {reply} in response"))))?
            }
            // If the tool is quick after all, a late result was only held up on its way.
            Fate::RanOn(reply) if would_have_answered || ended.is_none() => {
                let mut violation = breach(reply, "while it ran, yet its result was still sent".into());
                violation.warn_only = !honoured_one && !tool.is_hinted(Hint::Slow);
                // Only on one ordered stream did all the cancellations surely arrive together.
                let is_proven = violation.warn_only || (honoured_one && s.transport() == Transport::Stdio);
                violation.unconfirmed = !(is_order_known && is_proven);
                s.record(NO_RESPONSE, fail(violation))?;
            }
            _ => {}
        }
        if matches!(fate, Fate::Silent | Fate::Acknowledged(_)) && tool.does(Hint::Progress) {
            judge_progress(s, tool, call, &watch, fence, is_order_known)?;
        }
    }
    match ended {
        None if tool.outcome != Outcome::Unfinished => {
            control.reply().await.map(drop).map_err(|stop| stop.after("cancellations of other calls"))
        }
        None => {
            skip(format!("{tool} runs too long to see its end; caliper.toml can give it other arguments"))
        }
        Some(_) => {
            skip(format!("{tool} ended too soon to be cancelled; caliper.toml can give it other arguments"))
        }
    }
}

/// Tells for each call whether the server is known to have it. On HTTP, a barrier or a cancellation can overtake it.
async fn await_arrival(s: &Server, calls: &[Pending<'_>], tool: &Tool) -> Verdict<Vec<bool>> {
    let exchanges: Vec<_> = calls.iter().map(Pending::exchange).collect();
    let heads = exchanges.iter().flatten().map(|exchange| s.awaits_head(exchange, tool.took / 4));
    try_join(s.barrier(), try_join_all(heads)).await?;
    Ok(exchanges
        .iter()
        .map(|exchange| exchange.as_deref().is_none_or(|it| it.response().is_some()))
        .collect())
}

async fn fate(call: &mut Pending<'_>, fence: Duration, tool: &Tool) -> Verdict<Fate> {
    let reply = call.within(Duration::ZERO).await?;
    let Some((at, reply)) = reply.and_then(|reply| Some((reply.response.as_ref()?.stamp.at, reply))) else {
        return Ok(Fate::Silent);
    };
    let says_so = format!("{:.200} {:.200}", reply.error(), reply.result().get("content")).to_lowercase();
    Ok(match Outcome::of(&reply) {
        outcome if outcome != tool.outcome && (says_so.contains("cancel") || says_so.contains("abort")) => {
            Fate::Acknowledged(reply)
        }
        _ if at > fence => Fate::RanOn(reply),
        _ => Fate::Crossed,
    })
}

/// One late notification may be the step that was under way. More show that the work went on.
fn judge_progress(
    s: &Server,
    tool: &Tool,
    call: &Pending,
    watch: &Watch,
    fence: Duration,
    is_order_known: bool,
) -> Verdict {
    let token = call.request().and_then(|request| Id::of(request.meta().get(meta_key::PROGRESS_TOKEN)));
    let is_late = |m: &Message| {
        m.is(Method::Progress)
            && m.stamp.at > fence
            && Id::of(m.params().get(meta_key::PROGRESS_TOKEN)) == token
    };
    let late: Vec<Rc<Message>> = watch.received(is_late);
    let went_on = || {
        let message = format!(
            "a call of {tool} was cancelled, yet {} more progress notifications came for it",
            late.len()
        );
        let evidence = call.request().into_iter().chain(late.last()).map(|m| m.quote());
        Violation::new(message)
            .key(&*tool.name)
            .showing(evidence)
            .remedy("stop the work when the request's cancellation signal fires")
    };
    // What comes on a resumed stream may have been sent long before.
    let may_be_replayed = call.exchange().is_some_and(|it| it.is_stream() && it.end().is_some());
    // 2026-07-28 forbids any further message, where the older text only asks for the work to stop.
    match s.revision().is_stateless() && late.len() > 1 {
        true => s.record(NO_RESPONSE, fail(went_on().unconfirmed())),
        false => s.record(
            cancel::RECEIVER_STOPS,
            ensure(late.len() <= 1, || Violation {
                unconfirmed: !is_order_known || may_be_replayed,
                ..went_on()
            }),
        ),
    }
}
