//! Subscriptions: `resources/subscribe` in the handshake era, and `subscriptions/listen` after it.

mod changes;
mod rules;

use std::rc::Rc;
use std::time::Duration;

use mcp_caliper_harness::connection::Watch;
use mcp_caliper_harness::peer::Pending;

pub(super) use rules::tag_of;

use crate::catalog::List;
use crate::prelude::*;
use crate::survey::{self, Hint};

const NEVER_ENDED: &str = "the server never ended a subscription; allow a tool that does with --call";

pub(super) fn register(suite: &mut Suite) {
    rules::register(suite);
    changes::register(suite);
    suite.server(subscribe::NO_REQUEST_SCOPED, progress_beside_a_listen);
    suite.server(resources::SUBSCRIBE_ANSWERED, subscribe_and_unsubscribe);
    suite.server(subscribe::ACK_FIRST, listen_with_each_filter);
    suite
        .server(subscribe::GRACEFUL_RESULT, listen_until_end_of_input)
        .also(subscribe::TEARDOWN_CANCELLED)
        .closes();
}

async fn subscribe_and_unsubscribe(s: &Server) -> Verdict {
    if !s.declares("resources.subscribe") {
        return skip("the server does not declare resources.subscribe");
    }
    let listing = List::Resources.listing(s).await?;
    let Some((uri, _)) = listing.distinct().next() else { return skip("the server lists no resource") };
    for method in [Method::Subscribe, Method::Unsubscribe] {
        let reply = s.request(method).param("uri", uri).send().await?;
        ensure(reply.error_code() != Some(code::METHOD_NOT_FOUND), || {
            format!("resources.subscribe is declared, but {method} got {reply}")
        })?;
    }
    Ok(())
}

/// An acknowledged `subscriptions/listen`. Dropping it cancels it.
pub(super) struct Listening<'a> {
    request: Pending<'a>,
    pub acknowledgement: Rc<Message>,
    watch: Watch,
}

impl<'a> Listening<'a> {
    async fn send(s: &'a Peer, request: Request<'a>) -> Verdict<Self> {
        let watch = s.watch();
        let mut request = request.start()?;
        let id = request.id();
        // One with a wrong id is for the rule to report.
        let is_ours =
            |m: &Message| m.is(Method::ListenAcknowledged) && tag_of(m).is_some_and(|tag| tag == id);
        let is_any = |m: &Message| m.is(Method::ListenAcknowledged);
        let ended = tokio::select! {
            biased;
            Some(_) = watch.first(s.patience.timeout, is_ours) => None,
            ended = request.or_silence() => ended?,
        };
        let acknowledgement = watch
            .received(is_ours)
            .pop()
            .or_else(|| watch.received(is_any).pop().filter(|_| ended.is_none()));
        match (acknowledgement, ended) {
            (Some(acknowledgement), _) => Ok(Self { request, acknowledgement, watch }),
            (None, Some(reply)) if reply.is_refusal() && !has_changes_to_tell(s) => {
                skip("the server has nothing to subscribe to")
            }
            (None, Some(reply)) => {
                fail(reply.violation(format!("subscriptions/listen got {reply}, not an acknowledgement")))
            }
            (None, None) => {
                request.cancel()?;
                fail(
                    Violation::new("subscriptions/listen was not acknowledged")
                        .showing([request.exhibit()])
                        .tentative(),
                )
            }
        }
    }

    /// For a scenario that can do without it. `listen_with_each_filter` judges a refusal.
    pub async fn if_accepted(s: &'a Peer, filter: Value) -> Verdict<Option<Self>> {
        Self::unless_refused(s, s.request(Method::Listen).param("notifications", filter)).await
    }

    pub async fn unless_refused(s: &'a Peer, request: Request<'a>) -> Verdict<Option<Self>> {
        match Self::send(s, request).await {
            Err(lost @ Stop::Lost(_)) => Err(lost),
            started => Ok(started.ok()),
        }
    }

    fn was_cancelled(&self) -> bool {
        let names_it = |m: &Message| Id::of(m.params().get("requestId")) == Some(self.request.id());
        !self.watch.received(|m| m.is(Method::Cancelled) && names_it(m)).is_empty()
    }

    async fn reply(&mut self) -> Option<Reply> {
        self.request.within(Duration::ZERO).await.ok().flatten()
    }

    async fn has_ended(&mut self) -> bool {
        self.was_cancelled() || self.reply().await.is_some()
    }

    /// Judges how the server ended it. The two pages that say how disagree, so either way counts as telling.
    async fn judge_ending(&mut self, s: &Server) -> Verdict {
        let reply = self.reply().await;
        let graceful = reply.as_ref().is_some_and(Reply::is_result);
        let got = reply.map_or("no response".into(), |reply| reply.to_string());
        let ended = |how: &str| {
            Violation::new(format!("the server ended a subscription with {got}, {how}"))
                .showing([self.request.exhibit()])
        };
        if s.transport() == Transport::Stdio {
            let told =
                ensure(graceful || self.was_cancelled(), || ended("and sent no notifications/cancelled"));
            s.record(subscribe::TEARDOWN_CANCELLED, told)?;
        }
        ensure(graceful, || ended("not a result"))
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        let id = Some(self.request.id());
        if self.watch.received(|m| m.is_response() && m.id == id).is_empty() {
            self.request.cancel().ok();
        }
    }
}

fn has_changes_to_tell(s: &Peer) -> bool {
    ["tools.listChanged", "prompts.listChanged", "resources.listChanged", "resources.subscribe"]
        .iter()
        .any(|path| s.declares(path))
}

async fn listen_with_each_filter(s: &Server) -> Verdict {
    let listing = List::Resources.listing(s).await?;
    let uris: Vec<_> = listing.distinct().map(|(uri, _)| uri).take(1).collect();
    let filters = [
        every_list(),
        json!({"toolsListChanged": false, "promptsListChanged": true}),
        json!({"resourceSubscriptions": uris}),
    ];
    let mut open = Vec::new();
    for (nth, filter) in filters.into_iter().enumerate() {
        let request = s.request(Method::Listen).param("notifications", filter);
        // The digits tempt a server to tag it with a number.
        let listening = Listening::send(s, if nth == 1 { request.id("7001") } else { request }).await;
        // A server may refuse a filter of which it can honour nothing.
        match listening {
            Err(Stop::Violation(violation)) if nth > 0 && !violation.tentative => {}
            other => open.push(other?),
        }
    }
    Listening::if_accepted(s, json!({})).await.map(drop)
}

async fn listen_until_end_of_input(s: &Server) -> Verdict {
    if s.transport() != Transport::Stdio || !has_changes_to_tell(s) {
        return skip(NEVER_ENDED);
    }
    let Some(mut listening) = Listening::if_accepted(s, every_list()).await? else {
        return skip(NEVER_ENDED);
    };
    s.close().await;
    // It was we who closed the transport, so only a server that chooses to say goodbye is judged.
    if listening.was_cancelled() || listening.reply().await.is_some_and(|reply| reply.is_result()) {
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
    let watch = s.watch();
    let mut call = tool.call(s).meta(meta_key::PROGRESS_TOKEN, "beside-a-listen").start()?;
    watch.first(survey::PATIENCE, |m| m.params().get(meta_key::PROGRESS_TOKEN) == "beside-a-listen").await;
    if call.within(survey::PATIENCE).await?.is_none() {
        call.cancel()?;
    }
    Err(survey.lacks("reports progress"))
}

pub(super) fn every_list() -> Value {
    json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true})
}
