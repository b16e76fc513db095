//! Logging: setting a level, and calling tools that log under it.

mod rules;

use rules::{LEVELS, asked_level};

use super::subscriptions::{Listening, every_list};
use crate::catalog::List;
use crate::prelude::*;
use crate::survey::{self, Hint, Tool};

/// The most tools that are tried at the lowest level, and the most that are then called at the others.
const MAX_TRIED: usize = 12;
const MAX_KEPT: usize = 3;
const MADE_UP: &str = "caliper-loud";

pub(super) fn register(suite: &mut Suite) {
    use logging::*;
    rules::register(suite);
    // One scenario sets all levels, as a server may keep a single level for every session.
    let others = [SET_LEVEL_ANSWERED, INVALID_LEVEL_CODE_LEGACY, ONLY_WHEN_REQUESTED];
    suite.server([LEVEL_RESPECTED, LEVEL_RESPECTED_LEGACY], log_under_each_level).also(others).alone();
    suite.server(INVALID_LEVEL_CODE, ask_for_a_made_up_level);
}

fn declared(s: &Server) -> Verdict {
    if s.declares("logging") { Ok(()) } else { skip("the server does not declare logging") }
}

async fn ask_for_a_made_up_level(s: &Server) -> Verdict {
    declared(s)?;
    let list = List::ALL.into_iter().find(|list| s.declares(list.capability()));
    let request = list.map_or_else(|| s.cheap_request(), |list| list.page(s, None));
    let reply = request.meta(meta_key::LOG_LEVEL, MADE_UP).unlawful().send().await?;
    reply.expect_error(code::INVALID_PARAMS, "a request with a made-up logLevel")
}

/// The rules judge each message. This adds the passes that rest on silence.
async fn log_under_each_level(s: &Server) -> Verdict {
    declared(s)?;
    let survey = survey::of(s).await?;
    let another = if has_unanswered_call_that_may_log(s) { Some(s.another().await?) } else { None };
    let s = another.as_ref().unwrap_or(s);
    let stateless = s.revision().is_stateless();
    let _listening = if stateless { Listening::if_accepted(s, every_list()).await? } else { None };
    let known = survey.all(Hint::Logs).filter(|tool| !tool.changes_something() && !tool.does(Hint::OneTime));
    // The survey set no level, so it has not seen a tool that logs only when one is set.
    let others = survey.quick().filter(|tool| tool.read_only && !tool.does(Hint::Logs));
    let tried: Vec<_> = known.chain(others).take(MAX_TRIED).collect();
    if stateless {
        call_under(s, None, &tried).await?;
    } else {
        s.record(logging::SET_LEVEL_ANSWERED, set_each_level(s).await)?;
    }
    let mut logging_tools = call_under(s, Some("debug"), &tried).await?;
    logging_tools.truncate(MAX_KEPT);
    if logging_tools.is_empty() {
        return Err(survey.lacks(Hint::Logs.description()));
    }
    // A server that compares the names gets these wrong. The last shows a level that outlives its request.
    for level in ["warning", "error", "emergency", "debug"] {
        call_under(s, Some(level), &logging_tools).await?;
    }
    if stateless {
        call_under(s, None, &logging_tools).await?;
    }
    s.record(logging::ONLY_WHEN_REQUESTED, Ok(()))
}

/// On stdio such a call, which the survey has cancelled, could be the source of any log message from now on.
fn has_unanswered_call_that_may_log(s: &Server) -> bool {
    let talk = s.connection.talk();
    s.transport() == Transport::Stdio
        && talk.all_pending(Role::Client).any(|request| asked_level(request).is_some())
}

async fn set_each_level(s: &Server) -> Verdict {
    for level in LEVELS {
        let reply = s.request(Method::SetLevel).param("level", level).send().await?;
        reply.expect_result(&format!("logging is declared, but setting the level to {level}"))?;
    }
    let reply = s.request(Method::SetLevel).param("level", MADE_UP).unlawful().send().await?;
    s.record(
        logging::INVALID_LEVEL_CODE_LEGACY,
        reply.expect_error(code::INVALID_PARAMS, "setting a made-up level"),
    )
}

/// Calls each tool in turn, and gives those that logged.
async fn call_under<'t>(s: &Server, level: Option<&str>, tools: &[&'t Tool]) -> Verdict<Vec<&'t Tool>> {
    let stateless = s.revision().is_stateless();
    if let Some(level) = level.filter(|_| !stateless) {
        if !s.request(Method::SetLevel).param("level", level).send().await?.is_result() {
            return skip(format!("blocked by {}", logging::SET_LEVEL_ANSWERED.id));
        }
        s.settle().await?;
    }
    let mut logged = Vec::new();
    for tool in tools {
        let (watch, call) = (s.watch(), tool.call(s));
        let mut call = level
            .filter(|_| stateless)
            .into_iter()
            .fold(call, |call, level| call.meta(meta_key::LOG_LEVEL, level))
            .start()?;
        if call.within(survey::PATIENCE).await?.is_none() {
            call.cancel()?;
        }
        logged.extend((tool.does(Hint::Logs) || !watch.of(Method::Log).is_empty()).then_some(*tool));
    }
    s.settle().await?;
    Ok(logged)
}
