//! Opening and ending a `subscriptions/listen`.

use super::cancelled::{Cancelled, ENDS};
use super::filters::{NEVER_ENDED, every_list, everything, has_changes_to_tell};
use super::listening::{Listening, Opening};
use crate::common::exchanges::about;
use crate::prelude::*;

pub fn register(suite: &mut Suite) {
    suite.server(subscribe::NO_REQUEST_SCOPED, progress_beside_a_listen);
    suite.server(subscribe::ACK_FIRST, listen_with_each_filter);
    suite
        .server(subscribe::GRACEFUL_RESULT, listen_until_end_of_input)
        .also([subscribe::TEARDOWN_CANCELLED, subscribe::ENDS_WHEN_CANCELLED])
        .closes();
    suite.server(subscribe::STREAM_IS_SSE, listen_is_a_stream).alone();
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
    skip_if(!has_changes_to_tell(s), "the server has nothing to subscribe to")?;
    let message = format!(
        "the server declares that it tells of changes, but subscriptions/listen got {reply}, so no client can hear of them"
    );
    // Any request may be refused. The listens of other scenarios may also have used up a limit.
    fail(reply.violation(message).warn_only().unconfirmed())
}

async fn listen_until_end_of_input(s: &Server) -> Verdict {
    skip_if(s.transport() != Transport::Stdio || !has_changes_to_tell(s), NEVER_ENDED)?;
    let mut listening = Listening::if_accepted(s, every_list()).await?.or_skip(NEVER_ENDED)?;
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
    let _listening = Listening::if_accepted(s, every_list()).await?.or_skip("no listen was accepted")?;
    survey::briefly(tool.call(s).meta(meta_key::PROGRESS_TOKEN, "beside-a-listen")).await?;
    Err(survey.lacks("reports progress"))
}

/// A `subscriptions/listen` for each list whose changes the server announces.
pub fn listen(s: &Peer) -> Verdict<Request<'_>> {
    let lists = ["tools", "prompts", "resources"]
        .into_iter()
        .filter(|list| s.declares(&format!("{list}.listChanged")));
    let filter: serde_json::Map<_, _> =
        lists.map(|list| (format!("{list}ListChanged"), true.into())).collect();
    skip_if(filter.is_empty(), "the server announces changes to none of its lists")?;
    Ok(s.request(Method::Listen).param("notifications", filter))
}

async fn listen_is_a_stream(s: &Server) -> Verdict {
    let mut pending = listen(s)?.start()?;
    let exchange = pending.exchange().or_skip("it needs an HTTP transport")?;
    let head = s.head_of(&exchange).await?;
    if head.is_stream() {
        return pending.cancel();
    }
    let reply = pending.within(s.timing.timeout / 5).await?;
    if reply.map_or(!head.status.is_success(), |reply| reply.is_refusal()) {
        return skip("the server refuses subscriptions/listen");
    }
    fail(about(&exchange, format!("subscriptions/listen got {}, not an event stream", head.summary())))
}
