//! Subscriptions: `resources/subscribe` in the handshake era, and `subscriptions/listen` after it.

mod audience;
mod cancelled;
mod changes;
mod listening;
mod listens;
mod topics;
mod updates;

pub(super) use listening::Listening;
pub(super) use listens::tag_of;

use crate::inventory::List;
use crate::prelude::*;
use crate::survey::{self, Hint};
use cancelled::{Cancelled, ENDS};
use listening::Opening;

const NEVER_ENDED: &str = "the server never ended a subscription; allow a tool that does with --call";
const ENDED_BY_THE_SERVER: [Req; 2] = [subscribe::GRACEFUL_RESULT, subscribe::TEARDOWN_CANCELLED];
/// The most resources that are tried, in search of one that can be subscribed to.
const MAX_TRIED: usize = 5;

pub(super) fn register(suite: &mut Suite) {
    listens::register(suite);
    updates::register(suite);
    changes::register(suite);
    cancelled::register(suite);
    suite.server(subscribe::NO_REQUEST_SCOPED, progress_beside_a_listen);
    suite.server(resources::SUBSCRIBE_ANSWERED, subscribe_and_unsubscribe);
    suite.server(subscribe::ACK_FIRST, listen_with_each_filter);
    suite
        .server(subscribe::GRACEFUL_RESULT, listen_until_end_of_input)
        .also([subscribe::TEARDOWN_CANCELLED, subscribe::ENDS_WHEN_CANCELLED])
        .closes();
}

async fn subscribe_and_unsubscribe(s: &Server) -> Verdict {
    if !s.declares("resources.subscribe") {
        return skip("the server does not declare resources.subscribe");
    }
    let listing = List::Resources.listing(s).await?;
    let mut verdict = skip("the server lists no resource");
    for (uri, _) in listing.sample(MAX_TRIED) {
        let reply = s.request(Method::Subscribe).param("uri", uri).send().await?;
        if reply.is_result() {
            let reply = s.request(Method::Unsubscribe).param("uri", uri).send().await?;
            return reply
                .expect_result("resources/unsubscribe, for a resource that was subscribed to,")
                .map(drop);
        }
        ensure(reply.error_code() != Some(code::METHOD_NOT_FOUND), || {
            format!("resources.subscribe is declared, but resources/subscribe got {reply}")
        })?;
        verdict = skip(format!("no resource that we tried can be subscribed to; the last got {reply}"));
    }
    verdict
}

fn announces_a_list(s: &Peer) -> bool {
    ["tools.listChanged", "prompts.listChanged", "resources.listChanged"].iter().any(|path| s.declares(path))
}

fn has_changes_to_tell(s: &Peer) -> bool {
    announces_a_list(s) || s.declares("resources.subscribe")
}

async fn listen_with_each_filter(s: &Server) -> Verdict {
    let listing = List::Resources.listing(s).await?;
    let uris: Vec<_> = listing.distinct().map(|(uri, _)| uri).take(1).collect();
    let listen = |filter: Value| s.request(Method::Listen).param("notifications", filter);
    let mut open = match Opening::of(s, listen(everything(&uris))).await? {
        Opening::Answered(reply) if reply.is_refusal() => return refused(s, &reply),
        opening => vec![opening.acknowledged(s)?],
    };
    let narrower = [
        // The digits tempt a server to tag it with a number.
        listen(json!({"toolsListChanged": false, "promptsListChanged": true})).id("7001"),
        listen(json!({"resourceSubscriptions": uris})),
    ];
    for request in narrower {
        match Opening::of(s, request).await? {
            // A server may turn down a filter of which it can honour nothing, or a further listen.
            Opening::Answered(_) => {}
            opening => open.push(opening.acknowledged(s)?),
        }
    }
    Listening::if_accepted(s, json!({})).await.map(drop)
}

fn refused(s: &Server, reply: &Reply) -> Verdict {
    if !has_changes_to_tell(s) {
        return skip("the server has nothing to subscribe to");
    }
    let message = format!(
        "the server declares that it tells of changes, but subscriptions/listen got {reply}, so no client can hear of them"
    );
    // Any request may be refused. The listens of other scenarios may also have used up a limit.
    fail(reply.violation(message).warn_only().unconfirmed())
}

async fn listen_until_end_of_input(s: &Server) -> Verdict {
    if s.transport() != Transport::Stdio || !has_changes_to_tell(s) {
        return skip(NEVER_ENDED);
    }
    let Some(mut listening) = Listening::if_accepted(s, every_list()).await? else {
        return skip(NEVER_ENDED);
    };
    // A server that says goodbye to this one too has kept it open.
    let cancelled = Cancelled::listen(s, every_list()).await?;
    s.close().await;
    if let Some(cancelled) = cancelled {
        s.record(ENDS, cancelled.verdict(&listening))?;
    }
    // It was we who closed the transport, so only a server that chooses to say goodbye is judged.
    if listening.says_goodbye() {
        return listening.judge_ending(s).await;
    }
    skip(NEVER_ENDED)
}

/// The rule judges where the progress goes.
async fn progress_beside_a_listen(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let tool = survey.find(Hint::Progress)?;
    let Some(_listening) = Listening::if_accepted(s, every_list()).await? else {
        return skip("no listen was accepted");
    };
    survey::briefly(tool.call(s).meta(meta_key::PROGRESS_TOKEN, "beside-a-listen")).await?;
    Err(survey.lacks("reports progress"))
}

pub(super) fn every_list() -> Value {
    json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true})
}

fn everything(uris: &[&str]) -> Value {
    with_resources(every_list(), uris)
}

fn with_resources(mut filter: Value, uris: &[&str]) -> Value {
    if !uris.is_empty() {
        filter["resourceSubscriptions"] = uris.into();
    }
    filter
}
