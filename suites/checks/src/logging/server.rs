//! Logging: setting a level, and calling tools that log under it.

use super::per_request::{asked_level, too_late, unasked};
use super::rules::LEVELS;
use crate::prelude::*;
use crate::subscribe::filters::every_list;
use crate::subscribe::listening::Listening;

/// The most tools that are tried at the lowest level, and the most that are then called at the others.
const MAX_TRIED: usize = 12;
const MAX_KEPT: usize = 3;
const MADE_UP: &str = "caliper-loud";
const UNDECLARED: &str = "the server does not declare logging";

pub fn register(suite: &mut Suite) {
    use logging::*;
    // One scenario sets all levels, as a server may keep a single level for every session.
    let others = [SET_LEVEL_ANSWERED, INVALID_LEVEL_CODE_LEGACY, ONLY_WHEN_REQUESTED, REQUEST_STREAM_ONLY];
    suite.server([LEVEL_RESPECTED, LEVEL_RESPECTED_LEGACY], log_under_each_level).also(others).alone();
    suite.server(INVALID_LEVEL_CODE, ask_for_a_made_up_level).also(LEVEL_ACCEPTED);
    suite.server(CAPABILITY_DECLARED, ask_for_undeclared_logs).only_in(Era::Stateless);
}

/// A request that runs none of the user's handlers.
fn plain_request(s: &Server) -> Request<'_> {
    let list = List::ALL.into_iter().find(|list| s.declares(list.capability()));
    list.map_or_else(|| s.cheap_request(), |list| list.page(s, None))
}

async fn ask_for_a_made_up_level(s: &Server) -> Verdict {
    skip_if(!s.declares("logging"), UNDECLARED)?;
    let control = plain_request(s).send().await?;
    skip_if(!control.is_result(), format!("even without a logLevel, the request got {control}"))?;
    for level in LEVELS {
        let reply = plain_request(s).meta(meta_key::LOG_LEVEL, level).send().await?;
        let what = format!("logging is declared, but a request with the logLevel {level}");
        s.record(logging::LEVEL_ACCEPTED, reply.expect_result(&what).map(drop))?;
    }
    let reply = plain_request(s).meta(meta_key::LOG_LEVEL, MADE_UP).unlawful().send().await?;
    reply.expect_error(code::INVALID_PARAMS, "a request with a made-up logLevel")
}

/// The survey asks only a server that declares logging. The rule judges whatever this draws from another.
async fn ask_for_undeclared_logs(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tools =
        survey.quick().filter(|tool| tool.read_only && !tool.is_open_world() && !s.declares("logging"));
    for tool in tools.take(MAX_TRIED) {
        survey::briefly(tool.call(s).meta(meta_key::LOG_LEVEL, "debug")).await?;
    }
    Err(survey.lacks(Hint::Logs.description()))
}

/// The rules judge each message. This adds the verdicts that rest on silence, or on one call at a time.
async fn log_under_each_level(s: &Server) -> Verdict {
    skip_if(!s.declares("logging"), UNDECLARED)?;
    let survey = survey::of(s).await?;
    let another = if has_unanswered_call_that_may_log(s) { Some(s.another().await?) } else { None };
    let s = another.as_ref().unwrap_or(s);
    let stateless = s.revision().is_stateless();
    let _listening = if stateless { Listening::if_accepted(s, every_list()).await? } else { None };
    let known = survey.all(Hint::Logs).filter(|tool| !tool.changes_something() && !tool.does(Hint::OneTime));
    // The survey set no level, so it has not seen a tool that logs only when one is set.
    let others = survey.quick().filter(|tool| tool.read_only && !tool.does(Hint::Logs));
    let tried: Vec<_> = known.chain(others).take(MAX_TRIED).collect();
    if !stateless {
        s.record(logging::SET_LEVEL_ANSWERED, set_each_level(s).await)?;
    }
    let Round { mut tools, logs, mut has_stragglers } = Round::under(s, Some("debug"), &tried).await?;
    if logs.is_empty() {
        return Err(survey.lacks(Hint::Logs.description()));
    }
    tools.truncate(MAX_KEPT);
    // A server that compares the names gets these wrong. The last shows a level that outlives its request.
    for level in ["warning", "error", "emergency", "debug"] {
        has_stragglers |= Round::under(s, Some(level), &tools).await?.has_stragglers;
    }
    if stateless {
        let verdict = match Round::under(s, None, &tools).await?.logs.first() {
            None => Ok(()),
            Some(_) if has_stragglers => blocked_by(logging::REQUEST_STREAM_ONLY),
            Some((request, log)) => fail(unasked(request.as_ref(), log).unconfirmed()),
        };
        // The rule says nothing on a pipe that has carried broken frames.
        let is_clear =
            verdict.is_ok() && s.transport() == Transport::Stdio && !has_unanswered_call_that_may_log(s);
        if let Some((_, log)) = logs.iter().find(|(request, _)| is_clear && request.is_none()) {
            s.record(logging::REQUEST_STREAM_ONLY, fail(too_late(&[], log)))?;
        }
        s.record(logging::ONLY_WHEN_REQUESTED, verdict)?;
    }
    // Only a message below the highest level could have been sent wrongly.
    match logs.iter().any(|(_, log)| log.params().get("level") != "emergency") {
        true => Ok(()),
        false => Err(survey.lacks("logs below the level emergency")),
    }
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

/// What came of a plain request and of calling each tool in turn, all under one level.
struct Round<'t> {
    /// Those that log.
    tools: Vec<&'t Tool>,
    /// Each message, with the request during which it came.
    logs: Vec<(Option<Rc<Message>>, Rc<Message>)>,
    /// Whether one came after the last response, or a call was left running.
    has_stragglers: bool,
}

impl<'t> Round<'t> {
    async fn under(s: &Server, level: Option<&str>, tools: &[&'t Tool]) -> Verdict<Self> {
        let stateless = s.revision().is_stateless();
        if let Some(level) = level.filter(|_| !stateless) {
            if !s.request(Method::SetLevel).param("level", level).send().await?.is_result() {
                return blocked_by(logging::SET_LEVEL_ANSWERED);
            }
            s.settle().await?;
        }
        let mut round = Self { tools: Vec::new(), logs: Vec::new(), has_stragglers: false };
        for tool in [None].into_iter().chain(tools.iter().copied().map(Some)) {
            let mut request = tool.map_or_else(|| plain_request(s), |tool| tool.call(s));
            if let Some(level) = level.filter(|_| stateless) {
                request = request.meta(meta_key::LOG_LEVEL, level);
            }
            let watch = s.watch();
            let reply =
                survey::briefly(request).await.map_err(|stop| stop.blaming(jsonrpc::REQUEST_ANSWERED))?;
            let (logs, request) = (watch.of(Method::Log), reply.as_ref().and_then(Reply::request));
            round.has_stragglers |= reply.is_none();
            round.tools.extend(tool.filter(|tool| tool.does(Hint::Logs) || !logs.is_empty()));
            round.logs.extend(logs.into_iter().map(|log| (request.cloned(), log)));
        }
        let watch = s.watch();
        s.settle().await?;
        let late = watch.of(Method::Log);
        if !late.is_empty() {
            round.has_stragglers = true;
            // Any of them may be the source.
            round.tools.extend(tools.iter().filter(|tool| !tool.does(Hint::Logs)));
        }
        round.logs.extend(late.into_iter().map(|log| (None, log)));
        Ok(round)
    }
}
