//! Which stream each message goes to.

use std::collections::VecDeque;

use futures_util::future::try_join;
use mcp_caliper_harness::wire::Ticket;

use super::common::*;
use crate::survey::Hint;

const RELATED: [Req; 2] = [http::STREAM_RELATED_LEGACY, http::STREAM_RELATED];
const REMEMBERED: usize = 64;

pub fn register(suite: &mut Suite) {
    suite
        .rule(RELATED, Reads::Http, HttpRule(stream_keeps_to_its_request))
        .needs("a tool that reports progress");
    suite
        .rule([http::GET_NO_RESPONSES, http::GET_STREAM_UNRELATED], Reads::Http, Listening(false))
        .needs("a GET stream, and a tool that reports progress");
    suite.rule(http::NO_BROADCAST, Reads::Http, Recent::default());
    suite.server(RELATED, two_calls_with_progress).alone();
    suite.server(http::NO_BROADCAST, two_get_streams).alone();
}

fn asked_for(progress: &Message, request: &Message) -> bool {
    let token = Id::of(progress.params().get(meta_key::PROGRESS_TOKEN));
    token.is_some() && token == Id::of(request.meta().get(meta_key::PROGRESS_TOKEN))
}

fn is_for_a_running_request(progress: &Message, talk: &Conversation) -> bool {
    progress.is(Method::Progress)
        && talk.all_pending(Role::Client).any(|request| asked_for(progress, request))
}

fn stream_keeps_to_its_request(exchange: &Exchange, step: Step, talk: &Conversation, out: &mut Checks) {
    let Step::Message(message) = step else { return };
    if message.is_response() || !exchange.stamp.lawful || exchange.requests().next().is_none() {
        return;
    }
    let is_listen = exchange.requests().any(|request| request.is(Method::Listen));
    if message.is(Method::Progress) && exchange.requests().any(|request| asked_for(message, request)) {
        out.pass(RELATED);
    } else if is_for_a_running_request(message, talk) {
        out.fail(
            RELATED,
            Violation::new("the progress of one request came on the stream of another").key("progress"),
        );
    } else if !is_listen && message.meta().get(meta_key::SUBSCRIPTION_ID).exists() {
        let violation =
            Violation::new("a notification of a subscription came on the stream of another request");
        out.fail(http::STREAM_RELATED, violation.key("subscription"));
    }
}

/// Whether a GET stream has been opened.
#[derive(Clone)]
struct Listening(bool);

impl Rule for Listening {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, talk: &Conversation, out: &mut Checks) {
        let is_get = exchange.is(Verb::GET) && !exchange.is_resumption() && exchange.is_stream();
        self.0 |= is_get;
        let (Step::Message(message), true) = (step, self.0) else { return };
        if message.is_response() {
            out.check(
                http::GET_NO_RESPONSES,
                !is_get,
                || "a response came on a GET stream that resumes nothing",
            );
        } else if is_for_a_running_request(message, talk) {
            out.check(
                http::GET_STREAM_UNRELATED,
                !is_get,
                || "the progress of a running request came on the GET stream",
            );
        }
    }
}

/// The latest messages that a server has no reason to send twice, each with its stream and whether that is a GET.
#[derive(Clone, Default)]
struct Recent(VecDeque<(Rc<Message>, Option<Ticket>, bool)>);

impl Rule for Recent {
    fn see_http(&mut self, exchange: &Rc<Exchange>, step: Step, _: &Conversation, out: &mut Checks) {
        let Step::Message(message) = step else { return };
        if exchange.is_resumption()
            || !(message.is_request() || message.is(Method::Progress))
            || message.text().len() > 4096
        {
            return;
        }
        let (stream, is_get) = (exchange.stamp.ticket, exchange.is(Verb::GET));
        // Two POST streams may well carry equal messages, each for its own request.
        let is_twin = |(earlier, on, was_get): &(Rc<Message>, _, bool)| {
            *on != stream && (is_get || *was_get) && earlier.text() == message.text()
        };
        if self.0.iter().any(is_twin) {
            out.fail(
                http::NO_BROADCAST,
                format!("one {:.60} came on two streams", message.method_name().unwrap_or_default()),
            );
        }
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back((message.clone(), stream, is_get));
    }
}

/// Gives the rules two streams, and in 2026-07-28 a subscription, to tell apart.
async fn two_calls_with_progress(s: &Server) -> Verdict {
    let survey = survey_of(s).await?;
    let (tool, seen) = (progressing(&survey)?, s.watch());
    let _subscription =
        s.revision().is_stateless().then(|| super::streams::listen(s).and_then(Request::start));
    let call = |token| call_with_progress(s, tool, token).send();
    try_join(call("first-stream"), call("second-stream")).await?;
    if seen.of(Method::Progress).is_empty() {
        skip(format!("{tool} reported no progress this time"))
    } else {
        Ok(())
    }
}

async fn two_get_streams(s: &Server) -> Verdict {
    s.barrier().await?;
    let Some(first) = s.http()?.listening().filter(|stream| stream.is_stream()) else {
        return skip("the server offers no GET stream");
    };
    let second = s.http_request(Verb::GET, Overrides::default())?;
    if !s.head_of(&second).await?.is_stream() {
        return Ok(());
    }
    let survey = survey_of(s).await?;
    let hints =
        [Hint::ChangesTools, Hint::ChangesPrompts, Hint::ChangesResources, Hint::Logs, Hint::Progress];
    let tool = hints.into_iter().find_map(|hint| survey.all(hint).next());
    let tool = tool.ok_or_else(|| survey.lacks("makes the server send a notification"))?;
    s.settle().await?;
    let before = [&first, &second].map(|stream| stream.events().len());
    // Twice, so that a toggle is left as it was, and so that chance cannot deal both streams the same.
    for token in ["first-broadcast", "second-broadcast"] {
        call_with_progress(s, tool, token).send().await?;
    }
    s.settle().await?;
    let since = |stream: &Exchange, start: usize| -> Vec<_> {
        stream.events()[start..].iter().filter_map(|arrival| arrival.event.payload().cloned()).collect()
    };
    let (on_first, on_second) = (since(&first, before[0]), since(&second, before[1]));
    if on_first.len() < 2 || on_first != on_second {
        return Ok(());
    }
    // A server that deals its messages in turn now has only one stream for all of them.
    second.abandon();
    s.settle().await?;
    let alone = first.events().len();
    for token in ["first-control", "second-control"] {
        call_with_progress(s, tool, token).send().await?;
    }
    s.settle().await?;
    ensure(since(&first, alone).len() > on_first.len(), || {
        about(
            &second,
            format!("two GET streams of one session each got the same {} messages", on_first.len()),
        )
    })
}
