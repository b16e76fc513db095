//! A stateless server keeps nothing from one request or connection to the next.

use crate::common::requests::{control, ordinary};
use crate::mrtr::askers::{self, Ending, Step};
use crate::mrtr::server::resumes_after_another;
use crate::prelude::*;
use crate::version::server::same_as_control;

pub fn register(suite: &mut Suite) {
    suite.server(lifecycle::STATELESS_CONTEXT, request_without_discovery).own_opening();
    suite.server(lifecycle::STATELESS_INTERLEAVE, interleaved_clients).alone();
    suite.server(lifecycle::NO_CONNECTION_AFFINITY, continue_on_another_connection).closes();
    suite.server(lifecycle::EXPLICIT_STATE_HANDLE, state_without_a_handle).fresh().disturbs();
}

async fn request_without_discovery(s: &Server) -> Verdict {
    let fresh = s.unopened(s.revision()).await?;
    let first = ordinary(s, &fresh).send().await?;
    if !first.is_result() {
        fresh.open_as_before().await?;
        control(s, &fresh).await?;
    }
    first.expect_result("a first request with no server/discover before it").map(drop)
}

async fn interleaved_clients(s: &Server) -> Verdict {
    let amid_others = async || {
        let other = |n: u8| {
            let info = json!({"name": "mcp-caliper", "version": format!("{n}.0.0")});
            ordinary(s, s)
                .meta(meta_key::CLIENT_INFO, info)
                .meta(meta_key::CLIENT_CAPABILITIES, json!({}))
                .start()
        };
        let (before, ours, after) = (other(1)?, ordinary(s, s).start()?, other(2)?);
        before.reply().await.and(after.reply().await).and(ours.reply().await)
    };
    same_as_control(s, "a request sent between those of other clients", amid_others).await
}

async fn continue_on_another_connection(s: &Server) -> Verdict {
    let askers = match askers::all(s).await {
        Err(Stop::Skip(_)) => Default::default(),
        found => found?,
    };
    let mut cursors = Vec::new();
    for list in List::ALL {
        if list.listing(s).await?.pages.len() > 1 {
            cursors.push((list, list.page(s, None).send().await?));
        }
    }
    let mut begun = Vec::new();
    for asker in askers.iter() {
        match async { Ok((asker.control(s).await?, asker.ask(s).await?)) }.await {
            Ok((proper, asked)) if proper.ending.step != Step::AskedAgain => {
                begun.push((asker, proper, asked))
            }
            Err(lost @ Stop::Lost(_)) => return Err(lost),
            _ => {}
        }
    }
    if cursors.is_empty() && begun.is_empty() {
        return skip("it needs a list with two pages, or a tool that asks for input");
    }
    let other = &s.another().await?;
    let place = if s.transport() == Transport::Stdio { "in the process" } else { "on the connection" };
    for (list, first) in cursors {
        let reply = list.page(other, first.result().get("nextCursor").as_str()).send().await?;
        ensure(reply.is_result(), || {
            let method = list.method();
            reply
                .violation(format!("a cursor of {method} works only {place} that it came from"))
                .key(method.as_str())
        })?;
    }
    for (asker, proper, asked) in begun {
        let reply = proper.retry(other, &asked).send().await?;
        if Ending::of(&asked, &reply).step != proper.ending.step {
            // A server that cannot resume after other requests cannot do so here either.
            if resumes_after_another(other, asker, &proper).await.is_ok() {
                let message = format!("a retry of {asker} works only {place} that it came from");
                let remedy =
                    "keep what a retry needs in its requestState, sealed with a key that every process has";
                return fail(asker.violation(&reply, message).remedy(remedy));
            }
            return blocked_by(mrtr::RETRY_RESUMES);
        }
    }
    Ok(())
}

async fn state_without_a_handle(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let (setter, reader) = (survey.find(Hint::SetsState)?, survey.find(Hint::ReadsState)?);
    let read = async |on: &Server| reader.call(on).whole().send().await;
    let shown = |reply: &Reply| {
        [reply.result().get("content"), reply.result().get("structuredContent")].map(Json::to_value)
    };
    let used = s.another().await?;
    let before = shown(&read(&used).await?);
    setter.call(&used).send().await?;
    let here = read(&used).await?;
    let there = shown(&read(&s.another().await?).await?);
    if there != before && there != shown(&here) {
        return skip(format!("what {reader} returns differs even without a call of {setter}"));
    }
    ensure(shown(&here) == there, || {
        let message = format!("after a call of {setter}, what {reader} returns depends on the connection");
        reader.violation(&here, message).remedy("return a handle for the state, and take it as an argument")
    })
}
