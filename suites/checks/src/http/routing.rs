//! Which stream each message goes to.

use futures_util::future::try_join;

use crate::common::http::*;

const RELATED: [Req; 2] = [http::STREAM_RELATED_LEGACY, http::STREAM_RELATED];

pub fn register(suite: &mut Suite) {
    suite
        .rule(RELATED, Reads::Http, HttpRule(stream_keeps_to_its_request))
        .needs("a tool that reports progress");
    suite
        .rule([http::GET_NO_RESPONSES, http::GET_STREAM_UNRELATED], Reads::Http, Listening(false))
        .needs("a GET stream, and a tool that reports progress");
    suite.server(RELATED, two_calls_with_progress).alone();
}

pub fn asked_for(progress: &Message, request: &Message) -> bool {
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
    let subscription = Id::of(message.meta().get(meta_key::SUBSCRIPTION_ID));
    // The checks of subscriptions report what a listen's stream carries, and what outlives a listen.
    if is_listen || subscription.as_ref().is_some_and(|id| talk.is_cancelled(Role::Client, id)) {
        return;
    }
    if message.is(Method::Progress) && exchange.requests().any(|request| asked_for(message, request)) {
        out.pass(RELATED);
    } else if is_for_a_running_request(message, talk) {
        out.fail(
            RELATED,
            Violation::new("the progress of one request came on the stream of another").key("progress"),
        );
    } else if subscription.is_some() {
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

/// Gives the rules two streams, and in 2026-07-28 a subscription, to tell apart.
async fn two_calls_with_progress(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = progressing(&survey)?;
    let _subscription =
        s.revision().is_stateless().then(|| subscribe::server::listen(s).and_then(Request::start));
    let call = |token| call_with_progress(s, tool, token).send();
    try_join(call("first-stream"), call("second-stream")).await?;
    skip(format!("{tool} reported no progress on the stream of its call"))
}
